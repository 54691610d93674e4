"""Who spoke when: from recordings to a manifest of their speakers' turns."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from emotk import defaults
from emotk.compute.progress import map_with_progress, progress
from emotk.compute.shards import usable_cores
from emotk.data.corpus import Corpus, Data, Reading
from emotk.data.recordings import Reader, name_of, table_of, with_chosen_channel
from emotk.data.screening import report_unreadable
from emotk.data.speech import detector
from emotk.data.speech.activity import speech_masks
from emotk.data.speech.stretches import find_stretches
from emotk.errors import DataError, count, some
from emotk.evaluation.scores import UNREADABLE
from emotk.features.table import Features
from emotk.formats.sound import Unreadable
from emotk.speakers import SPEAKER
from emotk.systems.diarisation.turns import find_turns, speaker_count, speaker_prefixes
from emotk.utterances import LOCATION, STATUS, Utterances

log = logging.getLogger(__name__)

_LONGEST_STRETCH = 225  # frames; a longer one is parted at breaths, as in a timeline
_SHORTEST_RECORDING = 0.1  # s
_SHORTEST_PAUSE = 0.3  # s that end a turn, though the same speaker goes on


class _Diarised(NamedTuple):
    recording: Utterances  # its one row
    times: np.ndarray  # (N, 2) of the turns, in seconds from the start of the file
    speakers: np.ndarray  # (N,) from 0


def diarise(
    data: Data,
    *,
    speakers: int | str = "auto",
    channel: int | str | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Utterances:
    """Find who speaks when in each recording. Nobody needs to be enrolled.

    Parameters
    ----------
    data
        Audio files, folders, manifests or `Signals`.
    speakers
        How many people speak in each recording, or ``"auto"`` to estimate that for each.
    channel, skip_bad, jobs
        As for `decode`. With ``channel="each"``, every channel is a recording with speakers of its own.

    Returns
    -------
    Utterances
        A manifest with a row for each turn: its ``id``, ``path``, ``start``, ``end`` and ``speaker``, and the
        recording's other columns. The speakers of call.wav are call_s1, call_s2 and so on, in the order in which
        they first speak. A recording without speech has no rows.
    """
    stated = speaker_count(speakers)
    corpus = Corpus.of(data, Reading(channel=channel, skip_bad=skip_bad, jobs=jobs))
    if isinstance(audio := corpus.only, Features):
        raise DataError(f"Diarisation needs the audio itself, and {audio.source} holds features.")
    if isinstance(audio, Utterances):
        audio = with_chosen_channel(audio, channel)
    reader = Reader(
        audio, [defaults.RATE], "" if channel is None else str(channel), _check_rate, _SHORTEST_RECORDING
    )

    results, tables = [], []
    for diarised, skipped in _map_recordings(reader, stated, jobs):
        results += diarised
        tables.append(skipped)
    skipped = Utterances.concatenate(tables)
    unreadable = skipped.get(STATUS) == UNREADABLE
    report_unreadable(skipped.take(unreadable), len(corpus.utterances), skip_bad)
    _report_shortfalls(results, skipped.take(~unreadable), stated)
    return _manifest(results, table_of(audio))


def _check_rate(name: str, rate: int) -> None:
    if rate < defaults.TELEPHONE_RATE:
        raise Unreadable(f"it is at {rate} Hz, and telling voices apart needs {defaults.TELEPHONE_RATE} Hz")


def _map_recordings(
    reader: Reader, speakers: int | None, jobs: int | None
) -> Iterator[tuple[list[_Diarised], Utterances]]:
    """Each shard's results and skipped rows. The threads take a shard each if there are many, or else share one."""
    shards = reader.shards()
    if len(shards) >= 2 * (jobs or usable_cores()):
        yield from map_with_progress(
            lambda rows: _diarise_rows(reader, rows, speakers, 1), shards, jobs, "diarising"
        )
    else:
        for rows in progress(shards, len(shards), "diarising"):
            yield _diarise_rows(reader, rows, speakers, jobs)


def _diarise_rows(
    reader: Reader, rows: np.ndarray, speakers: int | None, jobs: int | None
) -> tuple[list[_Diarised], Utterances]:
    loaded, rate = reader.read(rows), defaults.RATE
    signals = [signal[rate] for signal in loaded.signals]
    scored = detector.score(signals, rate, jobs)
    results = []
    for row, (samples, frames, speech) in enumerate(zip(signals, scored, speech_masks(scored), strict=True)):
        recording = loaded.utterances.take(np.array([row]))
        stretches = find_stretches(frames, speech, _LONGEST_STRETCH)
        turns = _joined(find_turns(samples, rate, speech, stretches, speakers, jobs))
        times = detector.sample_positions(turns[:, :2], len(samples), rate) / rate
        results.append(_Diarised(recording, float(recording.get("start")[0] or 0) + times, turns[:, 2]))
    return results, loaded.skipped


def _joined(turns: np.ndarray) -> np.ndarray:
    """With one speaker's neighbouring turns as one, unless a pause parts them."""
    if not len(turns):
        return turns
    starts, stops, speakers = turns.T
    parted = (speakers[1:] != speakers[:-1]) | (detector.FRAME * (starts[1:] - stops[:-1]) >= _SHORTEST_PAUSE)
    first, last = np.r_[True, parted], np.r_[parted, True]
    return np.column_stack([starts[first], stops[last], speakers[first]])


def _report_shortfalls(results: list[_Diarised], too_short: Utterances, stated: int | None) -> None:
    """Names the recordings that have no turns, or fewer speakers than the user stated."""
    silent, sparse = [name_of(too_short, row) for row in range(len(too_short))], []
    for recording, _, speakers in results:
        if not len(speakers):
            silent.append(recording.ids[0])
        elif stated and speakers.max() + 1 < stated:
            sparse.append(f"{recording.ids[0]} ({speakers.max() + 1})")
    if silent:
        log.warning("No speech in %s: %s", count(len(silent), "recording"), ", ".join(silent))
    if sparse:
        log.warning(
            "Too little speech to tell %d speakers apart, so there are fewer in %s", stated, some(sparse)
        )


def _manifest(results: list[_Diarised], inputs: Utterances) -> Utterances:
    recordings = Utterances.concatenate(
        [inputs.take(np.empty(0, int)), *(result.recording for result in results)]
    )
    turns: dict[str, list[str]] = {"id": [], "start": [], "end": [], SPEAKER: []}
    for result, name, prefix in zip(results, recordings.ids, speaker_prefixes(recordings.ids), strict=True):
        for number, ((start, end), speaker) in enumerate(zip(result.times, result.speakers, strict=True), 1):
            turns["id"].append(f"{name}_t{number:04}")
            turns["start"].append(f"{start:.2f}")
            turns["end"].append(f"{end:.2f}")
            turns[SPEAKER].append(f"{prefix}{speaker + 1}")
    rows = recordings.take(
        np.repeat(np.arange(len(results)), [len(result.times) for result in results]).astype(int)
    )
    found = rows.assign(**turns)
    first = {name: found[name] for name in ("id", *LOCATION, SPEAKER) if name in found}
    return Utterances(rows.labels, inputs.source).preceded_by(first)
