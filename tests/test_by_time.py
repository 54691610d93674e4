"""Scoring by time, and RTTM."""

import json
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emotk
from emotk.evaluation.by_time import Segments, score_labels, score_speakers
from tests.conftest import run_in_process

LENGTH = 30
SEGMENTS = st.lists(st.tuples(st.integers(0, 20), st.integers(1, 9), st.sampled_from("abc")), max_size=6)

REFERENCE = """path,start,end,speaker,emotion
call.wav,0,4,Ada,anger
call.wav,5,8,Bo,neutral
call.wav,8,11,Ada,neutral
"""
TIMELINE = """id,status,predicted,start,end,confidence,p_anger,p_neutral,speaker,path,channel
call,no-speech,,0.00,1.00,,,,,call.wav,
call,ok,anger,1.00,6.00,0.9,0.9,0.1,call_s1,call.wav,
call,ok,neutral,6.00,8.00,0.9,0.1,0.9,call_s2,call.wav,
call,ok,neutral,8.00,9.00,0.9,0.1,0.9,call_s1,call.wav,
call,ok,anger,9.00,11.00,0.9,0.9,0.1,call_s1,call.wav,
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "truth.csv").write_text(REFERENCE)
    (tmp_path / "found.csv").write_text(TIMELINE)
    return tmp_path


def segments(rows):
    times = np.array([(start, start + length) for start, length, _ in rows], float).reshape(-1, 2)
    return Segments(times, np.array([name for *_, name in rows], object))


def each_second(rows):
    return [{name for start, length, name in rows if start <= t < start + length} for t in range(LENGTH)]


@given(SEGMENTS, SEGMENTS.filter(bool), st.integers(0, 1))
def test_speakers_and_labels_agree_with_counting_every_second(found, reference, collar):
    borders = [time for start, length, _ in reference for time in (start, start + length)]
    pairs = [
        pair
        for t, pair in enumerate(zip(each_second(found), each_second(reference), strict=True))
        if all(abs(t + 0.5 - border) > collar for border in borders)
    ]
    right = max(
        sum(len({order["abc".index(name)] for name in ours} & true) for ours, true in pairs)
        for order in permutations("abc")
    )
    times = score_speakers(segments(found), segments(reference), collar).times
    assert times.right == right and times.speech == sum(len(true) for _, true in pairs)
    assert times.missed == sum(max(0, len(true) - len(ours)) for ours, true in pairs)
    errors = sum(max(len(ours), len(true)) for ours, true in pairs) - right
    assert times.missed + times.confused + times.false_alarm == errors

    labels = score_labels(segments(found), segments(reference), collar)
    assert sum(labels.seconds.values()) == pytest.approx(times.speech)
    hits = sum(row.get(label, 0) for label, row in labels.confusion.items())
    assert hits == sum(len(ours & true) for ours, true in pairs)


def test_a_timeline_against_a_manifest(folder):
    for _ in range(2):  # a report replaces an earlier one
        assert run_in_process("results found.csv --reference truth.csv -o r.json").exit_code == 0
        assert run_in_process("results found.csv --reference truth.csv -o r.txt").exit_code == 0
    facts = json.loads((folder / "r.json").read_text())
    times = {"speech": 10, "right": 8, "confused": 1, "missed": 1, "false_alarm": 1}
    assert facts["speakers"]["times"] == times and facts["speakers"]["der"] == pytest.approx(0.3)
    assert facts["speakers"]["recordings"]["call"]["matching"] == {"call_s1": "Ada", "call_s2": "Bo"}
    assert facts["labels"]["confusion"] == {
        "anger": {"": 1, "anger": 3},
        "neutral": {"anger": 3, "neutral": 3},
    }
    assert (facts["labels"]["accuracy"], facts["labels"]["uar"]) == (0.6, 0.625)
    assert "80.0%" in (folder / "r.txt").read_text().splitlines()[0]


def test_rttm_and_textgrids_are_the_same_reference(folder):
    expected = emotk.evaluate_by_time("found.csv", "truth.csv")
    emotk.convert("truth.csv", "rttm", "truth.rttm")
    emotk.convert("truth.csv", "textgrid", "grids")
    emotk.convert("found.csv", "rttm", "found.rttm")
    assert emotk.evaluate_by_time("found.csv", "grids") == expected
    from_rttm = emotk.evaluate_by_time("found.rttm", "truth.rttm")
    assert from_rttm.speakers == expected.speakers and from_rttm.labels is None
    assert (folder / "found.rttm").read_text().splitlines()[-1] == (
        "SPEAKER call 1 8.000 3.000 <NA> <NA> call_s1 <NA> <NA>"
    )


def test_speakers_are_matched_in_each_recording_and_a_lost_recording_is_missed(folder):
    def table(*rows):
        paths, starts, ends, speakers = zip(*rows, strict=True)
        return emotk.Utterances.of({"path": paths, "start": starts, "end": ends, "speaker": speakers})

    truth = table(("a/x.wav", 0, 2, "Ada"), ("b/x.wav", 0, 2, "Bo"), ("y.wav", 0, 1, "Bo"))
    found = table(("a/x.wav", 0, 2, "1"), ("b/x.wav", 0, 2, "1"), ("z.wav", 0, 9, "1"))
    results = emotk.evaluate_by_time(found, truth)
    assert (results.speakers.accuracy, results.speakers.false_alarm, results.counted_right) == (0.8, 0, 2)
    assert [caveat[-2] for caveat in results.caveats] == ["y", "z"]


def test_enrolled_speakers_are_scored_by_name_too(folder):
    (folder / "who.csv").write_text(
        "path,start,end,predicted\ncall.wav,0,4,Bo\ncall.wav,5,8,Ada\ncall.wav,8,11,Bo\n"
    )
    results = emotk.evaluate_by_time("who.csv", "truth.csv")
    assert (results.column, results.labels.accuracy, results.speakers.accuracy) == ("speaker", 0, 1)


def test_labels_can_be_renamed_and_dropped(folder):
    results = emotk.evaluate_by_time("found.csv", "truth.csv", map="anger=cross,neutral=")
    assert results.labels.confusion == {"cross": {"": 1, "cross": 3}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,start,end,speaker\nother.wav,0,1,a\n", "no recording in common"),
        ("path,speaker\ncall.wav,a\n", "has no times"),
        ("path,start,end,word\ncall.wav,0,1,hello\n", "nothing to score"),
    ],
)
def test_references_that_cannot_be_used(folder, text, cause):
    (folder / "bad.csv").write_text(text)
    with pytest.raises(emotk.DataError, match=cause):
        emotk.evaluate_by_time("found.csv", "bad.csv")


def test_rttm_from_other_tools(folder):
    (folder / "my call.flac").touch()
    lines = [
        ";; a comment",
        "SPKR-INFO my_call 1 <NA> <NA> <NA> unknown Ada <NA>",
        "SPEAKER my_call 1 0.1 0.2 <NA> <NA> Ada <NA>",
        "SPEAKER\tmy_call  1  3.0  0.0 <NA> <NA> Ada <NA> <NA>",
        "",
        "SPEAKER stereo 2 1 1.5 <NA> <NA> Bo",
    ]
    (folder / "turns.rttm").write_text("\r\n".join(lines), "utf-8-sig")
    turns = emotk.load("turns.rttm")
    assert list(turns["path"]) == [str(folder / "my call.flac"), str(folder / "stereo.wav")]
    assert list(zip(turns["end"], turns["channel"], turns["speaker"], strict=True)) == [
        ("0.3", "", "Ada"),
        ("2.5", "2", "Bo"),
    ]


@pytest.mark.parametrize("times", ["1 -2", "nan 1", "1,5 2", "1", "1e999 1"])
def test_bad_rttm_names_its_line(folder, times):
    (folder / "bad.rttm").write_text(f"\nSPEAKER call 1 {times} <NA> <NA> Ada\n")
    with pytest.raises(emotk.DataError, match=r"bad\.rttm, line 2"):
        emotk.load("bad.rttm")


def test_rttm_does_not_merge_recordings_of_one_name(folder):
    turns = emotk.Utterances.of({"path": ["a/x.wav", "b/x.wav"], "end": [1, 1], "speaker": ["a", "b"]})
    with pytest.raises(emotk.DataError, match="would all call x"):
        emotk.save(turns, "turns.rttm")
