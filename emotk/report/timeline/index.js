// The index: a row for each recording and speaker, which can be sorted and filtered.

const byText = new Intl.Collator(undefined, { numeric: true }).compare;

/** The order and the filter are kept in the browser's history, so they are still there after going back. */
function showIndex({ columns, recordings, links }) {
  showView("index-view", page.title);
  const state = { column: null, descending: false, filter: "", ...history.state };
  const shares = columns.filter((column) => column.label);
  const barPlace = columns.indexOf(shares[0]); // the bar of shares stands before their numbers

  const headers = columns.map((column, place) => {
    const button = element("button", {}, column.label ? labelWithMarker(column.label) : column.title);
    button.onclick = () => {
      state.descending = state.column === place ? !state.descending : Boolean(column.numbers);
      state.column = place;
      update();
    };
    return element("th", { scope: "col", class: column.numbers ? "" : "text" }, button);
  });
  const withBar = (cells, bar) =>
    shares.length ? [...cells.slice(0, barPlace), bar, ...cells.slice(barPlace)] : cells;
  find("thead").append(
    element("tr", {}, ...withBar(headers, element("th", { scope: "col", class: "text" }, "Shares"))),
  );

  const makeRow = (row) => {
    const link = links[recordings[row]];
    const name = element("th", { scope: "row" }, element("a", { href: link }, columns[0].texts[row]));
    const cells = [name, ...columns.slice(1).map((column) => indexCell(column, row, link))];
    const bar = element("td", {}, shareBar(shares.map(({ label, numbers }) => [label, numbers[row]])));
    return element("tr", {}, ...withBar(cells, bar));
  };

  const texts = columns.filter((column) => !column.numbers);
  const searched = recordings.map((_, row) =>
    texts
      .map((column) => column.texts[row])
      .join("\n")
      .toLowerCase(),
  );
  function update() {
    const rows = [...recordings.keys()].filter((row) => searched[row].includes(state.filter.toLowerCase()));
    if (state.column !== null) rows.sort(rowOrder(columns[state.column], state.descending));
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[state.column]?.setAttribute("aria-sort", state.descending ? "descending" : "ascending");
    fillGradually(find("tbody"), find("#more"), rows, makeRow, (shown) => {
      find("#shown").textContent = `Showing ${shown.toLocaleString("en")} of ${counted(rows.length, "row")}.`;
    });
    history.replaceState(state, "");
  }

  find("#filter").value = state.filter;
  find("#filter").oninput = ({ target }) => {
    state.filter = target.value;
    update();
  };
  update();
}

/** An alert's cell links to the first time that it held. */
function indexCell({ texts, numbers, times }, row, link) {
  if (times?.[row]) {
    const href = `${link}${link.includes("#") ? "&" : "#"}time=${parseFloat(times[row])}`;
    return element("td", {}, element("a", { class: "alert", href }, texts[row]));
  }
  if (!numbers) return element("td", { class: "text" }, texts[row]);
  return element("td", { class: numbers[row] === 0 ? "zero" : "" }, texts[row]);
}

/** Blanks come last, whichever the direction. */
function rowOrder({ texts, numbers }, descending) {
  const isBlank = (row) => Number(texts[row] === "");
  const ascending = (one, other) => (numbers ? numbers[one] - numbers[other] : byText(texts[one], texts[other]));
  return (one, other) => isBlank(one) - isBlank(other) || (descending ? ascending(other, one) : ascending(one, other));
}
