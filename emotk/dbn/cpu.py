"""The processor as a `Device`."""

from collections.abc import Callable, Iterable
from functools import cache

import numba
import numpy as np

from emotk.compute.lanes import LANES, WIDE, aligned, padded
from emotk.compute.shards import usable_cores
from emotk.compute.throttle import Throttle
from emotk.compute.tile import ROWS
from emotk.dbn import minibatch, products
from emotk.dbn.device import SgdSettings
from emotk.dbn.pairing import TERMS, Words

_WORTH_A_THREAD = 1 << 20  # multiplications
_EDGE = max(WIDE, TERMS)  # kernels work on so many rows or columns at a time
_NO_BIAS = np.zeros(1, np.float32)


class Cpu:
    """Its scratch memory makes it one thread's own."""

    name = "the CPU"
    sweep_columns = 128

    def __init__(self, jobs: int | None = None, *, bfloat16: bool = False) -> None:
        self.bfloat16 = bfloat16
        self._throttle = Throttle(min(jobs or usable_cores(), numba.config.NUMBA_NUM_THREADS))
        self._scratch = cache(_zeros)
        self._words = cache(_words)

    def columns(self, examples: int) -> int:
        return padded(examples, _EDGE if self.bfloat16 else WIDE)

    def matrix(self, rows: int, columns: int) -> np.ndarray:
        return _with_margins(1, rows, columns)[0]

    def put(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values)

    def put_matrix(self, values: np.ndarray) -> np.ndarray:
        matrix = self.matrix(*values.shape)
        matrix[:] = values
        return matrix

    def get(self, values: np.ndarray) -> np.ndarray:
        return values.copy()

    def run(
        self, step: Callable[[np.ndarray], None], places: np.ndarray, minibatches: Iterable[slice]
    ) -> None:
        for span in minibatches:
            step(places[span])

    def splice(self, frames: np.ndarray, places: np.ndarray, context: int, out: np.ndarray) -> None:
        if len(out) != context * frames.shape[1]:
            raise ValueError(f"{context} frames of {frames.shape[1]} dims do not make {len(out)} inputs")
        minibatch.splice(frames, places, context, self._scratch(LANES, padded(len(out))), out)

    def multiply(
        self,
        a: np.ndarray,
        b: np.ndarray,
        out: np.ndarray,
        finish: int,
        bias: np.ndarray | None = None,
        other: np.ndarray | None = None,
        places: np.ndarray | None = None,
    ) -> None:
        if (len(a), *b.shape) != (len(out), a.shape[1], out.shape[1]):
            raise ValueError(f"{a.shape} times {b.shape} is not {out.shape}")
        threads = self._threads(a.size * b.shape[1])
        words = None
        if self.bfloat16:
            left, right = (products.BLOCK, products.DEPTH), (products.DEPTH, padded(b.shape[1], WIDE))
            words = self._words(threads, left, right, transposed=a.strides[1] != a.itemsize)
        operands = (
            a,
            b,
            _NO_BIAS if bias is None else bias,
            finish,
            0 if places is None else int(places[0, -1]),
            out if other is None else other,
            out,
            self._scratch(threads, ROWS, WIDE),
            words,
        )
        if threads > 1:
            products.multiply(*operands)
        else:
            products.multiply_part(*operands, 0)

    def ascend(
        self,
        weights: np.ndarray,
        velocity: np.ndarray,
        h: np.ndarray,
        x: np.ndarray,
        scales: np.ndarray,
        sgd: SgdSettings,
    ) -> None:
        threads = self._threads(weights.size * len(scales))
        panel_rows = products.PANEL // WIDE * len(scales)
        scratch = self._scratch(threads, ROWS + panel_rows, WIDE)
        words = None
        if self.bfloat16:
            words = self._words(threads, (len(h), len(scales) // 2), (panel_rows, WIDE), transposed=False)
        operands = weights, velocity, h, x, scales, *map(float, sgd), scratch, words
        if threads > 1:
            products.ascend(*operands)
        else:
            products.ascend_part(*operands, 0)

    def ascend_bias(
        self, bias: np.ndarray, velocity: np.ndarray, h: np.ndarray, scales: np.ndarray, sgd: SgdSettings
    ) -> None:
        minibatch.ascend_bias(
            bias, velocity, h, scales[None], float(sgd.rate), float(sgd.momentum), self._scratch(1, LANES)
        )

    def squared_error(self, a: np.ndarray, b: np.ndarray, examples: int, totals: np.ndarray) -> None:
        minibatch.squared_error(a, b, examples, self._scratch(1, LANES), totals)

    def log_softmax(self, x: np.ndarray) -> None:
        minibatch.log_softmax(x)

    def softmax_error(self, x: np.ndarray, places: np.ndarray, totals: np.ndarray) -> None:
        minibatch.softmax_error(x, places[:, -1], totals)

    def _threads(self, multiplications: int) -> int:
        return max(1, min(self._throttle.threads(), multiplications // _WORTH_A_THREAD))


def _with_margins(count: int, rows: int, columns: int) -> np.ndarray:
    """Matrices with margins of zeros, since kernels run over the edges.

    An odd number of cache lines from row to row spreads a column over the whole cache.
    """
    whole = _zeros(count, padded(rows, _EDGE) + ROWS, padded(columns, _EDGE) + LANES)
    return whole[:, :rows, :columns]


def _words(threads: int, left: tuple[int, int], right: tuple[int, int], *, transposed: bool) -> Words:
    lefts = (
        _with_margins(threads, *left[::-1]).swapaxes(1, 2) if transposed else _with_margins(threads, *left)
    )
    return Words(lefts.view(np.uint32), _with_margins(threads, *right).view(np.uint32))


def _zeros(*shape: int) -> np.ndarray:
    array = aligned(*shape)
    array.fill(0)
    return array
