"""Finding timelines in files, folders, pipes and objects, each as a table of text."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from emotk import storage
from emotk.errors import DataError, UsageError, count, file_errors, some
from emotk.evaluation.answers import Answers
from emotk.formats.files import PIPE, PathLike, Source, opened
from emotk.formats.folders import AUDIO_SUFFIXES, files_below
from emotk.formats.kinds import KINDS, stored_kind
from emotk.formats.manifest import with_full_paths
from emotk.formats.tables import NoHeader, read_table
from emotk.tasks.summary.recordings import NotATimeline, Recording, named_apart, recordings_in
from emotk.utterances import LOCATION, Utterances

log = logging.getLogger(__name__)

Timeline = Answers | Utterances | Recording | PathLike
Timelines = Timeline | Sequence[Timeline] | Sequence[Mapping[str, Any]]  # the last are a Listener's rows

_SUFFIXES = ".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".h5", ".hdf5"  # of the files read in a folder


@file_errors()
def read_recordings(timelines: Timelines) -> list[Recording]:
    """The recordings of all the timelines, in order, each with a name of its own."""
    given: list[Any] = list(timelines) if isinstance(timelines, list | tuple) else [timelines]
    if given and all(isinstance(row, dict) for row in given):
        given = [_final_rows(given, "the rows", "live")]
    if given.count(PIPE) > 1:
        raise UsageError("Only one input can come from standard input.")
    recordings: list[Recording] = []
    seen: set[str] = set()  # a file that is named twice counts once
    for timeline in given:
        if isinstance(timeline, Recording):
            recordings.append(timeline)
        elif not isinstance(timeline, str | os.PathLike):
            recordings += recordings_in(_as_table(timeline))
        elif os.path.isdir(timeline):
            recordings += _read_folder(timeline, seen)
        else:
            recordings += _read_file(timeline, seen)
    if not recordings:
        raise DataError("There are no timelines to sum up.")
    return named_apart(recordings)


def _read_folder(folder: PathLike, seen: set[str]) -> Iterator[Recording]:
    paths = [Path(folder, os.path.relpath(path, folder)) for path in files_below(folder)]
    paths = [path for path in paths if path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")]
    left_out = []
    for path in paths:
        try:
            yield from _read_file(path, seen)
        except NotATimeline:
            if stored_kind(path) != "summary":
                left_out.append(path)
    if len(left_out) == len(paths):
        raise NotATimeline(f"{folder} holds no timelines.")
    if left_out:
        log.warning("Left out %s with no timeline: %s", count(len(left_out), "file"), some(left_out, 5))


def _read_file(name: PathLike, seen: set[str]) -> list[Recording]:
    with opened(name) as source:
        if (real := os.path.realpath(source.path)) in seen:
            return []
        seen.add(real)
        return recordings_in(_read_table(source))


def _read_table(source: Source) -> Utterances:
    if source.is_hdf5:
        if (kind := stored_kind(source.path)) not in ("scores", None):  # a damaged file says so below
            raise NotATimeline(f"{source.name} holds {KINDS[kind].title}, not a timeline.")
        return _as_table(storage.read(source, "scores"))
    if source.path.suffix.lower() in AUDIO_SUFFIXES:
        raise NotATimeline(f"{source.name} is audio, not a timeline.")
    stem = source.path.stem if Path(source.name) == source.path else "stdin"
    if source.head().startswith(b"{"):
        return _final_rows(_json_lines(source), source.name, stem)
    try:
        table = read_table(source, ["start", "end"])
    except NoHeader:
        raise NotATimeline(f"{source.name} is not a timeline: it has no columns start and end.") from None
    if "id" not in table:
        table = table.assign(id=[stem] * len(table))
    return with_full_paths(table, source)


def _json_lines(source: Source) -> Iterator[dict[str, Any]]:
    """What emo-live printed."""
    for number, line in enumerate(source.text().strip().split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if isinstance(row, dict) and "final" in row:
            yield row
        elif number == 1:
            raise NotATimeline(f"{source.name} is JSON, but not the output of emo-live.")
        else:
            raise DataError(f"{source.name}, line {number}: this is not a whole row of emo-live's.")


def _final_rows(rows: Iterable[Mapping[str, Any]], source: str, name: str) -> Utterances:
    """The timeline of live audio, as the recording `name`. Provisional rows are left out."""
    final = [{"id": name, **row} for row in rows if row.get("final")]
    if not final:
        raise NotATimeline(f"There are no final rows in {source}.")
    return Utterances.of_rows(final, source).without(["final"])


def _as_table(timeline: object) -> Utterances:
    if isinstance(timeline, Utterances):
        return timeline
    if isinstance(timeline, Answers):
        places = {name: timeline.utterances[name] for name in LOCATION if name in timeline.utterances}
        return timeline.predictions().without(LOCATION).assign(**places)
    raise UsageError(f"Pass what `timeline` made, or its file; not {type(timeline).__name__}.")
