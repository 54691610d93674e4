"""Cutting a recording into stretches of speech. Times are in the detector's frames of 20 ms."""

from collections.abc import Iterator

import numpy as np

from emotk.data.speech.activity import is_convincing, runs_of
from emotk.data.speech.detector import DIGITAL_SILENCE, Frames, decibels

SHORTEST_PAUSE = 6  # that is left between two stretches
SURROUNDINGS = 125  # on each side of a stretch, in which other sound makes it less convincing
NO_CUTS: np.ndarray = np.empty(0, np.int64)
_STOP = 40  # a gap that parts anything
_PAUSE = 17  # a gap that parts two phrases
_BREATH = 6  # a gap that parts two phrases of a stretch that is too long to be heard whole
_LONGEST_BRIDGE = 75  # of a gap that is not a pause, as it never sounds like one
_PHRASE = 50  # less speech is too little to judge alone
_MARGIN, _WIDEST_MARGIN = 6, 60
_KEPT_PAUSE, _MOST_TRIMMED = 1, 15  # at each end of what a recogniser hears
_SETTLED = 5  # frames in a row that sound like the pause
_SAME_SOUND = 3.0  # dB by which the bands may differ on average
_ONSET = 4.0  # the rise in power with which another sound starts


def find_stretches(
    frames: Frames, speech: np.ndarray, longest: float, cuts: np.ndarray = NO_CUTS
) -> np.ndarray:
    """(S, 2) where each stretch starts and stops, margins included. None overlap.

    `speech` marks the frames of speech. A stretch of more than `longest` frames is parted at shorter gaps.
    No stretch crosses any of the sorted `cuts`, such as the changes of speaker.
    """
    runs = _bridged(frames, _runs_between(speech, cuts), cuts)
    phrases = [
        (start, stop)
        for start, stop in _phrases(runs, longest, cuts)
        if _stands_out(frames, speech, start, stop)
    ]
    pauses = np.array([0, *np.ravel(phrases), len(speech)], int).reshape(-1, 2)
    for number, (start, stop) in enumerate(pauses.tolist()):
        after, before = _margins(frames.part(start, stop), number > 0, number < len(phrases))
        pauses[number] = start + after, stop - before
    stretches = pauses.ravel()[1:-1].reshape(-1, 2)
    limits = np.array([0, *cuts, len(speech)])
    sections = section_of([start for start, _ in phrases], cuts)
    return stretches.clip(limits[sections, None], limits[sections + 1, None])


def trimmed(frames: Frames, speech: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """The (S, 2) stretches, less most of the frames at their ends that are at the level of the usual pause.

    That level says more of the recording than of the voice, and misleads a recogniser of short phrases.
    """
    if speech.all():
        return stretches
    level = decibels(np.median(frames.power[~speech]))
    unlike = np.flatnonzero(np.abs(decibels(frames.power) - level) >= _SAME_SOUND)
    unlike = np.concatenate([[-1], unlike, [len(speech)]])
    starts, stops = stretches.T
    first = unlike[np.searchsorted(unlike, starts)] - _KEPT_PAUSE
    last = unlike[np.searchsorted(unlike, stops) - 1] + 1 + _KEPT_PAUSE
    most = np.minimum(_MOST_TRIMMED, (stops - starts) // 4)
    return np.column_stack([first.clip(starts, starts + most), last.clip(stops - most, stops)])


def section_of(times: np.ndarray | list[int], cuts: np.ndarray) -> np.ndarray:
    """Which of the sections between the cuts each frame lies in, from 0."""
    return np.searchsorted(cuts, times, "right")


def _runs_between(speech: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """(R, 2) the runs of speech, parted at the cuts."""
    within = cuts[(cuts > 0) & (cuts < len(speech))]
    within = within[speech[within - 1] & speech[within]]
    return np.sort(np.concatenate([runs_of(speech).ravel(), within, within])).reshape(-1, 2)


def _holds_cut(runs: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """(R - 1,) for each gap between two runs."""
    return np.diff(section_of(runs[:, 0], cuts)) > 0


def _bridged(frames: Frames, runs: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Runs of speech, joined over brief gaps that never sound like the recording's usual pause, as sighs do not."""
    starts, stops = runs[:-1, 1], runs[1:, 0]
    long_enough = stops - starts >= _PAUSE
    if not long_enough.any():
        return runs
    middles = (starts + stops)[long_enough] // 2
    usual = np.median(decibels(frames.bands[middles]), axis=0)
    parted = np.ones(len(starts), bool)
    for gap in np.flatnonzero(long_enough & (stops - starts <= _LONGEST_BRIDGE) & ~_holds_cut(runs, cuts)):
        parted[gap] = _sounds_like(decibels(frames.bands[starts[gap] : stops[gap]]), usual).any()
    return np.stack([runs[np.r_[True, parted], 0], runs[np.r_[parted, True], 1]], axis=1)


def _sounds_like(levels: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(T,) whether each frame's (T, BANDS) levels in dB are those of another sound."""
    return np.abs(levels - other).mean(axis=1) < _SAME_SOUND


def _phrases(runs: np.ndarray, longest: float, cuts: np.ndarray) -> Iterator[tuple[int, int]]:
    """Runs of speech in groups, parted at every stop and cut, and then at the longest gaps first."""
    stops = np.flatnonzero((runs[1:, 0] - runs[:-1, 1] >= _STOP) | _holds_cut(runs, cuts)) + 1
    waiting = np.split(runs, stops)[::-1] if len(runs) else []
    while waiting:
        group = waiting.pop()
        start, stop = int(group[0, 0]), int(group[-1, 1])
        gaps = group[1:, 0] - group[:-1, 1]
        between_phrases = (group[:-1, 1] - start >= _PHRASE) & (stop - group[1:, 0] >= _PHRASE)
        possible = between_phrases & (gaps >= (_BREATH if stop - start > longest else _PAUSE))
        if possible.any():
            longest_gap = np.where(possible, gaps, 0).argmax()
            waiting += [group[longest_gap + 1 :], group[: longest_gap + 1]]
        else:
            yield start, stop


def _stands_out(frames: Frames, speech: np.ndarray, start: int, stop: int) -> bool:
    """Whether a phrase and the speech near it are convincing among the sounds around them."""
    first, last = max(0, start - SURROUNDINGS), stop + SURROUNDINGS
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
    if length - after - before >= SHORTEST_PAUSE:
        return after, before
    # Too little would be left, so the whole pause is shared out. Even a margin of no frames has some claim.
    claim_after = after + 1 if follows_speech else 0
    claim_before = before + 1 if precedes_speech else 0
    after = round(length * claim_after / (claim_after + claim_before))
    return after, length - after


def _margin(bands: np.ndarray) -> int:
    """How many of the frames that lead away from some speech still belong to it.

    Echoes do, and so does its background where recordings were joined. The margin ends where the sound
    settles to that of the furthest frames, or soon if those are not steady.
    """
    power = bands.sum(axis=1)
    if (silent := power < DIGITAL_SILENCE).any():
        return int(silent.argmax())
    near = power[:_MARGIN]
    rising = near > _ONSET * np.minimum.accumulate(near)
    least = int(rising.argmax()) - 1 if rising.any() else len(near)  # up to any other sound that starts there
    if len(bands) <= _MARGIN + _SETTLED:
        return least
    levels = decibels(bands)
    alike = _sounds_like(levels, levels[-2 * _SETTLED :].mean(axis=0))
    settled = np.convolve(alike, np.ones(_SETTLED), "valid") == _SETTLED
    return max(least, int(settled.argmax())) if settled[-_SETTLED:].all() else least
