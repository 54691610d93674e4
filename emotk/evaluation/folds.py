"""Splitting utterances into folds, and saying what lies on both sides of a split."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np

from emotk.errors import DataError, count, some
from emotk.speakers import SPEAKER
from emotk.utterances import Utterances, column_names

log = logging.getLogger(__name__)

FOLD = "fold"
# Whether a row's speaker was in its model's training data: "yes", "no" or "unknown". Predictions have this
# column unless it would be "no" throughout.
SPEAKER_IN_TRAINING = "speaker_in_training"

_MOST_LEFT_OUT_SINGLY = 10  # groups; more are shared among the default number of folds
_DEFAULT_FOLDS = 5
_UNNAMED = "(no speaker)"


def default_group(table: Utterances) -> str:
    """The column whose values must not be on both sides of a split: speakers, or else files."""
    return table.speaker_column if any(table.speakers()) else recording_column(table)


def recording_column(table: Utterances) -> str:
    return "path" if any(table.get("path")) else "id"


def held_out_groups(table: Utterances, group: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The sorted names of the groups that are held out whole, and each row's index among them.

    Rows whose speaker is not known are one group, since any two of them may be one person's.
    """
    columns = column_names(group) if group else (default_group(table),)
    if columns in (("path",), ("id",)):  # these may well differ only in case
        return np.unique(table["path"] if columns == ("path",) else table.source_ids, return_inverse=True)
    if len(columns) == 1 and table.names_speakers(columns[0]):
        people = table.speakers(for_split=True)
        return np.unique(np.where(people != "", people, _UNNAMED), return_inverse=True)
    names, index = table.partition(columns, for_split=True)
    return np.array(names, object), index


def with_folds(
    table: Utterances, group: str | None, folds: int | None, *, new_speakers: bool = True
) -> Utterances:
    """The table with each row's `fold`. It warns, and marks the rows, unless every speaker is held out whole.

    The i-th value of `group` in sorted order is in fold i mod `folds`. With 0 folds, each value is a fold.
    A test of speaker identification is not meant to have `new_speakers`.
    """
    names, index = held_out_groups(table, group)
    if len(names) < max(2, folds or 0):
        remedy = "Ask for fewer with --folds, or split by another column with --group."
        if len(names) == 1:
            remedy = "Split by another column with --group, or by recording with --group path."
        raise DataError(
            f"{table.source} has {count(len(names), 'value')} of {group or default_group(table)}, "
            f"too few for {folds or 2} folds.\n{remedy}"
        )
    if folds is None:
        folds = len(names) if len(names) <= _MOST_LEFT_OUT_SINGLY else _DEFAULT_FOLDS
    assigned = (index % folds).astype(str).astype(object) if folds else names[index]
    _report_spellings(table)
    added = {FOLD: assigned}
    if not new_speakers:
        return table.preceded_by(added)
    in_training = _speaker_in_training(table, assigned)
    if caveat := speaker_caveat(in_training[~table.is_copy]):
        log.warning("%s", caveat)
        added[SPEAKER_IN_TRAINING] = in_training
    elif SPEAKER_IN_TRAINING in table:  # from an earlier split, and not true of this one
        added[SPEAKER_IN_TRAINING] = in_training
    return table.preceded_by(added)


def speaker_caveat(in_training: np.ndarray) -> str:
    """Why a result is not for new speakers, from the column `speaker_in_training`; blank if it is."""
    heard, unknown = np.sum(in_training == "yes"), np.sum(in_training == "unknown")
    causes = []
    if heard:
        causes.append(f"The speakers of {count(heard, 'utterance')} were also in the training data.")
    if unknown:
        causes.append(
            f"No speaker is named for {count(unknown, 'utterance')}, so the same people may be in "
            "training and test. Name them in a column `speaker`."
        )
    return " ".join(["This figure is not for new speakers.", *causes]) if causes else ""


def report_leaks(noun: str, items: Iterable[tuple[Hashable, str]], folds: np.ndarray) -> set[Hashable]:
    """Given a key and a name for each row, warns of the keys that occur in several folds, and gives them."""
    places: dict[Hashable, dict[str, str]] = defaultdict(dict)
    for (key, name), fold in zip(items, folds, strict=True):
        places[key][fold] = name
    leaks = {key: names for key, names in places.items() if key and len(names) > 1}
    if leaks:
        log.warning(
            "%s on both sides of a split, which flatters the result: %s",
            count(len(leaks), noun),
            some(" = ".join(dict.fromkeys(names.values())) for names in leaks.values()),
        )
    return set(leaks)


def _speaker_in_training(table: Utterances, folds: np.ndarray) -> np.ndarray:
    people = table.speakers(for_split=True)
    leaked = report_leaks("speaker", zip(people, people, strict=True), folds)
    answers = dict.fromkeys(leaked, "yes") | {"": "unknown"}
    return np.array([answers.get(person, "no") for person in people], object)


def _report_spellings(table: Utterances) -> None:
    """Says how the speakers were read, wherever that is not simply as written under `speaker`."""
    if table.speaker_column not in ("", SPEAKER):
        log.info("taking the speakers from the column %s", table.speaker_column)
    spellings: dict[str, set[str]] = defaultdict(set)
    for person, name in zip(table.speakers(for_split=True), table.get(SPEAKER), strict=True):
        spellings[person].add(name)
    twins = [" = ".join(sorted(names)) for person, names in spellings.items() if person and len(names) > 1]
    if twins:
        log.warning("Taking these to be spellings of one speaker's name: %s", some(twins))
