"""Matrix products on tensor cores, through a cuBLAS handle of emotk's own.

CuPy refuses its own cuBLAS calls while a graph is being captured. cuBLAS itself allows them, given a workspace.
"""

import ctypes
import threading
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from typing import Any

import cupy
from cuda.pathfinder import load_nvidia_dynamic_lib

_WORKSPACE = 32 << 20  # bytes, as NVIDIA advises for Hopper
_R_32F, _FAST_16F, _FAST_TF32, _DEFAULT_ALGORITHM = 0, 74, 77, -1  # from cublas_api.h


class Blas:
    """Operands and sums are float32. The factors are rounded to TF32, or before Ampere to float16."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)
        self._library.cublasGetStatusString.restype = ctypes.c_char_p
        self._precision = _FAST_TF32 if int(cupy.cuda.Device().compute_capability) >= 80 else _FAST_16F
        self._workspace, self._handle = cupy.zeros(_WORKSPACE, "u1"), c_void_p()
        self._stream: int | None = None
        self._turn = threading.Lock()  # decoding threads share the handle and its workspace
        self._call("cublasCreate_v2", byref(self._handle))

    def multiply(self, a: Any, b: Any, out: Any, alpha: float = 1.0, beta: float = 0.0) -> None:
        """out = alpha a @ b + beta out, on the current stream. To cuBLAS that is out' = b' a'."""
        if (len(a), *b.shape) != (len(out), a.shape[1], out.shape[1]):
            raise ValueError(f"{a.shape} times {b.shape} is not {out.shape}")
        with self._turn:
            if (stream := cupy.cuda.get_current_stream().ptr) != self._stream:
                self._call("cublasSetStream_v2", self._handle, c_void_p(stream))  # which drops the workspace
                self._call(
                    "cublasSetWorkspace_v2",
                    self._handle,
                    c_void_p(self._workspace.data.ptr),
                    c_size_t(_WORKSPACE),
                )
                self._stream = stream
            transposed = (int(factor.strides[1] != 4) for factor in (b, a))
            sizes = out.shape[1], len(out), len(b)
            operands = byref(c_float(alpha)), *_operand(b), *_operand(a), byref(c_float(beta)), *_operand(out)
            self._call(
                "cublasGemmEx",
                self._handle,
                *transposed,
                *sizes,
                *operands,
                self._precision,
                _DEFAULT_ALGORITHM,
            )

    def _call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise OSError(f"{name} failed: {self._library.cublasGetStatusString(status).decode()}.")


def _operand(matrix: Any) -> tuple[c_void_p, int, c_int]:
    return c_void_p(matrix.data.ptr), _R_32F, c_int(max(matrix.strides) // 4)
