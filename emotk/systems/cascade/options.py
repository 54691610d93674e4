"""The answers that a stage can give, from the labels of its training data."""

from collections.abc import Sequence

import numpy as np

from emotk.errors import DataError, some
from emotk.evaluation.metrics import label_indices
from emotk.evaluation.scores import UNKNOWN
from emotk.features.table import Features
from emotk.speakers import name_key
from emotk.systems.cascade.model import EMOTION, GENDER, SPEAKER, Cascade
from emotk.utterances import Utterances

ANY_EMOTION = "(any)"  # of a speaker's pooled model, which stands in for the emotions that he or she lacks


def list_options(table: Utterances, by: tuple[str, ...], emotions: Sequence[str] | None = None) -> Utterances:
    """A row for each class of `by` in the table. Given `emotions`, the other columns' classes have them all."""
    if emotions is not None and EMOTION in by:
        others = tuple(column for column in by if column != EMOTION)
        heads = list_options(table, others) if others else Utterances.of({"id": [""]})
        rows = np.repeat(np.arange(len(heads)), len(emotions))
        options = heads.take(rows).assign(emotion=list(emotions) * len(heads))
    else:
        first = np.unique(table.groups(by)[1], return_index=True)[1]
        columns = {*by, GENDER} if SPEAKER in by and has(table, GENDER) else by
        options = Utterances({column: table[column][first] for column in sorted(columns)})
    return options.assign(id=options.keys(by))


def option_indices(table: Utterances, by: tuple[str, ...], options: Utterances) -> np.ndarray:
    """Each row's index among the options."""
    if len(options) == 1:
        return np.zeros(len(table), int)
    return label_indices(table.keys(by), options.ids.tolist())


def add_up(rows: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    """The sum of each group's rows."""
    totals = np.zeros((size, *rows.shape[1:]), rows.dtype)
    for group, row in zip(groups, rows, strict=True):
        totals[group] += row
    return totals


def count_by_speaker(options: Utterances, classes: Sequence[str], counts: np.ndarray) -> np.ndarray:
    """Each speaker's training utterances, from each class's. A class that stands in for others adds none."""
    by_class = dict(zip(classes, counts, strict=True))
    real = [0 if ANY_EMOTION in name else by_class[name] for name in options.ids]
    return np.bincount(options.groups([SPEAKER])[1], real)


def check_plain(features: Features) -> None:
    if record := features.stream().normalised:
        raise DataError(
            f"{features.source} is normalised by {record.by}. Speakers are told apart on plain features."
        )


def without_orphans(features: Features) -> Features:
    """Without the copies of recordings that were themselves unusable."""
    present = set(features.utterances.ids)
    return features.take(np.flatnonzero([name in present for name in features.utterances.source_ids]))


def has(table: Utterances, column: str) -> bool:
    return any(table.get(column))


def check_speakers(table: Utterances, enrolled: Cascade | None = None) -> None:
    speakers = table.groups([SPEAKER])[0]
    if UNKNOWN in speakers:
        raise DataError(f"{table.source} has a speaker called {UNKNOWN}, which is the answer for a stranger.")
    known = {name_key(name) or name for name in enrolled.names[SPEAKER]} if enrolled else set()
    if enrolled and (twice := [name for name in speakers if (name_key(name) or name) in known]):
        raise DataError(
            f"{enrolled.source} already has {some(twice)}. Choose another name, or train it again."
        )
    genders: dict[str, str] = {}
    for speaker, gender in zip(table[SPEAKER], table.get(GENDER), strict=True):
        if gender and genders.setdefault(speaker, gender) != gender:
            raise DataError(
                f"{table.source} gives speaker {speaker} two genders: {genders[speaker]} and {gender}."
            )
