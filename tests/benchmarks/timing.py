"""Timing whole processes and functions, and printing the figures."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from emotk.compute.shards import map_shards, usable_cores
from emotk.report.document import columns

CORES = usable_cores()


class Cost(NamedTuple):
    seconds: float
    megabytes: float = 0.0


# A child starts with its parent's peak memory, so a small process stands between this one and the command.
_METER = """
import os, subprocess, sys, time
start = time.perf_counter()
status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)[1:]
open(sys.argv[1], "a").write(f"{start} {time.perf_counter()} {usage.ru_maxrss / 1000}\\n")
sys.exit(status != 0)
"""


def run(*commands):
    """Runs the commands side by side. A string is a shell command."""
    with tempfile.NamedTemporaryFile() as record, tempfile.TemporaryFile() as output:
        lists = [["bash", "-o", "pipefail", "-c", c] if isinstance(c, str) else map(str, c) for c in commands]
        meter = [sys.executable, "-S", "-c", _METER, record.name]
        children = [subprocess.Popen([*meter, *words], stdout=output, stderr=output) for words in lists]
        if sum(child.wait() for child in children):
            output.seek(0)
            raise SystemExit(f"{commands} failed:\n{output.read()[-2000:].decode(errors='replace')}")
        starts, ends, megabytes = np.loadtxt(record.name, ndmin=2).T
    return Cost(ends.max() - starts.min(), megabytes.max())


def call(function):
    start = time.perf_counter()
    function()
    return Cost(time.perf_counter() - start)


def median(measure, repeats):
    """The median time and the largest memory. Earlier writes reach the disk first, outside the timing."""
    costs = []
    for _ in range(repeats):
        os.sync()
        costs.append(measure())
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))


def matrix_peak():
    """FLOP/s of large float32 products on all cores: the best of BLAS's threads and of a product per core."""
    square = np.ones((3072, 3072), np.float32)
    flop = 2 * len(square) ** 3
    with threadpool_limits(CORES):
        shared = min(call(lambda: square @ square).seconds for _ in range(5))
    apart = min(
        call(lambda: list(map_shards(lambda x: x @ x, [square] * CORES, CORES))).seconds for _ in range(3)
    )
    return max(flop / shared, CORES * flop / apart)


def verdict(value, target, unit="x"):
    return f"{value:.1f}{unit} ({'meets' if value >= target else 'MISSES'} {target:g}{unit})"


def show(title, rows):
    print(f"\n{title}\n{columns([[str(cell) for cell in row] for row in rows])}", flush=True)
