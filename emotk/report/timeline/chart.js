// The overview and the tracks under it: which part of the recording they show, and where the playhead is.

const FIRST_SCALE = 14; // pixels a second, at which most spans have room for their label's shape
const SHORTEST_VIEW = 3; // seconds
const LEAD_IN = 0.1; // the share of the view that lies before a time that it has moved to
const MOST_WITH_CURVES = 4; // lanes; more would not fit on a screen, so their curves are hidden at first
const HEIGHTS = { axis: 20, waveform: 34, spectrogram: 128, spans: 54, curves: 80, overviewLane: 14 }; // pixels

class Chart {
  constructor(call, player) {
    Object.assign(this, { call, player, tracks: [], readings: [] });
    this.chosen = call.hasNumbers ? 0 : null; // the label that is picked out, or the target that spans show
    this.area = find("#tracks");
    this.overview = find("#overview");
    this.buildSound();
    for (const lane of call.lanes) this.buildLane(lane);
    this.buildLegend();
    this.showCurves(call.lanes.length <= MOST_WITH_CURVES);
    this.overview.firstElementChild.style.height = `${clamp(call.lanes.length * HEIGHTS.overviewLane, 44, 60)}px`;
    this.overview.setAttribute("aria-valuemin", call.start);
    this.overview.setAttribute("aria-valuemax", call.end);

    this.measure();
    const comfortable = this.width / FIRST_SCALE;
    this.show(call.start, call.length < 1.5 * comfortable ? call.length : comfortable);
    this.resizing = new ResizeObserver(() => this.repaint());
    this.resizing.observe(this.area);
    this.resizing.observe(this.overview); // which narrows when the clock gains a digit
    player.addEventListener("move", () => this.followPlayer());
  }

  close() {
    this.resizing.disconnect();
    cancelAnimationFrame(this.frame);
  }

  addTrack(height, description, draw, scale = []) {
    const canvas = element("canvas", { style: `height: ${height}px`, role: "img", "aria-label": description });
    const marks = scale.map((mark) => element("span", {}, mark));
    const track = element(
      "div",
      { class: "track" },
      canvas,
      element("div", { class: "scale", "aria-hidden": "true" }, ...marks),
    );
    this.area.append(track);
    this.tracks.push({ canvas, draw });
    return track;
  }

  buildSound() {
    const { call } = this;
    this.addTrack(HEIGHTS.axis, "Time", drawAxis);
    const peaks = fromBase64(call.sound.waveform);
    if (peaks.length) this.addTrack(HEIGHTS.waveform, "Waveform", (surface) => drawWaveform(surface, call, peaks));

    let tiles = null; // the pictures are decoded only when they are first shown
    const draw = (surface) => drawSpectrogram(surface, call, tiles);
    const track = this.addTrack(HEIGHTS.spectrogram, "Mel spectrogram", draw, ["8 kHz", "0"]);
    const button = find("#spectrogram");
    track.hidden = true;
    button.hidden = !call.sound.tiles.length;
    button.onclick = () => {
      tiles ??= call.sound.tiles.map((src) => Object.assign(new Image(), { onload: () => this.paintSoon(), src }));
      track.hidden = !track.hidden;
      button.setAttribute("aria-pressed", !track.hidden);
      this.paintSoon();
    };
  }

  buildLane(lane) {
    const { call } = this;
    const reading = element("span", { class: "quiet" });
    this.readings.push({ lane, reading, row: null });
    this.area.append(element("div", { class: "lane-title" }, element("h2", {}, lane.title), reading));
    const description = `${lane.title}: ${counted(lane.start.length, "span")}, which the table of spans lists`;
    const spans = this.addTrack(HEIGHTS.spans, description, (surface) => drawSpans(surface, call, lane, this.chosen));
    Object.assign(spans.firstElementChild, { lane, showsSpans: true });
    if (!lane.start.length || !call.names.length) return;
    const columns = [...call.names.keys()];
    if (!call.hasNumbers) this.addPlot(lane, "each label's probability", columns, ["100%", "0"]);
    for (const [column, target] of call.targets.entries()) {
      this.area.append(element("div", { class: "plot-title quiet", "aria-hidden": "true" }, target));
      this.addPlot(lane, target, [column], call.ranges[column].map(String).reverse());
    }
  }

  addPlot(lane, subject, columns, scale) {
    const draw = (surface) => drawCurves(surface, this.call, lane, columns, this.chosen);
    const track = this.addTrack(HEIGHTS.curves, `${lane.title}: ${subject} over time`, draw, scale);
    track.classList.add("plot");
    track.firstElementChild.lane = lane;
  }

  showCurves(shown) {
    for (const part of this.area.querySelectorAll(".plot, .plot-title")) part.hidden = !shown;
    const button = find("#curves");
    button.setAttribute("aria-pressed", shown);
    button.onclick = () => {
      this.showCurves(!shown);
      this.paintSoon();
    };
  }

  buildLegend() {
    const { call } = this;
    const buttons = call.names.map((name) => element("button", {}, call.hasNumbers ? name : labelWithMarker(name)));
    const mark = () => buttons.forEach((button, column) => button.setAttribute("aria-pressed", column === this.chosen));
    buttons.forEach((button, column) => {
      button.onclick = () => {
        this.chosen = column === this.chosen && !call.hasNumbers ? null : column;
        mark();
        this.repaint();
      };
    });
    mark();
    find("#legend").setAttribute("aria-label", call.hasNumbers ? "What the spans show" : "Pick out a label");
    find("#legend").append(...buttons);
  }

  get seconds() {
    return this.view.end - this.view.start;
  }

  /** The time under a pointer in the tracks. */
  timeAt(clientX) {
    return this.view.start + ((clientX - this.area.getBoundingClientRect().left) / this.width) * this.seconds;
  }

  isInView(time) {
    return time >= this.view.start && time <= this.view.end;
  }

  allowedLength(seconds) {
    return Math.min(Math.max(seconds, SHORTEST_VIEW), this.call.length);
  }

  show(start, seconds = this.seconds) {
    const length = this.allowedLength(seconds);
    const first = clamp(start, this.call.start, this.call.end - length);
    this.view = { start: first, end: first + length };
    this.paintSoon();
  }

  /** Keeps one time where it is: the playhead if that is in view, and else the middle. */
  zoom(
    factor,
    fixed = this.isInView(this.player.position) ? this.player.position : this.view.start + this.seconds / 2,
  ) {
    const length = this.allowedLength(this.seconds / factor);
    this.show(fixed - ((fixed - this.view.start) * length) / this.seconds, length);
  }

  reveal(time) {
    if (!this.isInView(time)) this.show(time - LEAD_IN * this.seconds);
  }

  /** The view turns like a page when the playhead runs out of it, unless the reader has gone to look elsewhere. */
  followPlayer() {
    if (this.showedPlayhead) this.reveal(this.player.position);
    this.placePlayhead();
  }

  placePlayhead() {
    const { call, view } = this;
    const time = this.player.position;
    const [inOverview, inTracks] = document.querySelectorAll(".playhead");
    this.showedPlayhead = this.isInView(time);
    inTracks.hidden = !this.showedPlayhead;
    inTracks.style.transform = `translateX(${((time - view.start) / this.seconds) * this.width}px)`;
    inOverview.style.transform = `translateX(${((time - call.start) / call.length) * this.overviewWidth}px)`;

    const now = `${clock(time)} / ${clock(call.end)}`;
    if (find("#clock").textContent !== now) find("#clock").textContent = now;
    if (!this.player.isPlaying) this.describePosition(); // a screen reader would talk over the audio
    for (const shown of this.readings) {
      const row = call.rowAt(shown.lane, time);
      if (row === shown.row) continue;
      shown.row = row;
      shown.reading.replaceChildren(row === null ? "" : call.reading(shown.lane, row));
      if (row !== null && !call.hasNumbers) shown.reading.prepend(marker(call.labelOf(shown.lane, row)));
    }
  }

  describePosition() {
    this.overview.setAttribute("aria-valuenow", this.player.position.toFixed(2));
    this.overview.setAttribute("aria-valuetext", this.call.describe(this.player.position));
  }

  measure() {
    this.width = this.area.clientWidth;
    this.overviewWidth = this.overview.clientWidth;
  }

  repaint() {
    this.measure();
    drawOverview(new Surface(this.overview.firstElementChild, this.call), this.call, this.chosen);
    this.paint();
  }

  /** However many events come, the tracks are painted once a frame. */
  paintSoon() {
    this.showedPlayhead = this.isInView(this.player.position);
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.paint());
  }

  paint() {
    const { call, view } = this;
    for (const { canvas, draw } of this.tracks) {
      if (!canvas.parentElement.hidden) draw(new Surface(canvas, view));
    }
    const isWhole = this.seconds > call.length - 0.001;
    const frame = find("#window");
    frame.hidden = isWhole;
    frame.style.left = `${(100 * (view.start - call.start)) / call.length}%`;
    frame.style.width = `${(100 * this.seconds) / call.length}%`;
    find("#caption").textContent = this.caption();
    this.placePlayhead();
  }

  caption() {
    const { call } = this;
    if (!call.spans.length) return "No speech was found.";
    const averaging = averagingTime(call, this.width / this.seconds);
    const target = call.names[this.chosen];
    const period = duration(averaging).replace(/\.0| 0 s| 0 min/, "");
    const sentences = [];
    if (call.hasNumbers) {
      sentences.push(`A taller, darker bar is higher ${target}. The band round a curve is its 90% interval.`);
      if (averaging) sentences.push(`At this zoom, all are means over ${period}.`);
    } else if (averaging) {
      sentences.push(`Each column has the labels' shares of ${period}, and the curves their mean probabilities.`);
    } else {
      sentences.push("A taller bar is a more confident label. The curves are each label's probability.");
    }
    if (call.alerts.length) sentences.push("The marks above the bars are alerts.");
    if (call.alerts.length && !averaging) sentences.push("A dashed line is an alert's threshold.");
    return sentences.join(" ");
  }
}
