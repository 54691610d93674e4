"""The Berlin Database of Emotional Speech (Burkhardt et al., 2005)."""

from collections.abc import Sequence
from pathlib import Path

from emotk.data.corpora.names import Row, matching

EMOTIONS = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "N": "neutral",
    "T": "sadness",
}
MEN = {"03", "10", "11", "12", "15"}


def rows(files: Sequence[Path], folder: Path) -> list[Row]:
    return [
        {
            "path": str(path),
            "speaker": name[1],
            "gender": "male" if name[1] in MEN else "female",
            "emotion": EMOTIONS[name[3]],
            "text": name[2],
            "take": name[4],
        }
        for path, name in matching(files, r"(\d\d)([ab]\d\d)([WLEAFNT])([a-z])", "03a01Fa.wav")
    ]
