"""A recording's sound for its page: audio for the player, a waveform and a spectrogram.

All three are made of the channels and times that the timeline's rows name, and of nothing else.
"""

import io
import logging
from base64 import b64encode
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emotk.data.recordings import Reader
from emotk.defaults import RATE
from emotk.features.analysis import analyse
from emotk.features.frontend import FrontEnd
from emotk.formats.sound import Unreadable, open_sound
from emotk.report.document import data_address
from emotk.tasks.summary.recordings import Recording
from emotk.utterances import CAUSE, Utterances

log = logging.getLogger(__name__)

COLUMNS_A_SECOND = 50  # of the waveform and the spectrogram
TILE_SECONDS = 60  # in each picture of the spectrogram
_FULL_SCALE = 32768
_PEAK = 0.9 * _FULL_SCALE  # to which the sound is scaled
_MOST_GAIN = 10
_ROUNDING = 0.05  # seconds by which rows may fall short of a file that they cover
# A constant bit rate lets a browser seek exactly. The encoder's quick setting is four times as fast as its default.
_MP3 = {"b": "24000", "compression_level": "7"}
_BANDS = FrontEnd("FBANK", shift=1000 / COLUMNS_A_SECOND, filters=64, preemphasis=0.7)
_WHITE, _BLACK = 7.5, 13.5  # natural logarithms of a band's magnitude, 52 dB apart
_JPEG_QUALITY = 40


class PageSound(NamedTuple):
    address: str = ""  # the audio itself, or a link to its file
    zero: float = 0.0  # the time at which that audio begins
    waveform: str = ""  # a byte for each column from the recording's start, in Base64
    tiles: tuple[str, ...] = ()  # the spectrogram's pictures
    note: str = ""  # why there is no audio


class _Part(NamedTuple):
    """One channel, from its first row's start to its last one's end."""

    samples: Any  # an array or a Spool
    offset: int  # of those samples, from the recording's start
    covered: np.ndarray  # (N, 2) the rows' places among them


def page_sound(recording: Recording, embed: bool) -> PageSound:
    """Audio that is not embedded is linked, unless the link would play more than the timeline covers."""
    start, end = recording.extent
    if start == end:
        return PageSound()
    if not recording.path:
        return PageSound(note="The timeline does not name its audio file.")
    try:
        parts = _read(recording)
        linked = not embed and _covers_the_file(recording)
    except Unreadable as error:
        log.warning("The page has no audio for %s: %s: %s.", recording.name, recording.path, error)
        return PageSound(note="The audio could not be read when this page was made.")
    peak = max((np.abs(block).max() for block in _mixed(parts, 1.0)), default=0.0)
    gain = _PEAK / max(float(peak), _PEAK / _MOST_GAIN)
    waveform = b64encode(b"".join(map(_peaks, _mixed(parts, gain)))).decode()
    if embed:
        window = _BANDS.samples(_BANDS.window)
        tiles = tuple(_tile(block) for block in _mixed(parts, gain) if len(block) >= window)
        address = data_address("audio/mpeg", _mp3(_mixed(parts, gain)))
        return PageSound(address, start, waveform, tiles)
    if linked:
        return PageSound(Path(recording.path).absolute().as_uri(), 0.0, waveform)
    note = "The page has no room for this audio, and its file also holds sound that was left out."
    return PageSound(waveform=waveform, note=note)


def _read(recording: Recording) -> list[_Part]:
    times = list(recording.covered.values())
    rows = {
        "id": list(recording.covered),
        "path": [recording.path] * len(times),
        "channel": list(recording.covered),
        "start": [part.min() for part in times],
        "end": [part.max() for part in times],
    }
    if not all(
        channel in ("", "mix") or (channel.isdecimal() and int(channel)) for channel in recording.covered
    ):
        raise Unreadable(f"the timeline's channels are {', '.join(recording.covered)}, not numbers from 1")
    loaded = Reader(Utterances.of(rows), [RATE], "", lambda name, rate: None, 0).read(np.arange(len(times)))
    if len(loaded.skipped):
        raise Unreadable(loaded.skipped[CAUSE][0].partition(";")[0])  # its advice is for decoding
    start = recording.extent[0]
    return [
        _Part(
            signal[RATE], round((rows.min() - start) * RATE), np.rint((rows - rows.min()) * RATE).astype(int)
        )
        for signal, rows in zip(loaded.signals, times, strict=True)
    ]


def _covers_the_file(recording: Recording) -> bool:
    sound = open_sound(recording.path)
    whole = {
        channel
        for channel, rows in recording.covered.items()
        if _has_no_gaps(rows, sound.length / sound.rate)
    }
    return bool(whole & {"", "mix"}) or whole >= {str(channel + 1) for channel in range(sound.channels)}


def _has_no_gaps(rows: np.ndarray, seconds: float) -> bool:
    starts, ends = np.sort(rows, axis=0).T
    return bool((np.append(starts, seconds) - np.insert(ends, 0, 0) <= _ROUNDING).all())


def _mixed(parts: list[_Part], gain: float) -> Iterator[np.ndarray]:
    """The sum of the channels, a tile at a time. Each is silent outside its rows."""
    size = TILE_SECONDS * RATE
    length = max(part.offset + len(part.samples) for part in parts)
    for begin in range(0, length, size):
        block = np.zeros(min(size, length - begin), np.float32)
        for part in parts:
            shift = begin - part.offset
            places = np.clip(part.covered, 0, len(part.samples)) - shift
            channel = np.zeros_like(block)
            for first, stop in np.clip(places, 0, len(block)).tolist():
                if first < stop:
                    channel[first:stop] = part.samples[first + shift : stop + shift]
            block += channel
        yield gain * block


def _peaks(block: np.ndarray) -> bytes:
    """Square roots, so that quiet speech shows beside shouts."""
    peaks = np.maximum.reduceat(np.abs(block), np.arange(0, len(block), RATE // COLUMNS_A_SECOND))
    return np.rint(255 * np.sqrt(peaks / _FULL_SCALE)).astype(np.uint8).tobytes()


def _tile(block: np.ndarray) -> str:
    from PIL import Image

    bands = analyse([block], _BANDS).values.T[::-1]
    greys = 255 * np.clip((_BLACK - bands) / (_BLACK - _WHITE), 0, 1)
    jpeg = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(greys, np.uint8)).save(jpeg, "JPEG", quality=_JPEG_QUALITY)
    return data_address("image/jpeg", jpeg.getvalue())


def _mp3(blocks: Iterable[np.ndarray]) -> bytes:
    import av

    mp3, position = io.BytesIO(), 0
    with av.open(mp3, "w", format="mp3") as file:
        track = file.add_stream("libmp3lame", RATE, layout="mono", options=_MP3)
        for block in blocks:
            frame = av.AudioFrame.from_ndarray(block[None] / _FULL_SCALE, "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, position
            position += len(block)
            file.mux(track.encode(frame))
        file.mux(track.encode())
    return mp3.getvalue()
