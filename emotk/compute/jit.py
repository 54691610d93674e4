"""How emotk compiles kernels with numba."""

import fcntl
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

from emotk.compute.locks import locked

# Callers allocate all arrays, so kernels need neither numba's runtime nor reference counts. Of the
# fast-math flags only fused multiply-add is safe: the others break infinities or reorder sums.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}


@cache
def _last_edit(folder: Path) -> int:
    return max(path.stat().st_mtime_ns for path in folder.glob("*.py"))


class _KernelCache(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba watches only the kernel's own file. Callees live beside it or in this folder.
        folders = Path(self._py_func.__code__.co_filename).parent, Path(__file__).parent
        return super()._index_key(signature, codegen), max(map(_last_edit, folders))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, which finished machine code has no use for.
        with locked(self.cache_path, fcntl.LOCK_SH):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, data: Any) -> None:
        # Two processes that save at once could file different code under one name. A full disk only costs time.
        with locked(self.cache_path, fcntl.LOCK_EX), suppress(OSError):
            super().save_overload(signature, data)


def _cache_for(function: Callable[..., Any]) -> _KernelCache:
    """Where neither the package's folder nor the home is writable, a private temporary folder serves."""
    try:
        return _KernelCache(function)
    except RuntimeError:
        folder = Path(tempfile.gettempdir(), f"emotk-kernels-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        if (status := folder.lstat()).st_uid != os.getuid() or status.st_mode & 0o077:
            raise
        os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = str(folder)  # which librosa needs too
        return _KernelCache(function)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """A function that Python calls: compiled on first use, cached on disk, and free of the GIL."""
    compiled = numba.njit(**_OPTIONS | options, no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError, OSError):  # nowhere is writable, so each process compiles for itself
        compiled._cache = _cache_for(function)
    return compiled


def threaded(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel with a `prange` loop, for work too brief to hand to Python's threads."""
    return kernel(function, parallel=True)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only kernels call."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)
