for (const track of document.querySelectorAll(".track")) {
  const [audio, scroll, strip, cursor] = ["audio", ".scroll", ".strip", "i"].map((s) => track.querySelector(s));
  if (!audio) continue;
  const [begin, length, zero] = ["begin", "length", "zero"].map((name) => Number(track.dataset[name]));
  strip.onclick = (event) => {
    const share = (event.clientX - strip.getBoundingClientRect().left) / strip.clientWidth;
    audio.currentTime = Number(event.target.dataset.start ?? begin + share * length) - zero;
    audio.play();
  };
  audio.ontimeupdate = () => {
    const x = Math.min(1, Math.max(0, (audio.currentTime + zero - begin) / length)) * strip.clientWidth;
    cursor.style.left = `${x}px`;
    if (x < scroll.scrollLeft || x > scroll.scrollLeft + scroll.clientWidth) scroll.scrollLeft = x - 40;
  };
}
