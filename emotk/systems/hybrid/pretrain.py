"""Greedy, layer-wise pre-training of a deep belief network."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emotk import defaults
from emotk.data.corpus import Data, features_of
from emotk.data.normalise import fit_standardiser
from emotk.dbn.device import Device
from emotk.dbn.network import Layer, random_layer, sweep
from emotk.dbn.rbm import ContrastiveDivergence, Rbm
from emotk.dbn.windows import Windows
from emotk.errors import DataError, UsageError
from emotk.formats.checkpoint import Checkpoint
from emotk.formats.files import PathLike
from emotk.systems.hybrid.model import Dbn
from emotk.systems.hybrid.sampling import Descent, FrameSampler, check_shape, default_context

log = logging.getLogger(__name__)

KEPT_BYTES = 512 << 20  # a layer's input is computed once if it fits, and else for each minibatch
_DIVERGED = 10  # no sound RBM has errors or weights of this size on standardised data


def pretrain(
    features: Data,
    *,
    context: int | None = None,
    layers: Sequence[int] = defaults.LAYERS,
    gaussian_epochs: int = defaults.GAUSSIAN_EPOCHS,
    gaussian_rate: float = defaults.GAUSSIAN_RATE,
    epochs: int = defaults.BERNOULLI_EPOCHS,
    rate: float = defaults.BERNOULLI_RATE,
    initial_deviation: float = defaults.INITIAL_DEVIATION,
    stream: str | None = None,
    batch: int = defaults.BATCH,
    momentum: float = defaults.MOMENTUM,
    weight_cost: float = defaults.WEIGHT_COST,
    epoch_frames: int = defaults.EPOCH_FRAMES,
    memory: float = defaults.MEMORY,
    checkpoint: PathLike | None = None,
    device: str = "auto",
    float32: bool = False,
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> Dbn:
    """Train a Gaussian RBM on windows of frames, and then a Bernoulli RBM on each layer's output, all by CD-1.

    Parameters
    ----------
    features
        Features or their file. They need no labels.
    context, layers
        The frames in a window, an odd number, and the hidden units in each layer. By default a window has
        37 frames, or fewer if the layers would then have more weights than there are frames to train them.
    gaussian_epochs, gaussian_rate
        Of the first layer.
    epochs, rate
        Of each layer above it.
    initial_deviation
        Of the random weights.
    stream
        The name of the stream to read; by default, the first.
    batch, momentum, weight_cost
        The windows in a minibatch, the momentum of the updates, and the L2 penalty on the weights.
    epoch_frames
        An epoch draws at most this many frames; 0 is all.
    memory
        Megabytes for frames. More than fit are shuffled in blocks.
    checkpoint
        A file that is saved after each epoch. The same call goes on from it.
    float32
        Multiply in float32 even on a processor that is quicker with bfloat16.
    device, seed, jobs
        Where to train, the random seed, and the number of threads.

    Returns
    -------
    Dbn
        For `finetune` to start from.
    """
    descent = Descent(batch, momentum, weight_cost, epoch_frames, memory, seed, float32)
    frames = features_of(features).stream(stream)
    context = default_context(frames, layers) if context is None else context
    check_shape(context, frames.dims, layers)
    plans = [_LayerPlan(layers[0], gaussian_epochs, gaussian_rate)]
    plans += [_LayerPlan(units, epochs, rate) for units in layers[1:]]
    if any(plan.epochs <= 0 or plan.rate <= 0 for plan in plans):
        raise UsageError("Epochs and learning rates must be positive.")
    machine, standardiser = descent.open(device, jobs), fit_standardiser(frames, jobs)
    log.info("training on %s", machine.name)
    sampler = FrameSampler(frames, standardiser, context, machine, descent)
    saved = Checkpoint(checkpoint, (context, plans, initial_deviation, descent), sampler.contents())
    stack = _GrowingStack(sampler, saved, len(plans))
    for depth, plan in enumerate(plans):
        stack.train_layer(depth, plan, initial_deviation)
    facts = {f"layer_{depth}_errors": errors for depth, errors in enumerate(stack.errors, 1)}
    return Dbn(frames.front_end, standardiser, context, tuple(stack.rbms), facts)


class _LayerPlan(NamedTuple):
    units: int
    epochs: int
    rate: float


class _GrowingStack:
    """The RBMs so far, the top one's velocity, and each epoch's reconstruction error. A checkpoint holds those."""

    def __init__(self, sampler: FrameSampler, saved: Checkpoint, depth: int) -> None:
        self.sampler, self.saved = sampler, saved
        state, groups = saved.load() or ({"errors": [[] for _ in range(depth)]}, [])
        self.errors: list[list[float]] = state["errors"]
        self.rbms = [Rbm(*arrays) for arrays in groups]
        self.velocity = self.rbms.pop() if self.rbms else None

    def train_layer(self, depth: int, plan: _LayerPlan, deviation: float) -> None:
        """For the epochs that it still lacks."""
        sampler = self.sampler
        device = self.sampler.device
        descent = self.sampler.descent
        errors = self.errors[depth]
        if len(errors) == plan.epochs:
            return
        if not errors or self.velocity is None:
            visible = len(self.rbms[-1].hidden_bias) if depth else sampler.windows.width
            layer = random_layer(plan.units, visible, deviation, descent.generator(depth))
            self.rbms.append(Rbm(*layer, np.zeros(visible, np.float32)))
            self.velocity = self.rbms[depth].zeros()
        windows, below = _inputs(device, sampler, [rbm.layer for rbm in self.rbms[:depth]])
        trainer = ContrastiveDivergence(
            device, windows, below, self.rbms[depth], self.velocity, depth == 0, descent.batch
        )
        for epoch in range(len(errors) + 1, plan.epochs + 1):
            title = f"layer {depth + 1}, epoch {epoch}/{plan.epochs}"
            rng = descent.generator(depth, epoch)
            error = 0.0
            for draw in sampler.epoch(rng, title):
                trainer.stack.windows = windows if sampler.whole else draw.windows
                draw_error = trainer.epoch(draw.centres, draw.minibatches, descent.sgd(plan.rate), rng)
                error += draw_error * len(draw.centres) / sampler.drawn
            errors.append(error)
            self.rbms[depth] = trainer.rbm.get(device)
            _check(self.rbms[depth], error, title, "--rate" if depth else "--gaussian-rate", plan.rate)
            self.saved.save({"errors": self.errors}, [*self.rbms, trainer.velocity.get(device)])
            log.info("%s: reconstruction error %.5f", title, error)


def _inputs(device: Device, sampler: FrameSampler, below: list[Layer]) -> tuple[Windows, list[Layer]]:
    """Windows, and the layers that still have to be applied to them."""
    windows = sampler.windows
    if not below or not sampler.whole or 4 * windows.size * len(below[-1].bias) > KEPT_BYTES:
        return windows, below
    activations = sweep(device, windows, [layer.put(device) for layer in below])
    return Windows(device.put(activations), windows.offsets, 1), []


def _check(rbm: Rbm, error: float, title: str, option: str, rate: float) -> None:
    if not (error < _DIVERGED and np.abs(rbm.weights).mean() < _DIVERGED):
        raise DataError(
            f"Training diverged in {title}, with a reconstruction error of {error:.3g}.\n"
            f"Try {option} {rate / 10:g}, or less --momentum."
        )
