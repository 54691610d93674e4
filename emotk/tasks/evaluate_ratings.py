"""From numeric predictions to results."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.folds import SPEAKER_IN_TRAINING, speaker_caveat
from emotk.evaluation.labelling import distinct_numbers, is_continuous
from emotk.evaluation.numbers import as_cells
from emotk.evaluation.panel import Panel
from emotk.evaluation.predictions import counted_once, paired
from emotk.evaluation.rating_results import RatingResults, rating_results_of
from emotk.evaluation.ratings import PREDICTED, REFERENCE, Ratings, targets_in
from emotk.speakers import CORPUS
from emotk.utterances import LOCATION, Utterances

log = logging.getLogger(__name__)

_UNNAMED = "value"  # the target of a table that has numbers under `predicted` and `reference`


def holds_numbers(table: Utterances) -> bool:
    """Whether these are predictions of numbers, and not of classes."""
    return bool(targets_in(table.columns)) or is_continuous(distinct_numbers(table, ["predicted"]))


def evaluate_ratings(
    ours: Sequence[Utterances],
    others: Sequence[Utterances],
    by: Sequence[str],
    label: str | None,
    panel: Panel | None,
    seed: int,
) -> RatingResults:
    """The tables of each system are pooled. `label` chooses one target, and `panel` names its raters."""
    ratings = _pooled(ours, by)
    if label:
        ratings = _with_targets(ratings, (label.lower(),))
    if panel:
        if panel.votes or len(ratings.targets) > 1:
            raise UsageError("For numbers, --raters names those of one target, which --label chooses.")
        ratings = replace(ratings, utterances=panel.with_mean(ratings.utterances, ratings.targets[0]))
    rated = ~np.isnan(ratings.reference).all(axis=0)
    unrated = [name for name, known in zip(ratings.targets, rated, strict=True) if not known]
    if not rated.any():
        raise DataError(
            f"{ratings.utterances.source} has no references of {some(unrated)}. "
            f"Decode a manifest that has a column {unrated[0]}."
        )
    ratings = ratings.with_targets(tuple(name for name in ratings.targets if name not in unrated))
    other = _matched(_pooled(others, by), ratings, same_references=not panel) if others else None
    if not by and len(set(ratings.utterances.get(CORPUS))) > 1:
        by = (CORPUS,)
    results = rating_results_of(ratings, other, by, seed)
    caveats = [
        speaker_caveat(ratings.utterances.get(SPEAKER_IN_TRAINING)),
        f"There are no references of {some(unrated)}." if unrated else "",
        *(_unanswered(name, found.statuses) for name, found in results.targets.items()),
    ]
    for caveat in filter(None, caveats):
        log.warning("%s", caveat)
    return replace(results, caveats=tuple(filter(None, caveats)))


def _unanswered(name: str, statuses: dict[str, int]) -> str:
    if not statuses:
        return ""
    causes = ", ".join(f"{number} {status}" for status, number in statuses.items())
    return f"The figures of {name} leave out {count(sum(statuses.values()), 'utterance')} with no prediction: {causes}."


def _pooled(tables: Sequence[Utterances], by: Sequence[str]) -> Ratings:
    """All the rows, each once. Every table is read by itself, since each may write its numbers in its own way."""
    if classes := [table.source for table in tables if not holds_numbers(table)]:
        raise DataError(
            f"{classes[0]} has predictions of classes, which cannot be measured together with numbers."
        )
    plain = [_comparable(Ratings.of_predictions(_with_named_target(table))) for table in tables]
    once = [table.without(["predicted", "reference"]) for table in counted_once(plain, by)]
    return Ratings.of_predictions(Utterances.pool(once))


def _with_named_target(table: Utterances) -> Utterances:
    if targets_in(table.columns):
        return table
    names = {"predicted": PREDICTED + _UNNAMED, "reference": REFERENCE + _UNNAMED}
    return replace(table, columns={names.get(name, name): cells for name, cells in table.columns.items()})


def _comparable(ratings: Ratings) -> Utterances:
    """The printed table, with all of a row's numbers also as one text under `predicted` and `reference`."""

    def joined(numbers: np.ndarray) -> list[str]:
        columns = [as_cells(column, ".5g") for column in numbers.T]
        return [" ".join(cells).strip() for cells in zip(*columns, strict=True)]

    table = replace(ratings, spans=False).predictions(digits=17)
    places = {name: ratings.utterances[name] for name in LOCATION if name in ratings.utterances}
    return table.assign(**places, predicted=joined(ratings.predicted), reference=joined(ratings.reference))


def _with_targets(ratings: Ratings, targets: tuple[str, ...]) -> Ratings:
    if lacking := [name for name in targets if name not in ratings.targets]:
        raise DataError(
            f"{ratings.utterances.source} has no predictions of {some(lacking)}. It has: {some(ratings.targets)}."
        )
    return ratings.with_targets(targets)


def _matched(other: Ratings, ratings: Ratings, *, same_references: bool) -> Ratings:
    """Another system's ratings, with the same rows and targets in the same order."""
    other = _with_targets(other, ratings.targets)
    numbered = other.utterances.assign(row_number=range(len(other)))
    other = other.take(paired(ratings.utterances, numbered)["row_number"].astype(int))
    if same_references:
        ratings.check_same_references(other)
    return other
