"""Work is cut into shards that do not depend on the number of threads, and results come back in order."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from emotk.compute import cluster
from emotk.compute.subtasks import sharing_pool

Shard = TypeVar("Shard")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of some runs starts when they lie end to end, and where the last one stops."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


class Joined(NamedTuple):
    """Arrays end to end."""

    values: np.ndarray
    offsets: np.ndarray

    def pieces(self) -> list[np.ndarray]:
        return [self.values[begin:end] for begin, end in pairwise(self.offsets.tolist())]


def join(arrays: Sequence[np.ndarray], dtype: type | None = None) -> Joined:
    values = (
        np.ascontiguousarray(arrays[0], dtype) if len(arrays) == 1 else np.concatenate(arrays, dtype=dtype)
    )
    return Joined(values, offsets_of(np.array([len(array) for array in arrays])))


def runs(sizes: np.ndarray, budget: int) -> list[np.ndarray]:
    """The indices of `sizes` in consecutive runs, each adding up to about `budget`."""
    bins = offsets_of(sizes)[:-1] // budget
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(bins)) + 1) if len(sizes) else []


def map_shards(
    work: Callable[[Shard], Result], shards: Iterable[Shard], jobs: int | None
) -> Iterator[Result]:
    """`map` on threads or on the current cluster, with only a few results waiting at a time.

    `work` changes nothing outside itself, and BLAS has one thread inside it.
    """
    if remote := cluster.current():
        yield from _in_order(remote.submitter(work), shards, 4 * remote.threads)
        return
    jobs = jobs or usable_cores()
    # Once glibc has freed a block this large it keeps smaller ones, instead of faulting them in for each shard.
    np.empty(31 << 20, np.uint8)
    pool = sharing_pool(jobs)
    try:
        with one_blas_thread():
            yield from _in_order(lambda shard: pool.submit(work, shard), shards, 2 * jobs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C need not wait for a slow shard


def one_blas_thread() -> AbstractContextManager[object]:
    """For a block of small products, beside which BLAS's other threads would only spin."""
    return _libraries(len(sys.modules)).limit(limits=1, user_api="blas")


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


def _in_order(
    submit: Callable[[Shard], Future[Result]], shards: Iterable[Shard], ahead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    for shard in shards:
        pending.append(submit(shard))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
