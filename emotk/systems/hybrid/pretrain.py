"""Greedy, layer-wise pre-training of a deep belief network."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk import defaults
from emotk.data.normalise import fit_standardiser
from emotk.dbn.device import Device, open_device
from emotk.dbn.network import Layer, random_layer, sweep
from emotk.dbn.rbm import ContrastiveDivergence, Rbm
from emotk.dbn.windows import Windows
from emotk.errors import DataError, UsageError
from emotk.features.table import Features
from emotk.formats.checkpoint import Checkpoint
from emotk.formats.files import PathLike
from emotk.systems.hybrid.model import Dbn
from emotk.systems.hybrid.sampling import Deck, Descent, check_shape

log = logging.getLogger(__name__)

KEPT_BYTES = 512 << 20  # a layer's input is computed once if it fits, and else for each minibatch
_DIVERGED = 10  # no sound RBM has errors or weights of this size on standardised data


def pretrain(
    features: Features,
    *,
    context: int = defaults.CONTEXT,
    layers: Sequence[int] = defaults.LAYERS,
    gaussian_epochs: int = defaults.GAUSSIAN_EPOCHS,
    gaussian_rate: float = defaults.GAUSSIAN_RATE,
    epochs: int = defaults.BERNOULLI_EPOCHS,
    rate: float = defaults.BERNOULLI_RATE,
    initial_deviation: float = defaults.INITIAL_DEVIATION,
    stream: str | None = None,
    checkpoint: PathLike | None = None,
    device: str = "auto",
    jobs: int | None = None,
    **settings: Any,
) -> Dbn:
    """A Gaussian RBM on context windows, then a Bernoulli RBM on each layer's probabilities, all by CD-1.

    `settings` are those of Descent. A run that finds its own `checkpoint` goes on from it.
    """
    descent, source = Descent(**settings), features.stream(stream)
    check_shape(context, source.dims, layers)
    schedule = [(gaussian_epochs, gaussian_rate), *[(epochs, rate)] * (len(layers) - 1)]
    if not all(value > 0 for stage in schedule for value in stage):
        raise UsageError("Epochs and learning rates must be positive.")
    machine, standardiser = open_device(device, jobs), fit_standardiser(source, jobs)
    log.info("training on %s", machine.name)
    deck = Deck(source, standardiser, context, machine, descent)
    saved = Checkpoint(
        checkpoint, (context, list(layers), schedule, initial_deviation, descent), deck.contents()
    )
    state, groups = saved.load() or ({"errors": [[] for _ in layers]}, [])
    rbms = [Rbm(*arrays) for arrays in groups]
    velocity = rbms.pop() if rbms else None

    for depth, (length, learning_rate) in enumerate(schedule):
        if len(errors := state["errors"][depth]) == length:
            continue
        if not errors or velocity is None:
            visible = layers[depth - 1] if depth else deck.windows.width
            layer = random_layer(layers[depth], visible, initial_deviation, descent.generator(depth))
            rbms.append(Rbm(*layer, np.zeros(visible, np.float32)))
            velocity = rbms[depth].zeros()
        inputs = _inputs(machine, deck, [rbm.layer for rbm in rbms[:depth]])
        trainer = ContrastiveDivergence(machine, *inputs, rbms[depth], velocity, depth == 0, descent.batch)
        while len(errors) < length:
            title = f"layer {depth + 1}, epoch {len(errors) + 1}/{length}"
            rng = descent.generator(depth, len(errors) + 1)
            errors.append(0.0)
            for windows, centres, _, minibatches in deck.epoch(rng, title):
                trainer.stack.windows = inputs[0] if deck.whole else windows
                error = trainer.epoch(centres, minibatches, descent.pace(learning_rate), rng)
                errors[-1] += error * len(centres) / deck.drawn
            rbms[depth] = trainer.rbm.get(machine)
            _check(rbms[depth], errors[-1], title, "--rate" if depth else "--gaussian-rate", learning_rate)
            saved.save(state, [*rbms, trainer.velocity.get(machine)])
            log.info("%s: reconstruction error %.5f", title, errors[-1])
        del inputs, trainer  # before the next layer's input is made
    facts = {f"layer_{depth}_errors": errors for depth, errors in enumerate(state["errors"], 1)}
    return Dbn(source.front_end, standardiser, context, tuple(rbms), facts)


def _inputs(device: Device, deck: Deck, below: list[Layer]) -> tuple[Windows, list[Layer]]:
    """Windows, and the layers that still have to be applied to them."""
    windows = deck.windows
    if not below or not deck.whole or 4 * windows.size * len(below[-1].bias) > KEPT_BYTES:
        return windows, below
    activations = sweep(device, windows, [layer.put(device) for layer in below])
    return Windows(device.put(activations), windows.offsets, 1), []


def _check(rbm: Rbm, error: float, title: str, option: str, rate: float) -> None:
    if not (error < _DIVERGED and np.abs(rbm.weights).mean() < _DIVERGED):
        raise DataError(
            f"Training diverged in {title}, with a reconstruction error of {error:.3g}.\n"
            f"Try {option} {rate / 10:g}, or less --momentum."
        )
