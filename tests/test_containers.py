"""Whatever FFmpeg decodes whole is read whole, on the recording's own clock."""

import io
import logging
import os
import pickle
import socket
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import emotk
from emotk.compute.shards import map_shards
from emotk.data import decoded, recordings
from emotk.formats import sound as sound_files
from emotk.formats.folders import audio_files
from emotk.formats.sound import Unreadable, ffmpeg, is_audio, open_sound, samples

CODECS = {
    "wav": "pcm_s16le",
    "flac": "flac",
    "aiff": "pcm_s16be",
    "au": "pcm_s16be",
    "caf": "pcm_s16be",
    "w64": "pcm_s16le",
    "mp3": "libmp3lame",
    "ogg": "libopus",
    "aac": "aac",
    "m4a": "aac",
    "mp4": "aac",
    "webm": "libopus",
    "mkv": "flac",
    "ts": "mp2",
    "flv": "aac",
    "avi": "pcm_s16le",
    "wma": "wmav2",
}


def tone(hertz=440, seconds=2.0, rate=16000):
    time = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * hertz * time) * (1 + 0.5 * np.sin(9 * time))).astype(np.float32)


def write(
    path, *signals, rate=16000, layout="mono", codec=None, container=None, shift=None, video=0, default=0
):
    """A track for each signal. `shift` gives the seconds to add to the packet at a given time."""
    suffix = path.suffix[1:]
    options = {"movflags": "faststart"} if suffix == "m4a" else {}
    with av.open(str(path), "w", container, options) as file:
        picture = file.add_stream("mpeg4", 5, width=32, height=32) if video else None
        tracks = [file.add_stream(codec or CODECS[suffix], rate, layout=layout) for _ in signals]
        packets = []
        for number, (track, signal) in enumerate(zip(tracks, signals, strict=True)):
            if track.codec_context.name in ("wmav1", "wmav2"):
                track.codec_context.bit_rate = 64000
            if len(tracks) > 1:
                track.disposition = (
                    av.stream.Disposition.default if number == default else av.stream.Disposition(0)
                )
            for first in range(0, len(signal), rate // 10):
                block = np.tile(signal[first : first + rate // 10], (av.AudioLayout(layout).nb_channels, 1))
                frame = av.AudioFrame.from_ndarray(block, "fltp", layout)
                frame.sample_rate, frame.pts = rate, first
                packets += track.encode(frame)
            packets += track.encode()
        for packet in packets if shift else []:
            if packet.pts is not None:
                later = round(shift(packet.pts * packet.time_base) / packet.time_base)
                packet.pts = packet.dts = packet.pts + later
        for number in range(5 * video):
            frame = av.VideoFrame.from_ndarray(np.zeros((48, 32), np.uint8), "yuv420p")
            frame.pts = number
            packets += picture.encode(frame)
        file.mux(packets + (picture.encode() if picture else []))
    return path


def read(path):
    sound = open_sound(str(path))
    values = sound.read(0, sound.length).reshape(sound.length, -1)
    return values / 32768 if values.dtype == np.int16 else values, sound.rate


def seconds(path):
    values, rate = read(path)
    return len(values) / rate


def heard(path, start, end):
    """The strongest frequency between two times, or 0 for silence."""
    values, rate = read(path)
    span = values[round(start * rate) : round(end * rate), 0]
    return round(np.abs(np.fft.rfft(span)).argmax() * rate / len(span), -1) if span.any() else 0


def audio_encoders():
    for name in sorted(av.codecs_available):
        with suppress(ValueError):
            if (codec := av.Codec(name, "w")).type == "audio" and not codec.experimental:
                yield codec


def decoded_by_pyav(path):
    """Seconds, if PyAV can tell the format and decode it by itself."""
    with suppress(av.FFmpegError, ValueError, IndexError), av.open(str(path)) as file:
        if file.streams.audio[0].codec_context.name != f"pcm_{file.format.name}":
            return sum(frame.samples / frame.sample_rate for frame in file.decode(audio=0))
    return 0


@pytest.mark.filterwarnings("ignore")
def test_every_container_and_codec_reads_at_the_right_length(tmp_path):
    encoders, wrong, pairs = list(audio_encoders()), {}, set()
    for container in sorted(av.formats_available):
        form = av.ContainerFormat(container)
        if not form.is_output or form.output.no_file:
            continue
        suffix = min(form.output.extensions, default="bin")
        with av.open(io.BytesIO(), "w", container) as file:
            supported = file.supported_codecs
        for codec in (codec for codec in encoders if codec.name in supported):
            rates = [rate for rate in (16000, 8000, 48000, 44100) if rate in (codec.audio_rates or [rate])]
            for rate, layout in ((rate, layout) for layout in ("mono", "stereo") for rate in rates):
                path = tmp_path / f"{container}-{codec.name}.{suffix}"
                try:
                    write(
                        path,
                        tone(440, 1, rate),
                        rate=rate,
                        layout=layout,
                        codec=codec.name,
                        container=container,
                    )
                except (av.FFmpegError, ValueError):
                    continue
                if abs(decoded_by_pyav(path) - 1) < 0.15:  # some pairs can be written but not read back
                    pairs.add((container, codec.name))
                    try:
                        if abs((length := seconds(path)) - 1) >= 0.15:
                            wrong[path.name] = length
                    except Unreadable as error:
                        wrong[path.name] = str(error)
                path.unlink()
                break
    assert not wrong, str(wrong)
    assert (
        len(pairs) > 300
        and {("wav", "libmp3lame"), ("wav", "g722"), ("asf", "wmav2"), ("adts", "aac")} <= pairs
    )


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize(("rate", "layout"), [(16000, "mono"), (48000, "stereo")])
def test_joined_files_are_read_to_the_end(tmp_path, capfd, suffix, rate, layout):
    first = write(tmp_path / f"1.{suffix}", tone(440))
    second = write(tmp_path / f"2.{suffix}", tone(900, 3, rate), rate=rate, layout=layout)
    (joined := tmp_path / f"joined.{suffix}").write_bytes(first.read_bytes() + second.read_bytes())
    assert seconds(joined) == pytest.approx(5, abs=0.2)
    assert (heard(joined, 0.5, 1.5), heard(joined, 2.5, 4.5)) == (440, 900)
    assert read(joined)[0].shape[1] == av.AudioLayout(layout).nb_channels
    assert capfd.readouterr().err == ""


def test_joined_mp3s_are_their_parts_sample_for_sample(tmp_path):
    parts = [write(tmp_path / f"{hertz}.mp3", tone(hertz)) for hertz in (440, 900)]
    (tmp_path / "joined.mp3").write_bytes(b"".join(part.read_bytes() for part in parts))
    expected = np.concatenate([soundfile.read(part)[0] for part in parts])
    assert_allclose(read(tmp_path / "joined.mp3")[0][:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("suffix", CODECS)
def test_a_file_that_is_cut_off_is_named(tmp_path, capfd, suffix):
    path = write(tmp_path / f"a.{suffix}", tone(440, 4))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 + 1])
    with pytest.raises(emotk.DataError, match=f"a.{suffix}: it is truncated"):
        emotk.extract(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_audio_that_starts_late_keeps_the_videos_clock(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", tone(), shift=lambda time: 4, video=9)
    assert seconds(path) == pytest.approx(6, abs=0.1)
    assert (heard(path, 0, 3.8), heard(path, 4.5, 5.5)) == (0, 440)


@pytest.mark.parametrize("suffix", ["mp4", "webm", "mkv", "ts", "flv"])
def test_a_gap_in_timestamps_is_a_pause(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", tone(440, 4), shift=lambda time: 3 if time >= 2 else 0)
    assert seconds(path) == pytest.approx(7, abs=0.15)
    assert (heard(path, 0.5, 1.5), heard(path, 2.5, 4.8), heard(path, 5.5, 6.5)) == (440, 0, 440)


@pytest.mark.parametrize(
    ("suffix", "shift"),
    [
        ("ts", lambda time: 40000),
        ("webm", lambda time: 400000),
        ("ts", lambda time: 9000 if time >= 1 else 0),
    ],
)
def test_a_clock_that_starts_late_or_is_spliced_adds_no_silence(tmp_path, suffix, shift):
    assert seconds(write(tmp_path / f"a.{suffix}", tone(), shift=shift)) == pytest.approx(2, abs=0.1)


def test_an_absurd_gap_is_refused_before_it_is_filled(tmp_path, monkeypatch):
    path = write(tmp_path / "a.webm", tone(), shift=lambda time: 100_000 if time >= 1 else 0)
    monkeypatch.delattr(ffmpeg, "_silence")
    with pytest.raises(Unreadable, match=r"27\.8 hours of gaps.*the limit"):
        read(path)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_the_default_track_is_read_and_said(tmp_path, caplog, suffix):
    path = write(tmp_path / f"a.{suffix}", tone(440), tone(900), default=1)
    with caplog.at_level(logging.WARNING, "emotk"):
        assert heard(path, 0.5, 1.5) == 900
    assert "2 audio tracks; reading the default one, number 2" in caplog.text


def test_a_voice_note_needs_no_end_flag(tmp_path):
    data = bytearray(write(tmp_path / "a.ogg", tone()).read_bytes())
    last = data.rfind(b"OggS")
    data[last + 5], data[last + 22 : last + 26], checksum = 0, bytes(4), 0
    for byte in data[last:]:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1 ^ 0x04C11DB7 * (checksum >> 31)) & 0xFFFFFFFF
    data[last + 22 : last + 26] = checksum.to_bytes(4, "little")
    (tmp_path / "note.ogg").write_bytes(data)
    assert seconds(tmp_path / "note.ogg") == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("length", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_whose_length_was_never_filled_in_is_whole(tmp_path, length):
    soundfile.write(whole := tmp_path / "whole.wav", tone(), 16000)
    data = bytearray(whole.read_bytes())
    data[4:8] = data[40:44] = length.to_bytes(4, "little")
    (tmp_path / "piped.wav").write_bytes(data)
    assert_array_equal(read(tmp_path / "piped.wav")[0], read(whole)[0])


@pytest.mark.parametrize("subtype", ["GSM610", "G721_32", "IMA_ADPCM"])
def test_segments_of_a_coding_that_cannot_seek(tmp_path, subtype):
    soundfile.write(path := tmp_path / "call.wav", tone(440, 2, 8000), 8000, subtype)
    with soundfile.SoundFile(path) as file:
        expected = file.read(file.frames)
    assert_allclose(open_sound(str(path)).read(9000, 12000)[:, 0], expected[9000:12000], atol=1e-6)


@pytest.mark.parametrize("suffix", ["wav", "mp3", "m4a", "aac", "ts"])
def test_the_content_decides_whatever_the_name(tmp_path, suffix):
    original = write(tmp_path / f"a.{suffix}", tone())
    for name in "none", "wrong.ogg", "wrong.mp3", "wrong.wav", "wrong.txt":
        (tmp_path / name).write_bytes(original.read_bytes())
        assert is_audio(tmp_path / name)
        assert_array_equal(emotk.extract(tmp_path / name).stream()[0], emotk.extract(original).stream()[0])


def test_audio_on_standard_input(tmp_path, sh):
    soundfile.write(tmp_path / "a.sph", tone(), 16000, format="NIST")  # whose header is text
    write(tmp_path / "a.m4a", tone())
    for name in "a.sph", "a.m4a":
        sh(f"cat {name} | emo-featx - -o out.h5")
        assert len(emotk.load(tmp_path / "out.h5")["stdin"]) == pytest.approx(198, abs=5)


def test_other_files_are_not_audio(toy, tmp_path):
    (tmp_path / "wide.csv").write_text("path\na.wav\n", "utf-16")
    np.save(tmp_path / "array.npy", tone())
    os.mkfifo(tmp_path / "pipe")
    for path in toy / "all.csv", toy / "all.h5", toy, tmp_path / "missing.wav", *tmp_path.iterdir():
        assert not is_audio(path), path


def test_no_playlist_leads_to_another_file_or_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "other.ts", tone())
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        for text in "ffconcat version 1.0\nfile other.ts\n", hls.format("other.ts"), hls.format(url):
            for name in "list.m3u8", "list.mp3":
                (tmp_path / name).write_text(text)
                with pytest.raises(Unreadable, match="cannot be read as audio"):
                    open_sound(name)
        for name in url, "concat:other.ts|other.ts":
            with pytest.raises(Unreadable, match="no such file"):
                open_sound(name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_what_nothing_decodes_names_the_tool_that_can(tmp_path):
    header = b"NIST_1A\n   1024\nsample_coding -s27 ulaw,embedded-shorten-v2.00\nend_head\n"
    (tmp_path / "a.sph").write_bytes(header.ljust(1024) + b"ajkg" + bytes(900))
    (tmp_path / "a.ul").write_bytes(np.random.default_rng(0).bytes(8000))
    for name, tool in ("a.sph", "sph2pipe"), ("a.ul", "sox"):
        with pytest.raises(Unreadable, match=tool):
            read(tmp_path / name)


def test_a_folder_yields_or_names_every_recording(tmp_path, caplog):
    wanted = [write(tmp_path / f"a.{suffix}", tone()) for suffix in ("aac", "mkv", "ts", "wma")]
    wanted.append(write(tmp_path / "b.wav", tone()).rename(tmp_path / "call.001"))
    write(tmp_path / "silent.mp4", video=1)
    write(tmp_path / ".hidden.wav", tone())
    (tmp_path / "call.raw").write_bytes(bytes(4000))
    (tmp_path / "notes.txt").write_text("no recording")
    with caplog.at_level(logging.WARNING, "emotk"):
        assert audio_files(tmp_path) == wanted
    assert all(name in caplog.text for name in ("silent.mp4", ".hidden.wav", "call.raw"))
    assert "notes.txt" not in caplog.text


def any_rate(name, rate):
    pass


@pytest.mark.parametrize("files", [1, 3, decoded._KEPT_APART + 4])
def test_segments_in_any_order_decode_each_file_once(tmp_path, monkeypatch, files):
    paths = [str(write(tmp_path / f"{n}.m4a", tone(300 + 50 * n))) for n in range(files)]
    whole = {path: read(path)[0][:, 0] * 32768 for path in paths}
    rows = [(paths[n % files], n // files) for n in np.random.default_rng(0).permutation(8 * files).tolist()]
    table = emotk.Utterances.of(
        {
            "id": range(len(rows)),
            "path": [path for path, _ in rows],
            "start": [quarter / 4 for _, quarter in rows],
            "end": [(quarter + 1) / 4 for _, quarter in rows],
        }
    )
    opened = []
    monkeypatch.setattr(decoded, "open_sound", lambda path: opened.append(path) or open_sound(path))
    monkeypatch.setattr(recordings, "SHARD_BYTES", 20_000)
    reader = recordings.Reader(table, [16000], "", any_rate, 0)
    for copy, jobs in (reader, 1), (pickle.loads(pickle.dumps(reader)), 4):
        loaded = list(map_shards(copy.read, copy.shards(), jobs))
        assert [name for shard in loaded for name in shard.utterances.ids] == list(table.ids)
        for signal, (path, quarter) in zip((s for shard in loaded for s in shard.signals), rows, strict=True):
            assert_array_equal(signal[16000], whole[path][4000 * quarter : 4000 * (quarter + 1)])
        if jobs == 1:
            assert sorted(opened) == sorted(paths)


def test_a_damaged_file_is_decoded_once_for_all_its_rows(tmp_path, monkeypatch):
    path = write(tmp_path / "a.mp3", tone(440, 4))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (tmp_path / "m.csv").write_text("path,start,end\n" + "".join(f"a.mp3,{n},{n + 1}\n" for n in range(4)))
    calls, decode = [], ffmpeg.decode
    monkeypatch.setattr(ffmpeg, "decode", lambda *arguments: calls.append(arguments) or decode(*arguments))
    with pytest.raises(emotk.DataError, match="4 of 4"):
        emotk.extract(tmp_path / "m.csv")
    assert len(calls) == 1


def test_a_long_decoded_file_waits_on_disk_and_is_the_same(tmp_path, monkeypatch):
    path = write(tmp_path / "a.m4a", tone(440, 10), layout="stereo")
    expected = read(path)[0]
    sound_files.reading._decoded.cache_clear()
    monkeypatch.setattr(samples, "_IN_MEMORY", 1000)
    assert_array_equal(read(path)[0], expected)


@pytest.mark.parametrize("command", ["emo-featx long.mkv short.wav", "emo-featx - < long.mkv"])
def test_a_full_tmpdir_is_never_a_bad_recording(tmp_path, sh, command):
    noise = np.random.default_rng(0).normal(0, 0.1, 50 * 48000).astype(np.float32)
    write(tmp_path / "long.mkv", noise, rate=48000, layout="stereo", codec="pcm_s16le")
    write(tmp_path / "short.wav", tone())
    errors = sh(f"ulimit -f 4000; TMPDIR=$PWD {command} --skip-bad -o out.h5", 1).stderr
    assert f"Cannot write a temporary file in {tmp_path}" in errors and "Skipped" not in errors
