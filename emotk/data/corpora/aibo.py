"""The FAU Aibo Emotion Corpus, as the Interspeech 2009 Emotion Challenge divides it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from emotk.data.corpora.names import Row, find_file
from emotk.errors import DataError, count, some
from emotk.formats.files import read_text

log = logging.getLogger(__name__)

EMOTIONS = {"A": "anger", "E": "emphatic", "N": "neutral", "P": "positive", "R": "rest"}
VALENCES = {"NEG": "negative", "IDL": "idle"}
SPLITS = {"Ohm": "train", "Mont": "test"}
LABEL_FOLDER = "labels/IS2009EmotionChallenge"


def label_file(classes: int) -> str:
    return f"chunk_labels_{classes}cl_corpus.txt"


def rows(files: Sequence[Path], folder: Path) -> list[Row]:
    five, two = _read_labels(folder, EMOTIONS), _read_labels(folder, VALENCES)
    if not five:
        raise DataError(f"{folder} has no {label_file(5)}, in {LABEL_FOLDER}, labels or at its top.")
    if not two:
        log.warning("%s has no %s, so the manifest has no emotion2 column.", folder, label_file(2))
    paths = {path.stem: path for path in files}
    if missing := [chunk for chunk in five if chunk not in paths]:
        raise DataError(
            f"{folder} has no audio for {count(len(missing), 'labelled chunk')}: {some(missing)}."
        )
    if unlabelled := [stem for stem in paths if stem not in five]:
        log.warning("Left out %s without a label: %s", count(len(unlabelled), "file"), some(unlabelled))
    return [
        {
            "path": str(paths[chunk]),
            "speaker": "_".join(chunk.split("_")[:2]),
            "split": SPLITS[chunk.split("_")[0]],
            "emotion": emotion,
            **({"emotion2": two.get(chunk, [""])[0]} if two else {}),
            "agreement": agreement,
        }
        for chunk, (emotion, agreement) in sorted(five.items())
    ]


def _read_labels(folder: Path, classes: dict[str, str]) -> dict[str, list[str]]:
    path = find_file(folder, label_file(len(classes)), LABEL_FOLDER, "labels", ".")
    labels = {}
    for number, line in enumerate(read_text(path).splitlines() if path else (), 1):
        if words := line.split():
            if len(words) != 3 or words[1] not in classes or words[0].split("_")[0] not in SPLITS:
                raise DataError(
                    f"{path}, line {number}: expected a chunk, one of {some(classes)}, and a number."
                )
            labels[words[0]] = [classes[words[1]], words[2]]
    return labels
