"""Speech that leaks from one channel of a call into another, through the line or across a room.

The detector ignores gain, so it takes even a faint leak for speech. A leak shows as a constant ratio between two
channels' band powers, at some delay, whenever the louder one speaks. Frames that it explains are not speech.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emotk.data.speech.activity import active_power, speech_masks
from emotk.data.speech.detector import Frames, decibels

_DELAYS = range(-2, 26)  # frames by which a leak may follow its source
_FEWEST_FRAMES, _MOST_FRAMES = 20, 2000  # that a leak is measured on
_LEAST_LOSS = 5.0  # dB; two channels that are closer both have the voice
_MOSTLY = 0.9  # of the frames
_STEADY = 4.0  # dB by which a leak's ratios stray on average; those of two voices stray by about 8
_HEADROOM = 6.0  # dB over the expected leak that a frame may still be
_ECHO = 8  # frames for which a leak rings on
_EXPLAINED = -3.0  # the log-odds of speech in a frame that a leak explains


class _Leak(NamedTuple):
    delay: int  # frames
    gains: np.ndarray  # (BANDS,) in dB
    spread: float  # dB


def without_cross_talk(channels: Sequence[Frames]) -> list[Frames]:
    """The frames of one recording's channels, each holding only its own speech."""
    masks = speech_masks(channels)
    cleaned = list(channels)
    for source, target in permutations(range(len(channels)), 2):
        if masks[source].any() and masks[target].any():
            leak = _find_leak(channels[source], masks[source], channels[target])
            if leak and leak.spread < _STEADY:
                explained = _explained(channels[source], channels[target], leak)
                log_odds = cleaned[target].log_odds.copy()
                log_odds[explained] = np.minimum(log_odds[explained], _EXPLAINED)
                cleaned[target] = cleaned[target]._replace(log_odds=log_odds)
    return cleaned


def hold_same_sound(channels: Sequence[Frames]) -> bool:
    """Whether each channel's speech is in all of them at about its level, as when mono is saved in stereo."""
    for channel in channels:
        if not (speech := channel.log_odds > 0).any():
            return False
        levels = np.array([decibels(other.power[speech]) for other in channels])
        if np.quantile(np.ptp(levels, axis=0), _MOSTLY) >= _LEAST_LOSS:
            return False
    return True


def _find_leak(source: Frames, speech: np.ndarray, target: Frames) -> _Leak | None:
    """The steadiest relation between the source's loud speech and the target, where that is quieter."""
    loud = np.flatnonzero(speech & (source.power > active_power(source.power[speech]) / 10))
    loud = loud[:: 1 + len(loud) // _MOST_FRAMES]
    levels, leaks = decibels(source.bands[loud]), []
    for delay in _DELAYS:
        later = np.clip(loud + delay, 0, len(speech) - 1)
        quieter = decibels(target.power[later]) < decibels(source.power[loud]) - _LEAST_LOSS
        if np.count_nonzero(quieter) >= max(_FEWEST_FRAMES, len(loud) / 10):
            ratios = decibels(target.bands[later[quieter]]) - levels[quieter]
            gains = np.median(ratios, axis=0)
            leaks.append(_Leak(delay, gains, float(np.median(np.abs(ratios - gains).mean(axis=1)))))
    return min(leaks, key=lambda leak: leak.spread, default=None)


def _explained(source: Frames, target: Frames, leak: _Leak) -> np.ndarray:
    """(T,) which of the target's frames are no louder than the leak would make them."""
    expected = np.roll(source.bands @ 10 ** (leak.gains / 10), leak.delay)
    ringing = sliding_window_view(np.pad(expected, (_ECHO, 1)), _ECHO + 2).max(axis=1)
    return decibels(target.power) < decibels(ringing) + _HEADROOM
