"""Emotional Prosody Speech and Transcripts, LDC2002S28: whole sessions, cut up by their transcripts."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from emotk.data.corpora.names import Row
from emotk.errors import DataError, count
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

_TIMED_LINE = re.compile(r"\s*(\d+\.?\d*)\s+(\d+\.?\d*)\s+([AB])\s*:(.*)")
_UTTERANCE = re.compile(r"([^,(]+),\s*([^(\s].*)")  # an emotion and its words; remarks are in brackets
_NOT_AN_UTTERANCE = re.compile(r"\[misc\]|emotion category", re.IGNORECASE)
_CHANNELS = {"A": "1", "B": "2"}


def rows(files: Sequence[Path], folder: Path, speakers: Utterances) -> list[Row]:
    """`speakers` has the columns file, speaker and gender, which the corpus does not state."""
    people = {Path(file).stem: row for row, file in enumerate(speakers["file"])}
    transcripts = {path.stem: path for path in sorted(folder.glob("transcr/*"))}
    found = []
    for path in files:
        if path.stem not in transcripts or path.stem not in people:
            lacking = speakers.source if path.stem in transcripts else folder / "transcr"
            raise DataError(f"{lacking} has nothing for {path.name}.")
        who = {name: speakers[name][people[path.stem]] for name in ("speaker", "gender")}
        for place, labels in _read_transcript(transcripts[path.stem]):
            found.append({"path": str(path), **place, **who, **labels})
    if not found:
        raise DataError(f"No line in {folder / 'transcr'} reads like '12.3 14.1 A: sadness,two thousand'.")
    return found


def _read_transcript(path: Path) -> Iterator[tuple[Row, Row]]:
    """Each utterance's place in the recording, and its labels."""
    others = 0
    for line in path.read_text("utf-8-sig", "replace").splitlines():
        if not (timed := _TIMED_LINE.fullmatch(line)):
            continue
        start, end, side, said = timed.groups()
        utterance = _UTTERANCE.fullmatch(said.strip())
        if utterance and not _NOT_AN_UTTERANCE.search(said) and (emotion := _emotion(utterance[1])):
            yield (
                {"start": start, "end": end, "channel": _CHANNELS[side]},
                {"emotion": emotion, "text": utterance[2]},
            )
        else:
            others += 1
    log.info("%s: passed over %s of remarks.", path.name, count(others, "line"))


def _emotion(label: str) -> str:
    """Only the label's words: marks such as a leading asterisk, case and spacing make no new class."""
    return " ".join(re.findall(r"[^\W_]+", label.lower()))
