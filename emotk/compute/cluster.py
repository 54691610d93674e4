"""Shards on a Dask cluster whose workers share this machine's files."""

import logging
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import IO, Any

from emotk import __version__
from emotk.compute import watchdog
from emotk.errors import DataError, UsageError, count

log = logging.getLogger(__name__)

_CONNECT = 5  # seconds to wait for the scheduler
_current: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)
_unpacked: dict[str, Callable[[Any], Any]] = {}  # on a worker: the latest functions, by their keys
_UNPACKING = threading.Lock()


class Cluster:
    def __init__(self, client: Any, scratch: str) -> None:
        self.client, self.scratch = client, scratch

    @property
    def threads(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def submitter(self, work: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """The function travels once, as a task's result, which the scheduler can make again if a worker dies.

        No task is pure: an equal one from an earlier run may have read other files.
        """
        import cloudpickle

        packed = self.client.submit(bytes, cloudpickle.dumps(work), pure=False)
        return lambda shard: self.client.submit(
            _run, __version__, f"of {packed.key}", packed, shard, pure=False
        )


def current() -> Cluster | None:
    return _current.get()


def scratch_file(named: bool = False) -> IO[bytes]:
    """A temporary file, which any workers can read. Without a name, not even kill -9 leaves it behind."""
    if (active := current()) or named:
        return tempfile.NamedTemporaryFile(prefix="emotk-", dir=active.scratch if active else None)
    return tempfile.TemporaryFile()


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Within this block, run the work on a Dask cluster.

    Parameters
    ----------
    address
        Of the scheduler. Its workers must see the inputs and the working directory, where temporary files go, under
        the same paths.
    """
    try:
        import distributed
    except ImportError:
        raise UsageError(
            "A scheduler needs Dask. In emotk's checkout, run pip install '.[cluster]'."
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    with client, tempfile.TemporaryDirectory(prefix=".emotk-", dir=os.getcwd()) as scratch:
        watchdog.remove_if_stopped(scratch)
        if not client.nthreads():
            log.warning("%s has no workers yet; waiting for one", address)
            client.wait_for_workers(1)
        log.info("%s at %s", count(len(client.nthreads()), "worker"), address)
        token = _current.set(Cluster(client, scratch))
        try:
            yield
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise DataError(f"The cluster at {address} gave up: {error}") from None
        finally:
            _current.reset(token)


def _run(version: str, key: str, packed: bytes, shard: Any) -> Any:
    if version != __version__:
        raise DataError(f"A worker has emotk {__version__}, and this machine {version}. Install the same.")
    with _UNPACKING:
        if key not in _unpacked:
            from threadpoolctl import threadpool_limits

            _unpacked[key] = pickle.loads(packed)
            threadpool_limits(1, "blas")
            for stale in list(_unpacked)[:-4]:
                del _unpacked[stale]
        work = _unpacked[key]
    return work(shard)
