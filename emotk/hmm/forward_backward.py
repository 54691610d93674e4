"""State and arc posteriors.

One scale per frame loses any path that falls 700 nats behind, even if it is the only legal one, and
logarithms cost an exp per arc. So each forward probability is kept as mantissa x 2^exponent, with
an exponent of its own, and also as a level relative to the frame's largest. Sums use the levels unless
they come out too small. The backward sweep shares each state's posterior among the arcs that fed it;
posteriors add up to one, so it needs no scaling.
"""

import math
from typing import NamedTuple

import numpy as np

from emotk.compute.binary import power_of_two, split
from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import exp_near_zero
from emotk.hmm.graph import Arcs, Graph, by_emission

_NEVER = -1e300  # the exponent of probability zero
_NEGLIGIBLE = 1e-10  # smaller posteriors are dropped
_SOUND = 1e-200  # a sum of levels above this has lost nothing that matters to underflow
_MANTISSA, _EXPONENT, _LEVEL, _INFLOW = range(4)  # what alpha holds of each frame and state
_LN2 = math.log(2)


class Posteriors(NamedTuple):
    log_likelihoods: np.ndarray  # (U,) -inf for an utterance with no path, which adds to nothing below
    occupancy: np.ndarray  # (T, P) the probability that each emission made each frame
    counts: np.ndarray  # (S + 1, S + 1) how often each arc is expected to be taken


def forward_backward(graph: Graph, log_emissions: np.ndarray, offsets: np.ndarray) -> Posteriors:
    """Posteriors for U utterances that lie end to end in the (T, P) `log_emissions`."""
    emitted = by_emission(graph, log_emissions, offsets)
    size = len(graph.probabilities)
    longest = np.diff(offsets).max()
    alpha, b = np.empty((longest + 1, size, 4)), np.empty((2, len(emitted), longest))
    totals, occupancy, counts = np.empty(len(offsets) - 1), np.zeros_like(emitted), np.zeros((size, size))
    _sweep(graph.arcs, emitted, offsets, b, alpha, np.empty((2, size)), totals, occupancy, counts)
    return Posteriors(totals, occupancy.T, counts)


@inline
def _along(arcs: Arcs, alpha: np.ndarray, t: int, arc: int, exponent: float) -> float:
    """alpha_t(i) a_ij, in units of 2^exponent."""
    i = arcs.source[arc]
    return alpha[t, i, _MANTISSA] * arcs.probability[arc] * power_of_two(alpha[t, i, _EXPONENT] - exponent)


@inline
def _exact_inflow(arcs: Arcs, alpha: np.ndarray, t: int, j: int) -> tuple[float, float]:
    first, stop = arcs.first[j], arcs.first[j + 1]
    mass, exponent = 0.0, _NEVER
    for arc in range(first, stop):
        exponent = max(exponent, alpha[t, arcs.source[arc], _EXPONENT])
    for arc in range(first, stop):
        mass += _along(arcs, alpha, t, arc, exponent)
    return mass, exponent


@inline
def _inflow(arcs: Arcs, alpha: np.ndarray, t: int, j: int, top: float) -> tuple[float, float]:
    """The sum over i of alpha_t(i) a_ij, as (mass, exponent), given the exponent of the frame's levels."""
    mass = 0.0
    for arc in range(arcs.first[j], arcs.first[j + 1]):
        mass += alpha[t, arcs.source[arc], _LEVEL] * arcs.probability[arc]
    alpha[t, j, _INFLOW] = mass
    return (mass, top) if mass > _SOUND else _exact_inflow(arcs, alpha, t, j)


@inline
def _set(alpha: np.ndarray, t: int, j: int, possible: bool, mantissa: float, exponent: float) -> None:
    alpha[t, j, _MANTISSA] = alpha[t, j, _LEVEL] = mantissa if possible else 0.0
    alpha[t, j, _EXPONENT] = exponent if possible else _NEVER


@inline
def _exponentiate(emitted: np.ndarray, mantissas: np.ndarray, exponents: np.ndarray) -> None:
    """e^emitted = mantissa x 2^exponent. Outside the recursion, this runs on several frames at once."""
    for t in range(len(emitted)):
        bits = emitted[t] * (1 / _LN2)
        exponents[t] = np.rint(bits)
        mantissas[t] = exp_near_zero((bits - exponents[t]) * _LN2) if bits > _NEVER else 0.0


@inline
def _forward(arcs: Arcs, b: np.ndarray, frames: int, alpha: np.ndarray) -> float:
    """Fills alpha[t] for t frames emitted, and returns the log-likelihood."""
    outside, top = len(arcs.emission), 0.0
    for j in range(outside + 1):
        _set(alpha, 0, j, j == outside, 1.0, 0.0)
    for t in range(frames):
        largest = _NEVER
        for j in range(outside):
            mass, exponent = _inflow(arcs, alpha, t, j, top)
            mass *= b[_MANTISSA, arcs.emission[j], t]
            mantissa, carry = split(mass)
            _set(alpha, t + 1, j, mass > 0, mantissa, exponent + b[_EXPONENT, arcs.emission[j], t] + carry)
            largest = max(largest, alpha[t + 1, j, _EXPONENT])
        _set(alpha, t + 1, outside, False, 0.0, 0.0)
        top = largest
        for j in range(outside):
            lag = alpha[t + 1, j, _EXPONENT] - top
            alpha[t + 1, j, _LEVEL] *= power_of_two(lag) if lag > -900 else 0.0  # no denormal products
    mass, exponent = _inflow(arcs, alpha, frames, outside, top)
    return math.log(mass) + exponent * _LN2 if mass > 0 else -np.inf


@inline
def _backward(
    arcs: Arcs,
    alpha: np.ndarray,
    begin: int,
    frames: int,
    gamma: np.ndarray,
    occupancy: np.ndarray,
    counts: np.ndarray,
) -> None:
    """xi_t(i, j) = gamma_t+1(j) alpha_t(i) a_ij / inflow_t(j), and gamma_t(i) is its sum over j."""
    outside = len(arcs.emission)
    for j in range(outside + 1):
        gamma[0, j], gamma[1, j] = j == outside, 0.0
    for step in range(frames + 1):
        t, later, earlier = frames - step, step & 1, ~step & 1
        for j in range(outside + 1):
            posterior, gamma[later, j] = gamma[later, j], 0.0
            if posterior < _NEGLIGIBLE:
                continue
            if j < outside:
                occupancy[arcs.emission[j], begin + t] += posterior
            sound = alpha[t, j, _INFLOW] > _SOUND
            mass, exponent = (alpha[t, j, _INFLOW], 0.0) if sound else _exact_inflow(arcs, alpha, t, j)
            share = posterior / mass
            for arc in range(arcs.first[j], arcs.first[j + 1]):
                i = arcs.source[arc]
                flow = (
                    alpha[t, i, _LEVEL] * arcs.probability[arc]
                    if sound
                    else _along(arcs, alpha, t, arc, exponent)
                )
                gamma[earlier, i] += share * flow
                counts[i, j] += share * flow


@kernel
def _sweep(
    arcs: Arcs,
    emitted: np.ndarray,
    offsets: np.ndarray,
    b: np.ndarray,
    alpha: np.ndarray,
    gamma: np.ndarray,
    totals: np.ndarray,
    occupancy: np.ndarray,
    counts: np.ndarray,
) -> None:
    for u in range(len(totals)):
        begin, frames = offsets[u], offsets[u + 1] - offsets[u]
        for p in range(len(emitted)):
            _exponentiate(emitted[p, begin : begin + frames], b[_MANTISSA, p], b[_EXPONENT, p])
        totals[u] = _forward(arcs, b, frames, alpha)
        if totals[u] > -np.inf:
            _backward(arcs, alpha, begin, frames, gamma, occupancy, counts)
