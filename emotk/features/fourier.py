"""The real FFT of sixteen frames at once, one in each lane.

Library FFTs vectorise within one transform, which at 512 points is several times slower.
F real samples are packed as F/2 complex ones; a row of the buffer is [real lanes, imaginary lanes].
"""

from typing import NamedTuple

import numpy as np

from emotk.compute.jit import inline
from emotk.compute.lanes import LANES, Lanes, load, splat, store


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
def transform(plan: Plan, frames: np.ndarray, buffer: np.ndarray) -> None:
    """Radix-2 decimation in time of the zero-padded frames."""
    half = len(buffer)
    for n in range(half):
        for part in range(2):
            sample = load(frames, 2 * n + part, 0) if 2 * n + part < len(frames) else splat(0)
            store(buffer, plan.order[n], part * LANES, sample)
    span = 1
    while span < half:
        stride = half // span
        for block in range(0, half, 2 * span):
            for k in range(span):
                c, s = plan.cos[k * stride], plan.sin[k * stride]
                a, b = block + k, block + k + span
                a_re, a_im = load(buffer, a, 0), load(buffer, a, LANES)
                b_re, b_im = load(buffer, b, 0), load(buffer, b, LANES)
                b_re, b_im = b_re * c - b_im * s, b_re * s + b_im * c
                store(buffer, a, 0, a_re + b_re)
                store(buffer, a, LANES, a_im + b_im)
                store(buffer, b, 0, a_re - b_re)
                store(buffer, b, LANES, a_im - b_im)
        span *= 2


@inline
def power(plan: Plan, buffer: np.ndarray, k: int) -> Lanes:
    """|X_k|^2 for 0 < k < F/2, from the spectra of the even and the odd samples."""
    a_re, a_im = load(buffer, k, 0), load(buffer, k, LANES)
    b_re, b_im = load(buffer, len(buffer) - k, 0), load(buffer, len(buffer) - k, LANES)
    odd_re, odd_im = a_im + b_im, b_re - a_re
    re = a_re + b_re + odd_re * plan.cos[k] - odd_im * plan.sin[k]
    im = a_im - b_im + odd_re * plan.sin[k] + odd_im * plan.cos[k]
    return (re * re + im * im) * 0.25
