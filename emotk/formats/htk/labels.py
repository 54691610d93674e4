"""HTK master label files, and how HTK writes names."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib import parse

from emotk.errors import DataError, file_errors, some
from emotk.formats.files import PathLike, read_text

BACKGROUNDS = "bg", "background", "sil", "sp", "!ENTER", "!EXIT"  # names that are not classes
_HEADER = "#!MLF!#"
_UNITS_PER_SECOND = 1e7
_WORD = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'(?!\S)|(?:\\.|\S)+""", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d{1,30}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_MISTYPED_NUMBER = re.compile(r"[-+]?\d[-+.,:eE\d]*")


class Label(NamedTuple):
    name: str
    start: float | None = None  # seconds
    end: float | None = None
    score: float | None = None


def quote(name: str) -> str:
    """As HTK reads a label or a model's name: with octal escapes, and in quotes, since a bare number is a time."""
    escaped = re.sub(
        rb"[^\w./*%+@-]", lambda found: b"\\%03o" % ord(found[0]), name.encode(errors="surrogateescape")
    )
    return f'"{escaped.decode()}"'


def unquote(word: str) -> str:
    """Without its quotes and escapes."""
    if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'":
        word = word[1:-1]
    plain = re.sub(
        rb"\\([0-3][0-7][0-7])|\\(.)", lambda found: found[2] or bytes([int(found[1], 8)]), word.encode()
    )
    return plain.decode(errors="surrogateescape")


def file_stem(utterance: str) -> str:
    """An id as the stem of a file that stays inside its folder, and is neither hidden nor a pattern."""
    return re.sub(r"^\.", "%2E", parse.quote(utterance, safe="+@", errors="surrogateescape"))


@file_errors()
def read_mlf(path: PathLike) -> dict[str, list[Label]]:
    """Read an HTK master label file.

    Parameters
    ----------
    path : path
        The file. Its label lines are ``[start [end]] name [score]``, with times in units of 100 ns.

    Returns
    -------
    dict of str to list of Label
        Each utterance's labels, under the stem of its pattern. Where several patterns have one stem, their
        folders come before it. A label has a `name`, a `start` and an `end` in seconds, and a `score`; those
        that the line omits are None. Only the first level of the first alternative is read.

    Raises
    ------
    DataError
        If the file cannot be read, or a line of it is not what HTK defines.
    """
    entries = {}
    for stem, namesakes in MasterLabelFile(path).by_stem.items():
        for folders, labels in namesakes.items():
            entries[stem if len(namesakes) == 1 else "/".join([*folders, stem])] = labels
    return entries


class MasterLabelFile:
    """The labels under each pattern. A pattern's suffix is ignored, and its folders only tell namesakes apart."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self.by_stem: dict[str, dict[tuple[str, ...], list[Label]]] = {}  # and then by folders
        lines = [line.strip() for line in re.split(r"\r\n?|\n", read_text(path))]
        if next(filter(None, lines), "") != _HEADER:
            raise DataError(f"{path} is not a master label file: it does not begin with {_HEADER}.")
        labels: list[Label] | None = None
        for number, line in enumerate(lines, 1):
            try:
                if line in (".", _HEADER):  # joined files repeat the header
                    labels = None
                elif line == "///" and labels is not None:  # further alternatives follow, and are dropped
                    labels = []
                elif line and labels is None:
                    labels = self._add_pattern(line)
                elif line and labels is not None:
                    labels.append(_parse_label(line))
            except ValueError as error:
                raise DataError(f"{path}, line {number}: {error}, in {line[:80]!r}.") from None
        self.wildcards = [stem for stem in self.by_stem if "*" in stem or "?" in stem]

    def _add_pattern(self, line: str) -> list[Label]:
        if re.match(r'"[^"]*"\s*[-=]>', line):
            raise ValueError("emotk does not search folders of label files. Gather them with HLEd -i")
        if not re.fullmatch(r'"[^"]+"', line):
            raise ValueError("expected a file name in quotes")
        # Backslashes are escapes after */, and otherwise Windows's separators.
        pattern = PurePosixPath(unquote(line) if line.startswith('"*/') else line[1:-1].replace("\\", "/"))
        folders = tuple(name for name in pattern.parent.parts if name not in ("*", "/"))
        namesakes = self.by_stem.setdefault(pattern.stem, {})
        if folders in namesakes:
            raise ValueError("this file has labels already")
        return namesakes.setdefault(folders, [])

    def find(self, stem: str, folder: str, *, namesake: bool) -> list[Label] | None:
        """The labels of a file. `namesake` says that the data has this stem in another folder too."""
        if stem not in self.by_stem:
            matching = (
                pattern for pattern in self.wildcards if fnmatchcase(stem, pattern.replace("[", "[[]"))
            )
            stem = next(matching, stem)
        if not (patterns := self.by_stem.get(stem)):
            return None
        if len(patterns) == 1 and not namesake and stem not in self.wildcards:
            return next(iter(patterns.values()))
        parts = PurePosixPath(folder).parts
        for first in range(len(parts) + 1):
            if parts[first:] in patterns:
                return patterns[parts[first:]]
        # Label files often lie in a tree of their own, of which only the last folders are like the audio's.
        for depth in range(len(parts), 0, -1):
            alike = [labels for folders, labels in patterns.items() if folders[-depth:] == parts[-depth:]]
            if len(alike) == 1:
                return alike[0]
        listed = some(("/".join(folders) for folders in patterns), 3)
        raise DataError(
            f"{self.path} labels {stem} in {listed}, and none of those stands for {folder or '.'}."
        )


def _parse_label(line: str) -> Label:
    """Unlike HTK, this also takes a bare number for a name, if it stands alone or after both times."""
    words, times = _WORD.findall(line), list[float]()
    if re.fullmatch(r'".*\.(lab|rec)"', line):
        raise ValueError("the labels before this lack their closing full stop")
    while len(times) < 2 and len(words) > 1 and _NUMBER.fullmatch(words[0]):
        times.append(float(words.pop(0)) / _UNITS_PER_SECOND)
    name, *rest = words
    if len(times) < 2 and (times or rest) and _MISTYPED_NUMBER.fullmatch(name):
        raise ValueError("expected times in units of 100 ns, and then a name")
    start, end = (time if time >= 0 else None for time in [*times, -1, -1][:2])  # -1 is HTK's "no time"
    score = float(rest[0]) if rest and _NUMBER.fullmatch(rest[0]) else None
    return Label(unquote(name), start, end, score)


def mlf_text(entries: Mapping[str, Sequence[Label]]) -> str:
    """`entries` are by stem. HTK reads a pattern as it stands, without escapes."""
    if odd := [stem for stem in entries if re.search(r'["\\\r\n]', stem)]:
        raise DataError(f"A master label file cannot name these files: {some(odd)}. Rename them.")
    lines = [_HEADER]
    for stem, labels in entries.items():
        lines.append(f'"*/{stem}.lab"')
        for label in labels:
            times = [str(round(time * _UNITS_PER_SECOND)) for time in label[1:3] if time is not None]
            if label.name:
                lines.append(" ".join([*times, quote(label.name)]))
        lines.append(".")
    return "\n".join(lines) + "\n"
