"""HTK master label files, and how HTK writes names."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from emotk.errors import DataError
from emotk.formats.files import PathLike, read_text

BACKGROUNDS = "bg", "background", "sil", "sp", "!ENTER", "!EXIT"  # names that are not classes
WORD = re.compile(r'"(?:[^"\\]|\\.)*"|\S+')


class Label(NamedTuple):
    name: str
    start: float | None = None  # seconds
    end: float | None = None
    score: float | None = None


def quote(name: str) -> str:
    """HTK reads octal escapes in any of its files, and takes a bare number for a time."""
    return (
        '"' + re.sub(rb"[^\w./*%+@-]", lambda found: b"\\%03o" % ord(found[0]), name.encode()).decode() + '"'
    )


def unquote(word: str) -> str:
    word = word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" else word
    plain = re.sub(
        rb"\\([0-3][0-7][0-7])|\\([\\\"' ])",
        lambda found: found[2] or bytes([int(found[1], 8)]),
        word.encode(),
    )
    return plain.decode(errors="replace")


def read_mlf(path: PathLike) -> dict[str, list[Label]]:
    """The first level of labels of each utterance, by the stem of its pattern."""
    lines = [
        (number, line.strip()) for number, line in enumerate(read_text(path).splitlines(), 1) if line.strip()
    ]
    if not lines or lines[0][1] != "#!MLF!#":
        raise DataError(f"{path} is not a master label file: it does not begin with #!MLF!#.")
    entries: dict[str, list[Label]] = {}
    labels: list[Label] | None = None
    for number, line in lines[1:]:
        if line == ".":
            labels = None
        elif line == "///":  # further alternatives follow
            labels = []
        elif labels is not None:
            labels.append(_parse(WORD.findall(line)))
        else:
            stem = PurePosixPath(unquote(line).replace("\\", "/")).stem
            if stem in entries or not (line.startswith('"') and line.endswith('"')):
                raise DataError(
                    f"{path}, line {number}: expected a new file name in quotes, not {line[:80]!r}."
                )
            labels = entries[stem] = []
    return entries


def _parse(words: list[str]) -> Label:
    if len(words) < 3 or not all(word.isdecimal() and len(word) < 19 for word in words[:2]):
        return Label(unquote(words[0]))
    try:
        score = float(words[3])
    except (IndexError, ValueError):
        score = None
    return Label(unquote(words[2]), int(words[0]) / 1e7, int(words[1]) / 1e7, score)


def mlf_text(entries: Mapping[str, Sequence[Label]]) -> str:
    lines = ["#!MLF!#"]
    for stem, labels in entries.items():
        lines.append(quote(f"*/{stem}.lab"))
        for name, start, end, _ in (label for label in labels if label.name):
            times = "" if start is None or end is None else f"{round(start * 1e7)} {round(end * 1e7)} "
            lines.append(times + quote(name))
        lines.append(".")
    return "\n".join(lines) + "\n"
