"""WAV from a pipe, against what libsndfile reads of the same file."""

import io
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from emotk.formats.sound import Unreadable
from emotk.formats.sound.stream import SampleStream

SUBTYPES = ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
# What Python's wave, sox, ffmpeg and arecord state when they cannot seek.
BOGUS_LENGTHS = [0, 100, 0x7FFFF000, 0xFFFFFFFF, 0x80000000]
TAGS = b"LIST" + struct.pack("<I", 17) + b"INFOISFT\5\0\0\0emotk\0"


class Trickle(io.BytesIO):
    size = 7

    def read1(self, size):
        return super().read1(min(size, self.size))


def wav(subtype="PCM_16", channels=1, form="WAV", rate=22050):
    file = io.BytesIO()
    samples = np.random.default_rng(0).uniform(-0.9, 0.9, (201, channels))
    soundfile.write(file, samples, rate, subtype, format=form)
    return file.getvalue()


def decoded(data, size=7, raw_rate=None):
    pipe = Trickle(data)
    pipe.size = size
    stream = SampleStream(pipe, raw_rate)
    samples = np.concatenate([stream.coding.decode(block) for block in stream])
    return samples / 32768 if samples.dtype == np.int16 else samples


def whole(data):
    return soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)[0]


@given(
    st.sampled_from(SUBTYPES),
    st.integers(1, 3),
    st.sampled_from(["WAV", "WAVEX", "RF64"]),
    st.integers(5, 999),
)
def test_every_encoding_in_pieces_of_any_size(subtype, channels, form, size):
    data = wav(subtype, channels, form)
    expected = whole(data)
    np.testing.assert_array_equal(decoded(data, size)[: len(expected)], expected)


@pytest.mark.parametrize("length", BOGUS_LENGTHS)
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_samples_go_on_past_a_bogus_length(length, subtype):
    data = wav(subtype, 2)
    place = data.index(b"data") + 4
    np.testing.assert_array_equal(
        decoded(data[:place] + struct.pack("<I", length) + data[place + 4 :]), whole(data)
    )


@pytest.mark.parametrize("subtype", ["PCM_16", "ULAW"])
def test_tags_and_further_headers_are_not_samples(subtype):
    data = wav(subtype)
    np.testing.assert_array_equal(decoded(data + TAGS + data + data + TAGS), np.tile(whole(data), (3, 1)))


def test_a_writer_may_stop_within_a_sample():
    np.testing.assert_array_equal(decoded(wav()[:-1]), whole(wav())[:-1])
    assert list(32768 * decoded(b"\1\0\xff\xff\7", raw_rate=8000)[:, 0]) == [1, -1]


@pytest.mark.parametrize(
    ("data", "raw_rate", "cause"),
    [
        (b"", None, "empty"),
        (b"ID3" + bytes(99), None, "not WAV"),
        (wav(), 16000, "leave out --raw"),
        (wav()[:30], None, "header"),
        (wav()[:12] + b"JUNK\xff\xff\xff\xff" + wav()[12:], None, "damaged"),
        (wav()[:22] + bytes(2) + wav()[24:], None, "damaged"),
        (wav("IMA_ADPCM"), None, "ffmpeg -i"),
        (wav(rate=500), None, "500 Hz"),
        (wav() + wav(rate=8000), None, "another rate"),
    ],
    ids=range(9),
)
def test_the_cause_of_a_refusal_is_named(data, raw_rate, cause):
    with pytest.raises(Unreadable, match=cause):
        decoded(data, raw_rate=raw_rate)
