"""Encoders, as tiny networks of each family with random weights, against the library's own forward pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emotk

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
SIGNAL = np.random.default_rng(0).normal(0, 0.1, 480_080).astype(np.float32)


def make(family, folder):
    torch.manual_seed(0)
    if family == "Whisper":
        heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
        config = transformers.WhisperConfig(
            d_model=32, encoder_layers=4, decoder_layers=1, init_std=0.1, **heads
        )
        extractor = transformers.WhisperFeatureExtractor()
    else:
        sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "conv_dim": [16] * 7}
        config = getattr(transformers, f"{family}Config")(**sizes, do_stable_layer_norm=family == "Hubert")
        extractor = transformers.Wav2Vec2FeatureExtractor()
    network = transformers.AutoModel.from_config(config).eval()
    network.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return extractor, network.encoder if family == "Whisper" else network


def encode(signal, folder, **options):
    return emotk.extract(emotk.Signals.of({"x": signal}, 16000), encoder=folder, **options)["x"]


@pytest.mark.parametrize("family", ["Whisper", "Wav2Vec2", "Hubert", "WavLM"])
def test_frames_are_the_middle_layers(family, tmp_path):
    extractor, network = make(family, tmp_path)
    signal = SIGNAL if family == "Whisper" else SIGNAL[:16080]
    inputs = extractor(signal, sampling_rate=16000, return_tensors="pt")[extractor.model_input_names[0]]
    with torch.inference_mode():
        layers = [own[0].numpy() for own in network(inputs, output_hidden_states=True).hidden_states]
    for layer, found in (2, encode(signal, tmp_path)), (3, encode(signal, tmp_path, layer=3)):
        errors = [np.linalg.norm(found - own) / np.linalg.norm(own) for own in layers]
        assert np.argmin(errors) == layer and errors[layer] < 0.05  # bfloat16, where the processor has it


def test_any_length_and_padding(tmp_path):
    make("Whisper", tmp_path)
    short = encode(SIGNAL[:8080], tmp_path)
    assert short.shape == (25, 32) and len(encode(np.tile(SIGNAL, 2), tmp_path)) == 3000
    assert_array_equal(encode(np.pad(SIGNAL[:8080], 3200), tmp_path), np.pad(short, ((10, 10), (0, 0))))


def test_they_are_ordinary_features(tmp_path, toy):
    make("Whisper", tmp_path)
    emotk.save(emotk.extract(toy / "all.csv", "VOICE", encoder=tmp_path), tmp_path / "x.h5")
    features = emotk.load(tmp_path / "x.h5")
    for model in emotk.train(toy / "all.csv", encoder=tmp_path), emotk.initialise(features, stream="encoder"):
        emotk.save(model, tmp_path / "model.h5")
        scores = emotk.decode(emotk.load(tmp_path / "model.h5"), toy / "all.csv")
        assert_allclose(scores.fused, emotk.decode(model, features).fused, atol=1e-4)
        assert emotk.evaluate(scores).uar > 0.7 and str(tmp_path) in emotk.describe(model)


def test_what_is_no_encoder_is_named(tmp_path):
    transformers.BertConfig().save_pretrained(tmp_path / "bert")
    with pytest.raises(emotk.DataError, match="it is bert"):
        encode(SIGNAL, tmp_path / "bert")
    make("Wav2Vec2", tmp_path)
    with pytest.raises(emotk.DataError, match="4 layers, not 9"):
        encode(SIGNAL, tmp_path, layer=9)
