// Shows the view that the address asks for: the index, or a recording as in #recording=3&time=62.5.

function showCall(call, time, signal) {
  showView("call-view", call.name);
  const back = find("#back");
  back.href = page.indexLink ?? "#";
  back.hidden = !page.indexLink && !page.index;
  back.onclick = (event) => {
    if (!cameFromIndex) return;
    event.preventDefault();
    history.back(); // to the index as it was sorted
  };
  if (!call.length) {
    for (const part of document.querySelectorAll("main > :not(header)")) part.remove();
    const isUnreadable = call.lanes[0].status === "unreadable";
    find("#facts").textContent = isUnreadable ? "This recording could not be read." : "This recording has no speech.";
    return;
  }

  const player = new Player(call);
  const chart = new Chart(call, player);
  const hear = ({ start, end }) => {
    player.play(start, end);
    chart.reveal(start);
  };
  find("#player").append(player.audio);
  showFacts(call);
  showAlerts(call, hear);
  showSummaries(call, hear);
  offerSpanTable(call, hear);
  connectControls(call, player, chart, signal);
  if (Number.isFinite(time)) player.seek(time);
  signal.onabort = () => {
    player.close();
    chart.close();
  };
}

let leaving = new AbortController();
let cameFromIndex = false;

function showAddressedView() {
  const wasIndex = Boolean(find("#recordings"));
  leaving.abort();
  leaving = new AbortController();
  const address = new URLSearchParams(location.hash.slice(1));
  const data = readData(`recording-${page.index ? address.get("recording") : 0}`);
  cameFromIndex = wasIndex;
  if (data) showCall(new Call(data), parseFloat(address.get("time")), leaving.signal);
  else showIndex(page.index);
}

addEventListener("hashchange", () => {
  showAddressedView();
  find("h1").focus();
});
showAddressedView();
