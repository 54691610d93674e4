"""The epochs of fine-tuning. One that lowers the validation UAR is undone, and halves the learning rate."""

import logging
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from emotk.dbn.backprop import Backpropagation
from emotk.dbn.network import Layer
from emotk.errors import DataError, UsageError
from emotk.evaluation.results import uar_of
from emotk.evaluation.scores import Scores
from emotk.formats.checkpoint import Checkpoint
from emotk.formats.files import PathLike
from emotk.systems.hybrid.sampling import FrameSampler

log = logging.getLogger(__name__)

_DIVERGED = 10  # times the cross-entropy of guessing


@dataclass(frozen=True)
class Schedule:
    rate: float
    final_rate: float
    max_epochs: int
    average: int  # moments in an epoch's second half, whose weights are averaged

    def __post_init__(self) -> None:
        if not 0 < self.final_rate <= self.rate or min(self.max_epochs, self.average) < 1:
            raise UsageError(
                "Fine-tuning needs an epoch or more, and a rate no lower than its positive final rate."
            )


@dataclass(frozen=True, eq=False)
class Annealing:
    sampler: FrameSampler
    targets: np.ndarray  # the state of each of the sampler's frames
    schedule: Schedule
    validate: Callable[[Sequence[Layer]], Scores]

    def run(self, layers: list[Layer], checkpoint: PathLike | None) -> tuple[list[Layer], list[float]]:
        """The best layers, and each epoch's validation UAR."""
        saved = self._checkpoint(layers, checkpoint)
        rate = self.schedule.rate
        uars = list[float]()
        velocities = [layer.zeros() for layer in layers]
        if resumed := saved.load():
            state, groups = resumed
            stored = [Layer(*group) for group in groups]
            rate, uars, layers, velocities = (
                state["rate"],
                state["uars"],
                stored[: len(layers)],
                stored[len(layers) :],
            )
        while rate >= self.schedule.final_rate and len(uars) < self.schedule.max_epochs:
            tried, moving, loss = self._epoch(len(uars) + 1, layers, velocities, rate)
            uars.append(uar_of(self.validate(tried)))
            kept = uars[-1] == max(uars)
            log.info(
                "epoch %d at rate %.3g: cross-entropy %.4f, validation UAR %.2f%%%s",
                len(uars),
                rate,
                loss,
                100 * uars[-1],
                "" if kept else "; undone",
            )
            if kept:
                layers, velocities = tried, moving
            else:
                rate, velocities = rate / 2, [layer.zeros() for layer in layers]
            saved.save({"rate": rate, "uars": uars}, [*layers, *velocities])
        return layers, uars

    def _checkpoint(self, layers: list[Layer], path: PathLike | None) -> Checkpoint:
        untrained = self.validate(layers)  # it stands for the validation data, the HMMs and the device
        inputs = [self.targets, untrained.activations, untrained.reference.astype(str)]
        settings = self.schedule.rate, self.schedule.final_rate, self.schedule.average, self.sampler.descent
        return Checkpoint(
            path, settings, chain(inputs, (layer.weights for layer in layers), self.sampler.contents())
        )

    def _epoch(
        self, number: int, layers: list[Layer], velocities: list[Layer], rate: float
    ) -> tuple[list[Layer], list[Layer], float]:
        """The layers and velocities after it, and its mean cross-entropy."""
        sampler, device, descent = self.sampler, self.sampler.device, self.sampler.descent
        trainer = Backpropagation(device, sampler.windows, layers, velocities, descent.batch)
        mean, loss = _MeanWeights(trainer, sampler.drawn, self.schedule.average), 0.0
        for draw in sampler.epoch(descent.generator(number), f"epoch {number}"):
            trainer.stack.windows = draw.windows
            minibatches = mean.watching(draw.minibatches)
            draw_loss = trainer.epoch(draw.centres, self.targets[draw.frames], minibatches, descent.sgd(rate))
            loss += draw_loss * len(draw.centres) / sampler.drawn
        if not loss < _DIVERGED * np.log(len(layers[-1].bias) + 1):
            raise DataError(
                f"Training diverged in epoch {number}. Try --rate {rate / 10:g}, or less --momentum."
            )
        return (
            [layer.get(device) for layer in mean.layers],
            [layer.get(device) for layer in trainer.velocities],
            loss,
        )


class _MeanWeights:
    """The mean of a trainer's weights at evenly spaced moments in an epoch's second half, the last at its end."""

    def __init__(self, trainer: Backpropagation, frames: int, moments: int) -> None:
        self.trainer, self.moments, self.seen = trainer, moments, 0
        self.waiting = sorted(frames - n * frames // (2 * moments) for n in range(moments))
        self.layers = [layer.zeros().put(trainer.device) for layer in trainer.layers]

    def watching(self, minibatches: Iterable[slice]) -> Iterator[slice]:
        """The same minibatches. After each, it adds in the weights if a moment has come."""
        for span in minibatches:
            yield span
            self.seen += span.stop - span.start
            if passed := bisect_right(self.waiting, self.seen):
                del self.waiting[:passed]
                for total, layer in zip(self.layers, self.trainer.layers, strict=True):
                    for part, now in zip(total, layer, strict=True):
                        part += np.float32(passed / self.moments) * now
