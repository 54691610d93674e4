"""From GMM-HMMs to a hybrid: a network learns their states, and takes the Gaussians' place."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from emotk import defaults
from emotk.compute.shards import Joined
from emotk.data.normalise import fit_standardiser
from emotk.data.streams import find_stream
from emotk.dbn.backprop import Backpropagation
from emotk.dbn.device import open_device
from emotk.dbn.network import Layer, Network, random_layer
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.results import uar_of
from emotk.features.alignment import Alignment
from emotk.features.table import Features, Stream
from emotk.formats.checkpoint import Checkpoint
from emotk.formats.files import PathLike
from emotk.systems.gmm_hmm.align import align
from emotk.systems.gmm_hmm.model import Branch, Model
from emotk.systems.gmm_hmm.training_set import classes_of
from emotk.systems.hybrid.model import Dbn, Hybrid
from emotk.systems.hybrid.sampling import Deck, Descent, check_shape
from emotk.tasks.decode import calibrate, score

log = logging.getLogger(__name__)


def finetune(
    model: Model,
    features: Features,
    *,
    valid: Features,
    dbn: Dbn | None = None,
    alignment: Alignment | None = None,
    context: int | None = None,
    layers: Sequence[int] | None = None,
    rate: float = defaults.TUNING_RATE,
    final_rate: float = defaults.FINAL_RATE,
    max_epochs: int = defaults.MAX_EPOCHS,
    average: int = defaults.AVERAGE,
    stream: str | None = None,
    checkpoint: PathLike | None = None,
    device: str = "auto",
    jobs: int | None = None,
    **settings: Any,
) -> Model:
    """The model's HMMs with a network as their emissions, from a `dbn` or else from random `layers`.

    An epoch that lowers the UAR on `valid` is undone and halves the rate, until that is below `final_rate`.
    An epoch ends with the mean of the weights at `average` moments; 1 is its last weights, as in the paper.
    Without an `alignment`, the model makes one. `settings` are those of Descent.
    """
    descent, machine = Descent(**settings), open_device(device, jobs)
    if not 0 < final_rate <= rate or min(max_epochs, average) < 1:
        raise UsageError(
            "Fine-tuning needs an epoch or more, and a rate no lower than its positive final rate."
        )
    if dbn and (context or layers or stream):
        raise UsageError("A DBN brings its own context, layers and stream.")
    features.utterances.check_apart(valid.utterances)
    classes_of(model, valid.utterances)
    source = (
        find_stream(features, dbn.front_end, dbn.standardiser, dbn.source) if dbn else features.stream(stream)
    )
    rows, targets = _targets(
        model, features, source, alignment or align(model, features, device=device, jobs=jobs)
    )
    branch = Branch(
        source.front_end, dbn.standardiser if dbn else fit_standardiser(source, jobs), model.branch.scorer
    )
    model.stream_for(branch, valid)
    states = np.bincount(targets, minlength=len(branch.scorer.emission))
    network = _first_network(
        dbn, context or defaults.CONTEXT, source.dims, layers or defaults.LAYERS, len(states), descent
    )

    def hybrid(own: Sequence[Layer]) -> Model:
        emission = Hybrid.of(Network(network.context, tuple(own)), states).on(device)
        return replace(model, branches=(replace(branch, scorer=replace(branch.scorer, emission=emission)),))

    log.info("training on %s", machine.name)
    deck = Deck(source.take(rows), branch.standardiser, network.context, machine, descent)
    best = list(network.layers)
    untrained = score(hybrid(best), valid, jobs)  # it stands for the validation data, the HMMs and the device
    inputs = [
        targets,
        untrained.activations,
        untrained.reference.astype(str),
        *(layer.weights for layer in best),
    ]
    saved = Checkpoint(checkpoint, (rate, final_rate, average, descent), chain(inputs, deck.contents()))
    state, groups = saved.load() or ({"rate": rate, "uars": []}, [*best, *(layer.zeros() for layer in best)])
    best, velocities = (
        [Layer(*own) for own in groups[: len(best)]],
        [Layer(*own) for own in groups[len(best) :]],
    )

    while state["rate"] >= final_rate and len(uars := state["uars"]) < max_epochs:
        title, rng = f"epoch {len(uars) + 1}", descent.generator(len(uars) + 1)
        trainer = Backpropagation(machine, deck.windows, best, velocities, descent.batch)
        mean, loss = [layer.zeros().put(machine) for layer in best], 0.0
        marks = deck.drawn - np.arange(average) * deck.drawn // (2 * average)
        for windows, centres, frames, minibatches in deck.epoch(rng, title):
            trainer.stack.windows = windows
            minibatches = _averaging(minibatches, marks.tolist(), trainer, mean)
            share, marks = len(centres) / deck.drawn, marks - len(centres)
            loss += share * trainer.epoch(centres, targets[frames], minibatches, descent.pace(state["rate"]))
        if not loss < 10 * np.log(len(states) + 1):
            raise DataError(
                f"Training diverged in {title}. Try --rate {state['rate'] / 10:g}, or less --momentum."
            )
        tried = [layer.get(machine) for layer in mean]
        uars.append(uar_of(score(hybrid(tried), valid, jobs)))
        kept = uars[-1] == max(uars)
        log.info(
            "%s at rate %.3g: cross-entropy %.4f, validation UAR %.2f%%%s",
            title,
            state["rate"],
            loss,
            100 * uars[-1],
            "" if kept else "; undone",
        )
        if kept:
            best, velocities = tried, [velocity.get(machine) for velocity in trainer.velocities]
        else:
            state["rate"], velocities = state["rate"] / 2, [layer.zeros() for layer in best]
        saved.save(state, [*best, *velocities])
    facts = {"valid_uar": max(state["uars"]), "valid_uars": state["uars"]}
    return replace(hybrid(best).on("auto"), scale=calibrate(score(hybrid(best), valid, jobs)), facts=facts)


def _averaging(
    minibatches: Iterable[slice], marks: list[int], trainer: Backpropagation, mean: list[Layer]
) -> Iterator[slice]:
    """The minibatches. Between them, `mean` gathers the weights whenever so many frames have been seen."""
    waiting = sorted(mark for mark in marks if mark > 0)
    for span in minibatches:
        yield span
        if passed := bisect_right(waiting, span.stop):
            share, waiting = passed / len(marks), waiting[passed:]
            for total, layer in zip(mean, trainer.layers, strict=True):
                for part, now in zip(total, layer, strict=True):
                    part += np.float32(share) * now


def _first_network(
    dbn: Dbn | None, context: int, dims: int, sizes: Sequence[int], states: int, descent: Descent
) -> Network:
    rng = descent.generator(0)
    if dbn:
        context, hidden = dbn.context, list(dbn.network.layers)
    else:
        check_shape(context, dims, sizes)
        # Logistic units pass on a quarter of their input's spread, so the layers above them make up for it.
        shapes = enumerate(zip(sizes, [context * dims, *sizes], strict=False))
        hidden = [
            random_layer(outputs, inputs, (4 if n else 1) / inputs**0.5, rng)
            for n, (outputs, inputs) in shapes
        ]
        hidden[1:] = [layer._replace(bias=-0.5 * layer.weights.sum(axis=1)) for layer in hidden[1:]]
    return Network(
        context, (*hidden, random_layer(states, len(hidden[-1].bias), defaults.INITIAL_DEVIATION, rng))
    )


def _targets(
    model: Model, features: Features, stream: Stream, alignment: Alignment
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the features that are aligned, and the state of each of their frames."""
    name = alignment.utterances.source
    if alignment.names != model.branch.scorer.state_names(model.labels):
        raise DataError(f"{name} has other states than {model.source}. Align with that model.")
    paths = dict(
        zip(alignment.utterances.ids, Joined(alignment.states, alignment.offsets).pieces(), strict=True)
    )
    ids = features.utterances.ids
    aligned = np.array([own in paths for own in ids])
    if strangers := sorted(set(ids[~aligned]) - set(alignment.skipped.ids)):
        raise DataError(f"{name} lacks {some(strangers, 5)}. Align {features.source} itself.")
    if not aligned.all():
        log.warning(
            "Left out %s that could not be aligned: %s",
            count((~aligned).sum(), "utterance"),
            ", ".join(ids[~aligned]),
        )
    for own, length in zip(ids[aligned], stream.lengths[aligned], strict=True):
        if len(paths[own]) != length:
            raise DataError(
                f"{own} has {length} frames in {features.source} but {len(paths[own])} in {name}.\n"
                "Both must come from the same audio, window and shift."
            )
    return np.flatnonzero(aligned), np.concatenate([paths[own] for own in ids[aligned]])
