"""The quick way of reading short WAVs gives what the general one does, for whole files and damaged ones."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from emotk.formats.sound import Unreadable, open_sound, reading


def written(path, channels, title=None):
    samples = np.random.default_rng(0).integers(-30000, 30000, (1001, channels), np.int16)
    with soundfile.SoundFile(path, "w", 16000, channels, "PCM_16") as file:
        if title:
            file.title = title  # a chunk before the samples
        file.write(samples)
    return samples


def outcome(path):
    try:
        sound = open_sound(str(path))
        return sound.rate, sound.length, sound.channels, sound.read(0, sound.length).tobytes()
    except Unreadable as error:
        return str(error)


@pytest.mark.parametrize(("channels", "title"), [(1, None), (2, None), (1, "a title")])
def test_a_plain_file_is_read_without_soundfile(tmp_path, monkeypatch, channels, title):
    samples = written(tmp_path / "a.wav", channels, title)
    monkeypatch.delattr(soundfile, "SoundFile")
    sound = open_sound(str(tmp_path / "a.wav"))
    assert (sound.rate, sound.length, sound.channels) == (16000, 1001, channels)
    sound.read(0, 1001)[:] = 0  # each read is the caller's to change
    assert_array_equal(sound.read(7, 500), samples[7:500])


def test_a_changed_file_reads_as_it_does_the_general_way(tmp_path, monkeypatch):
    written(tmp_path / "a.wav", 2)
    whole = (tmp_path / "a.wav").read_bytes()
    variants = [whole[:20], whole[:44], whole[:-2], whole + b"\0\0\0\0", whole + whole]
    variants += [whole[:at] + bytes([byte]) + whole[at + 1 :] for at in range(44) for byte in (0, 1, 255)]
    for number, content in enumerate(variants):
        path = tmp_path / f"{number}.wav"
        path.write_bytes(content)
        quick = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(reading, "read_short_wav", lambda *_: None)
            assert outcome(path) == quick, content[:44]
