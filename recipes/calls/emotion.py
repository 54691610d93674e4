"""Emotion over mono calls of two speakers, beside the same turns cut exactly.

    python emotion.py ready-lite calls/emovo.csv calls/ased.csv

Each figure is the share of speech time with the right label, among the classes that the model and the calls both have.
"""

import sys
from pathlib import Path

import numpy as np
from compare import show, speaker_counts

import emotk


def main(name: str, *references: str) -> None:
    model = emotk.load(name)
    show("calls", "turns cut exactly", "`--timeline --speakers 2`", "`diarise`, then `emo-decode`")
    show(*["---"] * 4)
    for path in references:
        reference = emotk.load(path)
        calls = [call for call, count in speaker_counts(reference).items() if count == 2]
        classes = sorted(set(model.labels) & set(reference["emotion"]))
        reference = reference.take(np.isin(reference["path"], calls) & np.isin(reference["emotion"], classes))
        answers = [
            emotk.decode(model, reference, classes=classes),
            emotk.timeline(model, calls, speakers=2, classes=classes),
            emotk.decode(model, emotk.diarise(calls, speakers=2), classes=classes),
        ]
        show(
            Path(path).stem, *(emotk.evaluate_by_time(found, reference).labels.accuracy for found in answers)
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
