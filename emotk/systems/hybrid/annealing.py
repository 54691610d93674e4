"""The epochs of fine-tuning, and how the validation UAR steers their learning rate."""

import logging
import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from emotk.dbn.backprop import Backpropagation
from emotk.dbn.network import Layer
from emotk.errors import DataError, UsageError
from emotk.evaluation.results import uar_of
from emotk.evaluation.scores import Scores
from emotk.formats.checkpoint import Checkpoint
from emotk.formats.files import PathLike
from emotk.systems.hybrid.jitter import Jitter
from emotk.systems.hybrid.sampling import FrameSampler

log = logging.getLogger(__name__)

_DIVERGED = 10  # times the cross-entropy of guessing
PATIENCE = 3000  # updates without a better validation UAR before the rate is halved

Validate = Callable[[Sequence[Layer]], Scores]


@dataclass(frozen=True)
class Schedule:
    rate: float
    final_rate: float
    max_epochs: int
    average: int  # moments in an epoch's second half, whose weights are averaged
    patient: bool  # if not, an epoch that lowers the UAR is undone and halves the rate, as in the paper

    def __post_init__(self) -> None:
        if not 0 < self.final_rate <= self.rate or min(self.max_epochs, self.average) < 1:
            raise UsageError(
                "Fine-tuning needs an epoch or more, and a rate no lower than its positive final rate."
            )


@dataclass
class Progress:
    """Where fine-tuning stands after an epoch."""

    rate: float
    uars: list[float]  # each epoch's, on the validation data
    waited: int  # updates since the UAR last rose or the rate last fell
    rates: list[float]  # of the epochs that made `layers`
    chosen_rates: list[float]  # and of those that made `chosen`
    layers: list[Layer]  # from which the next epoch goes on
    velocities: list[Layer]
    chosen: list[Layer]  # the result, if this is the end

    def advance(self, layers: list[Layer], velocities: list[Layer]) -> None:
        """By an epoch at the present rate."""
        self.layers, self.velocities, self.rates = layers, velocities, [*self.rates, self.rate]

    def choose(self) -> None:
        self.chosen, self.chosen_rates = self.layers, self.rates

    def save(self, checkpoint: Checkpoint) -> None:
        state = {name: getattr(self, name) for name in ("rate", "uars", "waited", "rates", "chosen_rates")}
        checkpoint.save(state, [*self.layers, *self.velocities, *self.chosen])

    @classmethod
    def load(cls, checkpoint: Checkpoint, start: list[Layer], rate: float) -> "Progress":
        if not (resumed := checkpoint.load()):
            return cls(rate, [], 0, [], [], start, [layer.zeros() for layer in start], start)
        state, groups = resumed
        stored, depth = [Layer(*group) for group in groups], len(start)
        return cls(**state, layers=stored[:depth], velocities=stored[depth:-depth], chosen=stored[-depth:])


@dataclass(frozen=True, eq=False)
class Annealing:
    sampler: FrameSampler
    targets: np.ndarray  # the state of each of the sampler's frames
    schedule: Schedule
    weights: np.ndarray | None = None  # how often to draw each frame
    jitter: Jitter | None = None

    def run(self, layers: list[Layer], validate: Validate, checkpoint: PathLike | None) -> Progress:
        untrained = validate(layers)  # it stands for the validation data, the HMMs and the device
        saved = self._checkpoint(layers, [untrained.activations, untrained.reference.astype(str)], checkpoint)
        now = Progress.load(saved, layers, self.schedule.rate)
        while now.rate >= self.schedule.final_rate and len(now.uars) < self.schedule.max_epochs:
            number, rate = len(now.uars) + 1, now.rate
            tried, velocities, loss = self._epoch(number, now.layers, now.velocities, rate)
            scores = validate(tried)
            uar = uar_of(scores)
            if self.schedule.patient:
                now.advance(tried, velocities)
                self._wait(now, uar, len(scores))
            elif uar >= max(now.uars, default=0):
                now.advance(tried, velocities)
                now.choose()
            else:
                now.rate, now.velocities = rate / 2, [layer.zeros() for layer in layers]
            now.uars.append(uar)
            log.info(
                "epoch %d at rate %.3g: cross-entropy %.4f, validation UAR %.2f%%%s",
                number,
                rate,
                loss,
                100 * uar,
                "" if now.layers is tried else "; undone",
            )
            now.save(saved)
        return now

    def follow(self, layers: list[Layer], rates: Sequence[float], checkpoint: PathLike | None) -> Progress:
        """An epoch at each of these rates, which needs no validation data."""
        saved = self._checkpoint(layers, [np.array(rates)], checkpoint)
        now = Progress.load(saved, layers, rates[0])
        for number in range(len(now.rates) + 1, len(rates) + 1):
            now.rate = rates[number - 1]
            tried, velocities, loss = self._epoch(number, now.layers, now.velocities, now.rate)
            now.advance(tried, velocities)
            now.choose()
            log.info("epoch %d/%d at rate %.3g: cross-entropy %.4f", number, len(rates), now.rate, loss)
            now.save(saved)
        return now

    def _wait(self, now: Progress, uar: float, utterances: int) -> None:
        """A small validation set's best epoch is mostly luck, so a later one within a standard error is chosen."""
        best = max(now.uars, default=0)
        if uar >= best - math.sqrt(best * (1 - best) / utterances):
            now.choose()
        now.waited = 0 if uar > best else now.waited + -(-self.sampler.drawn // self.sampler.descent.batch)
        if now.waited >= PATIENCE:
            now.rate, now.waited = now.rate / 2, 0

    def _checkpoint(
        self, layers: list[Layer], steering: list[np.ndarray], path: PathLike | None
    ) -> Checkpoint:
        schedule = replace(self.schedule, max_epochs=1)  # a rerun may ask for more epochs
        weights = (layer.weights for layer in layers)
        inputs = chain([self.targets], steering, weights, self.sampler.contents())
        return Checkpoint(path, (schedule, self.sampler.descent), inputs)

    def _epoch(
        self, number: int, layers: list[Layer], velocities: list[Layer], rate: float
    ) -> tuple[list[Layer], list[Layer], float]:
        """The layers and velocities after it, and its mean cross-entropy."""
        sampler, device, descent = self.sampler, self.sampler.device, self.sampler.descent
        trainer = Backpropagation(device, sampler.windows, layers, velocities, descent.batch)
        mean, loss = _MeanWeights(trainer, sampler.drawn, self.schedule.average), 0.0
        for draw in sampler.epoch(descent.generator(number), f"epoch {number}", self.weights, self.jitter):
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
