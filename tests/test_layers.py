"""Choosing an encoder's layers, weighing kinds of statistics and balancing corpora."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dct
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

import emotk
from emotk.compute.shards import join
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import Stream
from emotk.systems.pooled.anchors import anchored
from emotk.systems.pooled.catalogue import EMBEDDERS
from emotk.systems.pooled.examples import Examples, Targets
from emotk.systems.pooled.probe import Probe
from emotk.systems.pooled.ridge import Ridges
from tests.encoders import write_whisper

WIDTH = 24


def encoder_features(frames_of, layers, count=150):
    """Three classes and ten speakers. `frames_of(rng, class)` gives an utterance's (frames, layers, WIDTH)."""
    rng, truth = np.random.default_rng(0), np.arange(count) % 3
    arrays = [frames_of(rng, label).reshape(-1, len(layers) * WIDTH) for label in truth]
    table = emotk.Utterances.of({"id": range(count), "emotion": truth, "speaker": np.arange(count) // 15})
    return emotk.Features(table, {"ENCODER": Stream.of(arrays, FrontEnd.of_encoder("some/encoder", layers))})


def test_the_statistics_of_layers_by_their_formulas():
    frames = np.random.default_rng(0).normal(size=(37, 2, 5)).cumsum(axis=0).astype(np.float32)
    embedder = EMBEDDERS["encoder", 2](FrontEnd.of_encoder("some/encoder", [2, 4]), Standardiser.identity(10))
    (vector,) = embedder.embed(embedder.condense(join([frames.reshape(37, 10)])))
    spread, trend = np.log(frames.var(axis=0) + 1e-6), dct(frames, axis=0)[1] / (2 * 37)
    assert_allclose(
        vector, [*frames.mean(axis=0).ravel(), *spread.mean(axis=0), *trend.mean(axis=0)], atol=1e-4
    )


def test_a_probes_held_out_outputs_are_those_of_regressions_on_the_other_folds():
    rng, found = np.random.default_rng(0), []
    x, values, weights = rng.normal(size=(60, 8)), rng.normal(size=(60, 2)), rng.uniform(0.5, 2, (60, 1))
    table = emotk.Utterances.of({"id": range(60), "speaker": np.arange(60) // 10})
    targets = Targets(
        ("a", "b"), values, weights, lambda outputs, rows: found.append(outputs), np.zeros(60, int)
    )
    Probe.of(Examples.of(table, targets, np.zeros(60, bool)), seed=0).loss((x @ x.T).astype(np.float32))
    kernel, folds = x @ x.T + 1, np.arange(60) // 10 % 5
    for fold in range(5):
        test, rest = folds == fold, folds != fold
        peer = KernelRidge(alpha=1.5, kernel="precomputed").fit(
            kernel[rest][:, rest], values[rest], weights[rest, 0]
        )
        assert_allclose(found[0][test], peer.predict(kernel[test][:, rest]), atol=1e-3)


@pytest.mark.parametrize("norm", [None, "speaker"])
def test_the_layers_that_know_the_classes_are_kept(tmp_path, norm):
    def frames_of(rng, label):
        frames = rng.normal(size=(30, 6, WIDTH)) + rng.normal(size=(6, WIDTH))
        frames[:, [1, 2, 5], label::3] += 1.5
        return frames

    features = encoder_features(frames_of, [2, 4, 6, 8, 10, 12])
    emotk.save(emotk.train(features, norm=norm), tmp_path / "model.h5")
    model = emotk.load(tmp_path / "model.h5")
    assert [front_end.layers for front_end in model.front_ends] == [(4, 6, 12)]
    assert emotk.evaluate(emotk.decode(model, features, norm=norm)).uar > 0.95
    assert emotk.evaluate(emotk.cross_validate(features, folds=2, norm=norm)).uar > 0.9


def test_a_kind_of_statistic_that_alone_knows_the_classes_gains_weight():
    def frames_of(rng, label):
        frames = rng.normal(size=(30, 1, WIDTH))
        frames[:, :, label::3] *= 1.25
        return frames + rng.normal(size=WIDTH)

    gains = emotk.train(encoder_features(frames_of, [6])).head.subspace.gains
    means, spreads, _ = (gains**2).reshape(3, WIDTH).sum(axis=1)
    assert spreads > means


def test_by_default_an_encoders_layers_are_tried_and_a_given_one_is_kept(toy, tmp_path, encoder_cache):
    manifest, encoder = (
        emotk.select(emotk.load(toy / "all.csv"), "speaker=s01,s02"),
        write_whisper(tmp_path / "w"),
    )
    assert len(emotk.train(manifest, encoder=encoder, augment=0).front_ends[1].layers) == 3
    assert emotk.train(manifest, encoder=encoder, layer=2, augment=0).front_ends[1].layer == 2


def test_corpora_share_each_class_about_equally():
    corpus = ["large"] * 4000 + ["small_train"] * 150 + ["small_dev"] * 150 + ["tiny"] * 2
    truth = np.arange(len(corpus)) % 2
    truth[4000:4100] = 2  # a class of one corpus alone
    table = emotk.Utterances.of(
        {"id": range(len(corpus)), "corpus": corpus, "speaker": np.arange(len(corpus)) % 7}
    )
    targets = Targets(("a", "b", "c"), np.eye(3)[truth], np.ones((len(truth), 3)), None, truth)
    shares = Examples.of(table, targets, np.zeros(len(truth), bool)).shares
    assert_allclose(np.bincount(truth, shares), np.bincount(truth))
    large, small, tiny = (part.sum() for part in np.split(shares * (truth == 0), [4000, 4300]))
    assert 0.8 < small / large < 1 and tiny / large < 0.06
    alone = Examples.of(
        replace(table, columns={**table.columns, "corpus": table.get("")}), targets, truth < 0
    )
    assert_allclose(alone.shares, 1)


def test_anchoring_is_a_regression_with_each_speakers_mean_stretched():
    rng, speakers = np.random.default_rng(0), np.arange(60) // 10
    x, y = rng.normal(size=(60, 8)).astype(np.float32), rng.normal(size=(60, 1))
    table = emotk.Utterances.of({"id": range(60), "speaker": speakers})
    targets = Targets(("a",), y, np.ones((60, 1)), None, np.zeros(60, int))
    read, values, weights, _ = anchored(x.__getitem__, Examples.of(table, targets, speakers < 0), strength=8)
    (ours,) = Ridges(read, values, weights, None, 1).solve([0.5], np.empty(0, int))
    stretch = np.eye(60) + (np.sqrt(1 + 8) - 1) * (speakers[:, None] == speakers) / 10
    assert_allclose(
        ours.ravel(), Ridge(0.5, fit_intercept=False).fit(stretch @ x, stretch @ y).coef_.ravel(), atol=1e-4
    )
