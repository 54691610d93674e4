"""From a signal to the frames of an encoder's layers."""

import threading
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from emotk.compute.shards import Joined, offsets_of
from emotk.features.encoder.checkpoint import Checkpoint
from emotk.features.encoder.identity import checkpoint_of, digest_of
from emotk.features.framing import frame_count, resample
from emotk.features.frontend import FrontEnd

_RATE, _WINDOW, _SHIFT = 16000, 400, 320  # which all the families share
_LONGEST = 1500  # frames at a time: Whisper has no more positions, and attention's cost grows with the square
_LOADING = threading.Lock()


class Network(Protocol):
    def load(self, depth: int) -> None: ...

    def run(self, samples: np.ndarray, layers: Sequence[int]) -> list[np.ndarray]: ...


class EncoderShape(NamedTuple):
    depth: int  # layers
    width: int  # dims of each layer


def encoder_shape(front_end: FrontEnd) -> EncoderShape:
    """From its configuration, without running it."""
    checkpoint = checkpoint_of(front_end)
    return EncoderShape(checkpoint.depth, checkpoint.width)


def encode(signals: Sequence[np.ndarray], front_end: FrontEnd, device: str = "auto") -> Joined:
    """The frames of signals on the int16 scale, with the front end's layers side by side, shallowest first.

    The encoder hears one signal at a time, so that no frame depends on its neighbours in a batch.
    """
    with _LOADING:
        checkpoint = checkpoint_of(front_end)
        layers = front_end.layers_among(checkpoint.depth)
        network = _network(checkpoint, digest_of(checkpoint), "cuda" if device == "cuda" else "cpu")
        network.load(layers[-1])
    signals = [resample(signal[:], front_end.rate, _RATE) / np.float32(32768) for signal in signals]
    offsets = offsets_of(np.array([frame_count(len(samples), _WINDOW, _SHIFT) for samples in signals]))
    joined = Joined(np.zeros((offsets[-1], len(layers) * checkpoint.width), np.float32), offsets)
    for samples, frames in zip(signals, joined.pieces(), strict=True):
        for piece, rows in _pieces(samples.astype(np.float32, copy=False), frames):
            outputs = network.run(piece, layers)
            np.concatenate([output[: len(rows)] for output in outputs], axis=1, out=rows)
    return joined


def _pieces(samples: np.ndarray, frames: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The samples that the encoder hears at a time, each with the rows of `frames` that they fill.

    Digital silence at either end is kept from the encoder, whose attention would spread it, and gives zeros.
    """
    sounding = samples != 0
    if not sounding.any():
        return []
    start, stop = int(sounding.argmax()), len(samples) - int(sounding[::-1].argmax())
    samples, frames = samples[start:stop], frames[start // _SHIFT :]
    count = frame_count(len(samples), _WINDOW, _SHIFT)
    cuts = np.linspace(0, count, -(-count // _LONGEST) + 1).astype(int)
    return [
        (samples[first * _SHIFT : (last - 1) * _SHIFT + _WINDOW], frames[first:last])
        for first, last in pairwise(cuts)
    ]


@cache
def _network(checkpoint: Checkpoint, digest: str, device: str) -> Network:
    if checkpoint.is_whisper and device == "cpu":
        from emotk.features.encoder.whisper import Whisper

        return Whisper(checkpoint, digest)
    from emotk.features.encoder.pytorch import Transformer

    return Transformer(checkpoint, device)
