"""Kernels are cached whether or not numba's private cache interface is as emotk expects."""

import numpy as np
import pytest
from numba.core import caching

from emotk.compute import jit


def double(values):
    for n in range(len(values)):
        values[n] *= 2


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    jit._kernel_cache_class.cache_clear()
    yield tmp_path
    jit._kernel_cache_class.cache_clear()


def rename_a_method(monkeypatch):
    load = caching.Cache._load_overload
    monkeypatch.delattr(caching.Cache, "_load_overload")
    monkeypatch.setattr(caching.Cache, "load_overload", lambda self, *arguments: load(self, *arguments))


def add_a_parameter(monkeypatch):
    key = caching.Cache._index_key
    monkeypatch.setattr(caching.Cache, "_index_key", lambda self, a, b, new=None: key(self, a, b))


def remove_the_class(monkeypatch):
    monkeypatch.delattr(caching, "FunctionCache")


@pytest.mark.parametrize("change", [None, rename_a_method, add_a_parameter, remove_the_class])
def test_a_kernel_is_compiled_once(cache_folder, monkeypatch, change):
    if change:
        change(monkeypatch)
    values, first, second = np.ones(3), jit.kernel(double), jit.kernel(double)
    first(values)
    second(values)
    assert list(values) == [4, 4, 4] and list(cache_folder.rglob("*.nbc"))
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)
    if change:
        assert type(second._cache).__name__ == "FunctionCache"
