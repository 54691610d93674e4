"""Manifests and other CSV."""

import csv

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
        ("path,start\na.wav,0:12\n", "seconds"),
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
