"""Where the speech is: a two-state HMM joins the detector's frames into runs, which must then be convincing."""

from collections.abc import Sequence

import numpy as np

from emotk.compute.shards import Joined, join
from emotk.data.speech.detector import Frames
from emotk.hmm.graph import Graph
from emotk.hmm.viterbi import viterbi

# Neighbouring frames are scored on much the same audio, so their summed log-odds overstate the evidence. These
# limits are on the scale of those sums.
_SUREST = 5.0  # the most that one frame counts for
_LENIENCY = 0.5  # added to each frame, since it is worse to lose speech than to keep a little pause
_SWITCH = np.exp(-5.0)  # the chance of a change between speech and pause
_ENOUGH_EVIDENCE = 12.0
_EVIDENCE_PER_FRAME = 0.1  # more for each frame of other sound, in which the network has a chance to err
_DOUBT_IN_ALL, _DOUBT_PER_FRAME = 60.0, 2.5  # log-odds against speech that still leave room for doubt

_ACTIVE = 10 ** (-16 / 10)  # of the speech's mean power; quieter frames are not active
_AUDIBLE = 2.0  # times the power of the pause
_LONGEST_HANGOVER = 15  # frames
_GRAPH = Graph(np.array([[1 - _SWITCH, _SWITCH, 1], [_SWITCH, 1 - _SWITCH, 1], [0.5, 0.5, 0]]), np.arange(2))


def speech_masks(signals: Sequence[Frames]) -> list[np.ndarray]:
    """For each signal, which frames the best path spends in the speech state."""
    if not signals:
        return []
    log_odds, offsets = join([frames.log_odds for frames in signals])
    emissions = np.zeros((2, len(log_odds)), np.float32)
    emissions[1] = np.clip(log_odds, -_SUREST, _SUREST) + _LENIENCY
    return Joined(viterbi(_GRAPH, emissions.T, offsets).states == 1, offsets).pieces()


def is_convincing(frames: Frames, speech: np.ndarray) -> bool:
    """Whether the frames that are marked as speech hold more evidence than other sounds give by chance."""
    if not speech.any():
        return False
    other_sound = np.count_nonzero(~speech & (frames.power > _ACTIVE * frames.power[speech].mean()))
    evidence = frames.log_odds[speech].clip(0, _SUREST).sum()
    return bool(evidence >= _ENOUGH_EVIDENCE + _EVIDENCE_PER_FRAME * other_sound)


def is_doubtful(frames: Frames) -> bool:
    """Whether a whole clip holds little evidence against speech, as a few syllables out of context may."""
    return bool(-frames.log_odds.sum() < min(_DOUBT_IN_ALL, _DOUBT_PER_FRAME * len(frames.log_odds)))


def active_power(power: np.ndarray) -> float:
    """The mean power of some frames of speech, without the quiet ones between its syllables."""
    return float(power[power > _ACTIVE * power.mean()].mean())


def quiet_at_end(frames: Frames, speech: np.ndarray) -> int:
    """How many frames have passed since the last speech. Its run may outlast the voice, which the power shows."""
    stop = int(np.flatnonzero(speech).max(initial=-1)) + 1
    if stop == len(speech):
        return 0
    tail = frames.power[max(0, stop - _LONGEST_HANGOVER) : stop]
    audible = np.flatnonzero(tail > _AUDIBLE * np.median(frames.power[stop:]))
    return len(speech) - stop + (len(tail) - 1 - int(audible[-1]) if len(audible) else 0)


def runs_of(mask: np.ndarray) -> np.ndarray:
    """(N, 2) where each run of true values starts and stops."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)
