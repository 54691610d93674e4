"""Live input: the Listener, and the command that feeds it."""

import json
import pickle
import signal
import subprocess
import sys
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr

import emotk
from emotk.data.speech import detector
from emotk.data.speech.recent import RecentAudio
from emotk.tasks import live
from emotk.tasks.live_scorer import buzz
from tests.conftest import ENVIRONMENT, ROOT, run_in_process
from tests.test_timeline import joined, track

RATE = 16000


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The work takes no time, unless a test moves the clock."""
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(live, "time", clock)
    return clock


@pytest.fixture(scope="module")
def talk(toy):
    """Six synthetic phrases of a second, with a second of faint noise after each."""
    return joined(emotk.load(toy / "all.csv").take(np.arange(0, 36, 6) + np.arange(6)), 1e-3)[0]


def listen(model, samples, chunk=320, rate=RATE, **settings):
    """Each row, with the seconds that had been fed when it came."""
    listener = emotk.Listener(model, rate, **settings)
    rows = [
        ((start + chunk) / rate, row)
        for start in range(0, len(samples), chunk)
        for row in listener.feed(samples[start : start + chunk])
    ]
    return rows + [(len(samples) / rate, row) for row in listener.flush()]


def finals(rows):
    return [row for _, row in rows if row["final"]]


def agreement(rows, timeline):
    offline = track(timeline)
    found = np.full(len(offline), "", object)
    for row in rows:
        found[round(100 * row["start"]) : round(100 * row["end"])] = row["predicted"]
    return np.mean((found == offline)[offline != ""])


@pytest.mark.parametrize("pause", [1, 0.3, 0])
def test_real_speech_gets_the_labels_of_its_timeline(recogniser, unheard, pause):
    samples, _ = joined(unheard.take(np.arange(0, len(unheard), 5)), 1e-3, pause)
    rows = finals(listen(recogniser, samples, RATE))
    assert agreement(rows, emotk.timeline(recogniser, emotk.Signals.of({"talk": samples}, RATE))) > 0.9
    gaps = [after["start"] - before["end"] for before, after in pairwise(rows)]
    assert all(gap == 0 or gap > 0.1 for gap in gaps)


def test_a_final_row_follows_each_phrase_within_half_a_second(recogniser, unheard):
    clips = [soundfile.read(path, dtype="float32")[0] for path in unheard["path"][::9]]
    samples = np.concatenate([np.pad(clip, (0, RATE)) for clip in clips])
    samples += np.random.default_rng(0).normal(0, 1e-3, len(samples)).astype(np.float32)
    rows = listen(recogniser, samples)
    for end in np.cumsum([len(clip) / RATE + 1 for clip in clips]) - 1:
        heard, last = [(heard, row) for heard, row in rows if heard < end + 1][-1]
        assert last["final"] and last["end"] > end - 0.5 and heard <= end + 0.5


def test_provisional_rows_come_every_half_second_of_speech(model, talk):
    rows = listen(model, talk)
    assert len(finals(rows)) == 6 and rows[-1][1]["final"]
    for (heard, row), (next_heard, _) in pairwise(rows):
        assert row["final"] or next_heard - heard < 0.51
    assert sum(not row["final"] for _, row in rows) >= 12
    labels = [f"p_{label}" for label in model.labels]
    for _, row in rows:
        assert list(row) == ["start", "end", "status", "predicted", "confidence", *labels, "final"]
        assert row["confidence"] == row[f"p_{row['predicted']}"] == max(row[name] for name in labels)


def test_rows_do_not_depend_on_the_chunks(model, talk):
    whole = [row for _, row in listen(model, talk, len(talk))]
    for chunk in 97, 4096:
        assert [row for _, row in listen(model, talk, chunk)] == whole


def test_the_caller_may_use_its_buffer_again(model, talk):
    listener, buffer, rows = emotk.Listener(model, RATE), np.empty(160, np.int16), []
    samples = np.rint(32768 * talk[: 2 * RATE]).astype(np.int16)
    for chunk in samples.reshape(-1, 160):
        buffer[:] = chunk
        rows += listener.feed(buffer)
    assert rows and rows == [row for _, row in listen(model, samples, len(samples))]


def test_a_slow_machine_loses_only_provisional_rows(model, talk, clock, monkeypatch):
    quick, score = listen(model, talk), type(model).score

    def slowly(self, batch):
        clock.now += 1.5
        return score(self, batch)

    monkeypatch.setattr(type(model), "score", slowly)
    slow = listen(model, talk)
    assert finals(slow) == finals(quick)
    assert len(slow) - len(finals(slow)) < (len(quick) - len(finals(quick))) / 2


def test_endless_speech_gives_final_rows_in_flat_memory(model, monkeypatch):
    monkeypatch.setattr("emotk.tasks.live_scorer._REMEMBERED", 30)
    listener, rows, sizes = emotk.Listener(model, RATE), [], []
    for _ in range(2):
        rows += [row for row in listener.feed(np.tile(buzz(RATE), 40) / 32768) if row["final"]]
        sizes.append(len(pickle.dumps(listener)))
    assert sizes[1] < 1.02 * sizes[0]
    assert rows[0]["start"] == 0 and rows[-1]["end"] > 80 - 10
    assert all(before["end"] == after["start"] for before, after in pairwise(rows))


def test_the_detectors_frames_settle_to_those_of_the_whole_recording(talk):
    samples, audio = 32768 * talk, RecentAudio(RATE, 200)
    for chunk in np.split(samples, np.sort(np.random.default_rng(0).integers(len(samples), size=40))):
        audio.extend(chunk)
    (whole,) = detector.score([samples], RATE)
    assert audio.first > 0 and audio.stop == len(whole.power)
    np.testing.assert_allclose(audio.frames.log_odds, whole.log_odds[audio.first :], atol=1e-3)


def test_rows_go_on_after_a_flush_within_a_phrase(model, talk):
    listener = emotk.Listener(model, RATE)
    rows = listener.feed(talk[:8500]) + listener.flush() + listener.feed(talk[8500 : 2 * RATE])
    first, second = [row for row in rows if row["final"]]
    assert first["end"] == second["start"] == 0.53


def test_silence_and_nothing_give_no_rows(model):
    assert listen(model, np.zeros(3 * RATE)) == listen(model, np.zeros(0)) == listen(model, np.zeros(9)) == []


def test_a_provisional_row_that_proves_wrong_is_withdrawn(model, talk, monkeypatch):
    listener = emotk.Listener(model, RATE)
    (shown,) = listener.feed(talk[:9000])
    monkeypatch.setattr("emotk.data.speech.stretches.is_convincing", lambda frames, speech: False)
    (last,) = listener.flush()
    assert (last["status"], last["predicted"], last["final"]) == ("no-speech", None, True)
    assert last["start"] == shown["start"]


def test_rates_channels_classes_and_priors(model, talk):
    plain = finals(listen(model, talk, RATE))
    fast = soxr.resample(talk, RATE, 44100)
    stereo = finals(listen(model, np.column_stack([fast[::-1], fast]), RATE, rate=44100, channel=2))
    assert [row["predicted"] for row in stereo] == [row["predicted"] for row in plain]
    assert [row["end"] for row in stereo] == pytest.approx([row["end"] for row in plain], abs=0.05)
    chosen = finals(listen(model, talk, RATE, classes="anger,neutral", priors={"anger": 3, "neutral": 1}))
    for row, before in zip(chosen, plain, strict=True):
        if (total := 3 * before["p_anger"] + before["p_neutral"]) > 0.1:
            assert row["p_anger"] == pytest.approx(3 * before["p_anger"] / total, abs=1e-4)
        assert "p_sadness" not in row


@pytest.mark.parametrize("name", ["hybrid", "sphmm", "pooled", "cascade-default", "cascade-paper"])
def test_any_recogniser_listens(name):
    samples, rate = soundfile.read(ROOT / "tests/format1/synthetic.flac")
    path = ROOT / f"tests/format1/{name}.h5"
    rows = finals(listen(path, samples, rate=rate))
    assert agreement(rows, emotk.timeline(path, emotk.Signals.of({"talk": samples}, rate))) > 0.9


def test_a_model_of_numbers_listens_and_makes_a_timeline(toy, talk):
    manifest = emotk.load(toy / "all.csv")
    rated = manifest.assign(arousal=[{"anger": 5, "neutral": 3}.get(name, 1) for name in manifest["emotion"]])
    model = emotk.train(rated, target="arousal", augment=0)
    spans = emotk.timeline(model, emotk.Signals.of({"talk": talk}, RATE))
    rows = finals(listen(model, talk, RATE))
    assert [row["predicted_arousal"] for row in rows] == pytest.approx(spans.predicted[spans.ok, 0], abs=0.1)
    assert all(row["low_arousal"] <= row["predicted_arousal"] <= row["high_arousal"] for row in rows)
    _, truth = joined(rated.take(np.arange(0, 36, 6) + np.arange(6)), 0)
    expected = [{"anger": 5, "neutral": 3}.get(truth[round(100 * row["start"]) + 50], 1) for row in rows]
    assert spans.predicted[spans.ok, 0] == pytest.approx(expected, abs=0.7)
    unbroken = emotk.timeline(model, emotk.Signals.of({"buzz": np.tile(buzz(RATE), 8) / 32768}, RATE))
    assert unbroken.ok.sum() == 6  # a span for each window


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_the_sound_that_warms_a_model_up_reaches_it(rate):
    from emotk.data.preparation import prepare_all

    assert prepare_all([buzz(rate)], rate)[0].status == "ok"


def test_unusable_audio_and_options_are_refused(model):
    with pytest.raises(emotk.DataError, match="8000 Hz and the model needs 16000"):
        emotk.Listener(model, 8000)
    with pytest.raises(emotk.UsageError, match="one channel"):
        emotk.Listener(model, RATE, channel="each")
    with pytest.raises(emotk.DataError, match="NaN"):
        emotk.Listener(model, RATE).feed(np.array([np.nan]))
    with pytest.raises(emotk.DataError, match="no channel 2"):
        emotk.Listener(model, RATE, channel=2).feed(np.zeros(9))


def test_the_command_prints_the_listeners_rows(toy, model, talk, tmp_path):
    samples = np.rint(32768 * talk[: round(2.8 * RATE)]).astype("<i2")  # it ends within the second phrase
    soundfile.write(tmp_path / "talk.wav", samples, RATE)
    samples.tofile(tmp_path / "talk.raw")
    expected = [row for _, row in listen(model, samples)]
    assert expected[-1]["final"] and expected[-1]["end"] == 2.8
    for arguments in "talk.wav", "talk.raw --raw 16000":
        done = run_in_process(f"live {toy}/hmm.h5 {tmp_path}/{arguments}")
        assert list(map(json.loads, done.stdout.splitlines())) == expected and done.exit_code == 0
    refused = run_in_process(f"live {toy}/hmm.h5 {tmp_path}/talk.raw")
    assert refused.exit_code == 1 and "talk.raw: it is not WAV" in refused.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "closed output"])
def test_the_command_ends_tidily_while_its_input_is_open(toy, talk, ending):
    command = ["emo-live", toy / "hmm.h5", "-", "--raw", "16000", "-q"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    data = np.rint(32768 * talk).astype("<i2").tobytes()
    with subprocess.Popen(
        [sys.executable, "-m", "emotk", *command], bufsize=0, env=ENVIRONMENT, **pipes
    ) as run:
        run.stdin.write(data[:28000])
        assert not json.loads(run.stdout.readline())["final"]
        if ending == "closed output":
            run.stdout.close()
            run.stdin.write(data[28000:60000])
            assert run.wait(60) == 1
        else:
            run.send_signal(ending)
            last = json.loads(run.stdout.read())
            assert last["final"] and last["end"] > 0.85 and run.wait(60) == 128 + ending
        assert run.stderr.read() == b""


def test_a_microphone_is_heard_until_it_fails(toy, model, talk, monkeypatch):
    samples = np.rint(32768 * talk[: 3 * RATE]).astype("<i2")

    class Stream:
        def __init__(self, *, callback, finished_callback, **settings):
            self.callback, self.finish = callback, finished_callback

        def start(self):
            for block in samples.reshape(-1, 320):
                self.callback(block.data, len(block), None, SimpleNamespace(input_overflow=False))
            self.finish()

        def close(self):
            pass

    facts = {"name": "Headset", "default_samplerate": 16000.0}
    driver = SimpleNamespace(RawInputStream=Stream, query_devices=lambda *_: facts, PortAudioError=OSError)
    monkeypatch.setitem(sys.modules, "sounddevice", driver)
    done = run_in_process(f"live {toy}/hmm.h5 --microphone")
    assert list(map(json.loads, done.stdout.splitlines())) == [row for _, row in listen(model, samples)]
    assert done.exit_code == 1 and "microphone has stopped" in done.stderr
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    assert "[microphone]" in run_in_process(f"live {toy}/hmm.h5 --microphone").stderr
