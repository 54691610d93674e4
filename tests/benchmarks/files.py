"""Many rows, many segments of compressed files, and a recording of ten hours."""

from pathlib import Path

import av
import numpy as np
import soundfile

import emotk
from tests.benchmarks.timing import call, median, run, show

RATE = 16000
SEGMENTED = 1200  # s in each set of files that is cut into segments of one second
CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "m4a": "aac", "opus": "libopus"}


def within(value, limit, unit):
    return f"{value:.1f}{unit} ({'meets' if value <= limit else 'MISSES'} {limit:g}{unit})"


def speech(manifest, seconds):
    clips = [soundfile.read(path, dtype="int16")[0] for path in manifest["path"][:300]]
    return np.resize(np.concatenate(clips), seconds * RATE)


def encode(name, samples, copies=1):
    """Further copies repeat the packets, which is far quicker than encoding hours."""
    with av.open(name, "w") as file:
        track, packets = file.add_stream(CODECS[name.split(".")[-1]], RATE, layout="mono"), []
        for first in range(0, len(samples), RATE):
            frame = av.AudioFrame.from_ndarray(samples[None, first : first + RATE], "s16", "mono")
            frame.sample_rate, frame.pts = RATE, first
            packets += track.encode(frame)
        packets += track.encode()
        if copies == 1:
            file.mux(packets)
            return
        time = 0
        for original in packets * copies:
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base, packet.pts, packet.dts = track, original.time_base, time, time
            time += original.duration
            file.mux(packet)


def many_rows(repeats):
    Path("rows.csv").write_text("path,emotion\n" + "".join(f"d{n}/audio.wav,anger\n" for n in range(100_000)))
    cost = median(lambda: call(lambda: emotk.load("rows.csv")), repeats)
    show("100,000 rows of dN/audio.wav", [["emotk.load"], [within(cost.seconds, 2, " s")]])


def segments(manifest, repeats):
    def featx(inputs):
        return median(lambda: run(f"exec emo-featx {inputs} -o segments.h5"), repeats).seconds

    rows = [["files", "whole s", "in order", "shuffled"]]
    for suffix, files in [*((suffix, 1) for suffix in CODECS), ("m4a", 3), ("m4a", 30)]:
        names, seconds = [f"part{n}.{suffix}" for n in range(files)], SEGMENTED // files
        for name in names:
            encode(name, speech(manifest, seconds))
        lines = [f"{name},{second},{second + 1}\n" for second in range(seconds) for name in names]
        whole, ratios = featx(" ".join(names)), []
        for order in lines, np.random.default_rng(0).permutation(lines):
            Path("segments.csv").write_text("path,start,end\n" + "".join(order))
            ratios.append(within(featx("segments.csv") / whole, 2, "x"))
        rows.append([f"{files} {suffix}", f"{whole:.2f}", *ratios])
    show(f"emo-featx of {SEGMENTED:,} segments of one second, against the whole files", rows)


def ten_hours(manifest):
    run("emo-train all.csv -o files-model.h5")
    rows = [["file", "s", "memory"]]
    for name in "ten-hours.wav", "ten-hours.mp3":
        encode(name, speech(manifest, 600), copies=60)
        cost = run(f"exec emo-decode files-model.h5 {name}")
        rows.append([name, f"{cost.seconds:.1f}", within(cost.megabytes, 600, " MB")])
        Path(name).unlink()
    show("emo-decode of ten hours", rows)


def main(manifest, peak, repeats):
    many_rows(repeats)
    segments(manifest, repeats)
    ten_hours(manifest)
