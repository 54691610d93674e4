"""The Ryerson Audio-Visual Database of Emotional Speech and Song (Livingstone and Russo, 2018)."""

from collections.abc import Sequence
from pathlib import Path

from emotk.data.corpora.names import Row, matching

EMOTIONS = "neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise"
_NAME = r"03-0([12])-0([1-8])-0([12])-(\d\d)-(\d\d)-(\d\d)"


def rows(files: Sequence[Path], folder: Path) -> list[Row]:
    return [
        {
            "path": str(path),
            "speaker": name[6],
            "gender": "male" if int(name[6]) % 2 else "female",
            "emotion": EMOTIONS[int(name[2]) - 1],
            "text": name[4],
            "take": name[5],
            "intensity": "normal" if name[3] == "1" else "strong",
            "mode": "speech" if name[1] == "1" else "song",
        }
        for path, name in matching(files, _NAME, "03-01-05-01-02-01-12.wav")
    ]
