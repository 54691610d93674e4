"""A fast pitch tracker: YIN's difference function proposes periods, and a Viterbi search picks among them."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import LANES, Lanes, aligned, load, maximum, splat, store
from emotk.compute.shards import Joined, join, offsets_of
from emotk.features.framing import frame_count, gather, phase_buffer, resample
from emotk.features.frontend import FrontEnd

_RATE = 8000  # Hz, roughly, at which periods are sought
_SPAN = 0.032  # s over which the signal is compared with itself
_TAPS = 5  # of the smoothing that favours the low harmonics
_LAGS = 8  # compared in one sweep
_CANDIDATES = 4  # periods kept in each frame; one more column stands for "unvoiced"

# Costs, on the scale of the aperiodicity: 0 for a perfect repeat, about 1 for noise.
_NO_DIP = 0.9  # and above: not a candidate
_UNVOICED = 0.5  # of calling a frame unvoiced
_LOW_OCTAVE = 0.03  # per octave of period, since every multiple of a period is one too
_JUMP = 1.0  # per octave between frames
_SWITCH = 0.4  # of starting or stopping the voice
_QUIET = 1e-4  # frames with this share of the loudest one's energy count as half noise


def track(signals: Sequence[np.ndarray], front_end: FrontEnd) -> Joined:
    """Log F0 and voicing, at the centres of HTK's frames."""
    window, shift = front_end.samples(front_end.window), front_end.samples(front_end.shift)
    offsets = offsets_of(np.array([frame_count(len(signal), window, shift) for signal in signals]))
    hop = round(shift * _RATE / front_end.rate)
    rate = front_end.rate * hop / shift
    span, shortest, longest = round(_SPAN * rate), int(rate / front_end.max_f0), int(rate / front_end.min_f0)
    reach = span + longest + 2 * _LAGS
    lead = np.zeros(reach, np.float32)
    skip = round((reach + window * hop / shift - _TAPS + 1) / 2)  # centres each reach on its frame
    slow = [np.concatenate([lead, resample(signal, front_end.rate, rate, "LQ")])[skip:] for signal in signals]

    shape = offsets[-1], _CANDIDATES + 1
    periods, aperiodicity, energy = np.ones(shape), np.full(shape, np.inf), np.empty(offsets[-1])
    scratch = (
        phase_buffer(reach + _TAPS - 1, hop),
        aligned(reach + _TAPS - 1, LANES),
        aligned(reach + 1, LANES),
        aligned(1 + _LAGS * (longest // _LAGS + 1), LANES),
    )
    _propose(*join(slow), span, max(2, shortest), longest, *scratch, offsets, periods, aperiodicity, energy)
    quiet = np.repeat(_QUIET * np.maximum.reduceat(energy, offsets[:-1]) + 1e-9, np.diff(offsets))
    aperiodicity += (quiet / (energy + quiet))[:, None]
    octaves = np.log2(periods / shortest)
    costs = aperiodicity + _LOW_OCTAVE * octaves
    costs[:, -1] = _UNVOICED
    chosen = np.empty(len(costs), np.int64)
    _choose(octaves, costs, offsets, 10 / front_end.shift, np.empty(shape, np.int64), chosen)
    rows = np.arange(len(costs))
    strength = 1 - aperiodicity[rows, aperiodicity.argmin(axis=1)]
    return Joined(
        contour(rate / periods[rows, chosen], chosen < _CANDIDATES, strength, offsets, front_end), offsets
    )


def contour(
    f0: np.ndarray, voiced: np.ndarray, strength: np.ndarray, offsets: np.ndarray, front_end: FrontEnd
) -> np.ndarray:
    """Log F0, joined by straight lines across unvoiced frames, and voicing: above 0.5 where voiced."""
    log_f0 = np.full(len(f0), math.log(front_end.min_f0 * front_end.max_f0) / 2)
    for begin, end in pairwise(offsets.tolist()):
        if len(times := begin + np.flatnonzero(voiced[begin:end])):
            log_f0[begin:end] = np.interp(np.arange(begin, end), times, np.log(f0[times]))
    voicing = 0.51 * voiced + 0.49 * np.clip(strength, 0, 1)
    return np.column_stack([log_f0, voicing]).astype(np.float32)


@inline
def _smooth(frames: np.ndarray, squares: np.ndarray) -> None:
    """Low-pass filters the frames in place. squares[n] gets the energy of their first n samples."""
    energy = splat(0)
    store(squares, 0, 0, energy)
    for n in range(len(squares) - 1):
        x = load(frames, n, 0) + load(frames, n + 4, 0) + load(frames, n + 2, 0) * 4
        x += (load(frames, n + 1, 0) + load(frames, n + 3, 0)) * 3
        energy += x * x
        store(frames, n, 0, x)
        store(squares, n + 1, 0, energy)


@inline
def _add_four(sums: tuple[Lanes, ...], x: Lanes, frames: np.ndarray, n: int) -> tuple[Lanes, ...]:
    a, b, c, d = sums
    a, b = a + x * load(frames, n, 0), b + x * load(frames, n + 1, 0)
    return a, b, c + x * load(frames, n + 2, 0), d + x * load(frames, n + 3, 0)


@inline
def _differences(frames: np.ndarray, squares: np.ndarray, span: int, result: np.ndarray) -> None:
    """YIN's cumulative mean normalised difference for each lag. Row 0 gets the energy."""
    running = splat(1e-9)
    for first in range(1, len(result), _LAGS):
        begin = (len(squares) - span - first - _LAGS) // 2  # all lags are centred on about the same instant
        low = high = splat(0), splat(0), splat(0), splat(0)
        for n in range(begin, begin + span):
            x = load(frames, n, 0)
            low, high = _add_four(low, x, frames, n + first), _add_four(high, x, frames, n + first + 4)
        for k in range(_LAGS):
            lag = first + k
            energies = load(squares, begin + span, 0) - load(squares, begin, 0)
            energies += load(squares, begin + lag + span, 0) - load(squares, begin + lag, 0)
            difference = maximum(energies - (low[k] if k < 4 else high[k - 4]) * 2, 0)
            running += difference
            store(result, lag, 0, difference * lag / running)
    store(result, 0, 0, running)


@inline
def _keep_dips(curve: np.ndarray, shortest: int, periods: np.ndarray, depths: np.ndarray) -> None:
    """The deepest dips of one frame's curve, refined by a parabola. Near ties go to the shorter period."""
    worst = 0
    for lag in range(shortest, len(curve) - 1):
        before, here, after = curve[lag - 1], curve[lag], curve[lag + 1]
        if (here < _NO_DIP) & (before > here) & (here <= after):
            step = 0.5 * (before - after) / (before - 2 * here + after)
            depth = max(0.0, here - 0.25 * (before - after) * step)
            if depth + _LOW_OCTAVE < depths[worst]:
                periods[worst], depths[worst] = lag + step, depth
                for c in range(_CANDIDATES):
                    worst = c if depths[c] >= depths[worst] else worst


@kernel
def _propose(
    samples: np.ndarray,
    starts: np.ndarray,
    span: int,
    shortest: int,
    longest: int,
    phases: np.ndarray,
    frames: np.ndarray,
    squares: np.ndarray,
    differences: np.ndarray,
    offsets: np.ndarray,
    periods: np.ndarray,
    depths: np.ndarray,
    energy: np.ndarray,
) -> None:
    for u in range(len(offsets) - 1):
        for first in range(offsets[u], offsets[u + 1], LANES):
            gather(samples[starts[u] : starts[u + 1]], first - offsets[u], phases, frames)
            _smooth(frames, squares)
            _differences(frames, squares, span, differences)
            for t in range(first, min(first + LANES, offsets[u + 1])):
                energy[t] = differences[0, t - first]
                _keep_dips(differences[: longest + 2, t - first], shortest, periods[t], depths[t])


@inline
def _move(octaves: np.ndarray, t: int, i: int, j: int) -> float:
    if i < _CANDIDATES and j < _CANDIDATES:
        return _JUMP * abs(octaves[t, j] - octaves[t - 1, i])
    return _SWITCH * (i != j)


@kernel
def _choose(
    octaves: np.ndarray,
    costs: np.ndarray,
    offsets: np.ndarray,
    pace: float,
    back: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """The cheapest path through the candidates. Moves cost more at a faster `pace` of frames."""
    for u in range(len(offsets) - 1):
        first, last = offsets[u], offsets[u + 1] - 1
        for t in range(first + 1, last + 1):
            for j in range(_CANDIDATES + 1):
                best, origin = np.inf, 0
                for i in range(_CANDIDATES + 1):
                    cost = costs[t - 1, i] + pace * _move(octaves, t, i, j)
                    best, origin = min(best, cost), i if cost < best else origin
                costs[t, j] += best
                back[t, j] = origin
        state = 0
        for j in range(1, _CANDIDATES + 1):
            state = j if costs[last, j] < costs[last, state] else state
        for t in range(last, first - 1, -1):
            chosen[t], state = state, back[t, state]
