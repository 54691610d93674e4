"""Script files: HTK's lists of files, and Kaldi's lists of keys and places."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from emotk.errors import DataError, file_errors
from emotk.formats.files import PathLike, Source, opened
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.htk.labels import unquote

FOLDER_SCRIPTS = "wav.scp", "feats.scp", "files.scp"  # of audio first, and then of features
_WORD = re.compile(r""""[^"]*"|'[^']*'(?!\S)|\S+""", re.ASCII)
_PLACE = re.compile(
    r"""(?P<path>.*?) (?: :(?P<offset>\d{1,18}) )?
        (?: \[ (?: (?P<first>\d{1,18}) [,:] (?P<last>\d{1,18}) | : )
               (?: , (?: (?P<first_dim>\d{1,18}) : (?P<last_dim>\d{1,18}) | : ) )? \] )?""",
    re.VERBOSE,
)


class Entry(NamedTuple):
    name: str  # blank if the file's stem is to serve
    path: str
    offset: int | None = None  # bytes into a Kaldi archive
    frames: slice = slice(None)
    dims: slice = slice(None)


@file_errors()
def read_script(path: PathLike) -> list[Path]:
    """List the files that one of HTK's or Kaldi's script files names.

    Parameters
    ----------
    path : path
        The script file.

    Returns
    -------
    list of Path
        An absolute path for each entry. A relative path is taken from the working directory, as both
        toolkits do, or else from the script's folder.

    Raises
    ------
    DataError
        If the script cannot be read, lists nothing or holds a command.
    """
    with opened(path) as source:
        return [Path(entry.path) for entry in read_entries(source)]


def read_entries(source: Source) -> list[Entry]:
    """Lines are HTK's `a.mfc` and `name=a.mfc[10,99]`, HCopy's `a.wav a.mfc`, or Kaldi's `key a.ark:17[10:99]`."""
    entries = []
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", source.text())), 1):
        if line.endswith("|") or "\0" in line:
            raise DataError(
                f"{source.name}, line {number}: this is a command, and emotk runs none. List files instead."
            )
        if line:
            entries += [_entry(name, place, source) for name, place in _split(line, source)]
    if not entries:
        raise DataError(f"{source.name} lists nothing.")
    return entries


def _split(line: str, source: Source) -> list[tuple[str, str]]:
    """The name and the place of each entry on a line."""

    def is_file(name: str) -> bool:
        return os.path.isfile(find_file(name, source))

    words = _WORD.findall(line)
    names = [_without_quotes(word) for word in words]
    first, rest = names[0], line.removeprefix(words[0]).strip()
    if rest:
        if is_file(line):  # a name with spaces, and no quotes
            return [("", line)]
        suffixes = {Path(name).suffix for name in names}
        stems = {Path(name).stem for name in names}
        if len(suffixes) == 1 and len(stems) > 1 and all(map(is_file, names)):
            return [("", name) for name in names]  # to HTK, a line break is like any other space
        is_hcopy_source = Path(first).suffix.lower() in AUDIO_SUFFIXES or ("/" in first and is_file(first))
        if not is_hcopy_source or re.search(r":\d+(\[.*\])?$", rest):
            return [(first, rest)]
    if "=" in first and not is_file(first):
        name, _, place = first.partition("=")
        return [(Path(name).stem, place)]
    return [("", first)]


def _without_quotes(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" else word


def _entry(name: str, place: str, source: Source) -> Entry:
    parts = _PLACE.fullmatch(place)
    assert parts is not None  # any line is at least a path
    offset = int(parts["offset"]) if parts["offset"] else None
    frames = _range(parts["first"], parts["last"])
    dims = _range(parts["first_dim"], parts["last_dim"])
    return Entry(name, find_file(parts["path"], source), offset, frames, dims)


def _range(first: str | None, last: str | None) -> slice:
    return slice(int(first), int(last) + 1) if first and last else slice(None)


def find_file(name: str, script: Source) -> str:
    """The absolute path of a file that a script names. A backslash may be Windows's, or an octal escape."""
    spellings = [name.replace("\\", "/"), name, unquote(name)] if "\\" in name else [name]
    candidates = [os.path.join(folder, spelling) for folder in ("", script.folder) for spelling in spellings]
    return os.path.abspath(
        next(filter(os.path.exists, candidates), os.path.join(script.folder, spellings[0]))
    )


def script_text(paths: Iterable[PathLike]) -> str:
    """HTK reads a script's names between quotes of either kind, without escapes."""
    lines = []
    for path in map(str, paths):
        if re.search(r"[\r\n]", path) or ('"' in path and "'" in path):
            raise DataError(f"A script file cannot name {path!r}. Rename it.")
        lines.append(f"'{path}'\n" if '"' in path else f'"{path}"\n')
    return "".join(lines)
