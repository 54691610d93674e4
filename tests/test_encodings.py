"""The same speech as people really store it."""

import av
import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose, assert_array_equal

import emotk
from emotk.data import audio
from emotk.features import analysis


@pytest.fixture(scope="module")
def speech(unheard):
    return soundfile.read(unheard["path"][0])[0]


@pytest.fixture(scope="module")
def hmms(emodb):
    train = emotk.extract(emotk.select(emodb, "speaker!=03,08"))
    return emotk.reestimate(emotk.initialise(train), train, mixtures=8, passes=2)


def write(path, samples, rate=16000, **options):
    if path.suffix not in (".m4a", ".webm"):
        soundfile.write(path, samples, rate, **options)
        return path
    with av.open(path, "w", options={"movflags": "faststart"} if path.suffix == ".m4a" else {}) as file:
        track = file.add_stream(
            "aac" if path.suffix == ".m4a" else "libopus", rate, layout="mono", bit_rate=64000
        )
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*track.encode(frame), *track.encode()])
    return path


def frames(path, kind="FBANK"):
    return emotk.extract(path, kind).stream()[0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", {"subtype": "PCM_32"}),
        ("a.wav", {"subtype": "DOUBLE"}),
        ("a.wav", {"format": "WAVEX", "subtype": "PCM_24"}),
        ("a.wav", {"format": "RF64"}),
        ("a.sph", {"format": "NIST"}),
        ("a.aiff", {}),
    ],
)
def test_lossless_files_give_the_same_frames(speech, tmp_path, name, options):
    expected = frames(emotk.Signals.of({"x": speech}, 16000))
    assert_allclose(frames(write(tmp_path / name, speech, **options)), expected, atol=1e-4)


@pytest.mark.parametrize(("subtype", "error"), [("PCM_U8", 0.3), ("ULAW", 0.1), ("ALAW", 0.1)])
def test_coarse_samples_give_frames_as_coarse(speech, tmp_path, subtype, error):
    expected = frames(emotk.Signals.of({"x": speech}, 16000))
    assert np.median(np.abs(frames(write(tmp_path / "a.wav", speech, subtype=subtype)) - expected)) < error


@pytest.mark.parametrize(
    ("suffix", "rate", "options"),
    [
        (".mp3", 44100, {}),
        (".ogg", 16000, {}),
        (".opus", 48000, {"format": "OGG", "subtype": "OPUS"}),
        (".m4a", 44100, {}),
        (".wav", 22050, {"subtype": "FLOAT"}),
        (".flac", 96000, {}),
    ],
)
def test_lossy_or_resampled_speech_gets_nearly_all_the_same_decisions(
    recogniser, hmms, unheard, tmp_path, suffix, rate, options
):
    paths = unheard["path"][::2]
    for number, path in enumerate(paths):
        samples = soxr.resample(soundfile.read(path)[0], 16000, rate).clip(-1, 1)
        write(tmp_path / f"{number:03}{suffix}", samples, rate, **options)
    for model in recogniser, hmms:
        same = emotk.decode(model, tmp_path).predicted == emotk.decode(model, list(paths)).predicted
        assert same.mean() > 0.9


@pytest.mark.parametrize(
    "name", ["a.mp3", "a.ogg", "a.m4a", "a.sph", "a.rf64", "a.w64", "a.aiff", "a.au", "a.webm"]
)
def test_half_a_file_is_truncated(speech, tmp_path, name):
    path = write(tmp_path / name, np.tile(speech, 3), **({"format": "NIST"} if name == "a.sph" else {}))
    assert len(frames(path)) == pytest.approx(3 * len(speech) / 160, abs=4)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(emotk.DataError, match=f"{name}: it is truncated"):
        frames(path)


def test_digital_silence_as_padding_upsets_neither_decisions_nor_training(recogniser, hmms, unheard):
    plain = {name: soundfile.read(path)[0] for name, path in zip(unheard.ids, unheard["path"], strict=True)}
    padded = {name: np.pad(samples, (16037, 40000)) for name, samples in plain.items()}
    plain, padded = (emotk.Signals.of(own, 16000, **unheard.labels) for own in (plain, padded))
    for model in recogniser, hmms:
        assert np.mean(emotk.decode(model, plain).predicted == emotk.decode(model, padded).predicted) > 0.93
    features = emotk.extract(padded)
    retrained = emotk.reestimate(emotk.initialise(features), features, mixtures=4)
    assert emotk.evaluate(emotk.decode(retrained, plain)).accuracy > 0.9
    for kind in "VOICE", "PLP_0_D", "PROSODY", "PITCH":
        assert np.isfinite(emotk.extract(padded, kind).stream()[0]).all()


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_long_recording_in_pieces_is_the_whole(speech, tmp_path, monkeypatch, rate):
    samples = soxr.resample(np.tile(speech, 8), 16000, rate) / 2
    path = write(tmp_path / "a.wav", np.column_stack([samples, samples]), rate)
    whole = frames(path, "MFCC_E_D_A_Z+PITCH")
    for module in audio, analysis:
        monkeypatch.setattr(module, "LONG", 50_000)
    monkeypatch.setattr(audio, "_BLOCK", 30_001)
    monkeypatch.setattr(analysis, "_PIECE", 40_000)
    pieces = frames(path, "MFCC_E_D_A_Z+PITCH")
    assert_allclose(pieces[:, :39], whole[:, :39], atol=2e-3)
    assert np.mean(np.abs(pieces[:, 39] - whole[:, 39]) < 0.01) > 0.99


def test_a_header_past_the_limits_is_refused_unread(tmp_path):
    with pytest.raises(emotk.DataError, match="the limits are"):
        frames(write(tmp_path / "a.wav", np.zeros((500, 65))))


def test_flac_from_a_pipe_has_no_length(speech, tmp_path):
    data = bytearray(write(tmp_path / "a.flac", speech).read_bytes())
    data[21:26] = data[21] & 0xF0, 0, 0, 0, 0
    (tmp_path / "b.flac").write_bytes(data)
    assert_array_equal(frames(tmp_path / "b.flac"), frames(tmp_path / "a.flac"))


@pytest.mark.parametrize("tags", [{"write_xing": "0"}, {}])
def test_an_mp3_of_varying_bit_rate_is_read_to_its_end(speech, tmp_path, tags):
    samples = np.concatenate([np.random.default_rng(0).normal(0, 0.2, 8000), np.zeros(64000), speech])
    with av.open(tmp_path / "a.mp3", "w", options=tags) as file:
        file.metadata["comment"] = "long " * 2000
        track = file.add_stream("libmp3lame", 16000, {"abr": "1"}, layout="mono", bit_rate=48000)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        file.mux([*track.encode(frame), *track.encode()])
    assert len(frames(tmp_path / "a.mp3")) == pytest.approx(len(samples) / 160, abs=12)
