"""What a timeline's page gives away, and how much it takes."""

import base64
import io
import re

import numpy as np
import pytest
import soundfile

import emotk
from emotk.report import timeline_page
from tests.conftest import run_in_process

TONES = 3000, 5000  # Hz, one on each channel


@pytest.fixture
def call(toy, tmp_path, monkeypatch):
    """Two speakers, each on a channel that a tone marks."""
    monkeypatch.chdir(tmp_path)
    paths = emotk.load(toy / "all.csv")["path"][[0, -1]]
    voices = np.column_stack([soundfile.read(path, frames=12000)[0] for path in paths])
    soundfile.write(
        "call.wav", voices + 0.1 * np.sin(2 * np.pi * np.outer(range(12000), TONES) / 16000), 16000
    )
    (tmp_path / "second.csv").write_text("path,channel\ncall.wav,2\n")
    return lambda arguments: run_in_process(f"decode {toy}/hmm.h5 {arguments} --timeline --html page.html")


def channels_heard(page):
    """For each player, the channels whose tones it plays."""
    heard = []
    for encoded in re.findall(r'<audio [^>]*src="data:audio/mpeg;base64,([^"]*)"', page):
        samples, rate = soundfile.read(io.BytesIO(base64.b64decode(encoded)))
        waves = np.exp(2j * np.pi * np.outer(TONES, range(len(samples))) / rate)
        heard.append(list(1 + np.flatnonzero(np.abs(waves @ samples) / len(samples) > 0.005)))
    return heard


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("call.wav --channel 1", [[1]]),
        ("call.wav --channel 2", [[2]]),
        ("second.csv", [[2]]),
        ("second.csv --channel 1", [[2]]),
        ("call.wav --channel each", [[1], [2]]),
        ("call.wav --channel mix", [[1, 2]]),
    ],
)
def test_a_page_holds_only_the_chosen_channel(call, tmp_path, monkeypatch, arguments, expected):
    assert call(arguments).exit_code == 0
    assert channels_heard((tmp_path / "page.html").read_text()) == expected
    monkeypatch.setattr(timeline_page, "_EMBEDDED_SECONDS", 0)
    assert call(arguments).exit_code == 0
    assert ("call.wav" in (tmp_path / "page.html").read_text()) == (expected == [[1, 2]])


def test_stored_spans_remember_their_channel(call, model):
    emotk.save(emotk.timeline(model, "call.wav", channel=2), "spans.h5")
    assert channels_heard(emotk.timeline_page(emotk.load("spans.h5"))) == [[2]]


@pytest.mark.parametrize(("rows", "channel"), [(201, "1"), (101, "each")])
def test_too_many_recordings_are_refused_before_the_work(call, tmp_path, monkeypatch, rows, channel):
    (tmp_path / "many.csv").write_text("id,path\n" + "".join(f"{row},call.wav\n" for row in range(rows)))
    monkeypatch.setattr(emotk, "timeline", pytest.fail)
    done = call(f"many.csv --channel {channel}")
    assert done.exit_code == 1 and "up to 200 recordings" in done.stderr
