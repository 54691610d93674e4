"""A fast pitch tracker: YIN's difference function proposes periods, and a Viterbi search picks among them."""

import math

import numpy as np
import soxr

from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import LANES, aligned, load, splat, store
from emotk.features.framing import frame_count, gather, phase_buffer
from emotk.features.frontend import FrontEnd

_RATE = 8000  # Hz, roughly, at which periods are sought
_SPAN = 0.032  # s over which the signal is compared with itself
_CANDIDATES = 4  # periods kept in each frame; one more column stands for "unvoiced"

# Costs, on the scale of the aperiodicity: 0 for a perfect repeat, about 1 for noise.
_UNVOICED = 0.5  # of calling a frame unvoiced
_LOW_OCTAVE = 0.03  # per octave of period, since every multiple of a period is one too
_JUMP = 1.0  # per octave between frames
_SWITCH = 0.4  # of starting or stopping the voice
_QUIET = 1e-4  # frames with this share of the loudest one's energy count as half noise


def track(samples: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """(T, 2) log F0 and voicing, at the centres of HTK's frames."""
    window, shift = front_end.samples(front_end.window), front_end.samples(front_end.shift)
    frames = frame_count(len(samples), window, shift)
    hop = round(shift * _RATE / front_end.rate)
    rate = front_end.rate * hop / shift
    span, shortest, longest = round(_SPAN * rate), int(rate / front_end.max_f0), int(rate / front_end.min_f0)
    reach = span + longest + 2
    slow = soxr.resample(samples, front_end.rate, rate, "LQ")
    smooth = np.convolve(slow, np.array([1, 3, 4, 3, 1], np.float32), "same")  # favours the low harmonics
    signal = np.pad(smooth, (reach, 0))[round(reach / 2 + window / 2 * hop / shift) :]

    periods, costs = np.ones((frames, _CANDIDATES + 1)), np.full((frames, _CANDIDATES + 1), np.inf)
    energy = np.empty(frames)
    scratch = phase_buffer(reach, hop), aligned(reach, LANES), aligned(longest + 2, LANES)
    _propose(signal, span, max(2, shortest), *scratch, periods, costs, energy)
    quiet = _QUIET * energy.max() + 1e-9
    aperiodicity = costs + (quiet / (energy + quiet))[:, None]
    costs = aperiodicity + _LOW_OCTAVE * np.log2(periods / shortest)
    costs[:, -1] = _UNVOICED
    chosen = np.empty(frames, np.int64)
    _choose(np.log2(periods), costs, 10 / front_end.shift, np.empty(costs.shape, np.int64), chosen)
    f0 = rate / periods[np.arange(frames), chosen]
    return contour(f0, chosen < _CANDIDATES, 1 - aperiodicity.min(axis=1), front_end)


def contour(f0: np.ndarray, voiced: np.ndarray, strength: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """Log F0, joined by straight lines across unvoiced frames, and voicing: above 0.5 where voiced."""
    times = np.arange(len(f0))
    if voiced.any():
        log_f0 = np.interp(times, times[voiced], np.log(f0[voiced]))
    else:
        log_f0 = np.full(len(f0), math.log(front_end.min_f0 * front_end.max_f0) / 2)
    voicing = 0.51 * voiced + 0.49 * np.clip(strength, 0, 1)
    return np.column_stack([log_f0, voicing]).astype(np.float32)


@inline
def _differences(frames: np.ndarray, span: int, result: np.ndarray) -> None:
    """YIN's cumulative mean normalised difference for each lag. Row 0 gets the energy."""
    running = splat(1e-9)
    for lag in range(1, len(result)):
        begin = (len(frames) - span - lag) // 2  # every lag is centred on the same instant
        even, odd = splat(0), splat(0)
        for n in range(begin, begin + span - 1, 2):
            a = load(frames, n, 0) - load(frames, n + lag, 0)
            b = load(frames, n + 1, 0) - load(frames, n + 1 + lag, 0)
            even += a * a
            odd += b * b
        running += even + odd
        store(result, lag, 0, (even + odd) * lag / running)
    store(result, 0, 0, running)


@kernel
def _propose(
    signal: np.ndarray,
    span: int,
    shortest: int,
    phases: np.ndarray,
    frames: np.ndarray,
    differences: np.ndarray,
    periods: np.ndarray,
    costs: np.ndarray,
    energy: np.ndarray,
) -> None:
    """Keeps each frame's deepest dips, refined by a parabola."""
    for first in range(0, len(periods), LANES):
        gather(signal, first, phases, frames)
        _differences(frames, span, differences)
        for t in range(first, min(first + LANES, len(periods))):
            curve = differences[:, t - first]
            energy[t] = curve[0]
            for lag in range(shortest, len(curve) - 1):
                before, here, after = curve[lag - 1], curve[lag], curve[lag + 1]
                if here < 1 and before > here <= after:
                    step = 0.5 * (before - after) / (before - 2 * here + after)
                    depth = max(0.0, here - 0.25 * (before - after) * step)
                    worst = 0
                    for c in range(1, _CANDIDATES):
                        worst = c if costs[t, c] >= costs[t, worst] else worst
                    if depth + _LOW_OCTAVE < costs[t, worst]:
                        periods[t, worst], costs[t, worst] = lag + step, depth


@kernel
def _choose(
    octaves: np.ndarray, costs: np.ndarray, pace: float, back: np.ndarray, chosen: np.ndarray
) -> None:
    """The cheapest path through the candidates. Moves cost more at a faster `pace` of frames."""
    for t in range(1, len(costs)):
        for j in range(_CANDIDATES + 1):
            best = np.inf
            for i in range(_CANDIDATES + 1):
                if i < _CANDIDATES and j < _CANDIDATES:
                    move = _JUMP * abs(octaves[t, j] - octaves[t - 1, i])
                else:
                    move = _SWITCH * (i != j)
                if costs[t - 1, i] + pace * move < best:
                    best, back[t, j] = costs[t - 1, i] + pace * move, i
            costs[t, j] += best
    state = 0
    for j in range(1, _CANDIDATES + 1):
        state = j if costs[-1, j] < costs[-1, state] else state
    for t in range(len(costs) - 1, -1, -1):
        chosen[t], state = state, back[t, state]
