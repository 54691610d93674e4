import numpy as np
import pytest
from numpy.testing import assert_allclose

import emotk


def stacked(features):
    return np.concatenate(list(features.stream()), dtype=np.float64)


@pytest.mark.parametrize(
    ("by", "where"),
    [("set", "text!="), ("speaker", "speaker=s02"), ("utterance", "id=synthetic_s02_anger_t01_1")],
)
def test_each_group_is_standard(features, tmp_path, by, where):
    emotk.save(emotk.normalise(features, by), tmp_path / "x.h5")
    found = stacked(emotk.select(emotk.load(tmp_path / "x.h5"), where))
    plain = stacked(emotk.select(features, where))
    assert_allclose(found, (plain - plain.mean(axis=0)) / plain.std(axis=0), atol=1e-5)


def test_a_model_inherits_the_plain_statistics_of_its_own_utterances_alone(features):
    train = emotk.select(emotk.normalise(features, "speaker"), "speaker!=s01")
    standardiser = emotk.initialise(train).branch.standardiser
    plain = stacked(emotk.select(features, "speaker!=s01"))
    assert_allclose(standardiser.mean, plain.mean(axis=0), atol=1e-9)
    assert_allclose(standardiser.deviation, plain.std(axis=0))


@pytest.mark.parametrize("by", ["set", "utterance"])
def test_a_model_prepares_plain_input_as_it_was_trained(features, by):
    normalised = emotk.normalise(features, by)
    model = emotk.initialise(normalised)
    assert_allclose(emotk.decode(model, features).fused, emotk.decode(model, normalised).fused, atol=1e-4)


def test_nothing_is_normalised_twice_and_a_set_is_not_split(features, model):
    normalised = emotk.normalise(features, "set")
    with pytest.raises(emotk.DataError, match="already normalised"):
        emotk.normalise(normalised, "speaker")
    with pytest.raises(emotk.DataError, match="trained on plain"):
        emotk.decode(model, normalised)
    with pytest.raises(emotk.DataError, match="as a set"):
        emotk.select(normalised, "speaker=s01")
    with pytest.raises(emotk.DataError, match="normalised by utterance"):
        emotk.decode(emotk.initialise(normalised), emotk.normalise(features, "utterance"))
