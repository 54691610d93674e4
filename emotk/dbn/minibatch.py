"""The small kernels of a training step. Matrices are units by examples, and come from `Cpu.matrix`."""

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import LANES, Lanes, exp, load, log, maximum, prefetch, splat, store, transpose


@kernel
def splice(
    frames: np.ndarray, places: np.ndarray, context: int, windows: np.ndarray, out: np.ndarray
) -> None:
    """Column n of `out` is the window about frame places[n, 0], kept from places[n, 1] to places[n, 2]."""
    dims = frames.shape[1]
    for first in range(0, out.shape[1], LANES):
        for lane in range(LANES):
            centre, least, most, _ = places[min(first + lane, len(places) - 1)]
            coming = places[min(first + lane + 2, len(places) - 1), 0] - context // 2
            for ahead in range(0, context * dims, LANES):
                prefetch(frames, coming, ahead)
            for k in range(context):
                t = min(max(centre + k - context // 2, least), most)
                if dims < LANES:
                    for d in range(dims):
                        windows[lane, k * dims + d] = frames[t, d]
                else:
                    for step in range(0, dims, LANES):
                        d = min(step, dims - LANES)
                        store(windows, lane, k * dims + d, load(frames, t, d))
        for unit in range(0, len(out), LANES):
            transpose(windows, 0, unit, out, unit, first)


@inline
def _total(x: Lanes, spare: np.ndarray) -> float:
    store(spare, 0, 0, x)
    total = 0.0
    for lane in range(LANES):
        total += spare[0, lane]
    return total


@kernel
def ascend_bias(
    bias: np.ndarray,
    velocity: np.ndarray,
    h: np.ndarray,
    scales: np.ndarray,
    rate: float,
    momentum: float,
    spare: np.ndarray,
) -> None:
    for unit in range(len(bias)):
        gradient = splat(0)
        for example in range(0, h.shape[1], LANES):
            gradient += load(h, unit, example) * load(scales, 0, example)
        velocity[unit] = momentum * velocity[unit] + rate * _total(gradient, spare)
        bias[unit] += velocity[unit]


@kernel
def squared_error(a: np.ndarray, b: np.ndarray, count: int, spare: np.ndarray, total: np.ndarray) -> None:
    for first in range(0, count, LANES):
        squares = splat(0)
        for unit in range(len(a)):
            difference = load(a, unit, first) - load(b, unit, first)
            squares += difference * difference
        store(spare, 0, 0, squares)
        for lane in range(min(LANES, count - first)):
            total[0] += spare[0, lane]


@kernel
def log_softmax(x: np.ndarray) -> None:
    for first in range(0, x.shape[1], LANES):
        top, total = splat(-np.inf), splat(0)
        for unit in range(len(x)):
            top = maximum(top, load(x, unit, first))
        for unit in range(len(x)):
            total += exp(maximum(load(x, unit, first) - top, -80))
        top += log(total)
        for unit in range(len(x)):
            store(x, unit, first, load(x, unit, first) - top)


@kernel
def softmax_error(x: np.ndarray, targets: np.ndarray, total: np.ndarray) -> None:
    for example in range(len(targets)):
        total[0] -= x[targets[example], example]
    for unit in range(len(x)):
        for first in range(0, x.shape[1], LANES):
            store(x, unit, first, 0 - exp(maximum(load(x, unit, first), -30)))
    for example in range(len(targets)):
        x[targets[example], example] += 1
