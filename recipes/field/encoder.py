"""emo-train --encoder in the field: train on a fold's clean clips, and test the others under each condition.

    python encoder.py openai/whisper-small out clean.csv phone.csv --folds 5

It writes out/clean.csv and out/phone.csv, with the predictions of all folds together. The first manifest trains. An
encoder's frames are too many to store, so the folds share each clip's statistics, as they do in emo-xval.
"""

import argparse
from pathlib import Path

import numpy as np

import emotk
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Reading
from emotk.systems.pooled.classes import PooledTrainer


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("encoder")
    parser.add_argument("folder", type=Path)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--folds", type=int, required=True)
    arguments = parser.parse_args()

    corpus = Corpus.of(arguments.manifests[0], Reading(augmentation=Augmentation(None)))
    trainer = PooledTrainer.for_corpus(corpus, ("emotion",), arguments.encoder, None, seed=0)
    features, speakers = trainer.training_features(corpus), sorted(set(corpus.utterances["speaker"]))
    folds = [speakers[fold :: arguments.folds] for fold in range(arguments.folds)]
    trained_on = (np.flatnonzero(~np.isin(features.utterances["speaker"], fold)) for fold in folds)
    models = [trainer.fit(features.take(rows)) for rows in trained_on]
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for path in arguments.manifests:
        test = emotk.load(path)
        tables = [
            emotk.decode(model, test.take(np.isin(test["speaker"], fold)))
            for model, fold in zip(models, folds, strict=True)
        ]
        emotk.save(emotk.Scores.concatenate(tables), arguments.folder / f"{path.stem}.csv")


if __name__ == "__main__":
    main()
