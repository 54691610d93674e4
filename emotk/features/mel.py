"""HTK's log mel filter bank, cepstra and energy."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import LANES, Lanes, aligned, load, log, maximum, splat, sqrt, store
from emotk.compute.shards import Joined, join, offsets_of
from emotk.errors import UsageError
from emotk.features import fourier
from emotk.features.framing import frame_count, gather, phase_buffer
from emotk.features.frontend import FrontEnd

_SILENT = -1e10  # HTK's log energy of a frame of zeros


class _Analysis(NamedTuple):
    taper: np.ndarray  # (N,)
    edges: np.ndarray  # (C + 2,) the first FFT bin above each of the filters' corner frequencies
    rise: np.ndarray  # (F/2,) a bin's weight in the filter that rises there; the rest goes to the falling one
    basis: np.ndarray  # (K, C) from log filter outputs to coefficients
    preemphasis: float
    zero_mean: bool
    energy: bool
    raw_energy: bool
    power: bool


def statics(signals: Sequence[np.ndarray], front_end: FrontEnd, base: str, qualifiers: str) -> Joined:
    """MFCC or FBANK coefficients, then c0 and energy if asked for, of samples on the int16 scale."""
    analysis, plan = _design(front_end, base, qualifiers)
    window, shift = len(analysis.taper), front_end.samples(front_end.shift)
    offsets = offsets_of(np.array([frame_count(len(signal), window, shift) for signal in signals]))
    result = np.empty((offsets[-1], len(analysis.basis) + analysis.energy), np.float32)
    scratch = aligned(window, LANES), aligned(len(analysis.edges), LANES), aligned(len(plan.order), 2 * LANES)
    _analyse(
        *join(signals, np.float32), analysis, plan, phase_buffer(window, shift), *scratch, result, offsets
    )
    return Joined(result, offsets)


def normalise_energy(frames: Joined, front_end: FrontEnd) -> None:
    """Of the last column, in place, if the front end asks for it."""
    if front_end.normalise_energy:
        _normalise_energy(*frames, front_end.silence_floor * math.log(10) / 10, float(front_end.energy_scale))


def centres(front_end: FrontEnd) -> np.ndarray:
    """Of the filters, in Hz."""
    _, low, high = _band(front_end)
    return 700 * np.expm1(np.linspace(_mel(low), _mel(high), front_end.filters + 2)[1:-1] / 1127)


def liftering(front_end: FrontEnd) -> np.ndarray:
    orders, lifter = np.arange(1, front_end.cepstra + 1), front_end.lifter
    return 1 + lifter / 2 * np.sin(np.pi * orders / max(lifter, 1))


def _mel(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


@cache
def _design(front_end: FrontEnd, base: str, qualifiers: str) -> tuple[_Analysis, fourier.Plan]:
    window = front_end.samples(front_end.window)
    size = max(8, 1 << (window - 1).bit_length())
    taper = np.hamming(window) if front_end.hamming else np.ones(window)
    edges, rise = _filters(front_end, size)
    analysis = _Analysis(
        taper.astype(np.float32),
        edges,
        rise.astype(np.float32),
        _basis(front_end, base, "0" in qualifiers).astype(np.float32),
        float(front_end.preemphasis),
        front_end.zero_mean,
        "E" in qualifiers,
        front_end.raw_energy,
        front_end.power,
    )
    return analysis, fourier.plan(size)


def _band(front_end: FrontEnd) -> tuple[float, float, float]:
    """The rate, and the lowest and highest frequency."""
    rate = 1e7 / int(1e7 / front_end.rate)  # HTK truncates the sample period: 44100 Hz becomes 44247.8
    low, high = front_end.low, front_end.high or rate / 2
    if not low < high <= rate / 2:
        raise UsageError(f"A band of {low:g} to {high:g} Hz does not fit audio at {front_end.rate} Hz.")
    return rate, low, high


def _filters(front_end: FrontEnd, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Triangles evenly spaced in mel."""
    rate, low, high = _band(front_end)
    first, stop = int(low * size / rate + 1.5), min(size // 2, int(high * size / rate + 0.5))
    corners = np.linspace(_mel(low), _mel(high), front_end.filters + 2)
    bins = _mel(np.arange(size // 2) * rate / size)
    rise = (bins - corners[0]) / (corners[1] - corners[0])
    edges = np.clip(np.searchsorted(rise, np.arange(len(corners))), first, stop)
    return edges, rise % 1


def _basis(front_end: FrontEnd, base: str, c0: bool) -> np.ndarray:
    filters = front_end.filters
    orders = (np.arange(filters // 2) if base == "VOICE" else np.arange(1, front_end.cepstra + 1))[:, None]
    cosines = np.sqrt(2 / filters) * np.cos(np.pi * orders * (np.arange(filters) + 0.5) / filters)
    if base == "VOICE":  # the cepstra from c0, then the means of neighbouring filters
        return np.vstack([cosines, np.repeat(np.eye(filters // 2), 2, axis=1) / 2])
    rows = cosines * liftering(front_end)[:, None] if base == "MFCC" else np.eye(filters)
    return np.vstack([rows, np.full(filters, np.sqrt(2 / filters))]) if c0 else rows


@inline
def _condition(analysis: _Analysis, frames: np.ndarray) -> Lanes:
    """Pre-emphasises and tapers the frames in place, and returns their energy."""
    mean, energy = splat(0), splat(0)
    if analysis.zero_mean:
        for n in range(len(frames)):
            mean += load(frames, n, 0)
        mean /= len(frames)
    previous = load(frames, 0, 0) - mean
    for n in range(len(frames)):
        x = load(frames, n, 0) - mean
        y = (x - previous * analysis.preemphasis) * analysis.taper[n]
        store(frames, n, 0, y)
        energy += x * x if analysis.raw_energy else y * y
        previous = x
    return energy


@inline
def _filter(analysis: _Analysis, plan: fourier.Plan, spectrum: np.ndarray, bands: np.ndarray) -> None:
    """bands[c] = ln max(output of filter c, 1), for c from 1."""
    below = splat(0)
    for corner in range(len(analysis.edges) - 1):
        rising, total = splat(0), splat(0)
        for k in range(analysis.edges[corner], analysis.edges[corner + 1]):
            level = fourier.power(plan, spectrum, k)
            level = level if analysis.power else sqrt(level)
            rising += level * analysis.rise[k]
            total += level * (1 - analysis.rise[k])
        store(bands, corner, 0, log(maximum(below + total, 1)))
        below = rising


@inline
def _emit(analysis: _Analysis, bands: np.ndarray, energy: Lanes, result: np.ndarray) -> None:
    """Writes a row of the result for each lane, by way of the spare first row of `bands`."""
    coefficients, filters = analysis.basis.shape
    for k in range(coefficients):
        coefficient = splat(0)
        for c in range(filters):
            coefficient += load(bands, c + 1, 0) * analysis.basis[k, c]
        store(bands, 0, 0, coefficient)
        for lane in range(len(result)):
            result[lane, k] = bands[0, lane]
    store(bands, 0, 0, energy)
    for lane in range(len(result) if analysis.energy else 0):
        result[lane, -1] = math.log(bands[0, lane]) if bands[0, lane] > 0 else _SILENT


@kernel
def _analyse(
    samples: np.ndarray,
    starts: np.ndarray,
    analysis: _Analysis,
    plan: fourier.Plan,
    phases: np.ndarray,
    frames: np.ndarray,
    bands: np.ndarray,
    spectrum: np.ndarray,
    result: np.ndarray,
    offsets: np.ndarray,
) -> None:
    for u in range(len(offsets) - 1):
        utterance = result[offsets[u] : offsets[u + 1]]
        for first in range(0, len(utterance), LANES):
            gather(samples[starts[u] : starts[u + 1]], first, phases, frames)
            energy = _condition(analysis, frames)
            fourier.transform(plan, frames, spectrum)
            _filter(analysis, plan, spectrum, bands)
            _emit(analysis, bands, energy, utterance[first : first + LANES])


@kernel
def _normalise_energy(frames: np.ndarray, offsets: np.ndarray, span: float, scale: float) -> None:
    for u in range(len(offsets) - 1):
        top = -np.inf
        for t in range(offsets[u], offsets[u + 1]):
            top = max(top, frames[t, -1])
        for t in range(offsets[u], offsets[u + 1]):
            frames[t, -1] = 1 - scale * min(top - frames[t, -1], span)
