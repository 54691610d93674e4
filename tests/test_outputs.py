"""An output replaces only a file of its own kind, and never another output of the same run."""

import csv
import json
import os
import random
import shutil
from contextlib import chdir
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile

import emotk
from emotk.cli._toolkit import FULL_NAMES
from emotk.formats.checkpoint import Checkpoint
from emotk.formats.output import updating
from tests.conftest import ROOT, run_in_process

NETWORK = "--context 3 --layers 4 --epoch-frames 200"
# Every command, and the kind of file that each of its outputs is. They run in this order to make the files.
COMMANDS = {
    "synth wav --speakers 4 --emotions 2 --texts 2 --seconds 0.7 -o all.csv": ["manifest"],
    "prep pattern wav --pattern synthetic_{speaker}_{emotion}_{text}_1.wav -o listed.csv": ["manifest"],
    "select all.csv --where speaker=s01 -o few.csv": ["manifest"],
    "featx all.csv --kind MFCC --kind PROSODY -o all.h5": ["features"],
    "select all.h5 --fold 0/2 -o half.h5": ["features"],
    "select all.h5 --fold 1/2 -o rest.h5": ["features"],
    "norm half.h5 --by speaker -o normal.h5": ["features"],
    "hinit all.h5 --states 1 -o hmm.h5": ["model"],
    "herest hmm.h5 all.h5 --passes 1 -o better.h5": ["model"],
    "sphmm hmm.h5 all.h5 --states 1 --mixtures 1 --passes 1 -o sphmm.h5": ["model"],
    "align hmm.h5 half.h5 -o states.h5": ["alignment"],
    f"rbmtrain half.h5 {NETWORK} -o dbn.h5 --checkpoint first": ["dbn", "checkpoint"],
    f"finetune hmm.h5 half.h5 --valid rest.h5 {NETWORK} --max-epochs 1 -o hybrid.h5 --checkpoint second": [
        "model",
        "checkpoint",
    ],
    "train all.h5 -o pooled.h5": ["model"],
    "xval all.h5 --folds 2 --format csv -o xval.csv": ["predictions"],
    "decode hmm.h5 few.csv --format csv -o decided.csv": ["predictions"],
    "decode hmm.h5 half.h5 --format h5 -o gmm1.h5": ["scores"],
    "decode hybrid.h5 half.h5 --format h5 -o states1-context3.h5": ["scores"],
    "decode hmm.h5 call.wav --timeline --format csv -o spans.csv --html spans.html": ["predictions", "page"],
    "decode hmm.h5 call.wav --timeline --format textgrid -o call.TextGrid": ["textgrid"],
    "summary spans.csv --alert anger=0.5 -o summary.csv --html summary.html": ["summary", "page"],
    "summary spans.csv --text -o summary.txt": ["summary text"],
    "combine decided.csv --format csv -o combined.csv": ["predictions"],
    "results xval.csv -o results.txt --html results.html": ["report", "page"],
    "results xval.csv --json -o results.json": ["json"],
    "report aibo gmm1.h5 states1-context3.h5 -o grid.txt --html grid.html": ["report", "page"],
    "cascade train all.csv --mixtures 2 --passes 1 -o speakers.h5": ["cascade"],
    "cascade enrol speakers.h5 call.wav --speaker Ada -o more.h5": ["cascade"],
    "cascade identify speakers.h5 call.wav --format csv -o who.csv": ["predictions"],
    "convert half.h5 --to csv -o half.csv": ["manifest"],
    "convert hmm.h5 --to h5 -o copy.h5": ["model"],
    "live hmm.h5 call.wav": [],
    "info hmm.h5": [],
    "estimate few.csv --contexts 3 --layers 4": [],
}
FOREIGN = {
    "notes.txt": "The UAR was better on Tuesday.\n",
    "ratings.csv": "file,rating\na.wav,3\n",
    "settings.json": '{"accuracy": 1}',
    "index.html": "<!doctype html>\n<title>Mine</title>\n",
    "labels.mlf": '#!MLF!#\n"*/a.lab"\nanger\n.\n',
    "damaged.h5": "\x89HDF\r\n\x1a\n\0\0",
}


def output_places(words):
    return [place + 1 for place, word in enumerate(words) if word in ("-o", "--html", "--checkpoint")]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with files of every kind, and each one's kind."""
    folder = tmp_path_factory.mktemp("kinds")
    kinds = dict.fromkeys([*FOREIGN, "call.wav", "theirs.h5"], "not emotk's")
    with chdir(folder):
        for name, text in FOREIGN.items():
            Path(name).write_text(text, "latin-1")
        with h5py.File("theirs.h5", "w") as file:
            file.attrs["kind"] = "model"
        soundfile.write("call.wav", *soundfile.read(ROOT / "tests/format1/synthetic.flac"))
        for command, outputs in COMMANDS.items():
            done = run_in_process(command)
            assert done.exit_code == 0, (command, done.stderr)
            words = command.split()
            kinds |= {words[place]: kind for place, kind in zip(output_places(words), outputs, strict=True)}
        Checkpoint("first", "another run", []).save({}, [])
    return folder, {name: kind for name, kind in kinds.items() if (folder / name).exists()}


@pytest.fixture
def kinds(made, tmp_path, monkeypatch):
    """The same, copied into the working directory."""
    shutil.copytree(made[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return made[1]


def disguised(name, chance):
    """The file's name, or that of a link to it which says nothing of its kind."""
    link = chance.choice([None, os.symlink, os.link])
    if link is None:
        return name
    Path("link").unlink(missing_ok=True)
    link(name, "link")
    return "link"


def test_every_command_is_tried():
    assert {command.split()[0] for command in COMMANDS} == FULL_NAMES.keys()


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_changes_a_file_of_another_kind_whichever_argument_names_it(command, kinds, tmp_path):
    """Each output is given every file of another kind; each other argument is given a few files at random."""
    chance, words, before = random.Random(command), command.split(), contents(tmp_path)
    outputs = dict(zip(output_places(words), COMMANDS[command], strict=True))
    for place, kind in outputs.items():
        for name in kinds:
            if kinds[name] != kind:
                done = run_in_process(
                    " ".join([*words[:place], disguised(name, chance), *words[place + 1 :]])
                )
                assert done.exit_code in (1, 2), (place, name)
    assert before.items() <= contents(tmp_path).items()

    named = [place for place, word in enumerate(words) if word in kinds or word == "wav"]
    for place in named * 3:
        name = chance.choice(sorted(kinds))
        changed = [*words[:place], disguised(name, chance), *words[place + 1 :]]
        if outputs and chance.random() < 0.5:  # as in `emo-train labels.csv -o labels.csv`
            changed[chance.choice(sorted(outputs))] = name
        run_in_process(" ".join(changed))
        after = contents(tmp_path)
        lost = {file for file in kinds if after.get(file) != before[file]}
        written = set(outputs.values())
        if words[0] == "select" and place == 1:  # it writes whichever of the two it reads
            written = {kinds[name]} & {"manifest", "features"}
        assert {kinds[file] for file in lost} <= written, changed
        for name in lost:
            Path(name).write_bytes(before[name])
        Path("link").unlink(missing_ok=True)


def test_every_command_runs_again_over_its_outputs_and_over_empty_files(kinds):
    for command in COMMANDS:
        words = command.split()
        assert run_in_process(command).exit_code == 0, command
        if places := output_places(words):
            for place in places:
                words[place] = f"empty{place}"
                Path(words[place]).write_bytes(b"")
            assert run_in_process(" ".join(words)).exit_code == 0, command
            assert Path(words[places[0]]).stat().st_size > 0


@pytest.mark.parametrize(
    "command",
    [
        "train gone.csv -o all.csv",
        "featx gone.wav -o call.wav",
        "decode gone.h5 all.csv -o all.csv",
        "convert gone --to h5 -o call.wav",
        "convert gone --to csv -o hmm.h5",
        "rbmtrain gone.h5 -o new.h5 --checkpoint hmm.h5",
        "synth new -o hmm.h5",
    ],
)
def test_the_refusal_comes_before_the_work(command, kinds):
    done = run_in_process(command)
    assert done.exit_code == 1 and "would be overwritten" in done.stderr and not Path("new").exists()


@pytest.mark.parametrize(
    "command",
    [
        "results xval.csv -o new --html ./new",
        "results xval.csv -o new --html dangling",
        "results xval.csv -o empty --html twin",
        "results xval.csv --html -",
        "rbmtrain half.h5 -o new --checkpoint dangling",
        "synth new -o new",
        "decode hmm.h5 call.TextGrid --timeline -o ./call.TextGrid",
    ],
)
def test_two_things_never_share_a_file(command, kinds):
    os.symlink("new", "dangling")
    Path("empty").touch()
    os.link("empty", "twin")
    done = run_in_process(command)
    assert done.exit_code == 2 and ("of its own" in done.stderr or "is an input" in done.stderr)
    assert not Path("new").exists()


def test_devices_pipes_and_redirections(sh, tmp_path):
    sh("emo-decode $TOY/hmm.h5 $TOY/all.h5 -o >(cat) | cat > a.csv")
    sh("emo-results a.csv -o /dev/null --html /dev/null")
    assert "of its own" in sh("emo-results a.csv --html x.html > x.html", 2).stderr
    sh("echo first > log && emo-results a.csv -o /dev/stdout >> log")
    assert (tmp_path / "log").read_text().startswith("first\nUAR")


@pytest.mark.parametrize(
    "command",
    [
        "decode hmm.h5 half.h5 -o new.json",
        "decode hmm.h5 half.h5 -o new.XLSX",
        "decode hmm.h5 half.h5 --format csv -o new.h5",
        "decode hmm.h5 half.h5 --format h5 -o new.csv",
        "featx call.wav -o new.npy",
        "featx call.wav -o new.wav",
        "train all.h5 -o new.onnx",
        "select all.csv --fold 0/2 -o new.h5",
        "select all.h5 --fold 0/2 -o new.csv",
        "results xval.csv -o new.html",
        "results xval.csv --html new.pdf",
        "xval all.h5 -o new.csv.gz",
    ],
)
def test_a_suffix_that_names_another_format_is_refused(command, kinds):
    done = run_in_process(command)
    assert done.exit_code == 2 and "names another format" in done.stderr and not list(Path().glob("new.*"))


def test_json_and_tsv_are_honoured(kinds):
    for _ in range(2):
        assert run_in_process("decode hmm.h5 half.h5 -o new.tsv").exit_code == 0
        assert run_in_process("results new.tsv -o new.json").exit_code == 0
    rows = list(csv.DictReader(Path("new.tsv").read_text().splitlines(), delimiter="\t"))
    assert [row["status"] for row in rows] == ["ok"] * 8
    assert json.loads(Path("new.json").read_text())["count"] == 8


def test_a_spreadsheets_manifest_may_be_filtered_in_place(kinds):
    Path("mine.csv").write_text("My calls\nPath;Speaker\ncall.wav;ada\nother.wav;bob\n", "utf-8-sig")
    assert run_in_process("select mine.csv --where speaker=ada -o mine.csv").exit_code == 0
    assert list(emotk.load("mine.csv")["speaker"]) == ["ada"]


def test_python_follows_the_same_rule(kinds, tmp_path):
    before = contents(tmp_path)
    for source in "hmm.h5", "half.h5", "gmm1.h5", "all.csv", "xval.csv":
        thing = emotk.load(source)
        for target in "call.wav", "dbn.h5", "ratings.csv":
            with pytest.raises(emotk.DataError, match="would be overwritten"):
                emotk.save(thing, target)
        with pytest.raises(emotk.UsageError, match="another format"):
            emotk.save(thing, "new.json")
    with pytest.raises(emotk.DataError, match="holds a manifest, not predictions"):
        emotk.convert(emotk.load("gmm1.h5"), "csv", "all.csv")
    with pytest.raises(emotk.DataError, match="not a checkpoint"):
        emotk.pretrain(emotk.load("half.h5"), checkpoint="all.csv")
    assert contents(tmp_path) == before


def test_a_synthetic_corpus_replaces_only_a_synthetic_one(tmp_path):
    small = {"speakers": 3, "emotions": 2, "texts": 1, "seconds": 0.5, "layout": "aibo"}
    for seed in range(2):
        manifest = emotk.synthesise(tmp_path, seed=seed, **small)
    first, last = (Path(manifest["path"][row]) for row in (0, -1))
    kept = first.read_bytes()
    labels = next(tmp_path.rglob("*.txt"))
    labels.write_text("Ohm_40_001_00 A 0.6\n")
    with pytest.raises(emotk.DataError, match=r"\.txt is not synthetic"):
        emotk.synthesise(tmp_path, **small)
    labels.unlink()
    soundfile.write(last, 0.5 * np.sin(np.arange(16000)), 16000)
    with pytest.raises(emotk.DataError, match=r"\.wav is not synthetic"):
        emotk.synthesise(tmp_path, **small)
    assert first.read_bytes() == kept


def test_a_synthetic_corpus_may_hold_its_manifest(tmp_path):
    assert (
        run_in_process(f"synth {tmp_path}/a/b --speakers 1 --texts 1 -o {tmp_path}/a/b/all.csv").exit_code
        == 0
    )
    assert len(emotk.load(tmp_path / "a/b/all.csv")) == 4


def test_simultaneous_enrolments_are_all_kept(kinds, sh):
    sh("echo a b c | xargs -n1 -P3 spk-cascade enrol speakers.h5 call.wav -o speakers.h5 --speaker")
    assert {"a", "b", "c"} < set(emotk.load("speakers.h5").names["speaker"])


def test_without_locks_the_later_enrolment_fails(kinds, tmp_path):
    theirs = Path("more.h5").read_bytes()
    with pytest.raises(emotk.DataError, match="Another command changed"), updating("speakers.h5"):
        ours = emotk.load("speakers.h5")
        os.replace("more.h5", "speakers.h5")
        emotk.save(ours, "speakers.h5")
    assert Path("speakers.h5").read_bytes() == theirs and not list(tmp_path.glob(".*"))
