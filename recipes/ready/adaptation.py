"""What a few clips of each class buy: a model as it is, training afresh on its features, and adapting it.

    python adaptation.py --models ready --corpora emovo.csv ased.csv --clips 2 5 10 --draws 2

The speakers are dealt into five folds. Each is tested on models of clips that are drawn at random from the others.
Only the classes that the model and the corpus share are used. The figures are UARs in %, averaged over the draws.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import emotk
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Reading
from emotk.systems.pooled.classes import PooledTrainer

FOLDS = 5


def drawn(
    features: emotk.Features, allowed: np.ndarray, clips: int, rng: np.random.Generator
) -> emotk.Features:
    """So many clips of each class among the allowed rows, with their augmented copies."""
    table, chosen = features.utterances, list[str]()
    for label in sorted(set(table["emotion"])):
        candidates = table.ids[allowed & ~table.is_copy & (table["emotion"] == label)]
        chosen += rng.permutation(candidates)[:clips].tolist()
    return features.take(np.flatnonzero(np.isin(table.source_ids, chosen)))


def uar(trainer: PooledTrainer | emotk.Recogniser, features: emotk.Features, clips: int, draw: int) -> float:
    """Of a trainer's models, or of a model as it is. A clip in which no speech was found counts as wrong."""
    table, rng, tables = features.utterances, np.random.default_rng([clips, draw]), []
    _, speakers = table.groups(["speaker"])
    for fold in range(FOLDS):
        tested = speakers % FOLDS == fold
        model = (
            trainer.fit(drawn(features, ~tested, clips, rng))
            if isinstance(trainer, PooledTrainer)
            else trainer
        )
        tables.append(model.score(features.take(np.flatnonzero(tested & ~table.is_copy))))
    tables.append(model.undecided(features.skipped, features.skipped.get("status")))
    return 100 * emotk.evaluate(emotk.Scores.concatenate(tables)).uar


def rows(trainer: PooledTrainer, features: emotk.Features, sizes: list[int], draws: int) -> Iterator[str]:
    unadapted = uar(emotk.restrict(trainer.start, trainer.labels_in(features.utterances)), features, 0, 0)
    for clips in sizes:
        afresh, adapted = (
            np.mean([uar(each, features, clips, draw) for draw in range(draws)])
            for each in (trainer.afresh(), trainer)
        )
        yield f"{clips} | {unadapted:.1f} | {afresh:.1f} | {adapted:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--models", nargs="+", required=True)
    parser.add_argument("--corpora", nargs="+", type=Path, required=True)
    parser.add_argument("--clips", nargs="+", type=int, required=True)
    parser.add_argument("--draws", type=int, required=True)
    arguments = parser.parse_args()
    print("| Model | Corpus | Clips of each class | As it is | Afresh | Adapted |\n" + "|---" * 6 + "|")
    for name in arguments.models:
        for manifest in arguments.corpora:
            model, table = emotk.load(name), emotk.load(manifest)
            shared = table.take(np.isin(table["emotion"], model.labels))
            corpus = Corpus.of(shared, Reading(augmentation=Augmentation(None)))
            trainer = PooledTrainer.for_corpus(corpus, ("emotion",), None, None, seed=0, from_model=model)
            for row in rows(trainer, trainer.training_features(corpus), arguments.clips, arguments.draws):
                print(f"| {name} | {manifest.stem} | {row} |", flush=True)


if __name__ == "__main__":
    main()
