"""From a signal to the frames of an encoder's layers."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from emotk.compute.shards import Joined, offsets_of, one_blas_thread
from emotk.compute.subtasks import share
from emotk.features.encoder.checkpoint import Checkpoint
from emotk.features.encoder.identity import checkpoint_of, digest_of
from emotk.features.framing import frame_count, resample
from emotk.features.frontend import FrontEnd

_RATE, _WINDOW, _SHIFT = 16000, 400, 320  # which all the families share
_LONGEST = 1500  # frames at a time: Whisper has no more positions, and attention's cost grows with the square
_FULL_SCALE = 32768
_LOADING = threading.Lock()


class Network(Protocol):
    def load(self, checkpoint: Checkpoint, depth: int) -> None: ...

    def run(self, samples: np.ndarray, layers: Sequence[int]) -> list[np.ndarray]: ...


class EncoderShape(NamedTuple):
    depth: int  # layers
    width: int  # dims of each layer


class _Piece(NamedTuple):
    samples: np.ndarray  # that the encoder hears at a time
    frames: np.ndarray  # the rows of the result that they fill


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
        network = _network(
            digest_of(checkpoint), checkpoint.is_whisper, "cuda" if device == "cuda" else "cpu"
        )
        network.load(checkpoint, layers[-1])
    signals = [resample(signal[:], front_end.rate, _RATE) for signal in signals]
    offsets = offsets_of(np.array([frame_count(len(samples), _WINDOW, _SHIFT) for samples in signals]))
    joined = Joined(np.zeros((offsets[-1], len(layers) * checkpoint.width), np.float32), offsets)

    def fill(piece: _Piece) -> None:
        outputs = network.run(np.divide(piece.samples, _FULL_SCALE, dtype=np.float32), layers)
        np.concatenate([output[: len(piece.frames)] for output in outputs], axis=1, out=piece.frames)

    with one_blas_thread():  # some of BLAS's kernels round the spectrogram differently with more
        share(fill, list(chain.from_iterable(map(_pieces, signals, joined.pieces()))))
    return joined


def _pieces(samples: np.ndarray, frames: np.ndarray) -> list[_Piece]:
    """Digital silence at either end is kept from the encoder, whose attention would spread it, and gives zeros."""
    sounding = samples != 0
    if not sounding.any():
        return []
    start, stop = int(sounding.argmax()), len(samples) - int(sounding[::-1].argmax())
    samples, frames = samples[start:stop], frames[start // _SHIFT :]
    count = frame_count(len(samples), _WINDOW, _SHIFT)
    cuts = np.linspace(0, count, -(-count // _LONGEST) + 1).astype(int)
    return [
        _Piece(samples[first * _SHIFT : (last - 1) * _SHIFT + _WINDOW], frames[first:last])
        for first, last in pairwise(cuts)
    ]


@lru_cache(4)
def _network(digest: str, is_whisper: bool, device: str) -> Network:
    """One for each set of weights, wherever they lie."""
    if is_whisper and device == "cpu":
        from emotk.features.encoder.whisper import Whisper

        return Whisper(digest)
    from emotk.features.encoder.pytorch import Transformer

    return Transformer(device)
