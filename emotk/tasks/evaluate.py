"""From predictions to results."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from emotk import defaults, storage
from emotk.errors import DataError, UsageError, check_seed, count, some
from emotk.evaluation.caveats import caveats_of
from emotk.evaluation.comparison import compare
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.predictions import (
    counted_once,
    identifies_speakers,
    model_classes,
    of_label,
    paired,
    tidied,
    with_spelling,
    without_probabilities,
)
from emotk.evaluation.results import Results, results_of
from emotk.evaluation.scores import Scores
from emotk.formats.files import PathLike
from emotk.utterances import Utterances, column_names

log = logging.getLogger(__name__)

Predictions = Scores | Utterances | PathLike


def evaluate(
    predictions: Predictions | Sequence[Predictions],
    *,
    against: Predictions | Sequence[Predictions] | None = None,
    by: str | Sequence[str] = (),
    label: str | None = None,
    seed: int = defaults.SEED,
) -> Results:
    """Measures predictions against their references.

    Parameters
    ----------
    predictions : Scores, Utterances or path, or a sequence of them
        Score tables, or any tables with the columns `predicted` and `reference`. Their rows are pooled.
    against : the same, optional
        Another system's predictions of the same utterances, to test the difference from.
    by : str or sequence of str
        Columns to break the results down by, such as "speaker".
    label : str, optional
        Another label to measure: "gender" compares the columns `predicted_gender` and `gender`.
    seed : int
        For the bootstrap.

    Returns
    -------
    Results
        `as_text` and `as_html` set them out. Their `caveats` are also logged as warnings.

    Raises
    ------
    DataError
        If there are no references, or if one utterance has two different predictions.
    """
    check_seed(seed)
    columns = column_names(by or ())
    if label is not None and not isinstance(label, str):
        raise UsageError(f"The label must be a column's name, not {label!r}.")
    table, classes = _pool(predictions, label, columns)
    known = table.get("reference") != ""
    if not known.any():
        raise DataError(
            f"{table.source} has no reference labels. Decode a manifest or features that have them."
        )
    if not known.all():
        names = some(table.ids[~known]) if "id" in table else "they have no id"
        log.warning("Not counting %s without a reference: %s", count((~known).sum(), "row"), names)
    outcomes = Outcomes(table.take(known))
    results = results_of(outcomes, columns, int((~known).sum()), seed)
    caveats = caveats_of(outcomes, classes)
    if against is not None:
        other, other_classes = _pool(against, label, columns)
        theirs = Outcomes(_with_references(other, table).take(known))
        results = replace(results, against=compare(outcomes, theirs, seed))
        more = [caveat for caveat in caveats_of(theirs, other_classes) if caveat not in caveats]
        caveats += [f"Of the other system: {caveat}" for caveat in more]
    for caveat in caveats:
        log.warning("%s", caveat)
    return replace(results, caveats=tuple(caveats))


def _pool(
    predictions: Predictions | Sequence[Predictions], label: str | None, by: Sequence[str]
) -> tuple[Utterances, set[str]]:
    """All the rows, tidied and each once, and the model's classes if every table lists them."""
    if isinstance(predictions, str) or not isinstance(predictions, Sequence):
        predictions = [predictions]
    if not predictions:
        raise UsageError("Pass at least one table of predictions.")
    tables, class_lists = [], []
    for part in predictions:
        table = _as_table(part)
        if label:
            table = of_label(table, label.lower())
        if "predicted" not in table:
            raise DataError(f"{table.source} has no column 'predicted'. It has: {some(table.columns)}.")
        class_lists.append(model_classes(table))
        tables.append(tidied(without_probabilities(table, class_lists[-1]), class_lists[-1]))
    classes = {name for listed in class_lists for name in listed} if all(class_lists) else set()
    tables = counted_once(tables, by)
    # A model that names speakers has one person for each name, whichever table the name is in.
    join = Utterances.concatenate if all(map(identifies_speakers, tables)) else Utterances.pool
    return with_spelling(join(tables), classes), classes


def _as_table(predictions: Predictions) -> Utterances:
    found = storage.load_as(predictions, "scores", "predictions")
    if isinstance(found, Scores):
        return found.predictions()
    if not isinstance(found, Utterances):
        raise UsageError(
            f"Pass scores, a table or a path, not {type(found).__name__}. Utterances.of makes a table."
        )
    return found


def _with_references(other: Utterances, table: Utterances) -> Utterances:
    """Another system's predictions in the order of the table's rows, and with its references."""
    other = paired(table, other)
    other = with_spelling(other, set(table["reference"]))
    clash = (other.get("reference") != table["reference"]) & (other.get("reference") != "")
    if clash.any():
        raise DataError(
            f"{table.source} and {other.source} disagree on the reference of {some(table.ids[clash], 5)}."
        )
    return other.assign(reference=table["reference"])
