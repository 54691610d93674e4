"""emo-train and emo-xval."""

import csv
import logging
import shutil

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import emotk
from emotk.evaluation import metrics
from emotk.systems.pooled import ridge


@pytest.mark.parametrize("with_prior", [False, True])
@pytest.mark.parametrize(("count", "dims"), [(60, 200), (3000, 20)])
def test_the_regression_is_scikit_learns(count, dims, with_prior):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, dims)).astype(np.float32) / dims**0.5
    targets, weights = (
        x @ rng.normal(size=(dims, 3)) + rng.normal(size=(count, 3)),
        rng.uniform(0.2, 5, count),
    )
    prior = rng.normal(size=(dims, 3)) if with_prior else np.zeros((dims, 3))
    ours = ridge.Ridge(x.__getitem__, targets, weights, prior if with_prior else None)
    for without in np.arange(0), np.arange(0, count, 5):
        kept = np.delete(np.arange(count), without)
        for penalty, found in zip([0.2, 3], ours.solve([0.2, 3], without), strict=True):
            peer = Ridge(penalty, fit_intercept=False).fit(
                x[kept], (targets - x @ prior)[kept], weights[kept]
            )
            assert_allclose(found, prior + peer.coef_.T, atol=1e-3)


def test_cross_validation_on_emodb_is_accurate_and_calibrated(emodb):
    results = emotk.evaluate(emotk.cross_validate(emodb))
    assert results.count == 535 and results.uar > 0.82 and results.ece < 0.08


@pytest.mark.parametrize("norm", [None, "speaker"])
def test_a_fold_is_training_on_the_rest_and_decoding(emodb, tmp_path, norm):
    manifest = emotk.select(emodb, "speaker=03,08,09,10")
    scores = emotk.cross_validate(manifest, folds=2, norm=norm, augment=1)
    test, rest = (emotk.select(manifest, fold=(1, 2), invert=invert) for invert in (False, True))
    emotk.save(emotk.train(rest, norm=norm, augment=1), tmp_path / "model.h5")
    direct = emotk.decode(emotk.load(tmp_path / "model.h5"), test, norm=norm)
    assert list(scores.utterances.ids) == list(manifest.ids)
    assert_allclose(scores.probabilities[scores.utterances["fold"] == "1"], direct.probabilities, atol=0.02)


def test_alone_or_from_features_is_the_same(recogniser, unheard):
    batch = emotk.decode(recogniser, unheard).fused
    assert_allclose(
        emotk.decode(recogniser, emotk.extract(unheard, "VOICE:preparation=1")).fused, batch, atol=1e-4
    )
    assert_allclose(emotk.decode(recogniser, emotk.extract(unheard, "VOICE")).fused, batch, atol=1e-4)
    assert_allclose(emotk.decode(recogniser, unheard["path"][5]).fused[0], batch[5], atol=1e-4)


def test_unprepared_features_without_their_recordings_are_refused(recogniser, unheard):
    signals = emotk.Signals.of({"clip": soundfile.read(unheard["path"][0])[0]}, 16000)
    with pytest.raises(emotk.DataError, match="preparation=1"):
        emotk.decode(recogniser, emotk.extract(signals, "VOICE"))


def test_rare_classes_are_not_given_up():
    rng, truth = np.random.default_rng(0), np.arange(600) % 20 == 0
    arrays = {
        f"u{n}": rng.normal(0.9 * rare + rng.normal(0, 0.5), 1, (30, 2)) for n, rare in enumerate(truth)
    }
    features = emotk.Features.of(
        arrays, emotion=np.where(truth, "rare", "usual"), speaker=np.arange(600) // 200
    )
    assert min(emotk.evaluate(emotk.cross_validate(features)).recall.values()) > 0.5


def test_silence_and_steady_noise_are_no_speech(recogniser, model):
    noise, time = np.random.default_rng(0).normal(size=48000), np.arange(48000) / 16000
    arrays = {
        "zeros": 0 * noise,
        "hiss": 1e-3 * noise,
        "hum": 1e-4 * noise + 0.01 * np.sin(100 * np.pi * time),
    }
    for own in recogniser, model:
        assert set(emotk.decode(own, emotk.Signals.of(arrays, 16000)).status) == {"no-speech"}


def test_leaks_are_reported_and_folds_may_come_from_a_column(toy, tmp_path, caplog):
    manifest = emotk.load(toy / "all.csv")
    manifest["path"][-1] = str(shutil.copy(manifest["path"][0], tmp_path / "twin.wav"))
    with caplog.at_level(logging.WARNING):
        scores = emotk.cross_validate(manifest, folds="text", augment=0)
    assert list(scores.utterances["fold"]) == list(manifest["text"])
    assert (
        "4 speakers on both sides" in caplog.text and f"{manifest.ids[0]} = {manifest.ids[-1]}" in caplog.text
    )


def test_without_speakers_a_files_segments_stay_together(toy):
    whole = emotk.load(toy / "all.csv").take(np.repeat(np.arange(36), 2))
    columns = {
        "path": whole["path"],
        "start": [0, 0.5] * 36,
        "end": [0.5, ""] * 36,
        "emotion": whole["emotion"],
    }
    folds = emotk.cross_validate(emotk.Utterances.of({"id": range(72), **columns}), augment=1).utterances[
        "fold"
    ]
    assert list(folds[::2]) == list(folds[1::2]) and len(set(folds)) == 5


def test_the_commands_on_telephone_audio_with_a_silent_and_a_missing_file(sh, toy, tmp_path):
    manifest = emotk.load(toy / "all.csv")
    for row, (name, path) in enumerate(zip(manifest.ids, manifest["path"], strict=True)):
        manifest["path"][row] = str(tmp_path / f"{name}.wav")
        if row:
            soundfile.write(manifest["path"][row], soundfile.read(path)[0][::2] * (row > 1), 8000, "ULAW")
    emotk.save(manifest, tmp_path / "calls.csv")
    assert "no such file" in sh("emo-train calls.csv -o x.h5", 1).stderr
    assert "at 8000 Hz" in sh("emo-train calls.csv --skip-bad | tee x.h5 | emo-info -").stdout
    for command in "emo-decode x.h5 calls.csv", "emo-xval calls.csv":
        rows = list(csv.DictReader(sh(f"{command} --skip-bad").stdout.splitlines()))
        assert [row["status"] for row in rows] == ["unreadable", "no-speech", *["ok"] * 34]
        assert np.mean([row["predicted"] == row["reference"] for row in rows]) > 0.7


def test_data_that_cannot_make_a_recogniser_is_refused(toy, features):
    with pytest.raises(emotk.DataError, match="1 values of emotion"):
        emotk.train(emotk.select(features, "emotion=anger"))
    with pytest.raises(emotk.DataError, match="--group"):
        emotk.cross_validate(emotk.select(features, "speaker=s01"))
    with pytest.raises(emotk.DataError, match="leak"):
        emotk.cross_validate(emotk.normalise(features, "set"))
    with pytest.raises(emotk.UsageError, match="plain features"):
        emotk.decode(emotk.train(emotk.select(features, "speaker=s01")), features, norm="speaker")


def test_the_calibration_error_by_hand():
    confidence, right = np.array([0.9, 0.9, 0.5, 1]), np.array([True, False, True, True])
    assert metrics.calibration_error(confidence, right) == pytest.approx((0.8 + 0.5) / 4)
