"""Whatever is put in an attribute of a stored file, commands use the file or name it as damaged."""

import json
import random
import shutil

import h5py
import numpy as np
import pytest

import emotk
from emotk.formats.checkpoint import Checkpoint
from emotk.storage import kind_of
from tests.conftest import ROOT

FOLDER = ROOT / "tests/format1"
VALUES = [
    None,  # the attribute is deleted
    *(
        "",
        "text",
        np.bytes_(b"\xff"),
        "null",
        "7",
        "[]",
        "[7]",
        '["a", "b"]',
        "{}",
        '{"a": []}',
        '["\\ud800"]',
        "[" * 9999,
    ),
    *(-1, 0, 2, 0.5, 10**18, 1e300, np.nan, np.inf, True, 1j),
    *([1, 2], ["a", "b"], np.zeros(0), h5py.Empty("f"), np.zeros((), "i,i")),
]
JSON_VALUES = [None, "text", -1, 0, 0.5, 1e300, float("nan"), [], ["text"], {"a": 1}]
JSON_EDITS = 25  # of each mapping, drawn at random


def attributes(path):
    with h5py.File(path) as file:
        groups = ["/"]
        file.visit(groups.append)
        return [(group, name, value) for group in groups for name, value in file[group].attrs.items()]


def edits(stored, chance):
    """Other values for the whole attribute, and for some of its keys if it is a JSON mapping."""
    if not (isinstance(stored, str) and stored.startswith("{")):
        return VALUES
    mapping = json.loads(stored)
    changed = [mapping | {key: value} for key in mapping for value in JSON_VALUES]
    changed += [{key: value for key, value in mapping.items() if key != gone} for gone in mapping]
    return [*VALUES, *map(json.dumps, chance.sample(changed, min(len(changed), JSON_EDITS)))]


def store(path, group, name, value):
    with h5py.File(path, "r+") as file:
        file[group].attrs.pop(name, None)
        if value is not None:
            file[group].attrs[name] = value


def use(path):
    """What emo-info does, and then the file's main job."""
    thing = emotk.load(path)
    emotk.describe(thing).encode()
    kind = kind_of(thing)
    if kind in ("model", "cascade"):
        recognise = emotk.identify if kind == "cascade" else emotk.decode
        scores = recognise(thing, FOLDER / "synthetic.flac", jobs=1)
        assert np.isfinite(scores.probabilities[scores.ok]).all()
    elif kind == "scores":
        emotk.combine([thing]).predictions()
    elif kind == "features":
        emotk.decode(emotk.load(FOLDER / "gmm.h5"), thing.take(np.arange(1)), jobs=1)


@pytest.mark.parametrize("original", sorted(FOLDER.glob("*.h5")), ids=lambda path: path.stem)
def test_an_edited_attribute_is_used_or_refused(original, tmp_path):
    """Any other exception fails the test, as do NumPy's warnings and probabilities that are not finite."""
    chance, faults = random.Random(original.name), []
    for group, name, stored in attributes(original):
        for value in edits(stored, chance):
            path = shutil.copyfile(original, tmp_path / "edited.h5")
            store(path, group, name, value)
            try:
                use(path)
            except (emotk.DataError, emotk.UsageError):
                pass
            except Exception as error:
                faults.append(f"{group}@{name} = {value!r:.600}: {error!r:.100}")
            path.unlink()  # emotk may still have it open
    assert not faults, "\n".join(faults)


def test_a_trainer_never_resumes_from_an_edited_state(tmp_path):
    checkpoint = Checkpoint(tmp_path / "saved", "settings", [])
    checkpoint.save({"rate": 0.1}, [])
    assert checkpoint.load() == ({"rate": 0.1}, [])
    store(tmp_path / "saved", "/", "state", "{}")
    assert checkpoint.load() is None
