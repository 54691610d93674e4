"""Ensembles of systems that have scored the same utterances."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emotk import defaults
from emotk.errors import DataError, UsageError, some
from emotk.evaluation import ensemble
from emotk.evaluation.calibration import labelled_rows
from emotk.evaluation.predictions import cleaned
from emotk.evaluation.results import uar_of
from emotk.evaluation.scores import OK, Scores
from emotk.utterances import Utterances


def combine(systems: Sequence[Scores | Utterances], *, method: str = defaults.METHODS[0]) -> Scores:
    """One table from several, joined by utterance id and label name.

    "mean" averages the probabilities, and takes printed predictions too. "paper" is equations 4 to 6, weighted
    by validation UAR. "stack" fits a logistic regression on the validation scores.
    """
    if method not in defaults.METHODS or not systems:
        raise UsageError(f"Combine one system or more, by one of: {some(defaults.METHODS)}.")
    for system in systems:
        if isinstance(system, Utterances) and method != "mean":
            raise DataError(
                f"{system.source} has only probabilities. For {method}, run emo-decode -o scores.h5."
            )
    tables = _joined([Scores.of_predictions(cleaned(s)) if isinstance(s, Utterances) else s for s in systems])
    if method == "stack":
        return _table(tables, _stacked(tables))
    weights = np.array([_weight(table) if method == "paper" and len(tables) > 1 else 1.0 for table in tables])

    def vote(own: Sequence[Scores]) -> Scores:
        each = [_paper_probabilities(table) if method == "paper" else table.probabilities for table in own]
        return _table(own, ensemble.weighted_mean(np.array(each), np.maximum(weights, 1e-9)))

    held_out = [table.valid for table in tables if table.valid]
    if len(held_out) < len(tables) or len({frozenset(table.utterances.ids) for table in held_out}) > 1:
        return vote(tables)
    valid = vote(_joined(held_out))
    return replace(vote(tables), valid=valid, valid_uar=uar_of(valid))


def _joined(tables: Sequence[Scores]) -> list[Scores]:
    """The tables with the first one's order of rows and of labels."""
    first, joined = tables[0], []
    for table in tables:
        ours, theirs = first.utterances.source, table.utterances.source
        if set(table.labels) != set(first.labels):
            raise DataError(
                f"{ours} has the labels {some(first.labels)}, but {theirs} has {some(table.labels)}."
            )
        table = table.take(table.utterances.rows_matching(first.utterances))
        if (
            clash := (table.reference != first.reference) & (table.reference != "") & (first.reference != "")
        ).any():
            raise DataError(
                f"{ours} and {theirs} disagree on the reference of {some(first.utterances.ids[clash], 5)}."
            )
        order = [table.labels.index(label) for label in first.labels]
        activations, probabilities = table.activations[..., order], table.probabilities[:, order]
        joined.append(
            replace(table, labels=first.labels, activations=activations, probabilities=probabilities)
        )
    return joined


def _weight(table: Scores) -> float:
    if np.isnan(table.valid_uar):
        raise DataError(
            f"{table.utterances.source} has no validation UAR to weigh it by. Run emo-decode --valid."
        )
    return table.valid_uar


def _paper_probabilities(table: Scores) -> np.ndarray:
    return ensemble.paper_probabilities(table.fused - table.weights @ table.ceilings)


def _stacked(tables: Sequence[Scores]) -> np.ndarray:
    if lacking := [table.utterances.source for table in tables if not table.valid]:
        raise DataError(
            f"There are no validation scores to fit on in {some(lacking)}. Run emo-decode --valid."
        )
    held_out = _joined([table.valid for table in tables if table.valid])
    rows, truth = labelled_rows(held_out[0])
    labels = held_out[0].labels
    if absent := sorted(set(labels) - {labels[index] for index in truth}):
        raise DataError(
            f"The validation scores in {tables[0].utterances.source} have no example of {some(absent)}."
        )
    valid = np.array([table.fused[rows] for table in held_out])
    return ensemble.stack(np.array([table.fused for table in tables]), valid, truth)


def _table(tables: Sequence[Scores], probabilities: np.ndarray) -> Scores:
    first, decided = tables[0], np.any([table.ok for table in tables], axis=0)
    probabilities[~decided] = np.nan
    return Scores.of_probabilities(
        first.utterances, first.by, first.labels, np.where(decided, OK, first.status), probabilities
    )
