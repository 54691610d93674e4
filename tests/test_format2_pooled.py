"""A stored pooled model of format version 2 keeps its answers. It is synthetic, and is never made again."""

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
