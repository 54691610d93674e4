"""Large tables: one file name in 100,000 folders, predictions of 3,000 classes, and a report on 75,000 rows."""

from functools import partial
from pathlib import Path

import numpy as np

import emotk
from tests.benchmarks.timing import median, run, show

ROWS, CLASSES = 100_000, 3000
COMMANDS = [
    "emo-info folders.csv",
    "emo-results classes.csv",
    "emo-results classes.csv --json --html classes.html --by id --against classes.csv",
    "emo-results rows.csv",
    "cat rows.csv | emo-results -",
    "emo-results rows.h5",
    "python -c 'import emotk; emotk.evaluate(\"rows.h5\")'",
    "emo-results rows.csv --by gender,speaker --html rows.html",
    "emo-results rows.csv --by gender --export paper",
]
PREDICTIONS, SPEAKERS = 75_000, 910  # ten times CREMA-D


def made_up_scores():
    random, labels = np.random.default_rng(0), tuple("abcdef")
    truth, speakers = random.integers(6, size=PREDICTIONS), random.integers(SPEAKERS, size=PREDICTIONS)
    probabilities = (random.dirichlet([0.5] * 6, PREDICTIONS) + 0.5 * np.eye(6)[truth]) / 1.5
    columns = {
        "id": range(PREDICTIONS),
        "emotion": np.array(labels)[truth],
        "speaker": speakers,
        "gender": speakers % 2,
    }
    status = np.full(PREDICTIONS, "ok")
    return emotk.Scores.of_probabilities(
        emotk.Utterances.of(columns), ("emotion",), labels, status, probabilities
    )


def main(manifest, peak, repeats):
    Path("folders.csv").write_text("path,emotion\n" + "".join(f"d{n}/audio.wav,anger\n" for n in range(ROWS)))
    answers = "".join(f"u{n},c{n if n % 3 else n // 2},c{n}\n" for n in range(CLASSES))
    Path("classes.csv").write_text("id,predicted,reference\n" + answers)
    for name in "rows.csv", "rows.h5":
        emotk.save(made_up_scores(), name)
    rows = [["command", "s", "MB"]]
    for command in COMMANDS:
        cost = median(partial(run, command), repeats)
        rows.append([command, f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"])
    show(
        f"Tables of {ROWS:,} folders (target: 2 s), of {CLASSES:,} classes and of {PREDICTIONS:,} rows", rows
    )
