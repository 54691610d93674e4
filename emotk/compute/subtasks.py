"""A shard's work, shared with threads that have no shard, as when the input is one long recording."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import ref

Item = TypeVar("Item")

_thread = threading.local()


def sharing_pool(jobs: int) -> ThreadPoolExecutor:
    """A pool whose threads can `share` their work with one another."""

    def join() -> None:
        _thread.pool = weak_pool

    pool = ThreadPoolExecutor(jobs, initializer=join)
    weak_pool = ref(pool)  # so that the threads do not keep it alive
    return pool


def share(work: Callable[[Item], None], items: Sequence[Item]) -> None:
    """Does the work on each item, in no fixed order. Any idle threads of this thread's pool take some of them."""
    pool = _thread.pool() if hasattr(_thread, "pool") else None
    if pool is None or len(items) < 2:
        for item in items:
            work(item)
        return
    # Other threads start from the far end. Nothing waits for an item that none has begun.
    offers = [(item, pool.submit(work, item)) for item in reversed(items)]
    for item, offer in reversed(offers):
        if offer.cancel():
            work(item)
    for _, offer in offers:
        if not offer.cancelled():
            offer.result()
