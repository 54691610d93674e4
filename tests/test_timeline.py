import csv

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

import emotk
from emotk.data.speech.detector import BANDS, Frames
from emotk.data.speech.stretches import find_stretches
from emotk.tasks import spans
from tests.conftest import run_in_process


def joined(manifest, noise, pause=1.0):
    """The clips in random order with pauses, and the label of every 10 ms; a pause's is blank."""
    rng, pieces, labels = np.random.default_rng(0), [], []
    for row in rng.permutation(len(manifest)):
        clip = soundfile.read(manifest["path"][row], dtype="float32")[0]
        pieces += [
            clip[: len(clip) // 160 * 160],
            rng.normal(0, noise, round(16000 * pause)).astype(np.float32),
        ]
        labels += [manifest["emotion"][row]] * (len(clip) // 160) + [""] * round(100 * pause)
    return np.concatenate(pieces), np.array(labels, object)


def track(timeline):
    starts, ends = (np.rint(100 * timeline.utterances.numbers(name)).astype(int) for name in ("start", "end"))
    assert starts[0] == 0 and list(starts[1:]) == list(ends[:-1])
    return np.repeat(timeline.predicted, ends - starts)


@pytest.mark.parametrize(("noise", "pause"), [(0, 1), (0, 0.3), (2e-4, 1), (1e-3, 1.5), (0.012, 1)])
def test_spans_are_about_as_accurate_and_as_many_as_clips(recogniser, unheard, noise, pause):
    """The loudest noise is about 20 dB below the speech."""
    signal, truth = joined(unheard, noise, pause)
    timeline = emotk.timeline(recogniser, emotk.Signals.of({"talk": signal}, 16000))
    found, in_clips = track(timeline), truth != ""
    decided = emotk.decode(recogniser, unheard)
    _, cut = joined(unheard.assign(emotion=decided.predicted), noise, pause)
    assert np.mean((found == truth)[in_clips]) > np.mean((cut == truth)[in_clips]) - 0.03
    assert np.mean(found[~in_clips] == "") > (0.85 if pause >= 1 else 0.6)
    assert timeline.ok.sum() < 1.15 * len(unheard)


@pytest.mark.parametrize("pause", [1, 0.3])
def test_spans_are_about_as_accurate_as_clips_with_long_pauses_inside(recogniser, unheard, pause):
    signal, truth = joined(unheard, 0, pause)
    found = track(emotk.timeline(recogniser, emotk.Signals.of({"talk": signal}, 16000)))
    clips = emotk.evaluate(emotk.decode(recogniser, unheard)).accuracy
    assert np.mean((found == truth)[truth != ""]) > clips - 0.05


def test_a_tune_between_phrases_is_a_pause(recogniser, unheard):
    time = np.arange(16000 * 10) / 16000
    notes = np.repeat(220 * 2 ** (np.random.default_rng(0).integers(15, size=40) / 12), 4000)
    tune = sum(0.1 * np.sin(2 * np.pi * k * notes * time) / k for k in range(1, 7)) * np.exp(
        -8 * (time % 0.25)
    )
    speech, _ = joined(unheard.take(np.arange(3)), 0, 0)
    signal = np.concatenate([speech, tune, speech])
    labelled = track(emotk.timeline(recogniser, emotk.Signals.of({"call": signal}, 16000))) != ""
    steps = len(speech) // 160
    assert labelled[:steps].mean() > 0.9 and labelled[-steps:].mean() > 0.9
    assert labelled[steps:-steps].mean() < 0.05


def test_a_change_without_a_pause_is_found(recogniser, unheard):
    halves = [joined(emotk.select(unheard, f"emotion={name}"), 0, 0) for name in ("anger", "sadness")]
    signal, truth = map(np.concatenate, zip(*halves, strict=True))
    timeline = emotk.timeline(recogniser, emotk.Signals.of({"talk": signal}, 16000))
    assert np.mean(track(timeline) == truth) > 0.85


@pytest.mark.parametrize("sureness", [0.02, 5])
def test_a_change_in_unbroken_speech_is_found_and_a_blip_is_not(model, sureness):
    windows = spans.cover(np.array([[0, 1100]]), 150, 50)
    heard = np.array([0] * 4 + [2] + [0] * 5 + [1] * 10)
    table = emotk.Utterances.of({"id": range(20)})
    scores = model.scores_of(table, sureness * np.eye(3)[heard])
    borders, found = spans.join_windows(model, table.take([0]), windows, scores, spans.Windowing(3, 1), 1100)
    assert list(borders) == [0, 550, 1100] and list(found.predicted) == list(model.labels[:2])


@given(st.lists(st.integers(1, 900), min_size=1, max_size=9), st.integers(10, 300))
def test_windows_own_all_the_speech_once(runs, hop):
    speech = np.repeat(np.arange(len(runs)) % 2 == 0, runs)
    power = np.where(speech, 1e6, 1.0)
    frames = Frames(np.where(speech, 5.0, -5.0), power, np.outer(power, np.full(BANDS, 1 / BANDS)))
    stretches = find_stretches(frames, speech, 300)
    windows, owners, expected = spans.cover(stretches, 300, hop), *np.zeros((2, len(speech)))
    for counts, ranges in (owners, windows.owned), (expected, stretches):
        for begin, end in ranges:
            counts[begin:end] += 1
    assert list(owners) == list(expected) and owners.max() <= 1
    pauses = stretches[1:, 0] - stretches[:-1, 1]
    assert ((pauses == 0) | (pauses >= 6)).all()
    assert ((windows.heard[:, 0] <= windows.owned[:, 0]) & (windows.owned[:, 1] <= windows.heard[:, 1])).all()


def test_any_model_to_csv_textgrid_and_a_page(sh, toy, tmp_path):
    manifest = emotk.load(toy / "all.csv")
    manifest = manifest.assign(emotion=[name.replace("anger", '<b>"anger"') for name in manifest["emotion"]])
    emotk.save(emotk.initialise(emotk.extract(manifest)), tmp_path / "hmm.h5")
    signal, truth = joined(manifest, 0)
    soundfile.write(tmp_path / "<i>.wav", signal, 16000)
    soundfile.write(tmp_path / "quiet.wav", 0 * signal, 16000)
    rows = list(csv.DictReader(sh("emo-decode hmm.h5 *.wav --timeline --html x.html").stdout.splitlines()))
    assert [(row["status"], float(row["end"])) for row in rows if row["id"] == "quiet"] == [
        ("no-speech", len(truth) / 100)
    ]
    spoken = [(float(row["start"]), float(row["end"]), row["predicted"]) for row in rows if row["predicted"]]
    assert len(spoken) == 36 and np.mean([truth[int(50 * (a + b))] == name for a, b, name in spoken]) > 0.8
    sh("emo-decode hmm.h5 '<i>.wav' --timeline -o x.TextGrid")
    assert (
        list(map(tuple, textgrid.openTextgrid(tmp_path / "x.TextGrid", False).getTier("emotion").entries))
        == spoken
    )
    page = (tmp_path / "x.html").read_text()
    assert page.count("data:audio/mpeg") == 2 and "<b>" not in page and "<i>" not in page
    assert "needs the audio" in sh("emo-decode hmm.h5 $TOY/all.h5 --timeline", 1).stderr


def test_a_timeline_is_a_manifest_too(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    signal, _ = joined(emotk.load(toy / "all.csv").take(np.arange(4)), 0)
    soundfile.write("call.wav", np.column_stack([0 * signal, signal]), 16000)
    (tmp_path / "out").mkdir()
    run_in_process(f"decode {toy}/hmm.h5 call.wav --timeline --channel 2 -o out/spans.csv")
    assert (tmp_path / "out/spans.csv").read_text().splitlines()[1].endswith(",../call.wav,2")
    table = emotk.load("out/spans.csv")
    for manifest in "out/spans.csv", table:
        again = emotk.decode(toy / "hmm.h5", manifest)
        assert list(again.utterances.ids) == [f"call_{start}" for start in table["start"]]
        assert list(again.predicted) == list(table["predicted"]) and again.ok.sum() == 4
    assert len(emotk.select("out/spans.csv", "status=ok")) == 4


def test_a_timeline_of_piped_audio_names_no_file(sh):
    printed = sh("cat $TOY/wav/*s03_anger_t01* | emo-decode $TOY/hmm.h5 - --timeline").stdout
    assert {row["path"] for row in csv.DictReader(printed.splitlines())} == {""}
