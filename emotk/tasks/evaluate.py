"""From predictions to results."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from emotk import defaults
from emotk.errors import DataError, count, some
from emotk.evaluation.comparison import compare
from emotk.evaluation.outcomes import Outcomes, of_label
from emotk.evaluation.results import Results, summarise
from emotk.evaluation.scores import Scores
from emotk.utterances import Utterances, column_names

log = logging.getLogger(__name__)

Predictions = Scores | Utterances


def evaluate(
    predictions: Predictions | Sequence[Predictions],
    *,
    against: Predictions | Sequence[Predictions] | None = None,
    by: str | Sequence[str] = (),
    label: str | None = None,
    seed: int = defaults.SEED,
) -> Results:
    """Metrics over the pooled rows of score tables, or of any tables with `predicted` and `reference`.

    Each column in `by` adds a breakdown. `against` is another system's predictions for the same ids.
    A `label` such as "gender" measures the column predicted_gender against gender instead.
    """
    table = _pool(predictions, label)
    known = table.get("reference") != ""
    if not known.any():
        raise DataError(
            f"{table.source} has no reference labels. Decode a manifest or features that have them."
        )
    if not known.all():
        names = some(table["id"][~known]) if "id" in table else "they have no id"
        log.warning("Not counting %s without a reference: %s", count((~known).sum(), "row"), names)
    outcomes = Outcomes(table.take(known))
    results = summarise(outcomes, column_names(by), int((~known).sum()), seed)
    if against is None:
        return results
    other = _pool(against, label)
    other = other.take(other.rows_matching(table))
    if (clash := (other.get("reference") != table["reference"]) & (other.get("reference") != "")).any():
        raise DataError(
            f"{table.source} and {other.source} disagree on the reference of {some(table.ids[clash], 5)}."
        )
    theirs = Outcomes(other.assign(reference=table["reference"]).take(known))
    return replace(results, against=compare(outcomes, theirs, seed))


def _pool(predictions: Predictions | Sequence[Predictions], label: str | None) -> Utterances:
    parts = predictions if isinstance(predictions, Sequence) else [predictions]
    tables = [part.predictions() if isinstance(part, Scores) else part for part in parts]
    owners = Counter(name for table in tables for name in set(table.get("id")) - {""})
    if shared := sorted(name for name, number in owners.items() if number > 1):
        log.warning(
            "Counting %s once for each table that has them: %s", count(len(shared), "id"), some(shared, 5)
        )
    return Utterances.concatenate([of_label(table, label.lower()) if label else table for table in tables])
