"""Encoders of each family, against the forward pass of transformers in float32."""

import os

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import emotk
from emotk.features.encoder import hub
from emotk.features.encoder.spectrogram import log_mel
from tests.encoders import SIGNAL, WIDTH, encode, features_of, whisper_weights, write_whisper

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
pytestmark = pytest.mark.usefixtures("encoder_cache")


def make(family, folder, bands=80, **settings):
    torch.manual_seed(0)
    if family == "Whisper":
        write_whisper(folder, whisper_weights(bands=bands))
        return transformers.WhisperFeatureExtractor(bands), whisper_encoder(folder)
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 4, "num_attention_heads": 2, "conv_dim": [16] * 7}
    config = getattr(transformers, f"{family}Config")(
        **sizes, do_stable_layer_norm=family == "Hubert", **settings
    )
    extractor = transformers.Wav2Vec2FeatureExtractor()
    network = transformers.AutoModel.from_config(config).eval()
    network.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return extractor, network


def whisper_encoder(folder):
    encoder = transformers.WhisperModel.from_pretrained(folder, decoder_layers=0).encoder
    encoder.layer_norm = torch.nn.Identity()  # emotk takes each layer's output as it is
    return encoder


def hidden_states(extractor, network, signal):
    inputs = extractor(signal, sampling_rate=16000, return_tensors="pt")[extractor.model_input_names[0]]
    with torch.inference_mode():
        return [state[0].numpy() for state in network(inputs, output_hidden_states=True).hidden_states]


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("Whisper", {}),
        ("Whisper", {"bands": 128}),
        ("Wav2Vec2", {"add_adapter": True}),
        ("Hubert", {}),
        ("WavLM", {}),
    ],
)
def test_frames_are_those_of_the_layers(family, settings, tmp_path):
    signal = SIGNAL if family == "Whisper" else SIGNAL[:16080]
    expected = hidden_states(*make(family, tmp_path, **settings), signal)
    middle = encode(signal, tmp_path)
    together = np.hsplit(encode(signal, tmp_path, layer=[3, 1, 2]), 3)
    for layer, found in enumerate(together, 1):
        errors = [relative_error(found, state) for state in expected]
        assert (
            np.argmin(errors) == layer and errors[layer] < 0.05
        )  # int8, or bfloat16 where the processor has it
    assert_array_equal(middle, together[1])
    assert_array_equal(encode(signal, tmp_path, layer=1), together[0])


def test_whisper_on_pytorch_as_it_runs_on_a_gpu(tmp_path):
    from emotk.features.encoder.pytorch import Transformer

    expected = hidden_states(*make("Whisper", tmp_path), SIGNAL)
    network = Transformer("cpu")
    network.load(hub.find(str(tmp_path)), 3)
    for layer, found in zip((1, 3), network.run(SIGNAL, (1, 3)), strict=True):
        assert relative_error(found, expected[layer]) < 0.05


@pytest.mark.parametrize("bands", [80, 128])
def test_spectrogram(bands):
    signal = SIGNAL[:8001] * np.linspace(0, 1, 8001, dtype=np.float32) ** 8
    extractor = transformers.WhisperFeatureExtractor(bands)
    expected = extractor(signal, sampling_rate=16000, padding="longest").input_features[0].T
    assert_allclose(log_mel(signal, bands), expected, atol=1e-4)


def test_whisper_tiny_on_real_speech(emodb):
    try:
        folder = hub.find("openai/whisper-tiny").folder
    except emotk.DataError as error:
        (pytest.fail if os.environ.get("EMOTK_REQUIRE_SHARED") else pytest.skip)(str(error))
    speech = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in emodb["path"][::30]])
    speech = np.trim_zeros(speech)[: len(SIGNAL)]
    speech[-1] = 1e-4  # so that none of it is digital silence
    expected = hidden_states(transformers.WhisperFeatureExtractor(), whisper_encoder(folder), speech)[1:]
    found = np.hsplit(encode(speech, "openai/whisper-tiny", layer=[1, 2, 3, 4]), 4)
    for ours, theirs in zip(found, expected, strict=True):
        cosines = (ours * theirs).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
        assert cosines.mean() > 0.995


@pytest.mark.parametrize("family", ["Whisper", "Wav2Vec2"])
def test_pytorchs_older_format_is_the_same_encoder(family, tmp_path, encoder_cache):
    from safetensors.torch import load_file

    make(family, tmp_path)
    before = features_of(SIGNAL[:8080], tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    for new, old in ("original0", "weight_g"), ("original1", "weight_v"):
        weights = {
            name.replace(f"parametrizations.weight.{new}", old): values for name, values in weights.items()
        }
    torch.save(weights, tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    encoder_cache()
    after = features_of(SIGNAL[:8080], tmp_path)
    assert after.stream().front_end == before.stream().front_end
    assert_array_equal(after["x"], before["x"])


def test_what_is_no_encoder_is_named(tmp_path):
    transformers.BertConfig().save_pretrained(tmp_path / "bert")
    with pytest.raises(emotk.DataError, match="it is bert"):
        encode(SIGNAL, tmp_path / "bert")
    make("Wav2Vec2", tmp_path)
    with pytest.raises(emotk.DataError, match="4 layers, not 9"):
        encode(SIGNAL, tmp_path, layer=9)
    make("Wav2Vec2", tmp_path, conv_stride=[5, 2, 2, 2, 2, 2, 1])
    with pytest.raises(emotk.DataError, match="160 samples apart"):
        encode(SIGNAL, tmp_path)
