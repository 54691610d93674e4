// The player. Its position is a time in the recording, and can be moved even when there is no audio.

const fromBase64 = (text) => {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = characters.charCodeAt(place);
  return bytes;
};

/** Sends "move" when the position changes, and "change" when it starts, stops, or gains or loses its audio. */
class Player extends EventTarget {
  constructor(call) {
    super();
    this.call = call;
    this.position = call.start;
    this.stopAt = call.end;
    this.problem = call.sound.note; // why nothing can be played
    this.audio = element("audio", { preload: "metadata" });
    this.audio.onplay = () => this.follow();
    this.audio.ontimeupdate = () => this.update(); // a hidden tab has no animation frames
    this.audio.onplaying = this.audio.onpause = () => this.send("change");
    this.audio.onerror = () => {
      this.problem = "The audio file is not where it was, or this browser cannot play it.";
      this.send("change");
    };

    const { address, zero } = call.sound;
    if (address.startsWith("data:")) {
      this.load(new Blob([fromBase64(address.slice(address.indexOf(",") + 1))], { type: "audio/mpeg" }), zero);
    } else if (address) {
      this.audio.src = address;
      this.zero = zero;
    }
  }

  /** `zero` is the time in the recording at which this audio begins. */
  load(file, zero) {
    URL.revokeObjectURL(this.audio.src);
    this.audio.src = URL.createObjectURL(file);
    this.zero = zero;
    this.problem = "";
    this.seek(this.position);
    this.send("change");
  }

  close() {
    this.audio.pause();
    this.audio.onplaying = this.audio.onpause = this.audio.ontimeupdate = this.audio.onerror = null;
    URL.revokeObjectURL(this.audio.src);
  }

  send(name) {
    this.dispatchEvent(new Event(name));
  }

  get isPlaying() {
    return !this.audio.paused && !this.problem;
  }

  seek(time) {
    this.position = clamp(time, this.call.start, this.call.end);
    this.stopAt = this.call.end;
    if (!this.problem) this.audio.currentTime = this.position - this.zero;
    this.send("move");
  }

  play(from, until = this.call.end) {
    this.seek(from);
    this.stopAt = until;
    // A pause that comes before the sound has started rejects the promise. A real failure goes to onerror.
    if (!this.problem) this.audio.play().catch(() => {});
  }

  toggle() {
    if (this.isPlaying) this.audio.pause();
    else this.play(this.position < this.call.end && !this.audio.ended ? this.position : this.call.start);
  }

  setSpeed(speed) {
    this.audio.playbackRate = this.audio.defaultPlaybackRate = speed;
  }

  update() {
    if (!this.isPlaying || this.audio.seeking) return;
    this.position = clamp(this.audio.currentTime + this.zero, this.call.start, this.stopAt);
    if (this.position === this.stopAt) this.audio.pause();
    this.send("move");
  }

  follow() {
    cancelAnimationFrame(this.frame);
    this.update();
    if (this.isPlaying) this.frame = requestAnimationFrame(() => this.follow());
  }
}
