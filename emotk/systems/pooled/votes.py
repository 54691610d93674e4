"""Training a pooled model of classes on the distribution of several raters' votes."""

import logging
from dataclasses import dataclass

import numpy as np

from emotk import defaults
from emotk.errors import DataError, count, some
from emotk.evaluation import metrics
from emotk.evaluation.calibration import majority_weights
from emotk.evaluation.labelling import check_raters_chose_classes
from emotk.evaluation.panel import Panel, majority
from emotk.features.table import Features
from emotk.spelling import report_near_twins
from emotk.systems.pooled.confidence import calibrated_loss, fit_confidence
from emotk.systems.pooled.examples import Targets
from emotk.systems.pooled.model import PooledModel
from emotk.systems.pooled.trainer import HeadTrainer
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

_LEAST_USUAL_SHARE = (
    0.5  # of an equal one, so that stray votes for a class that never wins do not outweigh the rest
)


@dataclass(frozen=True, eq=False, kw_only=True)
class VoteTrainer(HeadTrainer):
    """`by` names what the raters judged. An utterance without any vote teaches nothing."""

    panel: Panel

    def labels_in(self, table: Utterances) -> tuple[str, ...]:
        return self._shares(table)[0]

    def check_columns(self, table: Utterances) -> None:
        self.panel.check_map(table)
        if self.panel.raters:
            check_raters_chose_classes(table, self.panel)

    def check_labels(self, table: Utterances) -> None:
        table = table.take(~table.is_copy)
        labels, shares = self._shares(table)
        rated, where = int(shares.any(axis=1).sum()), f"{table.source}, columns {some(self.panel.columns)}"
        if not 2 <= len(labels) <= min(defaults.MAX_CLASSES, rated // 2):
            raise DataError(
                f"{where}: there are votes for {count(len(labels), 'class')} ({some(labels, 5)}) "
                f"in {count(rated, 'utterance')}.\n"
                f"A recogniser needs 2 to {defaults.MAX_CLASSES:,} classes, and twice as many utterances."
            )
        if unchosen := sorted(set(self.panel.counts(table)[0]) - set(labels)):
            log.warning("%s: nobody chose %s, so the model will lack that class.", where, some(unchosen))
        if rated < len(table):
            log.info("no votes for %d of %s", len(table) - rated, count(len(table), "utterance"))
        report_near_twins(self.panel.tally(table), where)

    def fit(self, features: Features) -> PooledModel:
        rated = self._shares(features.utterances)[1].any(axis=1)
        learnt = self.learn(features.take(np.flatnonzero(rated)), self._targets)
        (labels, shares), original = self._shares(learnt.table), ~learnt.table.is_copy
        confidence, scale = fit_confidence(learnt.outputs, shares[learnt.held_out], learnt.cues)
        facts = {"penalty": learnt.penalty}
        winners = metrics.label_indices(majority(labels, shares), labels)[learnt.held_out]
        if (tested := original[learnt.held_out] & (winners < len(labels))).any():
            facts["valid_uar"] = metrics.uar_of_outputs(learnt.outputs[tested], winners[tested])
        return PooledModel(
            by=self.by,
            panel=self.panel,
            labels=labels,
            counts=_whole_numbers(shares[original].sum(axis=0)),
            scale=scale,
            facts=facts,
            **learnt.parts,
            confidence=confidence,
            centres_groups=bool(self.start and self.start.centres_groups),
        )

    def _shares(self, table: Utterances) -> tuple[tuple[str, ...], np.ndarray]:
        """The classes that have votes, and each row's (N, L) shares of its votes. A row without any has zeros."""
        labels, counts = self.panel.counts(table)
        chosen = counts.sum(axis=0) > 0
        shares = np.nan_to_num(metrics.ratio(counts[:, chosen], counts.sum(axis=1, keepdims=True)))
        return tuple(label for label, kept in zip(labels, chosen, strict=True) if kept), shares

    def _targets(self, table: Utterances) -> Targets:
        """The shares of votes, with all classes weighing the same.

        Utterances are weighed so that each class is the majority equally often. A class such as neutral still draws
        more of the other votes, so each share is also taken relative to its class's usual one.
        """
        labels, shares = self._shares(table)
        original = ~table.is_copy
        weights = majority_weights(shares, original)
        usual = np.average(shares[original], axis=0, weights=weights[original])
        relative = shares / np.maximum(usual, _LEAST_USUAL_SHARE / len(labels))
        return Targets(
            names=labels,
            values=relative / relative.sum(axis=1, keepdims=True) - 1 / len(labels),
            weights=np.broadcast_to(weights[:, None] / weights[original].mean(), shares.shape),
            loss=lambda outputs, rows: calibrated_loss(outputs, shares[rows]),
            strata=shares.argmax(axis=1),
        )


def _whole_numbers(totals: np.ndarray) -> np.ndarray:
    """Rounded so that their sum stays the same."""
    return np.diff(np.rint(np.cumsum(totals)), prepend=0).astype(np.int64)
