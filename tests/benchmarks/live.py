"""Live input's cost, delay and memory, and timelines by speaker of one hour and of ten."""

import subprocess
import time
from pathlib import Path

import numpy as np
import soundfile

import emotk
from tests.benchmarks.files import within
from tests.benchmarks.timing import call, median, run, show

RATE = 16000
CHUNK = RATE // 50
MODELS = {"ready-lite": 0.1, "ready": 0.3}  # each with the seconds of work that a final row may take
HOUR = 3600  # s
PACED = 30  # s that are fed in real time


def conversation(manifest, seconds):
    """Two speakers take turns, 0.2 to 1.2 s apart."""
    random, pieces = np.random.default_rng(0), []
    paths = [manifest["path"][manifest["speaker"] == name] for name in sorted(set(manifest["speaker"]))[:2]]
    for turn in zip(*map(random.permutation, paths), strict=False):
        for path in turn:
            pause = round(RATE * random.uniform(0.2, 1.2))
            pieces.append(np.pad(soundfile.read(path, dtype="int16")[0], (0, pause)))
    talk = np.resize(np.concatenate(pieces), seconds * RATE)
    return (talk + random.integers(-8, 9, len(talk), np.int16)).astype("<i2")


def processor_seconds(process):
    """Of all its threads."""
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{process}/task").glob("*/schedstat"))
        / 1e9
    )


def paced_share(model, talk):
    """The share of a core that the command takes once it is listening, fed as by a microphone."""
    command = ["emo-live", model, "-", "--raw", str(RATE)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(bytes(2 * CHUNK))
        while (line := process.stderr.readline()) and b"listening" not in line:
            pass
        before, began = processor_seconds(process.pid), time.perf_counter()
        for number, chunk in enumerate(talk.reshape(-1, CHUNK)):
            time.sleep(max(0, began + number * CHUNK / RATE - time.perf_counter()))
            process.stdin.write(chunk.tobytes())
        used = processor_seconds(process.pid) - before
        process.communicate()
    return used * RATE / len(talk)


def in_python(model, talk):
    """The share of a core, and the longest call that gave a final row."""
    listener, longest, began = emotk.Listener(model, RATE), 0, time.process_time()
    for chunk in talk.reshape(-1, CHUNK):
        start = time.perf_counter()
        if any(row["final"] for row in listener.feed(chunk)):
            longest = max(longest, time.perf_counter() - start)
    return (time.process_time() - began) * RATE / len(talk), longest


def costs(talk):
    rows = [["model", "command, % of a core", "Python", "slowest final row"]]
    for model, limit in MODELS.items():
        share, longest = in_python(model, talk[: 2 * PACED * RATE])
        paced = 100 * paced_share(model, talk[: PACED * RATE])
        shown = within(paced, 3, "%") if model == "ready-lite" else f"{paced:.1f}%"
        rows.append([model, shown, f"{100 * share:.1f}%", within(1000 * longest, 1000 * limit, " ms")])
    show("emo-live and Listener, in chunks of 20 ms", rows)


def memory(talk):
    talk.tofile("hour.raw")
    rows = [["hours", "s", "MB"]]
    for hours in 1, 10:
        cost = run(
            f"for n in $(seq {hours}); do cat hour.raw; done | emo-live ready-lite - --raw {RATE} >/dev/null"
        )
        rows.append([hours, f"{cost.seconds:.0f}", f"{cost.megabytes:.0f}"])
    show("emo-live ready-lite, fed as fast as it reads", rows)
    Path("hour.raw").unlink()


def timelines(talk, repeats):
    soundfile.write("hour.wav", talk, RATE)
    with soundfile.SoundFile("ten-hours.wav", "w", RATE, 1) as file:
        for _ in range(10):
            file.write(talk)
    decode = "emo-decode ready-lite {} --timeline --speakers auto"
    hour = median(lambda: run(decode.format("hour.wav")), repeats)
    piped = median(lambda: run("cat hour.wav | " + decode.format("-")), repeats)
    python = median(lambda: call(lambda: emotk.timeline("ready-lite", "hour.wav", speakers="auto")), repeats)
    ten = run(decode.format("ten-hours.wav"))
    rows = [
        ["input", "time", "memory"],
        ["an hour", within(hour.seconds, 15, " s"), within(hour.megabytes, 500, " MB")],
        ["through a pipe", f"{piped.seconds:.1f} s", f"{piped.megabytes:.0f} MB"],
        ["in Python", f"{python.seconds:.1f} s", ""],
        ["ten hours, against one", within(ten.seconds / hour.seconds, 11, "x"), f"{ten.megabytes:.0f} MB"],
    ]
    show("emo-decode ready-lite --timeline --speakers auto", rows)
    for name in "hour.wav", "ten-hours.wav":
        Path(name).unlink()


def main(manifest, peak, repeats):
    talk = conversation(manifest, HOUR)
    costs(talk)
    timelines(talk, repeats)
    memory(talk)
