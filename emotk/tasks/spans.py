"""The windows of a timeline, and the spans that their decisions make. Times are in frames."""

from typing import NamedTuple

import numpy as np

from emotk.compute.shards import offsets_of

PAUSE = -1  # in place of a label
_BLIP, _PHRASE = 12, 80  # 10 ms each: less sound is no speech, and less speech is too little to judge alone
_BREATH, _PAUSE, _STOP = 12, 25, 70  # gaps that part a long stretch, two phrases, and anything
_MARGIN, _OWN = 20, 120  # of background that goes with the speech: usually, and at most
_JUMP = 7  # dB by which another background differs


class Windows(NamedTuple):
    heard: np.ndarray  # (N, 2) what each is scored on
    owned: np.ndarray  # (N, 2) the time that is nearer to its middle than to another's
    offsets: np.ndarray  # (S + 1,) the windows of each stretch of speech


def stretches(speech: np.ndarray, level: np.ndarray, longest: int) -> np.ndarray:
    """(S, 2) speech, parted at its longest gaps first. Each has a margin, and none overlap."""
    runs, found = _runs(speech), []
    waiting = [runs] if len(runs) else []
    while waiting:
        own = waiting.pop()
        gaps, begin, end = own[1:, 0] - own[:-1, 1], own[0, 0], own[-1, 1]
        phrases = (own[:-1, 1] - begin >= _PHRASE) & (end - own[1:, 0] >= _PHRASE)
        gaps *= (gaps >= _STOP) | phrases & (gaps >= (_BREATH if end - begin > longest else _PAUSE))
        if gaps.any():
            waiting += np.split(
                own, np.flatnonzero(gaps >= _STOP) + 1 if gaps.max() >= _STOP else [gaps.argmax() + 1]
            )[::-1]
        elif (own[:, 1] - own[:, 0]).sum() >= _BLIP:
            found.append((begin, end))
    runs = np.array(found, int).reshape(-1, 2)
    gaps = np.concatenate([[0], runs.ravel(), [len(speech)]]).reshape(-1, 2)
    for number, (begin, end) in enumerate(gaps):
        after = _margin(level[begin:end]) if number else 0
        before = _margin(level[begin:end][::-1]) if number < len(runs) else 0
        shrink = min(1, (end - begin) / max(1, after + before))
        gaps[number] += int(shrink * after), -int(shrink * before)
    return gaps.ravel()[1:-1].reshape(-1, 2)


def _margin(levels: np.ndarray) -> int:
    """A background that soon stops or changes, as where recordings were joined, all goes with its speech."""
    if not len(near := levels[:_OWN]):
        return 0
    lasting = (
        np.convolve(np.abs(near - np.median(near[:9])) > _JUMP, np.ones(_MARGIN))[_MARGIN - 1 :] == _MARGIN
    )
    other = lasting | (near == 0)
    return int(other.argmax()) if other.any() else min(_MARGIN, len(near))


def _runs(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def cover(speech: np.ndarray, size: int, hop: int) -> Windows:
    """Windows at most a hop apart. A stretch that is not much longer than one is heard whole."""
    heard, owned = [np.empty((0, 2), int)], [np.empty((0, 2), int)]
    for begin, end in speech:
        count = -((begin + size - end) // hop) + 1 if end - begin > 1.5 * size else 1
        starts = np.linspace(begin, end - size, count).astype(int)
        heard.append(np.column_stack([starts, starts + size]) if count > 1 else np.array([[begin, end]]))
        borders = np.concatenate([[begin], (starts[:-1] + starts[1:] + size) // 2, [end]])
        owned.append(np.column_stack([borders[:-1], borders[1:]]))
    return Windows(
        np.concatenate(heard), np.concatenate(owned), offsets_of(np.array([len(own) for own in heard[1:]]))
    )


def merge(owned: np.ndarray, labels: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The borders of spans that cover all the time, and each window's span. Outside the windows the label is PAUSE."""
    track = np.full(length, PAUSE, np.int32)
    for (begin, end), label in zip(owned, labels, strict=True):
        track[begin:end] = label
    borders = np.concatenate([[0], np.flatnonzero(np.diff(track)) + 1, [length]])
    return borders, np.searchsorted(borders, owned[:, 0], "right") - 1
