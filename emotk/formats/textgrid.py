"""Praat's TextGrids, in its long and its short text format."""

import codecs
import logging
import math
import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from emotk import defaults
from emotk.errors import DataError, count
from emotk.formats.files import PathLike, Source
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.htk.labels import Label
from emotk.formats.manifest import checked_recordings
from emotk.formats.output import write_text
from emotk.speakers import SPEAKER
from emotk.utterances import LOCATION, Utterances

log = logging.getLogger(__name__)

Interval = tuple[float, float, str]  # start, end and text

# Both formats hold the same texts, flags and numbers. The long one has words between them, which mean nothing.
_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"]|"")*+") | (?P<flag><\w+>) | (?P<number>[-+.\d][^\s!]*)
      | !.* | \[[^\]\n]*\] | [^\s="]+""",
    re.VERBOSE,
)


def read(source: Source) -> Utterances:
    """A row for each labelled interval of the tier `emotion`, or of the first, in the audio file of the same name.

    Every interval tier is a column, with its label at the row's middle.
    """
    try:
        tiers = _parse(_decoded(source))
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"{source.name} cannot be read as a TextGrid: {error}.") from None
    main = defaults.BY if defaults.BY in tiers else next(iter(tiers), "")
    intervals = tiers.get(main, [])
    # Praat's time can be negative, where a recording has no samples.
    rows = [(max(start, 0.0), end, text) for start, end, text in intervals if end > 0]
    if not rows:
        raise DataError(f"{source.name} has no labelled interval after time 0.")
    if early := len(intervals) - len(rows):
        log.warning("%s: left out %s before time 0.", source.name, count(early, "interval"))
    starts, ends, texts = zip(*rows, strict=True)
    middles = [(start + end) / 2 for start, end, _ in rows]
    columns = {name: texts if name == main else _texts_at(middles, tier) for name, tier in tiers.items()}
    place = {"path": [_audio_beside(source)] * len(rows), "start": starts, "end": ends}
    return checked_recordings(Utterances.of({**place, **columns}, source.name))


def _decoded(source: Source) -> str:
    head = source.head()
    if head.startswith(b"ooBinaryFile"):
        raise DataError(f"{source.name} is a binary TextGrid. Use Praat's 'Save as text file'.")
    if head.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):  # how Praat saves all but ASCII
        source.check_size()
        return source.path.read_text("utf-16")
    return source.text().replace("\r\n", "\n").replace("\r", "\n")


class _Tokens:
    def __init__(self, text: str) -> None:
        self.rest = (token for token in _TOKEN.finditer(text) if token.lastgroup)

    def take(self, kind: str) -> str:
        if not (token := next(self.rest, None)):
            raise ValueError("it ends early")
        if token.lastgroup != kind:
            raise ValueError(f"expected a {kind} on line {self.line_of(token)}, not {token[0][:40]!r}")
        return token[0]

    def text(self) -> str:
        return self.take("text")[1:-1].replace('""', '"').strip()

    def time(self) -> float:
        if not math.isfinite(seconds := float(self.take("number"))):
            raise ValueError("a time is not finite")
        return seconds

    def span(self) -> tuple[float, float]:
        return self.time(), self.time()

    def size(self) -> int:
        return int(self.take("number"))

    @staticmethod
    def line_of(token: re.Match[str]) -> int:
        return token.string.count("\n", 0, token.start()) + 1


def _parse(text: str) -> dict[str, list[Interval]]:
    """The labelled intervals of each interval tier that has any, in order, by the name of its column."""
    tokens, tiers = _Tokens(text), dict[str, list[Interval]]()
    if not tokens.text().startswith("ooTextFile") or tokens.text() != "TextGrid":
        raise ValueError("it is not what Praat's 'Save as text file' writes")
    tokens.span()
    number_of_tiers = tokens.size() if tokens.take("flag") == "<exists>" else 0
    for _ in range(number_of_tiers):
        kind, name = tokens.text(), tokens.text()
        tokens.span()
        if kind == "IntervalTier":
            intervals = [(*tokens.span(), tokens.text()) for _ in range(tokens.size())]
            if labelled := sorted(interval for interval in intervals if interval[2]):
                tiers[_column_name(name, tiers)] = labelled
        else:  # a tier of points
            for _ in range(tokens.size()):
                tokens.time()
                tokens.text()
    if extra := next(tokens.rest, None):
        raise ValueError(f"from line {tokens.line_of(extra)}, it holds more than its sizes say")
    return tiers


def _column_name(tier: str, taken: Mapping[str, object]) -> str:
    name = tier.lower()
    if name in ("", "id", *LOCATION):
        name = f"tier_{name}"
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name}_{number}"
    return unique


def _texts_at(times: Sequence[float], tier: list[Interval]) -> list[str]:
    starts, texts = [start for start, _, _ in tier], []
    for time in times:
        start, end, text = tier[max(bisect_right(starts, time) - 1, 0)]
        texts.append(text if start <= time < end else "")
    return texts


def _audio_beside(source: Source) -> str:
    stem = os.path.splitext(os.path.abspath(source.path))[0]
    candidates = (stem + case(suffix) for suffix in AUDIO_SUFFIXES for case in (str.lower, str.upper))
    return next(filter(os.path.isfile, candidates), stem + ".wav")


def textgrid_text(tiers: Mapping[str, Sequence[Label]]) -> str:
    """In the long format. Each tier's labels are in order, and all have times."""
    end = float(max(label.end or 0 for labels in tiers.values() for label in labels))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += ["xmin = 0", f"xmax = {_number(end)}", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for tier, (name, labels) in enumerate(tiers.items(), 1):
        intervals = _without_gaps(name, labels, end)
        lines += [
            f"    item [{tier}]:",
            '        class = "IntervalTier"',
            f"        name = {_quoted(name)}",
            "        xmin = 0",
            f"        xmax = {_number(end)}",
            f"        intervals: size = {len(intervals)}",
        ]
        for number, (start, stop, text) in enumerate(intervals, 1):
            lines += [
                f"        intervals [{number}]:",
                f"            xmin = {_number(start)}",
                f"            xmax = {_number(stop)}",
                f"            text = {_quoted(text)}",
            ]
    return "\n".join(lines) + "\n"


def _without_gaps(tier: str, labels: Sequence[Label], end: float) -> list[Interval]:
    """Praat's intervals cover their tier, so blank ones go between the labels."""
    intervals, reached = [], 0.0
    for label in labels:
        start, stop = label.start or 0.0, label.end or 0.0
        if not label.name or stop == start:
            continue
        if not reached <= start < stop:
            raise DataError(f"A TextGrid cannot hold the intervals of {tier}: they overlap at {start:g} s.")
        if reached < start:
            intervals.append((reached, start, ""))
        intervals.append((start, stop, label.name))
        reached = stop
    if reached < end:
        intervals.append((reached, end, ""))
    return intervals


def _number(seconds: float) -> str:
    return np.format_float_positional(seconds, trim="-")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def write_timeline(predictions: Utterances, title: str, target: PathLike) -> None:
    write_text(timeline_text(predictions, title), target)


def timeline_text(predictions: Utterances, title: str) -> str:
    """A timeline as a TextGrid. One recording's tier has the title, and several recordings' have their ids.

    A recording with several speakers has a tier for each instead.
    """
    if not any(predictions.get("end")):
        raise DataError("These predictions have no times. A TextGrid takes those of emo-decode --timeline.")
    several = len(set(predictions.ids)) > 1
    starts, ends = predictions.numbers("start"), predictions.numbers("end")
    speakers = predictions.get(SPEAKER)
    voices = Counter(name for name, speaker in set(zip(predictions.ids, speakers, strict=True)) if speaker)
    tiers: dict[str, list[Label]] = {}
    for row in np.argsort(starts, kind="stable"):
        recording = predictions.ids[row]
        tier = speakers[row] if voices[recording] > 1 else recording if several else title
        if tier and ends[row] > starts[row]:
            tiers.setdefault(tier, []).append(Label(predictions["predicted"][row], starts[row], ends[row]))
    if not tiers:
        raise DataError(f"{predictions.source} has nothing long enough for a TextGrid.")
    return textgrid_text(tiers)
