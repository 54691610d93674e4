"""A file whose name is not UTF-8, as from an old archive, goes through every output and is found again."""

import json
import os
import shutil
from pathlib import Path

import pytest

import emotk
from tests.conftest import run_in_process

NAME = os.fsdecode(b"caf\xe9")


def run(*commands):
    for command in commands:
        done = run_in_process(command)
        assert done.exit_code == 0, (command, done.output)


@pytest.fixture
def manifest(toy, tmp_path, monkeypatch):
    """Of a folder with such a name, whose speakers and files have one too."""
    monkeypatch.chdir(tmp_path)
    try:
        os.mkdir(NAME)
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    for path in toy.glob("wav/*_s0[12]_*_t01_*.wav"):
        _, speaker, emotion, *_ = path.stem.split("_")
        shutil.copy(path, f"{NAME}/{NAME}{speaker}_{emotion}.wav")
    shutil.copy(toy / "hmm.h5", f"{NAME}.h5")
    return emotk.prepare("pattern", NAME, pattern="{speaker}_{emotion}.wav")


@pytest.mark.parametrize("stored", ["all.csv", "features.h5", "scores.h5"])
def test_ids_paths_and_labels_come_back_as_they_were(manifest, stored):
    emotk.save(manifest, "all.csv")
    run("featx all.csv -o features.h5", f"decode {NAME}.h5 features.h5 -o scores.h5")
    found = emotk.load(stored)
    table = getattr(found, "utterances", found)
    assert table.ids[0] == f"{NAME}s01_anger" and table["speaker"][0] == f"{NAME}s01"
    assert list(table["path"]) == list(manifest["path"]) and all(map(os.path.isfile, table["path"]))
    run(f"info {stored}")


def test_reports_are_utf8(manifest):
    emotk.save(manifest, f"{NAME}.csv")
    run(
        f"decode {NAME}.h5 {NAME}.csv -o {NAME}-predicted.csv",
        f"results {NAME}-predicted.csv --by speaker --html report.html -o report.json",
    )
    assert r"caf\udce9s01" in Path("report.html").read_text("utf-8")
    assert f"{NAME}s01" in json.dumps(json.loads(Path("report.json").read_text("utf-8")), ensure_ascii=False)


def test_a_timeline_leads_back_to_its_audio(manifest):
    run(
        f"decode {NAME}.h5 {NAME}/{NAME}s01_anger.wav --timeline --speakers 1 -o spans.csv",
        "summary spans.csv --html pages/ -o summary.csv",
        f"convert spans.csv --to rttm -o {NAME}/turns.rttm",
        "convert spans.csv --to textgrid -o spans.TextGrid",
    )
    assert "data:audio" in Path("pages/caf-s01_anger.html").read_text("utf-8")
    assert r"caf\udce9s01_anger" in Path("summary.csv").read_text("utf-8")
    assert set(emotk.load(f"{NAME}/turns.rttm")["path"]) == {manifest["path"][0]}


@pytest.mark.parametrize(("form", "listing"), [("kaldi", "wav.scp"), ("htk", "files.scp")])
def test_other_tools_get_the_bytes_of_the_path(manifest, form, listing):
    emotk.convert(manifest, form, "out")
    assert os.fsencode(manifest["path"][0]) in Path("out", listing).read_bytes()
