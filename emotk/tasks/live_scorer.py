"""Scoring the windows of live audio, each of them once."""

import logging
from typing import Any

import numpy as np

from emotk.data.audio import Signals
from emotk.data.corpus import Corpus, Reading
from emotk.data.pipeline import extraction_for
from emotk.data.rates import ModelRate
from emotk.data.speech import detector
from emotk.data.speech.activity import speech_masks
from emotk.data.speech.recent import RecentAudio
from emotk.errors import DataError
from emotk.evaluation.answers import Answers, concatenate
from emotk.formats.sound import Unreadable
from emotk.recogniser import Predictor, score_batch
from emotk.tasks.decode import Priors, prior_weights, with_priors
from emotk.tasks.spans import Windows
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

STREAM = Utterances.of({"id": ["live"]}, "the live audio")
_FULL_SCALE = np.float32(32768)
_REMEMBERED = 256  # windows
_ENOUGH_TO_REMARK = 20  # final windows, after which the recogniser may say that the audio is unfamiliar


class WindowScorer:
    def __init__(
        self, recogniser: Predictor[Any], audio: RecentAudio, rate: int, priors: Priors, device: str
    ) -> None:
        self._check_rate = ModelRate(recogniser.front_ends).check
        try:
            self._check_rate(STREAM.source, rate)
        except Unreadable as error:
            raise DataError(f"The live audio cannot be used: {error}.") from None
        self._recogniser, self._audio, self._rate = recogniser, audio, rate
        self._reading, self._weights = Reading(device=device), prior_weights(recogniser, priors)
        self._scored: dict[tuple[int, ...], Answers] = {}  # by their first and last sample, the oldest first
        self._noted: list[Answers] | None = []  # None once the remarks have been made

    def warm_up(self) -> None:
        """Loads whatever the first window would otherwise wait for: modules, kernels and any encoder."""
        samples = buzz(self._rate)
        speech_masks(detector.score([samples], self._rate))
        self._score(samples)

    def answers(self, windows: Windows) -> Answers:
        """A row for each window. Each is scored alone, so no row depends on what else was due."""
        rows = []
        for heard, positions in zip(
            windows.heard, self._audio.positions(windows.heard).tolist(), strict=True
        ):
            if (key := tuple(positions)) not in self._scored:
                self._scored[key] = self._score(self._audio.between(*heard))
            rows.append(self._scored[key])
        for key in list(self._scored)[:-_REMEMBERED]:
            del self._scored[key]
        return concatenate(rows)

    def note(self, windows: Windows) -> None:
        """Keeps the first final windows for the recogniser's remarks."""
        if self._noted is not None:
            self._noted.append(self.answers(windows))
            if sum(map(len, self._noted)) >= _ENOUGH_TO_REMARK:
                self.report_remarks()

    def report_remarks(self) -> None:
        """Once for the whole stream."""
        if self._noted:
            for remark in self._recogniser.remarks(concatenate(self._noted)):
                log.warning("%s", remark)
            self._noted = None

    def _score(self, samples: np.ndarray) -> Answers:
        signals = Signals(STREAM, [samples / _FULL_SCALE], self._rate)
        extraction = extraction_for(
            Corpus((signals,), self._reading), signals, self._recogniser, self._check_rate
        )
        batch = self._recogniser.take_in(extraction.batch(np.arange(1)))
        return with_priors(score_batch(self._recogniser, batch), self._weights)


def buzz(rate: int) -> np.ndarray:
    """Five syllables of a buzzing vowel, which the detector takes for speech, on the int16 scale."""
    seconds = np.arange(rate) / rate
    pitch = 140 + 30 * np.sin(2 * np.pi * 1.7 * seconds)
    formant = 500 + 200 * np.sin(2 * np.pi * 3 * seconds)
    harmonics = np.arange(1, 21)[:, None]
    strengths = 1 / harmonics + 1 / (1 + np.square((harmonics * pitch - formant) / 100))
    voice = (strengths * np.sin(2 * np.pi * harmonics * np.cumsum(pitch) / rate)).sum(axis=0)
    return (2000 * voice * np.abs(np.sin(5 * np.pi * seconds))).astype(np.float32)
