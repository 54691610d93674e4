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
_LEVELS = {
    "A": "meanAngerResp",
    "D": "meanDisgustResp",
    "F": "meanFearResp",
    "H": "meanHappyResp",
    "S": "meanSadResp",
}
_RATED_COLUMNS = *EMOTIONS.values(), "intensity"
_AS_DISTRIBUTED = "Use the file as it is distributed."
_VOICE_ONLY = "1"  # how the key of a row of ratings begins; 2 is the face alone, and 3 is both


def rows(files: Sequence[Path], folder: Path) -> list[Row]:
    """`vote` is the listeners' choice from the audio alone, and blank where they were tied.

    A column named for each emotion counts their votes, and `intensity` is the mean level that they heard.
    """
    sexes = _lookup(folder, "VideoDemographics.csv", "ActorID", "Sex", "gender")
    votes = _lookup(folder, "summaryTable.csv", "FileName", "VoiceVote", "vote")
    ratings = _voice_ratings(folder)
    files = [path for path in files if "AudioMP3" not in path.relative_to(folder).parts] or files
    found = []
    for path, name in matching(files, _NAME, "1001_DFA_ANG_XX.wav"):
        row = {"id": _clip_id("_".join(name.groups())), "path": str(path), "speaker": name[1]}
        if sexes:
            row["gender"] = sexes.get(name[1], "").lower()
        row |= {"emotion": EMOTIONS[name[3][0]], "text": name[2], "level": row["id"][-2:]}
        if votes:
            row["vote"] = EMOTIONS.get(votes.get(row["id"], ""), "")
        if ratings:
            row |= ratings.get(row["id"], dict.fromkeys(_RATED_COLUMNS, ""))
        found.append(row)
    return found


def _voice_ratings(folder: Path) -> dict[str, Row]:
    """By clip. The levels run from 0 to 100, and a neutral vote counts as 0."""
    needed = ["", "fileName", *EMOTIONS, *_LEVELS.values()]
    ratings = {}
    for row in _table(folder, "tabulatedVotes.csv", needed, "votes for each emotion, and no intensity"):
        if not row[""].startswith(_VOICE_ONLY):
            continue
        try:
            votes = {code: int(row[code]) for code in EMOTIONS}
            total = sum(votes[code] * float(row[column]) for code, column in _LEVELS.items())
            intensity = total / sum(votes.values())
        except (ValueError, ZeroDivisionError):
            raise DataError(
                f"tabulatedVotes.csv of {folder} lacks numbers for {row['fileName']}. {_AS_DISTRIBUTED}"
            ) from None
        counts = {EMOTIONS[code]: str(number) for code, number in votes.items()}
        ratings[_clip_id(row["fileName"])] = counts | {"intensity": f"{intensity:z.4f}"}
    return ratings


def _clip_id(name: str) -> str:
    """Older copies have 1040_ITH_SAD_X."""
    return name + "X" if name.endswith("_X") else name


def _lookup(folder: Path, name: str, key: str, value: str, column: str) -> dict[str, str]:
    return {row[key]: row[value] for row in _table(folder, name, [key, value], f"{column} column")}


def _table(folder: Path, name: str, columns: Sequence[str], purpose: str) -> list[Row]:
    """The rows of one of the corpus's CSV files. There are none if the file is absent."""
    path = find_file(folder, name, ".", "processedResults", "..", "../processedResults")
    if not path:
        log.warning("%s has no %s, so the manifest has no %s.", folder, name, purpose)
        return []
    table = csv.DictReader(read_text(path).splitlines(), restval="")
    if lacking := [
        column or "of row numbers" for column in columns if column not in (table.fieldnames or ())
    ]:
        raise DataError(f"{path} lacks the column {' or '.join(lacking)}. {_AS_DISTRIBUTED}")
    return list(table)
