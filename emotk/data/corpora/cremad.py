"""The Crowd-sourced Emotional Multimodal Actors Dataset (Cao et al., 2014)."""

import csv
import logging
from collections.abc import Sequence
from pathlib import Path

from emotk.data.corpora.names import Row, find_file, matching
from emotk.errors import DataError
from emotk.formats.files import read_text

log = logging.getLogger(__name__)

EMOTIONS = {"A": "anger", "D": "disgust", "F": "fear", "H": "happiness", "N": "neutral", "S": "sadness"}
_NAME = r"(\d{4})_([A-Z]{3})_(ANG|DIS|FEA|HAP|NEU|SAD)_(LO|MD|HI|XX?)"


def rows(files: Sequence[Path], folder: Path) -> list[Row]:
    """`vote` is the listeners' choice from the audio alone, and blank where they were tied."""
    sexes = _lookup(folder, "VideoDemographics.csv", "ActorID", "Sex", "gender")
    votes = _lookup(folder, "summaryTable.csv", "FileName", "VoiceVote", "vote")
    files = [path for path in files if "AudioMP3" not in path.relative_to(folder).parts] or files
    found = []
    for path, name in matching(files, _NAME, "1001_DFA_ANG_XX.wav"):
        level = name[4].ljust(2, "X")  # older copies have 1040_ITH_SAD_X
        row = {"id": f"{name[1]}_{name[2]}_{name[3]}_{level}", "path": str(path), "speaker": name[1]}
        if sexes:
            row["gender"] = sexes.get(name[1], "").lower()
        row |= {"emotion": EMOTIONS[name[3][0]], "text": name[2], "level": level}
        if votes:
            row["vote"] = EMOTIONS.get(votes.get(row["id"], ""), "")
        found.append(row)
    return found


def _lookup(folder: Path, name: str, key: str, value: str, column: str) -> dict[str, str]:
    path = find_file(folder, name, ".", "processedResults", "..", "../processedResults")
    if not path:
        log.warning("%s has no %s, so the manifest has no %s column.", folder, name, column)
        return {}
    table = csv.DictReader(read_text(path).splitlines(), restval="")
    if not {key, value} <= set(table.fieldnames or ()):
        raise DataError(f"{path} lacks the column {key} or {value}. Use the file as it is distributed.")
    return {row[key]: row[value] for row in table}
