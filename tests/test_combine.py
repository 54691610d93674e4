from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import binomtest

import emotk
from emotk.evaluation.comparison import binomial_p

LABELS = ("Anger", "calm", "joy")


def system(activations, truth, name="u", ceiling=0.0, **fields):
    rows = len(truth)
    utterances = emotk.Utterances.of(
        {"id": [f"{name}{n}" for n in range(rows)], "emotion": np.array(LABELS)[truth]}
    )
    table = emotk.Scores.of_probabilities(
        utterances, ("emotion",), LABELS, np.full(rows, "ok"), softmax(activations, axis=1)
    )
    return replace(
        table, activations=np.array(activations, float)[:, None], ceilings=np.array([ceiling]), **fields
    )


def shuffled(table):
    table = table.take(np.arange(len(table))[::-1])
    columns = {"activations": table.activations[..., ::-1], "probabilities": table.probabilities[:, ::-1]}
    return replace(table, labels=table.labels[::-1], **columns)


def test_equations_4_to_6_by_hand():
    one = system([[-1, -2, -4], [-4, -4, -2]], [0, 1], valid_uar=0.6)  # 4/7 2/7 1/7, and 1/4 1/4 1/2
    other = system([[-1, 1, -1], [1, 1, 1]], [0, 1], ceiling=2, valid_uar=0.2)  # 1/5 3/5 1/5, and thirds
    expected = 0.75 * np.array([[4 / 7, 2 / 7, 1 / 7], [1 / 4, 1 / 4, 1 / 2]]) + 0.25 * np.array(
        [[0.2, 0.6, 0.2], [1 / 3] * 3]
    )
    assert_allclose(emotk.combine([one, shuffled(other)], method="paper").probabilities, expected)


def test_the_mean_takes_printed_predictions_and_passes_over_the_undecided(tmp_path):
    rng = np.random.default_rng(0)
    one, other = (system(rng.normal(size=(5, 3)), [0, 1, 2, 0, 1]) for _ in range(2))
    expected = (one.probabilities + other.probabilities) / 2
    expected[0], expected[4] = other.probabilities[0], np.nan
    for table, row in (one, 0), (one, 4), (other, 4):
        table.status[row], table.probabilities[row] = "too-short", np.nan
    emotk.save(one, tmp_path / "one.csv")
    combined = emotk.combine([emotk.load(tmp_path / "one.csv"), shuffled(other)])
    assert_allclose(combined.probabilities, expected, atol=1e-5)
    assert list(combined.status) == ["ok"] * 4 + ["too-short"]
    assert list(combined.predictions().columns) == list(one.predictions().columns)


def test_the_stacker_learns_on_validation_whom_to_trust():
    rng = np.random.default_rng(0)

    def pair(name):
        truth = rng.choice(3, 600, p=[0.8, 0.1, 0.1])
        return [
            system(rng.normal(2 * np.eye(3)[truth]), truth, name),
            system(rng.normal(0, 9, (600, 3)), truth, name),
        ]

    systems = [replace(test, valid=shuffled(valid)) for test, valid in zip(pair("t"), pair("v"), strict=True)]
    stacked, mean = (emotk.combine(systems, method=method) for method in ("stack", "mean"))
    assert emotk.evaluate(stacked).uar > 0.8 > 0.6 > emotk.evaluate(mean).uar
    unlabelled = [replace(table, utterances=table.utterances.assign(emotion=[""] * 600)) for table in systems]
    assert_allclose(emotk.combine(unlabelled, method="stack").probabilities, stacked.probabilities)


def test_what_cannot_be_joined_is_refused():
    one = system(np.zeros((2, 3)), [0, 1])
    for other, method, cause in (
        (one.take(np.array([0])), "mean", "Only one has u1"),
        (one.take(np.array([0, 0, 1])), "mean", "more than once"),
        (replace(one, labels=("a", "b", "c")), "mean", "labels"),
        (system(np.zeros((2, 3)), [0, 2]), "mean", "reference of u1"),
        (one, "paper", "no validation UAR"),
        (one, "stack", "no validation scores"),
        (one.predictions(), "paper", "only probabilities"),
    ):
        with pytest.raises(emotk.DataError, match=cause):
            emotk.combine([one, other], method=method)


def test_the_binomial_test_gives_the_papers_p():
    assert binomial_p(0.456, 0.44, 8257) == pytest.approx(0.002, abs=5e-4)
    assert binomial_p(0.7, 0.5, 20) == pytest.approx(binomtest(14, 20, 0.5, alternative="greater").pvalue)


def test_the_paired_bootstrap_sees_a_small_steady_gain_between_unlike_speakers():
    speaker, place = np.divmod(np.arange(1000), 100)

    def table(gain):
        predicted = np.where(place < 9 * speaker + gain, "a", "b")
        return emotk.Utterances.of(
            {"id": range(1000), "speaker": speaker, "reference": "a" * 1000, "predicted": predicted}
        )

    results = emotk.evaluate(table(2), against=table(0).take(np.arange(1000)[::-1]))
    assert results.against.interval == pytest.approx((0.02, 0.02)) and results.against.bootstrap_p < 0.01
    assert np.ptp(results.uar_interval) > 0.2
    assert emotk.evaluate(table(0), against=table(0)).against.bootstrap_p == 1


def test_uar_by_confidence():
    columns = {"reference": "abab", "predicted": "bbab", "confidence": ["0.5", "0.51", "0.9", "0,89"]}
    bins = emotk.evaluate(emotk.Utterances.of(columns)).confidence
    assert [(own.low, own.share.count, own.share.uar) for own in bins] == [
        (0.5, 2, 0.5),
        (pytest.approx(0.85), 2, 1),
    ]


def test_the_commands(sh):
    sh("emo-select $TOY/all.h5 --fold 0/2 -o t.h5 && emo-select $TOY/all.h5 --fold 1/2 -o v.h5")
    sh(
        "emo-decode $TOY/hmm.h5 t.h5 --valid v.h5 -o a.h5 && emo-hinit v.h5 | emo-decode - t.h5 --valid v.h5 -o b.h5"
    )
    for method in "paper", "stack":
        text = sh(
            f"emo-combine a.h5 b.h5 --method {method} | emo-results - --against a.h5 --confidence"
        ).stdout
        assert "18 utterances" in text and "Paired bootstrap" in text and "By confidence" in text
