"""Classifying utterances with a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from emotk.compute.shards import offsets_of
from emotk.data.recordings import Data
from emotk.data.scoring import Scoring
from emotk.errors import DataError, UsageError, some
from emotk.evaluation.calibration import fit_scale, labelled_rows, softmax
from emotk.evaluation.results import uar_of
from emotk.evaluation.scores import NO_SPEECH, OK, TOO_SHORT, Scores
from emotk.features.table import Features
from emotk.systems.gmm_hmm.model import Model
from emotk.systems.gmm_hmm.training_set import placed, read_batch
from emotk.utterances import Utterances


def decode(
    model: Model,
    data: Data | Sequence[Data],
    *,
    valid: Data | None = None,
    priors: str | Mapping[str, float] = "equal",
    alpha: float | None = None,
    norm: str | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    quiet: bool = False,
    device: str = "auto",
    jobs: int | None = None,
) -> Scores:
    """A row of scores for every utterance of some features, manifests, audio files, folders or Signals.

    Scores on `valid` are kept beside the others, and calibrate the probabilities.
    `priors` is "equal", "train" for the classes' shares in training, or a weight for each label.
    `alpha` is the weight of an SPHMM's prosody. `norm` normalises the data as `normalise` does.
    Utterances without a decision are logged unless `quiet`.
    """
    trained = model.branches[0].standardiser.by
    if norm and not trained:
        raise UsageError(f"{model.source} was trained on plain features. Train it with --norm {norm} too.")
    model = placed(model if alpha is None else model.with_alpha(alpha), device)
    offsets = log_priors(model, priors)
    scoring = replace(_scoring(model, jobs), norm=norm, quiet=quiet, device=device)
    if valid is None:
        return rescaled(scoring.of_inputs(data, channel, skip_bad), model.scale, offsets)
    held_out, scores = (scoring.of_inputs(inputs, channel, skip_bad) for inputs in (valid, data))
    scores.utterances.check_apart(held_out.utterances)
    scale = calibrate(held_out)
    held_out = rescaled(held_out, scale, 0.0)
    return replace(rescaled(scores, scale, offsets), valid=held_out, valid_uar=uar_of(held_out))


def score(model: Model, features: Features, jobs: int | None) -> Scores:
    """The model's own scores of features, with a row too for each recording that gave none."""
    return _scoring(model, jobs).of_features(features)


def _scoring(model: Model, jobs: int | None) -> Scoring:
    front_ends = [
        branch.front_end for number, branch in enumerate(model.branches) if branch.weight or not number
    ]
    return Scoring(model.source, front_ends, partial(score_shard, model), partial(unscored, model), jobs)


def calibrate(valid: Scores) -> float:
    rows, truth = labelled_rows(valid)
    if not len(rows):
        raise DataError(
            f"{valid.utterances.source} has no utterance whose {','.join(valid.by)} the model knows."
        )
    return fit_scale(valid.fused[rows], truth)


def unscored(model: Model, utterances: Utterances, status: np.ndarray) -> Scores:
    shape = len(utterances), len(model.branches), len(model.labels)
    return Scores(
        utterances,
        model.by,
        model.labels,
        status,
        activations=np.full(shape, np.nan),
        frames=np.zeros(shape[:2], np.int64),
        weights=model.weights,
        ceilings=np.array([branch.scorer.ceiling for branch in model.branches]),
        probabilities=np.full(shape[::2], np.nan),
        valid_uar=model.facts.get("valid_uar", np.nan),
    )


def score_shard(model: Model, features: Features) -> Scores:
    """The first branch tells what is digital silence. Any other of weight zero goes unscored."""
    scores = unscored(model, features.utterances, np.full(len(features), OK, object))
    for number, branch in enumerate(model.branches):
        if number and not branch.weight:
            continue
        stream = model.stream_for(branch, features)
        batch = read_batch(stream, branch.standardiser, np.arange(len(features)), screen=True)
        scores.status[batch.silent & (not number) | batch.steady] = NO_SPEECH
        scores.frames[:, number] = lengths = np.diff(batch.offsets)
        if branch.weight and lengths.any():
            totals = branch.scorer.score(batch.frames, offsets_of(lengths[lengths > 0]))
            scores.activations[lengths > 0, number] = totals / lengths[lengths > 0, None]
    scores.status[scores.ok & ~np.isfinite(scores.fused).any(axis=1)] = TOO_SHORT
    scores.activations[~scores.ok] = np.nan
    return rescaled(scores, model.scale, 0.0)


def rescaled(scores: Scores, scale: float, offsets: np.ndarray | float) -> Scores:
    return replace(scores, probabilities=softmax(scale * scores.fused + offsets))


def log_priors(model: Model, priors: str | Mapping[str, float]) -> np.ndarray:
    if priors in ("equal", "train"):
        return np.log(np.maximum(model.counts, 1)) * (priors == "train")
    if (
        isinstance(priors, str)
        or set(priors) != set(model.labels)
        or not all(0 < w < np.inf for w in priors.values())
    ):
        raise UsageError(f"Priors are equal, train, or a positive weight for each of {some(model.labels)}.")
    return np.log([priors[label] for label in model.labels])
