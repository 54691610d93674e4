import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import emotk
from emotk.features import table
from emotk.systems.gmm_hmm import training_set


def random_features(rng, lengths, dims=3):
    arrays = {
        f"u{n}": rng.normal(n % 2, 1, (length, dims)).cumsum(axis=0) for n, length in enumerate(lengths)
    }
    return emotk.Features.of(arrays, emotion=["ab"[n % 2] for n in range(len(lengths))])


@given(
    st.integers(0, 10**6),
    st.integers(1, 5),
    st.sampled_from(["left-to-right", "ergodic"]),
    st.sampled_from(["optional", "required", "none"]),
    st.sampled_from([8, 60]),
)
def test_no_pass_lowers_the_likelihood(seed, states, topology, background, longest):
    rng = np.random.default_rng(seed)
    features = random_features(rng, rng.integers(7, longest, rng.integers(2, 9)))
    model = emotk.initialise(features, states=states, topology=topology, background=background)
    trained = emotk.reestimate(model, features, mixtures=3, passes=4)
    assert (np.diff(np.reshape(trained.facts["log_likelihoods"], (3, 4))) > -1e-4).all()
    assert np.isfinite(emotk.decode(trained, features).fused).all()


def test_training_recovers_the_hmm_that_made_the_data():
    rng = np.random.default_rng(0)
    means, stay = np.array([[-3.0, 0], [0, 4], [3, 0]]), np.array([0.9, 0.95, 0.8])
    arrays = {str(n): rng.normal(np.repeat(means, rng.geometric(1 - stay), axis=0)) for n in range(500)}
    features = emotk.Features.of(arrays, emotion=["x"] * 500)
    branch = emotk.reestimate(emotk.initialise(features, background="none"), features, passes=10).branch
    found = branch.hmms.emission.means[:, 0] * branch.standardiser.deviation + branch.standardiser.mean
    assert_allclose(found, means, atol=0.06)
    assert_allclose(branch.hmms.graphs[0].transitions.diagonal(), stay, atol=0.02)


@pytest.mark.parametrize("topology", ["left-to-right", "ergodic"])
def test_results_do_not_depend_on_threads_or_on_what_stays_in_memory(toy, monkeypatch, topology):
    monkeypatch.setattr(table, "SHARD_BYTES", 50_000)
    monkeypatch.setattr("emotk.data.recordings.SHARD_BYTES", 100_000)
    found = []
    for jobs, kept in (1, 1 << 30), (3, 200_000):
        monkeypatch.setattr(training_set, "_KEPT_BYTES", kept)
        features = emotk.extract(toy / "all.csv", "MFCC_E_D+PITCH", jobs=jobs)
        model = emotk.initialise(features, topology=topology, jobs=jobs)
        hmms = emotk.reestimate(model, features, mixtures=2, passes=2, jobs=jobs).gaussian_hmms
        found.append(
            [*features.stream(), hmms.emission.means, hmms.emission.variances, hmms.chains[0].probabilities]
        )
    for one, other in zip(*found, strict=True):
        assert_array_equal(one, other)


def test_constant_dimensions_and_thin_data_stay_finite():
    rng = np.random.default_rng(0)
    arrays = {name: np.column_stack([rng.normal(size=40), np.full(40, 7.0)]) for name in "ab"}
    features = emotk.Features.of(arrays, emotion="ab")
    model = emotk.reestimate(emotk.initialise(features, states=9, topology="ergodic"), features, mixtures=64)
    assert list(emotk.decode(model, features).predicted) == ["a", "b"]


def test_unusable_utterances_are_named_and_get_no_label(features, caplog):
    good = dict(zip(features.utterances.ids, features.stream(), strict=True))
    bad = {"brief": features.stream()[0][:2], "hollow": np.empty((0, 39)), "mute": np.zeros((50, 39))}
    mixed = emotk.Features.of(bad | good, emotion=["anger"] * 3 + list(features.utterances["emotion"]))
    model = emotk.reestimate(emotk.initialise(mixed), mixed, passes=1)
    alignment, scores = emotk.align(model, mixed), emotk.decode(model, mixed)
    assert caplog.text.count("Left out 3 of 39") == 3 and caplog.text.count("brief") == 4
    assert model.counts.sum() == len(alignment) == 36 and list(alignment.skipped.ids) == list(bad)
    assert list(scores.status[:4]) == ["too-short", "too-short", "no-speech", "ok"]
    assert list(scores.predicted[:3]) == [""] * 3
    with pytest.raises(emotk.DataError, match="Cannot use 36 of 36"):
        emotk.initialise(features, states=200)


@pytest.mark.parametrize(
    ("label", "cause"), [("", "blank for 1 utterance"), ("Anger", "differ only in case")]
)
def test_doubtful_labels_are_refused(features, label, cause):
    features.utterances["emotion"][0] = label
    with pytest.raises(emotk.DataError, match=cause):
        emotk.initialise(features)


def test_any_columns_make_the_classes(features, model):
    both = emotk.initialise(features, by="gender,emotion")
    assert both.labels[0] == "female/anger" and emotk.decode(both, features).reference[0] == "male/anger"
    features.utterances["emotion"][0] = "glee"
    with pytest.raises(emotk.DataError, match="glee"):
        emotk.align(model, features)


def test_map_moves_only_the_means_and_less_with_more_relevance(features, model):
    one, before = emotk.select(features, "speaker=s01"), model.gaussian_hmms
    loose, tight = (emotk.reestimate(model, one, relevance=r).gaussian_hmms for r in (2, 2000))
    assert_array_equal(loose.emission.variances, before.emission.variances)
    moves = [np.abs(hmms.emission.means - before.emission.means).mean() for hmms in (loose, tight)]
    assert moves[0] > 5 * moves[1] > 0


def test_emodb_accuracy_is_htks(emodb):
    features, scores = emotk.extract(emodb), []
    for fold in range(10):
        train = emotk.select(features, fold=(fold, 10), invert=True)
        model = emotk.reestimate(emotk.initialise(train), train, mixtures=16)
        scores.append(emotk.decode(model, emotk.select(features, fold=(fold, 10))))
    assert emotk.evaluate(scores).uar >= 0.706 - 0.02
