// Buttons, keys, the mouse and touch.

const ZOOM_STEP = 2;
const WHEEL_ZOOM = 0.005; // the logarithm of the zoom for each pixel scrolled
const [SHORT_SKIP, LONG_SKIP] = [5, 30]; // seconds
const JUST_STARTED = 0.5; // seconds into a span, within which "previous" means the one before it
const SAME_TIME = 0.005; // seconds; a browser does not seek to exactly the time that it is given
const LEAST_DRAG = 5; // pixels
const MOST_IN_TIP = 8; // labels

/** `signal` ends the listeners on the document when another view is shown. */
function connectControls(call, player, chart, signal) {
  const goTo = (time) => {
    player.seek(time);
    chart.reveal(player.position);
    chart.describePosition();
  };
  const step = (items, backwards) => {
    const item = backwards
      ? items.findLast(({ start }) => start < player.position - JUST_STARTED)
      : items.find(({ start }) => start > player.position + SAME_TIME);
    if (item) goTo(item.start);
    const alert = item?.alert ? `Alert, ${item.alert.title}. ` : "";
    find("#announcement").textContent = item ? alert + call.describe(item.start) : "There are no more.";
  };
  const buttons = {
    play: () => player.toggle(),
    previous: () => step(call.spans, true),
    next: () => step(call.spans, false),
    "zoom-in": () => chart.zoom(ZOOM_STEP),
    "zoom-out": () => chart.zoom(1 / ZOOM_STEP),
    "zoom-all": () => chart.show(call.start, call.length),
  };
  for (const [id, action] of Object.entries(buttons)) document.getElementById(id).onclick = action;
  find("#speed").onchange = (event) => player.setSpeed(Number(event.target.value));

  const skip = (event) => (event.shiftKey ? LONG_SKIP : SHORT_SKIP);
  const keys = {
    " ": buttons.play,
    k: buttons.play,
    p: buttons.previous,
    n: buttons.next,
    a: (event) => step(call.alertStretches, event.shiftKey),
    "+": buttons["zoom-in"],
    "=": buttons["zoom-in"],
    "-": buttons["zoom-out"],
    0: buttons["zoom-all"],
    arrowleft: (event) => goTo(player.position - skip(event)),
    arrowright: (event) => goTo(player.position + skip(event)),
  };
  const sliderKeys = {
    arrowdown: keys.arrowleft,
    arrowup: keys.arrowright,
    home: () => goTo(call.start),
    end: () => goTo(call.end),
  };
  const onKey = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("select, input")) return;
    if (event.key === " " && event.target.closest("button, summary")) return; // Space presses those
    const key = event.key.toLowerCase();
    const action = keys[key] ?? (event.target === chart.overview ? sliderKeys[key] : null);
    if (!action) return;
    event.preventDefault();
    action(event);
  };
  document.addEventListener("keydown", onKey, { signal });

  // After a click with the mouse, Space should play, and not press that button again.
  document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur(), { signal });

  connectPlayerState(player, chart);
  connectOverview(call, player, chart);
  connectTracks(call, player, chart);
}

function connectPlayerState(player, chart) {
  const [button, notice] = [find("#play"), find("#no-audio")];
  const update = () => {
    button.classList.toggle("playing", player.isPlaying);
    button.setAttribute("aria-label", player.isPlaying ? "Pause" : "Play");
    button.disabled = Boolean(player.problem);
    notice.hidden = !player.problem;
    notice.firstElementChild.textContent = player.problem;
    chart.describePosition();
  };
  notice.querySelector("input").onchange = ({ target }) => target.files.length && player.load(target.files[0], 0);
  player.addEventListener("change", update);
  update();
}

/** Tells clicks, drags and pinches apart. A drag is given the pixels moved, and a pinch its factor and middle. */
function onGestures(target, { click, drag, pinch = () => {} }) {
  const pointers = new Map(); // where each was last seen
  let pressed = null; // the event that began the gesture, for as long as that may be a click
  target.onpointerdown = (event) => {
    if (event.button !== 0) return;
    pressed = pointers.size ? null : { target: event.target, clientX: event.clientX };
    pointers.set(event.pointerId, event.clientX);
    target.setPointerCapture(event.pointerId);
  };
  target.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (last === undefined || (pressed && Math.abs(event.clientX - last) < LEAST_DRAG)) return;
    pressed = null;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    const gap = (x) => Math.max(Math.abs(x - other), LEAST_DRAG);
    if (other === undefined) drag(event.clientX - last, event);
    else pinch(gap(event.clientX) / gap(last), other);
    pointers.set(event.pointerId, event.clientX);
  });
  target.onpointerup = target.onpointercancel = (event) => {
    if (pressed && event.type === "pointerup") click(pressed);
    pressed = null;
    pointers.delete(event.pointerId);
  };
}

function connectOverview(call, player, chart) {
  const timeAt = ({ clientX }) =>
    call.start + ((clientX - chart.overview.getBoundingClientRect().left) / chart.overviewWidth) * call.length;
  const centre = (event) => chart.show(timeAt(event) - chart.seconds / 2);
  onGestures(chart.overview, {
    click: (event) => {
      centre(event);
      player.seek(timeAt(event));
    },
    drag: (_, event) => centre(event),
  });
}

function connectTracks(call, player, chart) {
  const { area } = chart;
  const pan = (pixels) => chart.show(chart.view.start + (pixels / chart.width) * chart.seconds);
  onGestures(area, {
    click: ({ target, clientX }) => {
      const time = chart.timeAt(clientX);
      const row = target.showsSpans ? call.rowAt(target.lane, time) : null;
      player.play(row === null ? time : target.lane.start[row]);
    },
    drag: (pixels) => pan(-pixels),
    pinch: (factor, clientX) => chart.zoom(factor, chart.timeAt(clientX)),
  });
  const onWheel = (event) => {
    if (event.ctrlKey || event.metaKey) chart.zoom(Math.exp(-WHEEL_ZOOM * event.deltaY), chart.timeAt(event.clientX));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX || event.deltaY);
    else return; // the page scrolls
    event.preventDefault();
    find("#tip").hidden = true;
  };
  area.addEventListener("wheel", onWheel, { passive: false });
  area.addEventListener("pointermove", (event) => showTip(call, chart, event));
  area.onpointerleave = () => (find("#tip").hidden = true);
}

/** The numbers of the span under the mouse. */
function showTip(call, chart, { target: { lane }, clientX, clientY, pointerType }) {
  const tip = find("#tip");
  const row = lane && pointerType === "mouse" ? call.rowAt(lane, chart.timeAt(clientX)) : null;
  tip.hidden = row === null;
  if (tip.hidden) return;

  const columns = [...call.names.keys()].filter((column) => lane.values[row][column] !== null);
  if (!call.hasNumbers) columns.sort((one, other) => lane.values[row][other] - lane.values[row][one]);
  const lines = columns.slice(0, MOST_IN_TIP).map((column) => {
    const name = call.hasNumbers ? call.names[column] : labelWithMarker(call.names[column]);
    return element("tr", {}, element("td", {}, name), element("td", {}, valueText(call, lane, row, column)));
  });
  const when = `${clock(lane.start[row])}, for ${duration(lane.end[row] - lane.start[row])}`;
  tip.replaceChildren(element("b", {}, when), element("table", {}, ...lines));

  const box = chart.area.getBoundingClientRect();
  const [x, gap] = [clientX - box.left, 14];
  const fitsRight = x + gap + tip.offsetWidth <= chart.width;
  tip.style.left = `${Math.max(0, fitsRight ? x + gap : x - gap - tip.offsetWidth)}px`;
  tip.style.top = `${Math.min(clientY + gap, innerHeight - tip.offsetHeight) - box.top}px`;
}
