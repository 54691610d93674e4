"""Files of format version 1 keep opening, and keep their meaning. They are synthetic, and are never made again."""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emotk

FOLDER = Path(__file__).with_name("format1")


def load(name):
    return emotk.load(FOLDER / f"{name}.h5")


@pytest.mark.parametrize("name", ["gmm", "hybrid", "sphmm", "pooled", "cascade-default", "cascade-paper"])
def test_a_recogniser_gives_its_stored_scores(name):
    recognise = emotk.identify if name.startswith("cascade") else emotk.decode
    found, stored = recognise(load(name), FOLDER / "synthetic.flac"), load(f"{name}-scores")
    assert found.labels == stored.labels
    assert_allclose(found.activations, stored.activations, atol=2e-3)
    assert_allclose(found.probabilities, stored.probabilities, atol=1e-2)


def test_features_an_alignment_and_a_dbn():
    features, alignment, dbn = map(load, ["features", "alignment", "dbn"])
    assert_array_equal(emotk.align(load("gmm"), features).states, alignment.states)
    assert_allclose(emotk.decode(load("gmm"), features).fused[:1], load("gmm-scores").fused, atol=2e-3)
    train, valid = (emotk.select(features, fold=(n, 2)) for n in range(2))
    hybrid = emotk.finetune(
        load("gmm"), train, dbn=dbn, valid=valid, procedure="paper", rate=1e-9, max_epochs=1
    )
    assert_allclose(hybrid.hmms.emission.network.layers[0].weights, dbn.rbms[0].weights, atol=1e-6)
