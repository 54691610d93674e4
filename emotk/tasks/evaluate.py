"""From predictions to results."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from emotk import defaults, storage
from emotk.errors import DataError, UsageError, check_seed, count, some
from emotk.evaluation.answers import Answers
from emotk.evaluation.caveats import caveats_of, outside_classes
from emotk.evaluation.classes import were_offered, with_mapped_labels
from emotk.evaluation.comparison import compare
from emotk.evaluation.doubts import ROW, doubts_of, how_many
from emotk.evaluation.labelling import Columns, panel_of
from emotk.evaluation.origin import origin_of, predictions_with_origin, public_name
from emotk.evaluation.outcomes import Outcomes
from emotk.evaluation.panel import Panel, printed_votes, recounted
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
from emotk.evaluation.results import results_of
from emotk.evaluation.thresholds import alerts_of
from emotk.evaluation.vote_results import vote_results_of
from emotk.formats.files import PathLike
from emotk.label_map import LabelMap, MapRequest
from emotk.speakers import CORPUS
from emotk.tasks.evaluate_ratings import evaluate_ratings, holds_numbers
from emotk.utterances import Utterances, column_names

log = logging.getLogger(__name__)

Predictions = Answers | Utterances | PathLike


def evaluate(
    predictions: Predictions | Sequence[Predictions],
    *,
    against: Predictions | Sequence[Predictions] | None = None,
    by: str | Sequence[str] = (),
    label: str | None = None,
    map: MapRequest = None,
    doubts: int | str | None = None,
    model_name: str | None = None,
    data_name: str | None = None,
    raters: Columns | None = None,
    votes: Columns | None = None,
    seed: int = defaults.SEED,
) -> Any:
    """Measures predictions against their references.

    Parameters
    ----------
    predictions : Scores, Utterances or path, or a sequence of them
        Score tables, or any tables with the columns `predicted` and `reference`. Their rows are pooled.
    against : the same, optional
        Another system's predictions of the same utterances, to test the difference from.
    by : str or sequence of str
        Columns to break the results down by, such as "speaker". Without any, several corpora are told apart.
    label : str, optional
        Another label to measure: "gender" compares the columns `predicted_gender` and `gender`.
        Of several numeric targets, it is the one to measure.
    map : mapping or str, optional
        Labels to rename in both the references and the predictions, as for `train`. Dropping a label leaves out
        the utterances that have it as their reference.
    doubts : int or str, optional
        How many of the labels most in doubt to list, or a share such as "5%". By default 5%, or 20 if that is more.
    model_name, data_name : str, optional
        What the report calls the model and the data, in place of what the predictions say.
    raters, votes : str or sequence of str, optional
        Columns of several raters' judgements, as for `train`. Their majority, or for numbers their mean, becomes the
        reference. The predictions of a model that was trained on them need neither.
    seed : int
        For the bootstrap.

    Returns
    -------
    Results or RatingResults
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
    label_map = LabelMap.of(map)
    panel = panel_of(raters, votes)
    ours, others = _loaded(predictions), _loaded(against) if against is not None else []
    if any(holds_numbers(table) for table in ours + others):
        if label_map:
            raise UsageError("--map renames classes, and these predictions are of numbers.")
        of_numbers = evaluate_ratings(ours, others, columns, label, panel, seed)
        return replace(of_numbers, origin=origin_of(ours, model_name, data_name))
    ours, others = ([_tidied(table, label, panel) for table in tables] for tables in (ours, others))
    _check_map(label_map, ours + others)
    table, classes = _pool(ours, label_map, columns)
    known = table.get("reference") != ""
    if not known.any():
        raise DataError(
            f"{table.source} has no reference labels. Decode a manifest or features that have them."
        )
    if not known.all() and not printed_votes(table):  # the section on votes accounts for ties
        names = some(table.ids[~known]) if "id" in table else "they have no id"
        log.warning("Not counting %s without a reference: %s", count((~known).sum(), "row"), names)
    counted = known & were_offered(table, table["reference"])
    if not counted.any():
        raise DataError(
            f"{table.source} has no reference among the classes that were decided. It has: "
            f"{some(sorted(set(table['reference'][known])))}.\nGive them the same names with --map OLD=NEW."
        )
    outcomes = Outcomes(table.take(counted))
    if not columns and len(set(outcomes.table.get(CORPUS))) > 1:
        columns = (CORPUS,)
    results = replace(
        results_of(outcomes, columns, int((~known).sum()), seed),
        alerts=alerts_of(outcomes, classes),
        doubts=doubts_of(outcomes, classes, how_many(doubts, len(outcomes.table))),
        origin=origin_of(ours, model_name, data_name),
    )
    caveats = caveats_of(outcomes, classes)
    if (outside := known & ~counted).any():
        caveats.insert(0, outside_classes(table["reference"][outside].tolist(), classes))
    other = None
    if others:
        other, other_classes = _pool(others, label_map, column_names(by or ()))
        other = _with_references(other, table)
        theirs = Outcomes(other.take(counted))
        results = replace(results, against=compare(outcomes, theirs, seed))
        more = [caveat for caveat in caveats_of(theirs, other_classes) if caveat not in caveats]
        caveats += [f"Of the other system: {caveat}" for caveat in more]
    results = replace(results, votes=vote_results_of(table, other, seed))
    for caveat in caveats:
        log.warning("%s", caveat)
    return replace(results, caveats=tuple(caveats))


def _loaded(predictions: Predictions | Sequence[Predictions]) -> list[Utterances]:
    if isinstance(predictions, str) or not isinstance(predictions, Sequence):
        predictions = [predictions]
    if not predictions:
        raise UsageError("Pass at least one table of predictions.")
    tables = []
    for part in predictions:
        table = _as_table(part)
        if not all(table.get("id")):
            place = f" of {name}" if len(predictions) > 1 and (name := public_name(table.source)) else ""
            table = table.assign(**{ROW: [f"row {number}{place}" for number in range(1, len(table) + 1)]})
        tables.append(table)
    return tables


def _tidied(table: Utterances, label: str | None, panel: Panel | None) -> Utterances:
    if label:
        table = of_label(table, label.lower())
    if "predicted" not in table:
        raise DataError(f"{table.source} has no column 'predicted'. It has: {some(table.columns)}.")
    if panel and (panel.is_in(table) or not printed_votes(table)):
        classes = {*model_classes(table), *table["predicted"]} - {""}
        spellings = LabelMap({label.lower(): label for label in classes} if panel.votes else {})
        table = replace(panel, label_map=spellings).with_majority(table, "reference")
    return tidied(table, model_classes(table))


def _check_map(label_map: LabelMap, tables: Sequence[Utterances]) -> None:
    if label_map:
        labels = {
            label for table in tables for name in ("reference", "predicted") for label in table.get(name)
        }
        labels.update(*map(model_classes, tables))
        label_map.check_matches(labels, some(dict.fromkeys(table.source for table in tables), 3))


def _pool(
    tables: Sequence[Utterances], label_map: LabelMap, by: Sequence[str]
) -> tuple[Utterances, set[str]]:
    """All the rows, each once, and the model's classes if every table lists them."""
    if label_map:
        tables = [with_mapped_labels(table, model_classes(table), label_map) for table in tables]
        tables = [recounted(table, "reference", label_map) for table in tables]
        if not any(map(len, tables)):
            raise DataError(f"The map drops every utterance of {tables[0].source}.")
    class_lists = [model_classes(table) for table in tables]
    classes = {name for listed in class_lists for name in listed} if all(class_lists) else set()
    tables = [_with_probabilities_of(table, classes) for table in tables]
    tables = counted_once(tables, by)
    # A model that names speakers has one person for each name, whichever table the name is in.
    join = Utterances.concatenate if all(map(identifies_speakers, tables)) else Utterances.pool
    return with_spelling(join(tables), classes), classes


def _with_probabilities_of(table: Utterances, classes: set[str]) -> Utterances:
    """With a column for each of the classes, and no others. A fold's model may have lacked one."""
    listed = model_classes(table)
    zeros = {f"p_{label}": ["0"] * len(table) for label in classes.difference(listed)}
    return without_probabilities(table, [label for label in listed if label not in classes]).assign(**zeros)


def _as_table(predictions: Predictions) -> Utterances:
    found = storage.load_as(predictions, "scores", "predictions")
    if isinstance(found, Answers):
        return predictions_with_origin(found)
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
