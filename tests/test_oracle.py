"""emotk against what HTK 3.4.1 wrote."""

import csv
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emotk
from emotk.gmm.split import split

CONFIGS = [
    "mfcc_e_d_a",
    "mfcc_e_d_a_noenorm",
    "mfcc_0_d_a_z",
    "fbank40",
    "mfcc8_d_16ms_7ms",
    "mfcc_band_power",
]
CONFIGS += ["plp_e_d_a", "mfcc_zmean_winenergy", "mfcc_crc", "mfcc_compressed_crc"]
BACKGROUND = {"lr": "bg", "ergodic": None}


@pytest.mark.parametrize("config", CONFIGS)
def test_features_are_hcopys(oracle, config):
    paths = sorted((oracle / "features" / config).glob("*.htk"))
    assert paths
    for path in paths:
        theirs = emotk.read_parameters(path)
        ours = emotk.extract(oracle / f"wav/{path.stem}.wav", config=oracle / f"config/{config}.cfg")
        assert (ours.stream().front_end.kind, ours.stream().front_end.shift) == (theirs.kind, theirs.shift)
        relative = 0
        if config.endswith("noenorm") and "zeropad" in path.stem:  # silent frames have E = -1e10
            relative = 1e-6 * np.abs(theirs.frames).max(axis=0) * (np.arange(39) % 13 == 12)
        assert ours[path.stem].shape == theirs.frames.shape
        assert (np.abs(ours[path.stem] - theirs.frames) <= 1e-3 + relative).all(), path


def test_default_options_are_the_usual_config(oracle):
    theirs = emotk.read_parameters(oracle / "features/mfcc_e_d_a/03a01Fa.htk").frames
    assert_allclose(emotk.extract(oracle / "wav/03a01Fa.wav")["03a01Fa"], theirs, atol=1e-3)


def read_set(oracle, name):
    labels = emotk.read_mlf(oracle / name / "labels.mlf")
    paths = emotk.read_script(oracle / name / "files.scp")
    arrays = {path.stem: emotk.read_parameters(path).frames for path in paths}
    return emotk.Features.of(arrays, emotion=[labels[stem][len(labels[stem]) // 2].name for stem in arrays])


def read_model(oracle, name, stem):
    return emotk.read_mmf(oracle / name / f"{stem}.mmf", background=BACKGROUND[name])


def assert_same_gaussians(ours, theirs, tolerance):
    assert_allclose((ours.means - theirs.means) / np.sqrt(theirs.variances), 0, atol=tolerance)
    assert_allclose(ours.variances, theirs.variances, rtol=tolerance)
    assert_allclose(ours.weights, theirs.weights, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "suffix", "floor", "per_frame"),
    [("lr", "", 1e-5, -49.14121), ("lr", "_floor03", 0.1, -49.14121), ("ergodic", "", 1e-5, -42.61911)],
)
def test_one_pass_is_herests(oracle, name, suffix, floor, per_frame):
    before = read_model(oracle, name, f"before{suffix}")
    model = emotk.reestimate(before, read_set(oracle, name), passes=1, weight_floor=floor)
    ours, theirs = model.gaussian_hmms, read_model(oracle, name, f"after{suffix}").gaussian_hmms
    assert model.facts["log_likelihoods"] == pytest.approx([per_frame], abs=1e-4)
    assert_same_gaussians(ours.emission, theirs.emission, 2e-4)
    for own, other in zip(ours.chains, theirs.chains, strict=True):
        assert_allclose(own.probabilities, other.probabilities, atol=2e-4)


@pytest.mark.parametrize(("name", "shift"), [("lr", 0.01), ("ergodic", 0.007)])
def test_alignment_is_hvites(oracle, name, shift):
    alignment = emotk.align(read_model(oracle, name, "before"), read_set(oracle, name))
    theirs = emotk.read_mlf(oracle / name / "align_state.mlf")
    assert set(alignment.utterances.ids) == set(theirs)
    for utterance, labels in theirs.items():
        # HTK numbers emitting states from 2.
        names = [re.sub(r"\[(\d+)]", lambda n: f"[{int(n[1]) - 1}]", label.name) for label in labels]
        lengths = [round((label.end - label.start) / shift) for label in labels]
        expected = np.repeat([name.replace("bg", "background") for name in names], lengths)
        assert_array_equal(np.array(alignment.names)[alignment[utterance]], expected)


def test_scores_and_decisions_are_hvites(oracle):
    scores = emotk.decode(read_model(oracle, "lr", "before"), read_set(oracle, "lr"))
    rows = {
        row["utt"]: row
        for row in csv.DictReader((oracle / "lr/scores.tsv").read_text().splitlines(), delimiter="\t")
    }
    theirs = [[float(rows[name][label]) for label in scores.labels] for name in scores.utterances.ids]
    assert_allclose(scores.fused * scores.frames, theirs, atol=0.01, rtol=0)
    decisions = emotk.read_mlf(oracle / "lr/recog.mlf")
    assert list(scores.predicted) == [decisions[name][1].name for name in scores.utterances.ids]
    assert emotk.evaluate(scores).accuracy == pytest.approx(27 / 42)


def test_ergodic_scores_are_hvites(oracle):
    scores = emotk.decode(read_model(oracle, "ergodic", "before"), read_set(oracle, "ergodic"))
    theirs = emotk.read_mlf(oracle / "ergodic/align_word.mlf")
    expected = [theirs[name][0].score for name in scores.utterances.ids]
    assert_allclose((scores.fused * scores.frames)[:, 0], expected, atol=0.01, rtol=0)


@pytest.mark.parametrize("size", [6, 8])
def test_splitting_is_hheds(oracle, size):
    ours = split(read_model(oracle, "lr", "before").gaussian_hmms.emission, size)
    assert_same_gaussians(ours, read_model(oracle, "lr", f"split{size}").gaussian_hmms.emission, 1e-5)


def test_damaged_htk_files_are_named(oracle, tmp_path):
    whole = (oracle / "features/mfcc_crc/03a01Fa.htk").read_bytes()
    for data, cause in (
        (whole[:-9], "promises"),
        (whole[:50] + b"!" + whole[51:], "checksum"),
        (b"", "not an HTK"),
    ):
        (tmp_path / "bad.htk").write_bytes(data)
        with pytest.raises(emotk.DataError, match=f"bad.htk.*{cause}"):
            emotk.read_parameters(tmp_path / "bad.htk")
    (tmp_path / "bad.mmf").write_text((oracle / "lr/before.mmf").read_text()[:3000])
    with pytest.raises(emotk.DataError, match=r"bad\.mmf"):
        emotk.read_mmf(tmp_path / "bad.mmf")
