import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import emotk
from emotk.evaluation.calibration import fit_scale


def test_alone_in_a_batch_from_audio_or_from_features_is_the_same(emodb, tmp_path):
    manifest = emotk.select(emodb, "speaker=03,08")
    emotk.save(emotk.extract(manifest), tmp_path / "x.h5")
    features = emotk.load(tmp_path / "x.h5")
    model = emotk.reestimate(emotk.initialise(features), features, mixtures=16, passes=2)
    batch = emotk.decode(model, features).fused
    alone = [emotk.decode(model, path).fused[0] for path in manifest["path"]]
    stored = [emotk.decode(model, features.take(np.array([row]))).fused[0] for row in range(len(features))]
    others = np.array([emotk.decode(model, manifest).fused, alone, stored])
    print(f"largest difference per frame: {np.abs(others - batch).max():.1e}")
    assert np.abs(others - batch).max() < 1e-4


def test_the_own_class_score_is_the_alignments(features, model):
    scores, alignment = emotk.decode(model, features), emotk.align(model, features)
    own = [scores.labels.index(label) for label in scores.reference]
    per_frame = alignment.log_likelihoods / np.diff(alignment.offsets)
    assert_allclose(scores.fused[np.arange(len(own)), own], per_frame, atol=1e-4)


def test_another_front_end_is_refused_and_the_right_stream_is_found(toy, model, features):
    with pytest.raises(
        emotk.DataError, match=r"holds FBANK \(40 dims\) but .*hmm\.h5 needs MFCC_E_D_A \(39 dims\)"
    ):
        emotk.decode(model, emotk.extract(toy / "all.csv", "FBANK", filters=40))
    with pytest.raises(emotk.DataError, match=r"window=20.*window=25"):
        emotk.decode(model, emotk.extract(toy / "all.csv", window=20))
    two = emotk.extract(toy / "all.csv", ["PITCH", "MFCC_E_D_A"])
    assert_allclose(emotk.decode(model, two).fused, emotk.decode(model, features).fused, atol=1e-4)


def test_priors_multiply_the_probabilities(features, model):
    equal = emotk.decode(model, features).probabilities
    weighted = emotk.decode(model, features, priors={"anger": 1, "neutral": 5, "sadness": 2}).probabilities
    assert_allclose(weighted, equal * [1, 5, 2] / (equal @ [1, 5, 2])[:, None])
    with pytest.raises(emotk.UsageError, match="anger, neutral, sadness"):
        emotk.decode(model, features, priors={"anger": 1})


def test_calibration_finds_the_scale_that_made_the_labels():
    rng = np.random.default_rng(0)
    activations = rng.normal(size=(5000, 4))
    truth = rng.multinomial(1, softmax(2.5 * activations, axis=1)).argmax(axis=1)
    assert fit_scale(activations, truth) == pytest.approx(2.5, rel=0.06)


def test_validation_scores_travel_with_the_table(features, model, tmp_path):
    test, valid = (emotk.select(features, fold=(n, 2)) for n in range(2))
    emotk.save(emotk.decode(model, test, valid=valid), tmp_path / "s.h5")
    scores = emotk.load(tmp_path / "s.h5")
    assert_allclose(scores.valid.fused, emotk.decode(model, valid).fused)
    assert list(scores.predicted) == list(emotk.decode(model, test).predicted)


def test_label_columns_never_overwrite_the_predictions(toy, model):
    manifest = emotk.load(toy / "all.csv").assign(status=["mine"] * 36)
    table = emotk.decode(model, manifest).predictions()
    assert set(table["status"]) == {"ok"} and set(table["input_status"]) == {"mine"}
