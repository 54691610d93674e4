"""How long a grid of hybrid systems will take to train, from a few timed steps on this machine."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emotk import defaults, storage
from emotk.data.extract import extract
from emotk.dbn.backprop import Backpropagation
from emotk.dbn.device import Device
from emotk.dbn.network import random_layer
from emotk.dbn.windows import Windows, spans
from emotk.formats.files import PathLike
from emotk.systems.hybrid.pretrain import KEPT_BYTES
from emotk.systems.hybrid.sampling import Descent, check_shape
from emotk.utterances import Utterances

_SAMPLE = 50  # recordings
_FEWEST_EPOCHS = 8  # one that is kept, and seven halvings from 0.01 to below 0.0001
_STATES = 16  # outputs of a typical network
_CD_PRODUCTS = 5  # with the weights, in a step of CD-1: three passes and two gradient terms
_SWEPT = 0.2  # the validation set's size, roughly, beside the training set's


class Estimate(NamedTuple):
    frames: int
    pretraining: float  # seconds
    finetuning: tuple[float, float]  # seconds, at the fewest and the most epochs


def estimate(
    manifest: Utterances | PathLike,
    *,
    kind: str = defaults.KIND,
    contexts: Sequence[int] = (defaults.CONTEXT,),
    systems: int = 1,
    layers: Sequence[int] = defaults.LAYERS,
    gaussian_epochs: int = defaults.GAUSSIAN_EPOCHS,
    epochs: int = defaults.BERNOULLI_EPOCHS,
    max_epochs: int = defaults.MAX_EPOCHS,
    epoch_frames: int = defaults.EPOCH_FRAMES,
    device: str = "auto",
    jobs: int | None = None,
) -> Estimate:
    """Estimate how long networks will take to train, by timing a few steps on this machine.

    Parameters
    ----------
    manifest
        The training recordings, or their manifest's file.
    kind
        The networks' features.
    contexts, systems
        Each context is pre-trained once, and fine-tuned `systems` times.
    layers, gaussian_epochs, epochs, max_epochs, epoch_frames, device, jobs
        As for `pretrain` and `finetune`.

    Returns
    -------
    Estimate
        The frames, the seconds of pre-training, and the least and most seconds of fine-tuning.
    """
    manifest = storage.load_as(manifest, "manifest")
    rows = np.arange(0, len(manifest), -(-len(manifest) // _SAMPLE))
    sample = extract(manifest.take(rows), kind, skip_bad=True, jobs=jobs).stream()
    frames = round(sample.lengths.mean() * len(manifest))
    drawn = min(frames, epoch_frames or frames)
    pretraining = finetuning = 0.0  # multiplications
    for context in contexts:
        check_shape(context, sample.dims, layers)
        sizes = np.array([context * sample.dims, *layers, _STATES], float)
        weights = sizes[:-1] * sizes[1:]
        pretraining += gaussian_epochs * drawn * _CD_PRODUCTS * weights[0]
        for depth in range(1, len(layers)):
            passes_below = frames if 4 * frames * sizes[depth] <= KEPT_BYTES else epochs * drawn
            pretraining += (
                epochs * drawn * _CD_PRODUCTS * weights[depth] + passes_below * weights[:depth].sum()
            )
        finetuning += systems * (drawn * (3 * weights.sum() - weights[0]) + _SWEPT * frames * weights.sum())
    speed = _speed(Descent().open(device, jobs), contexts[len(contexts) // 2], sample.dims, layers)
    tuning = min(_FEWEST_EPOCHS, max_epochs) * finetuning / speed, max_epochs * finetuning / speed
    return Estimate(frames, pretraining / speed, tuning)


def _speed(device: Device, context: int, dims: int, sizes: Sequence[int]) -> float:
    """Multiplications a second in fine-tuning."""
    descent = Descent()
    rng, examples = descent.generator(), 10 * descent.batch
    windows = Windows(
        device.put(rng.standard_normal((examples, dims), np.float32)), np.array([0, examples]), context
    )
    layers = [
        random_layer(*shape, 0.01, rng)
        for shape in zip([*sizes, _STATES], [windows.width, *sizes], strict=True)
    ]
    trainer = Backpropagation(device, windows, layers, [layer.zeros() for layer in layers], descent.batch)
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        trainer.epoch(
            np.arange(examples), np.zeros(examples), spans(examples, descent.batch), descent.sgd(0.01)
        )
        seconds.append(time.perf_counter() - start)
    return (
        examples * (3 * sum(layer.weights.size for layer in layers) - layers[0].weights.size) / min(seconds)
    )
