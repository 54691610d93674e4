"""NIST's Rich Transcription Time Marked files, in which diarisation tools exchange speakers' turns."""

import math
import os
import re
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import numpy as np

from emotk.errors import DataError, some
from emotk.formats.file_names import restore_bytes
from emotk.formats.files import PathLike, Source
from emotk.formats.folders import AUDIO_SUFFIXES
from emotk.formats.manifest import checked_recordings
from emotk.formats.output import write_text
from emotk.speakers import SPEAKER
from emotk.utterances import Utterances

HEADING = ";; Speakers' turns\n"  # the whole of a file that has no turns, which would otherwise be empty
_OTHER_TYPES = {
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
}
_FIELDS = 8  # up to the speaker's name; the later ones are often left off


def read(source: Source) -> Utterances:
    """A row for each SPEAKER line that lasts any time, in the audio file of its recording's name beside the RTTM."""
    turns = []
    for number, line in enumerate(restore_bytes(source.text()).splitlines(), 1):
        fields = line.split()
        if not fields or fields[0].startswith((";", "#")) or fields[0].upper() in _OTHER_TYPES:
            continue
        try:
            recording, channel, start, end, speaker = _turn(fields)
        except (ValueError, ArithmeticError):
            raise DataError(
                f"{source.name}, line {number}, is not RTTM: {line[:80]!r}.\n"
                "A turn is: SPEAKER recording channel start duration <NA> <NA> speaker <NA> <NA>"
            ) from None
        if end > start:
            turns.append((recording, channel, f"{start:f}", f"{end:f}", speaker))
    recordings, channels, starts, ends, speakers = np.array(turns, object).reshape(-1, 5).T
    paths = _audio_files(source.folder, set(recordings))
    columns = {"path": [paths[name] for name in recordings], "start": starts, "end": ends}
    # Tools write channel 0 or 1 for a mix too, so it names a channel only in a recording that has a higher one.
    if multichannel := {name for name, channel in zip(recordings, channels, strict=True) if channel > 1}:
        places = zip(recordings, channels, strict=True)
        columns["channel"] = [channel if name in multichannel else "" for name, channel in places]
    return checked_recordings(Utterances.of({**columns, SPEAKER: speakers}, source.name))


def _turn(fields: list[str]) -> tuple[str, int, Decimal, Decimal, str]:
    kind, recording, channel, start, duration, _, _, speaker = fields[:_FIELDS]
    if kind.upper() != "SPEAKER" or not all(0 <= float(time) < math.inf for time in (start, duration)):
        raise ValueError
    number = int(channel) if channel.isdecimal() else 1
    return recording, number, Decimal(start), Decimal(start) + Decimal(duration), speaker


def _audio_files(folder: Path, recordings: set[str]) -> dict[str, str]:
    """The folder's audio file for each recording's name, or else where a WAV file of that name would be."""
    found = {}
    for path in sorted(folder.iterdir(), reverse=True):
        if path.suffix.lower() in AUDIO_SUFFIXES:
            found[as_field(path.stem)] = found[as_field(path.name)] = str(path)
    return {name: found.get(name) or os.path.normpath(folder / f"{name}.wav") for name in recordings}


def as_field(text: str) -> str:
    """Spaces part RTTM's fields, so none can be in a name."""
    return re.sub(r"\s", "_", text)


def recording_names(table: Utterances) -> np.ndarray:
    """What RTTM calls each row's recording: its file's stem, or without a file its id, less any turn's number."""
    rows = zip(table.get("path"), table.get("id"), strict=True)
    names = (Path(path).stem if path else re.sub(r"(_ch\d+)?(_t\d{4,})?$", "", name) for path, name in rows)
    return np.array([as_field(name) for name in names], object)


def write(turns: Utterances, target: PathLike) -> None:
    """Rows that have a start, an end and a speaker. One speaker's rows that touch become one line."""
    recordings = recording_names(turns)
    _check_distinct(recordings, turns.get("path"), f"{turns.source} has recordings")
    speakers = np.array([as_field(name) for name in turns[SPEAKER]], object)
    _check_distinct(speakers, turns[SPEAKER], f"{turns.source} has speakers")

    by_speaker: dict[tuple[str, str, str], list[list[float]]] = defaultdict(list)
    starts, ends, channels = np.nan_to_num(turns.numbers("start")), turns.numbers("end"), turns.get("channel")
    for row in np.argsort(starts, kind="stable"):
        spans = by_speaker[recordings[row], channels[row] or "1", speakers[row]]
        if spans and spans[-1][1] == starts[row]:
            spans[-1][1] = ends[row]
        else:
            spans.append([starts[row], ends[row]])
    lines = sorted(
        (recording, round(start, 3), round(end, 3), channel, speaker)
        for (recording, channel, speaker), spans in by_speaker.items()
        for start, end in spans
    )
    text = "".join(
        f"SPEAKER {recording} {channel} {start:.3f} {end - start:.3f} <NA> <NA> {speaker} <NA> <NA>\n"
        for recording, start, end, channel, speaker in lines
    )
    write_text(text or HEADING, target)


def _check_distinct(fields: np.ndarray, originals: np.ndarray, subject: str) -> None:
    meanings = defaultdict(set)
    for field, original in zip(fields, originals, strict=True):
        meanings[field].add(original)
    for field, names in meanings.items():
        if len(names) > 1:
            raise DataError(
                f"{subject} that RTTM would all call {field}: {some(sorted(names), 3)}. "
                "Rename them, or keep to a manifest."
            )
