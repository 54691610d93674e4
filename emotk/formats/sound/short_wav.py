"""The files that corpora are made of: short WAVs of 16-bit samples, with nothing unusual about them.

One read gives such a file much sooner than searching it and opening it with soundfile do.
Any other file, and so any damaged one, is left to those.
"""

import struct

import numpy as np

from emotk import defaults
from emotk.formats.sound.parts import Part, wav_samples
from emotk.formats.sound.samples import Sound

_LARGEST = 1 << 20  # bytes
_HEADER = struct.Struct("<4sI8sIHHIIHH")  # of the file, and its first chunk
_PCM, _BITS, _FORMAT_BYTES = 1, 16, 16


def read_short_wav(file: Part, head: bytes) -> Sound | None:
    """The recording, if the file is of that kind and every size in its header is exactly right."""
    if not _HEADER.size <= file.size <= _LARGEST or len(head) < _HEADER.size:
        return None
    riff, size, wave, format_bytes, coding, channels, rate, _, step, bits = _HEADER.unpack_from(head)
    if (riff, size, wave) != (b"RIFF", file.size - 8, b"WAVEfmt "):
        return None
    if not (0 < channels <= defaults.MAX_CHANNELS and defaults.MIN_RATE <= rate <= defaults.MAX_RATE):
        return None
    if (format_bytes, coding, bits, step) != (_FORMAT_BYTES, _PCM, _BITS, 2 * channels):
        return None
    start, size = wav_samples(file, head) or (0, 0)
    if start + size != file.size or not size or size % step:
        return None
    data = file.at(start, size)
    if len(data) < size:  # it has shrunk since it was opened
        return None
    samples = np.frombuffer(data, "<i2").reshape(-1, channels)
    return Sound(rate, len(samples), channels, lambda first, stop: samples[first:stop].astype(np.int16))
