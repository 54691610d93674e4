"""Decoding through PyAV, on the recording's own clock."""

import logging
from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from emotk import defaults
from emotk.formats.sound.parts import Part, outruns_header
from emotk.formats.sound.samples import BLOCK, Block, Unreadable, check_limits

log = logging.getLogger(__name__)

# FFmpeg is handed the bytes and may open nothing, so no playlist leads to another file or to a URL.
_NO_PROTOCOLS = {"protocol_whitelist": "none"}
_GUESS = 25  # FFmpeg's score, out of 100, up to which it doubts a file's format
_JITTER = 0.1  # s by which timestamps may stray from the count of samples
_BROADCAST = "mpegts", "mpeg"
_SPLICE = 60.0  # s; a longer jump in a broadcast's clock is a new clock, not a pause
_TS_PACKET_SIZES = 188, 192, 204
# Their sizes in bytes have been checked, and their durations are often placeholders.
_SIZED = "wav", "w64", "aiff", "au", "caf", "ogg", "avi", "asf", "flv", "matroska", "mov"
_SHORTFALL = 0.125  # s by which audio may fall short of its declared length
_DAMAGE = 0.01  # the share of packets that may be left out
_FEW_PACKETS = 20  # of fewer, not one may be


class UnknownFormat(Unreadable):
    """FFmpeg has no reader or no decoder for it."""


def has_audio(part: Part) -> bool | None:
    """Whether there is an audio track, or None if FFmpeg does not recognise the content."""
    try:
        with _open(part) as media:
            if media.probe_score <= _GUESS or any(
                _is_headerless(media, track) for track in media.streams.audio
            ):
                return None
            return bool(media.streams.audio)
    except UnknownFormat:
        return None


def decode(part: Part, path: str) -> Iterator[Block]:
    """The default track, with silence wherever its timestamps leave a gap."""
    with _open(part) as media:
        track = _default_track(media, path)
        declared = _declared_seconds(media, track)
        clock, batch = _Clock(media, track), _Batch()
        decoder = track.codec_context
        check_limits(decoder.sample_rate or defaults.RATE, declared, decoder.channels)
        for frame in _frames(media, track, declared, path):
            if gap := clock.gap_before(frame):
                yield from batch.drain()
                yield from _silence(gap, frame)
            yield from batch.add(frame)
        yield from batch.drain()
        if media.format.name == "mpegts" and all(part.size % size for size in _TS_PACKET_SIZES):
            raise Unreadable("it is truncated within its last packet")


def _open(part: Part) -> Any:
    options = {**_NO_PROTOCOLS, "ignore_length": "1"} if outruns_header(part) else _NO_PROTOCOLS
    part.seek(0)
    try:
        return av.open(part, "r", container_options=options)
    except (av.FFmpegError, ValueError) as error:
        raise UnknownFormat(f"it cannot be read as audio ({_reason(error)})") from None


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", error)).rstrip(".").lower()


def _default_track(media: Any, path: str) -> Any:
    if not (tracks := media.streams.audio):
        raise Unreadable("it has no audio track")
    defaults_first = sorted(tracks, key=lambda track: av.stream.Disposition.default not in track.disposition)
    track = defaults_first[0]
    if len(tracks) > 1:
        number = tracks.index(track) + 1
        log.warning("%s has %d audio tracks; reading the default one, number %d", path, len(tracks), number)
    if track.codec_context is None:
        raise UnknownFormat(
            "FFmpeg has no decoder for its audio; export it as WAV from the program that made it"
        )
    if _is_headerless(media, track):  # FFmpeg would guess
        raise Unreadable("it has no header to give its rate; convert it to WAV with sox")
    return track


def _is_headerless(media: Any, track: Any) -> bool:
    return track.codec_context is not None and track.codec_context.name == f"pcm_{media.format.name}"


def _declared_seconds(media: Any, track: Any) -> float:
    """The length that a header gives, or 0."""
    if media.duration_estimation_method != "stream" or media.format.name.split(",")[0] in _SIZED:
        return 0.0
    if any(av.stream.Disposition.attached_pic not in video.disposition for video in media.streams.video):
        return 0.0  # the length may be the picture's
    return float((track.duration or 0) * track.time_base)


def _frames(media: Any, track: Any, declared: float, path: str) -> Iterator[Any]:
    """The track's frames. At the end, raises if the file proves to be cut off or badly damaged."""
    decoder, last_packet = track.codec_context, None
    packets, failures, decoded, last_failed = 0, 0, 0, False
    try:
        for packet in media.demux(track):
            if not packet.size:
                continue
            last_packet = packet
            packets += 1
            try:
                frames, last_failed = decoder.decode(packet), False
            except av.FFmpegError:
                frames, last_failed = [], True
                failures += 1
            decoded += len(frames)
            yield from frames
        if packets > failures:
            for frame in decoder.decode(None):
                frame.time_base = track.time_base
                yield frame
    except (av.FFmpegError, IndexError) as error:
        raise Unreadable(f"it is truncated or damaged ({_reason(error)})") from None
    if failures and not decoded:
        raise UnknownFormat("it cannot be read as audio (no part of it can be decoded)")
    if (reached := _end_time(last_packet)) < declared - _SHORTFALL:
        raise Unreadable(f"it is truncated: {reached:.2f} of {declared:.2f} s are there")
    _report_damage(failures - last_failed, packets, path)
    # An MP3 may end in any kind of tag, and a WAV or AIFF in padding.
    if last_failed and (packets < _FEW_PACKETS or media.format.name not in ("mp3", "wav", "aiff")):
        raise Unreadable("it is truncated within its last packet")


def _end_time(packet: Any) -> float:
    if packet is None:
        return 0.0
    if packet.pts is None:
        return np.inf
    return float((packet.pts + (packet.duration or 0)) * packet.time_base)


def _report_damage(failures: int, packets: int, path: str) -> None:
    if failures > (max(1, _DAMAGE * packets) if packets >= _FEW_PACKETS else 0):
        raise Unreadable(f"it is damaged: {failures} of its {packets} packets cannot be decoded")
    if failures:
        log.warning("%s: %d of its %d packets cannot be decoded, and are left out", path, failures, packets)


def _has_timestamps(container: str, codec: str) -> bool:
    """AVI stores none but the first, and FFmpeg makes up wrong ones for FLAC in Windows' containers."""
    return container != "avi" and not (codec == "flac" and container in ("asf", "wtv"))


class _Clock:
    """Follows the frames' timestamps from the start of the file's earliest track."""

    def __init__(self, media: Any, track: Any) -> None:
        self.origin = (media.start_time or 0) / av.time_base
        self._is_broadcast = media.format.name in _BROADCAST
        self._heard = self._paused = 0.0  # s of samples and of gaps so far
        self._previous = -np.inf
        self._rate = 0
        self._is_timed = _has_timestamps(media.format.name, track.codec_context.name)

    def gap_before(self, frame: Any) -> int:
        """The samples of silence that put this frame at its time."""
        gap, time, rate = 0, frame.time, frame.sample_rate
        if self._rate and rate != self._rate:
            self._is_timed = False  # bare streams get their timestamps by counting samples at the first rate
        self._rate = rate
        if time is not None and (self._is_timed or not self._heard):
            ahead = time - self.origin - self._heard - self._paused
            spliced = self._is_broadcast and self._heard and ahead > _SPLICE
            if spliced or time < self._previous - _JITTER:
                self.origin += ahead
            elif ahead > _JITTER:
                self._pause(ahead)
                gap = round(ahead * rate)
            self._previous = time
        self._heard += frame.samples / rate
        return gap

    def _pause(self, seconds: float) -> None:
        self._paused += seconds
        if self._paused > 3600 * defaults.MAX_GAP_HOURS + self._heard:
            raise Unreadable(
                f"its timestamps leave {self._paused / 3600:.1f} hours of gaps in {self._heard:.0f} s of audio; "
                f"the limit is {defaults.MAX_GAP_HOURS} hour more than the audio"
            )


def _silence(length: int, like: Any) -> Iterator[Block]:
    for first in range(0, length, BLOCK):
        shape = min(BLOCK, length - first), like.layout.nb_channels
        yield Block(like.sample_rate, np.zeros(shape, np.float32))


class _Batch:
    """Frames of one form, gathered inside FFmpeg. Converting each by itself costs more than decoding it."""

    def __init__(self) -> None:
        self._form: tuple[int, str, str] | None = None
        self._queue = av.AudioFifo()

    def add(self, frame: Any) -> list[Block]:
        """Any blocks that are now complete."""
        blocks = []
        form = frame.sample_rate, frame.format.name, frame.layout.name
        if form != self._form:
            blocks = self.drain()
            self._form, self._queue = form, av.AudioFifo()
        frame.pts = None  # or the queue would insist on its own count
        self._queue.write(frame)
        return blocks + self.drain() if self._queue.samples >= BLOCK else blocks

    def drain(self) -> list[Block]:
        if not self._queue.samples:
            return []
        frame = self._queue.read()
        return [Block(frame.sample_rate, _floats(frame))]


def _floats(frame: Any) -> np.ndarray:
    """(samples, channels) within 1."""
    if frame.format.name != "fltp":  # which nearly all lossy decoders give
        (frame,) = av.AudioResampler("fltp").resample(frame)
    return np.column_stack([np.frombuffer(plane, np.float32, frame.samples) for plane in frame.planes])
