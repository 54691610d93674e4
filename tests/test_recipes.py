import csv
import json
import os
import re
import shutil
import zipfile

import pytest

import emotk


def commands(done):
    return sorted(set(re.findall(r"^emo-\w+(?= )", done.stdout, re.MULTILINE)))


def test_the_demo_runs_in_parallel_and_reruns_only_what_a_setting_touches(sh, tmp_path):
    (tmp_path / "launch").write_text('echo "$*" >> launched; exec "$@"')
    done = sh("$ROOT/recipes/demo/run.sh -j3 MIXTURES=2 'LAUNCHER=/bin/sh launch'")
    assert [(tmp_path / "launched").read_text().count(name) for name in ("herest", "decode", "results")] == [
        3,
        3,
        0,
    ]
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


def test_aibo_from_the_corpus_folder_to_both_reports(sh, tmp_path):
    sh("emo-synth aibo --layout aibo --speakers 12 --emotions 5 --texts 1 --seconds 0.7")
    run = "$ROOT/recipes/aibo/run.sh CORPUS=aibo 'STATES=1 3' 'CONTEXTS=7 11'"
    run += " LAYERS=2x16 MIXTURES=2 MAX_EPOCHS=2 JOBS=1"
    done = sh(f"{run} -j2")
    assert done.stdout.index("Time estimate") < done.stdout.index("emo-featx")
    assert done.stdout.count("emo-rbmtrain") == 2 and done.stdout.count("emo-align") == 4
    out = tmp_path / "exp/aibo"
    speakers = [set(emotk.load(out / f"{part}.csv")["speaker"]) for part in ("train", "valid", "test")]
    assert list(map(len, speakers)) == [2, 6, 4] and len(set.union(*speakers)) == 12
    assert all(name.startswith("Mont") for name in speakers[2])
    for task, classes in ("emotion", 5), ("emotion2", 2):
        page = (out / task / "report.html").read_text()
        assert f"{classes} classes, 20 test utterances" in page and page.count("<figure>") == 4
        uar = emotk.evaluate(emotk.load(out / task / "set/context11.h5")).uar
        ours, _, papers = (out / task / "results.txt").read_text().partition("Not your results")
        assert re.search(rf"scheme B, 11 frames +{100 * uar:.2f} +\S+\n", ours) and "paper" not in ours
        assert re.search(r"scheme B, 11 frames +43\.42", papers)

    assert "give plain input" not in done.stderr
    assert commands(sh(run)) == []
    assert commands(sh(f"{run} -n TUNING_RATE=0.02")) == [
        "emo-combine",
        "emo-decode",
        "emo-estimate",
        "emo-finetune",
        "emo-report",
    ]
    assert not {"emo-hinit", "emo-align"} & set(commands(sh(f"{run} -n KIND=FBANK")))
    assert "emo-rbmtrain" not in commands(sh(f"{run} -n TOPOLOGY=ergodic"))
    sh(f"{run} KIND=FBANK:filters=40 TOPOLOGY=ergodic exp/aibo/emotion/set/states3-context7.h5")
    description = emotk.describe(emotk.load(out / "emotion/hybrid3-7.h5"))
    assert "FBANK, 40 dims" in description and "ergodic" in description


def test_csd_from_a_path_pattern_to_the_report(sh, tmp_path):
    sh("emo-synth wav --speakers 4 --emotions 2 --texts 4 --seconds 0.7 -o all.csv")
    for row in csv.DictReader((tmp_path / "all.csv").read_text().splitlines()):
        os.renames(
            tmp_path / row["path"], tmp_path / "csd/{gender}/{speaker}/{emotion}_{text}_1.wav".format(**row)
        )
    sh("emo-synth wav --speakers 4 --emotions 2 --texts 2 --seconds 0.7 -o second.csv")
    (tmp_path / "heard.csv").write_text(
        "predicted,reference,predicted_gender,gender,predicted_emotion,emotion\na,a,f,f,x,y\na,b,f,f,x,y\n"
    )
    run = "$ROOT/recipes/csd/run.sh CORPUS=csd SECOND=second.csv LISTENERS=heard.csv STATES=3 MIXTURES=1 PASSES=1"
    text = sh(f"{run} UNIVERSAL_MIXTURES=4 -j2").stdout
    assert all(f"Table {number}. " in text for number in range(1, 7))
    accuracy = emotk.evaluate(emotk.load(tmp_path / "exp/csd/scores/approach2.h5")).accuracy
    assert re.search(rf"approach 2: .* {100 * accuracy:.1f} \[83.75\]", text)
    for difference, t in re.findall(
        r"^experiment \d: .* ([+-]\d+\.\d) .* to \S+ +([+-][\d.]+) \[", text, re.MULTILINE
    ):
        assert float(difference) * float(t) >= 0
    assert "[-3.618]" in text
    assert re.search(r"listeners +100.0 \[94.54\] +0.0 \[83.92\] +50.0 \[81.83\]", text)
    assert (tmp_path / "exp/csd/report.html").read_text().count("<figure>") == 2
    assert "--system paper" not in sh(f"{run} UNIVERSAL_MIXTURES=8 -n").stdout


@pytest.mark.parametrize("sizes", [[6, 2, 2], [3, 1, 1]])
def test_aibo_needs_only_a_manifest(sh, tmp_path, sizes):
    sh(f"emo-synth wav --speakers {sum(sizes)} --emotions 2 --texts 1 --seconds 0.5 -o all.csv")
    sh("$ROOT/recipes/aibo/run.sh MANIFEST=all.csv exp/aibo/{train,valid,test}.csv")
    parts = [emotk.load(tmp_path / f"exp/aibo/{part}.csv") for part in ("train", "valid", "test")]
    speakers = [set(part["speaker"]) for part in parts]
    assert list(map(len, speakers)) == sizes and len(set.union(*speakers)) == sum(sizes)


def test_cremads_hybrids_and_their_ensemble(sh, tmp_path, toy):
    (tmp_path / "AudioWAV").mkdir()
    manifest = emotk.load(toy / "all.csv")
    for path, speaker, emotion, text in zip(
        *map(manifest.get, ("path", "speaker", "emotion", "text")), strict=True
    ):
        shutil.copy(
            path,
            tmp_path / f"AudioWAV/10{speaker[1:]}_{'XABC'[int(text[2])] * 3}_{emotion[:3].upper()}_XX.wav",
        )
    run = (
        "$ROOT/recipes/cremad/run.sh -j2 CORPUS=AudioWAV FOLDS=2 VALID_SPEAKERS=1 MIXTURES=1 LAYERS=8 JOBS=1"
    )
    done = sh(f"{run} 'CONTEXTS=3 5' PRETRAINED=3 'TUNING=--max-epochs 1' hybrid")
    assert re.findall(r"(\w+)\.txt:UAR", done.stdout) == ["random3", "random5", "pretrained3", "ensemble"]


def test_the_speech_recipe_measures_timelines(sh):
    sh("emo-synth wav --speakers 5 --emotions 2 --texts 2 --seconds 1.2 -o all.csv")
    table = sh("$ROOT/recipes/speech/run.sh -s timelines ESC10=. MANIFESTS=all.csv").stdout
    rows = [line.split(" | ") for line in table.splitlines() if "all.csv" in line]
    assert [row[1] for row in rows] == ["silence", "2e-4", "20 dB SNR"]
    assert all(abs(float(row[2]) - float(row[3])) < 15 and row[6] == "1.00 |" for row in rows)


def test_the_speech_recipe_measures_live_input(sh):
    sh("emo-select $TOY/all.csv --where speaker=s01 -o few.csv")
    table = sh("$ROOT/recipes/speech/run.sh -s live ESC10=. MANIFESTS=few.csv").stdout
    rows = [line.split(" | ") for line in table.splitlines() if "few.csv" in line]
    assert [row[1] for row in rows] == ["1 s", "0.2 to 1.2 s", "none"]
    assert float(rows[0][2]) > 90 and float(rows[0][4]) <= 0.5
