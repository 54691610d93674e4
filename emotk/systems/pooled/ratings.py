"""Training a pooled model of numbers."""

import logging
from dataclasses import dataclass

import numpy as np

from emotk.errors import DataError, count
from emotk.evaluation.agreement import PairSums
from emotk.evaluation.numbers import read_numbers
from emotk.evaluation.panel import Panel
from emotk.features.table import Features
from emotk.systems.pooled.confidence import familiar_with
from emotk.systems.pooled.examples import Targets
from emotk.systems.pooled.fit_scale import fit_scale, plain_scale
from emotk.systems.pooled.rating_model import RatingModel, evidence_for_targets
from emotk.systems.pooled.scales import Evidence, Scale
from emotk.systems.pooled.trainer import HeadTrainer
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

_FEWEST_RATINGS = 4
_MISSING_CODES = 99, 999, 9999, -9, -99, -999, -9999  # which statistics programs take for blanks
_FAR = 1.0  # times the range of the other ratings, beyond which such a code is no rating
_WEAK = 0.2  # a held-out CCC below which the user is told


@dataclass(frozen=True, eq=False, kw_only=True)
class RatingTrainer(HeadTrainer):
    """`by` names the targets."""

    panel: Panel | None = None  # whose mean is the one target

    def labels_in(self, table: Utterances) -> tuple[str, ...]:
        rated = ~np.isnan(self._ratings(table)).all(axis=0)
        return tuple(name for name, found in zip(self.by, rated, strict=True) if found)

    def check_columns(self, table: Utterances) -> None:
        for name in self.panel.raters if self.panel else self.by:
            _check_no_missing_code(read_numbers(table, name), f"{table.source}, column {name}")

    def check_labels(self, table: Utterances) -> None:
        table = table.take(~table.is_copy)
        ratings = self._ratings(table)
        for name, column in zip(self.by, ratings.T, strict=True):
            _check_learnable(column, f"{table.source}, column {name}")
            if blanks := np.isnan(column).sum():
                log.info("%s is blank for %d of %s", name, blanks, count(len(column), "utterance"))

    def fit(self, features: Features) -> RatingModel:
        ratings = self._ratings(features.utterances)
        scales = []
        for name, column in zip(self.by, ratings[~features.utterances.is_copy].T, strict=True):
            _check_learnable(
                column, f"{features.source}, column {name}, in the rows that are left to train on"
            )
            scales.append(plain_scale(column[~np.isnan(column)]))
        rated = features.take(np.flatnonzero(~np.isnan(ratings).all(axis=1)))
        learnt = self.learn(rated, lambda table: self._targets(table, scales))

        ratings, original = self._ratings(learnt.table), ~learnt.table.is_copy
        confidence = familiar_with(learnt.cues)
        facts = {"penalty": learnt.penalty}
        for number, evidence in enumerate(evidence_for_targets(learnt.outputs, learnt.cues, confidence)):
            truth = ratings[learnt.held_out, number]
            known = ~np.isnan(truth)
            scales[number], ccc = _calibrated(
                scales[number], evidence.take(known), truth[known], original[learnt.held_out][known]
            )
            facts[f"valid_ccc_{self.by[number]}"] = ccc
            if ccc < _WEAK:
                log.warning(
                    "The model has learnt little of %s: its CCC on held-out speech is %.2f.",
                    self.by[number],
                    ccc,
                )
        return RatingModel(
            by=self.by,
            panel=self.panel,
            counts=np.sum(~np.isnan(ratings[original]), axis=0),
            scales=tuple(scales),
            facts=facts,
            **learnt.parts,
            confidence=confidence,
        )

    def _ratings(self, table: Utterances) -> np.ndarray:
        """(N, T) with NaN for blanks."""
        if self.panel:
            return self.panel.mean_ratings(table)[:, None]
        return np.column_stack([read_numbers(table, name) for name in self.by])

    def _targets(self, table: Utterances, scales: list[Scale]) -> Targets:
        """The standardised ratings. A blank one has no weight."""
        ratings = self._ratings(table)
        known = ~np.isnan(ratings)
        values = np.nan_to_num((ratings - [s.mean for s in scales]) / [s.deviation for s in scales])

        def loss(outputs: np.ndarray, rows: np.ndarray) -> float:
            """Calibration mends the outputs' mean and spread, so only their correlation counts."""
            return -sum(
                _correlation(outputs[rated, number], values[rows][rated, number])
                for number, rated in enumerate(known[rows].T)
            )

        return Targets(self.by, values, known.astype(float), loss, strata=np.zeros(len(table), int))


def _calibrated(
    scale: Scale, evidence: Evidence, truth: np.ndarray, original: np.ndarray
) -> tuple[Scale, float]:
    """The scale fitted to some held-out rows, and its CCC on the original utterances among them."""
    scale = fit_scale(scale, evidence, truth, original)
    predicted, _, _ = scale.rate(evidence.take(original))
    return scale, float(np.nan_to_num(PairSums.of(predicted, truth[original]).ccc))


def _correlation(outputs: np.ndarray, values: np.ndarray) -> float:
    return float(np.nan_to_num(PairSums.of(outputs, values).pearson))


def _check_learnable(column: np.ndarray, where: str) -> None:
    ratings = column[~np.isnan(column)]
    if len(ratings) < _FEWEST_RATINGS:
        raise DataError(
            f"{where}: {count(len(ratings), 'rating')} is too few. A model needs {_FEWEST_RATINGS} or more."
        )
    if not np.ptp(ratings):
        raise DataError(f"{where}: every rating is {ratings[0]:g}, so there is nothing to learn.")


def _check_no_missing_code(column: np.ndarray, where: str) -> None:
    coded = np.isin(column, _MISSING_CODES)
    others = column[~coded & ~np.isnan(column)]
    if not len(others):
        return
    margin = _FAR * np.ptp(others)
    if (far := coded & ((column < others.min() - margin) | (column > others.max() + margin))).any():
        raise DataError(
            f"{where}: {column[far][0]:g} looks like a code for a missing rating, since the others run from "
            f"{others.min():g} to {others.max():g}. Leave such cells blank."
        )
