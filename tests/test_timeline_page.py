"""What a timeline's page gives away, how much it takes, and its colours."""

import base64
import io
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import soundfile

import emotk
from emotk.report.timeline import pages
from emotk.report.timeline.colours import PALETTE, styles_of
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
    Path("second.csv").write_text("path,channel\ncall.wav,2\n")
    Path("part.csv").write_text("path,start,end,channel\ncall.wav,0.1,0.7,\n")
    return lambda arguments: run_in_process(f"decode {toy}/hmm.h5 --timeline --html page.html {arguments}")


def audio_in(page):
    encoded = re.findall(r'"data:audio/mpeg;base64,([^"]*)"', page)
    return [soundfile.read(io.BytesIO(base64.b64decode(text))) for text in encoded]


def channels_heard(page):
    """For each player, the channels whose tones it plays."""
    heard = []
    for samples, rate in audio_in(page):
        waves = np.exp(2j * np.pi * np.outer(TONES, range(len(samples))) / rate)
        heard.append(list(1 + np.flatnonzero(np.abs(waves @ samples) / len(samples) > 0.005)))
    return heard


@pytest.mark.parametrize(
    ("arguments", "expected", "may_link"),
    [
        ("call.wav --channel 1", [1], False),
        ("call.wav --channel 2", [2], False),
        ("second.csv", [2], False),
        ("second.csv --channel 1", [2], False),
        ("call.wav --channel each", [1, 2], True),
        ("call.wav --channel mix", [1, 2], True),
        ("part.csv --channel mix", [1, 2], False),
    ],
)
def test_a_page_holds_only_the_chosen_channels(call, monkeypatch, arguments, expected, may_link):
    assert call(f"{arguments} -o spans.csv").exit_code == 0
    assert channels_heard(Path("page.html").read_text()) == [expected]
    assert channels_heard(emotk.timeline_page("spans.csv")) == [expected]
    monkeypatch.setattr(pages, "EMBEDDED_SECONDS", 0)
    page = emotk.timeline_page("spans.csv")
    assert ("call.wav" in page) == may_link and not audio_in(page)


@pytest.mark.parametrize(("channel", "expected"), [(2, [2]), ("mix", [1, 2])])
def test_stored_spans_and_turns_remember_their_channel(call, model, channel, expected):
    emotk.save(emotk.timeline(model, "call.wav", channel=channel), "spans.h5")
    emotk.save(emotk.decode(model, "part.csv", channel=channel), "turns.csv")
    assert channels_heard(emotk.timeline_page(["spans.h5", "turns.csv"])) == [expected, expected]


@pytest.mark.parametrize("path", ["call.wav", "gone.wav"])
def test_no_audio_if_the_channel_is_not_known_or_the_file_has_gone(call, caplog, path):
    Path("x.csv").write_text(f"id,predicted,p_a,p_b,start,end,path\ncall,a,1,0,0,0.75,{path}\n")
    page = emotk.timeline_page("x.csv")
    assert not audio_in(page) and path not in page and "no audio for call" in caplog.text


def test_only_the_rows_times_are_heard_and_they_stay_in_place(tmp_path):
    time = np.arange(75 * 16000) / 16000
    soundfile.write(tmp_path / "long.wav", 0.5 * np.sin(2 * np.pi * 440 * time), 16000)
    rows = "".join(
        f"turn{start},a,1,0,{start},{end},long.wav\n" for start, end in [(5, 7), (64, 67), (70, 71)]
    )
    (tmp_path / "x.csv").write_text("id,predicted,p_a,p_b,start,end,path\n" + rows)
    page = emotk.timeline_page(tmp_path / "x.csv")
    ((samples, rate),) = audio_in(page)
    expected = np.zeros(660, bool)  # tenths of a second from the first row's start
    expected[:20] = expected[590:620] = expected[650:] = True
    assert len(samples) / rate == pytest.approx(66, abs=0.05)  # an MP3 decoder adds a delay
    later_halves = samples[: 66 * rate].reshape(660, -1)[:, rate // 20 :]
    assert np.array_equal(later_halves.std(axis=1) > 0.1, expected)
    sound = json.loads(re.search(r'id="recording-0">(.*?)</script>', page)[1])["sound"]
    waveform = np.frombuffer(base64.b64decode(sound["waveform"]), np.uint8)
    assert sound["zero"] == 5 and np.array_equal(waveform.reshape(660, -1).any(axis=1), expected)


def test_faults_are_refused_before_the_work(call, monkeypatch):
    Path("many.csv").write_text("path\n" + "".join(f"{row}.wav\n" for row in range(201)))
    Path("site").mkdir()
    Path("site/index.html").write_text("<h1>Mine</h1>")
    monkeypatch.setattr(emotk, "timeline", pytest.fail)
    assert "up to 200 recordings" in call("many.csv").stderr
    assert "The model has: anger" in call("call.wav --alert rage=0.5").stderr
    assert "The model has: cross" in call("call.wav --map anger=cross --alert anger=0.5").stderr
    assert "would be overwritten" in call("call.wav --html site").stderr
    assert "not a folder" in call("call.wav --html call.wav/").stderr


def test_a_folder_has_a_page_for_each_recording_whatever_its_name(tmp_path):
    names = ["index", "../up", "Call", "call", "?", "x" * 300]
    spans = emotk.Utterances.of_rows(
        [{"id": name, "predicted": "a", "p_a": 1, "p_b": 0, "start": 0, "end": 1} for name in names]
    )
    for _ in range(2):
        emotk.save_timeline_pages(spans, tmp_path / "pages")
    titles = {re.search("<title>(.*)</title>", path.read_text())[1] for path in tmp_path.glob("pages/*")}
    assert titles == {*names, "6 recordings"} and len(list(tmp_path.iterdir())) == 1
    (tmp_path / "pages/up.html").write_text("<h1>Mine</h1>")
    with pytest.raises(emotk.DataError, match="would be overwritten"):
        emotk.save_timeline_pages(spans, tmp_path / "pages")


def test_emotions_keep_their_colours_under_other_names():
    usual = styles_of(["anger", "happiness", "sadness", "neutral", "fear"])
    others = styles_of(["female/Hot_Anger", "JOY", "sad", "NEU", "anxious"])
    assert list(usual.values()) == list(others.values())
    red, green, blue = bytes.fromhex(usual["anger"].colour[1:])
    assert red > 2 * max(green, blue)
    assert styles_of(["not_angry", "angry"])["angry"] == usual["anger"]
    many = styles_of(["angry", "anger", *map(str, range(100))])
    assert len({style.colour for style in many.values()}) == 102


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


@pytest.mark.parametrize("vision", VISIONS)
def test_the_colours_stay_apart_for_the_colour_blind(vision):
    colours = np.array([list(bytes.fromhex(colour[1:])) for colour in PALETTE]).T / 255
    linear = np.where(colours <= 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    xyz = TO_XYZ @ np.clip(VISIONS[vision] @ linear, 0, 1) / TO_XYZ.sum(axis=1, keepdims=True)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    cielab = np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])
    assert min(np.linalg.norm(one - other) for one, other in combinations(cielab, 2)) > 19
