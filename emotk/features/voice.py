"""The descriptors that emo-train reads: pitch, voicing, 20 cepstra, 20 bands and energy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emotk.compute.shards import Joined
from emotk.features import mel, pitch
from emotk.features.frontend import FrontEnd

_BANDS = 20
_TOP = 0.45  # of the rate: codecs and resamplers each do their own thing above it


def descriptors(signals: Sequence[np.ndarray], front_end: FrontEnd) -> Joined:
    """The most telling columns come first. Energy is absolute, and zero in digital silence."""
    high = front_end.high or _TOP * front_end.rate
    bank = replace(front_end, filters=2 * _BANDS, high=high)
    values, offsets = mel.statics(signals, bank, "VOICE", "E")
    values[:, -1] = np.maximum(values[:, -1], 0)
    return Joined(np.hstack([pitch.track(signals, front_end).values, values]), offsets)
