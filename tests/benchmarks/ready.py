"""The ready models and adaptation: as a command, in a pipe and in Python, on one file and on many."""

import shlex
from functools import partial

import numpy as np

import emotk
from tests.benchmarks.ratings import ROWS, repeated
from tests.benchmarks.timing import call, median, run, show

FEW, SOME = 30, 535  # clips to adapt on, and to decode


def ways(model, clip):
    loaded = emotk.load(model)
    emotk.decode(loaded, clip)
    return {
        "emo-decode, one file": partial(run, ["emo-decode", model, clip]),
        "the same, piped": partial(run, f"cat {shlex.quote(clip)} | emo-decode {model} -"),
        "the same, in Python": partial(call, lambda: emotk.decode(loaded, clip)),
        f"emo-decode, {SOME} files": partial(run, f"exec emo-decode {model} some.csv"),
        f"emo-train --from, {FEW} clips": partial(
            run, f"exec emo-train few.csv --from {model} -o adapted.h5"
        ),
        "the same, from Python": partial(call, lambda: emotk.train("few.csv", from_model=loaded)),
    }


def main(manifest, peak, repeats):
    shuffled = manifest.take(np.random.default_rng(0).permutation(len(manifest)))
    emotk.save(shuffled.take(np.arange(FEW)), "few.csv")
    emotk.save(shuffled.take(np.arange(min(SOME, len(shuffled)))), "some.csv")
    emotk.save(repeated(manifest, ROWS), "many.csv")
    table = {}
    for model in "ready-lite", "ready":
        for title, way in ways(model, manifest["path"][0]).items():
            cost = median(way, repeats)
            table.setdefault(title, []).extend(
                [f"{cost.seconds:.3f}", f"{cost.megabytes:.0f}" if cost.megabytes else ""]
            )
    many = run("exec emo-decode ready-lite many.csv")
    table[f"emo-decode, {ROWS:,} files"] = [f"{many.seconds:.1f}", f"{many.megabytes:.0f}", "", ""]
    rows = ([title, *cells] for title, cells in table.items())
    show("Ready models", [["", "ready-lite: s", "MB", "ready: s", "MB"], *rows])
