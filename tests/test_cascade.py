"""Speaker identification, SPHMMs and prosody."""

import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from scipy.stats import binomtest, norm

import emotk
from emotk import defaults
from emotk.compute.shards import Joined
from emotk.evaluation.comparison import mcnemar_p, shahin_t
from emotk.evaluation.detection import measure
from emotk.gmm.mixtures import Mixtures
from emotk.systems.cascade.adapted import AdaptedClasses, adapt
from emotk.systems.gmm_hmm.ubm import ubm_statistics

SMALL = {"default": {"mixtures": 8, "passes": 2}, "paper": {"states": 3, "mixtures": 1, "passes": 2}}
# Within two of the 36 test utterances of what each variant gets. Chance is 0.17.
PAPER_ACCURACY = {
    "gender,emotion,speaker": 0.61,
    "emotion+speaker": 0.75,
    "gender,speaker": 0.52,
    "emotion,speaker": 0.61,
    "speaker": 0.47,
}


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    manifest = emotk.synthesise(
        tmp_path_factory.mktemp("voices"), speakers=6, emotions=3, texts=2, takes=3, seconds=1
    )
    # The default system takes the widest stream, if it does not find its own.
    features = emotk.extract(manifest, [defaults.PAPER_KIND, "PROSODY", "FBANK:filters=64,window=40"])
    return emotk.select(features, "take!=3"), emotk.select(features, "take=3")


def trained(data, system, **options):
    return emotk.train_cascade(data, system=system, **SMALL[system], **options)


def accuracy(scores, label=None):
    return emotk.evaluate(scores, label=label).accuracy


def test_prosody_measures_a_known_glide():
    time = np.arange(32000) / 16000
    tone = 0.3 * np.sign(np.sin(2 * np.pi * 100 * np.expm1(0.4 * time) / 0.4))  # log F0 rises by 0.4 a second
    level, span, slope, _, voiced = emotk.extract(emotk.Signals.of({"x": tone}, 16000), "PROSODY")["x"][
        1:-1
    ].T
    assert_allclose(level, np.log(100) + 0.4 * (0.3 + 0.2 * np.arange(8)), atol=0.02)
    assert_allclose([span.mean(), slope.mean(), voiced.mean()], [0.08, 0.4, 0.2], rtol=0.15)


def test_adapted_scores_and_means_follow_their_formulas():
    rng = np.random.default_rng(0)
    weights, means, deviations = rng.dirichlet([1] * 4), rng.normal(size=(4, 3)), rng.uniform(0.5, 2, (4, 3))
    ubm = Mixtures(weights[None], means[None], deviations[None] ** 2, np.zeros(3), np.ones(3))
    frames, offsets = rng.normal(size=(50, 3)).astype(np.float32), np.array([0, 50])
    sums = ubm_statistics(ubm, Joined(frames, offsets))
    shifts = adapt(np.zeros((1, 4, 3), np.float32), sums, np.zeros(1, int), 5)

    def joint(centres):
        return np.log(weights) + norm.logpdf(frames[:, None], centres, deviations).sum(axis=2)

    shares = softmax(joint(means), axis=1)
    moved = (shares.T @ frames + 5 * means) / (shares.sum(axis=0)[:, None] + 5)
    assert_allclose(means + shifts[0] * deviations, moved, atol=1e-5)
    score = AdaptedClasses((), None, None, shifts).log_ratios(sums).item()
    assert score == pytest.approx(np.sum(shares * (joint(moved) - joint(means))), abs=1e-3)
    assert score < np.sum(logsumexp(joint(moved), axis=1) - logsumexp(joint(means), axis=1))


@pytest.mark.parametrize("stages", defaults.STAGES)
@pytest.mark.parametrize("system", defaults.SYSTEMS)
def test_every_system_learns_and_survives_its_file(voices, tmp_path, system, stages):
    train, test = voices
    emotk.save(cascade := trained(train, system, stages=stages), tmp_path / "x.h5")
    scores = emotk.identify(emotk.load(tmp_path / "x.h5"), test)
    assert_array_equal(scores.probabilities, emotk.identify(cascade, test, jobs=1).probabilities)
    assert accuracy(scores) >= (0.88 if system == "default" else PAPER_ACCURACY[stages])
    assert any(scores.utterances["predicted_emotion"]) == ("emotion" in stages)
    alone = emotk.identify(cascade, test.utterances["path"][7])
    assert_allclose(alone.probabilities[0], scores.probabilities[7], atol=1e-3)


def test_the_cascade_is_its_stages_decoded_by_hand(voices):
    train, test = voices
    cascade = trained(train, "paper")
    found, tables = emotk.identify(cascade, test), [emotk.decode(s.model, test) for s in cascade.stages]
    for row in range(len(test)):
        path = ""
        for table in tables:
            path = max(
                (x, name)
                for x, name in zip(table.fused[row], table.labels, strict=True)
                if name.startswith(path)
            )[1]
        columns = found.utterances["predicted_gender"], found.utterances["predicted_emotion"], found.predicted
        assert "/".join(column[row] for column in columns) == path
    assert [len(stage.model.branches) for stage in cascade.stages] == [1, 2, 1]


def test_the_default_system_sums_over_gender_and_emotion(voices):
    train, test = voices
    cascade = trained(train, "default")
    found = emotk.identify(cascade, test)
    right, wrong = (emotk.identify(cascade, test, force={"emotion": way}) for way in ("right", "wrong"))
    assert_allclose(found.fused, np.logaddexp(right.fused, wrong.fused), atol=1e-4)
    assert accuracy(found, "gender") > 0.9 and accuracy(found, "emotion") > 0.8


def test_a_sweep_equals_separate_runs_and_routes_can_be_forced(voices):
    train, test = voices
    cascade = trained(train, "paper")
    sweep = emotk.identify(cascade, test, alpha=[0, 0.5, 1])
    for place, alpha in enumerate([0, 0.5, 1]):
        assert_array_equal(sweep.predicted[place::3], emotk.identify(cascade, test, alpha=alpha).predicted)
    right = emotk.identify(cascade, test, force={"gender": "right", "emotion": "right"})
    assert accuracy(right, "gender") == accuracy(right, "emotion") == 1
    assert accuracy(emotk.identify(cascade, test, force={"emotion": "wrong"}), "emotion") == 0
    assert accuracy(emotk.identify(cascade, test, force={"gender": "wrong"})) == 0


@pytest.mark.parametrize("system", defaults.SYSTEMS)
def test_a_missing_emotion_backs_off(voices, system):
    train, test = voices
    lacking = emotk.select(train, ["speaker=s01", "emotion=anger"], invert=True)
    angry = emotk.select(test, ["speaker=s01", "emotion=anger"])
    scores = emotk.identify(trained(lacking, system), angry, force={"gender": "right", "emotion": "right"})
    assert np.isfinite(scores.fused[:, 0]).all()


@pytest.mark.parametrize("system", defaults.SYSTEMS)
def test_enrolment_needs_no_labels_and_leaves_the_others_alone(voices, system):
    train, test = voices
    before = trained(emotk.select(train, "speaker!=s03"), system)
    after = emotk.enrol(before, list(emotk.select(train, "speaker=s03").utterances["path"]), speaker="s03")
    old, new = emotk.identify(before, test), emotk.identify(after, test)
    assert_allclose(np.delete(new.fused, 2, axis=1), old.fused, atol=1e-4)
    assert np.mean(new.predicted[new.reference == "s03"] == "s03") >= 0.5
    with pytest.raises(emotk.DataError, match="already has s03"):
        emotk.enrol(after, emotk.select(train, "speaker=s03"))


def test_thresholds_need_enough_speakers_and_trials(voices):
    train, test = voices
    with pytest.raises(emotk.DataError, match="two of each gender"):
        emotk.identify(trained(emotk.select(train, "speaker!=s02,s04"), "paper"), test, false_accept=0.1)
    with pytest.raises(emotk.DataError, match="four or more in training"):
        emotk.identify(trained(emotk.select(train, "speaker=s01,s02,s03"), "default"), test, false_accept=0.1)
    with pytest.raises(emotk.DataError, match="too few for a false-accept rate"):
        emotk.identify(trained(train, "default"), test, false_accept=1e-4)


def test_the_equal_error_rate_and_the_tests_match_theory():
    rng = np.random.default_rng(0)
    stranger = np.arange(40000) % 2 == 0
    matches = rng.normal(2.0 * ~stranger)
    found = measure(matches, stranger, matches > 2)
    assert_allclose([found.eer, found.false_accept, found.false_reject], norm.cdf([-1, -2, 0]), atol=0.01)
    right = np.array([True] * 9 + [False] * 2 + [True] * 5)
    assert mcnemar_p(right, np.array([False] * 9 + [True] * 7)) == pytest.approx(binomtest(2, 11).pvalue)
    table_5, table_1 = np.array([[98, 75.5, 83.5, 82, 83, 80.5], [92.5, 70.5, 75, 78.5, 74, 79]])
    assert shahin_t(table_5, table_1, 50) == pytest.approx(3.618, abs=0.005)


def test_the_commands_train_on_speakers_alone_enrol_and_answer_unknown(sh, voices, tmp_path):
    train, test = (part.utterances for part in voices)
    known = emotk.select(train, "speaker!=s05,s06")
    emotk.save(emotk.Utterances({name: known[name] for name in ("path", "speaker")}), tmp_path / "bare.csv")
    emotk.save(emotk.select(train, "speaker=s05"), tmp_path / "new.csv")
    emotk.save(test, tmp_path / "test.csv")
    sh("spk-cascade train bare.csv --mixtures 8 | spk-cascade enrol - new.csv -o x.h5")
    assert "s05" in sh("emo-info x.h5").stdout
    text = sh(
        "spk-cascade identify x.h5 test.csv --false-accept 0.1 | tee found.csv | emo-results - --html x.html"
    ).stdout
    assert "Equal error rate" in text and "trade-off" in (tmp_path / "x.html").read_text()
    rows = list(csv.DictReader((tmp_path / "found.csv").read_text().splitlines()))
    assert {row["reference"] for row in rows if row["speaker"] == "s06"} == {"unknown"}
    assert {row["predicted"] for row in rows if row["status"] == "unknown"} == {""}


def test_an_sphmm_is_an_emotion_model_whose_scores_follow_equation_1(sh, voices, tmp_path):
    train, test = voices
    emotk.save(train, tmp_path / "train.h5")
    sh("emo-hinit train.h5 --states 6 --topology ergodic | emo-herest - train.h5 -o hmm.h5")
    sh("emo-sphmm hmm.h5 train.h5 --alpha 0.3 --mixtures 1 -o sphmm.h5")
    hmm, sphmm = (emotk.load(tmp_path / name) for name in ("hmm.h5", "sphmm.h5"))
    acoustic, prosodic = emotk.decode(hmm, test), emotk.decode(sphmm, test, alpha=1)
    assert_allclose(
        emotk.decode(sphmm, test.utterances).fused, 0.7 * acoustic.fused + 0.3 * prosodic.fused, atol=1e-3
    )
    assert accuracy(prosodic) > 0.6


def test_listeners_answers_are_scored(sh, tmp_path):
    (tmp_path / "x.csv").write_text(
        "predicted;reference;predicted_gender;gender\na;a;male;male\nb;a;male;male\n"
    )
    found = [
        json.loads(sh(f"emo-results x.csv --json {o}").stdout)["accuracy"] for o in ("", "--label gender")
    ]
    assert found == [0.5, 1]
