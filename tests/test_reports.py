"""What a report adds to UAR, held to scikit-learn, SciPy and plain enumeration."""

import base64
import io
import json
import re

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import emotk
from emotk.evaluation.groups import compare_groups
from emotk.evaluation.metrics import round_edges
from emotk.evaluation.outcomes import Outcomes
from tests.conftest import run_in_process

LABELS = np.array(["a", "b", "c"])


def guesses(size, seed=0, **columns):
    """Predictions with tied probabilities, and a few rows without a decision."""
    random = np.random.default_rng(seed)
    truth = random.integers(3, size=size)
    probabilities = random.dirichlet([1] * 3, size) + 0.3 * np.eye(3)[truth]
    probabilities = (probabilities / 1.3).round(2)
    probabilities[:5] = np.nan
    predicted = np.where(np.arange(size) < 5, "", LABELS[probabilities.argmax(axis=1)])
    table = {"id": range(size), "reference": LABELS[truth], "predicted": predicted, **columns}
    table |= {f"p_{label}": probabilities[:, n] for n, label in enumerate(LABELS)}
    return emotk.Utterances.of(table), truth, probabilities


def compared(right, speakers, groups, reference=None):
    reference = np.full(len(right), "a") if reference is None else reference
    columns = {"reference": reference, "predicted": np.where(right, reference, "z"), "speaker": speakers}
    return compare_groups(Outcomes(emotk.Utterances.of(columns)), np.array(groups, object))


def test_precision_f1_and_thresholds_are_scikit_learns():
    table, truth, probabilities = guesses(300)
    results = emotk.evaluate(table)
    precision, _, f1, _ = metrics.precision_recall_fscore_support(
        table["reference"], table["predicted"], labels=LABELS
    )
    assert np.allclose([list(results.precision.values()), list(results.f1.values())], [precision, f1])
    for n, alert in enumerate(results.alerts.values()):
        for place in 0, 29, 49, 69:
            sounded = probabilities[:, n] >= alert.thresholds[place]
            assert alert.alerts[place] == sounded.sum()
            assert alert.precision[place] == pytest.approx(metrics.precision_score(truth == n, sounded))
            assert alert.recall[place] == pytest.approx(metrics.recall_score(truth == n, sounded))
        decided = metrics.average_precision_score(truth[5:] == n, probabilities[5:, n])
        assert alert.average_precision == pytest.approx(decided * np.sum(truth[5:] == n) / np.sum(truth == n))


def test_a_class_that_is_never_predicted_has_no_precision_and_no_probabilities_give_no_alerts():
    results = emotk.evaluate(emotk.Utterances.of({"reference": "ab", "predicted": "aa"}))
    assert (results.precision, results.alerts, results.doubts) == ({"a": 0.5, "b": None}, {}, None)
    text = emotk.as_text(results, thresholds=True, doubts=5)
    assert re.search(r"\nb +1 +0\.0 +n/a +0\.0\n", text) and text.count("needs each class's probability") == 2


def test_the_labels_in_doubt_are_the_least_probable():
    table, truth, probabilities = guesses(300)
    of_reference = probabilities[np.arange(300), truth]
    doubts = emotk.evaluate(table, doubts="5%").doubts
    assert [doubt.reference_probability for doubt in doubts] == sorted(of_reference[5:])[:15]
    assert all(of_reference[int(doubt.id)] == doubt.reference_probability for doubt in doubts)
    assert emotk.evaluate(table.without(["id"]), doubts=1).doubts[0].id == f"row {int(doubts[0].id) + 1}"
    with pytest.raises(emotk.UsageError, match="such as 5%"):
        emotk.evaluate(table, doubts="many")


@given(st.floats(-1e6, 1e6), st.floats(0, 1e3))
def test_bins_cover_the_range_in_round_steps(least, span):
    edges = round_edges(least, least + span, 10)
    assert edges[0] <= least and least + span <= edges[-1] and 2 <= len(edges) <= 11
    assert f"{edges[1] - edges[0]:.3e}"[:5] in ("1.000", "2.000", "5.000")


def test_a_confidence_on_an_edge_is_in_the_bin_above_it_except_the_last():
    table = emotk.Utterances.of({"reference": "aaaa", "predicted": "aaaa", "confidence": [0.17, 0.3, 0.7, 1]})
    assert [(span.low, span.high) for span in emotk.evaluate(table).confidence] == [
        (0.1, 0.2),
        (0.3, 0.4),
        (0.7, 0.8),
        (0.9, 1),
    ]


def test_with_balanced_speakers_the_gap_is_tested_as_welch_or_a_paired_test_would():
    random = np.random.default_rng(0)
    right = random.random((10, 30)) < random.uniform(0.3, 0.9, (10, 1))
    means, groups = right.mean(axis=1), np.repeat(["f", "m"], [90, 210])
    gap = compared(right.ravel(), np.repeat(range(10), 30), groups)[1].gaps[0]
    welch = stats.ttest_ind(means[:3], means[3:], equal_var=False)
    assert gap.p == pytest.approx(welch.pvalue)
    assert np.ptp(gap.interval) == pytest.approx(np.ptp(welch.confidence_interval()))
    gap = compared(right.ravel(), np.repeat(range(10), 30) % 5, np.repeat(["hall", "van"], 150))[1].gaps[0]
    assert gap.p == pytest.approx(stats.ttest_rel(means[:5], means[5:]).pvalue)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_jackknife_is_that_of_leaving_each_speaker_out():
    from emotk.evaluation.groups import _jackknife, _Recalls

    random = np.random.default_rng(1)
    reference, predicted = random.choice(LABELS, (2, 40), p=[0.6, 0.3, 0.1])
    speakers, groups = random.integers(4, size=40), random.integers(2, size=40)
    outcomes = Outcomes(emotk.Utterances.of({"reference": reference, "predicted": predicted}))
    members = _jackknife(outcomes, _Recalls.of(outcomes, groups), groups, speakers)
    for group in 0, 1:
        kept = [(groups == group) & (speakers != speaker) for speaker in np.unique(speakers[groups == group])]
        uars = [metrics.balanced_accuracy_score(reference[rows], predicted[rows]) for rows in kept]
        assert np.sum(members.of_group(group).influence ** 2) == pytest.approx((len(uars) - 1) * np.var(uars))


def test_few_unequal_speakers_seldom_give_a_false_gap():
    random, alarms, covered = np.random.default_rng(0), 0, 0
    for _ in range(300):
        speakers = np.repeat(range(8), random.integers(10, 60, 8))
        groups = np.where(
            speakers < 2, "x", np.where(speakers < 6, "y", random.choice(["x", "y"], len(speakers)))
        )
        right = random.random(len(speakers)) < random.beta(7, 3, 8)[speakers]
        shares, test = compared(right, speakers, groups, random.choice(LABELS, len(speakers)))
        alarms += test.gaps[0].p < 0.05
        covered += shares["x"].uar_interval[0] <= 0.7 <= shares["x"].uar_interval[1]
    assert alarms <= 22 and covered >= 278  # 5% and 95%, give or take two standard errors


def test_a_lone_speaker_has_no_interval_among_groups_but_has_one_by_speaker():
    right, speakers = np.arange(60) % 3 > 0, np.repeat(list("pqr"), 20)
    shares, test = compared(right, speakers, np.where(speakers == "p", "f", "m"))
    assert shares["f"].uar_interval is None and shares["m"].speakers == 2 and not test.gaps
    shares, test = compared(right, speakers, speakers)
    assert (test.over, test.pairs) == ("utterance", 3) and shares["p"].uar_interval is not None


def test_reports_name_the_model_and_the_data_but_no_folder(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_in_process(f"decode {toy}/hmm.h5 {toy}/all.h5 -o scores.h5")
    run_in_process(f"xval {toy}/all.h5 --folds 2 -o folds.csv")
    text = run_in_process(f"results {tmp_path}/scores.h5 --html x.html").stdout
    for report in text, (tmp_path / "x.html").read_text():
        assert "Model: hmm.h5 (gmm-hmm, on MFCC_E_D_A)" in report and "Data: all.h5" in report
        assert "unweighted average recall" in report and str(toy.parent) not in report
    origin = json.loads(run_in_process("results folds.csv --json --data-name toy").stdout)["origin"]
    assert origin == {
        "models": ["pooled, on MFCC_E_D_A"],
        "data": ["toy"],
        "files": ["folds.csv"],
        "folds": 2,
    }
    ensemble = emotk.evaluate(emotk.combine(["scores.h5", "folds.csv"])).origin
    assert ensemble.models == ["an ensemble of hmm.h5 (gmm-hmm, on MFCC_E_D_A); pooled, on MFCC_E_D_A"]


def test_a_page_holds_audio_only_on_request_and_only_what_was_scored(tmp_path):
    tones = np.sin(2 * np.pi * np.arange(48000)[:, None] * [500, 2000] / 16000)
    soundfile.write(path := tmp_path / "call.wav", 0.5 * tones, 16000)
    row = {"id": [path], "reference": "a", "predicted": "b", "p_a": [0.1], "p_b": [0.9], "folder": [tmp_path]}
    results = emotk.evaluate(emotk.Utterances.of(row), by="folder")
    plain = emotk.as_html(results)
    assert "<audio" not in plain and "call.wav" in plain and str(tmp_path.parent) not in plain
    manifest = emotk.Utterances.of({"id": [path], "path": [path], "start": [1], "end": [2], "channel": [2]})
    (clip,) = re.findall(r'"data:audio/mpeg;base64,([^"]+)"', emotk.as_html(results, audio=manifest))
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(clip)))
    spectrum = np.abs(np.fft.rfft(samples, rate))
    assert len(samples) == pytest.approx(rate, rel=0.15) and spectrum[2000] > 100 * spectrum[500]
    with pytest.raises(emotk.DataError, match="no recording with the id"):
        emotk.as_html(results, audio=manifest.assign(id=["other"]))


def test_a_real_gap_between_five_speakers_and_five_is_found():
    random, speakers = np.random.default_rng(0), np.repeat(range(10), 50)
    right = random.random(500) < np.where(speakers < 5, 0.6, 0.85) + random.normal(0, 0.04, 10)[speakers]
    (gap,) = compared(right, speakers, np.where(speakers < 5, "f", "m"))[1].gaps
    assert (
        (gap.better, gap.worse) == ("m", "f")
        and gap.p < 0.01
        and 0 < gap.interval[0] < 0.25 < gap.interval[1]
    )
