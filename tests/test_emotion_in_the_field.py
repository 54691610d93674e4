"""emo-train's models on audio that is unlike the studio's: their decisions, their confidence and their warnings."""

import logging

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

import emotk

RATE = 16000


@pytest.fixture(scope="module")
def clips(unheard):
    return [soundfile.read(path)[0] for path in unheard["path"]]


def decode(model, clips, rate=RATE):
    return emotk.decode(model, emotk.Signals.of({str(n): clip for n, clip in enumerate(clips)}, rate))


def confidence(scores):
    return scores.probabilities[scores.ok].max(axis=1).mean()


def telephone(clip):
    band = signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")
    return soxr.resample(signal.sosfilt(band, clip / 2), RATE, 8000)


def test_level_and_offset_change_no_decision(recogniser, clips):
    plain, altered = decode(recogniser, clips), decode(recogniser, [clip / 30 + 0.05 for clip in clips])
    assert np.abs(plain.probabilities - altered.probabilities).max(axis=1).mean() < 0.01


def test_a_telephone_costs_little_and_raises_no_warning(recogniser, unheard, clips, caplog):
    with caplog.at_level(logging.WARNING):
        plain, narrow = decode(recogniser, clips), decode(recogniser, map(telephone, clips), 8000)
    assert np.mean(narrow.predicted == unheard["emotion"]) > 0.85 * np.mean(
        plain.predicted == unheard["emotion"]
    )
    assert not caplog.records


def test_a_model_that_never_heard_a_narrow_band_notices_it_upsampled(emodb, clips, tmp_path, caplog):
    emotk.save(emotk.train(emotk.select(emodb, "speaker=09,10,11,13"), augment=0), tmp_path / "model.h5")
    with caplog.at_level(logging.WARNING):
        scores = decode(tmp_path / "model.h5", [soxr.resample(telephone(clip), 8000, RATE) for clip in clips])
    (warning,) = caplog.messages
    assert f"{len(clips)} of {len(clips)} utterances had a narrow band" in warning
    assert confidence(scores) < 0.6


def test_confidence_falls_with_less_speech(recogniser, clips):
    halves = [clip[: len(clip) // 2] for clip in clips]
    scraps = [clip[len(clip) // 2 :][: RATE // 2] for clip in clips]
    whole, half, scrap = (confidence(decode(recogniser, each)) for each in (clips, halves, scraps))
    assert whole > half + 0.05 and half > scrap + 0.1


def test_confidence_falls_with_the_accuracy_in_loud_noise(recogniser, unheard, clips):
    rng = np.random.default_rng(0)
    noisy = decode(recogniser, [(clip + rng.normal(0, clip.std(), len(clip))) / 3 for clip in clips])
    accuracy = np.mean((noisy.predicted == unheard["emotion"])[noisy.ok])
    assert confidence(noisy) < confidence(decode(recogniser, clips)) - 0.05
    assert confidence(noisy) == pytest.approx(accuracy, abs=0.1)


def test_a_run_on_unfamiliar_audio_says_so_once(recogniser, clips, caplog):
    hurried = [soxr.resample(clip[::-1] / 2, 1.3, 1) for clip in clips]
    with caplog.at_level(logging.WARNING):
        scores = decode(recogniser, hurried)
    assert sum("unlike the training data" in message for message in caplog.messages) == 1
    assert confidence(scores) < 0.6
