"""Whether adapting a model helped: its cross-validation beside the model as it was, and beside training afresh."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from emotk.compute.shards import map_shards
from emotk.errors import DataError, count, some
from emotk.evaluation.agreement import PairSums
from emotk.evaluation.answers import concatenate
from emotk.evaluation.comparison import compare
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.ratings import Ratings
from emotk.evaluation.scores import Scores
from emotk.features.table import Features
from emotk.recogniser import Trainer, in_order
from emotk.systems.pooled.fingerprints import fingerprints
from emotk.systems.pooled.head import Start
from emotk.systems.pooled.model import Pooled
from emotk.systems.pooled.trainer import HeadTrainer
from emotk.utterances import STATUS

log = logging.getLogger(__name__)


def with_gain_reported(trainer: Trainer, features: Features, cross_validate: Callable[[Trainer], Any]) -> Any:
    """The cross-validation of a trainer that adapts a model. The comparisons go to the log."""
    assert isinstance(trainer, HeadTrainer) and trainer.start
    start = trainer.start
    _check_unheard(start, features)
    adapted = cross_validate(trainer)
    log.info("the same folds afresh, for comparison")
    afresh = cross_validate(trainer.afresh())
    unadapted = in_order(_scores_of(start, features, trainer.jobs), adapted.utterances.ids)
    if isinstance(adapted, Ratings):
        _report_ratings(start, adapted, afresh, unadapted)
    else:
        _report_classes(start, adapted, afresh, unadapted, trainer.seed)
    return adapted


def _check_unheard(start: Pooled[Any], features: Features) -> None:
    table = features.utterances
    if (heard := np.isin(fingerprints(features), start.heard) & ~table.is_copy).any():
        raise DataError(
            f"{start.source} was trained on {count(heard.sum(), 'utterance')} of {features.source} "
            f"({some(table.ids[heard], 3)}), so testing on them would flatter it.\n"
            "Cross-validate on recordings that it has not heard."
        )


def _scores_of(start: Pooled[Any], features: Features, jobs: int | None) -> Any:
    test = features.take(np.flatnonzero(~features.utterances.is_copy))
    tables = list(map_shards(lambda rows: start.score(test.take(rows)), test.shards(), jobs))
    return concatenate([*tables, start.undecided(features.skipped, features.skipped.get(STATUS))])


def _report_classes(start: Pooled[Any], adapted: Scores, afresh: Scores, unadapted: Any, seed: int) -> None:
    rivals = {"trained afresh on its features": afresh.predicted}
    namesakes = Start(start.head, start.labels).places_of(adapted.labels)
    if isinstance(unadapted, Scores) and namesakes.any():
        choices = np.array(adapted.labels, object)[(unadapted.probabilities @ namesakes).argmax(axis=1)]
        rivals[f"{start.source} as it is"] = np.where(unadapted.ok, choices, "")

    def outcomes(predicted: np.ndarray) -> Outcomes:
        table = adapted.utterances.assign(
            reference=adapted.reference, predicted=predicted, status=adapted.status
        )
        return Outcomes(table.take(adapted.reference != ""))

    ours = outcomes(adapted.predicted)
    log.info("adapted: UAR %.1f%%", 100 * ours.uar)
    for name, predicted in rivals.items():
        found = compare(ours, outcomes(predicted), seed)
        low, high = found.interval
        verdict = "better" if low > 0 else "worse" if high < 0 else "not clearly different"
        log.info(
            "%s: UAR %.1f%%. Adapting is %s: %+.1f points (95%% interval %+.1f to %+.1f)",
            *(name, 100 * found.uar, verdict, 100 * found.difference, 100 * low, 100 * high),
        )


def _report_ratings(start: Pooled[Any], adapted: Ratings, afresh: Ratings, unadapted: Any) -> None:
    for target, reference in zip(adapted.targets, adapted.reference.T, strict=True):
        systems = {"adapted": adapted, "trained afresh on its features": afresh}
        if isinstance(unadapted, Ratings) and target in unadapted.targets:
            systems[f"{start.source} as it is"] = unadapted
        rated = adapted.ok & ~np.isnan(reference)
        for name, ratings in systems.items():
            predicted = ratings.predicted[rated, ratings.targets.index(target)]
            log.info("%s, %s: CCC %.3f", target, name, PairSums.of(predicted, reference[rated]).ccc)
