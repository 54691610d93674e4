// One recording's data, and the questions that the views ask of it.

const STRANGER = "unknown"; // a voice that a speaker model has not enrolled

class Call {
  constructor(data) {
    Object.assign(this, data);
    this.length = this.end - this.start;
    this.hasNumbers = this.targets.length > 0;
    this.names = this.hasNumbers ? this.targets : this.labels; // of the columns of a lane's values
    for (const lane of this.lanes) lane.title = laneTitle(lane.speaker, this.lanes.length);

    this.spans = this.lanes
      .flatMap((lane) => lane.start.map((start, row) => ({ lane, row, start, end: lane.end[row] })))
      .sort((one, other) => one.start - other.start);
    for (const alert of this.alerts) {
      alert.stretches = alert.stretches
        .map((stretch) => ({ ...stretch, alert, lane: this.lanes[stretch.lane] }))
        .sort((one, other) => one.start - other.start);
    }
    this.alertStretches = this.alerts.flatMap((alert) => alert.stretches).sort((one, other) => one.start - other.start);
    this.usualSpan = sum(this.lanes.map((lane) => lane.talk)) / this.spans.length; // seconds
    this.ranges = this.names.map((_, column) => (this.hasNumbers ? this.rangeOf(column) : [0, 1]));
  }

  /** A probability or a predicted number, as text. */
  write(value) {
    if (value === null) return "";
    return this.hasNumbers ? threeDigits(value) : percent(value);
  }

  /** Round ends for a target's scale, which take in its intervals and its alerts' thresholds. */
  rangeOf(column) {
    const values = this.lanes
      .flatMap((lane) => [lane.values, lane.low, lane.high].flat().map((row) => row[column]))
      .concat(this.alertsOn(column).map((alert) => alert.threshold))
      .filter((value) => value !== null)
      .sort((one, other) => one - other);
    const [least, most] = [values[0] ?? 0, values.at(-1) ?? 1];
    const step = 10 ** Math.floor(Math.log10((most - least || Math.abs(most) || 1) / 2));
    const low = Math.floor(least / step) * step;
    return [low, Math.max(Math.ceil(most / step) * step, low + step)].map((end) => Number(end.toPrecision(12)));
  }

  /** How far up its scale a value is, from 0 to 1. */
  level(column, value) {
    const [low, high] = this.ranges[column];
    return (value - low) / (high - low);
  }

  alertsOn(column) {
    return this.alerts.filter((alert) => alert.name === this.names[column]);
  }

  labelOf(lane, row) {
    return this.labels[lane.label[row]] ?? STRANGER;
  }

  /** Such as "anger 82%" or "arousal 3.12, valence 2.40". */
  reading(lane, row) {
    const columns = this.hasNumbers ? [...this.targets.keys()] : [lane.label[row]];
    if (columns[0] === null) return STRANGER;
    return columns.map((column) => `${this.names[column]} ${this.write(lane.values[row][column])}`).join(", ");
  }

  /** The lane's span at this time, or null in a pause. */
  rowAt(lane, time) {
    const row = firstAbove(lane.start, time) - 1;
    return row >= 0 && time < lane.end[row] ? row : null;
  }

  /** The time, and who is speaking then and how, in words. */
  describe(time) {
    const readings = this.lanes.flatMap((lane) => {
      const row = this.rowAt(lane, time);
      return row === null ? [] : [`${lane.title}, ${this.reading(lane, row)}`];
    });
    return `${clock(time)}, ${readings.join("; ") || "no speech"}`;
  }
}

function laneTitle(speaker, lanes) {
  if (!speaker) return lanes > 1 ? "Unnamed speaker" : "All speech";
  return /^\d+$/.test(speaker) ? `Speaker ${speaker}` : speaker;
}
