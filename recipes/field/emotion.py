"""Emotion in the field: train on a fold's clean clips, and test the other speakers' clips under each condition.

    python emotion.py train.h5 out clean.h5 phone.h5 --folds 5

It writes out/clean.csv and out/phone.csv, with the predictions of all folds together.
"""

import argparse
from pathlib import Path

import numpy as np

import emotk


def by_folds(training: Path, folder: Path, tests: list[Path], folds: int) -> None:
    """The i-th speaker in sorted order is in fold i mod `folds`, as in emo-xval."""
    features = emotk.load(training)
    models = [emotk.train(emotk.select(features, fold=(fold, folds), invert=True)) for fold in range(folds)]
    speakers = sorted(set(features.utterances["speaker"]))
    folder.mkdir(parents=True, exist_ok=True)
    for path in tests:
        test = emotk.load(path)
        tables = [
            emotk.decode(model, _of_speakers(test, speakers[fold::folds]))
            for fold, model in enumerate(models)
        ]
        emotk.save(emotk.Scores.concatenate(tables), folder / f"{path.stem}.csv")


def _of_speakers(features: emotk.Features, speakers: list[str]) -> emotk.Features:
    """With their clips in which no speech was found, which count as errors."""
    usable = features.take(np.flatnonzero(np.isin(features.utterances["speaker"], speakers)))
    skipped = features.skipped.take(np.isin(features.skipped.get("speaker"), speakers))
    return emotk.Features(usable.utterances, usable.streams, skipped)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("training", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tests", type=Path, nargs="+")
    parser.add_argument("--folds", type=int, required=True)
    arguments = parser.parse_args()
    by_folds(arguments.training, arguments.folder, arguments.tests, arguments.folds)


if __name__ == "__main__":
    main()
