import logging
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import emotk
from emotk.cli._toolkit import main as toolkit
from tests.browser import browser, visit  # noqa: F401

ROOT = Path(__file__).parents[1]
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
ENVIRONMENT["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--gpu", action="store_true", help="Run the CUDA tests on a real GPU, not on the emulator."
    )


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("EMOTK_REQUIRE_SHARED") else pytest.skip)("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def oracle(shared):
    return shared / "htk-oracle"


@pytest.fixture(scope="session")
def emodb(shared):
    return emotk.prepare("emodb", shared / "corpora/emodb")


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A folder of synthetic audio, with its manifest, features and a model."""
    folder = tmp_path_factory.mktemp("toy")
    manifest = emotk.synthesise(folder / "wav", speakers=4, emotions=3, texts=3, seconds=1)
    features = emotk.extract(manifest)
    emotk.save(manifest, folder / "all.csv")
    emotk.save(features, folder / "all.h5")
    emotk.save(
        emotk.reestimate(emotk.initialise(features), features, mixtures=2, passes=2), folder / "hmm.h5"
    )
    return folder


@pytest.fixture(scope="session")
def recogniser(emodb):
    """What emo-train makes of EmoDB without the speakers 03 and 08."""
    return emotk.train(emotk.select(emodb, "speaker!=03,08"))


@pytest.fixture(scope="session")
def unheard(emodb):
    return emotk.select(emodb, "speaker=03,08")


@pytest.fixture
def features(toy):
    return emotk.load(toy / "all.h5")


@pytest.fixture
def model(toy):
    return emotk.load(toy / "hmm.h5")


@pytest.fixture
def sh(tmp_path, toy):
    """Runs a shell command in the test's folder, where $TOY is the toy folder and $ROOT the checkout."""

    def run(command, status=0):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env={**ENVIRONMENT, "TOY": str(toy), "ROOT": str(ROOT)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


def run_in_process(command):
    """Runs a command such as "decode model.h5 a.wav" without starting Python again. A traceback fails the test."""
    handlers, level = logging.root.handlers[:], logging.getLogger("emotk").level
    try:
        return CliRunner().invoke(toolkit, shlex.split(command), catch_exceptions=False)
    finally:
        logging.root.handlers[:] = handlers
        logging.getLogger("emotk").setLevel(level)


@pytest.fixture
def encoder_cache(tmp_path, monkeypatch):
    """An empty cache of converted encoders. Call the result to make this process forget what it has loaded."""
    from emotk.features.encoder import frames, identity

    def forget():
        frames._network.cache_clear()
        identity._digests.clear()

    monkeypatch.setenv("EMOTK_CACHE", str(tmp_path / "cache"))
    forget()
    return forget
