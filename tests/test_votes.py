"""Several raters: training on their votes, and their agreement."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score

import emotk
from emotk.evaluation.agreement import interval_alpha, nominal_alpha

FORMAT2 = Path(__file__).with_name("format2")
RATERS = "r1", "r2", "r3"
NONE = np.nan
# The worked example in Krippendorff's "Computing Krippendorff's Alpha-Reliability" (2011): four raters, twelve units.
EXAMPLE = np.array(
    [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, NONE, NONE, NONE],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, NONE, 3],
        [NONE, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, NONE],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, NONE],
    ]
).T


def test_alpha_is_krippendorff_s():
    counts = np.array([(value == EXAMPLE).sum(axis=1) for value in range(1, 6)]).T
    assert_allclose([nominal_alpha(counts), interval_alpha(EXAMPLE)], [0.743, 0.849], atol=5e-4)


@pytest.fixture(scope="module")
def polled(toy):
    """The first rater is right. The others err or abstain now and then, and one utterance has no vote."""
    manifest, random = emotk.load(toy / "all.csv"), np.random.default_rng(0)
    truth = manifest["emotion"]
    choices = {
        name: np.where(random.random(36) < 0.6, truth, random.choice([*sorted(set(truth)), "NA"], 36))
        for name in RATERS
    }
    choices["r1"] = truth.copy()
    for cells in choices.values():
        cells[5] = ""
    return manifest.without(["emotion"]).assign(**choices, acted=truth)


@pytest.fixture(scope="module")
def scores(polled):
    return emotk.decode(emotk.train(polled, raters=RATERS, augment=0), polled)


def test_raters_and_counts_are_one_thing_and_the_reference_is_the_majority(polled, scores, tmp_path):
    tallies = [
        Counter(cell for cell in row if cell not in ("", "NA"))
        for row in zip(*map(polled.get, RATERS), strict=True)
    ]
    counted = polled.without(RATERS).assign(
        **{label: [tally[label] or "" for tally in tallies] for label in scores.labels}
    )
    emotk.save(emotk.train(counted, votes=scores.labels[::-1], augment=0), tmp_path / "model.h5")
    again = emotk.decode(tmp_path / "model.h5", counted)
    assert_allclose(again.probabilities, scores.probabilities, atol=1e-6)
    tops = [[*tally.most_common(2), ("", 0), ("", 0)] for tally in tallies]
    majorities = [top[0][0] if top[0][1] > top[1][1] else "" for top in tops]
    assert again.reference.tolist() == scores.reference.tolist() == majorities and majorities.count("") > 1


def test_unanimous_raters_give_the_model_of_their_label(toy):
    manifest = emotk.load(toy / "all.csv")
    plain = emotk.train(manifest, augment=0)
    voted = emotk.train(
        manifest.assign(a=manifest["emotion"], b=manifest["emotion"]), raters="a,b", augment=0
    )
    assert_allclose(voted.head.weights, plain.head.weights, atol=1e-5)
    assert voted.scale == pytest.approx(plain.scale, rel=1e-3) and voted.counts.tolist() == [12] * 3


def test_a_map_joins_votes_in_training_and_in_decoding(polled, scores, tmp_path):
    first, second, third = scores.labels
    emotk.save(emotk.train(polled, raters=RATERS, map={first: second}, augment=0), tmp_path / "model.h5")
    found = emotk.decode(tmp_path / "model.h5", polled)
    assert found.labels == (second, third) and set(found.reference) == {second, third, ""}
    votes = [scores.utterances.numbers(f"votes_{label}") for label in (first, second)]
    assert_array_equal(found.utterances.numbers(f"votes_{second}"), np.sum(votes, axis=0))
    assert emotk.evaluate(scores, map={first: second}).votes.alpha == emotk.evaluate(found).votes.alpha


def test_the_report_against_plain_loops(polled, scores, tmp_path):
    losses, truths, raters, models = [], [], [], []
    for row, cells in enumerate(zip(*map(polled.get, RATERS), strict=True)):
        votes = [cell for cell in cells if cell not in ("", "NA")]
        if votes:
            losses.append(
                np.mean([-np.log(scores.probabilities[row, scores.labels.index(vote)]) for vote in votes])
            )
        for place, vote in enumerate(votes):
            if len(rest := set(votes[:place] + votes[place + 1 :])) == 1:
                truths.append(rest.pop())
                raters.append(vote)
                models.append(scores.predicted[row])
    emotk.save(scores, tmp_path / "scores.csv")
    results = emotk.evaluate(tmp_path / "scores.csv")
    assert results.votes.count == 35 and results.votes.cross_entropy == pytest.approx(
        np.mean(losses), abs=1e-3
    )
    rest = results.votes.against_the_rest
    assert_allclose(
        [rest.rater_uar, rest.model_uar], [balanced_accuracy_score(truths, each) for each in (raters, models)]
    )
    assert f"alpha is {results.votes.alpha:.3f}" in emotk.as_text(results)
    # Any predictions can be measured by raters' columns.
    bare = scores.predictions().without(["reference", *(f"votes_{label}" for label in scores.labels)])
    assert emotk.evaluate(bare, raters=RATERS).votes == results.votes


def test_shares_give_no_agreement():
    table = emotk.Utterances.of({"predicted": "aab", "a": [70, 60, 20], "b": [30, 40, 80]})
    results = emotk.evaluate(table, votes="a,b")
    assert (
        results.uar == 1 and results.votes.alpha is None and "shares and not counts" in emotk.as_text(results)
    )


def test_raters_of_a_number_give_their_mean(polled):
    numbers = np.arange(36) // 3 % 3 + np.random.default_rng(0).integers(0, 3, (3, 36)).astype(float)
    numbers[0, :9] = np.nan
    table = polled.assign(**dict(zip(RATERS, numbers, strict=True)))
    ratings = emotk.decode(emotk.train(table, target="valence", raters=RATERS, augment=0), table)
    assert_allclose(ratings.reference[:, 0], np.nanmean(numbers, axis=0))
    assert emotk.evaluate(ratings).targets["valence"].raters.alpha == pytest.approx(interval_alpha(numbers.T))


def test_a_stored_model_of_votes_keeps_its_raters():
    model, stored = emotk.load(FORMAT2 / "votes.h5"), emotk.load(FORMAT2 / "votes-scores.h5")
    path, (first, second, _) = FORMAT2.with_name("format1") / "synthetic.flac", model.labels
    found = emotk.decode(
        model, emotk.Utterances.of({"id": "a", "path": [path], "r1": [first], "r2": [second], "r3": [second]})
    )
    assert found.reference.tolist() == [second]
    assert_allclose(found.probabilities, stored.probabilities, atol=1e-2)


def test_cremad_has_its_listeners_votes_and_intensity(shared, tmp_path):
    shutil.copy(shared / "corpora/cremad/processedResults/tabulatedVotes.csv", tmp_path)
    for name in "1001_IEO_HAP_LO", "1001_IEO_NEU_XX", "1040_ITH_SAD_X":
        (tmp_path / f"{name}.wav").touch()
    manifest = emotk.prepare("cremad", tmp_path)
    assert (manifest["happiness"][0], manifest["neutral"][0], manifest["anger"][0]) == ("3", "6", "0")
    assert_allclose(manifest.numbers("intensity")[:2], [3 * 42.66667 / 9, 98 / 11], atol=1e-4)
    assert manifest["intensity"][2]
