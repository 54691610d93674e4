"""What an object holds, in words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from emotk.dbn.network import Network
from emotk.errors import count, some
from emotk.evaluation.scores import Scores
from emotk.features.alignment import Alignment
from emotk.features.frontend import USER, FrontEnd
from emotk.features.table import Features
from emotk.systems.cascade.model import Cascade
from emotk.systems.gmm_hmm.hmmset import HmmSet
from emotk.systems.gmm_hmm.model import Model
from emotk.systems.hybrid.model import Dbn, Hybrid
from emotk.systems.pooled.model import Pooled
from emotk.utterances import CAUSE, Utterances

Facts = Iterator[tuple[str, str]]


def describe(thing: object, history: Sequence[str] = ()) -> str:
    """What emo-info prints, for anything that `load` returns."""
    facts = [*_facts(thing), *(("" if n else "made by", command) for n, command in enumerate(history))]
    width = max(len(name) for name, _ in facts)
    return "".join(f"{name:<{width}}  {value}\n" for name, value in facts)


def _tally(cells: np.ndarray) -> str:
    tally = sorted(Counter(cells).items())
    return some((f"{name or '(blank)'} ({number})" for name, number in tally), 8)


def _front_end(front_end: FrontEnd, dims: int) -> str:
    if front_end.kind == USER:
        return f"{dims} dims, computed elsewhere"
    usual = FrontEnd(rate=front_end.rate, window=front_end.window, shift=front_end.shift)
    timing = f"{front_end.window:g} ms every {front_end.shift:g} ms at {front_end.rate} Hz"
    timing += f", in segments of {front_end.period:g} ms" * (front_end.period != front_end.shift)
    return ", ".join(filter(None, [front_end.kind, f"{dims} dims", timing, front_end.differences(usual)]))


def _skipped(table: Utterances) -> Facts:
    for number, (name, cause) in enumerate(zip(table.ids, table.get(CAUSE), strict=True)):
        yield "" if number else "skipped", f"{name}: {cause}"


@singledispatch
def _facts(thing: Any) -> Facts:
    raise TypeError(f"emotk cannot describe {type(thing).__name__}")


@_facts.register
def _table(table: Utterances) -> Facts:
    yield "utterances", f"{len(table):,}"
    for name, cells in table.labels.items():
        if name != "match" and not name.startswith(("p_", "confidence")):
            yield f"  {name}", f"{count(len(set(cells)), 'value')}: {_tally(cells)}"


@_facts.register
def _features(features: Features) -> Facts:
    yield from _table(features.utterances)
    for name, stream in features.streams.items():
        state = f"normalised by {stream.normalised.by}" if stream.normalised else "plain"
        yield f"stream {name}", _front_end(stream.front_end, stream.dims)
        yield (
            "  frames",
            f"{stream.lengths.sum():,}, {stream.lengths.min()} to {stream.lengths.max()} each, {state}",
        )
    yield from _skipped(features.skipped)


@_facts.register
def _alignment(alignment: Alignment) -> Facts:
    yield from _table(alignment.utterances)
    frames = len(alignment.states)
    yield "frames", f"{frames:,}, log-likelihood {alignment.log_likelihoods.sum() / frames:.4f} each"
    shares = np.bincount(alignment.states, minlength=len(alignment.names)) / frames
    yield (
        "states",
        some((f"{name} {share:.1%}" for name, share in zip(alignment.names, shares, strict=True)), 40),
    )
    yield from _skipped(alignment.skipped)


@_facts.register
def _scores(scores: Scores) -> Facts:
    yield from _table(scores.utterances)
    yield "status", _tally(scores.status)
    yield "predicted", _tally(scores.predicted)
    if scores.valid:
        yield "validation", f"{count(len(scores.valid), 'utterance')}, UAR {scores.valid_uar:.1%}"


@_facts.register
def _model(model: Model) -> Facts:
    classes = (f"{label} ({number})" for label, number in zip(model.labels, model.counts, strict=True))
    yield ",".join(model.by), f"{count(len(model.labels), 'class')}: {some(classes)}"
    for branch in model.branches:
        by = branch.standardiser.by
        yield "features", _front_end(branch.front_end, branch.dims)
        yield (
            "  trained on",
            f"features normalised by {by}" if by else "plain features, with their own statistics",
        )
        if len(model.branches) > 1:
            yield "  weight", f"{branch.weight:g}"
        if isinstance(branch.scorer, HmmSet):
            yield from _hmms(branch.scorer)
        elif isinstance(branch.scorer, Pooled):
            yield "  scorer", f"a linear layer on {count(len(branch.scorer.centre), 'pooled value')}"
        else:
            yield "  scorer", f"adapted means of {count(branch.scorer.universal.weights.size, 'Gaussian')}"
    yield "calibration", f"probabilities are softmax({model.scale:.3g} x activation)"
    yield from _training(model.facts)


@_facts.register
def _cascade(cascade: Cascade) -> Facts:
    yield (
        "system",
        f"{cascade.system}; " + ", ".join(f"{name} {value}" for name, value in cascade.settings.items()),
    )
    for column, names in cascade.names.items():
        yield f"{column}s", f"{len(names):,}: {some(names)}"
    yield "strangers", f"thresholds come from {count(len(cascade.impostors), 'trial')}"
    for number, step in enumerate(cascade.steps, 1):
        yield f"stage {number}", f"{count(len(step.model.labels), 'model')} by {', '.join(step.model.by)}"
        yield from ((f"  {name}", value) for name, value in list(_model(step.model))[1:])


@_facts.register
def _dbn(dbn: Dbn) -> Facts:
    yield "features", _front_end(dbn.front_end, len(dbn.standardiser.mean))
    yield "network", _network(dbn.network)
    yield from _training(dbn.facts)


def _network(network: Network) -> str:
    return f"{count(network.context, 'frame')}; units {' x '.join(map(str, network.sizes))}"


def _training(facts: Mapping[str, Any]) -> Facts:
    for name, value in facts.items():
        values = (
            f"{value[0]:.4f} to {value[-1]:.4f} over {len(value)}"
            if isinstance(value, list)
            else f"{value:.4g}"
        )
        yield name.replace("_", " "), values


def _hmms(hmms: HmmSet[Any]) -> Facts:
    graph = hmms.graphs[0]
    topology = "ergodic" if np.tril(graph.transitions, -1).any() else "left-to-right"
    background = "no" if not hmms.background else "optional" if hmms.skip else "required"
    yield "  HMMs", f"{count(len(graph.emissions), 'state')}, {topology}, {background} background"
    if isinstance(hmms.emission, Hybrid):
        yield "  emissions", f"a network on {_network(hmms.emission.network)}"
    else:
        weights = hmms.emission.weights
        yield (
            "  emissions",
            f"{count(np.count_nonzero(weights), 'Gaussian')}, up to {weights.shape[1]} a state",
        )
