"""The speech detector's small convolutional network, which gives the log-odds of speech every 20 ms.

It hears only the telephone band, relative to the loudest sound nearby, so the rate, gain and DC offset do not
matter. A frame's score depends on the FRAMES_BEHIND before it and the FRAMES_AHEAD after it, and the time outside
a signal counts as digital silence. recipes/speech trains the network.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emotk.compute.jit import kernel
from emotk.compute.shards import Joined, map_shards, offsets_of, runs
from emotk.compute.spool import Spool
from emotk.features import mel
from emotk.features.framing import frame_count
from emotk.features.frontend import FrontEnd

Signal = np.ndarray | Spool

WEIGHTS = Path(__file__).with_name("detector.npz")
FRAME = 0.02  # s
FILTERS = 40
BANDS = 5  # broad ones, each the sum of neighbouring filters
DELAY = 12  # frames that the network reads past the one that it scores
_PEAK_BEHIND, _PEAK_AHEAD = 40, 3  # frames in which the loudest filter output is sought
FRAMES_AHEAD = DELAY + _PEAK_AHEAD
FRAMES_BEHIND = 64 - DELAY + _PEAK_BEHIND
DIGITAL_SILENCE = 1e-6  # in power
_RANGE = 13.8  # of the network's input in nepers of power, which is 60 dB
_BOOST = 1024  # lifts very quiet audio clear of the floor of HTK's filter bank
_BATCH = 1500  # frames whose activations stay in the processor's cache


class Layer(NamedTuple):
    """A causal convolution in time. A hidden layer with as many units as inputs adds to its input."""

    weights: np.ndarray  # (inputs, taps, units), the earliest tap first
    biases: np.ndarray  # (units,)
    dilation: int  # frames between taps


class Frames(NamedTuple):
    log_odds: np.ndarray  # (T,) of speech
    power: np.ndarray  # (T,) the mean square in the telephone band, on the int16 scale
    bands: np.ndarray  # (T, BANDS) its parts

    def part(self, start: int, stop: int) -> "Frames":
        return Frames(self.log_odds[start:stop], self.power[start:stop], self.bands[start:stop])

    @classmethod
    def concatenate(cls, parts: Sequence["Frames"]) -> "Frames":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, DIGITAL_SILENCE))


def front_end(rate: int) -> FrontEnd:
    return FrontEnd(
        "FBANK", rate, window=32, shift=1000 * FRAME, preemphasis=0, zero_mean=True, power=True,
        filters=FILTERS, low=100, high=min(3800, 0.475 * rate),
    )  # fmt: skip


def filter_outputs(signals: Sequence[np.ndarray], rate: int) -> Joined:
    """(T, FILTERS) log powers; 0 is digital silence."""
    return mel.statics([np.float32(_BOOST) * signal for signal in signals], front_end(rate), "FBANK", "")


def network_inputs(outputs: Joined) -> Joined:
    """Filter outputs relative to the nearby peak, with one silent frame before each signal and DELAY after it."""
    offsets = offsets_of(np.diff(outputs.offsets) + 1 + DELAY)
    inputs = np.full((offsets[-1], FILTERS), -1, np.float32)
    _normalise(*outputs, np.empty(len(outputs.values), np.float32), inputs, offsets)
    return Joined(inputs, offsets)


def score(signals: Sequence[Signal], rate: int, jobs: int | None = 1) -> list[Frames]:
    """Each signal's frames. Short signals are scored together, and long ones block by block."""
    window, shift = framing(rate)
    blocks = [
        (number, first, min(first + _BATCH, count))
        for number, count in enumerate(frame_count(len(signal), window, shift) for signal in signals)
        for first in range(0, max(1, count), _BATCH)
    ]

    def score_blocks(batch: np.ndarray) -> list[Frames]:
        heard, wanted = [], []
        for number, first, stop in (blocks[index] for index in batch):
            start = max(0, first - FRAMES_BEHIND)
            heard.append(signals[number][start * shift : (stop + FRAMES_AHEAD - 1) * shift + window])
            wanted.append((first - start, stop - start))
        return [frames.part(*span) for frames, span in zip(_score_batch(heard, rate), wanted, strict=True)]

    batches = runs(np.array([stop - first for _, first, stop in blocks], int), _BATCH)
    scored = map(score_blocks, batches) if jobs == 1 else map_shards(score_blocks, batches, jobs)
    parts: list[list[Frames]] = [[] for _ in signals]
    for (number, _, _), frames in zip(blocks, chain.from_iterable(scored), strict=True):
        parts[number].append(frames)
    return [Frames.concatenate(frames) for frames in parts]


def sample_positions(borders: np.ndarray, samples: int, rate: int) -> np.ndarray:
    """Where the borders between frames lie. A frame stands for the middle of its window."""
    window, shift = framing(rate)
    inner = np.where(borders > 0, borders * shift + (window - shift) // 2, 0)
    return np.where(borders < frame_count(samples, window, shift), inner, samples)


@cache
def framing(rate: int) -> tuple[int, int]:
    """The window and the shift, in samples."""
    settings = front_end(rate)
    return settings.samples(settings.window), settings.samples(settings.shift)


@cache
def _layers() -> list[Layer]:
    with np.load(WEIGHTS) as arrays:
        return [
            Layer(
                arrays[f"weights{n}"].astype(np.float32),
                arrays[f"biases{n}"].astype(np.float32),
                int(dilation),
            )
            for n, dilation in enumerate(arrays["dilations"])
        ]


@cache
def _band_weights(rate: int) -> np.ndarray:
    """(FILTERS, BANDS) from filter outputs to mean squares, by Parseval's theorem."""
    window, _ = framing(rate)
    bins = 2 ** (window - 1).bit_length() // 2
    scale = _BOOST**2 * bins * np.square(np.hamming(window)).sum()
    return (np.repeat(np.eye(BANDS), FILTERS // BANDS, axis=0) / scale).astype(np.float32)


def log_odds(inputs: Joined, layers: Sequence[Layer]) -> list[np.ndarray]:
    """The network's output for each frame of each signal."""
    activations, offsets = inputs
    *hidden, output = layers
    for weights, biases, dilation in hidden:
        products = activations @ weights.reshape(len(weights), -1)
        if len(biases) != len(weights):
            activations = np.zeros((len(products), len(biases)), np.float32)
        _add_rectified(products, biases, dilation, offsets, np.empty_like(biases), activations)
    scores = activations @ output.weights.ravel() + output.biases
    return [piece[1 + DELAY :] for piece in Joined(scores, offsets).pieces()]


def _score_batch(signals: Sequence[np.ndarray], rate: int) -> Iterator[Frames]:
    outputs = filter_outputs(signals, rate)
    bands = Joined(np.exp(outputs.values) @ _band_weights(rate), outputs.offsets)
    power = Joined(np.einsum("tb->t", bands.values), outputs.offsets)
    return map(Frames, log_odds(network_inputs(outputs), _layers()), power.pieces(), bands.pieces())


@kernel
def _normalise(
    outputs: np.ndarray, starts: np.ndarray, peaks: np.ndarray, inputs: np.ndarray, offsets: np.ndarray
) -> None:
    """Maps the peak to 1, and whatever is _RANGE or more below it to -1."""
    for t in range(len(outputs)):
        peak = np.float32(_RANGE)
        for c in range(FILTERS):
            peak = max(peak, outputs[t, c])
        peaks[t] = peak
    for u in range(len(starts) - 1):
        begin, end = starts[u], starts[u + 1]
        for t in range(begin, end):
            peak = peaks[t]
            for near in peaks[max(begin, t - _PEAK_BEHIND) : min(end, t + _PEAK_AHEAD + 1)]:
                peak = max(peak, near)
            source, target = outputs[t], inputs[offsets[u] + 1 + t - begin]
            for c in range(FILTERS):
                target[c] = max(np.float32(1) + (source[c] - peak) * np.float32(2 / _RANGE), np.float32(-1))


@kernel
def _add_rectified(
    products: np.ndarray,
    biases: np.ndarray,
    dilation: int,
    offsets: np.ndarray,
    total: np.ndarray,
    activations: np.ndarray,
) -> None:
    """Sums each tap's products at its lag. Lags that reach before a signal read its silent first frame."""
    units = len(biases)
    taps = products.shape[1] // units
    for u in range(len(offsets) - 1):
        for t in range(offsets[u], offsets[u + 1]):
            for unit in range(units):
                total[unit] = biases[unit]
            for tap in range(taps):
                product = products[max(offsets[u], t - (taps - 1 - tap) * dilation), tap * units :]
                for unit in range(units):
                    total[unit] += product[unit]
            row = activations[t]
            for unit in range(units):
                row[unit] += max(total[unit], np.float32(0))
