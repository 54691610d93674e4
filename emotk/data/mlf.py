"""Giving recordings or features their labels from an HTK master label file."""

import os
from collections import defaultdict
from dataclasses import replace

import numpy as np

from emotk.errors import DataError, some
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.formats.htk.labels import BACKGROUNDS, Label, MasterLabelFile, file_stem
from emotk.formats.manifest import checked_recordings, with_ids
from emotk.utterances import Utterances

_LEAST_END = 0.01  # seconds; labels that all end before this have their times in some other unit


def labelled(thing: Utterances | Features, mlf: PathLike, column: str) -> Utterances | Features:
    """With a column from a master label file. A recording with several timed labels becomes a row for each."""
    table = thing.utterances if isinstance(thing, Features) else thing
    rows, cells = [], list[tuple[str, str, object, object]]()
    places = zip(table.ids, table.get("start"), table.get("end"), strict=True)
    for row, ((name, start, end), labels) in enumerate(zip(places, _labels_of(table, mlf), strict=True)):
        classes = list(dict.fromkeys(label.name for label in labels if label.name not in BACKGROUNDS))
        if len(classes) <= 1:
            cells.append((name, classes[0] if classes else "", start, end))
            rows.append(row)
        elif isinstance(thing, Features) or start or end or any(label.start is None for label in labels):
            raise DataError(f"{mlf} gives {name} several labels: {some(classes)}. It takes one.")
        elif max(label.end or label.start or 0 for label in labels) < _LEAST_END:
            raise DataError(
                f"{mlf}: the labels of {name} last under {_LEAST_END} s. Give times in units of 100 ns."
            )
        else:
            for label in _segments(labels):
                cells.append(("", label.name, label.start, "" if label.end is None else label.end))
                rows.append(row)
    ids, names, starts, ends = zip(*cells, strict=True)
    if isinstance(thing, Features):
        return replace(thing, utterances=table.assign(**{column: names}))
    times = {"start": starts, "end": ends} if len(rows) > len(table) else {}
    return with_ids(checked_recordings(table.take(np.array(rows)).assign(id=ids, **times, **{column: names})))


def _labels_of(table: Utterances, mlf: PathLike) -> list[list[Label]]:
    """Each row's labels, which stand under its id or under its file's name."""
    patterns = MasterLabelFile(mlf)
    # Features without a path have as their id the file's stem, after any folders that tell namesakes apart.
    files = [
        os.path.split(os.path.splitext(path)[0] if path else name)
        for name, path in zip(table.ids, table.get("path"), strict=True)
    ]
    folders_of = defaultdict(set)
    for folder, stem in files:
        folders_of[stem].add(folder)
    found, lacking = [], []
    for name, (folder, stem) in zip(table.ids, files, strict=True):
        candidates = name, file_stem(name), stem
        stem = next((candidate for candidate in candidates if candidate in patterns.by_stem), stem)
        labels = patterns.find(stem, folder, namesake=len(folders_of[stem]) > 1)
        if labels is None:
            lacking.append(stem)
        else:
            found.append(labels)
    if lacking:
        raise DataError(f"{mlf} has no labels for {some(lacking)}.")
    return found


def _segments(labels: list[Label]) -> list[Label]:
    """The labels that are classes. One with no end lasts until the next starts, or to the end of the recording."""
    next_starts = [*(label.start for label in labels[1:]), None]
    return [
        label._replace(end=next_start) if label.end is None else label
        for label, next_start in zip(labels, next_starts, strict=True)
        if label.name not in BACKGROUNDS
    ]
