"""How many threads a brief parallel loop should take.

numba's threads spin while they wait for one another. That is quickest on an idle machine, and ruinous on a busy one,
where the awaited thread is often not running. They also do not survive a fork.
"""

import os
import resource
import time

import numba

_WINDOW = 0.1  # s between looks at the machine
_ABSENCE = 1  # s; after so long, the preemptions were of other work in this process
_CROWDED = 100  # times a second that the system takes a core away, when other work wants it
_SHORTEST_WAIT, _LONGEST_WAIT = 2, 64  # calm windows before more threads are tried

_started_by: int | None = None  # the process that first ran numba's threads


class Throttle:
    """Halves the threads when they are being preempted, and tries more again after a calm spell."""

    def __init__(self, most: int) -> None:
        self._most = self.allowed = most
        self._in_use = 0  # the size that numba's team has been given
        self._looked, self._preempted = time.monotonic(), _preemptions()
        self._calm, self._wait = 0, _SHORTEST_WAIT

    def threads(self) -> int:
        global _started_by
        if self._most == 1:
            return 1
        if _started_by is None:
            _started_by = os.getpid()
        if _started_by != os.getpid():  # OpenMP would end a forked child
            return 1
        if (elapsed := time.monotonic() - self._looked) > _WINDOW:
            before, self._preempted = self._preempted, _preemptions()
            self._looked += elapsed
            if elapsed < _ABSENCE:
                self.adjust(crowded=self._preempted - before > _CROWDED * elapsed)
        if self.allowed > 1 and self.allowed != self._in_use:
            self._in_use = self.allowed
            numba.set_num_threads(self.allowed)
        return self.allowed

    def adjust(self, *, crowded: bool) -> None:
        """After each window. Each attempt that fails doubles the wait before the next."""
        self._calm = 0 if crowded else self._calm + 1
        if crowded and self.allowed > 1:
            self.allowed, self._wait = self.allowed // 2, min(2 * self._wait, _LONGEST_WAIT)
        elif self._calm >= self._wait and self.allowed < self._most:
            self.allowed, self._calm = min(2 * self.allowed, self._most), 0
        elif self._calm >= self._wait:
            self._wait = _SHORTEST_WAIT


def _preemptions() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw
