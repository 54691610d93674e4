"""Numeric targets and votes beside plain classes: training, decoding and results, on one file and on many rows."""

from pathlib import Path

import numpy as np

import emotk
from tests.benchmarks.timing import call, median, run, show

ROWS = 74_420  # ten times CREMA-D
RATERS = "r1", "r2", "r3"


def with_judgements(manifest):
    """Made-up ratings and raters that follow the emotion. They cost as much as real ones."""
    chance, size = np.random.default_rng(0), len(manifest)
    labels, index = manifest.groups(["emotion"])
    numbers = {name: (index + chance.normal(size=size)).round(2) for name in ("arousal", "valence")}
    choices = {
        name: np.where(chance.random(size) < 0.6, manifest["emotion"], chance.choice(labels, size))
        for name in RATERS
    }
    return manifest.assign(**numbers, **choices)


def repeated(table, rows):
    """The same recordings again and again, as those of other speakers."""
    copies = np.arange(rows) // len(table)
    table = table.take(np.arange(rows) % len(table))
    return table.assign(
        **{
            name: [f"{cell}-{copy}" for cell, copy in zip(table[name], copies, strict=True)]
            for name in ("id", "speaker")
        }
    )


def ways(name, option, manifest, rows):
    """Each way in turn, since the later ones read what the earlier ones wrote."""
    yield "emo-train", lambda: run(f"exec emo-train judged.csv {option} -o {name}.h5")
    yield "emo-decode, one file", lambda: run(["emo-decode", f"{name}.h5", manifest["path"][0]])
    model, samples = emotk.load(f"{name}.h5"), emotk.Utterances.of({"id": "a", "path": manifest["path"][:1]})
    emotk.decode(model, samples)
    yield "one file in Python", lambda: call(lambda: emotk.decode(model, samples))
    yield f"emo-decode, {rows:,} files", lambda: run(f"exec emo-decode {name}.h5 many.csv -o {name}.csv")
    yield "emo-results of those", lambda: run(f"exec emo-results {name}.csv")
    yield "the same, piped, as a page", lambda: run(f"cat {name}.csv | emo-results - --html {name}.html")
    yield "the same, in Python", lambda: call(lambda: emotk.evaluate(Path(f"{name}.csv")))
    yield "emo-combine of two", lambda: run(f"exec emo-combine {name}.csv {name}.csv -o both.csv")


def main(manifest, peak, repeats, rows=ROWS):
    judged = with_judgements(manifest)
    emotk.save(judged, "judged.csv")
    emotk.save(repeated(judged, rows), "many.csv")
    options = {"classes": "", "numbers": "--target arousal,valence", "votes": f"--raters {','.join(RATERS)}"}
    table = {}
    for name, option in options.items():
        for title, way in ways(name, option, manifest, rows):
            slow = title == "emo-train" or title.endswith("files")
            table.setdefault(title, []).append(f"{median(way, 1 if slow else repeats).seconds:.3f}")
    show(
        "Ratings and votes, in seconds",
        [["", *options], *([title, *cells] for title, cells in table.items())],
    )
