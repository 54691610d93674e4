"""Ensembles of systems that have scored the same utterances."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk import defaults, storage
from emotk.errors import DataError, UsageError, some
from emotk.evaluation import ensemble
from emotk.evaluation.answers import Answers
from emotk.evaluation.calibration import labelled_rows
from emotk.evaluation.origin import with_ensemble_origin
from emotk.evaluation.predictions import cleaned
from emotk.evaluation.ratings import Ratings, targets_in
from emotk.evaluation.results import uar_of
from emotk.evaluation.scores import OK, Scores
from emotk.formats.files import PathLike
from emotk.utterances import Utterances


def combine(systems: Sequence[Answers | Utterances | PathLike], *, method: str = defaults.METHODS[0]) -> Any:
    """Make one table of several recognisers' scores of the same utterances, joined by id and label.

    Parameters
    ----------
    systems
        Score tables, or their files. For ``"mean"``, printed predictions serve too.
    method
        ``"mean"`` averages the probabilities, or the ratings of numeric targets. ``"paper"`` is Le and Mower Provost's
        equations 4 to 6, weighted by validation UAR.
        ``"stack"`` fits a logistic regression on the validation scores.

    Returns
    -------
    Scores or Ratings
        A system without a decision on some utterance has no say in it.
    """
    if method not in defaults.METHODS or not isinstance(systems, list | tuple) or not systems:
        raise UsageError(f"Combine a list of one system or more, by one of: {some(defaults.METHODS)}.")
    loaded = [storage.load_as(system, "scores", "predictions") for system in systems]
    if any(map(_holds_numbers, loaded)):
        return _mean_ratings(loaded, method)
    tables = _joined([_scores(system, method) for system in loaded])
    if method == "stack":
        return _table(tables, _stacked(tables))
    weighted = method == "paper" and len(tables) > 1
    weights = np.array([_weight(table) for table in tables]) if weighted else np.ones(len(tables))

    def vote(members: Sequence[Scores]) -> Scores:
        each = [
            _paper_probabilities(table) if method == "paper" else table.probabilities for table in members
        ]
        return _table(members, ensemble.weighted_mean(np.array(each), np.maximum(weights, 1e-9)))

    held_out = [table.valid for table in tables if table.valid]
    if len(held_out) < len(tables) or len({frozenset(table.utterances.ids) for table in held_out}) > 1:
        return vote(tables)
    valid = vote(_joined(held_out))
    return replace(vote(tables), valid=valid, valid_uar=uar_of(valid))


def _holds_numbers(system: Answers | Utterances) -> bool:
    return bool(targets_in(system.columns)) if isinstance(system, Utterances) else isinstance(system, Ratings)


def _mean_ratings(systems: Sequence[Any], method: str) -> Ratings:
    """Each target's mean over the systems that have it. The ends of the intervals are averaged too."""
    if not all(map(_holds_numbers, systems)):
        raise DataError("Some of these systems predict classes and some numbers, so they cannot be combined.")
    if method != "mean":
        raise UsageError(
            f"Predictions of numbers are combined by their mean. The method {method} is for classes."
        )
    tables = [each if isinstance(each, Ratings) else Ratings.of_predictions(each) for each in systems]
    first = tables[0]
    targets = tuple(dict.fromkeys(name for table in tables for name in table.targets))
    tables = [
        table.take(table.utterances.rows_matching(first.utterances)).with_targets(targets) for table in tables
    ]
    utterances = first.utterances
    for table in tables[1:]:
        replace(tables[0], utterances=utterances).check_same_references(table)
        lacking = [name for name in targets if name in table.utterances and name not in utterances]
        utterances = utterances.assign(**{name: table.utterances[name] for name in lacking})
    predicted, low, high = ensemble.mean_of_known(np.array([[t.predicted, t.low, t.high] for t in tables]))
    status = np.where(np.any([table.ok for table in tables], axis=0), OK, first.status)
    low, high = np.minimum(low, predicted), np.maximum(high, predicted)  # some systems may have no intervals
    return Ratings(utterances, targets, status, predicted, low, high, spans=first.spans)


def _scores(loaded: Scores | Utterances, method: str) -> Scores:
    if isinstance(loaded, Scores):
        return loaded
    if method != "mean":
        raise DataError(f"{loaded.source} has only probabilities. For {method}, run emo-decode -o scores.h5.")
    return Scores.of_predictions(cleaned(loaded))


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
        joined.append(table.with_labels(first.labels))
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
    utterances = with_ensemble_origin([table.utterances for table in tables])
    return Scores.of_probabilities(
        utterances, first.by, first.labels, np.where(decided, OK, first.status), probabilities
    )
