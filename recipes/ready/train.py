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
from emotk.systems.pooled.model import PooledModel
from emotk.systems.pooled.probe import Probe

BY = ("emotion",)
COPIES = 2  # of each recording


@dataclass(frozen=True)
class Settings:
    """The weights are summed variances, as the embedders' own are."""

    penalty: float
    functionals: tuple[float, ...]  # quantiles, moments, correlations, modulations, contour, prosody
    supervector: float
    encoder: str | None = None
    layers: tuple[int, ...] | None = None
    of_layers: tuple[float, ...] = ()  # mean, spread, trend


MODELS = {
    "ready": Settings(
        penalty=5.0,
        functionals=(0.5, 1, 2, 0.5, 0.02, 0.3),
        supervector=0.2,
        encoder="openai/whisper-small",
        layers=(4, 5, 6),
        of_layers=(32, 1, 1),
    ),
    "ready-lite": Settings(penalty=2.0, functionals=(0.5, 1, 2, 0.5, 0.02, 0.3), supervector=0.2),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class TransferTrainer(PooledTrainer):
    settings: Settings

    def penalties(self) -> Sequence[float]:
        return [self.settings.penalty]

    def importances_of(self, embedders: Sequence[Embedder], vectors: Stream, probe: Probe) -> np.ndarray:
        sizes, weights = list[int](), list[float]()
        for embedder in embedders:
            if isinstance(embedder, VoiceFunctionals):
                sizes += [block.values.size for block in voice_blocks()]
                weights += self.settings.functionals
            elif isinstance(embedder, Supervector):
                sizes.append(len(embedder.importances))
                weights.append(self.settings.supervector)
            else:
                sizes += embedder.sizes
                weights += self.settings.of_layers
        return np.repeat(np.divide(weights, sizes), sizes).astype(np.float32)

    def fit(self, features: Features) -> PooledModel:
        return replace(super().fit(features), centres_groups=True)


def main(name: str, output: str, *manifests: str) -> None:
    settings = MODELS[name]
    corpus = Corpus.joined(list(manifests), Reading(augmentation=Augmentation(COPIES)), BY, "boredom=")
    trainer = TransferTrainer.for_corpus(
        corpus, BY, settings.encoder, settings.layers, seed=0, settings=settings
    )
    model = trainer.fit(trainer.training_features(corpus))
    emotk.save(model, output, history=[f"recipes/ready, for {name}"])


if __name__ == "__main__":
    main(*sys.argv[1:])
