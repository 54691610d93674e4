"""Perceptual linear prediction, as in HTK: cepstra of an all-pole model of the auditory spectrum."""

from collections.abc import Sequence

import numpy as np

from emotk.compute.jit import kernel
from emotk.compute.shards import Joined
from emotk.features import mel
from emotk.features.frontend import FrontEnd


def statics(signals: Sequence[np.ndarray], front_end: FrontEnd, qualifiers: str) -> Joined:
    """The cepstra, then c0 (the log gain) and energy if asked for."""
    bands, offsets = mel.statics(signals, front_end, "FBANK", "E")
    squares, filters = mel.centres(front_end) ** 2, front_end.filters
    loudness = (squares / (squares + 1.6e5)) ** 2 * (squares + 1.44e6) / (squares + 9.61e6)
    spectrum = np.exp(front_end.compression * (bands[:, :-1] + np.log(loudness)))
    # The inverse DFT of the spectrum, with both its end values repeated.
    cosines = np.cos(
        np.pi * np.outer(np.arange(filters + 2), np.arange(front_end.lpc_order + 1)) / (filters + 1)
    )
    inverse = 2 * cosines[1:-1]
    inverse[[0, -1]] += cosines[[0, -1]]
    cepstra = np.empty((len(bands), front_end.cepstra + 1))
    scratch = np.empty((2, max(front_end.lpc_order, front_end.cepstra) + 1))
    _cepstra(spectrum @ inverse / (2 * filters + 2), scratch, cepstra)
    columns = [cepstra[:, 1:] * mel.liftering(front_end)]
    if "0" in qualifiers:
        columns.append(cepstra[:, :1])
    if "E" in qualifiers:
        columns.append(bands[:, -1:])
    return Joined(np.hstack(columns, dtype=np.float32), offsets)


@kernel
def _cepstra(autocorrelations: np.ndarray, scratch: np.ndarray, cepstra: np.ndarray) -> None:
    """Levinson's recursion for the predictor a, and then c_n = -a_n - sum of (n - i) a_i c_n-i / n."""
    a, old = scratch[0], scratch[1]
    for t in range(len(cepstra)):
        r, c, error = autocorrelations[t], cepstra[t], autocorrelations[t, 0]
        for i in range(len(a)):
            a[i] = 0
        for order in range(1, len(r)):
            reflection = r[order]
            for i in range(1, order):
                reflection += a[i] * r[order - i]
                old[i] = a[i]
            reflection /= error
            error *= 1 - reflection * reflection
            a[order] = -reflection
            for i in range(1, order):
                a[i] = old[i] - reflection * old[order - i]
        c[0] = np.log(error)
        for n in range(1, len(c)):
            total = 0.0
            for i in range(1, n):
                total += (n - i) * a[i] * c[n - i]
            c[n] = -a[n] - total / n
