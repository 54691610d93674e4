"""The windows of a timeline, and the spans that their decisions make. Times are in frames."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

PAUSE = -1  # in place of a label
HEARD_WHOLE = 1.5  # windows; a stretch of up to this length is not divided
_HESITATION = 35  # a shorter pause with the same label on both sides does not end a span


class Windows(NamedTuple):
    heard: np.ndarray  # (N, 2) what each is scored on
    owned: np.ndarray  # (N, 2) the time that is nearer to its middle than to another's
    offsets: np.ndarray  # (S + 1,) the windows of each stretch of speech


def cover(stretches: np.ndarray, size: int, hop: int) -> Windows:
    """Windows of `size` frames, at most a hop apart, over each of the (S, 2) stretches."""
    heard: list[tuple[int, int]] = []
    owned: list[tuple[int, int]] = []
    offsets = []
    for begin, end in stretches.tolist():
        offsets.append(len(heard))
        if end - begin <= HEARD_WHOLE * size:
            heard.append((begin, end))
            owned.append((begin, end))
            continue
        count = math.ceil((end - begin - size) / hop) + 1
        starts = np.linspace(begin, end - size, count).astype(int)
        heard += zip(starts, starts + size, strict=True)
        owned += pairwise([begin, *(starts[:-1] + starts[1:] + size) // 2, end])
    return Windows(
        np.array(heard, np.int64).reshape(-1, 2),
        np.array(owned, np.int64).reshape(-1, 2),
        np.array([*offsets, len(heard)]),
    )


def merge(windows: Windows, labels: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The borders of spans that cover all the time, and each window's span.

    Outside the windows the label is PAUSE, except in a hesitation that has the same label on both sides.
    """
    track = np.full(length, PAUSE, np.int32)
    last_end, last_label = 0, PAUSE
    for (begin, end), label in zip(windows.owned.tolist(), labels.tolist(), strict=True):
        continues = label == last_label and begin - last_end < _HESITATION
        track[last_end if continues else begin : end] = label
        last_end, last_label = end, label
    borders = np.concatenate([[0], np.flatnonzero(np.diff(track)) + 1, [length]])
    return borders, np.searchsorted(borders, windows.owned[:, 0], "right") - 1
