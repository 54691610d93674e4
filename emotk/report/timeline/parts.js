// Small parts that every view uses: elements, numbers as text, and each label's colour and shape.

const readData = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
const find = (selector) => document.querySelector(selector);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

const page = readData("page");

/** Children that are strings become text, never markup. */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function showView(name, title) {
  find("main").replaceChildren(document.getElementById(name).content.cloneNode(true));
  find("h1").textContent = document.title = title;
}

/** Such as 0:07 or 1:02:03. */
function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const twoDigits = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${twoDigits(minutes)}` : minutes}:${twoDigits(whole % 60)}`;
}

/** Such as 4.2 s or 3 min 20 s. */
function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const threeDigits = (value) => (Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3));
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** The index of the first entry of a sorted list that is greater than the value. */
function firstAbove(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The colour that lies a share of the way from one colour to another. */
function blend(from, to, share) {
  const channel = (colour, place) => parseInt(colour.slice(place, place + 2), 16);
  const mixed = [1, 3, 5].map((place) => Math.round(channel(from, place) * (1 - share) + channel(to, place) * share));
  return `#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

// Outlines within 6 units of the origin, in the order of the palette in colours.py.
const SHAPES = [
  "M-5.5-4.5h11L0 5.5z", // a triangle that points down
  "M-4.5-5.5v11L5.5 0z", // one that points right
  "M-5-3l2-2 3 3 3-3 2 2-3 3 3 3-2 2-3-3-3 3-2-2 3-3z", // a cross
  "M4.5-5.5v11L-5.5 0z", // a triangle that points left
  "M-1.8-5.5h3.6v3.7h3.7v3.6h-3.7v3.7h-3.6v-3.7h-3.7v-3.6h3.7z", // a plus
  "M0-6l1.8 3.7 4 .5-2.9 2.8.7 4L0 3.1-3.6 5l.7-4-2.9-2.8 4-.5z", // a star
  "M0-5.8L5.3 0 0 5.8-5.3 0z", // a diamond
  "M-5.5 4.5h11L0-5.5z", // a triangle that points up
  "M-5.5-2.5h11v5h-11z", // a bar
  "M-5.5 3a5.5 6.5 0 0 1 11 0z", // a dome
  "M-4.3-4.3h8.6v8.6h-8.6z", // a square
  "M-4.7 0a4.7 4.7 0 1 0 9.4 0a4.7 4.7 0 1 0-9.4 0z", // a circle
];

function makeStyle(colour, shape) {
  const outline = SHAPES[shape % SHAPES.length];
  return {
    colour,
    outline,
    path: new Path2D(outline),
    tint: blend(colour, "#ffffff", 0.76),
    edge: blend(colour, "#000000", 0.4), // pale colours need it on white
    line: blend(colour, "#000000", 0.1),
  };
}

const STYLES = new Map(page.styles.map(({ label, colour, shape }) => [label, makeStyle(colour, shape)]));
const NO_STYLE = makeStyle("#e6e9ed", SHAPES.length - 1); // for a stranger's voice
const styleOf = (label) => STYLES.get(label) ?? NO_STYLE;

function marker(label) {
  const style = styleOf(label);
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", "marker");
  svg.setAttribute("viewBox", "-6.5 -6.5 13 13");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", style.outline);
  path.setAttribute("fill", style.colour);
  path.setAttribute("stroke", style.edge);
  path.setAttribute("stroke-width", "0.8");
  svg.append(path);
  return svg;
}

/** A bar of [label, share] pairs. It repeats numbers that stand beside it, so screen readers skip it. */
function shareBar(shares) {
  const parts = shares
    .filter(([, share]) => share > 0)
    .map(([label, share]) =>
      element("span", {
        title: `${label} ${percent(share)}`,
        style: `flex: ${100 * share}; background: ${styleOf(label).colour}`,
      }),
    );
  return element("div", { class: "shares", "aria-hidden": "true" }, ...parts);
}

const headerRow = (titles) => element("tr", {}, ...titles.map((title) => element("th", { scope: "col" }, title)));

function tableRow([heading, ...cells]) {
  return element("tr", {}, element("th", { scope: "row" }, heading), ...cells.map((cell) => element("td", {}, cell)));
}

const labelWithMarker = (label) => element("span", {}, marker(label), label);

const ROWS_AT_ONCE = 200; // thousands of rows would be slow to lay out

/** Fills a table's body with the first rows, and lets a button add more. `onShown` is told how many there are. */
function fillGradually(body, button, items, makeRow, onShown = () => {}) {
  body.replaceChildren();
  button.onclick = () => {
    const shown = body.children.length;
    body.append(...items.slice(shown, shown + ROWS_AT_ONCE).map(makeRow));
    button.hidden = body.children.length === items.length;
    onShown(body.children.length);
  };
  button.onclick();
}
