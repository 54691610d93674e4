"""Manifests: tables of recordings. In memory, paths are absolute and every row has an id."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from emotk.errors import DataError, some
from emotk.formats.files import PathLike, Source
from emotk.formats.output import is_pipe
from emotk.formats.tables import read_table, write_table
from emotk.utterances import LOCATION, Utterances


def list_recordings(paths: Iterable[PathLike], source: str) -> Utterances:
    """A manifest that lacks only its ids."""
    return Utterances.of({"path": map(os.path.abspath, paths)}, source)


def read_recordings(source: Source) -> Utterances:
    """A manifest file's rows, checked, with whatever ids it gives."""
    table = read_table(source, ["path"])
    if not all(table["path"]):
        raise DataError(
            f"{source.name}: row {list(table['path']).index('') + 1} under the header has no path."
        )
    folder = os.path.realpath(source.folder)
    table = table.assign(
        path=(os.path.normpath(os.path.join(folder, path.replace("\\", "/"))) for path in table["path"]),
        **{
            name: (cell.replace(",", ".") for cell in table[name])
            for name in ("start", "end")
            if name in table
        },
    )
    return checked_recordings(table)


def checked_recordings(table: Utterances) -> Utterances:
    starts = np.where(table.get("start") == "", 0, table.numbers("start"))
    ends = np.where(table.get("end") == "", 1e9, table.numbers("end"))
    sound = (starts >= 0) & (starts < ends) & (ends <= 1e9)
    for fits, path, start, end, channel in zip(sound, *map(table.get, LOCATION), strict=True):
        if not fits:
            raise DataError(
                f"{table.source}: {path} runs from {start!r} to {end!r}. Give seconds, start before end."
            )
        if channel and not (channel.isdecimal() and len(channel) < 9 and int(channel) > 0):
            raise DataError(f"{table.source}: {path} has channel {channel!r}. Channels count from 1.")
    return table


def read_manifest(source: Source) -> Utterances:
    return with_ids(read_recordings(source))


def write_manifest(manifest: Utterances, target: PathLike) -> None:
    if not is_pipe(target):
        folder = os.path.realpath(Path(target).absolute().parent)
        manifest = manifest.assign(path=(os.path.relpath(path, folder) for path in manifest["path"]))
    write_table(manifest, target)


def with_ids(table: Utterances) -> Utterances:
    """Fills blank ids with the file's stem, and with as much more as it takes to tell rows apart."""
    paths, given = table["path"], table.get("id")
    ids = [
        name or os.path.splitext(os.path.basename(path))[0] for name, path in zip(given, paths, strict=True)
    ]

    def distinguish(values: Iterable[str], extend: Callable[[str, str, list[str]], str]) -> None:
        namesakes: dict[str, dict[int, str]] = defaultdict(dict)
        for row, value in enumerate(values):
            if not given[row]:
                namesakes[ids[row]][row] = value
        for rows in namesakes.values():
            if len(distinct := list(set(rows.values()))) > 1:
                for row, value in rows.items():
                    ids[row] = extend(ids[row], value, distinct) if value else ids[row]

    if len(set(ids)) < len(ids):
        distinguish(map(os.path.dirname, paths), _with_folder)
        distinguish((os.path.splitext(path)[1] for path in paths), lambda name, suffix, _: name + suffix)
        distinguish(table.get("channel"), lambda name, channel, _: f"{name}_ch{channel}")
        for column in "start", "end":
            distinguish(table.get(column), lambda name, seconds, _: f"{name}_{seconds}")
    rest = {name: cells for name, cells in table.columns.items() if name != "id"}
    table = Utterances.of({"id": ids, **rest}, table.source)
    if repeated := table.repeated_ids():
        raise DataError(
            f"{table.source} lists these more than once: {some(repeated)}. Each row needs its own id."
        )
    return table


def _with_folder(name: str, folder: str, rivals: list[str]) -> str:
    return Path(os.path.relpath(folder, os.path.commonpath(rivals)), name).as_posix()
