"""How well emo-results finds wrong labels: changes some at random, and counts them among those most in doubt.

python wrong_labels.py spoil all.csv SEED spoilt.csv
emo-xval spoilt.csv | emo-results - --doubts 5% -o doubts.json
python wrong_labels.py count all.csv doubts.json ...
"""

import json
import sys
from pathlib import Path

import numpy as np

import emotk

SHARE = 0.05  # of the labels


def spoilt(labels: np.ndarray, seed: int) -> np.ndarray:
    """Each changed label becomes one of the other classes, all with the same chance."""
    random = np.random.default_rng(seed)
    classes, index = np.unique(labels, return_inverse=True)
    rows = random.choice(len(labels), int(np.ceil(SHARE * len(labels))), replace=False)
    index[rows] = (index[rows] + random.integers(1, len(classes), len(rows))) % len(classes)
    return classes[index]


def spoil(manifest: str, seed: str, target: str) -> None:
    table = emotk.load(manifest)
    emotk.save(table.assign(emotion=spoilt(table["emotion"], int(seed))), target)


def count(manifest: str, *reports: str) -> None:
    table = emotk.load(manifest)
    truth = dict(zip(table.ids, table["emotion"], strict=True))
    changed = int(np.ceil(SHARE * len(table)))
    found = []
    for report in reports:
        doubts = json.loads(Path(report).read_text())["doubts"]
        found.append(sum(doubt["reference"] != truth[doubt["id"]] for doubt in doubts))
        print(
            f"{report}: {found[-1]} of the {changed} changed labels are among the {len(doubts)} most in doubt"
        )
    print(f"In all: {100 * np.mean(found) / changed:.1f}%")


if __name__ == "__main__":
    {"spoil": spoil, "count": count}[sys.argv[1]](*sys.argv[2:])
