// Drawing a speaker's curves: each label's probability, or a predicted number and its interval.

const PLOT_MARGIN = 6; // pixels
const LONGEST_JOIN = 30; // seconds of silence that a curve is drawn across
const LEAST_MARKED = 0.25; // a lower probability has no shape on its curve, or they would crowd the axis

/** The steps of one curve, each with a start, an end and a value. They are spans, or means of neighbouring spans. */
function stepsOf(lane, rows, values, column, averaging) {
  const steps = [];
  for (const row of rows) {
    const [start, end, value] = [lane.start[row], lane.end[row], values[row][column]];
    if (value === null) continue;
    const bin = averaging ? Math.floor((start + end) / 2 / averaging) : row;
    if (steps.at(-1)?.bin !== bin) steps.push({ bin, start, seconds: 0, value: 0 });
    const step = steps.at(-1);
    step.end = end;
    step.seconds += end - start;
    step.value += ((value - step.value) * (end - start)) / step.seconds;
  }
  return steps;
}

/** Runs of [x, y] points. A curve is level along the middle of each span, and breaks at a long silence. */
function curveThrough(surface, steps, y, averaging) {
  const runs = [];
  steps.forEach((step, place) => {
    const joined = (one, next) => one && next && next.start - one.end <= Math.max(LONGEST_JOIN, 2 * averaging);
    const [before, after] = [joined(steps[place - 1], step), joined(step, steps[place + 1])];
    const bend = (step.end - step.start) * (averaging ? 0.5 : 0.2);
    if (!before) runs.push([]);
    runs.at(-1).push([surface.x(step.start + (before ? bend : 0)), y(step.value)]);
    runs.at(-1).push([surface.x(step.end - (after ? bend : 0)), y(step.value)]);
  });
  return runs;
}

function trace(pen, points) {
  pen.lineTo(...points[0]);
  points.slice(1).forEach(([x, y], place) => {
    const [lastX, lastY] = points[place];
    pen.bezierCurveTo((lastX + x) / 2, lastY, (lastX + x) / 2, y, x, y);
  });
}

/** The curves of these columns of a lane's values: several labels' probabilities, or one target with its interval. */
function drawCurves(surface, call, lane, columns, chosen) {
  const { pen } = surface;
  const averaging = averagingTime(call, surface.scale);
  const rows = surface.rowsOf(lane, averaging + 1);
  const room = surface.height - 2 * PLOT_MARGIN;
  const y = (value) => PLOT_MARGIN + (1 - call.level(columns[0], value)) * room;
  const steps = (values, column) => stepsOf(lane, rows, values, column, averaging);
  const curve = (values, column) => curveThrough(surface, steps(values, column), y, averaging);
  const stressed = columns.filter((column) => call.hasNumbers || chosen === null || chosen === column);

  for (const column of columns) {
    pen.globalAlpha = stressed.includes(column) ? 1 : FADED;
    if (call.hasNumbers) fillBetween(pen, curve(lane.low, column), curve(lane.high, column));
    strokeRuns(pen, curve(lane.values, column), call.hasNumbers ? ACCENT : styleOf(call.names[column]).line);
  }
  pen.globalAlpha = 1;
  if (!averaging) veilPauses(surface, lane, rows);
  for (const end of call.ranges[columns[0]]) surface.box(LINE, 0, Math.round(y(end)), surface.width, 1);
  const alerts = averaging ? [] : stressed.flatMap((column) => call.alertsOn(column)); // they are not of means
  for (const alert of alerts) drawThreshold(surface, y(alert.threshold));

  if (call.hasNumbers) return;
  for (const column of stressed) {
    for (const { start, end, value } of steps(lane.values, column).filter((step) => step.value >= LEAST_MARKED)) {
      surface.marker(styleOf(call.names[column]), surface.x((start + end) / 2), y(value), 0.8);
    }
  }
}

function strokeRuns(pen, runs, colour) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1.7 });
  for (const run of runs) {
    pen.beginPath();
    trace(pen, run);
    pen.stroke();
  }
}

function fillBetween(pen, lowRuns, highRuns) {
  pen.fillStyle = blend(ACCENT, "#ffffff", 0.82);
  lowRuns.slice(0, highRuns.length).forEach((low, place) => {
    pen.beginPath();
    trace(pen, low);
    trace(pen, highRuns[place].reverse());
    pen.fill();
  });
}

function drawThreshold(surface, y) {
  for (let x = 0; x < surface.width; x += 8) surface.box(ALERT, x, Math.round(y), 4, 1);
}

/** Pales the curves where the speaker is silent, since nothing was measured there. */
function veilPauses(surface, lane, rows) {
  for (const row of rows.slice(1)) {
    const left = surface.x(lane.end[row - 1]);
    surface.box("#ffffffa8", left, 0, surface.x(lane.start[row]) - left, surface.height);
  }
}
