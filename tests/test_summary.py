"""emo-summary, against sums worked by hand and against counting tenths of a second."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import emotk
from tests.conftest import ROOT, run_in_process

CALL = """id,status,predicted,start,end,confidence,p_anger,p_neutral,p_sadness,team,speaker
call,no-speech,,0.00,1.00,,,,,north,
call,ok,anger,1.00,3.00,0.6,0.6,0.3,0.1,north,Ada
call,no-speech,,3.00,4.00,,,,,north,
call,ok,anger,4.00,7.00,0.7,0.7,0.2,0.1,north,Ada
call,ok,neutral,7.00,12.00,0.8,0.1,0.8,0.1,north,Bo
call,ok,anger,12.00,13.00,0.9,0.9,0.1,0.0,north,Ada
call,ok,neutral,13.00,17.00,0.5,0.4,0.5,0.1,north,Ada
call,no-speech,,17.00,20.00,,,,,north,
quiet,no-speech,,0.00,9.00,,,,,south,
broken,unreadable,,,,,,,,south,
"""
RATINGS = """id,status,predicted_arousal,low_arousal,high_arousal,predicted_valence,low_valence,high_valence,start,end
talk,ok,2,1,3,-0.5,-0.9,0.1,0,1
talk,ok,4,3,5,-0.7,-1,0,1,4
talk,no-speech,,,,,,,4,8
talk,ok,5,4,6,0.5,0,1,8,9
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("call.csv").write_text(CALL)
    Path("ratings.csv").write_text(RATINGS)


def rows_of(table):
    return [
        dict(zip(table.columns, cells, strict=True)) for cells in zip(*table.columns.values(), strict=True)
    ]


def summed(arguments):
    done = run_in_process(f"summary {arguments}")
    assert done.exit_code == 0, done.stderr
    return list(csv.DictReader(done.stdout.splitlines()))


def cells(row, names):
    return [row[name] for name in names.split()]


def test_a_call_worked_by_hand():
    ada, bo, quiet, broken = rows = summed("call.csv --alert Anger=70% --alert 'neutral<0.25'")
    assert cells(ada, "id speaker status duration talk_seconds") == ["call", "Ada", "ok", "20.00", "10.00"]
    assert cells(ada, "main_label share_anger share_neutral share_sadness") == [
        "anger",
        "0.6000",
        "0.4000",
        "0.0000",
    ]
    assert cells(ada, "longest_anger longest_anger_start longest_anger_end") == ["5.00", "1.00", "7.00"]
    assert cells(ada, "strongest_anger strongest_anger_start longest_sadness") == ["0.9000", "12.00", ""]
    assert cells(ada, "alert_anger_count alert_anger_seconds") == ["2", "4.00"]
    assert ada["alert_anger_times"] == ada["alert_neutral_below_times"] == "4.00-7.00 12.00-13.00"
    assert cells(bo, "talk_seconds alert_anger_count alert_anger_times team") == ["5.00", "0", "", "north"]
    assert cells(quiet, "status duration talk_seconds share_anger") == ["no-speech", "9.00", "0.00", ""]
    assert cells(broken, "status duration talk_seconds alert_anger_count") == ["unreadable", "", "", ""]

    summary = emotk.summarise("call.csv", alerts=["anger=0.7", "neutral<0.25"])
    assert rows_of(summary) == rows
    assert summary.to_pandas()["alert_anger_seconds"].sum() == 4
    titles, first = (re.split("  +", line) for line in emotk.summary_text(summary).splitlines()[:2])
    shown = dict(zip(titles, first, strict=True))
    assert [shown["Talk"], shown["anger"], shown["anger ≥ 70%"]] == ["0:10", "60%", "2 (4.0 s)"]


def test_a_stored_summary_may_be_replaced_and_its_columns_stay():
    stored = (ROOT / "tests/format2/summary.csv").read_text()
    Path("summary.csv").write_text(stored)
    assert run_in_process("summary call.csv ratings.csv --alert anger=0.7 -o summary.csv").exit_code == 0
    assert Path("summary.csv").read_text() == stored


def test_numbers_worked_by_hand():
    (row,) = summed("ratings.csv --alert 'arousal>4' --alert arousal=3.5 --alert 'valence<=-0.5'")
    assert cells(row, "talk_seconds mean_arousal range_arousal mean_valence") == ["5.00", "3.8", "3", "-0.42"]
    assert cells(row, "lowest_valence lowest_valence_start lowest_valence_end") == ["-0.7", "1.00", "4.00"]
    assert cells(row, "highest_arousal highest_arousal_start") == ["5", "8.00"]
    assert cells(row, "alert_arousal_4_times alert_arousal_3.5_times") == ["8.00-9.00", "1.00-4.00 8.00-9.00"]
    assert row["alert_valence_below_times"] == "0.00-4.00"


SPANS = st.lists(
    st.tuples(
        st.sampled_from("ab"), st.integers(0, 30), st.integers(1, 30), st.sampled_from([0.1, 0.4, 0.7, 0.9])
    ),
    min_size=1,
    max_size=25,
)


@given(SPANS, st.randoms())
def test_against_counting_tenths_of_a_second(spans, chance):
    rows, tenths = [], []  # each tenth has its speaker and its probability of anger
    for speaker, pause, length, anger in spans:
        tenths += [("", 0)] * pause + [(speaker, anger)] * length
        place = {"start": (len(tenths) - length) / 10, "end": len(tenths) / 10, "speaker": speaker}
        label = "anger" if anger > 0.5 else "calm"
        rows.append({"id": "x", "predicted": label, "p_anger": anger, "p_calm": 1 - anger, **place})
    chance.shuffle(rows)
    for row in rows_of(emotk.summarise(emotk.Utterances.of_rows(rows), alerts="anger=0.4")):
        heard = [(time, anger) for time, (speaker, anger) in enumerate(tenths) if speaker == row["speaker"]]
        runs, last = [[]], heard[0][0]
        for time, anger in heard:
            if anger < 0.5 or time - last > 21:
                runs.append([])
            runs[-1] += [anger] if anger > 0.5 else []
            last = time
        assert float(row["talk_seconds"]) == len(heard) / 10
        assert float(row["share_anger"]) == pytest.approx(sum(map(len, runs)) / len(heard), abs=1e-4)
        assert float(row["longest_anger"] or 0) == max(map(len, runs)) / 10
        strongest = max((np.mean(run) for run in runs if run), default=0)
        assert float(row["strongest_anger"] or 0) == pytest.approx(strongest, abs=1e-4)
        assert float(row["alert_anger_seconds"]) == sum(anger >= 0.4 for _, anger in heard) / 10


@pytest.mark.parametrize("saved", [{}, {"sep": ";", "decimal": ",", "na_rep": "NA", "encoding": "utf-8-sig"}])
def test_a_timeline_that_pandas_saved_again(saved):
    Path("call.csv").write_text(CALL.replace("Ada", "1").replace("Bo", "2"))
    pandas.read_csv("call.csv").to_csv("again.csv", index=False, **saved)
    assert summed("again.csv") == summed("call.csv")


def test_every_form_of_a_real_timeline_agrees(sh, toy, model):
    voices = [soundfile.read(path, frames=12000)[0] for path in emotk.load(toy / "all.csv")["path"][[0, -1]]]
    soundfile.write("two.wav", np.column_stack(voices), 16000)
    spans = emotk.timeline(model, "two.wav", channel="each")
    emotk.save(spans, "two.csv")
    emotk.save(spans, "two.h5")
    expected = rows_of(emotk.summarise(spans))
    assert [cells(row, "id main_label") for row in expected] == [["two", "anger"], ["two", "sadness"]]
    assert [row["speaker"] for row in expected] == ["two_ch1", "two_ch2"]
    assert emotk.summary_text(emotk.summarise(spans)).splitlines()[2].split()[:2] == ["two", "2"]
    piped = list(csv.DictReader(sh("cat two.h5 | emo-summary -").stdout.splitlines()))
    assert summed("two.csv") == summed("two.h5 ./two.h5") == piped == expected


@pytest.mark.parametrize(
    "ids", [("", "", ""), ("one", "two", "three"), ("talk_t0001", "talk_t0002", "talk_t0003")]
)
def test_decoded_turns_are_gathered_by_recording(toy, ids):
    voices = [
        soundfile.read(path, frames=12000)[0] for path in emotk.load(toy / "all.csv")["path"][[0, -1, 1]]
    ]
    soundfile.write("talk.wav", np.concatenate(voices), 16000)
    turns = zip(ids, ["0,0.75,Ada", "0.75,1.5,Bo", "1.5,2.25,Ada"], strict=True)
    Path("turns.csv").write_text(
        "id,path,start,end,speaker\n" + "".join(f"{a},talk.wav,{b}\n" for a, b in turns)
    )
    assert run_in_process(f"decode {toy}/hmm.h5 turns.csv -o decided.csv").exit_code == 0
    assert [cells(row, "id speaker talk_seconds main_label") for row in summed("decided.csv")] == [
        ["talk", "Ada", "1.50", "anger"],
        ["talk", "Bo", "0.75", "sadness"],
    ]


def test_live_rows_count_only_when_final():
    row = {"start": 1, "status": "ok", "predicted": "anger", "confidence": 0.8, "p_anger": 0.8, "p_calm": 0.2}
    lines = [json.dumps(row | {"end": end, "final": end == 3}) + "\n" for end in (2, 3)]
    Path("desk.jsonl").write_text("\n".join(lines))  # with a blank line between the rows
    assert [cells(row, "id talk_seconds") for row in summed("desk.jsonl")] == [["desk", "2.00"]]
    assert list(emotk.summarise([json.loads(line) for line in lines])["talk_seconds"]) == ["2.00"]
    Path("desk.jsonl").write_text("".join(lines)[:-9])
    assert "desk.jsonl, line 2" in run_in_process("summary desk.jsonl").stderr


def test_a_stranger_talks_too():
    Path("call.csv").write_text(
        CALL.replace("call,no-speech,,17.00,20.00,,,,,north,", "call,unknown,,17,20,,,,,north,Bo")
    )
    assert cells(summed("call.csv")[1], "talk_seconds share_neutral share_unknown") == [
        "8.00",
        "0.6250",
        "0.3750",
    ]


def test_a_folder_with_other_files_other_models_and_namesakes(toy):
    Path("more").mkdir()
    Path("more/call.csv").write_text(CALL.replace("quiet", "=1+1").replace("broken", "gone"))
    Path("labels.csv").write_text("path,start,end,emotion\na.wav,0,1,anger\n")
    Path("model.h5").write_bytes((toy / "hmm.h5").read_bytes())
    for _ in range(2):  # the second run finds the first one's summary
        done = run_in_process("summary . --alert anger=0.7 -o summary.csv")
        assert (
            done.exit_code == 0 and "Left out 2 files with no timeline: labels.csv, model.h5" in done.stderr
        )
    rows = {row["id"]: row for row in csv.DictReader(Path("summary.csv").read_text().splitlines())}
    assert list(rows) == [
        "call (call.csv)",
        "quiet",
        "broken",
        "talk",
        "call (more/call.csv)",
        "'=1+1",
        "gone",
    ]
    assert cells(rows["talk"], "alert_anger_count share_anger mean_arousal") == ["", "", "3.8"]


@pytest.mark.parametrize(
    ("text", "arguments", "status", "message"),
    [
        (CALL, "--alert anger", 2, "put quotes around"),
        (CALL, "--alert anger=nan", 2, "is not like anger=0.7"),
        (CALL, "--alert anger=70", 2, "from 0 to 1"),
        (CALL, "--alert angry=0.7", 1, "The model has: anger, neutral, sadness"),
        (CALL, "-o x.csv", 1, "would be overwritten"),
        (CALL + CALL, "", 1, "x.csv, call: many spans of one speaker overlap"),
        (CALL.replace("1.00,3.00", "3.00,1.00"), "", 1, "x.csv: row 2 runs from '3.00' to '1.00'"),
        (CALL.replace("1.00,3.00", ",3.00"), "", 1, "x.csv: row 2 runs from ''"),
        (CALL.replace("3.00,4.00", "about 3,4.00"), "", 1, "x.csv: row 3 runs from 'about 3'"),
        (CALL + "Total,,,64.00,86.00\n", "", 1, "x.csv: row 11 has no status and no prediction"),
        (CALL.replace("0.6,0.6", "0.6,"), "", 1, "x.csv: row 2 lacks a probability"),
        (CALL.replace("ok,neutral", "ok,calm"), "", 1, "no column p_calm"),
        (CALL.replace("predicted", "label"), "", 1, "x.csv has no column 'predicted'"),
        (RATINGS.replace("ok,4,", "ok,high,"), "", 1, "predicted_arousal"),
        ("id,status,predicted,p_a,p_b\ncall,ok,a,1,0\n", "", 1, "--timeline"),
        ("", "", 1, "x.csv is not a timeline"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_what_is_refused(text, arguments, status, message):
    Path("x.csv").write_text(text)
    done = run_in_process(f"summary x.csv {arguments}")
    assert done.exit_code == status and message in done.stderr
