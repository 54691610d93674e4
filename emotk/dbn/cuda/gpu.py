"""The GPU's memory, launches and graphs. All work is queued in order on the default stream."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib.resources import files
from typing import Any

import cupy
import numpy as np

from emotk.dbn.cuda.blas import Blas
from emotk.dbn.device import Array, SgdSettings

_BLOCK, _WARP = 256, 32
_ALIGN = 32  # numbers in a row, so that each row starts on a cache line, as tensor cores like
_MAPPED = 2  # cudaHostAllocMapped
_MATRIX = np.dtype([("data", "u8"), ("rows", "i4"), ("columns", "i4"), ("stride", "i8")])  # as in kernels.cu


def source() -> str:
    return files(__package__).joinpath("kernels.cu").read_text()


class Gpu:
    sweep_columns = 8192

    def __init__(self) -> None:
        self.name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
        self._kernel = cache(cupy.RawModule(code=source(), options=("--std=c++17",)).get_function)
        self._blas, self._scratch = Blas(), cache(self.matrix)

    def columns(self, examples: int) -> int:
        return examples + -examples % _ALIGN

    def matrix(self, rows: int, columns: int) -> Array:
        return cupy.zeros((rows, self.columns(columns)), np.float32)[:, :columns]

    def put(self, values: np.ndarray) -> Array:
        """What would take over half of the free memory stays in pinned host memory, where kernels read it."""
        values = np.ascontiguousarray(values)
        if 2 * values.nbytes <= cupy.cuda.Device().mem_info[0] + cupy.get_default_memory_pool().free_bytes():
            return cupy.asarray(values)
        pinned = cupy.cuda.PinnedMemory(values.nbytes, _MAPPED)
        np.frombuffer(cupy.cuda.PinnedMemoryPointer(pinned, 0), values.dtype, values.size)[:] = values.ravel()
        memory = cupy.cuda.UnownedMemory(pinned.ptr, values.nbytes, pinned, cupy.cuda.Device().id)
        return cupy.ndarray(values.shape, values.dtype, cupy.cuda.MemoryPointer(memory, 0))

    def put_matrix(self, values: np.ndarray) -> Array:
        rows, columns = values.shape
        padded = np.zeros((rows, self.columns(columns)), np.float32)
        padded[:, :columns] = values
        return cupy.asarray(padded)[:, :columns]

    def get(self, values: Array) -> np.ndarray:
        return cupy.asnumpy(values)

    def run(self, step: Callable[[Array], None], places: np.ndarray, minibatches: Iterable[slice]) -> None:
        """The first step runs as it is, and compiles and allocates. Those of its size then replay one graph."""
        rows, graph, size = self.put(places), None, 0
        for span in minibatches:
            if graph and span.stop - span.start == size:
                graph.launch()
                continue
            step(rows[span])
            if not graph and 2 * span.stop <= len(rows):
                size = span.stop
                turns, minibatch = (cupy.zeros((size, rows.shape[1]), np.int64) for _ in range(2))
                self._kernel("advance")
                with cupy.cuda.Stream(non_blocking=True) as stream:
                    stream.begin_capture()
                    self._launch("advance", minibatch.size, rows, turns, minibatch, minibatch.size)
                    step(minibatch)
                    graph = stream.end_capture()

    def splice(self, frames: Array, places: Array, context: int, out: Array) -> None:
        if len(out) != context * frames.shape[1]:
            raise ValueError(f"{context} frames of {frames.shape[1]} dims do not make {len(out)} inputs")
        self._launch("splice", out.size, frames, places, len(places), context, out)

    def multiply(
        self,
        a: Array,
        b: Array,
        out: Array,
        finish: int,
        bias: Array = None,
        other: Array = None,
        places: Array = None,
    ) -> None:
        self._blas.multiply(a, b, out)
        self._launch("finish", out.size, out, finish, bias, out if other is None else other, places)

    def ascend(
        self, weights: Array, velocity: Array, h: Array, x: Array, scales: Array, sgd: SgdSettings
    ) -> None:
        scaled, examples = self._scratch(*h.shape), float(len(scales))
        self._launch(
            "scale", h.size, h, scales, examples, scaled
        )  # to about their own size, which float16 holds
        self._blas.multiply(scaled, x.T, velocity, sgd.rate / examples, sgd.momentum)
        self._launch("update", weights.size, weights, velocity, float(sgd.rate * sgd.cost))

    def ascend_bias(self, bias: Array, velocity: Array, h: Array, scales: Array, sgd: SgdSettings) -> None:
        self._launch("ascend_bias", _WARP * len(h), bias, velocity, h, scales, *map(float, sgd[:2]))

    def squared_error(self, a: Array, b: Array, examples: int, totals: Array) -> None:
        self._launch("squared_error", _WARP * len(a), a, b, examples, totals)

    def log_softmax(self, x: Array) -> None:
        self._launch("log_softmax", x.shape[1], x)

    def softmax_error(self, x: Array, places: Array, totals: Array) -> None:
        self._launch("softmax_error", len(places), x, places, len(places), totals)

    def _launch(self, name: str, threads: int, *arguments: Any) -> None:
        self._kernel(name)((-(-threads // _BLOCK),), (_BLOCK,), tuple(map(_argument, arguments)))


def _argument(value: Any) -> Any:
    """As C's int, float, null pointer or Matrix; any other array is a pointer."""
    if value is None:
        return np.uint64(0)
    if isinstance(value, int | float):
        return np.int32(value) if isinstance(value, int) else np.float32(value)
    if value.ndim == 2 and value.dtype == np.float32:
        return np.array([(value.data.ptr, *value.shape, value.strides[0] // 4)], _MATRIX)
    return value
