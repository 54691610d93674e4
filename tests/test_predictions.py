"""Predictions as people and other programs write them give the scores of the clean table."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import emotk
from emotk.evaluation import bootstrap
from emotk.report.results import as_json

HEADER = "id,status,predicted,reference,p_1,p_2\n"
ROWS = ["a,ok,1,1,0.9,0.1\n", "b,ok,1,1,0.8,0.2\n", "c,ok,1,2,0.6,0.4\n", "d,ok,2,2,0.3,0.7\n"]
CLEAN = HEADER + "".join(ROWS)


@pytest.fixture
def written(tmp_path):
    def write(text, name="p.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def table(reference, predicted, source="the data", **columns):
    return emotk.Utterances.of({"reference": reference, "predicted": predicted, **columns}, source)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "".join(ROWS[:2]) + HEADER + "".join(ROWS[2:]),
        HEADER + "".join(ROWS[:3]) + "p_2,reference,predicted,id,p_1\n0.7,2,2,d,0.3\n",
        CLEAN.replace("ok,1,", "ok,1.0,"),
        CLEAN.replace("ok,1,", "ok,1.000000000000000000e+00,"),
        CLEAN.replace("ok,2,2", "ok,2,02"),
        CLEAN.replace("ok", "OK"),
        CLEAN.replace("ok", "Success"),
        CLEAN.replace("ok", "NA"),
        CLEAN + ROWS[2],
        CLEAN + CLEAN,
    ],
)
def test_the_same_results_from_evaluate_and_combine(written, text):
    clean, other = written(CLEAN, "clean.csv"), written(text)
    expected = emotk.evaluate(clean)
    assert (expected.uar, expected.count, expected.labels) == (0.75, 4, ["1", "2"])
    assert emotk.evaluate(other) == expected
    assert emotk.evaluate(clean, against=other).against.difference == 0
    combined = emotk.combine([emotk.load(other), emotk.load(clean)])
    assert emotk.evaluate(combined).confusion == expected.confusion


def test_numbers_match_without_the_models_classes_and_across_tables():
    results = emotk.evaluate([table([1, 2], [1.0, 1.0]), table([1.0, 2.0], ["01", 2])])
    assert (results.labels, results.confusion) == (["1", "2"], [[2, 0], [1, 1]])


@pytest.mark.parametrize("mark", ["NA", "nan", "#N/A", "NULL", "None", None, np.nan])
def test_a_missing_value_is_no_class(mark):
    probabilities = {"p_a": [1] * 4, "p_b": [0] * 4}
    results = emotk.evaluate(table(["a", "b", mark, mark], ["a", mark, "a", "b"], **probabilities))
    assert (results.labels, results.unlabelled, results.statuses) == (["a", "b"], 2, {"blank": 1})
    assert emotk.evaluate(table(["a", mark], ["a", "a"])).labels == ["a"]


def test_two_missing_values_are_no_correct_answer():
    assert emotk.evaluate(table(["joy", "NA"], ["fear", "NA"])).accuracy == 0


@pytest.mark.parametrize("name", ["NA", "None"])
def test_a_class_that_the_model_has_may_look_like_a_missing_value(name):
    results = emotk.evaluate(table(["joy", name], ["joy", "joy"], p_joy=[1, 1], **{f"p_{name}": [0, 0]}))
    assert results.recall == {"joy": 1, name: 0}


def test_a_status_must_say_whether_its_prediction_holds():
    assert emotk.evaluate(table("aa", "aa", status=["OK", "Too Short"])).statuses == {"too-short": 1}
    with pytest.raises(emotk.DataError, match="status 'reviewed'"):
        emotk.evaluate(table("a", "a", status=["reviewed"]))


def test_an_utterance_counts_once_and_must_have_one_answer(caplog):
    first = table("ab", "aa", id="xy")
    assert (
        emotk.evaluate([first, table("ba", "aa", id="yz")]).count == 3 and "1 duplicate row: y" in caplog.text
    )
    for tables in [first, table("b", "b", id="y")], table("aa", "ab", id="yy"):
        with pytest.raises(emotk.DataError, match="different answers: y"):
            emotk.evaluate(tables)


@pytest.mark.parametrize("column", ["alpha", "start", "channel", "speaker", "corpus"])
def test_rows_that_rightly_share_an_id_all_count(column):
    rows = table("aaaa", "aaab", id="xxyy", **{column: "1212"})
    assert emotk.evaluate(rows).accuracy == 0.75
    assert emotk.evaluate(rows, against=rows.take(np.arange(4)[::-1])).against.mcnemar_p == 1


def test_a_breakdown_tells_repeats_apart_and_the_bootstrap_draws_them_together():
    results = emotk.evaluate(table("aaaa", "aaab", id="xxyy", run="1212"), by="run")
    assert [share.accuracy for share in results.breakdowns["run"].values()] == [1, 0.5]
    assert results.resampled_count == 2 and "4 predictions of 2 utterances" in results.caveats[0]


def test_tables_that_each_number_their_rows_have_no_duplicates():
    assert emotk.evaluate([table("abab", "abab", id=range(4)), table("abba", "abba", id=range(4))]).count == 8


def test_a_reference_class_that_the_model_lacks_is_named_everywhere(caplog):
    rows = table(["joy", "surprised"], ["joy", "surprise"])
    assert "Nothing is predicted as surprised" in emotk.evaluate(rows.assign(p_value=[0, 0])).caveats[0]
    results = emotk.evaluate(rows.assign(p_joy=[1, 0], p_surprise=[0, 1]))
    for text in caplog.text, emotk.as_text(results), emotk.as_html(results), as_json(results):
        assert "The model has no class surprised (is it surprise?), which makes 1 utterance wrong." in text


def test_pooled_corpora_have_their_own_speakers_and_pooled_folds_share_theirs():
    def speakers(*names):
        results = emotk.evaluate([table("ab", "ab", name, spk=["03", "08"]) for name in names], by="speaker")
        assert results.resampled_count == len(results.breakdowns["speaker"])
        return list(results.breakdowns["speaker"])

    assert speakers("fold1.csv", "fold2.csv") == ["03", "08"]
    assert speakers("de", "it") == ["de/03", "de/08", "it/03", "it/08"]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd"), st.sampled_from("xy")), min_size=1))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_breakdowns_are_scikit_learns(rows):
    reference, predicted, room = map(np.array, zip(*rows, strict=True))
    for name, share in (
        emotk.evaluate(table(reference, predicted, room=room), by="room").breakdowns["room"].items()
    ):
        expected = metrics.balanced_accuracy_score(reference[room == name], predicted[room == name])
        assert share.uar == pytest.approx(expected)


def test_the_bootstrap_agrees_with_drawing_speakers_one_by_one():
    random = np.random.default_rng(0)
    reference, speakers = random.integers(4, size=300), np.arange(300) % 12
    right = random.random(300) < 0.3 + 0.05 * speakers
    expected = []
    for _ in range(1000):
        weights = np.bincount(random.integers(12, size=12), minlength=12)[speakers]
        expected.append(np.mean(np.bincount(reference, weights * right) / np.bincount(reference, weights)))
    uars, _ = bootstrap.resample(reference, [right], speakers, 0)
    assert bootstrap.interval(uars[0]) == pytest.approx(bootstrap.interval(expected), abs=0.015)


def test_memory_does_not_grow_with_the_square_of_the_classes():
    names = [f"c{n}" for n in range(6000)]
    rows = table(names, names[:3000] + names[:3000], id=names)
    emotk.as_html(emotk.evaluate(rows.take(np.arange(2)), against=rows.take(np.arange(2))))  # imports
    tracemalloc.start()
    results = emotk.evaluate(rows, against=rows, by="id")
    page, found = emotk.as_html(results), json.loads(as_json(results))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # one matrix of 6,000 by 6,000 counts takes 288 MB
    assert found["uar"] == 0.5 and found["taken_for"]["c3000"] == {"c0": 1} and "c5999" in page


def test_results_as_json_a_repr_and_a_data_frame():
    reference, predicted = list("aabbb"), list("abbba")
    results = emotk.evaluate(table(reference, predicted, room="xxxyy"), by="room")
    assert json.loads(as_json(results)) == json.loads(json.dumps(results.as_dict()))
    assert results.as_dict()["confusion"] == [[1, 1], [1, 2]]
    assert repr(results) == "<Results: UAR 58.3%, accuracy 60.0%; 5 utterances of 2 classes>"
    expected = metrics.precision_recall_fscore_support(reference, predicted)
    assert np.allclose(results.to_pandas()[["precision", "recall", "f1", "count"]].T, expected)
    assert results.to_pandas("room").loc["y", "accuracy"] == 0.5


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: emotk.evaluate([]),
        lambda rows: emotk.evaluate({"predicted": ["a"]}),
        lambda rows: emotk.evaluate(rows, by=3),
        lambda rows: emotk.evaluate(rows, label=3),
        lambda rows: emotk.evaluate(rows, seed="x"),
        lambda rows: emotk.evaluate(rows).to_pandas("room"),
        lambda rows: emotk.Utterances.of({"speaker": 3}),
    ],
)
def test_senseless_calls_are_usage_errors(call):
    with pytest.raises(emotk.UsageError):
        call(table("a", "a"))


def test_a_prediction_that_is_another_spelling_of_a_class_is_named():
    results = emotk.evaluate(table(["anger"] * 3, ["anger", "angry", "joy"]))
    assert results.caveats == ("No reference is angry (is it anger?), so those predictions are wrong.",)


def test_confidences_that_are_missing_or_no_probabilities():
    results = emotk.evaluate(table("aaa", "aab", confidence=["90%", "0,7", "high"]))
    assert results.ece == pytest.approx(0.2) and "leave out 1 prediction" in results.caveats[0]
    results = emotk.evaluate(table("aa", "ab", confidence=[90, 60]))
    assert results.ece is None and "not probabilities" in emotk.as_text(results, confidence=True)


@pytest.mark.parametrize("stored", ["scores.csv", "scores.h5"])
def test_a_reference_in_another_case_is_the_models_class(model, features, tmp_path, stored):
    capitals = emotk.select(features, map="anger=Anger,neutral=NEUTRAL")
    emotk.save(emotk.decode(model, capitals), tmp_path / stored)
    assert emotk.evaluate(tmp_path / stored).recall == emotk.evaluate(emotk.decode(model, features)).recall
