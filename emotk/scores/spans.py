"""The windows of a timeline, and the spans that their decisions make. Times are in frames."""

from typing import NamedTuple

import numpy as np

from emotk.compute.shards import offsets_of

_PAUSE, _BLIP, _MARGIN = 40, 15, 25  # a shorter gap is no pause, and a shorter sound no speech; 10 ms each


class Windows(NamedTuple):
    heard: np.ndarray  # (N, 2) what each is scored on
    owned: np.ndarray  # (N, 2) the time that is nearer to its middle than to another's
    offsets: np.ndarray  # (S + 1,) the windows of each stretch of speech


def stretches(speech: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """(S, 2) runs of speech between pauses, with margins that stop at each other and where the `sound` does."""
    runs, speech = _runs(speech), speech.copy()
    for begin, end in zip(runs[:-1, 1], runs[1:, 0], strict=True):
        if end - begin < _PAUSE:
            speech[begin:end] = True
    runs = _runs(speech)
    runs = runs[runs[:, 1] - runs[:, 0] >= _BLIP]
    limits = np.concatenate([[0], (runs[:-1, 1] + runs[1:, 0]) // 2, [len(speech)]])
    for run, least, most in zip(runs, limits, limits[1:], strict=False):
        before, after = (
            sound[max(least, run[0] - _MARGIN) : run[0]],
            sound[run[1] : min(most, run[1] + _MARGIN)],
        )
        run += -np.cumprod(before[::-1]).sum(), np.cumprod(after).sum()
    return runs


def _runs(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def cover(speech: np.ndarray, size: int, hop: int) -> Windows:
    """Windows spread evenly over each stretch. One that is not much longer than a window is heard whole."""
    heard, owned = [np.empty((0, 2), int)], [np.empty((0, 2), int)]
    for begin, end in speech:
        count = max(2, round((end - begin - size) / hop) + 1) if end - begin > 1.5 * size else 1
        starts = np.linspace(begin, end - size, count).astype(int)
        heard.append(np.column_stack([starts, starts + size]) if count > 1 else np.array([[begin, end]]))
        borders = np.concatenate([[begin], (starts[:-1] + starts[1:] + size) // 2, [end]])
        owned.append(np.column_stack([borders[:-1], borders[1:]]))
    return Windows(
        np.concatenate(heard), np.concatenate(owned), offsets_of(np.array([len(own) for own in heard[1:]]))
    )


def merge(owned: np.ndarray, labels: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The borders of spans that cover all the time, and each window's span. Outside the windows the label is -1."""
    track = np.full(length, -1, np.int32)
    for (begin, end), label in zip(owned, labels, strict=True):
        track[begin:end] = label
    borders = np.concatenate([[0], np.flatnonzero(np.diff(track)) + 1, [length]])
    return borders, np.searchsorted(borders, owned[:, 0], "right") - 1
