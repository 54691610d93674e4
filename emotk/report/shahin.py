"""The figures in Shahin's "Employing both gender and emotion cues to enhance speaker identification", in %."""

from collections.abc import Sequence
from typing import TypeVar

GENDERS = "male", "female"
EMOTIONS = "neutral", "anger", "sadness", "happiness", "disgust", "fear"
_SYNONYMS = {"m": "male", "f": "female", "angry": "anger", "hot anger": "anger"}
_SYNONYMS |= {"sad": "sadness", "happy": "happiness", "panic": "fear"}

Cell = TypeVar("Cell")


def term(label: str) -> str:
    """The paper's word for a corpus's gender or emotion."""
    return _SYNONYMS.get(label.lower(), label.lower())


def _each(cells: Sequence[Cell]) -> dict[str, Cell]:
    return dict(zip(EMOTIONS, cells, strict=True))


def _matrix(rows: str) -> dict[str, dict[str, int]]:
    return _each([_each(list(map(int, row.split()))) for row in rows.split(",")])


TABLE_1 = _each([(92, 93), (71, 70), (75, 75), (78, 79), (75, 73), (79, 79)])
TABLE_2 = _each([97.8, 84.5, 86.9, 90.1, 87.0, 89.4])
TABLE_5 = _each([(98, 98), (76, 75), (84, 83), (81, 83), (84, 82), (80, 81)])
TABLE_6 = _each([(96, 95), (73, 74), (76, 76), (84, 85), (78, 79), (79, 79)])
# The table's number, and its cells by decision and then by true emotion.
CONFUSIONS = {
    "male": (
        "3",
        _matrix("95 4 1 6 2 3, 0 81 5 2 7 3, 2 3 86 0 3 3, 3 0 0 88 2 1, 0 10 2 2 85 3, 0 2 6 2 1 87"),
    ),
    "female": (
        "4",
        _matrix("96 3 1 6 0 4, 0 82 4 2 9 4, 2 3 85 2 3 4, 2 3 1 86 2 1, 0 7 2 2 84 1, 0 2 7 2 2 86"),
    ),
}
AVERAGES = {"approach1": 78.25, "approach2": 83.75, "wrong": 78.51}
AVERAGES |= {"experiment1": 78.11, "experiment2": 80.18, "experiment3": 70.05}
T = {
    "approach1": 3.618,
    "experiment1": 1.814,
    "experiment2": 1.847,
    "experiment3": 2.432,
}  # approach 2's lead
DECISIONS: dict[str, Sequence[float | None]] = {
    "approach2": (96.87, 89.28, 83.75),
    "listeners": (94.54, 83.92, 81.83),
}
