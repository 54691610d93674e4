import h5py
import librosa
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import emotk


def frames_of(samples, kind="MFCC_E_D_A", own_rate=16000, **options):
    return emotk.extract(emotk.Signals.of({"x": samples}, own_rate), kind, **options)["x"]


@given(st.integers(2, 70), st.integers(1, 90), st.integers(4, 40), st.booleans())
def test_filter_bank_is_its_formula_at_any_framing(window, shift, filters, power):
    samples = np.random.default_rng(window).integers(-9000, 9000, 4000).astype(np.int16)
    x = np.lib.stride_tricks.sliding_window_view(samples.astype(float), 16 * window)[:: 16 * shift]
    size = 1 << (16 * window - 1).bit_length()
    emphasised = x - 0.97 * np.column_stack([x[:, 0], x[:, :-1]])
    spectrum = np.abs(np.fft.rfft(emphasised * np.hamming(16 * window), size)) ** (1 + power)
    mels = np.log1p(np.fft.rfftfreq(size, 1 / 16000) / 700)
    triangles = np.maximum(
        0, 1 - np.abs(mels[:, None] / mels[-1] * (filters + 1) - np.arange(1, filters + 1))
    )
    found = frames_of(samples, "FBANK", window=window, shift=shift, filters=filters, power=power)
    assert_allclose(found, np.log(np.maximum(spectrum @ triangles, 1)), atol=2e-3)


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100])
def test_pitch_follows_a_glide_and_finds_its_ends(rate):
    time = np.arange(2 * rate) / rate
    f0 = 80 * 2 ** (1.3 * time)
    voice = sum(np.sin(2 * np.pi * k * np.cumsum(f0) / rate) / k for k in range(1, 6))
    noise = np.random.default_rng(0).normal(0, 0.005, len(time))
    track = frames_of(0.2 * voice * (np.abs(time - 1) < 0.8) + noise, "PITCH", rate, rate="native")
    centres = (np.arange(len(track)) * int(rate / 100) + rate / 80) / rate
    inside, outside = np.abs(centres - 1) < 0.77, np.abs(centres - 1) > 0.83
    assert (track[inside, 1] > 0.5).all() and (track[outside, 1] < 0.5).all()
    assert_allclose(track[inside, 0], np.log(80 * 2 ** (1.3 * centres[inside])), atol=0.01)


def test_pitch_agrees_with_pyin_on_speech(emodb):
    some = emodb.take(np.arange(0, len(emodb), 36))
    ours, theirs = [], []
    for path, track in zip(some["path"], emotk.extract(some, "PITCH").stream(), strict=True):
        samples = soundfile.read(path)[0][200:]  # puts librosa's frame centres on HTK's
        f0 = librosa.pyin(samples, fmin=60, fmax=600, sr=16000, frame_length=800, hop_length=160)[0]
        ours.append(track)
        theirs.append(f0[: len(track)])
    (log_f0, voicing), f0 = np.concatenate(ours).T, np.concatenate(theirs)
    both = (voicing > 0.5) & ~np.isnan(f0)
    errors = np.abs(log_f0[both] - np.log(f0[both]))
    agreement, gross = np.mean((voicing > 0.5) == ~np.isnan(f0)), np.mean(errors > np.log(1.2))
    print(f"{len(some)} files: voicing {agreement:.1%}, gross {gross:.1%}, median {np.median(errors):.2%}")
    assert agreement > 0.85 and gross < 0.03 and np.median(errors) < 0.01


def test_librosa_kinds_are_librosas(toy):
    path = next((toy / "wav").iterdir())
    y = soundfile.read(path, dtype="float32")[0]
    found = emotk.extract(path, ["LIBROSA_MEL", "LIBROSA_MFCC", "PYIN"], filters=40, cepstra=20)
    shape = {"y": y, "sr": 16000, "n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 40}
    mel = librosa.power_to_db(librosa.feature.melspectrogram(**shape))
    assert_allclose(found.stream("LIBROSA_MEL")[0], mel.T, atol=1e-3)
    assert_allclose(found.stream("LIBROSA_MFCC")[0], librosa.feature.mfcc(n_mfcc=20, **shape).T, atol=1e-3)
    f0, voiced, _ = librosa.pyin(y, fmin=60, fmax=600, sr=16000, frame_length=1024, hop_length=160)
    assert_array_equal(found.stream("PYIN")[0][:, 1] > 0.5, voiced)
    assert_allclose(found.stream("PYIN")[0][voiced, 0], np.log(f0[voiced]), rtol=1e-6)


def test_streams_and_joined_kinds_are_what_they_are_alone(toy, tmp_path):
    kinds = ["mfcc_d_e+PITCH_D", "MFCC_D:window=16,shift=7,cepstra=8", "MFCC_D"]
    emotk.save(emotk.extract(toy / "all.csv", kinds), tmp_path / "x.h5")
    found = emotk.load(tmp_path / "x.h5")
    assert {name: s.dims for name, s in found.streams.items()} == {
        "MFCC_E_D+PITCH_D": 30,
        "MFCC_D": 16,
        "MFCC_D.2": 24,
    }
    path = found.utterances["path"][5]
    assert_array_equal(
        found.stream()[5], np.hstack([emotk.extract(path, k).stream()[0] for k in ("MFCC_E_D", "PITCH_D")])
    )
    assert_array_equal(
        found.stream("MFCC_D")[5], emotk.extract(path, "MFCC_D", window=16, shift=7, cepstra=8).stream()[0]
    )
    with h5py.File(tmp_path / "x.h5") as file:
        assert file["frames"].dtype == np.float32 and file["offsets"].dtype == np.int64
        assert (
            file["offsets"][-1] == len(file["frames"])
            and len(file["offsets"]) == len(file["utterances/id"]) + 1
        )
        assert file["streams/MFCC_D/frames"].shape[1] == 16


def test_digital_silence_gives_finite_features():
    assert np.isfinite(frames_of(np.zeros(4000), "MFCC_E_0_D_A_Z+FBANK+PITCH_D")).all()


@pytest.mark.parametrize(
    "kind", ["MFCC_A", "LPC", "PITCH_E", "MFCC+PYIN", "MFCC:bins=3", "MFCC:shift=0", "MFCC:high=9000"]
)
def test_senseless_kinds_are_refused(kind):
    with pytest.raises(emotk.UsageError):
        frames_of(np.zeros(4000), kind)


def test_config_has_htks_defaults_and_refuses_unknown_keys(tmp_path):
    config = tmp_path / "htk.cfg"
    config.write_text("# a comment\r\nHPARM: targetkind = 'FBANK'  # another\r\nLOFREQ = -1\r\n")
    assert frames_of(np.zeros(4000), (), config=config).shape[1] == 20
    assert frames_of(np.zeros(4000), (), config=config, filters=30).shape[1] == 30
    config.write_text("TARGETKIND = MFCC\nNUMCHAN = 26\n")
    with pytest.raises(emotk.DataError, match=r"htk\.cfg, line 2: unknown key NUMCHAN"):
        frames_of(np.zeros(4000), (), config=config)
