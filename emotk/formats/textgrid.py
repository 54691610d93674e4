"""Praat's TextGrids."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from emotk import defaults
from emotk.errors import DataError
from emotk.evaluation.scores import Scores
from emotk.formats.files import PathLike, Source
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.htk.labels import Label
from emotk.formats.manifest import checked_recordings
from emotk.formats.output import atomic
from emotk.utterances import LOCATION, Utterances


def read(source: Source) -> Utterances:
    """A row for each labelled interval of the tier `emotion`, or of the first, in the audio file of the same name.

    Every interval tier is a column, with its label at the row's middle.
    """
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    source.check_size()
    try:
        grid = textgrid.openTextgrid(str(source.path), False, "silence", "rename")
    except (PraatioException, ValueError, IndexError, KeyError, AttributeError, TypeError) as error:
        raise DataError(f"{source.name} cannot be read as a TextGrid in UTF-8 or UTF-16: {error}") from None
    tiers = {own.name.strip().lower(): own.entries for own in grid.tiers if own.tierType == "IntervalTier"}
    tiers = {
        f"tier_{name}" if name in ("", "id", *LOCATION) else name: own for name, own in tiers.items() if own
    }
    if not tiers:
        raise DataError(f"{source.name} has no labelled interval.")
    stem = os.path.splitext(os.path.abspath(source.path))[0]
    beside = (stem + case(suffix) for suffix in AUDIO_SUFFIXES for case in (str.lower, str.upper))
    path = next(filter(os.path.isfile, beside), stem + ".wav")
    rows = tiers.get(defaults.BY) or next(iter(tiers.values()))
    columns = {
        "path": [path] * len(rows),
        "start": [row.start for row in rows],
        "end": [row.end for row in rows],
    }
    for name, intervals in tiers.items():
        cells, n = [], 0
        for middle in ((row.start + row.end) / 2 for row in rows):
            while n + 1 < len(intervals) and intervals[n].end <= middle:
                n += 1
            cells.append(intervals[n].label if intervals[n].start <= middle < intervals[n].end else "")
        columns[name] = cells
    return checked_recordings(Utterances.of(columns, source.name))


def write(tiers: Mapping[str, Sequence[Label]], path: Path) -> None:
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    grid, end = textgrid.Textgrid(), max(label.end or 0 for labels in tiers.values() for label in labels)
    try:
        for name, labels in tiers.items():
            intervals = [
                (own.start, own.end, own.name) for own in labels if own.name and own.end != own.start
            ]
            grid.addTier(textgrid.IntervalTier(name, intervals, 0, end))
    except PraatioException as error:
        raise DataError(f"A TextGrid cannot hold these intervals of {name}: {error}") from None
    grid.save(str(path), "long_textgrid", True)


def write_timeline(spans: Scores, target: PathLike) -> None:
    """One recording's tier is named like its classes, and several recordings' by their ids."""
    table, tiers = spans.utterances, dict[str, list[Label]]()
    several = len(set(table.ids)) > 1
    for name, *label in zip(
        table.ids, spans.predicted, table.numbers("start"), table.numbers("end"), strict=True
    ):
        if label[2] > label[1]:
            tiers.setdefault(name if several else ",".join(spans.by), []).append(Label(*label))
    if not tiers:
        raise DataError(f"{table.source} has nothing long enough for a TextGrid.")
    with atomic(target) as path:
        write(tiers, path)
