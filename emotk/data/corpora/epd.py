"""Emotional Prosody Speech and Transcripts, LDC2002S28: whole sessions, cut up by their transcripts."""

import re
from collections.abc import Sequence
from pathlib import Path

from emotk.data.corpora.names import Row
from emotk.errors import DataError
from emotk.utterances import Utterances

_UTTERANCE = re.compile(r"\s*(\d+\.?\d*)\s+(\d+\.?\d*)\s+([AB]):\s*([^,(]+?)\s*,\s*([^(\s].*?)\s*")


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
        for line in transcripts[path.stem].read_text("latin-1").splitlines():
            match = _UTTERANCE.fullmatch(line)
            if match and "[MISC]" not in line and "emotion category" not in line.lower():
                start, end, side, emotion, text = match.groups()
                place = {"path": str(path), "start": start, "end": end, "channel": str("AB".index(side) + 1)}
                found.append({**place, **who, "emotion": emotion.lower(), "text": text})
    if not found:
        raise DataError(f"No line in {folder / 'transcr'} reads like '12.3 14.1 A: sadness,two thousand'.")
    return found
