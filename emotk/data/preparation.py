"""Preparation: the same samples whatever a clip's gain, its DC offset and the pauses around or within it.

This is version 1. Stored models name it, so neither these rules nor the detector's weights may change.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from emotk.compute.spool import Spool
from emotk.data.speech import activity, detector
from emotk.data.speech.detector import FRAME, Frames, Signal
from emotk.evaluation.scores import NO_SPEECH, OK, TOO_SHORT
from emotk.features.framing import LONG

LEVEL_DB = -26.0  # of prepared speech in the detector's band, relative to full scale
SHORTEST_SPEECH = 0.2  # s
_FULL_SCALE = 32768
_MARGIN = 3  # frames that are kept on each side of speech
_LONGEST_GAP = 10  # frames; a longer pause is cut down to the margins
_FAINT = 10 ** (-35 / 10)  # of the speech's power; a quieter frame is kept only in a short gap
_SILENT = 10 ** (-75 / 10)  # a quieter frame is never kept
_NOISE_SHARE = 0.05  # in each band, this share of the kept frames is at the noise floor or under it
_BEST_SNR = 60.0
_TELEPHONE_TOP, _ABOVE_TELEPHONE = (2400, 3400), (4300, 5300)  # Hz
_CLIFF = 10 ** (-30 / 10)  # audio that falls further between those two bands is narrow-band
_SPECTRUM_SIZE, _SPECTRA = 256, 32  # the samples in each spectrum that tells this, and how many are taken
_BLOCK = 1 << 20  # samples of a long signal at a time


@dataclass(frozen=True)
class Prepared:
    samples: Signal  # float32 at the input's rate; empty unless the status is ok
    status: str  # ok, no-speech or too-short
    level_db: float = 0.0  # of the speech before it was levelled, relative to full scale
    speech_seconds: float = 0.0
    snr_db: float = 0.0  # of the speech over the quietest sound within it, so that pauses do not count
    narrow_band: bool = False  # whether there is nothing above about 4 kHz, whatever the rate

    @property
    def gain_db(self) -> float:
        return LEVEL_DB - self.level_db


def prepare_all(signals: Sequence[Signal], rate: int) -> list[Prepared]:
    """Each signal's speech alone, at one level and without DC. Samples are on the int16 scale."""
    signals = [_aligned(signal, rate) for signal in signals]
    frames = detector.score(signals, rate)
    masks = activity.speech_masks(frames)
    return [_prepare(*clip, rate) for clip in zip(signals, frames, masks, strict=True)]


def _aligned(signal: Signal, rate: int) -> Signal:
    """Less the few samples that put its peak at the start of a frame, so that a delay cannot move the frames."""
    if isinstance(signal, Spool) or not len(signal):
        return signal
    _, shift = detector.framing(rate)
    return signal[signal.argmax() % shift :]


def _prepare(signal: Signal, frames: Frames, speech: np.ndarray, rate: int) -> Prepared:
    if len(signal) < SHORTEST_SPEECH * rate:
        return Prepared(signal[:0], TOO_SHORT)
    if not activity.is_convincing(frames, speech):
        if not activity.is_doubtful(frames):
            return Prepared(signal[:0], NO_SPEECH)
        speech = frames.power > _FAINT * frames.power.max()
    power = activity.active_power(frames.power[speech])
    kept = _kept_frames(speech, frames.power / power)
    if np.count_nonzero(kept) * FRAME < SHORTEST_SPEECH:
        return Prepared(signal[:0], TOO_SHORT)
    level_db = 10 * math.log10(power / _FULL_SCALE**2)
    window, shift = detector.framing(rate)
    spans = (activity.runs_of(kept) * shift + (0, window - shift)).tolist()
    samples = _levelled(signal, spans, 10 ** ((LEVEL_DB - level_db) / 20))
    seconds, snr_db = int(speech.sum()) * FRAME, _snr_db(frames.bands[kept], power)
    return Prepared(samples, OK, level_db, seconds, snr_db, _is_narrow_band(samples[:_BLOCK], rate))


def _kept_frames(speech: np.ndarray, relative_power: np.ndarray) -> np.ndarray:
    """The speech, its margins and its short gaps.

    Where the background is faint, the power sets the ends, since the network's ends move a little with the context.
    """
    kept = speech.copy()
    for start, stop in activity.runs_of(speech).tolist():
        kept[max(0, start - _MARGIN) : stop + _MARGIN] = True
    kept &= relative_power > _FAINT
    for (_, stop), (start, _) in pairwise(activity.runs_of(kept).tolist()):
        if start - stop <= _LONGEST_GAP:
            kept[stop:start] = True
    return kept & (relative_power > _SILENT)


def _levelled(signal: Signal, spans: list[list[int]], gain: float) -> Signal:
    """The spans end to end, less their mean and times the gain."""

    def blocks() -> Iterator[np.ndarray]:
        for start, stop in spans:
            yield from (signal[first : min(first + _BLOCK, stop)] for first in range(start, stop, _BLOCK))

    size = sum(stop - start for start, stop in spans)
    if size > LONG:
        mean = sum(float(block.sum(dtype=np.float64)) for block in blocks()) / size
        return Spool((block - mean) * gain for block in blocks())
    samples = np.concatenate(list(blocks()), dtype=np.float32)
    samples -= samples.mean()
    samples *= gain
    return samples


def _snr_db(bands: np.ndarray, speech_power: float) -> float:
    rank = int(_NOISE_SHARE * len(bands))
    noise = np.partition(bands, rank, axis=0)[rank].sum()
    return min(_BEST_SNR, 10 * math.log10(speech_power / noise))


def _is_narrow_band(samples: np.ndarray, rate: int) -> bool:
    if rate < 2 * _ABOVE_TELEPHONE[1]:
        return True
    pieces = samples[: len(samples) // _SPECTRUM_SIZE * _SPECTRUM_SIZE].reshape(-1, _SPECTRUM_SIZE)
    spectra = np.fft.rfft(pieces[:: 1 + len(pieces) // _SPECTRA] * _taper())
    top, above = (
        np.square(np.abs(spectra[:, low * _SPECTRUM_SIZE // rate : high * _SPECTRUM_SIZE // rate])).mean()
        for low, high in (_TELEPHONE_TOP, _ABOVE_TELEPHONE)
    )
    return bool(above < _CLIFF * top)


@cache
def _taper() -> np.ndarray:
    return np.hanning(_SPECTRUM_SIZE).astype(np.float32)
