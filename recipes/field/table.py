"""A Markdown table with a row for each corpus and system, and a column for each condition.

    python table.py accuracy exp/field/*/speakers/*/*.csv

Each file is CORPUS/JOB/SYSTEM/CONDITION.csv, a table of predictions. A cell has the figure in %, and the
expected calibration error in brackets.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import mean

from conditions import HARD

import emotk


def cell(figure: float, ece: float | None) -> str:
    return f"{figure:.1f}" if ece is None else f"{figure:.1f} ({ece:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=("accuracy", "uar"))
    parser.add_argument("predictions", nargs="+", type=Path)
    arguments = parser.parse_args()

    rows: dict[tuple[str, str], dict[str, emotk.Results]] = defaultdict(dict)
    for path in arguments.predictions:
        corpus, _, system = path.parent.parts[-3:]
        rows[corpus, system][path.stem] = emotk.evaluate(path)
    conditions = list(dict.fromkeys(path.stem for path in arguments.predictions))

    print("| Corpus | System |", " | ".join(conditions), "| Mean of the hard ones |")
    print("|---" * (len(conditions) + 3) + "|")
    for (corpus, system), results in rows.items():
        figures = {name: 100 * getattr(result, arguments.measure) for name, result in results.items()}
        cells = [cell(figures[name], results[name].ece) if name in results else "" for name in conditions]
        hard = f"{mean(figures[name] for name in HARD):.1f}" if figures.keys() >= set(HARD) else ""
        print(f"| {corpus} | {system} |", " | ".join(cells), f"| {hard} |")


if __name__ == "__main__":
    main()
