"""An export replaces the earlier exports that it outdates, and nothing else."""

import shutil

import numpy as np
import pytest

import emotk


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


@pytest.fixture
def things(features):
    many, few = features.take(np.arange(4)), features.take(np.arange(4, 6))
    bare = emotk.Utterances.of({name: few.utterances[name] for name in ("id", "path")})
    return {
        "features": many,
        "segments": many.utterances.assign(start=["0.1"] * 4, end=["0.9"] * 4),
        "bare features": emotk.Features.of({name: few[name] for name in bare.ids}),
        "bare manifest": bare,
    }


@pytest.mark.parametrize("form", ["htk", "kaldi", "textgrid"])
def test_nothing_is_left_of_an_export_of_other_utterances(things, tmp_path, form):
    def holds(name):
        return form != "textgrid" or "features" not in name

    folder = tmp_path / "out"
    for later in filter(holds, ["bare features", "bare manifest"]):
        emotk.convert(things[later], form, folder)
        alone = contents(folder)
        for earlier in filter(holds, ["features", "segments"]):
            emotk.convert(things[earlier], form, folder)
            (folder / "notes.txt").write_bytes(b"mine")
            emotk.convert(things[later], form, folder)
            assert contents(folder) == {**alone, "notes.txt": b"mine"}
        shutil.rmtree(folder)


def test_a_folder_is_read_as_its_latest_export(things, tmp_path):
    emotk.convert(things["segments"], "kaldi", tmp_path)
    emotk.convert(things["bare features"], "htk", tmp_path)
    found = emotk.load(tmp_path).utterances
    assert list(found.ids) == list(things["bare manifest"].ids) and not found.labels


def test_exports_that_belong_together_stay(things, model, tmp_path):
    for _ in range(2):
        emotk.convert(model, "htk", tmp_path / "htk")
        emotk.convert(things["features"], "htk", tmp_path / "htk")
        emotk.convert(things["features"].utterances, "kaldi", tmp_path / "kaldi")
        emotk.convert(things["features"], "kaldi", tmp_path / "kaldi")
    emotk.convert(emotk.align(model, things["features"]), "htk", tmp_path / "htk")
    assert {"hmms.mmf", "files.scp"} < contents(tmp_path / "htk").keys()
    assert {"wav.scp", "feats.scp"} < contents(tmp_path / "kaldi").keys()
    emotk.convert(things["bare features"], "htk", tmp_path / "htk")
    left = contents(tmp_path / "htk")
    assert {"hmms.mmf", "hcopy.cfg"} < left.keys() and "labels.mlf" not in left


@pytest.mark.parametrize(
    ("thing", "form", "name"),
    [
        ("bare manifest", "kaldi", "wav.scp"),
        ("bare manifest", "kaldi", "segments"),
        ("features", "kaldi", "wav.scp"),
        ("features", "htk", "labels.mlf"),
        ("segments", "textgrid", "synthetic_s01_anger_t01_1.TextGrid"),
    ],
)
def test_a_users_file_in_the_way_stops_the_export(things, tmp_path, thing, form, name):
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(emotk.DataError, match=name):
        emotk.convert(things[thing], form, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name] and contents(tmp_path) == {name: b"mine"}


def test_an_edited_export_is_the_users(things, tmp_path):
    emotk.convert(things["segments"], "textgrid", tmp_path)
    edited = min(tmp_path.glob("*.TextGrid"))
    edited.write_text(edited.read_text().replace("anger", "fear"))
    before = contents(tmp_path)
    for name in "segments", "bare manifest":
        with pytest.raises(emotk.DataError, match="edited since"):
            emotk.convert(things[name], "textgrid", tmp_path)
    assert contents(tmp_path) == before


def test_an_export_never_changes_its_input(things, sh, tmp_path):
    emotk.convert(things["features"], "htk", folder := tmp_path / "out")
    emotk.convert(things["segments"], "textgrid", folder)
    before, first = contents(folder), min(folder.glob("*.htk"))
    (tmp_path / "one.scp").write_text(f"{first}\n")
    for source, form in (
        (first, "kaldi"),
        (tmp_path / "one.scp", "kaldi"),
        (first.with_suffix(".TextGrid"), "textgrid"),
    ):
        with pytest.raises(emotk.DataError, match="its own input"):
            emotk.convert(source, form, folder)
    assert "its own input" in sh("emo-convert -S one.scp -I out/labels.mlf --to htk -o out", 1).stderr
    assert contents(folder) == before
