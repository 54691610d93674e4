"""Manifests and other CSV."""

import csv
import datetime
import os

import numpy as np
import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emotk

CLEAN = "path,speaker,start\nwav/a.wav,03,0.5\nwav/b.wav,-1,1.5\n"


def columns(path, text):
    path.write_bytes(text.encode())
    return {name: list(cells) for name, cells in emotk.load(path).columns.items()}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace(",", " , ").replace("wav/", "wav\\"),
        "My recordings,,\n\n" + CLEAN.replace("path,speaker", "Path,SPEAKER").replace("\n", ",\n,,\n"),
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    clean = columns(tmp_path / "m.csv", CLEAN)
    assert clean["speaker"] == ["03", "-1"] and clean["path"][0] == str(tmp_path / "wav/a.wav")
    assert columns(tmp_path / "m.csv", text) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,emotion\na.wav,x\n", "column path"),
        ("path,emotion\n", "no rows"),
        ("path,emotion\na.wav,x,y\n", "line 2: 3 cells"),
        ("path,emotion,Emotion\na.wav,x,y\n", "more than one column"),
        ("path\na.wav\na.wav\n", "more than once: a"),
        ("id,path\nx,a.wav\nx,b.wav\n", "more than once: x"),
        ("path,start,end\na.wav,2,1\n", "start before end"),
        ("path,start\na.wav,1:75\n", "seconds"),
        ("path,start,end\na.wav,#VALUE!,2\n", "'#VALUE!' to '2'"),
        ('path,end\na.wav,"1,234.5"\n', "'1,234.5'"),
        ("path,channel\na.wav,0\n", "count from 1"),
        ("path,emotion\n,x\n", "no path"),
        ('path,emotion\na.wav,"x\nb.wav,y\n', "quote"),
    ],
)
def test_ambiguous_manifests_name_the_cause(tmp_path, text, cause):
    with pytest.raises(emotk.DataError, match=f"m.csv.*{cause}"):
        columns(tmp_path / "m.csv", text)


def test_ids_get_only_what_tells_them_apart(tmp_path):
    found = columns(tmp_path / "m.csv", "path\nx/s1/a.wav\nx/s2/a.wav\nx/s2/b.wav\nc.wav\nc.flac\n")
    assert found["id"] == ["s1/a", "s2/a", "b", "c.wav", "c.flac"]


@given(st.text("=+-@'\",;\n 1a.é", min_size=1).map(str.strip).filter(bool))
def test_any_label_reads_back_and_is_no_formula(tmp_path_factory, label):
    path = tmp_path_factory.mktemp("csv") / "m.csv"
    emotk.save(
        emotk.Utterances.of({"id": ["a"], "path": [path.with_name("a.wav")], "emotion": [label]}), path
    )
    assert emotk.load(path)["emotion"][0] == label
    with path.open(newline="") as file:
        row = next(csv.DictReader(file))
    assert row["path"] == "a.wav"
    if len(label) > 1 and row["emotion"][0] in "=+-@":
        assert float(row["emotion"]) == float(label)


def test_ids_of_one_name_in_many_folders_take_one_search_for_their_common_folder(tmp_path, monkeypatch):
    searches, commonpath = [], os.path.commonpath
    monkeypatch.setattr(os.path, "commonpath", lambda paths: searches.append(paths) or commonpath(paths))
    found = columns(
        tmp_path / "m.csv", "path\naudio.wav\n" + "".join(f"d{n}/audio.wav\n" for n in range(500))
    )
    assert found["id"] == ["audio", *(f"d{n}/audio" for n in range(500))] and len(searches) == 1


def test_ids_of_segments_and_channels(tmp_path):
    found = columns(tmp_path / "m.csv", "path,start,channel\na.wav,,1\na.wav,2,1\na.wav,2,2.0\n")
    assert found["id"] == ["a_ch1", "a_ch1_2", "a_ch2"]


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("1:05.5", "65.5"),
        ("01:05", "65"),
        ("1:40", "100"),
        ("90:00", "5400"),
        ("0:00", "0"),
        ("1:02:03.25", "3723.25"),
        ('"00:01:05,500"', "65.5"),
        ("65.5 s", "65.5"),
        ("NA", ""),
    ],
)
def test_times(tmp_path, written, seconds):
    assert columns(tmp_path / "m.csv", f"path,start\na.wav,{written}\n")["start"] == [seconds]


@pytest.mark.parametrize(
    "second",
    [
        "path,speaker\nb.wav,2\n",
        "\ufeffPath,Speaker\r\nb.wav,2\r\n",
        '\ufeff"path","speaker"\n"b.wav","2"\n',
        "speaker,path\n2,b.wav\n",
        "path,age,room,speaker\nb.wav,30,x,2\n",
    ],
)
def test_files_joined_end_to_end_are_one_table(tmp_path, second):
    found = columns(tmp_path / "m.csv", "path,speaker\na.wav,path\n" + second)
    assert (found["id"], found["speaker"]) == (["a", "b"], ["path", "2"])


@pytest.mark.parametrize(
    "text",
    [
        'path,emotion,notes\na.wav,x,"loud\nb.wav,y,\nc.wav,x,very"\nd.wav,y,\n',
        'path,emotion,notes\na.wav,x,"loud\nb.wav,y,"soft\nc.wav,y,\n',
        'path,notes,emotion\na.wav,",x\nb.wav,",y\n',
        'notes;path\n"loud;a.wav\nsoft";b.wav\n',
        'path, emotion, notes\na, x, "loud\nb, y, soft"\n',
        'path,notes,age,room\na.wav,"loud\nb.wav,soft"\n',
        'path\tnotes\ra.wav\t"loud\rb.wav\tsoft"\r',
    ],
)
def test_stray_quotes_never_swallow_rows(tmp_path, text):
    with pytest.raises(emotk.DataError, match="line 2: a quote"):
        columns(tmp_path / "m.csv", text)


def test_a_note_may_have_several_lines(tmp_path):
    note = 'Loud.\nThen, at last, "soft", see b.wav'
    quoted = note.replace('"', '""')
    found = columns(tmp_path / "m.csv", f'path,emotion,notes\na.wav,x,"{quoted}"\nb.wav,y,a 5" reel\n')
    assert found["notes"] == [note, 'a 5" reel']


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_workbook_reads_as_its_cells_show(tmp_path):
    rows = [
        ["My recordings"],
        [],
        ["Path", "Speaker", "Emotion", "Start", "End"],
        ["a.wav", "03", 1, 0.5, datetime.time(0, 1, 5, 500000)],
        ["b.wav", 8, 2.0, datetime.time(1, 5), datetime.timedelta(seconds=70)],
    ]
    book = workbook(tmp_path / "m.xlsx", notes=[["Recorded in May"]], labels=rows)
    book["labels"]["B5"].number_format, book["labels"]["D5"].number_format = "00", "h:mm"
    book.save(tmp_path / "m.xlsx")
    clean = columns(
        tmp_path / "m.csv", "path,speaker,emotion,start,end\na.wav,03,1,0.5,65.5\nb.wav,08,2,65,70\n"
    )
    assert {name: list(cells) for name, cells in emotk.load(tmp_path / "m.xlsx").columns.items()} == clean


def test_commands_take_workbooks(sh, tmp_path, toy):
    emotk.load(toy / "all.csv").to_pandas().to_excel(tmp_path / "all.xlsx", index=False)
    sh("emo-featx all.xlsx -o all.h5")
    assert list(emotk.load(tmp_path / "all.h5").utterances.ids) == list(emotk.load(toy / "all.csv").ids)
    workbook(tmp_path / "p.xlsx", scores=[["reference", "predicted"], [1, 1.0], [2, 1]])
    assert "50.0%" in sh("emo-results p.xlsx").stdout


def test_workbooks_that_cannot_be_read_name_the_cause(tmp_path):
    rows = [["path"], ["a.wav"]]
    workbook(tmp_path / "two.xlsx", train=rows, test=rows)
    workbook(tmp_path / "other.xlsx", labels=[["file", "emotion"]])
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "two.xlsx").read_bytes()[:900])
    (tmp_path / "old.xls").write_bytes(b"\xd0\xcf\x11\xe0\0")
    causes = {
        "two.xlsx": "train, test",
        "other.xlsx": "file,emotion",
        "cut.xlsx": "damaged",
        "old.xls": ".xlsx",
    }
    for name, cause in causes.items():
        with pytest.raises(emotk.DataError, match=f"{name}.*{cause}"):
            emotk.load(tmp_path / name)


def test_pythons_missing_values_are_blank_and_its_words_are_not():
    cells = [None, np.nan, np.float32("nan"), pandas.NA, pandas.NaT, "None", 0]
    assert list(emotk.Utterances.of({"emotion": cells})["emotion"]) == [""] * 5 + ["None", "0"]


def test_a_table_has_a_short_repr_and_goes_to_pandas_and_back():
    table = emotk.Utterances.of({"id": ["a", "b"], "speaker": ["03", "4"], "start": ["0.5", ""]}, "m.csv")
    assert repr(table) == "<Utterances: 2 rows of m.csv; id, speaker, start>"
    frame = table.to_pandas()
    assert list(frame.speaker) == ["03", "4"] and frame.start.sum() == 0.5
    assert list(emotk.Utterances.of(frame)["start"]) == ["0.5", ""]


def test_a_header_without_a_path_is_shown_and_not_the_title_above_it(tmp_path):
    (tmp_path / "labels.csv").write_text("Labels, January\n\nFile,Label\na.wav,anger\n")
    with pytest.raises(emotk.DataError, match="seems to be: 'File,Label'"):
        emotk.load(tmp_path / "labels.csv")
