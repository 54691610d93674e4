"""Models and features know their encoder, wherever it is: in a folder, in the hub's cache or on the hub."""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import errors
from numpy.testing import assert_allclose, assert_array_equal

import emotk
from emotk.features.encoder import frames
from emotk.features.encoder.relocation import _with_front_ends
from tests.conftest import run_in_process
from tests.encoders import SIGNAL, WIDTH, encode, features_of, whisper_weights, write_whisper

pytestmark = pytest.mark.usefixtures("encoder_cache")
SHORT = SIGNAL[:8080]
NAME, FIRST, SECOND = "someone/whisper", "a" * 40, "b" * 40
NOT_FOUND = SimpleNamespace(status_code=404, headers={}, request=None)


@pytest.fixture
def folder(tmp_path):
    return write_whisper(tmp_path / "whisper")


@pytest.fixture
def trained(folder, toy, tmp_path):
    emotk.save(emotk.train(toy / "all.csv", encoder=folder, augment=0), tmp_path / "model.h5")
    return tmp_path / "model.h5"


class Hub:
    """Stands in for the hub's client, and fills the cache as it does."""

    def __init__(self, root):
        self.cache = root / "hub" / "models--someone--whisper"
        self.commits = {FIRST: write_whisper(root / FIRST, shards=2)}
        self.reachable = True

    def metadata(self, url):
        if not self.reachable:
            raise ConnectionError("no network")
        name, _, path = url.partition("/resolve/")
        commit = path.partition("/")[0].replace("main", list(self.commits)[-1])
        if not name.endswith(NAME) or commit not in self.commits:
            raise errors.HfHubHTTPError("not found", response=NOT_FOUND)
        return SimpleNamespace(commit_hash=commit)

    def download(self, name, file, revision, **options):
        assert self.reachable
        commit = revision or list(self.commits)[-1]
        if not (self.commits[commit] / file).exists():
            raise errors.RemoteEntryNotFoundError(file, response=NOT_FOUND)
        for place in "refs", f"snapshots/{commit}":
            (self.cache / place).mkdir(parents=True, exist_ok=True)
        if not revision:
            (self.cache / "refs/main").write_text(commit)
        return shutil.copy(self.commits[commit] / file, self.cache / "snapshots" / commit)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    stand_in = Hub(tmp_path)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", stand_in.metadata)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", stand_in.download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    return stand_in


def test_they_are_ordinary_features(folder, trained, tmp_path, toy):
    emotk.save(emotk.extract(toy / "all.csv", "VOICE", encoder=folder), tmp_path / "x.h5")
    features = emotk.load(tmp_path / "x.h5")
    for model in emotk.load(trained), emotk.initialise(features, stream="encoder"):
        emotk.save(model, tmp_path / "again.h5")
        scores = emotk.decode(tmp_path / "again.h5", toy / "all.csv")
        assert_allclose(scores.fused, emotk.decode(model, features).fused, atol=1e-4)
        assert emotk.evaluate(scores).uar > 0.7 and str(folder) in emotk.describe(model)


def test_other_weights_are_refused(folder, trained, toy):
    weights = whisper_weights()
    weights["layers.0.fc1.weight"][0, 0] += 0.01
    write_whisper(folder, weights)
    with pytest.raises(emotk.DataError, match="has other weights"):
        emotk.decode(trained, toy / "all.csv")
    with pytest.raises(emotk.DataError, match="has other weights"):
        emotk.load(trained).with_encoder(folder)
    features = emotk.extract(toy / "all.csv", "VOICE", encoder=folder, preparation=1)
    with pytest.raises(emotk.DataError, match="digest="):
        emotk.decode(trained, features)


def test_a_moved_encoder(folder, trained, tmp_path, toy):
    clip = emotk.load(toy / "all.csv")["path"][0]
    hmms = emotk.initialise(emotk.extract(toy / "all.csv", encoder=folder))
    expected = [emotk.decode(model, clip).fused for model in (trained, hmms)]
    commands = [f"decode {trained} {clip}", f"decode {trained} {clip} --timeline"]
    printed = [run_in_process(command).stdout for command in commands]
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(emotk.DataError, match="say where with --encoder"):
        emotk.decode(trained, clip)
    for model, scores in zip((trained, hmms), expected, strict=True):
        assert_array_equal(emotk.decode(model, clip, encoder=moved).fused, scores)
    assert [run_in_process(f"{command} --encoder {moved}").stdout for command in commands] == printed
    emotk.save(emotk.load(trained).with_encoder(moved), trained)
    assert_array_equal(emotk.decode(trained, clip).fused, expected[0])
    with pytest.raises(emotk.DataError, match="trained without an encoder"):
        emotk.decode(toy / "hmm.h5", clip, encoder=moved)


def test_a_model_without_a_digest(folder, trained, tmp_path, toy, caplog):
    model, clip = emotk.load(trained), emotk.load(toy / "all.csv")["path"][0]
    old = _with_front_ends(model, {known: replace(known, digest="") for known in model.front_ends})
    expected = emotk.decode(model, clip).fused
    assert_array_equal(emotk.decode(old, clip).fused, expected)
    assert_array_equal(emotk.decode(old, clip, encoder=folder.rename(tmp_path / "moved")).fused, expected)
    assert "taken on trust" in caplog.text
    with pytest.raises(emotk.DataError, match=r"gives \d+ dims.*where the original is"):
        emotk.decode(old, clip, encoder=write_whisper(folder, whisper_weights(width=2 * WIDTH)))


def test_a_copy_in_a_folder_is_the_hubs_model(hub, folder):
    from_hub, copy = (features_of(SHORT, name).stream().front_end for name in (NAME, folder))
    assert (from_hub.revision, copy.revision) == (FIRST, "")
    assert from_hub.accepts(copy) and copy.accepts(from_hub)
    assert not copy.accepts(from_hub.with_layers([1, 2]))


def test_the_network_is_needed_only_once(hub):
    hub.reachable = False
    with pytest.raises(emotk.DataError, match="not on this computer, and the hub cannot be reached"):
        encode(SHORT, NAME)
    hub.reachable = True
    features = features_of(SHORT, NAME)
    hub.reachable = False
    assert_array_equal(encode(SHORT, NAME), features["x"])
    same_weights = replace(features.stream().front_end, revision=SECOND)
    assert_array_equal(frames.encode([SHORT * 32768], same_weights).values, features["x"])


def test_the_stored_revision_is_downloaded(hub, tmp_path):
    features = features_of(SHORT, NAME)
    shutil.rmtree(hub.cache)
    hub.commits[SECOND] = write_whisper(tmp_path / SECOND, whisper_weights(seed=1))
    assert features_of(SHORT, NAME).stream().front_end.revision == SECOND
    assert_array_equal(frames.encode([SHORT * 32768], features.stream().front_end).values, features["x"])


def test_a_revision_that_has_gone(hub, tmp_path):
    features = features_of(SHORT, NAME)
    shutil.rmtree(hub.cache)
    hub.commits = {SECOND: hub.commits[FIRST]}
    assert_array_equal(frames.encode([SHORT * 32768], features.stream().front_end).values, features["x"])
    shutil.rmtree(hub.cache)
    write_whisper(hub.commits[SECOND], whisper_weights(seed=1))
    with pytest.raises(emotk.DataError, match="has other weights"):
        frames.encode([SHORT], features.stream().front_end)
    with pytest.raises(emotk.DataError, match="the hub offers no such model"):
        encode(SHORT, "someone/else")


def test_stored_features_still_match_their_encoder(folder):
    stored = emotk.load(Path(__file__).with_name("format2") / "encoder-features.h5")
    today = features_of(SIGNAL[:3280], folder, layer=[1, 3])
    assert stored.stream().front_end.layers == (1, 3)
    assert stored.stream().front_end.accepts(today.stream().front_end)
    assert_allclose(today["x"], stored["x"], atol=0.05 * abs(stored["x"]).max())
