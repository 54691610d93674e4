"""The speech detector and preparation."""

import hashlib

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from emotk.compute.shards import join
from emotk.compute.spool import Spool
from emotk.data import preparation
from emotk.data.corpora.synthetic import utterance
from emotk.data.preparation import prepare_all
from emotk.data.speech import detector

RATE = 16000


def voice(seconds, speaker=0):
    return (32768 * utterance(speaker, 1, 0, 0, seconds, seed=0)).astype(np.float32)


def noise(seconds, deviation, seed=0):
    return np.random.default_rng(seed).normal(0, deviation, round(seconds * RATE)).astype(np.float32)


def statuses(clips, rate=RATE):
    return [clip.status for clip in prepare_all(clips, rate)]


@pytest.fixture(scope="module")
def clips(emodb):
    return [soundfile.read(path, dtype="int16")[0] for path in emodb["path"]]


def test_the_network_is_a_stack_of_causal_convolutions_over_silence():
    random = np.random.default_rng(0)
    shapes = [(4, 3, 6, 1), (6, 3, 6, 4), (6, 1, 1, 1)]
    layers = [
        detector.Layer(
            *(random.normal(size=size).astype(np.float32) for size in (shape[:3], shape[2])), shape[3]
        )
        for shape in shapes
    ]
    inputs = [random.normal(size=(frames, 4)).astype(np.float32) for frames in (30, 14, 50)]
    for x, found in zip(inputs, detector.log_odds(join(inputs), layers), strict=True):
        x = np.pad(x, ((20, 0), (0, 0)), "edge")
        for weights, biases, dilation in layers:
            taps = weights.shape[1]
            y = biases + sum(
                np.roll(x, (taps - 1 - k) * dilation, axis=0) @ weights[:, k] for k in range(taps)
            )
            x = np.maximum(y, 0) + (x if x.shape == y.shape else 0)
        assert found == pytest.approx(y[20 + 1 + detector.DELAY :, 0], abs=1e-3)


def test_a_score_depends_only_on_the_frames_that_live_input_will_have():
    samples = voice(8)
    window, shift = detector.framing(RATE)
    whole = detector.score([samples], RATE)[0].log_odds
    for frame in range(detector.FRAMES_BEHIND, 350, 37):
        heard = samples[
            (frame - detector.FRAMES_BEHIND) * shift : (frame + detector.FRAMES_AHEAD) * shift + window
        ]
        found = detector.score([heard], RATE)[0].log_odds[detector.FRAMES_BEHIND]
        assert found == pytest.approx(whole[frame], abs=1e-3)
    assert detector.FRAMES_AHEAD * detector.FRAME <= 0.3


def test_a_long_signal_is_prepared_in_blocks_as_if_whole(monkeypatch):
    samples = np.concatenate([voice(4), noise(1, 10), voice(5, speaker=1)]) + 500
    whole = prepare_all([Spool([samples])], RATE)[0]
    monkeypatch.setattr(detector, "_BATCH", 70)
    monkeypatch.setattr(preparation, "LONG", RATE)
    monkeypatch.setattr(preparation, "_BLOCK", 10_000)
    blocks = prepare_all([Spool([samples])], RATE)[0]
    assert isinstance(blocks.samples, Spool) and whole.speech_seconds == pytest.approx(8.6, abs=0.3)
    np.testing.assert_allclose(blocks.samples[:], whole.samples, atol=0.1)


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100])
def test_the_power_of_a_tone_is_its_mean_square(rate):
    tone = 1000 * np.sin(2 * np.pi * 700 * np.arange(rate) / rate) + 3000
    assert detector.score([tone], rate)[0].power == pytest.approx(1000**2 / 2, rel=0.02)


@pytest.mark.parametrize(("gain", "offset", "delay"), [(1e-3, 0, 0), (1.9, 0, 0), (1, 1638, 0), (1, 0, 77)])
def test_gain_offset_and_delay_give_the_same_samples(gain, offset, delay):
    samples = np.concatenate([noise(0.5, 30), voice(1.5)])
    plain, altered = prepare_all([samples, (gain * samples + offset)[delay:]], RATE)
    np.testing.assert_allclose(altered.samples, plain.samples, atol=1)
    assert altered.level_db - plain.level_db == pytest.approx(20 * np.log10(gain), abs=0.01)
    assert 20 * np.log10(plain.samples.std() / 32768) == pytest.approx(preparation.LEVEL_DB, abs=1.5)


@pytest.mark.parametrize("deviation", [0, 7, 100])
def test_pauses_around_and_within_real_speech_are_cut(clips, deviation):
    pairs = list(zip(clips[::20], clips[1::20], strict=True))

    def lengths(seconds):
        pause = noise(seconds, deviation)
        joined = [np.concatenate([pause, first, pause, second, pause]) for first, second in pairs]
        return np.array([len(clip.samples) / RATE for clip in prepare_all(joined, RATE)])

    assert np.abs(lengths(3) - lengths(0.5)).mean() < 0.08
    assert np.mean(lengths(3) * RATE / [len(first) + len(second) for first, second in pairs]) > 0.85


def test_real_speech_is_kept_whole_in_half_seconds_and_at_8_khz(clips):
    assert set(statuses(clips)) == {"ok"}
    assert set(statuses([soxr.resample(clip, RATE, 8000) for clip in clips[::4]], 8000)) == {"ok"}
    random, excerpts = np.random.default_rng(0), []
    for clip in clips:
        power = clip[: len(clip) // 160 * 160].reshape(-1, 160).var(axis=1)
        loud = np.convolve(power > power.max() / 1000, np.ones(50), "valid")
        start = 160 * random.choice(np.flatnonzero(loud >= min(35, loud.max())))
        excerpts.append(clip[start : start + RATE // 2])
    assert statuses(excerpts).count("ok") >= 0.99 * len(clips)


def test_a_tenth_of_a_second_is_too_short_and_gets_no_label_among_pauses(clips):
    blips = [clip[np.abs(clip).argmax() :][: RATE // 10] for clip in clips[::10]]
    assert set(statuses([*blips, blips[0][:0], blips[0][:300]])) == {"too-short"}
    assert "ok" not in statuses([np.pad(blip, RATE) for blip in blips])


def test_silence_noise_tones_and_a_tune_are_no_speech():
    time = np.arange(5 * RATE) / RATE
    notes = np.repeat(220 * 2 ** (np.random.default_rng(0).integers(15, size=20) / 12), RATE // 4)
    tune = sum(np.sin(2 * np.pi * k * notes * time) / k for k in range(1, 7)) * np.exp(-8 * (time % 0.25))
    hum = sum(np.sin(2 * np.pi * 50 * k * time) / k for k in range(1, 30))
    busy = (np.sin(2 * np.pi * 480 * time) + np.sin(2 * np.pi * 620 * time)) * (time % 1 < 0.5)
    siren = np.sin(2 * np.pi * np.cumsum(900 + 300 * np.sin(2 * np.pi * time)) / RATE)
    hiss = noise(5, 1)
    rumble = signal.lfilter([0.1], [1, -0.99], hiss)
    sounds = [3000 * sound for sound in (0 * time, 0 * time + 1, hiss, rumble, hum, busy, siren, tune)]
    assert set(statuses(sounds)) == set(statuses([sound[:RATE] for sound in sounds])) == {"no-speech"}
    for size in RATE // 4, RATE // 2:
        assert set(statuses([sound[:size] for sound in sounds[:4]])) == {"no-speech"}


def test_noise_lowers_the_snr_and_upsampling_does_not_hide_a_narrow_band(clips):
    some = [clip.astype(np.float32) for clip in clips[::10]]
    assert not any(clip.narrow_band for clip in prepare_all(some, RATE))
    narrow = [soxr.resample(clip, RATE, 8000) for clip in some]
    upsampled = [np.rint(soxr.resample(clip, 8000, RATE) / 10) for clip in narrow]
    assert all(clip.narrow_band for clip in prepare_all(narrow, 8000) + prepare_all(upsampled, RATE))
    for snr in 10, 20:
        # Of white noise at 16 kHz, 3 dB lie outside the detector's band.
        noisy = [clip + noise(len(clip) / RATE, clip.std() * 10 ** ((3 - snr) / 20)) for clip in some]
        assert np.median([clip.snr_db for clip in prepare_all(noisy, RATE)]) == pytest.approx(snr, abs=4)


def test_version_1_stays_as_stored_models_know_it():
    assert hashlib.sha256(detector.WEIGHTS.read_bytes()).hexdigest().startswith("d2c0f0f33854aedb")
    clip = prepare_all([np.concatenate([voice(1.5), noise(1, 30), voice(1, speaker=1)])], RATE)[0]
    found = len(clip.samples), clip.speech_seconds, clip.level_db, clip.snr_db
    assert found == pytest.approx((33664, 2.1, -17.75, 22.3), abs=0.01)
