"""Labels from the names of files."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from emotk.errors import DataError, UsageError, count, some

log = logging.getLogger(__name__)

Row = dict[str, str]
_FIELD = re.compile(r"\{(\w+)(?::(\d{1,4}))?\}|\*")


def matching(files: Sequence[Path], stem: str, example: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """The files whose stem matches a regular expression. The others are named, and there must be some."""
    matches = {path: re.fullmatch(stem, path.stem) for path in files}
    _report([path.name for path, match in matches.items() if not match], len(files), example)
    return ((path, match) for path, match in matches.items() if match)


def by_pattern(files: Sequence[Path], folder: Path, pattern: str) -> list[Row]:
    """{name} is a label, {name:2} one of two characters, and * anything else; none of them spans folders."""
    shortest, longest = _compile(pattern, "+?"), _compile(pattern, "+")
    rows, others = [], []
    for path in files:
        name = path.relative_to(folder).as_posix()
        if not (match := shortest.fullmatch(name)) or not (rival := longest.fullmatch(name)):
            others.append(name)
        elif match.groupdict() != rival.groupdict():
            raise DataError(
                f"{name} fits the pattern in two ways: {_show(match.groupdict())} or {_show(rival.groupdict())}.\n"
                "Give a field its width, as in {text:3}, or write a manifest."
            )
        else:
            rows.append({"path": str(path), **match.groupdict()})
    _report(others, len(files), pattern)
    return rows


def _show(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in labels.items())


def _compile(pattern: str, repeat: str) -> re.Pattern[str]:
    expression, end, seen = "", 0, set()
    for field in _FIELD.finditer(pattern):
        expression += re.escape(pattern[end : field.start()])
        name, end = (field[1] or "").lower(), field.end()
        if not name:
            expression += "[^/]*"
        elif name == "path" or not name.isidentifier():
            raise UsageError(f"{{{name}}} cannot be the name of a label.")
        elif name in seen:
            expression += f"(?P={name})"
        else:
            width = "{" + field[2] + "}" if field[2] else repeat
            expression += f"(?P<{name}>[^/]{width})"
        seen.add(name)
    if not any(seen):
        raise UsageError(f"The pattern {pattern!r} has no field. Try '{{speaker}}/{{emotion}}_{{text}}.wav'.")
    return re.compile(expression + re.escape(pattern[end:]), re.IGNORECASE)


def _report(others: Sequence[str], total: int, example: str) -> None:
    if len(others) == total:
        raise DataError(f"No audio file is named like {example}. There are: {some(others, 3)}.")
    if others:
        log.warning("Left out %s not named like %s: %s", count(len(others), "file"), example, some(others))


def find_file(folder: Path, name: str, *places: str) -> Path | None:
    """The first of the places, relative to the folder, that holds a file of this name."""
    return next((path for place in places if (path := folder / place / name).is_file()), None)
