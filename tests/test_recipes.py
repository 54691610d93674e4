import json
import re
import zipfile


def commands(done):
    return sorted(set(re.findall(r"^emo-\w+(?= )", done.stdout, re.MULTILINE)))


def test_the_demo_runs_in_parallel_and_reruns_only_what_a_setting_touches(sh, tmp_path):
    done = sh("$ROOT/recipes/demo/run.sh -j3 MIXTURES=2")
    assert "synthetic" in done.stdout and "synthetic" in (tmp_path / "exp/demo/report.html").read_text()
    assert json.loads((tmp_path / "exp/demo/results.json").read_text())["count"] == 192
    assert commands(sh("$ROOT/recipes/demo/run.sh MIXTURES=2")) == []
    assert commands(sh("$ROOT/recipes/demo/run.sh -n MIXTURES=4")) == [
        "emo-herest",
        "emo-results",
        "emo-select",
    ]
    assert "emo-hinit" in commands(sh("$ROOT/recipes/demo/run.sh -n MIXTURES=2 STATES=2"))


def test_emodb_downloads_or_takes_a_folder_of_any_name(sh, emodb, tmp_path):
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        for name, path in zip(emodb.ids[::3], emodb["path"][::3], strict=True):
            archive.write(path, f"wav/{name}.flac")
    run = "$ROOT/recipes/emodb/run.sh -j2 FOLDS=2 MIXTURES=1"
    assert "Cannot download" in sh(f"{run} URL=file:///no/such.zip 2>&1", 2).stdout
    sh(f"{run} URL=file://$PWD/download.zip")
    assert json.loads((tmp_path / "exp/emodb/results.json").read_text())["count"] == 179

    odd = "'my \"$(touch a)\" `touch b` corpus'"
    sh(f"mv exp/emodb/corpus {odd} && {run} CORPUS={odd} exp/emodb/all.csv")
    assert not {"a", "b"} & {path.name for path in tmp_path.iterdir()}
    assert commands(sh(f"{run} CORPUS={odd} exp/emodb/all.csv")) == []
    assert commands(sh(f"rm {odd}/wav/03a01Fa.flac && {run} CORPUS={odd} exp/emodb/all.csv")) == ["emo-prep"]
