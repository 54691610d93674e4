"""HTK master label files and script files."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from emotk.errors import DataError
from emotk.store.files import PathLike, read_text


class Label(NamedTuple):
    name: str
    start: float | None = None  # seconds
    end: float | None = None
    score: float | None = None


def read_mlf(path: PathLike) -> dict[str, list[Label]]:
    """The first level of labels of each utterance, by the stem of its pattern."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    if lines[:1] != ["#!MLF!#"]:
        raise DataError(f"{path} is not a master label file: it does not begin with #!MLF!#.")
    entries: dict[str, list[Label]] = {}
    labels = None
    for number, line in enumerate(lines[1:], 2):
        if line == ".":
            labels = None
        elif line and labels is not None:
            labels.append(_parse(line.split()))
        elif line:
            stem = PurePosixPath(line.strip('"')).stem
            if stem in entries or not (line.startswith('"') and line.endswith('"')):
                raise DataError(f"{path}, line {number}: expected a new file name in quotes, not {line!r}.")
            labels = entries[stem] = []
    return entries


def _parse(words: list[str]) -> Label:
    if len(words) < 3 or not (words[0].isdecimal() and words[1].isdecimal()):
        return Label(words[0].strip('"'))
    try:
        score = float(words[3])
    except (IndexError, ValueError):
        score = None
    return Label(words[2].strip('"'), int(words[0]) / 1e7, int(words[1]) / 1e7, score)


def read_script(path: PathLike) -> list[Path]:
    """The files that a script file lists, one to a line, as they are written."""
    return [Path(line.strip().strip('"')) for line in read_text(path).splitlines() if line.strip()]
