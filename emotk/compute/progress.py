"""Progress bars, on terminals only."""

import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from emotk.compute.shards import Result, Shard, map_shards

Item = TypeVar("Item")


def progress(items: Iterable[Item], total: int, title: str) -> Iterable[Item]:
    """The items, with a bar on standard error if that is a terminal and emotk's log is at INFO."""
    if total < 2 or not sys.stderr.isatty() or not logging.getLogger("emotk").isEnabledFor(logging.INFO):
        return items
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(items, title, total, leave=False, bar_format=layout)


def map_with_progress(
    work: Callable[[Shard], Result], shards: Sequence[Shard], jobs: int | None, title: str
) -> Iterable[Result]:
    """`map_shards`, with a bar."""
    return progress(map_shards(work, shards, jobs), len(shards), title)
