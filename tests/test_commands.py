"""The commands, as a shell runs them."""

import csv
import json
import os
import pty
import subprocess
import sys
import termios

import pytest

import emotk
from tests.conftest import ENVIRONMENT, ROOT, run_in_process

COMMANDS = sorted(path.name for path in (ROOT / "bin").glob("???-*"))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_imports_no_array_library(sh, name):
    done = sh(f"PYTHONPROFILEIMPORTTIME=1 {name} --help && $ROOT/bin/{name} --version")
    assert name in done.stdout.partition("Examples:")[2].partition("\n\n")[0]
    assert done.stdout.endswith(f"{name} (emotk) {emotk.__version__}\n")
    assert "click" in done.stderr and "numpy" not in done.stderr


def test_one_pipe_from_a_folder_to_results(sh):
    sh(
        "emo-prep pattern $TOY/wav --pattern 'synthetic_{speaker}_{emotion}_{text}_*.wav' "
        "| emo-select - --where text!=t03 | emo-featx - | emo-norm - --by speaker -o train.h5"
    )
    sh("emo-hinit train.h5 --states 2 | emo-herest - train.h5 --mixtures 2 -o hmm.h5")
    done = sh(
        "emo-select $TOY/all.h5 --where text=t03 | emo-decode hmm.h5 - --format h5 | emo-results - --json"
    )
    results = json.loads(done.stdout)
    assert results["count"] == 12 and results["uar"] > 0.5
    info = sh("emo-align hmm.h5 <(cat train.h5) | emo-info -").stdout
    assert "anger[2]" in info and "background[1]" in info
    assert [line.split("emo-")[1].split()[0] for line in info.splitlines()[-5:]] == [
        "featx",
        "norm",
        "hinit",
        "herest",
        "align",
    ]


def test_predictions_have_their_columns_and_agree_with_python(sh, model, features):
    rows = list(csv.DictReader(sh("emo-decode $TOY/hmm.h5 $TOY/all.csv").stdout.splitlines()))
    assert (
        " ".join(rows[0])
        == "id status predicted reference confidence p_anger p_neutral p_sadness speaker gender emotion text take"
    )
    scores = emotk.decode(model, features)
    assert [row["id"] for row in rows] == list(features.utterances.ids)
    assert [float(row["p_anger"]) for row in rows] == pytest.approx(scores.probabilities[:, 0], abs=1e-5)
    piped = sh("emo-decode $TOY/hmm.h5 - < $TOY/wav/synthetic_s01_anger_t01_1.wav").stdout.splitlines()
    assert piped[0].startswith("id,status,predicted,confidence,") and piped[1].startswith("stdin,ok,anger,")


def test_results_pool_files_of_either_form(sh, tmp_path):
    for fold, name in enumerate(["a.csv", "b.h5"]):
        sh(f"emo-select $TOY/all.h5 --fold {fold}/2 | emo-decode $TOY/hmm.h5 - -o {name}")
    text = sh("emo-results a.csv b.h5 --by gender --html page.html").stdout
    assert "36 utterances of 3 classes" in text and "female" in text
    assert "By gender" in (tmp_path / "page.html").read_text()
    for name, expected in (
        ("a.csv", "predictions"),
        ("b.h5", "scores"),
        ("$TOY/hmm.h5", "3 states"),
        ("$TOY/all.h5", "39 dims"),
    ):
        assert expected in sh(f"emo-info {name}").stdout


def test_manifest_paths_are_relative_in_files_and_absolute_in_pipes(sh, tmp_path):
    sh("mkdir sub && cp -r $TOY/wav $TOY/all.csv . && emo-select all.csv --where speaker=s01 -o sub/one.csv")
    assert ",../wav/synthetic_s01" in (tmp_path / "sub/one.csv").read_text()
    assert f",{tmp_path}/wav/synthetic_s01" in sh("emo-select sub/one.csv --where text=t01").stdout
    assert "36 utterances" in sh("emo-featx - -o x.h5 < all.csv").stderr


def test_the_output_may_be_the_input(sh, tmp_path):
    sh("cp $TOY/all.h5 x.h5 && emo-select x.h5 --where speaker=s01 -o x.h5")
    assert len(emotk.load(tmp_path / "x.h5")) == 9


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("emo-hinit gone.h5 -o x.h5", 1, "emo-hinit: gone.h5: No such file"),
        ("emo-hinit $TOY/all.h5 -o no/x.h5", 1, "does not exist"),
        ("emo-hinit $TOY/all.csv -o x.h5", 1, "Make them with emo-featx"),
        ("emo-decode $TOY/all.h5 $TOY/hmm.h5", 1, "holds features, not a model"),
        ("emo-hinit $TOY/all.h5 --by mood | emo-herest - $TOY/all.h5 -o x.h5", 1, "earlier command"),
        ("emo-hinit $TOY/all.h5 --states 0 -o x.h5", 2, "--states"),
        ("emo-herest - - -o x.h5 < $TOY/hmm.h5", 2, "Only one input"),
        ("emo-featx $TOY/wav --kind MFCC_X -o x.h5", 2, "MFCC takes"),
        ("emo-select $TOY/all.h5 --fold 7/4 -o x.h5", 2, "no fold 7/4"),
        ("emo-results $TOY/all.csv", 1, "column predicted"),
    ],
)
def test_faults_have_their_status_and_write_nothing(sh, tmp_path, command, status, message):
    assert message in sh(command, status).stderr
    assert not list(tmp_path.iterdir())


def on_terminal(*command):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    status = subprocess.run(command, stdout=theirs, stderr=theirs, env=ENVIRONMENT).returncode
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        return status, screen.read(1 << 16).decode(errors="replace")


def test_a_terminal_gets_progress_and_never_hdf5(toy, tmp_path):
    status, screen = on_terminal("emo-hinit", toy / "all.h5")
    assert status == 2 and "The output is HDF5" in screen
    status, screen = on_terminal(
        "emo-synth", tmp_path, "--speakers", "1", "--texts", "1", "-o", tmp_path / "x.csv"
    )
    assert status == 0 and "writing" in screen and "%|" in screen


def test_the_default_path_imports_no_slow_library(toy):
    script = (
        f"import emotk, sys; emotk.decode(emotk.load('{toy}/hmm.h5'), '{toy}/all.csv'); print(*sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True
    )  # compiles what is missing
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert not {"librosa", "matplotlib", "sklearn", "scipy.linalg", "scipy.signal"} & set(loaded.split())


@pytest.mark.parametrize(
    "command",
    [
        "hinit gone.h5 --states 1001",
        "herest gone.h5 gone.h5 --mixtures 8193",
        "sphmm gone.h5 gone.h5 --states 1001",
        "sphmm gone.h5 gone.h5 --mixtures 8193",
        "cascade train gone.csv --system paper --states 1001",
        "cascade train gone.csv --mixtures 8193",
        "rbmtrain gone.h5 --batch 8193",
        "rbmtrain gone.h5 --layers 1001x4",
        "finetune gone.h5 gone.h5 --valid gone.h5 --layers 65537",
        "estimate gone.csv --layers 65537",
    ],
)
def test_an_option_past_its_limit_is_refused_before_any_input_is_read(command):
    done = run_in_process(command)
    assert done.exit_code == 2 and f"Invalid value for '{command.split()[-2]}'" in done.stderr
