"""HDF5 files that are damaged, foreign or half written."""

import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import emotk


def replace(file, name, values):
    del file[name]
    file[name] = values


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("all.h5", lambda f: f.attrs.modify("format_version", 99), "format 99"),
        ("all.h5", lambda f: f.attrs.pop("kind"), "emotk did not write it"),
        ("all.h5", lambda f: replace(f, "offsets", f["offsets"][()] * 2), "offsets"),
        ("all.h5", lambda f: replace(f, "utterances/emotion", [b"a"]), "shape"),
        ("all.h5", lambda f: replace(f, "frames", h5py.ExternalLink("other.h5", "/frames")), "link"),
        ("all.h5", lambda f: replace(f, "frames", f["frames"][()] * np.nan), "not finite"),
        ("hmm.h5", lambda f: replace(f, "branches/0/hmms/emissions", np.arange(10) + 5), "do not fit"),
        (
            "hmm.h5",
            lambda f: replace(f, "branches/0/hmms/mixtures/variances", np.zeros((10, 2, 39))),
            "not positive",
        ),
        ("hmm.h5", lambda f: f.pop("labels"), "damaged"),
    ],
)
def test_damage_is_found_before_any_kernel_runs(toy, tmp_path, name, damage, cause):
    for own in "all.h5", "hmm.h5":
        shutil.copy(toy / own, tmp_path)
    with h5py.File(tmp_path / name, "r+") as file:
        damage(file)
    with pytest.raises(emotk.DataError, match=f"{name}.*{cause}"):
        emotk.decode(emotk.load(tmp_path / "hmm.h5"), tmp_path / "all.h5")


def test_a_truncated_file_is_named(toy, tmp_path):
    (tmp_path / "cut.h5").write_bytes((toy / "all.h5").read_bytes()[:5000])
    with pytest.raises(emotk.DataError, match=r"cut\.h5 is damaged"):
        emotk.load(tmp_path / "cut.h5")


def test_a_failed_write_leaves_the_old_file_alone(toy, tmp_path):
    old = (toy / "all.h5").read_bytes()
    (tmp_path / "x.h5").write_bytes(old)
    manifest = emotk.load(toy / "all.csv")
    manifest["path"][-1] = "gone.wav"
    with pytest.raises(emotk.DataError, match=r"gone\.wav"):
        emotk.save(emotk.extract_batches(manifest), tmp_path / "x.h5", kind="features")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("x.h5", old)]


def test_everything_reads_back(features, model, tmp_path):
    def again(thing):
        path = tmp_path / f"{type(thing).__name__}.h5"
        emotk.save(thing, path)
        return emotk.load(path)

    odd = emotk.Features.of({"é/1": np.ones((2, 3))}, **{"a/b %2F": ["03"]})
    assert list(again(odd).utterances.columns) == ["id", "a/b %2F"]
    alignment, scores = emotk.align(model, features), emotk.decode(model, features)
    assert_array_equal(again(alignment).states, alignment.states)
    assert_array_equal(again(scores).probabilities, scores.probabilities)
    assert_array_equal(emotk.decode(again(model), again(features)).activations, scores.activations)
