"""Frames under every Gaussian: one matrix product with [x, x^2, 1], and a log-sum-exp over each mixture.

Both are done on a strip of WIDE frames at a time, so a mixture is summed while its products are in the nearest cache.
"""

from typing import NamedTuple

import numpy as np

from emotk.compute.jit import inline, kernel
from emotk.compute.lanes import (
    LANES,
    WIDE,
    aligned,
    exp,
    load,
    load_wide,
    log,
    maximum,
    padded,
    splat,
    splat_wide,
    store,
    transpose,
)
from emotk.compute.tile import ROWS, multiply_tile


class Evaluation(NamedTuple):
    """T frames under P mixtures of M Gaussians. T and W are padded to whole lanes."""

    powers: np.ndarray  # (T, W) [x, x^2, 1] about the centre
    width: int  # 2D + 1
    densities: np.ndarray  # (PM, T) weighted densities, relative to the largest in each mixture
    totals: np.ndarray  # (P, T) their sums
    log_likelihoods: np.ndarray  # (P, T)


def with_margin(rows: np.ndarray) -> np.ndarray:
    """A projection for `evaluate`, whose last tile runs over the end."""
    return np.pad(rows.astype(np.float32), ((0, ROWS), (0, 0)))[: len(rows)]


def evaluate(
    frames: np.ndarray, centre: np.ndarray, projection: np.ndarray, mixtures: int, *, keep: bool
) -> Evaluation:
    """Unless it is to `keep` them, all arrays but the log-likelihoods hold only the last strip."""
    gaussians, width = projection.shape
    length = padded(len(frames), WIDE)
    kept = length if keep else WIDE
    found = Evaluation(
        powers=aligned(kept, padded(width)),
        width=width,
        densities=aligned(gaussians + ROWS, kept)[:gaussians],
        totals=aligned(mixtures, kept),
        log_likelihoods=aligned(mixtures, length),
    )
    frames, centre = np.ascontiguousarray(frames, np.float32), centre[None].astype(np.float32)
    _evaluate(frames, centre, projection, aligned(padded(width), WIDE), found)
    return found


@kernel
def _evaluate(
    frames: np.ndarray, centre: np.ndarray, projection: np.ndarray, panel: np.ndarray, found: Evaluation
) -> None:
    powers, _, densities, totals, log_likelihoods = found
    size = len(densities) // len(totals)
    for begin in range(0, len(frames), WIDE):
        place = begin % len(powers)
        _powers(frames[begin : begin + WIDE], centre, powers[place : place + WIDE])
        for t in range(0, WIDE, LANES):
            for term in range(0, len(panel), LANES):
                transpose(powers, place + t, term, panel, term, t)
        done = 0  # Gaussians multiplied
        for p in range(len(totals)):
            while done < (p + 1) * size:
                tile = densities[done:, place:]
                if tile.strides[1] == 4:  # always so, but the compiler has to see it
                    multiply_tile(projection, done, panel, 0, tile, tile, False)
                done += ROWS
            _mix(densities[p * size : (p + 1) * size], place, totals[p:], log_likelihoods[p:], begin)


@inline
def _powers(frames: np.ndarray, centre: np.ndarray, powers: np.ndarray) -> None:
    length, dims = frames.shape
    for t in range(length):
        store(powers, t, powers.shape[1] - LANES, splat(0))
        if dims < LANES:
            for d in range(dims):
                x = frames[t, d] - centre[0, d]
                powers[t, d], powers[t, dims + d] = x, x * x
        else:
            for step in range(0, dims, LANES):
                d = min(step, dims - LANES)  # the last lanes overlap the ones before
                xs = load(frames, t, d) - load(centre, 0, d)
                store(powers, t, d, xs)
                store(powers, t, dims + d, xs * xs)
        powers[t, 2 * dims] = 1
    for t in range(length, len(powers)):
        for d in range(powers.shape[1]):
            powers[t, d] = 0


@inline
def _mix(
    densities: np.ndarray, place: int, totals: np.ndarray, log_likelihoods: np.ndarray, begin: int
) -> None:
    """Log-sum-exp over a mixture's rows, which it leaves holding the terms of the sum."""
    top, total = splat_wide(-np.inf), splat_wide(0)
    for g in range(len(densities)):
        top = maximum(top, load_wide(densities, g, place))
    for g in range(len(densities)):
        # Stopping at e^-40 keeps denormal numbers, which are slow, out of the statistics.
        term = exp(maximum(load_wide(densities, g, place) - top, -40))
        store(densities, g, place, term)
        total += term
    store(totals, 0, place, total)
    store(log_likelihoods, 0, begin, top + log(total))
