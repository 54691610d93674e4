"""Work is cut into shards that do not depend on the number of threads, and results come back in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

Shard = TypeVar("Shard")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of some runs starts when they lie end to end, and where the last one stops."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def runs(sizes: np.ndarray, budget: int) -> list[np.ndarray]:
    """The indices of `sizes` in consecutive runs, each adding up to about `budget`."""
    bins = offsets_of(sizes)[:-1] // budget
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(bins)) + 1) if len(sizes) else []


def map_shards(
    work: Callable[[Shard], Result], shards: Iterable[Shard], jobs: int | None
) -> Iterator[Result]:
    """`map` on threads, with BLAS at one thread inside and only a few results waiting at a time."""
    jobs = jobs or usable_cores()
    pending: deque[Future[Result]] = deque()
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(jobs) as pool:
        try:
            for shard in shards:
                pending.append(pool.submit(work, shard))
                if len(pending) > 2 * jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
