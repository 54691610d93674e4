"""The innermost loop of every matrix product: a tile of ROWS x WIDE sums that stay in registers.

Its factors are float32, or words that hold pairs of bfloat16. It runs over their edges, so they need margins.
"""

import numpy as np

from emotk.compute.bfloat16 import multiply_add
from emotk.compute.jit import inline
from emotk.compute.lanes import Lanes, load_wide, prefetch, splat_wide, store

ROWS = 6


@inline
def _three(x: np.ndarray, row: int, column: int) -> tuple[Lanes, Lanes, Lanes]:
    return load_wide(x, row, column), load_wide(x, row + 1, column), load_wide(x, row + 2, column)


@inline
def multiply_tile(
    a: np.ndarray, row: int, b: np.ndarray, column: int, tile: np.ndarray, onto: np.ndarray, add: bool
) -> None:
    """tile = a[row : row + ROWS] @ b[:, column : column + WIDE], added if asked to that part of `onto`."""
    s0 = s1 = s2 = s3 = s4 = s5 = splat_wide(0)
    if add:
        s0, s1, s2 = _three(onto, row, column)
        s3, s4, s5 = _three(onto, row + 3, column)
    i = np.uint64(row)
    a0, a1, a2 = a[i], a[i + np.uint64(1)], a[i + np.uint64(2)]
    a3, a4, a5 = a[i + np.uint64(3)], a[i + np.uint64(4)], a[i + np.uint64(5)]
    for k in range(np.uint64(a.shape[1])):
        x = load_wide(b, k, column)
        prefetch(a, row + 2 * ROWS, k)  # when a is a transpose, each k is in another cache line
        s0 = multiply_add(s0, x, a0[k])
        s1 = multiply_add(s1, x, a1[k])
        s2 = multiply_add(s2, x, a2[k])
        s3 = multiply_add(s3, x, a3[k])
        s4 = multiply_add(s4, x, a4[k])
        s5 = multiply_add(s5, x, a5[k])
    for n, total in enumerate((s0, s1, s2, s3, s4, s5)):
        store(tile, n, 0, total)
