"""A hybrid in one step, for cross-validation."""

from dataclasses import dataclass

import numpy as np

from emotk.errors import DataError
from emotk.evaluation.folds import held_out_groups
from emotk.features.table import Features
from emotk.systems.gmm_hmm.trainer import GmmHmmTrainer
from emotk.systems.hybrid.finetune import finetune
from emotk.systems.hybrid.jitter import SMALL_CORPUS
from emotk.systems.hybrid.model import HybridModel
from emotk.systems.hybrid.pretrain import pretrain

_STEERING = 8  # one training speaker in so many is held out, to steer the learning rate


@dataclass(frozen=True, eq=False, kw_only=True)
class HybridTrainer(GmmHmmTrainer):
    """GMM-HMMs, and then emo-rbmtrain and emo-finetune with their defaults.

    A small corpus cannot spare its validation speakers, so the training is then repeated on all of it.
    """

    device: str = "auto"

    def fit(self, features: Features) -> HybridModel:
        names, groups = held_out_groups(features.utterances)
        if len(names) < 2:
            raise DataError(
                f"A hybrid needs two training speakers or more, and a fold of {features.source} has one."
            )
        steering = groups % _STEERING == min(_STEERING, len(names)) - 1
        train = features.take(np.flatnonzero(~steering))
        valid = features.take(np.flatnonzero(steering))
        steered = self._hybrid(train, valid=valid)
        if features.stream().lengths.sum() >= SMALL_CORPUS:
            return steered
        return self._hybrid(features, follow=steered)

    def _hybrid(
        self, features: Features, *, valid: Features | None = None, follow: HybridModel | None = None
    ) -> HybridModel:
        dbn = pretrain(features, device=self.device, seed=self.seed, jobs=self.jobs)
        return finetune(
            super().fit(features),
            features,
            valid=valid,
            follow=follow,
            dbn=dbn,
            device=self.device,
            seed=self.seed,
            jobs=self.jobs,
        )
