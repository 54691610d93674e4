// Drawing the tracks. Each function paints one canvas, and looks only at the part of the recording that is in view.

const [INK, QUIET, LINE, WASH, ALERT, ACCENT] = ["ink", "quiet", "line", "wash", "alert", "accent"].map((name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim(),
);
const FONT = "12px system-ui, sans-serif";
const FADED = 0.15; // the opacity of the other labels while one is picked out
const NUMBER_COLOURS = ["#f6dd7a", "#3aa3a0", "#27246b"]; // from low to high, and from light to dark

// Sizes in pixels
const TICK_ROOM = 70;
const ALERT_BAR = 4;
const CAPTION_HEIGHT = 18;
const MARKER_ROOM = 13;
const NARROWEST_SPAN = 5; // if the usual span is narrower, spans give way to columns
const COLUMN_WIDTH = 10; // at least

const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 300, 600, 900, 1800, 3600, 7200, 14400, 43200]; // seconds

/** A cleared canvas that shows the times from `start` to `end`. */
class Surface {
  constructor(canvas, { start, end }) {
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    [this.start, this.end] = [start, end];
    this.scale = this.width / (end - start); // pixels a second
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = FONT;
    this.pen.textBaseline = "middle";
  }

  x(time) {
    return (time - this.start) * this.scale;
  }

  /** The lane's rows that are in view, and `extra` more on each side. */
  rowsOf(lane, extra = 0) {
    const first = Math.max(0, firstAbove(lane.end, this.start) - extra);
    const stop = Math.min(lane.start.length, firstAbove(lane.start, this.end) + extra);
    return Array.from({ length: stop - first }, (_, place) => first + place);
  }

  box(colour, left, top, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(left, top, width, height);
  }

  text(colour, words, x, y) {
    this.pen.fillStyle = colour;
    this.pen.fillText(words, x, y);
  }

  marker(style, x, y, size) {
    this.pen.save();
    this.pen.translate(x, y);
    this.pen.scale(size, size);
    Object.assign(this.pen, { fillStyle: style.colour, strokeStyle: style.edge, lineWidth: 0.8 });
    this.pen.fill(style.path);
    this.pen.stroke(style.path);
    this.pen.restore();
  }
}

function drawAxis(surface) {
  const step = TICK_STEPS.find((seconds) => seconds * surface.scale >= TICK_ROOM) ?? TICK_STEPS.at(-1);
  for (let time = Math.ceil(surface.start / step) * step; time < surface.end; time += step) {
    const x = Math.round(surface.x(time));
    surface.box(LINE, x, 2, 1, surface.height);
    const fits = x + 4 + surface.pen.measureText(clock(time)).width <= surface.width;
    if (fits) surface.text(QUIET, clock(time), x + 4, surface.height / 2);
  }
}

function drawWaveform(surface, call, peaks) {
  const columnAt = (x) => Math.floor((surface.start + x / surface.scale - call.start) * call.sound.columnsASecond);
  for (let x = 0; x < surface.width; x++) {
    const first = columnAt(x);
    const stop = Math.min(peaks.length, Math.max(columnAt(x + 1), first + 1));
    let peak = 0;
    for (let column = first; column < stop; column++) peak = Math.max(peak, peaks[column]);
    const height = Math.max(1, (peak / 255) * surface.height);
    surface.box("#a9b4c2", x, (surface.height - height) / 2, 1, height);
  }
}

function drawSpectrogram(surface, call, tiles) {
  const { tileSeconds, columnsASecond } = call.sound;
  tiles.forEach((tile, number) => {
    const start = call.start + number * tileSeconds;
    if (!tile.naturalWidth || start > surface.end || start + tileSeconds < surface.start) return;
    const width = (tile.naturalWidth / columnsASecond) * surface.scale;
    surface.pen.drawImage(tile, surface.x(start), 0, width, surface.height);
  });
}

function numberColour(level) {
  const [low, middle, high] = NUMBER_COLOURS;
  return level < 0.5 ? blend(low, middle, 2 * level) : blend(middle, high, 2 * level - 1);
}

/** How a span is drawn. `chosen` is the label that is picked out, if any, or the target that spans show. */
function lookOf(call, lane, row, chosen) {
  if (call.hasNumbers) {
    const value = lane.values[row][chosen];
    const level = value === null ? 0 : call.level(chosen, value);
    return { colour: numberColour(level), tint: "#e9eef3", level, opacity: 1, captions: [call.write(value)] };
  }
  const label = call.labelOf(lane, row);
  const style = styleOf(label);
  const confidence = lane.values[row][lane.label[row]] ?? null;
  return {
    style,
    colour: style.colour,
    tint: style.tint,
    level: confidence ?? 0,
    order: chosen === lane.label[row] ? -1 : (lane.label[row] ?? call.labels.length), // in a column, from the bottom
    opacity: chosen === null || chosen === lane.label[row] ? 1 : FADED,
    captions: [call.reading(lane, row), label, call.write(confidence)],
  };
}

function drawAlertBars(surface, stretches, top) {
  for (const { start, end } of stretches) {
    if (end < surface.start || start > surface.end) continue;
    surface.box(ALERT, surface.x(start), top, Math.max(3, (end - start) * surface.scale - 1), ALERT_BAR - 1);
  }
}

/** The seconds that each column and each point of a curve sums up at this scale, or 0 if spans can be seen. */
function averagingTime(call, scale) {
  if (!call.spans.length || call.usualSpan * scale >= NARROWEST_SPAN) return 0;
  return TICK_STEPS.find((seconds) => seconds * scale >= COLUMN_WIDTH) ?? TICK_STEPS.at(-1);
}

/** By each column's number, the spans in it and how many of their seconds it has. */
function columnsOf(surface, lane, averaging) {
  const columns = new Map();
  for (const row of surface.rowsOf(lane, averaging)) {
    for (let number = Math.floor(lane.start[row] / averaging); number * averaging < lane.end[row]; number++) {
      const seconds = Math.min(lane.end[row], (number + 1) * averaging) - Math.max(lane.start[row], number * averaging);
      if (!columns.has(number)) columns.set(number, []);
      columns.get(number).push({ row, seconds });
    }
  }
  return columns;
}

/** Each column is a stack of the labels' shares of its speech, or has the colour of its mean number. */
function drawColumns(surface, call, lane, chosen, top, height) {
  const averaging = averagingTime(call, surface.scale);
  for (const [number, parts] of columnsOf(surface, lane, averaging)) {
    const [left, width] = [surface.x(number * averaging), averaging * surface.scale - 1];
    const talk = sum(parts.map((part) => part.seconds));
    const looks = parts.map(({ row, seconds }) => ({ ...lookOf(call, lane, row, chosen), share: seconds / talk }));
    if (call.hasNumbers) {
      const level = sum(looks.map((look) => look.level * look.share));
      surface.box(numberColour(level), left, top + (1 - level) * height, width, level * height);
      continue;
    }
    let bottom = top + height;
    for (const look of looks.sort((one, other) => one.order - other.order)) {
      const [lower, upper] = [Math.round(bottom), Math.round(bottom - look.share * height)];
      surface.pen.globalAlpha = look.opacity;
      surface.box(look.colour, left, upper, width, lower - upper);
      bottom -= look.share * height;
    }
  }
}

/** Each span is a box that is filled up to its confidence, or to its number. Alerts are bars above. */
function drawSpans(surface, call, lane, chosen) {
  const top = ALERT_BAR + 1;
  const barRoom = surface.height - top - CAPTION_HEIGHT;
  surface.box(LINE, 0, surface.height - 1, surface.width, 1);
  drawAlertBars(
    surface,
    call.alertStretches.filter((stretch) => stretch.lane === lane),
    0,
  );
  if (averagingTime(call, surface.scale)) {
    drawColumns(surface, call, lane, chosen, top, surface.height - top);
    return;
  }
  for (const row of surface.rowsOf(lane)) {
    const look = lookOf(call, lane, row, chosen);
    const left = Math.max(0, surface.x(lane.start[row]));
    const width = Math.max(0.7, Math.min(surface.width, surface.x(lane.end[row]) - 1) - left);
    surface.pen.globalAlpha = look.opacity;
    surface.box(look.tint, left, top, width, surface.height);
    surface.box(look.colour, left, surface.height - look.level * barRoom, width, barRoom);
    if (width >= MARKER_ROOM) drawCaption(surface, look, left, top + CAPTION_HEIGHT / 2 + 1, width);
  }
}

/** The label's shape, and the longest caption that fits beside it. */
function drawCaption(surface, look, left, y, width) {
  const indent = look.style ? MARKER_ROOM + 3 : 3;
  if (look.style) surface.marker(look.style, left + Math.min(width / 2, indent / 2), y, 0.85);
  const caption = look.captions.find((words) => indent + surface.pen.measureText(words).width + 2 <= width);
  if (caption) surface.text(INK, caption, left + indent, y);
}

/** A thin row for each speaker, under a row of alerts. */
function drawOverview(surface, call, chosen) {
  const top = call.alerts.length ? ALERT_BAR + 1 : 0;
  const height = (surface.height - top) / call.lanes.length;
  drawAlertBars(surface, call.alertStretches, 0);
  call.lanes.forEach((lane, number) => {
    surface.pen.globalAlpha = 1;
    surface.box(WASH, 0, top + number * height, surface.width, height - 1);
    if (averagingTime(call, surface.scale)) {
      drawColumns(surface, call, lane, chosen, top + number * height, height - 2);
      return;
    }
    for (const row of surface.rowsOf(lane)) {
      const look = lookOf(call, lane, row, chosen);
      const width = (lane.end[row] - lane.start[row]) * surface.scale;
      surface.pen.globalAlpha = look.opacity;
      surface.box(look.colour, surface.x(lane.start[row]), top + number * height, width, height - 1);
    }
  });
}
