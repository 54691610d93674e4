"""Timelines by speaker: from diarisation, or from a channel for each."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid
from scipy import signal

import emotk
from emotk.data.speech.detector import BANDS, Frames
from emotk.data.speech.stretches import section_of
from emotk.tasks import spans
from tests.conftest import run_in_process
from tests.test_timeline import track

RATE = 16000


def call(manifest, gap):
    """Two speakers take turns. It gives a channel for each, and who speaks in every 10 ms: 0, 1, or -1 for none."""
    names = sorted(set(manifest["speaker"]))[:2]
    paths = [manifest["path"][manifest["speaker"] == name][::3][:3] for name in names]
    pieces, truth = [], []
    for turn in range(6):
        clip = soundfile.read(paths[turn % 2][turn // 2], dtype="float32")[0]
        steps, rest = len(clip) // 160, round(100 * gap)
        pieces.append(np.outer(np.pad(clip[: 160 * steps], (0, 160 * rest)), np.eye(2)[turn % 2]))
        truth += [turn % 2] * steps + [-1] * rest
    return np.concatenate(pieces), np.array(truth)


def noisy(samples):
    return samples + np.random.default_rng(0).normal(0, 1e-4, samples.shape)


def lanes(model, stereo):
    """Where each channel's timeline has a label."""
    timeline = emotk.timeline(model, emotk.Signals.of({"call": noisy(stereo)}, RATE), channel="each")
    assert set(timeline.utterances["speaker"]) == {"call_ch1", "call_ch2"}
    return [track(timeline.take(timeline.utterances["speaker"] == f"call_ch{n}")) != "" for n in (1, 2)]


def test_spans_have_the_speakers_of_the_turns_and_cross_none(model, unheard):
    stereo, _ = call(unheard, 0.1)
    signals = emotk.Signals.of({"call": noisy(stereo.sum(axis=1))}, RATE)
    timeline, turns = emotk.timeline(model, signals, speakers=2), emotk.diarise(signals, speakers=2)
    table = timeline.utterances
    assert list(table["speaker"] != "") == list(timeline.ok)
    starts, ends = table.numbers("start"), table.numbers("end")
    voices = np.repeat(table["speaker"], np.diff(np.rint(100 * ends).astype(int), prepend=0))
    for start, end, speaker in zip(
        turns.numbers("start"), turns.numbers("end"), turns["speaker"], strict=True
    ):
        assert np.mean(voices[round(100 * start) : round(100 * end)] == speaker) > 0.8
    overlap = np.minimum.outer(ends, turns.numbers("end")) - np.maximum.outer(starts, turns.numbers("start"))
    others = np.not_equal.outer(table["speaker"], turns["speaker"])
    assert (overlap[others & timeline.ok[:, None]] <= 0).all()


@pytest.mark.parametrize(
    ("loss_db", "delay", "echo", "gain"), [(99, 0, 0, 1), (20, 0, 0, 0.3), (25, 0.2, 0.03, 1)]
)
def test_cross_talk_is_not_the_other_speakers_speech(model, unheard, loss_db, delay, echo, gain):
    stereo, truth = call(unheard, 0.3)
    tail = np.random.default_rng(0).normal(size=1 + round(4 * echo * RATE))
    tail *= np.exp(-np.linspace(0, 4, len(tail)))
    response = np.pad(tail / np.linalg.norm(tail), (round(delay * RATE), 0)) * 10 ** (-loss_db / 20)
    leak = signal.fftconvolve(stereo[:, ::-1], response[:, None], axes=0)[: len(stereo)]
    for channel, labelled in enumerate(lanes(model, (stereo + leak) * [1, gain])):
        assert labelled[truth == channel].mean() > 0.9 and labelled[truth == 1 - channel].mean() < 0.1


@pytest.mark.parametrize("leak", [0, 0.05])
def test_two_people_who_speak_at_once_are_both_heard(model, unheard, leak):
    stereo, truth = call(unheard, 0)
    length = min(np.sum(truth == 0), np.sum(truth == 1)) * 160
    both = np.column_stack([stereo[truth.repeat(160) == n, n][:length] for n in (0, 1)])
    assert all(labelled.mean() > 0.9 for labelled in lanes(model, both + leak * both[:, ::-1]))


def test_a_silent_channel_is_a_speaker_who_says_nothing(model, toy):
    stereo, _ = call(emotk.load(toy / "all.csv"), 0.5)
    first, second = lanes(model, stereo * [1, 0])
    assert first.any() and not second.any()


def test_a_mono_call_saved_in_stereo_is_named(model, toy, caplog):
    stereo, _ = call(emotk.load(toy / "all.csv"), 0.5)
    lanes(model, stereo)
    lanes(model, stereo @ [[1, 1], [0, 1]])  # one side, and the mix of both
    assert "same sound" not in caplog.text
    lanes(model, stereo @ [[1, 0.9], [1, 0.9]])
    assert "channels of call hold the same sound" in caplog.text


def test_a_mono_call_saved_in_stereo_is_diarised_as_mono(model, toy):
    mono = noisy(call(emotk.load(toy / "all.csv"), 0.5)[0].sum(axis=1))
    alone, doubled = (
        emotk.timeline(model, emotk.Signals.of({"call": samples}, RATE), channel="each", speakers=2)
        for samples in (mono, np.column_stack([mono, mono]))
    )
    assert set(doubled.utterances["speaker"]) - {""} == {"call_s1", "call_s2"}
    for column in "id", "start", "speaker", "predicted":
        assert list(doubled.predictions()[column]) == list(alone.predictions()[column])


def test_each_speaker_of_each_call_is_normalised_alone(toy):
    manifest = emotk.load(toy / "all.csv")
    model = emotk.initialise(emotk.normalise(toy / "all.h5", "speaker"))
    stereo, _ = call(manifest, 1)
    quieter = stereo * [1, 0.1]

    def answers(recordings, **settings):
        timeline = emotk.timeline(model, emotk.Signals.of(recordings, RATE), norm="speaker", **settings)
        return timeline.probabilities[timeline.ok]

    alone = answers({"a": stereo}, channel="each")
    np.testing.assert_allclose(answers({"a": quieter}, channel="each"), alone, atol=0.01)
    mono = stereo.sum(axis=1)
    together = answers({"a": mono, "b": mono[: len(mono) // 2]}, speakers=2)
    np.testing.assert_allclose(together[:6], answers({"a": mono}, speakers=2), atol=1e-5)
    with pytest.raises(emotk.UsageError, match="--speakers N or --channel each"):
        answers({"a": mono})


def test_the_command_names_speakers_in_csv_and_textgrid(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stereo, _ = call(emotk.load(toy / "all.csv"), 0.5)
    soundfile.write("stereo.wav", stereo, RATE)
    soundfile.write("mono.wav", stereo.sum(axis=1), RATE)
    soundfile.write("quiet.wav", np.zeros(RATE), RATE)
    (tmp_path / "calls.csv").write_text("path,speaker\nstereo.wav,Ada\nmono.wav,Bo\nquiet.wav,Cy\n")
    run_in_process(f"decode {toy}/hmm.h5 calls.csv --timeline --speakers 2 --channel each -o spans.csv")
    table = emotk.load("spans.csv")
    assert set(zip(table["speaker"], table["input_speaker"], table["channel"], strict=True)) == {
        ("stereo_ch1", "Ada", "1"),
        ("stereo_ch2", "Ada", "2"),
        *((name, "Bo", "") for name in ("", "mono_s1", "mono_s2")),
        ("", "Cy", ""),
    }
    run_in_process(f"decode {toy}/hmm.h5 mono.wav --timeline --speakers 2 -o mono.TextGrid")
    assert textgrid.openTextgrid("mono.TextGrid", False).tierNames == ("mono_s1", "mono_s2")
    assert "needs --timeline" in run_in_process(f"decode {toy}/hmm.h5 mono.wav --speakers 2").stderr
    assert "auto" in run_in_process(f"decode {toy}/hmm.h5 mono.wav --timeline --speakers 0").stderr


@given(st.lists(st.integers(1, 80), min_size=2, max_size=12), st.integers(0, 99))
def test_no_span_crosses_a_cut_and_no_pause_is_a_sliver(runs, seed):
    random = np.random.default_rng(seed)
    speech = np.repeat(np.arange(len(runs)) % 2 == seed % 2, runs)
    power = np.where(speech, 1e6, random.choice([0.0, 1.0]))
    frames = Frames(np.where(speech, 5.0, -5.0), power, np.outer(power, np.full(BANDS, 1 / BANDS)))
    cuts = (
        np.flatnonzero(random.random(len(speech) // 10) < 0.2)[1:] * 10
    )  # on a grid, as diarisation has them
    windows = spans.Windowing(1, 0.2).windows(frames, speech, cuts)
    assert list(section_of(windows.heard[:, 0], cuts)) == list(section_of(windows.heard[:, 1] - 1, cuts))

    labels = random.choice([spans.PAUSE, 0, 0, 1], len(windows.owned))
    borders = spans.find_borders(windows, labels, len(speech), cuts)
    spoken = np.zeros(len(borders) - 1, bool)
    spoken[section_of(windows.owned[labels != spans.PAUSE, 0], borders) - 1] = True
    assert (np.diff(borders)[~spoken] >= min(6, len(speech))).all()
    assert list(section_of(borders[:-1][spoken], cuts)) == list(section_of(borders[1:][spoken] - 1, cuts))
