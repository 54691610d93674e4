"""Emotion over time: a model scores windows of speech, and Viterbi joins them into spans."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk import defaults
from emotk.compute.shards import Joined, offsets_of
from emotk.compute.spool import Spool
from emotk.data.audio import Signals
from emotk.data.recordings import Data, Extraction, account_for, resolve_one, table_of
from emotk.data.scoring import extraction_for, in_order
from emotk.errors import DataError, UsageError
from emotk.evaluation.calibration import softmax
from emotk.evaluation.scores import NO_SPEECH, OK, UNREADABLE, Scores
from emotk.features.analysis import analyse
from emotk.features.frontend import FrontEnd
from emotk.features.speech import activity
from emotk.features.table import Features
from emotk.hmm.graph import Graph
from emotk.hmm.viterbi import viterbi
from emotk.systems.gmm_hmm.model import Model
from emotk.tasks import spans
from emotk.tasks.decode import decode
from emotk.utterances import STATUS, Utterances

_FRAME = 0.01  # s
_STAY = 5.0  # s that a label is expected to last


def timeline(
    model: Model,
    data: Data | Sequence[Data],
    *,
    window: float = defaults.WINDOW,
    hop: float = defaults.HOP,
    channel: int | str | None = None,
    skip_bad: bool = False,
    **decoding: Any,
) -> Scores:
    """Spans that cover each recording, with its id, a `start` and an `end`. Pauses have the status "no-speech".

    Windows of `window` seconds lie about `hop` apart. `decoding` is for `decode`, such as `priors` and `norm`.
    """
    if not 0.1 <= hop <= window <= 60:
        raise UsageError("The hop is 0.1 s or more, and the window from that to 60 s.")
    audio = resolve_one(data)
    if isinstance(audio, Features):
        raise DataError(f"A timeline needs the audio itself, and {audio.source} holds features.")
    if isinstance(audio, Utterances) and str(channel).isdecimal() and int(str(channel)) > 0:
        # The spans name their channel, so that a page made of them plays no other.
        audio = audio.assign(channel=[cell or str(channel) for cell in audio.get("channel")])
    extraction = extraction_for(model.source, [branch.front_end for branch in model.branches], audio, channel)
    rate = max(own.rate for own in extraction.front_ends.values())
    samples = Spool()
    failed = list[Utterances]()
    recordings, windows, parts, size = [], [], [], round(window / _FRAME)
    for recording, signal in _signals(extraction, rate, failed):
        if not isinstance(signal, Spool):  # short ones share a file, as there may be many
            samples.append(signal)
            signal = samples.part(slice(len(samples) - len(signal), None))
        bands = analyse([signal], FrontEnd("FBANK", rate, filters=8)).values
        found = spans.cover(spans.stretches(*activity(bands), size), size, round(hop / _FRAME))
        recordings.append((recording, len(signal) / rate, len(bands)))
        windows.append(found)
        parts += [
            signal.part(slice(*own))
            for own in np.rint(np.add(found.heard, [0, 2]) * _FRAME * rate).astype(int)
        ]
    skipped = Utterances.concatenate(failed)
    account_for(skipped.take(skipped[STATUS] == UNREADABLE), len(table_of(audio)), skip_bad)
    table = Utterances.concatenate([*(own for own, _, _ in recordings), skipped.take(np.arange(0))])
    counts = np.array([len(own.heard) for own in windows], int)
    owners = np.repeat(np.arange(len(table)), counts)
    evidence = _evidence(model, table.take(owners), parts, rate, decoding)
    tables = [
        _spans(model, *recording, found, own, hop, window)
        for recording, found, own in zip(
            recordings, windows, Joined(evidence, offsets_of(counts)).pieces(), strict=True
        )
    ]
    lost = _table(
        model, skipped.assign(start=skipped.get("start"), end=skipped.get("end")), skipped[STATUS], np.nan
    )
    return in_order(Scores.concatenate([*tables, lost]), table_of(audio).ids)


def _signals(extraction: Extraction, rate: int, failed: list[Utterances]) -> Iterator[tuple[Utterances, Any]]:
    for row in range(len(table_of(extraction.audio))):
        table, signals, skipped = extraction.read(np.array([row]))
        failed.append(skipped)
        yield from ((table.take(np.array([n])), signal[rate]) for n, signal in enumerate(signals))


def _evidence(
    model: Model, table: Utterances, parts: list[Spool], rate: int, decoding: dict[str, Any]
) -> np.ndarray:
    """(windows, L) log-probabilities; NaN where there is no decision."""
    if not parts:
        return np.empty((0, len(model.labels)))
    windows = Signals(Utterances.of({"id": range(len(parts)), **table.labels}, table.source), parts, rate)
    return np.log(np.maximum(decode(model, windows, quiet=True, **decoding).probabilities, 1e-30))


def _spans(
    model: Model,
    recording: Utterances,
    seconds: float,
    frames: int,
    windows: spans.Windows,
    evidence: np.ndarray,
    hop: float,
    window: float,
) -> Scores:
    decided, labels = np.isfinite(evidence).all(axis=1), np.full(len(evidence), -1)
    if decided.any():
        # Overlapping windows hear the same speech, so each counts for its share.
        paths = viterbi(
            _graph(len(model.labels), hop), np.nan_to_num(evidence) * hop / window, windows.offsets
        )
        labels[decided] = paths.states[decided]
    borders, members = spans.merge(windows.owned, labels, frames)
    sums = np.zeros((len(borders) - 1, len(model.labels)))
    counts = np.bincount(members[decided], None, len(borders) - 1)
    np.add.at(sums, members[decided], evidence[decided])
    times = np.append(borders[:-1] * _FRAME, seconds) + float(recording.get("start")[0] or 0)
    texts = [f"{time:.2f}" for time in times]
    table = recording.take(np.zeros(len(counts), int)).assign(start=texts[:-1], end=texts[1:])
    return _table(
        model, table, np.where(counts > 0, OK, NO_SPEECH), softmax(sums / np.maximum(counts, 1)[:, None])
    )


def _graph(labels: int, hop: float) -> Graph:
    """A change of label costs the same to any other. After a pause it is free."""
    change = min(hop / _STAY, 0.5)
    probabilities = np.full((labels + 1, labels + 1), change / max(1, labels - 1))
    np.fill_diagonal(probabilities, 1 - change)
    probabilities[-1], probabilities[:, -1] = 1 / labels, 1
    return Graph(probabilities, np.arange(labels))


def _table(model: Model, table: Utterances, status: np.ndarray, probabilities: np.ndarray | float) -> Scores:
    shown = np.where((status == OK)[:, None], probabilities, np.full(len(model.labels), np.nan))
    return replace(Scores.of_probabilities(table, model.by, model.labels, status, shown), spans=True)
