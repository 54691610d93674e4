"""Whisper without PyTorch: its frames, its checkpoints, and the cache of its conversion."""

import os
import subprocess
import sys
import threading

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emotk
from emotk.compute.shards import map_shards
from emotk.compute.subtasks import share
from emotk.data.corpus import Reading
from emotk.data.extraction import Extraction
from emotk.features.encoder import conversion
from emotk.features.encoder.frames import encoder_shape
from emotk.features.encoder.quantisation import quantise
from tests.encoders import DEPTH, SIGNAL, WIDTH, encode, features_of, whisper_weights, write_whisper

pytestmark = pytest.mark.usefixtures("encoder_cache")
SHORT = SIGNAL[:8080]


@pytest.fixture
def folder(tmp_path):
    return write_whisper(tmp_path / "whisper")


def cached_graphs(tmp_path):
    return sorted(tmp_path.glob("cache/encoders/*/*.onnx"), key=lambda path: path.name.partition("-")[2])


def test_any_length_and_padding(folder):
    short = encode(SHORT, folder)
    assert short.shape == (25, WIDTH) and len(encode(np.tile(SIGNAL, 2), folder)) == 3000
    assert encode(SIGNAL[:400], folder).shape == (1, WIDTH)
    assert_array_equal(encode(np.pad(SHORT, 3200), folder), np.pad(short, ((10, 10), (0, 0))))


def test_frames_depend_on_neither_neighbours_nor_threads(folder):
    signals = {"quiet": SHORT / 100, "long": np.tile(SIGNAL, 2), "loud": 5 * SHORT}
    together = emotk.extract(emotk.Signals.of(signals, 16000), encoder=folder, jobs=3)
    for name, signal in signals.items():
        assert_array_equal(together[name], encode(signal, folder, jobs=1))


def test_several_layers_shorten_the_parts_of_a_long_recording(folder, monkeypatch):
    monkeypatch.setattr("emotk.data.extraction.LONGEST_PART", 3)
    audio = emotk.Signals.of({"x": SIGNAL[:80_000]}, 16000)
    for layers, expected in ([2], 2), ([1, 2, 3], 5):
        front_ends = [emotk.FrontEnd.of_encoder(folder, layers)]
        extraction = Extraction.of(audio, front_ends, Reading(), lambda name, rate: None)
        _, (parts,) = extraction.batch_and_long(np.array([0]))
        assert len(list(parts)) == expected


def test_idle_threads_take_work_from_a_shard():
    both_at_once, done = threading.Barrier(2, timeout=30), []

    def work(item):
        both_at_once.wait()
        done.append(item)

    list(map_shards(lambda items: share(work, items), [[1, 2]], jobs=2))
    assert sorted(done) == [1, 2]


def test_only_the_layers_in_use_are_converted(folder, tmp_path):
    assert encoder_shape(emotk.FrontEnd.of_encoder(folder)) == (DEPTH, WIDTH) and not cached_graphs(tmp_path)
    encode(SHORT, folder, layer=1)
    assert len(cached_graphs(tmp_path)) == 2  # the convolutions, and that layer


def test_weights_cannot_saturate_a_processor_without_vnni():
    random = np.random.default_rng(0)
    weights = np.vstack([random.normal(size=(200, 64)), random.uniform(0.9, 1, (200, 64)), np.zeros((1, 64))])
    integers, scales = quantise(np.vstack([weights, -weights]).astype(np.float32))
    pairs = integers.astype(int).reshape(32, 2, -1)
    for one_sign in (
        pairs.clip(0),
        (-pairs).clip(0),
    ):  # the worst inputs are 255 for one sign, and 0 for the other
        assert 255 * one_sign.sum(axis=1).max() <= np.iinfo(np.int16).max
    assert_allclose((integers * scales).T[: len(weights)], weights, atol=0.51 * scales.max())


@pytest.mark.parametrize(
    "storage", [{"dtype": np.float16}, {"dtype": ml_dtypes.bfloat16}, {"shards": 3}, {"prefix": "encoder."}]
)
def test_how_weights_are_stored_does_not_matter(folder, tmp_path, storage, encoder_cache, monkeypatch):
    weights = {name: values.astype(ml_dtypes.bfloat16) for name, values in whisper_weights().items()}
    plain = features_of(SHORT, write_whisper(folder, weights))
    encoder_cache()
    monkeypatch.setenv("EMOTK_CACHE", str(tmp_path / "another cache"))
    other = features_of(SHORT, write_whisper(tmp_path / "other [1]", weights, **storage))
    assert other.stream().front_end.digest == plain.stream().front_end.digest
    assert_array_equal(other["x"], plain["x"])


def test_the_cache_is_used_and_mended(folder, tmp_path, encoder_cache, monkeypatch):
    expected = encode(SHORT, folder, layer=3)
    graphs = cached_graphs(tmp_path)
    whole = [path.read_bytes() for path in graphs]
    graphs[0].write_bytes(whole[0][:100])
    graphs[2].write_bytes(whole[2][:-2000] + bytes(20) + whole[2][-1980:])
    graphs[3].unlink()
    for digest in tmp_path.glob("cache/encoders/digests/*"):
        digest.write_text("0" * 32)
    encoder_cache()
    assert_array_equal(encode(SHORT, folder, layer=3), expected)
    assert [path.read_bytes() for path in cached_graphs(tmp_path)] == whole

    encoder_cache()
    monkeypatch.delattr(conversion, "Converter")
    monkeypatch.delattr("emotk.features.encoder.checkpoint.Checkpoint.tensor")
    assert_array_equal(encode(SHORT, folder, layer=3), expected)


def test_a_cache_that_cannot_be_written(folder, tmp_path, encoder_cache, monkeypatch, caplog):
    expected = encode(SHORT, folder)
    encoder_cache()
    monkeypatch.setenv("EMOTK_CACHE", str(folder / "config.json" / "cache"))  # which not even root can make
    assert_array_equal(encode(SHORT, folder), expected)
    assert caplog.text.count("cannot write") == 1


def test_several_processes_convert_at_once(folder, tmp_path):
    script = (
        "import sys, numpy, emotk; from emotk.features.encoder.frames import encode;"
        "frames = encode([numpy.arange(4000)], emotk.FrontEnd.of_encoder(sys.argv[1])).values;"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & sys.modules.keys();"
        "import os; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'; print(frames.tobytes().hex())"
    )
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", script, folder]
    children = [subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) for _ in range(2)]
    outputs = {child.communicate()[0] for child in children}
    assert [child.returncode for child in children] == [0, 0] and len(outputs) == 1
    assert len(list(tmp_path.glob("cache/encoders/*/*"))) == 4  # a digest and three graphs


def changed_weights(name, values):
    weights = {**whisper_weights(), name: values}
    return lambda folder: write_whisper(folder, {k: v for k, v in weights.items() if v is not None})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: os.truncate(folder / "model.safetensors", 50_000), "model.safetensors is damaged"),
        (lambda folder: (folder / "model.safetensors").write_text("version https"), "safetensors is damaged"),
        (lambda folder: (folder / "model.safetensors").unlink(), "has no model.safetensors"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json is damaged"),
        (lambda folder: (folder / "config.json").unlink(), "config.json: No such file"),
        (
            changed_weights("conv2.bias", np.full(WIDTH, np.nan)),
            "conv2.bias holds values that are huge or not",
        ),
        (changed_weights("conv2.bias", np.zeros(5)), r"conv2.bias has the shape \(5,\)"),
        (changed_weights("layers.1.fc1.bias", None), "lacks the weights layers.1.fc1.bias"),
    ],
)
def test_damaged_checkpoints_are_named(folder, damage, message):
    damage(folder)
    with pytest.raises(emotk.DataError, match=f"Cannot load the encoder {folder}: .*{message}"):
        encode(SHORT, folder)
