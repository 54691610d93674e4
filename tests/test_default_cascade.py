"""The default cascade: its formulas, and real speakers outside the studio."""

import logging
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import norm

import emotk
from emotk import defaults
from emotk.compute.shards import Joined
from emotk.features.frontend import FrontEnd
from emotk.features.table import Stream
from emotk.gmm.mixtures import Mixtures
from emotk.systems.cascade.embedding import Aligner, whitening
from emotk.systems.cascade.segments import cut

FORMAT_1 = Path(__file__).parent / "format1"


@pytest.fixture(scope="module")
def halves(emodb):
    return [emotk.select(emodb, block=(half, 2), group="text") for half in (0, 1)]


@pytest.fixture(scope="module")
def augmented(halves):
    return emotk.extract(halves[0], defaults.SPEAKER_KIND, augment=4)


@pytest.fixture(scope="module")
def cascade(augmented):
    return emotk.train_cascade(augmented)


@pytest.fixture(scope="module")
def four(augmented):
    return emotk.train_cascade(emotk.select(augmented, "speaker=03,08,10,13"))


def altered(manifest, change, rate=16000):
    clips = {
        name: change(soundfile.read(path)[0])
        for name, path in zip(manifest.ids, manifest["path"], strict=True)
    }
    return emotk.Signals.of(clips, rate, speaker=manifest["speaker"])


def narrow(samples):
    return soxr.resample(0.7 * samples, 16000, 8000)


def upsampled(samples):
    return soxr.resample(narrow(samples), 8000, 16000)


@pytest.mark.parametrize("mean_subtracted", [False, True])
def test_statistics_follow_their_formula(mean_subtracted):
    rng = np.random.default_rng(0)
    weights, centres, spreads = rng.dirichlet([1] * 4), rng.normal(size=(4, 2)), rng.uniform(0.5, 2, (4, 2))
    ubm = Mixtures(weights[None], centres[None], spreads[None] ** 2, np.zeros(2), np.ones(2))
    means, deviations = rng.normal(size=(4, 5)), rng.uniform(0.5, 2, (4, 5))
    cepstra = Joined(rng.normal(1, 1, (50, 5)).astype(np.float32), np.array([0, 20, 50]))
    found = Aligner(ubm, mean_subtracted, means, deviations).statistics(cepstra)
    for statistics, frames in zip(found, cepstra.pieces(), strict=True):
        envelope = frames[:, :2] - frames[:, :2].mean(axis=0) if mean_subtracted else frames[:, :2]
        shares = softmax(
            np.log(weights) + norm.logpdf(envelope[:, None], centres, spreads).sum(axis=2), axis=1
        )
        occupancy = shares.sum(axis=0)
        sums = (shares[:, :, None] * (frames[:, None] - means) / deviations).sum(axis=0)
        assert_allclose(statistics[:, :-1], sums / np.sqrt(occupancy + 1)[:, None], atol=1e-4)
        assert_allclose(
            statistics[:, -1], 2 * (np.sqrt(occupancy) - np.sqrt(len(frames) * weights)), atol=1e-4
        )


def test_nuisance_directions_are_left_with_the_variance_of_the_rest():
    rng = np.random.default_rng(0)
    planted = np.linalg.qr(rng.normal(size=(100, 3)))[0].T
    residuals = (rng.normal(size=(2000, 100)) + rng.normal(0, (30, 10, 5), (2000, 3)) @ planted).astype(
        np.float32
    )
    directions, damping = whitening(residuals, 3, 0)
    assert_allclose(np.abs(directions @ planted.T), np.eye(3), atol=0.05)
    left = residuals - (residuals @ directions.T * damping) @ directions
    assert_allclose((left @ planted.T).var(axis=0), 1, atol=0.05)


def test_segments_cover_their_utterances_in_even_parts():
    stream = Stream.of([np.zeros((length, 1), np.float32) for length in (1, 449, 451, 1000)], FrontEnd())
    assert np.diff(cut(stream).offsets).tolist() == [1, 449, 225, 226, 333, 333, 334]


def test_emodb_speakers_and_their_emotions_are_named(cascade, halves, caplog):
    scores = emotk.identify(cascade, halves[1])
    results = emotk.evaluate(scores)
    assert results.accuracy >= 0.98 and results.ece < 0.1
    assert emotk.evaluate(scores, label="gender").accuracy >= 0.99
    assert emotk.evaluate(scores, label="emotion").accuracy > 0.8
    assert cascade.class_counts.sum() == len(halves[0])
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize(
    "change",
    [
        lambda samples: samples / 32,
        lambda samples: 0.95 * samples + 0.05,
        lambda samples: np.concatenate([np.random.default_rng(0).normal(0, 2e-4, 16000), samples]),
    ],
    ids=["level", "offset", "pause"],
)
def test_level_offset_and_pauses_do_not_matter(cascade, halves, change):
    before, after = emotk.identify(cascade, halves[1]), emotk.identify(cascade, altered(halves[1], change))
    assert np.mean(before.predicted == after.predicted) >= 0.99


@pytest.mark.parametrize(
    ("change", "rate"),
    [(narrow, 8000), (upsampled, 16000), (lambda samples: soxr.resample(0.7 * samples, 16000, 11025), 11025)],
)
def test_narrow_band_audio_is_identified(cascade, halves, change, rate):
    results = emotk.evaluate(emotk.identify(cascade, altered(halves[1], change, rate)))
    assert results.accuracy > 0.88 and results.ece < 0.1


def test_a_short_excerpt_gets_less_confidence(cascade, halves):
    whole = emotk.identify(cascade, halves[1])
    short = emotk.identify(cascade, altered(halves[1], lambda samples: samples[8000:16000]))
    right = (short.predicted == short.reference)[short.ok].mean()
    confidence = short.probabilities[short.ok].max(axis=1).mean()
    assert confidence < whole.probabilities.max(axis=1).mean() - 0.1 and confidence < right + 0.1


def test_unfamiliar_audio_is_remarked_on_once(halves, caplog):
    train, test = (emotk.select(half, "speaker=03,08,10") for half in halves)
    plain = emotk.train_cascade(train, augment=0)
    decay = np.random.default_rng(0).normal(0, 0.02, 4000) * np.exp(-np.arange(4000) / 1000)
    for change, remarks in [
        (lambda samples: samples, []),
        (upsampled, ["narrow-band"]),
        (lambda samples: np.convolve(samples, decay), ["unlike what"]),
    ]:
        caplog.clear()
        emotk.identify(plain, altered(test, change))
        warnings = [record.message for record in caplog.records if record.levelno >= logging.WARNING]
        assert len(warnings) == len(remarks) and all(map(str.__contains__, warnings, remarks))


def test_four_or_six_speakers_keep_strangers_out(four, augmented, halves):
    six = emotk.train_cascade(emotk.select(augmented, "speaker!=03,08,10,13"))
    found = [
        emotk.evaluate(emotk.identify(few, halves[1], false_accept=0.05)).detection for few in (four, six)
    ]
    assert np.mean([detection.false_accept for detection in found]) < 0.1
    assert np.mean([detection.false_reject for detection in found]) < 0.3


def test_a_speaker_enrolled_by_telephone_is_known_in_both_bands(four, halves, tmp_path):
    calls = altered(emotk.select(halves[0], "speaker=16"), narrow, 8000)
    emotk.save(emotk.enrol(four, calls), tmp_path / "five.h5")
    test = emotk.select(halves[1], "speaker=03,08,10,13,16")
    for audio in test, altered(test, narrow, 8000):
        before, after = emotk.identify(four, audio), emotk.identify(tmp_path / "five.h5", audio)
        assert_allclose(after.fused[:, :4], before.fused, atol=1e-3)
        assert min(emotk.evaluate(after).recall.values()) > 0.7


def test_a_speaker_enrolled_from_a_few_clips_is_often_accepted(four, halves):
    clips = emotk.select(halves[0], ["speaker=16", "text=a01,a02"])
    scores = emotk.identify(
        emotk.enrol(four, clips), emotk.select(halves[1], "speaker=16"), false_accept=0.05
    )
    assert np.mean(scores.predicted == "16") > 0.35


def test_one_speaker_is_refused(augmented):
    with pytest.raises(emotk.DataError, match="give two or more"):
        emotk.train_cascade(emotk.select(augmented, "speaker=03"))


def test_one_long_recording_of_each_speaker_is_enough(halves):
    speakers = ["03", "08", "10", "13"]
    clips = {name: emotk.select(halves[0], f"speaker={name}")["path"] for name in speakers}
    talks = {
        name: np.concatenate([soundfile.read(path)[0] for path in paths]) for name, paths in clips.items()
    }
    cascade = emotk.train_cascade(emotk.Signals.of(talks, 16000, speaker=speakers), augment=0)
    results = emotk.evaluate(emotk.identify(cascade, emotk.select(halves[1], "speaker=03,08,10,13")))
    assert results.accuracy > 0.9 and results.ece < 0.1
    assert emotk.evaluate(emotk.identify(cascade, halves[1], false_accept=0.05)).detection.false_accept < 0.15


def test_a_format_1_cascade_enrols_and_keeps_its_answers(tmp_path):
    before, clip = emotk.load(FORMAT_1 / "cascade-default.h5"), FORMAT_1 / "synthetic.flac"
    emotk.save(emotk.enrol(before, clip, speaker="zoe"), tmp_path / "more.h5")
    old, new = emotk.identify(before, clip), emotk.identify(tmp_path / "more.h5", clip)
    assert_allclose(new.fused[:, :-1], old.fused, atol=1e-4)
    assert_array_equal(new.predicted, ["zoe"])


@pytest.mark.parametrize(
    ("rate", "activations", "match", "emotion_confidence"),
    [
        (16000, [5.6705, -2.1960, 3.6372, -2.4790], 0.8401, 0.9251),
        (8000, [4.5469, -2.7858, 3.5502, -1.3023], 1.5017, 0.6541),
    ],
)
def test_a_format_2_cascade_keeps_its_answers_in_each_band(rate, activations, match, emotion_confidence):
    samples = soundfile.read(FORMAT_1 / "synthetic.flac")[0]
    clip = emotk.Signals.of({"clip": samples if rate == 16000 else narrow(samples)}, rate)
    scores = emotk.identify(FORMAT_1.with_name("format2") / "cascade.h5", clip)
    assert_allclose(scores.fused[0], activations, atol=0.02)
    assert scores.utterances.numbers("match")[0] == pytest.approx(match, abs=0.02)
    assert scores.utterances.numbers("confidence_emotion")[0] == pytest.approx(emotion_confidence, abs=0.01)
