import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import emotk


def table(reference, predicted, **columns):
    return emotk.Utterances.of({"reference": reference, "predicted": predicted, **columns})


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from(["a", "b", "c", "d", ""])), min_size=1, max_size=40
    )
)
def test_metrics_are_scikit_learns(pairs):
    reference, predicted = zip(*pairs, strict=True)
    results, present = emotk.evaluate(table(reference, predicted)), sorted(set(reference))
    assert results.uar == pytest.approx(metrics.balanced_accuracy_score(reference, predicted))
    assert results.accuracy == pytest.approx(metrics.accuracy_score(reference, predicted))
    assert results.macro_f1 == pytest.approx(
        metrics.f1_score(reference, predicted, labels=present, average="macro")
    )
    assert results.confusion == metrics.confusion_matrix(reference, predicted, labels=results.labels).tolist()


def test_rows_without_a_decision_are_errors_but_a_correct_unknown_is_not():
    status = ["ok", "too-short", "unknown", "unknown", "ok"]
    results = emotk.evaluate(table(["a", "a", "a", "unknown", ""], ["a", "", "", "", "a"], status=status))
    assert (results.count, results.accuracy, results.unlabelled) == (4, 0.5, 1)
    assert results.statuses == {"too-short": 1, "unknown": 1}


def test_the_interval_is_binomial_for_utterances_and_wider_for_speakers_who_differ():
    predicted, speakers = ["a"] * 700 + ["b"] * 300, np.arange(1000) // 100
    apart = emotk.evaluate(table(["a"] * 1000, predicted))
    margin = 1.96 * np.sqrt(0.7 * 0.3 / 1000)
    assert apart.uar_interval == pytest.approx((0.7 - margin, 0.7 + margin), abs=0.004)
    together = emotk.evaluate(table(["a"] * 1000, predicted, speaker=speakers), by="speaker")
    assert together.resampled == "speaker" and together.uar_interval[0] == pytest.approx(0.4)
    assert [share.uar for share in together.breakdowns["speaker"].values()] == [1] * 7 + [0] * 3


def test_labels_stay_text_in_a_page_that_needs_nothing_else():
    labels = ["<script>alert(1)</script>", r"$\bad$", "怒り"]
    page = emotk.as_html(emotk.evaluate(table(labels, labels, room=labels), by="room"), "<b>title")
    assert "<script" not in page and "<b>title" not in page and "&lt;script&gt;" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 3
    for source in sources:
        svg = ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))
        assert set(labels[1:]) <= set(svg.itertext())


def test_two_speakers_who_agree_by_chance_do_not_make_a_difference_certain():
    columns = {"id": range(32), "speaker": ["x"] * 16 + ["y"] * 16, "reference": ["a", "b"] * 16}
    flipped = {"a": "b", "b": "a"}

    def system(wrong):
        predicted = [
            flipped[label] if row % 16 in wrong else label for row, label in enumerate(columns["reference"])
        ]
        return emotk.Utterances.of({**columns, "predicted": predicted})

    comparison = emotk.evaluate(system({0, 1}), against=system({2, 3, 4})).against
    assert comparison.difference == 1 / 16 and comparison.bootstrap_p > 0.3
    assert comparison.interval[0] < 0 < comparison.interval[1]
