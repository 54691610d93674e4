"""Train a ready model: emo-train's, with settings that suit corpora which it will never hear.

    python train.py ready|ready-lite model.h5 cremad.csv emodb.csv

emo-train chooses its settings on held-out speakers of the same corpora. That favours what tells those corpora's
actors apart, so here they are fixed at values that carry over to other languages and microphones.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

import emotk
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Reading
from emotk.features.table import Features, Stream
from emotk.systems.pooled.classes import PooledTrainer
from emotk.systems.pooled.embedders import Embedder, Supervector, VoiceFunctionals, voice_blocks
from emotk.systems.pooled.inputs import Restraints
from emotk.systems.pooled.model import PooledModel
from emotk.systems.pooled.probe import Probe

BY = ("emotion",)
PRODUCTS = 0.01  # their weight; they help on speech like the training data, and harm on other speech
EMOTIONS = "anger", "disgust", "fear", "happiness", "neutral", "sadness"


@dataclass(frozen=True)
class Settings:
    """The weights are summed variances, as the embedders' own are."""

    penalty: float
    functionals: tuple[float, ...]  # quantiles, moments, correlations, modulations, contour, prosody
    supervector: float
    encoder: str | None = None
    layers: tuple[int, ...] | None = None
    of_layers: tuple[float, ...] = ()  # each layer's mean, the spread and the trend
    anchoring: float = 0.0


MODELS = {
    "ready": Settings(
        penalty=8.0,
        functionals=(0.05, 0.1, 0.2, 0.05, 0.01, 0.03),
        supervector=0.05,
        encoder="openai/whisper-small",
        layers=(4, 5, 6),
        of_layers=(20, 8, 8, 5, 0.3),
        anchoring=15,
    ),
    "ready-lite": Settings(penalty=1.2, functionals=(0.5, 1, 2, 0.5, 0.01, 0.3), supervector=0.02),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class TransferTrainer(PooledTrainer):
    settings: Settings

    def restraints(self, embedders: Sequence[Embedder], vectors: Stream, probe: Probe) -> Restraints:
        sizes, weights = list[int](), list[float]()
        for embedder in embedders:
            if isinstance(embedder, VoiceFunctionals):
                sizes += [block.values.size for block in voice_blocks()]
                weights += self.settings.functionals
            elif isinstance(embedder, Supervector):
                sizes.append(len(embedder.importances))
                weights.append(self.settings.supervector)
            else:
                sizes += [embedder.width] * len(self.settings.of_layers)
                weights += self.settings.of_layers
        importances = np.repeat(np.divide(weights, sizes), sizes).astype(np.float32)
        return Restraints(
            importances, [self.settings.penalty], products=PRODUCTS, anchoring=self.settings.anchoring
        )

    def fit(self, features: Features) -> PooledModel:
        return replace(super().fit(features), centres_groups=True)


def main(name: str, output: str, *manifests: str) -> None:
    settings, parts = MODELS[name], []
    for number, manifest in enumerate(
        manifests
    ):  # apart, so that a small corpus gets more copies than a large one
        table = emotk.load(manifest)
        table = table.take(np.isin(table["emotion"], EMOTIONS))
        corpus = Corpus.of(
            table.assign(corpus=[f"corpus {number}"] * len(table)), Reading(augmentation=Augmentation(None))
        )
        trainer = TransferTrainer.for_corpus(
            corpus, BY, settings.encoder, settings.layers, seed=0, settings=settings
        )
        parts.append(trainer.training_features(corpus))
    model = trainer.fit(Corpus.joined(parts, Reading()).only)
    emotk.save(model, output, history=[f"recipes/ready, for {name}"])


if __name__ == "__main__":
    main(*sys.argv[1:])
