"""emo-train --from and emo-xval --from."""

import logging
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import emotk
from emotk.systems.pooled import trainer
from tests.conftest import run_in_process

DIMS = 140
PATTERNS = dict(zip("abcd", np.random.default_rng(1).normal(0, 0.3, (4, DIMS)), strict=True))


def features_of(classes, each, seed, shift=0.0):
    """Wide frames with a pattern for each class. `shift` stands for another microphone."""
    rng, labels = np.random.default_rng(seed), np.repeat(list(classes), each)
    offset = shift * (PATTERNS["a"] - PATTERNS["b"])
    arrays = {
        f"{seed}-{row}": rng.normal(size=(20, DIMS))
        + rng.normal(size=DIMS)
        + PATTERNS[label.lower()]
        + offset
        for row, label in enumerate(labels)
    }
    level = [float(label.lower() == "a") + rng.normal(0, 0.1) for label in labels]
    return emotk.Features.of(arrays, emotion=labels, level=level, speaker=np.arange(len(labels)) % 5)


@pytest.fixture(scope="module")
def start():
    return emotk.train(features_of("abc", 150, seed=0))


def uar(model, features):
    return emotk.evaluate(emotk.decode(model, features)).uar


def test_a_few_clips_beat_both_the_start_and_training_afresh(start):
    few, test = features_of("abc", 4, seed=1, shift=1), features_of("abc", 100, seed=2, shift=1)
    assert (
        uar(emotk.train(few, from_model=start), test)
        > max(uar(start, test), uar(emotk.train(few), test)) + 0.05
    )


def test_classes_are_kept_dropped_and_new(start, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "emotk"):
        emotk.save(emotk.train(features_of("Abd", 15, seed=1), from_model=start), tmp_path / "adapted.h5")
    adapted = emotk.load(tmp_path / "adapted.h5")
    assert adapted.labels == ("A", "b", "d") and "kept A, b; dropped c; new d" in caplog.text
    assert min(emotk.evaluate(emotk.decode(adapted, features_of("Abd", 60, seed=2))).recall.values()) > 0.7


def test_an_emotions_adjective_starts_from_its_class(toy):
    few = emotk.select(toy / "all.csv", "text=t01")
    spelt = emotk.select(few, map="anger=Angry,sadness=Sad")
    plain, adjectives = (emotk.train(table, from_model="ready-lite", augment=0) for table in (few, spelt))
    assert adjectives.labels == ("Angry", "Sad", "neutral")
    assert_allclose(adjectives.head.weights[[0, 2, 1]], plain.head.weights, atol=1e-4)


def test_adapting_to_one_speaker_is_tested_on_that_speakers_other_files(toy, caplog):
    one = emotk.select(toy / "all.csv", "speaker=s01")
    scores = emotk.cross_validate(one, from_model="ready-lite", folds=3, augment=1)
    assert set(scores.utterances["speaker_in_training"]) == {"yes"}
    assert "not for new speakers. The speakers of 9 utterances" in caplog.text
    with pytest.raises(emotk.DataError, match="--group path"):
        emotk.cross_validate(one, augment=0)


def test_under_an_endless_penalty_the_head_is_the_starts(start, monkeypatch):
    monkeypatch.setattr(trainer, "_ADAPTATION_PENALTIES", [1e9])
    head = emotk.train(features_of("ac", 5, seed=1), from_model=start).head
    assert_allclose(head.weights, start.head.weights[[0, 2]], atol=1e-6)
    assert_allclose(head.bias, start.head.bias[[0, 2]], atol=1e-5)


def test_numbers_are_learnt_from_a_model_of_classes_and_from_one_of_numbers(start):
    def ccc(model):
        test = emotk.decode(model, features_of("abc", 50, seed=9))
        return np.corrcoef(test.predicted[:, 0], test.reference[:, 0])[0, 1]

    few = features_of("abc", 4, seed=1)
    from_classes = emotk.train(few, target="level", from_model=start)
    assert ccc(from_classes) > ccc(emotk.train(few, target="level")) + 0.05
    assert ccc(emotk.train(features_of("abc", 3, seed=2), target="level", from_model=from_classes)) > 0.7


def test_cross_validation_says_whether_it_helped(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    few = features_of("abc", 10, seed=1, shift=1.5)
    emotk.save(few, "few.h5")
    emotk.save(start, "start.h5")
    done = run_in_process("xval few.h5 --from start.h5 -o scores.csv")
    assert f"adapted: UAR {100 * emotk.evaluate('scores.csv').uar:.1f}%" in done.stderr
    assert f"start.h5 as it is: UAR {100 * uar(start, few):.1f}%. Adapting is better" in done.stderr
    assert f"on its features: UAR {100 * emotk.evaluate(emotk.cross_validate(few)).uar:.1f}%" in done.stderr


def test_a_model_is_not_tested_on_what_it_or_its_start_was_trained_on(start, tmp_path):
    emotk.save(emotk.train(features_of("abc", 4, seed=1), from_model=start), tmp_path / "adapted.h5")
    for heard in features_of("abc", 150, seed=0), features_of("abc", 4, seed=1):
        with pytest.raises(emotk.DataError, match=f"was trained on {len(heard)} utterances"):
            emotk.cross_validate(heard, from_model=tmp_path / "adapted.h5")


def test_a_model_of_the_first_release_adapts_on_audio(toy):
    old = emotk.load(Path(__file__).with_name("format1") / "pooled.h5")
    manifest = emotk.load(toy / "all.csv")
    adapted = emotk.train(emotk.select(manifest, "speaker=s01,s02"), from_model=old, augment=1)
    assert adapted.front_ends == old.front_ends
    assert uar(adapted, emotk.select(manifest, "speaker=s01,s02")) > 0.9


def test_what_cannot_be_adapted_is_refused(start, model):
    few = features_of("abc", 4, seed=1)
    for options, message in [
        ({"from_model": model}, "cannot be adapted"),
        ({"from_model": start, "layer": 3}, "keeps the features"),
        ({"from_model": start, "norm": "speaker"}, "without --norm"),
    ]:
        with pytest.raises(emotk.UsageError, match=message):
            emotk.train(few, **options)
    with pytest.raises(emotk.UsageError, match="Only the pooled system"):
        emotk.cross_validate(few, system="gmm-hmm", from_model=start)
