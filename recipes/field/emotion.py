"""Emotion in the field: train on a fold's clean clips, and test the other speakers' clips under each condition.

    python emotion.py folds train.h5 out clean.h5 phone.h5 --folds 5
    python emotion.py train model.h5 one.csv two.csv
    python emotion.py across model.h5 other.csv out.csv

The first writes out/clean.csv and out/phone.csv, with the predictions of all folds together. The second trains
on several corpora, and the third decides among the classes that the model and another corpus share.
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


def across_corpora(model_path: Path, manifest: Path, output: Path) -> None:
    model, test = emotk.load(model_path), emotk.load(manifest)
    shared = np.isin(model.labels, test["emotion"])
    scores = emotk.decode(model, test.take(np.isin(test["emotion"], model.labels)))
    emotk.save(scores.with_priors(shared), output)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    protocols = parser.add_subparsers(dest="protocol", required=True)
    folds = protocols.add_parser("folds")
    folds.add_argument("training", type=Path)
    folds.add_argument("folder", type=Path)
    folds.add_argument("tests", type=Path, nargs="+")
    folds.add_argument("--folds", type=int, required=True)
    train = protocols.add_parser("train")
    train.add_argument("model", type=Path)
    train.add_argument("manifests", type=Path, nargs="+")
    train.add_argument("--augment", type=int)
    across = protocols.add_parser("across")
    for name in "model", "manifest", "output":
        across.add_argument(name, type=Path)
    arguments = parser.parse_args()
    if arguments.protocol == "folds":
        by_folds(arguments.training, arguments.folder, arguments.tests, arguments.folds)
    elif arguments.protocol == "train":
        emotk.save(emotk.train(arguments.manifests, augment=arguments.augment), arguments.model)
    else:
        across_corpora(arguments.model, arguments.manifest, arguments.output)


if __name__ == "__main__":
    main()
