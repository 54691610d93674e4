"""From GMM-HMMs to a hybrid: a network learns their states, and takes the Gaussians' place."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emotk import defaults, storage
from emotk.compute.shards import Joined
from emotk.data.corpus import Data, features_of
from emotk.data.normalise import fit_standardiser
from emotk.data.streams import find_stream
from emotk.dbn.network import Layer, Network, random_layer
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.calibration import calibrate
from emotk.evaluation.folds import held_out_groups
from emotk.evaluation.results import uar_of
from emotk.evaluation.scores import Scores
from emotk.features.alignment import Alignment
from emotk.features.table import Features, Stream
from emotk.formats.files import PathLike
from emotk.recogniser import score_features
from emotk.systems.gmm_hmm.align import align
from emotk.systems.gmm_hmm.model import Branch, HmmModel, hmm_model
from emotk.systems.hybrid.annealing import Annealing, Schedule
from emotk.systems.hybrid.jitter import Jitter
from emotk.systems.hybrid.model import Dbn, HybridModel, NetworkEmission
from emotk.systems.hybrid.sampling import Descent, FrameSampler, default_context
from emotk.systems.hybrid.start import random_network, rescaled
from emotk.systems.model import Model

log = logging.getLogger(__name__)

_RARE = 0.1  # of an even share: a state with fewer frames is not drawn more often to make up for it


def finetune(
    model: Model | PathLike,
    features: Data,
    *,
    valid: Data | None = None,
    follow: Model | PathLike | None = None,
    dbn: Dbn | PathLike | None = None,
    alignment: Alignment | PathLike | None = None,
    context: int | None = None,
    layers: Sequence[int] | None = None,
    stream: str | None = None,
    procedure: str = "default",
    rate: float | None = None,
    final_rate: float | None = None,
    max_epochs: int = defaults.MAX_EPOCHS,
    average: int | None = None,
    batch: int = defaults.BATCH,
    momentum: float = defaults.MOMENTUM,
    weight_cost: float | None = None,
    epoch_frames: int = defaults.EPOCH_FRAMES,
    memory: float = defaults.MEMORY,
    checkpoint: PathLike | None = None,
    device: str = "auto",
    float32: bool = False,
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> HybridModel:
    """Train a network on the states of some HMMs, and put it in place of their Gaussians.

    Parameters
    ----------
    model, features
        The HMMs and their training features, or their files.
    valid
        Features of held-out speakers, whose UAR steers the rate.
    follow
        In place of `valid`: a hybrid that was trained with the same settings. Its rates and calibration are taken
        over, so that its validation speakers can now be among the `features`.
    dbn
        The pre-trained network to start from. Without one, the weights start at random.
    alignment
        Each frame's state; by default, the model aligns the features.
    context, layers, stream
        Without a DBN: the frames in a window, the hidden units in each layer, and the stream to read.
    procedure
        "default" rescales the starting weights, draws the states evenly, jitters the utterances, and halves the
        rate when the UAR has stalled. "paper" does none of that; it undoes a worse epoch and halves the rate.
        Each has its own `rate`, `final_rate`, `average` and `weight_cost`.
    rate, final_rate, max_epochs
        Training starts at `rate`, and stops below `final_rate` or after `max_epochs`.
    average
        An epoch ends with the mean of the weights at so many moments; 1 is its last weights.
    batch, momentum, weight_cost, epoch_frames, memory, checkpoint, device, float32, seed, jobs
        As for `pretrain`.

    Returns
    -------
    Model
        The hybrid, with its probabilities calibrated on `valid`, or as those of `follow` are.
    """
    schedule = _schedule(procedure, rate, final_rate, max_epochs, average)
    weight_cost = defaults.TUNING_COST[procedure] if weight_cost is None else weight_cost
    descent = Descent(batch, momentum, weight_cost, epoch_frames, memory, seed, float32)
    machine = descent.open(device, jobs)
    if dbn and (context or layers or stream):
        raise UsageError("A DBN brings its own context, layers and stream.")
    if follow is not None and (rate or final_rate):
        raise UsageError("The hybrid that is followed brings its own rates.")
    hmms, features = hmm_model(model), features_of(features)
    guide = _guide(valid, follow, hmms, features)

    rng = descent.generator(0)
    if dbn:
        branch, frames, hidden = _pretrained_start(hmms, features, storage.load_as(dbn, "dbn"))
    else:
        frames, layers = features.stream(stream), layers or defaults.LAYERS
        hidden = random_network(context or default_context(frames, layers), frames.dims, layers, rng)
        branch = Branch(frames.front_end, fit_standardiser(frames, jobs), hmms.hmms)
    alignment = (
        storage.load_as(alignment, "alignment")
        if alignment
        else align(hmms, features, device=device, jobs=jobs)
    )
    rows, targets = _targets(hmms, features, frames, alignment)
    if isinstance(guide, Features):
        hmms.stream_for(branch, guide)  # which refuses other features before the work
    state_frames = np.bincount(targets, minlength=len(hmms.hmms.emission))
    weights = None
    if procedure != "paper":
        weights = _evening(state_frames)
        state_frames = state_frames * weights  # the priors that the network will learn
    top = random_layer(len(state_frames), hidden.sizes[-1], defaults.INITIAL_DEVIATION, rng)

    def hybrid(trained: Sequence[Layer], place: str) -> HybridModel:
        emission = NetworkEmission.of(Network(hidden.context, tuple(trained)), state_frames, place)
        branches = (replace(branch, hmms=replace(branch.hmms, emission=emission)),)
        return HybridModel(by=hmms.by, labels=hmms.labels, counts=hmms.counts, branches=branches)

    log.info("training on %s", machine.name)
    sampler = FrameSampler(frames.take(rows), branch.standardiser, hidden.context, machine, descent)
    annealing, start = Annealing(sampler, targets, schedule), list(hidden.layers)
    if weights is not None:
        table = features.utterances.take(rows)
        speakers, classes = held_out_groups(table)[1], hmms.classes_of(table)
        jitter = Jitter.fit(sampler.stream, branch.standardiser, speakers, classes)
        annealing = replace(annealing, weights=weights[targets], jitter=jitter)
        start = rescaled(start, machine, sampler.windows, rng)
    if not isinstance(guide, Features):
        end = annealing.follow([*start, top], guide.facts["rates"], checkpoint)
        return replace(hybrid(end.chosen, "auto"), scale=guide.scale, facts={"rates": end.chosen_rates})

    def validate(trained: Sequence[Layer]) -> Scores:
        return score_features(hybrid(trained, device), guide, jobs)

    end = annealing.run([*start, top], validate, checkpoint)
    scores = validate(end.chosen)
    facts = {"valid_uar": uar_of(scores), "valid_uars": end.uars, "rates": end.chosen_rates}
    return replace(hybrid(end.chosen, "auto"), scale=calibrate(scores), facts=facts)


def _guide(
    valid: Data | None, follow: Model | PathLike | None, hmms: HmmModel, training: Features
) -> Features | HmmModel:
    """What sets the learning rates: validation features, or a hybrid that records its own."""
    if valid is not None and follow is None:
        held_out = features_of(valid)
        training.utterances.check_apart(held_out.utterances)
        hmms.classes_of(held_out.utterances)
        return held_out
    if follow is not None and valid is None:
        followed = hmm_model(follow)
        rates = followed.facts.get("rates")
        if not isinstance(rates, list) or min(rates, default=0) <= 0:
            raise DataError(
                f"{followed.source} records no learning rates. Follow a hybrid from emo-finetune."
            )
        return followed
    raise UsageError("Give either --valid, whose UAR steers the learning rate, or --follow.")


def _schedule(
    procedure: str, rate: float | None, final_rate: float | None, max_epochs: int, average: int | None
) -> Schedule:
    if procedure not in defaults.PROCEDURES:
        raise UsageError(
            f"There is no procedure {procedure!r}. The choices are: {some(defaults.PROCEDURES)}."
        )
    rate = defaults.TUNING_RATE[procedure] if rate is None else rate
    return Schedule(
        rate,
        rate * defaults.FINAL_SHARE[procedure] if final_rate is None else final_rate,
        max_epochs,
        defaults.AVERAGE[procedure] if average is None else average,
        patient=procedure != "paper",
    )


def _evening(state_frames: np.ndarray) -> np.ndarray:
    """A weight for each state's frames, so that the states are drawn equally often. Its mean over frames is 1."""
    weights = 1 / np.maximum(state_frames, _RARE * state_frames.mean())
    return weights / np.average(weights, weights=state_frames)


def _pretrained_start(hmms: HmmModel, features: Features, dbn: Dbn) -> tuple[Branch, Stream, Network]:
    stream = find_stream(features, dbn.front_end, dbn.standardiser, dbn.source)
    return Branch(stream.front_end, dbn.standardiser, hmms.hmms), stream, dbn.network


def _targets(
    model: HmmModel, features: Features, stream: Stream, alignment: Alignment
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the features that are aligned, and the state of each of their frames."""
    source, ids = alignment.utterances.source, features.utterances.ids
    if alignment.names != model.hmms.state_names(model.labels):
        raise DataError(f"{source} has other states than {model.source}. Align with that model.")
    paths = dict(
        zip(alignment.utterances.ids, Joined(alignment.states, alignment.offsets).pieces(), strict=True)
    )
    aligned = np.array([name in paths for name in ids])
    if strangers := sorted(set(ids[~aligned]) - set(alignment.skipped.ids)):
        raise DataError(f"{source} lacks {some(strangers, 5)}. Align {features.source} itself.")
    if not aligned.all():
        left_out = count((~aligned).sum(), "utterance")
        log.warning("Left out %s that could not be aligned: %s", left_out, ", ".join(ids[~aligned]))
    for name, length in zip(ids[aligned], stream.lengths[aligned], strict=True):
        if len(paths[name]) != length:
            raise DataError(
                f"{name} has {length} frames in {features.source} but {len(paths[name])} in {source}.\n"
                "Both must come from the same audio, window and shift."
            )
    return np.flatnonzero(aligned), np.concatenate([paths[name] for name in ids[aligned]])
