"""Summing up thousands of calls, and making the page of an hour's call."""

from pathlib import Path

import numpy as np
import soundfile

import emotk
from tests.benchmarks.files import RATE, speech
from tests.benchmarks.timing import call, median, run, show

LABELS = "anger", "disgust", "fear", "happiness", "neutral", "sadness"
CALLS, CALL_SECONDS, HOUR = 5000, 300, 3600


def write_timeline(target, name, seconds, seed):
    """Random labels for two speakers, with a pause after each span of about three seconds."""
    chance = np.random.default_rng(seed)
    lengths = chance.uniform([1, 0.2], [5, 1.2], (int(seconds / 3.7), 2)).ravel()
    times = np.append(0, np.cumsum(lengths) * seconds / lengths.sum())
    lines = [f"id,status,predicted,start,end,confidence,p_{',p_'.join(LABELS)},speaker,path,channel"]
    for row, shares in enumerate(chance.dirichlet([0.5] * len(LABELS), len(lengths))):
        when = f"{times[row]:.2f},{times[row + 1]:.2f}"
        numbers = ",".join(f"{share:.6f}" for share in (shares.max(), *shares))
        spoken = f"ok,{LABELS[shares.argmax()]},{when},{numbers},{1 + row // 4 % 2}"
        pause = f"no-speech,,{when}{',' * (len(LABELS) + 2)}"
        lines.append(f"{name},{pause if row % 2 else spoken},{name}.wav,")
    Path(target).write_text("\n".join(lines) + "\n")


def main(manifest, peak, repeats, calls=CALLS, hour=HOUR):
    Path("timelines").mkdir()
    for number in range(calls):
        write_timeline(f"timelines/call{number}.csv", f"call{number}", CALL_SECONDS, number)
    write_timeline("hour.csv", "hour", hour, 0)
    soundfile.write("hour.wav", speech(manifest, hour), RATE)
    ways = {
        "one call": lambda: run("exec emo-summary timelines/call0.csv --alert anger=0.7"),
        f"{calls:,} calls": lambda: run("exec emo-summary timelines --alert anger=0.7"),
        "the same, piped": lambda: run("cat timelines/*.csv | emo-summary - --alert anger=0.7"),
        "the same, in Python": lambda: call(lambda: emotk.summarise("timelines", alerts="anger=0.7")),
        "the page of an hour": lambda: run("exec emo-summary hour.csv --alert anger=0.7 --html hour.html"),
    }
    costs = {name: median(way, repeats) for name, way in ways.items()}
    rows = [[name, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}"] for name, cost in costs.items()]
    show(f"emo-summary, of calls of {CALL_SECONDS} s", [["", "s", "MB"], *rows])
    print(f"The page takes {Path('hour.html').stat().st_size / 1e6:.1f} MB.")
