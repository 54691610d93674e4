"""Large tables: one file name in 100,000 folders, and predictions of 3,000 classes."""

from functools import partial
from pathlib import Path

from tests.benchmarks.timing import median, run, show

ROWS, CLASSES = 100_000, 3000
COMMANDS = [
    "emo-info folders.csv",
    "emo-results classes.csv",
    "emo-results classes.csv --json --html classes.html --by id --against classes.csv",
]


def main(manifest, peak, repeats):
    Path("folders.csv").write_text("path,emotion\n" + "".join(f"d{n}/audio.wav,anger\n" for n in range(ROWS)))
    answers = "".join(f"u{n},c{n if n % 3 else n // 2},c{n}\n" for n in range(CLASSES))
    Path("classes.csv").write_text("id,predicted,reference\n" + answers)
    rows = [["command", "s", "MB"]]
    for command in COMMANDS:
        cost = median(partial(run, command), repeats)
        rows.append([command, f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"])
    show(f"Tables of {ROWS:,} folders (target: 2 s) and of {CLASSES:,} classes", rows)
