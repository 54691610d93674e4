"""Kills, full disks, closed pipes, crowds and read-only installations; and mutated input to every parser."""

import shutil
from contextlib import suppress

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import emotk
from emotk.formats.htk.config import read_config
from tests.conftest import ROOT

WRITING = "until [ -e .x.h5.*.partial ] || ! kill -0 $!; do sleep 0.02; done; sleep 0.3"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("signal", ["KILL", "INT", "TERM"])
def test_a_killed_command_leaves_the_old_file_and_the_next_run_tidies_up(sh, tmp_path, signal):
    old = (ROOT / "tests/format1/features.h5").read_bytes()
    (tmp_path / "x.h5").write_bytes(old)
    work = "emo-featx $TOY/all.csv --kind PYIN -o x.h5"
    done = sh(f"set -m; env --default-signal {work} & {WRITING}; kill -{signal} $!; wait $!; echo $?")
    assert int(done.stdout) > 128 and (tmp_path / "x.h5").read_bytes() == old
    assert signal == "KILL" or names(tmp_path) == ["x.h5"]
    sh("emo-featx $TOY/all.csv -o x.h5")
    assert names(tmp_path) == ["x.h5"] and len(emotk.load(tmp_path / "x.h5")) == 36


@pytest.mark.parametrize(
    "command",
    [
        "emo-featx $TOY/wav",
        "emo-hinit $TOY/all.h5",
        "emo-decode $TOY/hmm.h5 $TOY/wav",
        "emo-select $TOY/all.h5 --fold 0/2",
    ],
)
def test_a_full_disk_is_one_line_and_loses_nothing(sh, tmp_path, command):
    sh(f"{command} -o x")
    old = (tmp_path / "x").read_bytes()
    assert sh(f"ulimit -f 1; {command} -q -o x", 1).stderr.endswith(": Cannot write x: file too large.\n")
    assert names(tmp_path) == ["x"] and (tmp_path / "x").read_bytes() == old
    assert sh(f"{command} -q > /dev/full", 1).stderr.endswith("standard output: no space left on device.\n")


def test_a_closed_pipe_is_quiet(sh):
    assert sh("emo-featx -q $TOY/wav | true", 1).stderr == ""


def test_eight_commands_at_once_on_a_cold_cache(sh, tmp_path):
    sh("seq 8 | NUMBA_CACHE_DIR=$PWD/cache xargs -P8 -I{} emo-align $TOY/hmm.h5 $TOY/all.h5 -o {}.h5")
    sh("NUMBA_CACHE_DIR=$PWD/cache emo-align $TOY/hmm.h5 $TOY/all.h5 -o 9.h5")
    assert (
        len({emotk.load(path).states.tobytes() for path in tmp_path.glob("?.h5")}) == 1
        and len(names(tmp_path)) == 10
    )


def test_nowhere_to_cache_but_the_temporary_folder(sh, tmp_path):
    """Files in the place of the cache folders stop even root from writing there."""
    shutil.copytree(ROOT / "emotk", tmp_path / "emotk", ignore=shutil.ignore_patterns("__pycache__"))
    for module in tmp_path.glob("emotk/**/__init__.py"):
        module.with_name("__pycache__").touch()
    place = "env -u XDG_CACHE_HOME -u NUMBA_CACHE_DIR HOME=/dev/null TMPDIR=$PWD PYTHONPATH=$PWD"
    sh(f"{place} emo-norm $TOY/all.h5 --by speaker -o x.h5")
    assert list(tmp_path.glob("emotk-kernels-*/*/*.nbc"))


def test_text_and_arrays_past_the_limits_are_refused_unread(toy, tmp_path):
    with (tmp_path / "huge.csv").open("w") as file:
        file.write("path\n" * 200)
        file.truncate(1 << 30)
    with pytest.raises(emotk.DataError, match="limit"):
        emotk.load(tmp_path / "huge.csv")
    with h5py.File(shutil.copy(toy / "hmm.h5", tmp_path), "r+") as file:
        del file["branches/0/mean"]
        file.create_dataset("branches/0/mean", (10**12,), "f8", chunks=(10,))
    with pytest.raises(emotk.DataError, match="far larger"):
        emotk.load(tmp_path / "hmm.h5")


def test_the_shell_completes_options_and_files(sh):
    complete = "_EMO_DECODE_COMPLETE=bash_complete COMP_CWORD=1 COMP_WORDS='emo-decode {}' emo-decode"
    assert sh(complete.format("--time")).stdout == "plain,--timeline\n"
    assert sh(complete.format("mo")).stdout == "file,mo\n"


@pytest.fixture(scope="module")
def samples(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    features = emotk.extract(toy / "all.csv", "MFCC:cepstra=2,shift=100")
    few = features.take(np.arange(3))
    segments = few.utterances.assign(start=["0.1"] * 3, end=["0.9"] * 3)
    model = emotk.initialise(features, states=1)
    for thing, form in (
        (few, "htk"),
        (model, "htk"),
        (few, "kaldi"),
        (segments, "kaldi"),
        (segments, "textgrid"),
    ):
        emotk.convert(thing, form, folder)
    emotk.save(segments, folder / "manifest.csv")
    emotk.save(emotk.decode(model, few), folder / "predictions.csv")
    return folder


PARSERS = {
    "manifest.csv": emotk.load,
    "predictions.csv": lambda path: emotk.evaluate(emotk.combine([emotk.load(path)])),
    "hcopy.cfg": read_config,
    "labels.mlf": emotk.read_mlf,
    "files.scp": emotk.load,
    "hmms.mmf": lambda path: emotk.decode(emotk.load(path), path.with_name("files.scp")),
    "*.htk": emotk.load,
    "feats.ark": emotk.load,
    "feats.scp": emotk.load,
    "segments": lambda path: emotk.load(path.parent),
    "utt2spk": lambda path: emotk.load(path.parent),
    "emotk-features.json": lambda path: emotk.load(path.with_name("feats.ark")),
    "emotk-model.json": lambda path: emotk.load(path.with_name("hmms.mmf")),
    "*.TextGrid": emotk.load,
}
JUNK = [
    b"",
    b"\0",
    b"\n",
    b'"',
    b" ",
    b",",
    b"-",
    b"\xff",
    b"9" * 12,
    b"nan",
    b"1e999",
    b"\\",
    b"[",
    b"=",
    b"0",
    b"\x7f",
]
EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.integers(0, 12), st.sampled_from(JUNK)), min_size=1, max_size=3
)


@pytest.mark.parametrize("pattern", PARSERS)
@settings(max_examples=100, suppress_health_check=[HealthCheck.too_slow])
@given(edits=EDITS)
def test_a_mutated_file_is_read_or_refused(samples, pattern, edits):
    """Any other exception fails the test."""
    path = min(samples.glob(pattern))
    data = whole = path.read_bytes()
    for place, size, junk in edits:
        place = place * 7919 % (len(data) + 1)
        data = data[:place] + junk + data[place + size :]
    try:
        path.write_bytes(data)
        with suppress(emotk.DataError, FileNotFoundError):
            assert PARSERS[pattern](path) is not None
    finally:
        path.write_bytes(whole)
