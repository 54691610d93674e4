"""The sound of a few utterances, to embed in a page when the user asks for it."""

import io
import logging
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk import defaults, storage
from emotk.data.corpus import Corpus, Data, Reading
from emotk.data.recordings import Reader
from emotk.errors import DataError, count, file_errors, some
from emotk.evaluation.answers import Answers
from emotk.formats.files import opened
from emotk.formats.kinds import stored_kind
from emotk.report.document import data_address
from emotk.utterances import CAUSE, Utterances

log = logging.getLogger(__name__)

LONGEST_CLIP = 30  # s; of a longer recording, a page holds the beginning
_PEAK = 0.9  # of full scale, to which each clip is brought


def clips_of(ids: Sequence[str], audio: "Data | Answers", channel: int | str | None) -> list[str]:
    """For each id, its MP3 as an address that holds the bytes; blank, with a warning, if it cannot be had.

    A clip is the part and the channel of the file that its row names, and nothing else.
    """
    table = _recordings(audio)
    repeated = set(table.repeated_ids())
    places = {name: row for row, name in enumerate(table.ids) if name not in repeated}
    rows = [_row_of(name, table, places) for name in ids]
    if lacking := [name for name, row in zip(ids, rows, strict=True) if row is None]:
        if len(lacking) == len(ids):
            raise DataError(
                f"{table.source} has no recording with the id {some(lacking, 3)}. Name what was decoded."
            )
        log.warning("%s lacks %s: %s", table.source, count(len(lacking), "recording"), some(lacking, 5))
    chosen = "" if channel in (None, "each") else str(channel)
    return ["" if row is None else _clip(row, chosen) for row in rows]


def _recordings(audio: "Data | Answers") -> Utterances:
    """A table with ids and paths. Full scores have them too."""
    items: list[Any] = list(audio) if isinstance(audio, list | tuple) else [audio]
    items = [storage.load(item) if _holds_scores(item) else item for item in items]
    if all(isinstance(item, Answers) for item in items):
        table = Utterances.concatenate([item.utterances for item in items])
    else:
        table = Corpus.joined(items, Reading()).utterances
    if not any(table.get("path")):
        raise DataError(
            f"{table.source} does not say where its recordings are. Name their manifest or folder."
        )
    return table


@file_errors()
def _holds_scores(item: object) -> bool:
    if not isinstance(item, str | os.PathLike) or not os.path.isfile(item):
        return False
    with opened(item) as source:
        return source.is_hdf5 and stored_kind(item) == "scores"


def _row_of(name: str, table: Utterances, places: dict[str, int]) -> Utterances | None:
    if name in places:
        return table.take(np.array([places[name]]))
    # Under --channel each, a recording's id gains its channel.
    if (ending := re.fullmatch(r"(.+)_ch([1-9]\d*)", name)) and ending[1] in places:
        return table.take(np.array([places[ending[1]]])).assign(channel=[ending[2]])
    return None


def _clip(row: Utterances, channel: str) -> str:
    import soundfile

    loaded = Reader(row, [defaults.RATE], channel, lambda name, rate: None, 0).read(np.arange(1))
    if not loaded.signals:
        log.warning("The page has no audio for %s: %s", row["path"][0], loaded.skipped[CAUSE][0])
        return ""
    samples = np.asarray(loaded.signals[0][defaults.RATE][: LONGEST_CLIP * defaults.RATE], np.float32)
    mp3 = io.BytesIO()
    soundfile.write(mp3, _PEAK * samples / np.abs(samples).max(initial=1), defaults.RATE, format="MP3")
    return data_address("audio/mpeg", mp3.getvalue())
