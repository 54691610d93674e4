// What stands under the chart: the alerts, each speaker's summary, and the table of spans.
// `hear(stretch)` plays a stretch and brings it into view.

/** A button that shows a stretch's start and some words, and plays it. `subject` completes its accessible name. */
function hearButton(stretch, words, subject, hear) {
  const name = `Play ${subject}: ${clock(stretch.start)} ${words}`.trim();
  const button = element("button", { class: "hear", "aria-label": name }, clock(stretch.start));
  if (words) button.append(" ", element("span", { class: "quiet" }, words));
  button.onclick = () => hear(stretch);
  return button;
}

/** A measure of a stretch, and a button that plays it. */
function stretchCell(measure, stretch, subject, hear) {
  return element("span", { class: "stretch" }, element("span", {}, measure), hearButton(stretch, "", subject, hear));
}

function showFacts(call) {
  const speakers = call.lanes.filter((lane) => lane.speaker && lane.talk).length;
  const facts = [
    duration(call.length),
    speakers ? counted(speakers, "speaker") : "",
    call.spans.length ? "" : "no speech",
    call.alerts.length ? counted(call.alertStretches.length, "alert") : "",
  ];
  find("#facts").textContent = facts.filter(Boolean).join(" · ");
}

function showAlerts(call, hear) {
  find("#alerts").hidden = !call.alerts.length;
  for (const { title, stretches } of call.alerts) {
    const seconds = sum(stretches.map((stretch) => stretch.seconds));
    const total = stretches.length ? `${counted(stretches.length, "time")}, ${duration(seconds)} in all` : "never";
    const list = element("ul");
    for (const stretch of stretches) {
      const speaker = stretch.lane.speaker ? [stretch.lane.title] : [];
      const words = [...speaker, duration(stretch.seconds), call.write(stretch.value)].join(" · ");
      list.append(element("li", {}, hearButton(stretch, words, `alert ${title}`, hear)));
    }
    find("#alerts").append(element("h3", {}, `${title} `, element("span", { class: "quiet" }, total)), list);
  }
}

function showSummaries(call, hear) {
  const allTalk = sum(call.lanes.map((lane) => lane.talk));
  for (const lane of call.lanes) {
    let talk = lane.talk ? `${duration(lane.talk)} of talk` : "no speech";
    if (lane.talk && call.lanes.length > 1)
      talk = `${duration(lane.talk)}, ${percent(lane.talk / allTalk)} of the talk`;
    const card = element(
      "div",
      { class: "panel" },
      element("h2", {}, `${lane.title} `, element("span", { class: "quiet" }, talk)),
    );
    if (lane.talk) card.append(...(call.hasNumbers ? targetSummary : labelSummary)(call, lane, hear));
    find("#summary").append(card);
  }
}

function summaryTable(lane, titles, rows) {
  const parts = [element("thead", {}, headerRow(titles)), element("tbody", {}, ...rows.map(tableRow))];
  return element("div", { class: "scroll" }, element("table", { "aria-label": lane.title }, ...parts));
}

function labelSummary(call, lane, hear) {
  const labels = [...lane.summary].sort((one, other) => other.seconds - one.seconds);
  const shares = labels.map(({ name, seconds }) => [name, seconds / lane.talk]);
  const rows = labels.map(({ name, seconds, longest, strongest }) => [
    labelWithMarker(name),
    percent(seconds / lane.talk),
    stretchCell(duration(longest.seconds), longest, `the longest ${name}, ${lane.title}`, hear),
    stretchCell(percent(strongest.value), strongest, `the strongest ${name}, ${lane.title}`, hear),
  ]);
  if (lane.label.includes(null)) {
    shares.push([STRANGER, 1 - sum(shares.map(([, share]) => share))]);
    rows.push([labelWithMarker(STRANGER), percent(shares.at(-1)[1]), "", ""]);
  }
  return [shareBar(shares), summaryTable(lane, ["Label", "Share", "Longest", "Strongest"], rows)];
}

function targetSummary(call, lane, hear) {
  const rows = lane.summary.map(({ name, mean, lowest, highest }) => [
    name,
    threeDigits(mean),
    stretchCell(threeDigits(lowest.value), lowest, `the lowest ${name}, ${lane.title}`, hear),
    stretchCell(threeDigits(highest.value), highest, `the highest ${name}, ${lane.title}`, hear),
  ]);
  return [summaryTable(lane, ["Rating", "Mean", "Lowest", "Highest"], rows)];
}

/** A span's value in one column, with its interval if it has one. */
function valueText(call, lane, row, column) {
  const value = call.write(lane.values[row][column]);
  if (!call.hasNumbers || lane.low[row][column] === null) return value;
  return `${value} (${call.write(lane.low[row][column])} to ${call.write(lane.high[row][column])})`;
}

/** Everything that the chart draws, as text. It is made when it is first opened. */
function offerSpanTable(call, hear) {
  const details = find("#spans");
  const makeRow = (span) => {
    const { lane, row } = span;
    return tableRow([
      hearButton(span, duration(span.end - span.start), `a span, ${lane.title}`, hear),
      lane.title,
      ...(call.hasNumbers ? [] : [labelWithMarker(call.labelOf(lane, row))]),
      ...call.names.map((_, column) => valueText(call, lane, row, column)),
    ]);
  };
  const fill = () => {
    details
      .querySelector("thead")
      .append(headerRow(["Start", "Speaker", ...(call.hasNumbers ? [] : ["Label"]), ...call.names]));
    fillGradually(details.querySelector("tbody"), details.querySelector(":scope > button"), call.spans, makeRow);
  };
  details.hidden = !call.spans.length;
  details.addEventListener("toggle", fill, { once: true });
}
