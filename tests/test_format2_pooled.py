"""Stored pooled models of format version 2 keep their answers. They are synthetic, and are never made again."""

from pathlib import Path

from numpy.testing import assert_allclose

import emotk

FOLDER = Path(__file__).with_name("format2")


def test_a_pooled_model_gives_its_stored_scores():
    found = emotk.decode(FOLDER / "pooled.h5", FOLDER.with_name("format1") / "synthetic.flac")
    stored = emotk.load(FOLDER / "pooled-scores.h5")
    assert found.labels == stored.labels and found.ok.all()
    assert_allclose(found.activations, stored.activations, atol=2e-3)
    assert_allclose(found.probabilities, stored.probabilities, atol=1e-2)


def test_an_adapted_model_of_an_encoders_layers_gives_its_stored_scores():
    model, features = emotk.load(FOLDER / "layers.h5"), emotk.load(FOLDER / "layers-features.h5")
    assert model.front_ends[0].layers == (4, 6, 12) and len(model.heard) == 60
    found, stored = emotk.decode(model, features, norm="speaker"), emotk.load(FOLDER / "layers-scores.h5")
    assert_allclose(found.probabilities, stored.probabilities, atol=1e-3)
