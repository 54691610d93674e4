"""Training a pooled model of classes."""

import numpy as np

from emotk import defaults
from emotk.errors import DataError, some
from emotk.evaluation import metrics
from emotk.features.table import Features
from emotk.systems.pooled.confidence import calibrated_loss, fit_confidence
from emotk.systems.pooled.examples import Targets
from emotk.systems.pooled.model import PooledModel
from emotk.systems.pooled.trainer import HeadTrainer
from emotk.utterances import Utterances


class PooledTrainer(HeadTrainer):
    def check_labels(self, table: Utterances) -> None:
        labels, _ = table.groups(self.by)
        if not 2 <= len(labels) <= min(defaults.MAX_CLASSES, len(table) // 2):
            raise DataError(
                f"{table.source} has {len(labels):,} values of {','.join(self.by)} in {len(table):,} utterances "
                f"({some(labels, 5)}).\n"
                f"A recogniser needs 2 to {defaults.MAX_CLASSES:,} classes, and twice as many utterances."
            )
        super().check_labels(table)

    def fit(self, features: Features) -> PooledModel:
        learnt = self.learn(features, self._targets)
        original, truth = ~learnt.table.is_copy, learnt.targets.strata
        confidence, scale = fit_confidence(learnt.outputs, truth[learnt.held_out], learnt.cues)
        tested = original[learnt.held_out]
        valid_uar = metrics.uar_of_outputs(learnt.outputs[tested], truth[learnt.held_out][tested])
        return PooledModel(
            by=self.by,
            labels=learnt.targets.names,
            counts=np.bincount(truth[original]),
            scale=scale,
            facts={"valid_uar": valid_uar, "penalty": learnt.penalty},
            **learnt.parts,
            confidence=confidence,
            centres_groups=bool(self.start and self.start.centres_groups),
        )

    def _targets(self, table: Utterances) -> Targets:
        """Indicators of the classes, each of which weighs the same however few its examples."""
        labels, truth = table.groups(self.by)
        counts = np.bincount(truth[~table.is_copy])
        indicators = np.eye(len(labels))[truth] - 1 / len(labels)
        weights = counts.mean() / counts[truth]
        return Targets(
            names=labels,
            values=indicators,
            weights=np.broadcast_to(weights[:, None], indicators.shape),
            loss=lambda outputs, rows: calibrated_loss(outputs, truth[rows]),
            strata=truth,
        )
