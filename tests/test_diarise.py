"""Diarisation, on made-up vectors and on calm calls. recipes/calls measures it on all emotions."""

import logging

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

import emotk
from emotk.speakers import name_key
from emotk.systems.diarisation import cells, clustering, network
from emotk.systems.diarisation.features import INPUTS
from emotk.systems.diarisation.turns import label_cells, speaker_prefixes, turns_of
from tests.conftest import run_in_process

RATE = 16000
CALM = "emotion=neutral,boredom"


def conversation(emodb, path, speakers, gap):
    """Writes a call of twelve clips, and gives its turns."""
    clips = {name: iter(emotk.select(emodb, [f"speaker={name}", CALM])["path"]) for name in set(speakers)}
    order = [speakers[turn % len(speakers)] for turn in range(12)]
    pieces = []
    for name in order:
        pieces += [np.zeros(round(gap * RATE)), soundfile.read(next(clips[name]))[0]]
    soundfile.write(path, np.concatenate(pieces), RATE)
    starts, ends = np.cumsum([len(piece) for piece in pieces]).reshape(-1, 2).T / RATE
    return emotk.Utterances.of({"path": [path] * 12, "start": starts, "end": ends, "speaker": order})


@pytest.fixture
def call(emodb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return conversation(emodb, str(tmp_path / "call.wav"), ["03", "08"], 0.5)


def made_up_cells(truth, stretch, rng):
    """Cells of noise around a random direction for each speaker, all with one offset, as from a channel."""
    voices = clustering.unit(rng.normal(size=(truth.max() + 2, 96)))
    sums = (voices[truth] + voices[-1] + rng.normal(0, 0.2, (len(truth), 96))).astype(np.float32)
    times = cells.CELL * (np.arange(len(truth))[:, None] + [0, 1])
    offsets = np.append(np.arange(0, len(truth), stretch), len(truth))
    return cells.Cells(times, offsets, np.ones(len(truth), np.float32), sums)


@pytest.mark.parametrize(("speakers", "turns"), [(1, 30), (2, 30), (3, 30), (7, 90), (3, 900)])
def test_voices_are_counted_and_followed_through_changes_without_pauses(speakers, turns):
    rng = np.random.default_rng(speakers)
    truth = np.repeat(np.arange(turns) % speakers, rng.integers(5, 25, turns))
    speech = made_up_cells(truth, 100, rng)
    found = turns_of(speech, label_cells(speech, None))
    assert found[0, 0] == 0 and list(found[1:, 0]) == list(found[:-1, 1])
    by_cell = np.repeat(found[:, 2], (found[:, 1] - found[:, 0]) // cells.CELL)
    assert by_cell.max() + 1 == speakers and np.mean(by_cell == truth) > 0.97


@given(st.integers(1, 60), st.integers(1, 12), st.integers(2, 9))
def test_a_stated_number_is_met_as_far_as_the_speech_goes(length, stretch, speakers):
    speech = made_up_cells(np.zeros(length, int), stretch, np.random.default_rng(length))
    found = len(set(label_cells(speech, speakers)))
    assert min(speakers, len(speech.offsets) - 1) <= found <= speakers


def test_the_network_agrees_with_its_formula():
    model, rng = network.shipped(), np.random.default_rng(0)
    inputs = rng.normal(size=(network.STEP * (2 * model.context + 1), INPUTS)).astype(np.float32)

    def output(depth, step):
        if depth < 0:
            return inputs[network.STEP * step :][: network.STEP].ravel().astype(float)
        weights, biases, dilation = model.layers[depth]
        below = [
            output(depth - 1, step + (tap - len(weights) // 2) * dilation) for tap in range(len(weights))
        ]
        total = biases + sum(vector @ matrix for vector, matrix in zip(below, weights, strict=True))
        if depth == len(model.layers) - 1:
            return total
        return np.maximum(total, 0) + (below[len(below) // 2] if len(below[0]) == len(total) else 0)

    log_odds, *vector = output(len(model.layers) - 1, model.context)
    expected = np.array([1, *vector]) / (1 + np.exp(-log_odds))
    np.testing.assert_allclose(
        model.statistics(inputs), [expected], rtol=1e-2, atol=1e-3 * np.abs(expected).max()
    )
    assert network.SHIPPED.stat().st_size < 1.2e6


@pytest.mark.parametrize(
    ("speakers", "gap"), [(["03", "08"], 0.5), (["11", "13", "13"], 0), (["10", "14", "16"], 0.3)]
)
def test_calls(emodb, tmp_path, speakers, gap):
    truth = conversation(emodb, str(tmp_path / "call.wav"), speakers, gap)
    turns = emotk.diarise(tmp_path / "call.wav", speakers=len(set(speakers)))
    assert emotk.evaluate_by_time(turns, truth).speakers.accuracy > 0.88
    assert (
        turns["speaker"][0] == "call_s1" and (turns.numbers("start")[1:] >= turns.numbers("end")[:-1]).all()
    )


def test_looped_audio_has_no_more_speakers(call):
    samples = soundfile.read("call.wav", dtype="int16")[0]
    turns = emotk.diarise(emotk.Signals.of({"loop": np.tile(samples, 8)}, RATE))
    assert len(set(turns["speaker"])) == 2


def test_gain_rate_and_threads_do_not_matter(call):
    turns, samples = emotk.diarise("call.wav", speakers=2, jobs=1), soundfile.read("call.wav")[0]
    assert np.array_equal(emotk.diarise("call.wav", speakers=2, jobs=2)["end"], turns["end"])
    narrow = emotk.Signals.of({"call": 0.02 * soxr.resample(samples, RATE, 8000)}, 8000)
    assert emotk.evaluate_by_time(emotk.diarise(narrow, speakers=2), turns).speakers.der < 0.05


def test_blocks_do_not_show(call, monkeypatch):
    samples = soundfile.read("call.wav", dtype="int16")[0][: 10 * RATE]
    speech, stretches = np.ones(499, bool), np.array([[0, 133], [133, 250], [301, 499]])
    whole = cells.measure(network.shipped(), samples, RATE, speech, stretches, 1)
    monkeypatch.setattr(cells, "_BLOCK", 70)
    parted = cells.measure(network.shipped(), samples, RATE, speech, stretches, 1)
    np.testing.assert_allclose(parted.sums, whole.sums, atol=1e-3 * np.abs(whole.sums).max())


def test_turns_are_a_manifest_and_rttm(call, toy, tmp_path):
    for name in "turns.csv", "turns.rttm", "turns.rttm":
        assert run_in_process(f"cascade diarise call.wav --speakers 2 -o {name}").exit_code == 0
    turns = emotk.load("turns.csv")
    assert list(turns.columns) == ["id", "path", "start", "end", "speaker"]
    assert emotk.evaluate_by_time("turns.rttm", turns).speakers.der < 1e-9
    assert emotk.decode(toy / "hmm.h5", "turns.rttm").ok.sum() == len(turns)


def test_a_segment_keeps_its_times_and_columns(call):
    part = emotk.Utterances.of(
        {"id": ["part"], "path": call["path"][:1], "start": [10], "end": [20], "speaker": ["x"]}
    )
    turns = emotk.diarise(part, speakers=2)
    assert turns.numbers("start").min() >= 10 and 19 < turns.numbers("end").max() <= 20
    assert set(turns["input_speaker"]) == {"x"} and set(turns["speaker"]) == {"part_s1", "part_s2"}


def test_no_two_recordings_share_a_speaker():
    prefixes = speaker_prefixes(["1", "01", "Call", "call", "call_2", "a/call"])
    assert len({name_key(f"{prefix}1") for prefix in prefixes}) == 6 and prefixes[0] == "1_s"


def test_recordings_with_little_or_no_speech(emodb, caplog, tmp_path):
    time = np.arange(5 * RATE) / RATE
    notes = 220 * 2 ** (np.array([0, 4, 7, 12, 7])[time.astype(int)] / 12)
    arrays = {
        "silence": np.zeros(3 * RATE),
        "click": np.ones(10) / 2,
        "tune": 0.2 * np.sin(2 * np.pi * notes * time) * np.exp(-3 * (time % 1)),
        "phrase": soundfile.read(emodb["path"][0])[0],
    }
    for speakers in "auto", 4:
        with caplog.at_level(logging.WARNING):
            turns = emotk.diarise(emotk.Signals.of(arrays, RATE), speakers=speakers)
        assert list(turns["speaker"]) == ["phrase_s1"]
    assert "No speech in 3 recordings" in caplog.text and "fewer in phrase (1)" in caplog.text
    emotk.save(emotk.diarise(emotk.Signals.of({"silence": arrays["silence"]}, RATE)), tmp_path / "none.rttm")
    assert len(emotk.load(tmp_path / "none.rttm")) == 0


def test_stereo_and_unreadable_files(call, tmp_path):
    samples = soundfile.read("call.wav")[0][: 8 * RATE]
    soundfile.write("stereo.wav", np.column_stack([samples, np.roll(samples, RATE)]), RATE)
    (tmp_path / "broken.wav").write_text("not audio")
    with pytest.raises(emotk.DataError, match=r"(?s)channels differ.*broken\.wav"):
        emotk.diarise(["stereo.wav", "broken.wav"])
    turns = emotk.diarise(["stereo.wav", "broken.wav"], channel="each", speakers=1, skip_bad=True)
    assert set(zip(turns["channel"], turns["speaker"], strict=True)) == {
        ("1", "stereo_ch1_s1"),
        ("2", "stereo_ch2_s1"),
    }
    assert set(emotk.diarise("stereo.wav", channel=2, speakers=1)["channel"]) == {"2"}


@pytest.mark.parametrize("speakers", [0, -1, 33, 2.5, "two", None, True])
def test_a_bad_number_of_speakers(speakers):
    with pytest.raises(emotk.UsageError, match="number of speakers"):
        emotk.diarise("absent.wav", speakers=speakers)
