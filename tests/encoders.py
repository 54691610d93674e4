"""A tiny Whisper with random weights, written without PyTorch."""

import json

import numpy as np
from safetensors.numpy import save_file

import emotk

SIGNAL = np.random.default_rng(0).normal(0, 0.1, 480_080).astype(np.float32)
WIDTH, DEPTH = 32, 4


def whisper_weights(seed=0, bands=80, width=WIDTH):
    shapes = {"conv1": (width, bands, 3), "conv2": (width, width, 3), "layer_norm": (width,)}
    for layer in range(DEPTH):
        parts = {f"self_attn.{part}_proj": (width, width) for part in ("q", "k", "v", "out")}
        parts |= {"self_attn_layer_norm": (width,), "final_layer_norm": (width,)}
        parts |= {"fc1": (2 * width, width), "fc2": (width, 2 * width)}
        shapes |= {f"layers.{layer}.{name}": shape for name, shape in parts.items()}
    random = np.random.RandomState(seed)

    def draw(*shape):
        """Values that bfloat16 and float16 hold exactly."""
        return (random.randint(-63, 64, shape) / 256).astype(np.float32)

    weights = {"embed_positions.weight": draw(1500, width)}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = draw(*shape) + np.float32("norm" in name)
        if "k_proj" not in name:
            weights[f"{name}.bias"] = draw(shape[0])
    return weights


def write_whisper(folder, weights=None, prefix="model.encoder.", dtype=np.float32, shards=1):
    weights = weights or whisper_weights()
    width, bands, _ = weights["conv1.weight"].shape
    config = {"model_type": "whisper", "d_model": width, "encoder_layers": DEPTH, "num_mel_bins": bands}
    config |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "encoder_ffn_dim": 2 * width}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    stored = {prefix + name: values.astype(dtype) for name, values in weights.items()}
    files = [f"model-{shard}.safetensors" for shard in range(shards)] if shards > 1 else ["model.safetensors"]
    places = {name: files[number % shards] for number, name in enumerate(stored)}
    for file in files:
        save_file({name: stored[name] for name in stored if places[name] == file}, folder / file)
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return folder


def features_of(signal, encoder, **options):
    return emotk.extract(emotk.Signals.of({"x": signal}, 16000), encoder=encoder, **options)


def encode(signal, encoder, **options):
    return features_of(signal, encoder, **options)["x"]
