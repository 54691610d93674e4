"""Tables of predictions from any hand, brought to the form in which emotk writes them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from emotk.errors import DataError, count, some
from emotk.evaluation.scores import NO_SPEECH, OK, TOO_SHORT, UNKNOWN, UNREADABLE
from emotk.speakers import CORPUS_COLUMNS, SPEAKER, name_key
from emotk.spelling import MISSING, folded, missing_marks, number_key, respelt
from emotk.utterances import LOCATION, Utterances

log = logging.getLogger(__name__)

_SUCCESSES = {OK, "okay", "success", "successful", "succeeded", "done", "complete", "completed"}
_FAILURES = {NO_SPEECH, TOO_SHORT, UNREADABLE, UNKNOWN, "error", "fail", "failed", "skipped", "timeout"}
_SETTINGS = ("alpha",)  # columns in which emotk's own predictions of one utterance differ
_ID_SCOPE = "table_number"  # the column that is added to tables which each have ids of their own
_RELABELLED = 0.1  # the share of ids whose references may clash, in two copies of one test set
_SAME_CONFIDENCE = 0.005  # a spreadsheet may have rounded one copy of a row to two decimals


def model_classes(table: Utterances) -> list[str]:
    """The classes that the columns p_<label> name. There are none if those hold something else, as p_value does."""
    classes = [name.removeprefix("p_") for name in table.columns if name.startswith("p_")]
    known = {number_key(label).casefold() for label in classes}
    answers = {label.strip() for label in table.get("predicted")} - MISSING - {"", UNKNOWN}
    predicted = not answers or any(number_key(label).casefold() in known for label in answers)
    return classes if predicted and len(classes) > 1 else []


def without_probabilities(table: Utterances, classes: Sequence[str]) -> Utterances:
    dropped = {f"p_{label}" for label in classes}
    return replace(table, columns={n: cells for n, cells in table.columns.items() if n not in dropped})


def of_label(table: Utterances, label: str) -> Utterances:
    """Predictions of another of the table's labels, from its columns `label` and `predicted_<label>`."""
    predicted, blank = table[f"predicted_{label}"], table.get("")
    status = np.array([cell.lower() for cell in table.get("status")], object)
    status = np.where(predicted != "", OK, np.where(status == OK, "", status))
    return without_probabilities(table, model_classes(table)).assign(
        predicted=predicted,
        reference=table[label],
        status=status,
        confidence=table.get(f"confidence_{label}"),
        match=blank,
    )


def tidied(table: Utterances, classes: Collection[str] = ()) -> Utterances:
    """The table with one spelling for each class and status, and with blanks for missing values.

    `classes` are the model's, if they are known. Its spelling holds, and a mark such as NA is a class
    only if it is among them.
    """
    columns = {
        name: np.array([cell.strip() for cell in table[name]], object)
        for name in ("reference", "predicted")
        if name in table
    }
    predicted = set(columns.get("predicted", ()))
    reference = set(columns.get("reference", ()))
    labels, in_both = predicted | reference, predicted & reference
    if classes:
        missing = MISSING.intersection(labels).difference(classes)
    else:
        missing = missing_marks(labels) | (MISSING.intersection(labels) - in_both)
    for name, cells in columns.items():
        columns[name] = np.array(["" if cell in missing else cell for cell in cells], object)
    if not classes and (doubtful := sorted(MISSING.intersection(columns.get("reference", ())))):
        log.warning("%s: taking %s for a class, since it is also predicted.", table.source, some(doubtful))
    table = replace(table, columns={**table.columns, **columns})
    return with_spelling(table, classes).assign(status=statuses_of(table, table.get("predicted") != ""))


def with_spelling(table: Utterances, classes: Collection[str]) -> Utterances:
    """Labels that are one number, such as 1 and 1.0, spelt as in `classes`, or else as in the reference.

    A label that differs from one of `classes` only in case is that class.
    """
    names = [name for name in ("reference", "predicted") if name in table]
    preferred = [label for name in names for label in sorted(set(table[name]), key=lambda s: (len(s), s))]
    spellings = respelt(preferred, classes, number_key)
    in_any_case = respelt(preferred, classes, folded)
    spellings |= {label: spelling for label, spelling in in_any_case.items() if spelling in classes}
    return table.assign(**{name: [spellings[cell] for cell in table[name]] for name in names})


def statuses_of(table: Utterances, answered: np.ndarray) -> list[str]:
    """In lower case. A status beside a prediction must say whether the prediction holds."""
    statuses = []
    for cell, predicted in zip(table.get("status"), answered, strict=True):
        status = "" if cell in MISSING else cell.strip().lower()
        if status in _SUCCESSES:
            status = OK
        elif (hyphenated := status.replace("_", "-").replace(" ", "-")) in _FAILURES:
            status = hyphenated
        elif status and predicted:
            raise DataError(
                f"{table.source}: it is not clear whether a prediction with the status {cell!r} holds. "
                "Write `ok` where it does and `failed` where it does not, or rename the column."
            )
        statuses.append(status)
    return statuses


def identifies_speakers(table: Utterances) -> bool:
    """Whether the references are the speakers' names, or `unknown` for strangers."""
    pairs = set(zip(table.get(SPEAKER), table.get("reference"), strict=True))
    return all(label == UNKNOWN or name_key(speaker) == name_key(label) for speaker, label in pairs)


def utterance_keys(table: Utterances) -> list[tuple[str, ...]]:
    """What tells one utterance from another. The spans of a recording share its id, and so may corpora."""
    columns = map(table.get, ("id", _ID_SCOPE, *LOCATION))
    return list(zip(*columns, table.speakers(for_split=True), table.corpora(), strict=True))


def counted_once(tables: Sequence[Utterances], by: Sequence[str] = ()) -> list[Utterances]:
    """The tables without the rows that repeat an earlier one. Two different answers for one id are an error.

    An utterance may have a row for each value of `alpha`, or of a column in `by`. Tables that give some id
    to different utterances each have ids of their own, as when each numbers its rows from 1.
    """
    pooled = Utterances.concatenate(tables)
    ids = pooled.get("id")
    if len(set(ids) - {""}) == np.sum(ids != ""):
        return list(tables)
    origins = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    if _ids_are_local(pooled, origins):
        tables = [table.assign(**{_ID_SCOPE: [number] * len(table)}) for number, table in enumerate(tables)]
        pooled = Utterances.concatenate(tables)
    keys = zip(utterance_keys(pooled), *map(pooled.get, [*_SETTINGS, *by]), strict=True)
    seen: dict[tuple[object, ...], int] = {}
    first = np.array([seen.setdefault(key, row) if ids[row] else row for row, key in enumerate(keys)])

    confidence = pooled.numbers("confidence")
    differs = np.abs(confidence - confidence[first]) > _SAME_CONFIDENCE
    for name in "predicted", "reference":
        labels = np.array([number_key(label) for label in pooled.get(name)], object)
        differs |= labels != labels[first]
    if differs.any():
        raise DataError(
            f"{pooled.source}: these ids occur more than once, with different answers: "
            f"{some(dict.fromkeys(ids[differs]), 5)}.\nGive each utterance its own id, compare two systems "
            "with emo-results --against, or name the column that tells the rows apart with --by."
        )
    repeated = first != np.arange(len(pooled))
    if repeated.any():
        names = some(dict.fromkeys(ids[repeated]), 5)
        log.warning("%s: leaving out %s: %s", pooled.source, count(repeated.sum(), "duplicate row"), names)
    return [table.take(~repeated[origins == number]) for number, table in enumerate(tables)]


def _ids_are_local(pooled: Utterances, origins: np.ndarray) -> bool:
    """Whether the tables give one id different references too often for it to mean one utterance."""
    references: dict[str, dict[int, str]] = defaultdict(dict)
    for name, origin, reference in zip(pooled.ids, origins, pooled.get("reference"), strict=True):
        if name and reference:
            references[name][origin] = number_key(reference)
    clashes = [len(set(found.values())) > 1 for found in references.values() if len(found) > 1]
    return sum(clashes) > max(1, _RELABELLED * len(clashes))


def paired(table: Utterances, other: Utterances) -> Utterances:
    """The other table's rows in the order of this one's. Both must have the same utterances."""
    pair = [table, other]
    if table.repeated_ids() or other.repeated_ids():
        columns = "id", _ID_SCOPE, "start", "end", "channel", *_SETTINGS, "speaker", *CORPUS_COLUMNS
        shared = [name for name in columns if name in table and name in other]
        pair = [t.assign(id=map(" ".join, zip(*map(t.get, shared), strict=True))) for t in pair]
    return other.take(pair[1].rows_matching(pair[0]))


def cleaned(table: Utterances) -> Utterances:
    """One table of predictions, tidied, with each utterance once."""
    return counted_once([tidied(table, model_classes(table))])[0]
