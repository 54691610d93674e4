"""Augmented copies: what each condition does to a signal, and how copies pass through the commands."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import emotk
from emotk.data import acoustics, augmentation
from emotk.data.augmentation import CONDITIONS, Augmenter, active_level
from emotk.data.copies import Augmentation

RATE = 16000


def burst(seed, rate=RATE):
    """Half a second of white noise, and then half a second of silence."""
    noise = np.random.default_rng(seed).normal(0, 1000, rate // 2)
    return np.pad(noise - noise.mean(), (0, rate // 2)).astype(np.float32)


def copies_in(condition, augmenter, clips=24):
    for seed in range(clips):
        yield from (
            copy.samples for copy in augmenter.copies(burst(seed), RATE, 4) if copy.condition == condition
        )


def decibels(samples):
    return 10 * np.log10(np.mean(samples.astype(float) ** 2) + 1e-20)


def test_a_copy_depends_on_the_seed_the_clip_and_its_number_alone():
    few, many = (list(Augmenter().copies(burst(0), RATE, count)) for count in (2, 7))
    for first, second in zip(few, many[:2], strict=True):
        assert_array_equal(first.samples, second.samples)
    assert {copy.condition for copy in many[3:]} == set(CONDITIONS)
    others = [*many, *Augmenter(seed=1).copies(burst(0), RATE, 4)]
    assert len({copy.samples.tobytes() for copy in others}) == 11


@pytest.mark.parametrize("rate", [4000, 8000, 11025, 44100])
def test_copies_keep_the_length_and_the_level_at_any_rate(rate):
    clip = burst(0, rate)
    for samples, _ in Augmenter().copies(clip + 500, rate, 8):
        assert samples.shape == clip.shape and samples.dtype == np.float32
        assert active_level(samples, rate) == pytest.approx(clip[: rate // 2].std(), rel=0.02)


@pytest.mark.parametrize("clip", [[], [5], [0] * 900, [1, -1] * 20])
def test_degenerate_clips_give_finite_copies(clip):
    for samples, _ in Augmenter().copies(np.array(clip, np.float32), RATE, 4):
        assert len(samples) == len(clip) and np.isfinite(samples).all()


def test_convolution_in_blocks_is_scipys():
    rng = np.random.default_rng(0)
    samples, response = rng.standard_normal(600_000, np.float32), rng.standard_normal(900, np.float32)
    expected = signal.fftconvolve(samples.astype(float), response)[: len(samples)]
    assert_allclose(augmentation.convolve(samples, response), expected, atol=1e-3)


def test_a_telephone_leaves_nothing_above_its_band():
    for samples in copies_in("phone", Augmenter()):
        hertz, power = signal.welch(samples, RATE)
        assert power[hertz > 4300].mean() < 1e-5 * power[(hertz > 500) & (hertz < 3000)].mean()


def test_noise_is_5_to_25_decibels_below_the_speech():
    ratios = [decibels(x[:8000]) - decibels(x[9000:]) for x in copies_in("noise", Augmenter(), 60)]
    assert 12 < np.median(ratios) < 20 and np.percentile(ratios, 10) > 4


def test_rooms_have_the_stated_reverberation_times():
    """By Schroeder's backward integration, from -5 to -25 dB of the echoes."""
    times = []
    for number in range(60):
        energy = np.cumsum(acoustics.room(number, RATE)[:0:-1].astype(float) ** 2)[::-1]
        early, late = (np.argmax(energy < energy[0] * 10 ** (-drop / 10)) for drop in (5, 25))
        times.append(3 * (late - early) / RATE)
    assert 0.08 < min(times) < 0.2 and 0.65 < max(times) < 0.95


@pytest.fixture
def folders(tmp_path):
    """A noise that is a faint 3 kHz tone, and a room that is one echo after 0.3 s, both at other rates."""
    (tmp_path / "noises").mkdir()
    (tmp_path / "rooms").mkdir()
    tone = 0.001 * np.sin(2 * np.pi * 3000 * np.arange(4410) / 44100)
    soundfile.write(tmp_path / "noises/tone.flac", np.pad(tone, (0, 90000)), 44100)
    response = np.zeros(48000)
    response[[9600, 24000]] = 0.5, 0.4
    soundfile.write(tmp_path / "rooms/echo.wav", np.column_stack([response, response[::-1]]), 48000)
    return {"noises": tmp_path / "noises", "rooms": tmp_path / "rooms"}


def test_about_half_of_the_noises_and_rooms_are_the_users(folders):
    augmenter = Augmentation(4, **folders).augmenter(RATE)
    tones = [abs(np.abs(np.fft.rfft(x[-4000:])).argmax() - 750) < 4 for x in copies_in("noise", augmenter)]
    echoes = [
        np.corrcoef(x[:4800], burst(seed)[:4800])[0, 1] > 0.9
        and np.corrcoef(x[8000:12800], burst(seed)[3200:8000])[0, 1] > 0.9
        for seed, x in enumerate(copies_in("room", augmenter))
    ]
    assert 0.25 < np.mean(tones) < 0.75 and 0.25 < np.mean(echoes) < 0.75


def test_bad_noises_are_named(toy, folders):
    manifest = emotk.load(toy / "all.csv")
    with pytest.raises(emotk.UsageError, match="--augment"):
        emotk.extract(manifest, **folders)
    (folders["rooms"] / "notes.wav").write_text("not audio")
    with pytest.raises(emotk.DataError, match=r"notes\.wav"):
        emotk.extract(manifest, augment=1, **folders)
    soundfile.write(folders["noises"] / "nothing.wav", np.zeros(800), 8000)
    with pytest.raises(emotk.DataError, match=r"nothing\.wav is silent"):
        emotk.extract(manifest, augment=1, **folders)


def test_copies_are_the_same_in_any_company_and_on_any_threads(toy, folders):
    manifest = emotk.load(toy / "all.csv")
    together = emotk.extract(manifest, augment=3, jobs=2, **folders)
    alone = emotk.extract(manifest.take(np.array([20])), augment=3, jobs=1, **folders)
    assert len(together) == 4 * len(manifest)
    assert list(alone.utterances["copy_of"]) == ["", *[manifest.ids[20]] * 3]
    for name in alone.utterances.ids:
        assert_array_equal(alone[name], together[name])


def test_copies_stay_in_their_sources_fold_and_are_never_tested_on(toy):
    """The labels are arbitrary, so only a copy on the wrong side of a split could teach them."""
    paths = emotk.load(toy / "all.csv")["path"]
    labels = np.random.default_rng(0).permutation(36) % 4
    manifest = emotk.Utterances.of({"id": range(36), "path": paths, "emotion": labels})
    scores = emotk.cross_validate(manifest, augment=4, folds=3)
    assert list(scores.utterances.ids) == list(manifest.ids)
    assert emotk.evaluate(scores).accuracy < 0.5
