"""From GMM-HMMs to a hybrid: a network learns their states, and takes the Gaussians' place."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from emotk import defaults, storage
from emotk.compute.shards import Joined
from emotk.data.corpus import Data, features_of
from emotk.data.normalise import fit_standardiser
from emotk.data.streams import find_stream
from emotk.dbn.device import open_device
from emotk.dbn.network import Layer, Network, random_layer
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.calibration import calibrate
from emotk.evaluation.scores import Scores
from emotk.features.alignment import Alignment
from emotk.features.table import Features, Stream
from emotk.formats.files import PathLike
from emotk.recogniser import score_features
from emotk.systems.gmm_hmm.align import align
from emotk.systems.gmm_hmm.model import Branch, HmmModel, hmm_model
from emotk.systems.hybrid.annealing import Annealing, Schedule
from emotk.systems.hybrid.model import Dbn, HybridModel, NetworkEmission
from emotk.systems.hybrid.sampling import Descent, FrameSampler, check_shape
from emotk.systems.model import Model

log = logging.getLogger(__name__)

_LOGISTIC_GAIN = (
    4  # logistic units pass on a quarter of their input's spread, so the layer above makes up for it
)


def finetune(
    model: Model | PathLike,
    features: Data,
    *,
    valid: Data,
    dbn: Dbn | PathLike | None = None,
    alignment: Alignment | PathLike | None = None,
    context: int | None = None,
    layers: Sequence[int] | None = None,
    stream: str | None = None,
    rate: float = defaults.TUNING_RATE,
    final_rate: float = defaults.FINAL_RATE,
    max_epochs: int = defaults.MAX_EPOCHS,
    average: int = defaults.AVERAGE,
    batch: int = defaults.BATCH,
    momentum: float = defaults.MOMENTUM,
    weight_cost: float = defaults.WEIGHT_COST,
    epoch_frames: int = defaults.EPOCH_FRAMES,
    memory: float = defaults.MEMORY,
    checkpoint: PathLike | None = None,
    device: str = "auto",
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> HybridModel:
    """Train a network on the states of some HMMs, and put it in place of their Gaussians.

    Parameters
    ----------
    model, features
        The HMMs and their training features, or their files.
    valid
        Features of held-out speakers. An epoch that lowers their UAR is undone, and halves the rate.
    dbn
        The pre-trained network to start from. Without one, the weights start at random.
    alignment
        Each frame's state; by default, the model aligns the features.
    context, layers, stream
        Without a DBN: the frames in a window, the hidden units in each layer, and the stream to read.
    rate, final_rate, max_epochs
        Training starts at `rate`, and stops below `final_rate` or after `max_epochs`.
    average
        An epoch ends with the mean of the weights at so many moments; 1 is its last weights, as in the paper.
    batch, momentum, weight_cost, epoch_frames, memory, checkpoint, device, seed, jobs
        As for `pretrain`.

    Returns
    -------
    Model
        The hybrid, with its probabilities calibrated on `valid`.
    """
    schedule = Schedule(rate, final_rate, max_epochs, average)
    descent = Descent(batch, momentum, weight_cost, epoch_frames, memory, seed)
    machine = open_device(device, jobs)
    if dbn and (context or layers or stream):
        raise UsageError("A DBN brings its own context, layers and stream.")
    hmms, features, valid = hmm_model(model), features_of(features), features_of(valid)
    features.utterances.check_apart(valid.utterances)
    hmms.classes_of(valid.utterances)

    if dbn:
        branch, frames, hidden = _pretrained_start(hmms, features, storage.load_as(dbn, "dbn"))
        rng = descent.generator(0)
    else:
        frames, rng = features.stream(stream), descent.generator(0)
        hidden = _random_network(context or defaults.CONTEXT, frames.dims, layers or defaults.LAYERS, rng)
        branch = Branch(frames.front_end, fit_standardiser(frames, jobs), hmms.hmms)
    alignment = (
        storage.load_as(alignment, "alignment")
        if alignment
        else align(hmms, features, device=device, jobs=jobs)
    )
    rows, targets = _targets(hmms, features, frames, alignment)
    hmms.stream_for(branch, valid)  # which refuses other features before the work
    state_frames = np.bincount(targets, minlength=len(hmms.hmms.emission))
    top = random_layer(len(state_frames), hidden.sizes[-1], defaults.INITIAL_DEVIATION, rng)

    def hybrid(trained: Sequence[Layer], place: str) -> HybridModel:
        emission = NetworkEmission.of(Network(hidden.context, tuple(trained)), state_frames, place)
        branches = (replace(branch, hmms=replace(branch.hmms, emission=emission)),)
        return HybridModel(by=hmms.by, labels=hmms.labels, counts=hmms.counts, branches=branches)

    def validate(trained: Sequence[Layer]) -> Scores:
        return score_features(hybrid(trained, device), valid, jobs)

    log.info("training on %s", machine.name)
    sampler = FrameSampler(frames.take(rows), branch.standardiser, hidden.context, machine, descent)
    best, uars = Annealing(sampler, targets, schedule, validate).run([*hidden.layers, top], checkpoint)
    return replace(
        hybrid(best, "auto"),
        scale=calibrate(validate(best)),
        facts={"valid_uar": max(uars), "valid_uars": uars},
    )


def _pretrained_start(hmms: HmmModel, features: Features, dbn: Dbn) -> tuple[Branch, Stream, Network]:
    stream = find_stream(features, dbn.front_end, dbn.standardiser, dbn.source)
    return Branch(stream.front_end, dbn.standardiser, hmms.hmms), stream, dbn.network


def _random_network(context: int, dims: int, sizes: Sequence[int], rng: np.random.Generator) -> Network:
    """Hidden layers whose units all start with inputs of about zero mean and unit variance."""
    check_shape(context, dims, sizes)
    inputs = context * dims
    layers = [random_layer(sizes[0], inputs, 1 / inputs**0.5, rng)]
    for inputs, outputs in pairwise(sizes):
        weights = random_layer(outputs, inputs, _LOGISTIC_GAIN / inputs**0.5, rng).weights
        layers.append(Layer(weights, -0.5 * weights.sum(axis=1)))  # logistic inputs are 0.5 on average
    return Network(context, tuple(layers))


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
