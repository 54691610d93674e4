"""Rates, channels, segments and files that cannot be read."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import emotk

NOISE = np.random.default_rng(0).integers(-7000, 7000, (2, 16000))
ONE, OTHER = (NOISE + np.roll(NOISE, 1, 1) * np.sin(np.arange(16000) / 600)).astype(
    np.int16
)  # steady is no speech


@pytest.fixture
def write(tmp_path):
    def write(name, samples=ONE, rate=16000, **options):
        soundfile.write(tmp_path / name, samples, rate, **options)
        return tmp_path / name

    return write


def frames(audio, **options):
    return emotk.extract(audio, **options).stream()[0]


def test_encodings_and_arrays_give_the_same_frames(write):
    expected = frames(write("plain.wav"))
    for same in (
        write("a b é.FLAC"),
        write("24.wav", subtype="PCM_24"),
        write("float.wav", ONE / 32768, subtype="FLOAT"),
        write("twins.wav", np.column_stack([ONE, ONE])),
        write("one-dead.wav", np.column_stack([0 * ONE, ONE])),
        emotk.Signals.of({"x": ONE}, 16000),
        emotk.Signals.of({"x": ONE / 32768}, 16000),
    ):
        assert_array_equal(frames(same), expected)


@pytest.mark.parametrize(
    ("rates", "asked", "expected"),
    [
        ([44100, 16000, 48000], None, 16000),
        ([8000, 8000], None, 8000),
        ([8000, 16000], 8000, 8000),
        ([44100, 44100], "native", 44100),
        ([8000, 16000], None, None),
        ([16000, 8000], None, None),
        ([44100, 16000], "native", None),
    ],
)
def test_the_rate(write, rates, asked, expected):
    paths = [write(f"{n}.wav", rate=rate) for n, rate in enumerate(rates)]
    if expected:
        assert emotk.extract(paths, rate=asked).stream().front_end.rate == expected
    else:
        with pytest.raises(emotk.DataError, match=f"--rate {min(rates)}"):
            emotk.extract(paths, rate=asked, skip_bad=True)


def test_different_channels_need_a_choice(write, model):
    call = write("call.wav", np.column_stack([ONE, OTHER]))
    with pytest.raises(emotk.DataError, match=r"call\.wav.*--channel"):
        emotk.extract(call)
    assert_array_equal(frames(call, channel=2), frames(write("other.wav", OTHER)))
    assert_allclose(
        frames(call, channel="mix"), frames(emotk.Signals.of({"x": (ONE + OTHER) / 65536}, 16000))
    )
    each = emotk.extract(call, channel="each")
    assert_array_equal(each["call_ch2"], frames(call, channel=2))
    assert list(emotk.decode(model, call, channel="each").utterances.ids) == ["call_ch1", "call_ch2"]
    with pytest.raises(emotk.DataError, match="no channel 3"):
        emotk.extract(call, channel=3)


def test_segments_and_channels_in_a_manifest(write, tmp_path):
    write("call.wav", np.column_stack([ONE, OTHER]))
    (tmp_path / "m.csv").write_text(
        "path,start,end,channel\ncall.wav,0,0.5,1\ncall.wav,0.25,,2\ncall.wav,0.5,1,2\n"
    )
    found = emotk.extract(tmp_path / "m.csv")
    assert list(found.utterances.ids) == ["call_ch1", "call_ch2_0.25", "call_ch2_0.5"]
    assert_array_equal(found["call_ch2_0.25"], frames(write("tail.wav", OTHER[4000:])))
    (tmp_path / "m.csv").write_text("path,start,end,channel\ncall.wav,500,900,1\n")
    with pytest.raises(emotk.DataError, match=r"lasts 1\.00 s"):
        emotk.extract(tmp_path / "m.csv")


@pytest.fixture
def faults(write, tmp_path):
    (tmp_path / "cut.wav").write_bytes(write("good.wav").read_bytes()[:9000])
    (tmp_path / "cut2.flac").write_bytes(write("cut2.flac").read_bytes()[:9000])
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio at all")
    (tmp_path / "._good.wav").write_text("hidden")
    write("nan.wav", np.full(900, np.nan), subtype="FLOAT")
    write("short.wav", ONE[:100])
    return {
        "cut.wav": "truncated",
        "cut2.flac": "",
        "empty.wav": "empty",
        "text.wav": "as audio",
        "nan.wav": "NaN",
    }


def test_all_bad_files_are_named_and_nothing_is_written(faults, sh, tmp_path):
    lines = sh("emo-featx . missing.wav -o out.h5", 1).stderr.splitlines()
    for name, cause in (faults | {"short.wav": "less than one frame", "missing.wav": "no such file"}).items():
        assert any(f"/{name}: " in line and cause in line for line in lines), name
    assert not list(tmp_path.glob("*out.h5*"))


def test_skipped_files_are_recorded_and_still_get_a_row(faults, sh, tmp_path, model):
    sh("emo-featx . --skip-bad -o out.h5")
    features = emotk.load(tmp_path / "out.h5")
    assert list(features.utterances.ids) == ["good"] and len(features.skipped) == 6
    expected = {"good": "ok", "short": "too-short"} | {name.split(".")[0]: "unreadable" for name in faults}
    for scores in emotk.decode(model, features), emotk.decode(model, tmp_path, skip_bad=True):
        assert dict(zip(scores.utterances.ids, scores.status, strict=True)) == expected
        assert list(scores.predicted != "") == list(scores.ok)
    with pytest.raises(emotk.DataError, match="5 of 7"):
        emotk.decode(model, tmp_path)


def test_a_piped_wav_with_a_dummy_length_is_whole(write, tmp_path):
    data = bytearray(write("whole.wav").read_bytes())
    data[4:8] = data[40:44] = b"\xff\xff\xff\xff"
    (tmp_path / "piped.wav").write_bytes(data)
    assert_array_equal(frames(tmp_path / "piped.wav"), frames(tmp_path / "whole.wav"))


def test_a_model_refuses_a_lower_rate(write, model):
    with pytest.raises(emotk.DataError, match=r"8000 Hz.*16000 Hz"):
        emotk.decode(model, write("phone.wav", rate=8000))
