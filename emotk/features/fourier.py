"""The real FFT of sixteen frames at once, one in each lane.

Library FFTs vectorise within one transform, which at 512 points is several times slower.
F real samples are packed as F/2 complex ones; a row of the buffer is [real lanes, imaginary lanes].
"""

from typing import NamedTuple

import numpy as np

from emotk.compute.jit import inline
from emotk.compute.lanes import LANES, Lanes, load, splat, store

Complex = tuple[Lanes, Lanes]


class Plan(NamedTuple):
    order: np.ndarray  # (F/2,) bit reversal
    cos: np.ndarray  # (F/2,) the real and imaginary parts of exp(-2 pi i k / F)
    sin: np.ndarray


def plan(size: int) -> Plan:
    order = np.zeros(1, np.int64)
    while len(order) < size // 2:
        order = np.concatenate([2 * order, 2 * order + 1])
    angles = -2 * np.pi * np.arange(size // 2) / size
    return Plan(order, np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32))


@inline
def _get(buffer: np.ndarray, row: int) -> Complex:
    return load(buffer, row, 0), load(buffer, row, LANES)


@inline
def _put(buffer: np.ndarray, row: int, z: Complex) -> None:
    store(buffer, row, 0, z[0])
    store(buffer, row, LANES, z[1])


@inline
def _sample(frames: np.ndarray, n: int) -> Complex:
    re = load(frames, 2 * n, 0) if 2 * n < len(frames) else splat(0)
    return re, load(frames, 2 * n + 1, 0) if 2 * n + 1 < len(frames) else splat(0)


@inline
def _butterfly(a: Complex, b: Complex, cos: float, sin: float) -> tuple[Complex, Complex]:
    re, im = b[0] * cos - b[1] * sin, b[0] * sin + b[1] * cos
    return (a[0] + re, a[1] + im), (a[0] - re, a[1] - im)


@inline
def _two_stages(
    plan: Plan, z: tuple[Complex, ...], turn: int, buffer: np.ndarray, row: int, span: int
) -> None:
    """Four values stay in registers for both, which halves the traffic to the cache."""
    a, b = _butterfly(z[0], z[1], plan.cos[2 * turn], plan.sin[2 * turn])
    c, d = _butterfly(z[2], z[3], plan.cos[2 * turn], plan.sin[2 * turn])
    a, c = _butterfly(a, c, plan.cos[turn], plan.sin[turn])
    b, d = _butterfly(b, d, plan.sin[turn], -plan.cos[turn])
    _put(buffer, row, a)
    _put(buffer, row + span, b)
    _put(buffer, row + 2 * span, c)
    _put(buffer, row + 3 * span, d)


@inline
def transform(plan: Plan, frames: np.ndarray, buffer: np.ndarray) -> None:
    """Decimation in time of the zero-padded frames. F is 8 or more."""
    half, order, span = len(buffer), plan.order, 4
    for row in range(0, half, 4):
        first = _sample(frames, order[row]), _sample(frames, order[row + 1])
        second = _sample(frames, order[row + 2]), _sample(frames, order[row + 3])
        _two_stages(plan, (first[0], first[1], second[0], second[1]), 0, buffer, row, 1)
    while 4 * span <= half:
        stride = half // (2 * span)
        for block in range(0, half, 4 * span):
            for k in range(span):
                a, b, c, d = block + k, block + k + span, block + k + 2 * span, block + k + 3 * span
                z = _get(buffer, a), _get(buffer, b), _get(buffer, c), _get(buffer, d)
                _two_stages(plan, z, k * stride, buffer, a, span)
        span *= 4
    for k in range(span if span < half else 0):
        low, high = _butterfly(_get(buffer, k), _get(buffer, k + span), plan.cos[2 * k], plan.sin[2 * k])
        _put(buffer, k, low)
        _put(buffer, k + span, high)


@inline
def power(plan: Plan, buffer: np.ndarray, k: int) -> Lanes:
    """|X_k|^2 for 0 < k < F/2, from the spectra of the even and the odd samples."""
    a_re, a_im = _get(buffer, k)
    b_re, b_im = _get(buffer, len(buffer) - k)
    odd_re, odd_im = a_im + b_im, b_re - a_re
    re = a_re + b_re + odd_re * plan.cos[k] - odd_im * plan.sin[k]
    im = a_im - b_im + odd_re * plan.sin[k] + odd_im * plan.cos[k]
    return (re * re + im * im) * 0.25
