"""Manifests: tables of recordings. In memory, paths are absolute and every row has an id."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

import numpy as np

from emotk.errors import DataError, some
from emotk.formats.files import PathLike, Source
from emotk.formats.output import is_pipe
from emotk.formats.tables import read_table, write_table
from emotk.spelling import NO_VALUE, plain_number
from emotk.utterances import LOCATION, Utterances

_TIMELINE_COLUMNS = "id", "status", "start", "end"
_LATEST = 1e9  # seconds
_CHANNEL = re.compile(r"0*[1-9]\d{0,7}")
_CLOCK = re.compile(r"(?:(\d{1,6}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]\d(?:\.\d+)?)")  # [h:]m:ss[.fff]


def list_recordings(paths: Iterable[PathLike], source: str) -> Utterances:
    """A manifest that lacks only its ids."""
    return Utterances.of({"path": map(os.path.abspath, paths)}, source)


def read_recordings(source: Source) -> Utterances:
    """A manifest file's rows, checked, with whatever ids it gives."""
    table = read_table(source, ["path"])
    if not all(table["path"]):
        row = list(table["path"]).index("") + 1
        raise DataError(f"{source.name}: row {row} under the header has no path.")
    readers = {"start": _seconds, "end": _seconds, "channel": _channel}
    places = {name: map(read, table[name]) for name, read in readers.items() if name in table}
    return checked_recordings(with_span_ids(with_full_paths(table, source)).assign(**places))


def with_full_paths(table: Utterances, source: Source) -> Utterances:
    """A file's paths are relative to its folder."""
    if "path" not in table:
        return table
    folder = os.path.realpath(source.folder)
    full = {
        path: os.path.normpath(os.path.join(folder, path.replace("\\", "/"))) for path in set(table["path"])
    }
    return table.assign(path=[full[path] if path else "" for path in table["path"]])


def with_span_ids(table: Utterances) -> Utterances:
    """A timeline's spans share their recording's id. As rows of a manifest, they add their start to it."""
    if not all(name in table for name in _TIMELINE_COLUMNS):
        return table
    shared = set(table.repeated_ids())
    rows = zip(table.ids, table["start"], strict=True)
    return table.assign(id=(f"{name}_{start}" if name in shared else name for name, start in rows))


def _seconds(cell: str) -> str:
    """A time such as 65.5, "65,5", "65.5 s", 1:05.5 or 0:01:05.5, in seconds. Other text stays as it is."""
    if cell in NO_VALUE:
        return ""
    time = re.sub(r"(?<=\d)\s*(s|secs?|seconds)$", "", cell.replace(",", "."))
    if not (clock := _CLOCK.fullmatch(time)):
        return time if time.count(".") <= 1 else cell
    hours, minutes, seconds = clock.groups("0")
    return f"{(3600 * int(hours) + 60 * int(minutes) + Decimal(seconds)).normalize():f}"


def _channel(cell: str) -> str:
    return "" if cell in NO_VALUE else plain_number(cell)


def checked_recordings(table: Utterances) -> Utterances:
    """The table, once its times and channels are known to make sense."""
    starts = np.where(table.get("start") == "", 0, table.numbers("start"))
    ends = np.where(table.get("end") == "", _LATEST, table.numbers("end"))
    in_order = (starts >= 0) & (starts < ends) & (ends <= _LATEST)
    for fits, path, start, end, channel in zip(in_order, *map(table.get, LOCATION), strict=True):
        if not fits:
            raise DataError(
                f"{table.source}: {path} runs from {start!r} to {end!r}. "
                "Give seconds or times such as 1:05.5, start before end."
            )
        if channel and not _CHANNEL.fullmatch(channel):
            raise DataError(f"{table.source}: {path} has channel {channel!r}. Channels count from 1.")
    return table


def read_manifest(source: Source) -> Utterances:
    return with_ids(read_recordings(source))


def write_manifest(manifest: Utterances, target: PathLike) -> None:
    if not is_pipe(target):
        folder = os.path.realpath(os.path.dirname(target))
        paths = [os.path.relpath(path, folder) if path else "" for path in manifest["path"]]
        manifest = manifest.assign(path=paths)
    write_table(manifest, target)


def with_ids(table: Utterances) -> Utterances:
    """Fills blank ids with the file's stem, and with as much more as it takes to tell rows apart."""
    places = [os.path.split(path) for path in table["path"]]
    files = [os.path.splitext(name) for _, name in places]
    given = table.get("id").tolist()
    ids = [name or stem for name, (stem, _) in zip(given, files, strict=True)]
    unnamed = [row for row, name in enumerate(given) if not name]

    folders = [folder for folder, _ in places]
    for rows in _clashes(ids, unnamed, folders):
        shared = os.path.commonpath(list({folders[row] for row in rows}))
        for row in rows:
            if below := folders[row].removeprefix(shared).strip("/"):
                ids[row] = f"{below}/{ids[row]}"
    endings = [
        ("", [suffix for _, suffix in files]),
        ("_ch", table.get("channel").tolist()),
        ("_", table.get("start").tolist()),
        ("_", table.get("end").tolist()),
    ]
    for joint, values in endings:
        for rows in _clashes(ids, unnamed, values):
            for row in rows:
                if values[row]:
                    ids[row] += joint + values[row]

    rest = {name: cells for name, cells in table.columns.items() if name != "id"}
    table = Utterances({"id": np.array(ids, object), **rest}, table.source)
    if repeated := table.repeated_ids():
        raise DataError(
            f"{table.source} lists these more than once: {some(repeated)}. Each row needs its own id."
        )
    return table


def _clashes(ids: Sequence[str], rows: Iterable[int], values: Sequence[str]) -> Iterator[list[int]]:
    """The sets of rows that have one id, and that `values` would help to tell apart."""
    if len(set(ids)) == len(ids):
        return
    namesakes = defaultdict(list)
    for row in rows:
        namesakes[ids[row]].append(row)
    for clash in namesakes.values():
        if len({values[row] for row in clash}) > 1:
            yield clash
