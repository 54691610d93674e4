"""Cutting a recording into stretches of speech. Times are in the detector's frames of 20 ms."""

from collections.abc import Iterator

import numpy as np

from emotk.data.speech.activity import is_convincing, runs_of
from emotk.data.speech.detector import Frames

_STOP = 40  # a gap that parts anything
_PAUSE = 17  # a gap that parts two phrases
_BREATH = 6  # a gap that parts two phrases of a stretch that is too long to be heard whole
_LONGEST_BRIDGE = 75  # of a gap that is not a pause, as it never sounds like one
_PHRASE = 50  # less speech is too little to judge alone
_SURROUNDINGS = 125  # on each side of a stretch, in which other sound makes it less convincing
_MARGIN, _WIDEST_MARGIN = 6, 60
_SHORTEST_PAUSE = 5  # that is left between two stretches
_SETTLED = 5  # frames in a row that sound like the pause
_SAME_SOUND = 3.0  # dB by which the bands may differ on average
_ONSET = 4.0  # the rise in power with which another sound starts
_DIGITAL_SILENCE = 1e-6  # in power


def find_stretches(frames: Frames, speech: np.ndarray, longest: float) -> np.ndarray:
    """(S, 2) where each stretch starts and stops, margins included. None overlap.

    `speech` marks the frames of speech. A stretch of more than `longest` frames is parted at shorter gaps.
    """
    phrases = [
        (start, stop)
        for start, stop in _phrases(_bridged(frames, runs_of(speech)), longest)
        if _stands_out(frames, speech, start, stop)
    ]
    pauses = np.array([0, *np.ravel(phrases), len(speech)], int).reshape(-1, 2)
    for number, (start, stop) in enumerate(pauses.tolist()):
        after, before = _margins(frames.part(start, stop), number > 0, number < len(phrases))
        pauses[number] = start + after, stop - before
    return pauses.ravel()[1:-1].reshape(-1, 2)


def _bridged(frames: Frames, runs: np.ndarray) -> np.ndarray:
    """Runs of speech, joined over brief gaps that never sound like the recording's usual pause, as sighs do not."""
    starts, stops = runs[:-1, 1], runs[1:, 0]
    gaps = np.flatnonzero(stops - starts >= _PAUSE)
    if not len(gaps):
        return runs
    usual = np.median(_decibels(frames.bands[(starts[gaps] + stops[gaps]) // 2]), axis=0)
    parted = np.ones(len(starts), bool)
    for gap in gaps[(stops - starts)[gaps] <= _LONGEST_BRIDGE]:
        distances = np.abs(_decibels(frames.bands[starts[gap] : stops[gap]]) - usual).mean(axis=1)
        parted[gap] = distances.min() < _SAME_SOUND
    return np.stack([runs[np.r_[True, parted], 0], runs[np.r_[parted, True], 1]], axis=1)


def _decibels(bands: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(bands, _DIGITAL_SILENCE))


def _phrases(runs: np.ndarray, longest: float) -> Iterator[tuple[int, int]]:
    """Runs of speech in groups, parted at every stop and then at the longest gaps first."""
    stops = np.flatnonzero(runs[1:, 0] - runs[:-1, 1] >= _STOP) + 1
    waiting = np.split(runs, stops)[::-1] if len(runs) else []
    while waiting:
        group = waiting.pop()
        start, stop = int(group[0, 0]), int(group[-1, 1])
        gaps = group[1:, 0] - group[:-1, 1]
        between_phrases = (group[:-1, 1] - start >= _PHRASE) & (stop - group[1:, 0] >= _PHRASE)
        possible = between_phrases & (gaps >= (_BREATH if stop - start > longest else _PAUSE))
        if possible.any():
            cut = np.where(possible, gaps, 0).argmax() + 1
            waiting += [group[cut:], group[:cut]]
        else:
            yield start, stop


def _stands_out(frames: Frames, speech: np.ndarray, start: int, stop: int) -> bool:
    """Whether a phrase and the speech near it are convincing among the sounds around them."""
    first, last = max(0, start - _SURROUNDINGS), stop + _SURROUNDINGS
    return is_convincing(frames.part(first, last), speech[first:last])


def _margins(pause: Frames, follows_speech: bool, precedes_speech: bool) -> tuple[int, int]:
    """How much of a pause goes with the speech before it, and how much with the speech after it."""
    length = len(pause.power)
    if not length or not (follows_speech or precedes_speech):
        return 0, 0
    half = (length + 1) // 2 if follows_speech and precedes_speech else length
    reach = min(half + _SETTLED, _WIDEST_MARGIN)
    after = _margin(pause.bands[:reach]) if follows_speech else 0
    before = _margin(pause.bands[::-1][:reach]) if precedes_speech else 0
    if length - after - before < _SHORTEST_PAUSE:
        after = round(length * (after + follows_speech) / (after + follows_speech + before + precedes_speech))
        before = length - after
    return after, before


def _margin(bands: np.ndarray) -> int:
    """How many of the frames that lead away from some speech still belong to it.

    Echoes do, and so does its background where recordings were joined. The margin ends where the sound
    settles to that of the furthest frames, or soon if those are not steady.
    """
    power = bands.sum(axis=1)
    if (silent := power < _DIGITAL_SILENCE).any():
        return int(silent.argmax())
    near = power[:_MARGIN]
    rising = near > _ONSET * np.minimum.accumulate(near)
    least = int(rising.argmax()) - 1 if rising.any() else len(near)  # up to any other sound that starts there
    if len(bands) <= _MARGIN + _SETTLED:
        return least
    levels = 10 * np.log10(bands)
    alike = np.abs(levels - levels[-2 * _SETTLED :].mean(axis=0)).mean(axis=1) < _SAME_SOUND
    settled = np.convolve(alike, np.ones(_SETTLED), "valid") == _SETTLED
    return max(least, int(settled.argmax())) if settled[-_SETTLED:].all() else least
