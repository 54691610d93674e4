"""How emotk compiles kernels with numba."""

import fcntl
import inspect
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from emotk.compute.locks import locked

# Callers allocate all arrays, so kernels need neither numba's runtime nor reference counts. Of the
# fast-math flags only fused multiply-add is safe: the others break infinities or reorder sums.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
# The private methods of numba's cache that emotk calls or overrides. Each takes self and two arguments.
_CACHE_METHODS = "_index_key", "_load_overload", "load_overload", "save_overload"


@cache
def _last_edit(folder: Path) -> int:
    return max(path.stat().st_mtime_ns for path in folder.glob("*.py"))


@cache
def _kernel_cache_class() -> type | None:
    """A quicker and safer cache than numba's ordinary one; None if numba's private interface has changed."""
    try:
        from numba.core.caching import FunctionCache

        for name in _CACHE_METHODS:
            if len(inspect.signature(getattr(FunctionCache, name)).parameters) != 3:
                return None
        if not hasattr(FunctionCache, "cache_path"):
            return None
    except (ImportError, AttributeError):
        return None

    class KernelCache(FunctionCache):
        def __init__(self, function: Callable[..., Any]) -> None:
            super().__init__(function)
            self.source_folders = Path(function.__code__.co_filename).parent, Path(__file__).parent

        def _index_key(self, signature: Any, codegen: Any) -> Any:
            # numba watches only the kernel's own file. Callees live beside it or in this folder.
            return super()._index_key(signature, codegen), max(map(_last_edit, self.source_folders))

        def load_overload(self, signature: Any, context: Any) -> Any:
            # numba would first import its whole compiler, which finished machine code has no use for.
            with locked(self.cache_path, fcntl.LOCK_SH):
                return self._load_overload(signature, context)

        def save_overload(self, signature: Any, data: Any) -> None:
            # Two processes that save at once could file different code under one name. A full disk only costs time.
            with locked(self.cache_path, fcntl.LOCK_EX), suppress(OSError):
                super().save_overload(signature, data)

    return KernelCache


def _enable_cache(compiled: Any) -> None:
    """Raises RuntimeError if numba finds no folder to write in."""
    compiled.enable_caching()
    cache_class = _kernel_cache_class()
    if cache_class and type(getattr(compiled, "_cache", None)) is cache_class.__base__:
        with suppress(TypeError):  # its constructor has changed
            compiled._cache = cache_class(compiled.py_func)


def _cache_in_temporary_folder() -> None:
    folder = Path(tempfile.gettempdir(), f"emotk-kernels-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = str(folder)  # which librosa needs too


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """A function that Python calls: compiled on first use, cached on disk, and free of the GIL."""
    compiled = numba.njit(**_OPTIONS | options, no_cfunc_wrapper=True)(function)
    if numba.config.DISABLE_JIT:
        return compiled
    # Before a first call numba would search every installed package for extensions, of which kernels use none.
    compiled._compilation_chain_init_hook = lambda: None
    with suppress(RuntimeError, OSError):  # nowhere is writable, so each process compiles for itself
        try:
            _enable_cache(compiled)
        except RuntimeError:  # neither the package's folder nor the home is writable
            _cache_in_temporary_folder()
            _enable_cache(compiled)
    return compiled


def threaded(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel with a `prange` loop, for work too brief to hand to Python's threads."""
    return kernel(function, parallel=True)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only kernels call."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)
