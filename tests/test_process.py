"""A command as a process: `emotk`, signals, closed streams and file systems without locks."""

import configparser
import fcntl
import shutil
import signal
import subprocess
import sys
import time

import h5py
import pytest

import emotk
from emotk import defaults
from emotk.cli._toolkit import FULL_NAMES
from tests.conftest import ENVIRONMENT, ROOT, run_in_process

# Like libhdf5 on a damaged file, `sum` loops in C and never lets a handler or another thread run.
SPINNING = """
import itertools
from emotk.cli._command import command
from emotk.formats.files import opened
from emotk.formats.output import atomic

@command("spin")
def main():
    with opened("-"), atomic("x.h5"):
        print("spinning", flush=True)
        sum(itertools.repeat(0))

main(["-q"])
"""


def test_emotk_lists_every_command_and_imports_no_array_library(sh):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    installed = {
        line.split()[0] for line in setup["options.entry_points"]["console_scripts"].strip().split("\n")
    }
    linked = {path.name for path in (ROOT / "bin").iterdir() if path.is_symlink()}
    assert installed == linked == {"emotk", *FULL_NAMES.values()}
    done = sh("PYTHONPROFILEIMPORTTIME=1 $ROOT/bin/emotk")
    assert all(f"\n  {name} " in done.stdout for name in FULL_NAMES)
    assert "click" in done.stderr and "numpy" not in done.stderr


def test_emotk_runs_a_command_as_its_own_name_does(sh):
    expected = sh("emo-info $TOY/all.csv").stdout
    for start in "$ROOT/bin/emotk info", "python -m emotk info", "python -m emotk emo-info":
        assert sh(f"{start} $TOY/all.csv").stdout == expected
    assert run_in_process("--version").stdout == f"emotk {emotk.__version__}\n"


@pytest.mark.parametrize(
    ("name", "advice"),
    [("decod", "'emotk decode'"), ("enroll", "'emotk cascade enrol'"), ("xyzzy", "Run emotk alone")],
)
def test_an_unknown_name_gets_advice(name, advice):
    done = run_in_process(name)
    assert done.exit_code == 2 and advice in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_command_that_spins_in_c_and_leaves_no_files(tmp_path, number):
    with subprocess.Popen(
        [sys.executable, "-c", SPINNING],
        cwd=tmp_path,
        env={**ENVIRONMENT, "TMPDIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        try:
            process.stdin.write(b"piped")
            process.stdin.close()
            assert process.stdout.readline() == b"spinning\n" and len(list(tmp_path.iterdir())) == 2
            time.sleep(0.2)
            process.send_signal(number)
            assert process.wait(60) != 0 and not list(tmp_path.iterdir())
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("emo-info - <&-", "standard input is closed"),
        ("emo-info $TOY/all.csv >&-", "standard output: it is closed"),
        ("emo-hinit $TOY/all.h5 >&-", "standard output: it is closed"),
        ("emo-hinit $TOY/all.h5 -o /dev/stdout >&-", "standard output: it is closed"),
        ("emo-info --help > /dev/full", "No space left"),
    ],
)
def test_a_stream_that_is_needed_and_closed_is_one_line(sh, command, message):
    (line,) = sh(command, 1).stderr.splitlines()
    assert message in line


def test_streams_that_are_not_needed_may_be_closed(sh, tmp_path):
    sh("emo-featx $TOY/all.csv -o x.h5 <&- >&- 2>&-")
    assert len(emotk.load(tmp_path / "x.h5")) == 36
    assert sh("emo-hinit --no-such-option 2>&-", 2).stdout == ""


def test_a_file_is_read_where_flock_fails(toy, tmp_path):
    """Another holder's lock makes HDF5's flock fail, as a mount without locks does."""
    path = shutil.copy(toy / "all.h5", tmp_path)
    with open(path, "rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        features = emotk.load(path)
        emotk.save(emotk.select(features, "speaker=s01"), path)
    assert len(features) == 36 and len(emotk.load(path)) == 9


def test_h5py_can_open_a_file_that_emotk_has_open(toy):
    features = emotk.load(toy / "all.h5")
    with h5py.File(toy / "all.h5") as file:
        assert len(file["offsets"]) == len(features) + 1


def test_endless_text_is_refused_at_its_limit(monkeypatch):
    monkeypatch.setattr(defaults, "MAX_TEXT_BYTES", 1 << 20)
    with subprocess.Popen(["yes", "path"], stdout=subprocess.PIPE) as endless:
        with pytest.raises(emotk.DataError, match="limit for text"):
            emotk.load(f"/dev/fd/{endless.stdout.fileno()}")
        endless.kill()
