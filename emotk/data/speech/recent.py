"""The latest seconds of live audio, with the detector's frames of them."""

import numpy as np

from emotk.data.speech import detector
from emotk.data.speech.detector import BANDS, FRAMES_AHEAD, FRAMES_BEHIND, Frames


class RecentAudio:
    """Frames are numbered from the start of the stream, and only the last `capacity` of them are kept.

    The newest FRAMES_AHEAD frames are scored as if the audio ended there, and scored again when more has come.
    """

    def __init__(self, rate: int, capacity: int) -> None:
        self._rate, self._capacity = rate, capacity
        self._window, self._shift = detector.framing(rate)
        self._samples = np.empty(0, np.float32)  # from the start of the frame `first`
        self.first = 0
        self.frames = Frames(
            np.empty(0, np.float32), np.empty(0, np.float32), np.empty((0, BANDS), np.float32)
        )

    @property
    def stop(self) -> int:
        """How many frames there have been."""
        return self.first + len(self.frames.power)

    @property
    def sample_count(self) -> int:
        """How many samples there have been."""
        return self.first * self._shift + len(self._samples)

    def samples_until(self, stop: int) -> int:
        """How many more samples it takes until there have been so many frames."""
        return (stop - 1) * self._shift + self._window - self.sample_count

    def extend(self, samples: np.ndarray) -> None:
        """Takes mono samples on the int16 scale."""
        held = len(self.frames.power)
        dropped = max(0, held - self._capacity)
        settled = max(0, held - FRAMES_AHEAD)
        context = min(settled - dropped, FRAMES_BEHIND)
        self._samples = np.concatenate([self._samples[dropped * self._shift :], samples], dtype=np.float32)
        (fresh,) = detector.score([self._samples[(settled - dropped - context) * self._shift :]], self._rate)
        self.frames = Frames.concatenate(
            [self.frames.part(dropped, settled), fresh.part(context, len(fresh.power))]
        )
        self.first += dropped

    def positions(self, borders: np.ndarray) -> np.ndarray:
        """Where some borders between frames lie, in samples from the start of the stream."""
        return detector.sample_positions(borders, self.sample_count, self._rate)

    def between(self, start: int, stop: int) -> np.ndarray:
        """The samples from one frame to another."""
        begin, end = self.positions(np.array([start, stop])) - self.first * self._shift
        return self._samples[begin:end]
