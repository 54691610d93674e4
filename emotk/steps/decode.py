"""Classifying utterances with a model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from emotk.compute.progress import progress
from emotk.compute.shards import map_shards
from emotk.errors import DataError, UsageError, count, some
from emotk.features.frontend import USER
from emotk.features.table import Features
from emotk.models.model import Model
from emotk.scores.calibration import fit_scale, labelled_rows, softmax
from emotk.scores.results import uar_of
from emotk.scores.table import NO_SPEECH, OK, TOO_SHORT, UNREADABLE, Scores
from emotk.steps.extract import name_streams
from emotk.steps.material import read_batch
from emotk.steps.recordings import Audio, Data, Extraction, account_for, resolve, table_of
from emotk.store.audio import Unreadable
from emotk.utterances import STATUS, Utterances

log = logging.getLogger(__name__)


def decode(
    model: Model,
    data: Data | Sequence[Data],
    *,
    valid: Data | None = None,
    priors: str | Mapping[str, float] = "equal",
    channel: int | str | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Scores:
    """A row of scores for every utterance of some features, manifests, audio files, folders or Signals.

    Scores on `valid` are kept beside the others, and calibrate the probabilities.
    `priors` is "equal", "train" for the classes' shares in training, or a weight for each label.
    """
    log_priors = _log_priors(model, priors)

    def score_all(inputs: Data | Sequence[Data]) -> Scores:
        tables = [
            score(model, item, jobs)
            if isinstance(item, Features)
            else _score_audio(model, item, str(channel or ""), skip_bad, jobs)
            for item in resolve(inputs)
        ]
        return _reported(Scores.concatenate(tables))

    if valid is None:
        return _rescaled(score_all(data), model.scale, log_priors)
    held_out, scores = score_all(valid), score_all(data)
    scores.utterances.check_apart(held_out.utterances)
    scale = calibrate(held_out)
    held_out = _rescaled(held_out, scale, 0.0)
    return replace(_rescaled(scores, scale, log_priors), valid=held_out, valid_uar=uar_of(held_out))


def score(model: Model, features: Features, jobs: int | None) -> Scores:
    """The model's own scores of features, with a row too for each recording that gave none."""
    shards = model.stream_for(model.branches[0], features).shards()
    tables = progress(
        map_shards(lambda rows: _score(model, features.take(rows)), shards, jobs), len(shards), "decoding"
    )
    return Scores.concatenate([*tables, _unscored(model, features.skipped, features.skipped.get(STATUS))])


def calibrate(valid: Scores) -> float:
    rows, truth = labelled_rows(valid)
    if not len(rows):
        raise DataError(
            f"{valid.utterances.source} has no utterance whose {','.join(valid.by)} the model knows."
        )
    return fit_scale(valid.fused[rows], truth)


def _unscored(model: Model, utterances: Utterances, status: np.ndarray) -> Scores:
    shape = len(utterances), len(model.branches), len(model.labels)
    return Scores(
        utterances,
        model.by,
        model.labels,
        status,
        activations=np.full(shape, np.nan),
        frames=np.zeros(shape[:2], np.int64),
        weights=np.array([branch.weight for branch in model.branches]),
        ceilings=np.array([branch.scorer.emission.ceiling for branch in model.branches]),
        probabilities=np.full(shape[::2], np.nan),
        valid_uar=model.facts.get("valid_uar", np.nan),
    )


def _score(model: Model, features: Features) -> Scores:
    scores = _unscored(model, features.utterances, np.full(len(features), OK, object))
    silent = np.ones(len(features), bool)
    for number, branch in enumerate(model.branches if len(features) else ()):
        stream = model.stream_for(branch, features)
        batch = read_batch(stream, branch.standardiser, np.arange(len(features)))
        totals = branch.scorer.score(batch.frames, batch.offsets)
        scores.activations[:, number] = totals / np.maximum(stream.lengths, 1)[:, None]
        scores.frames[:, number] = stream.lengths
        silent &= batch.silent
    scores.status[silent] = NO_SPEECH
    scores.status[~np.isfinite(scores.fused).any(axis=1)] = TOO_SHORT
    scores.activations[~scores.ok] = np.nan
    return _rescaled(scores, model.scale, 0.0)


def _score_audio(model: Model, audio: Audio, channel: str, skip_bad: bool, jobs: int | None) -> Scores:
    front_ends = [branch.front_end for branch in model.branches]
    if any(front_end.kind == USER for front_end in front_ends):
        raise DataError(f"{model.source} was trained on features from elsewhere, so it cannot read audio.")
    needed = max(front_end.rate for front_end in front_ends)

    def check_rate(name: str, rate: int) -> None:
        if rate < needed:
            raise Unreadable(
                f"it is at {rate} Hz and the model at {needed} Hz; train on emo-featx --rate {rate}"
            )

    extraction = Extraction(audio, name_streams(front_ends), channel, check_rate)
    shards = list(
        extraction.map(lambda features: (_score(model, features), features.skipped), "decoding", jobs)
    )
    skipped = Utterances.concatenate([skipped for _, skipped in shards])
    table = table_of(audio)
    account_for(skipped.take(skipped[STATUS] == UNREADABLE), len(table), skip_bad)
    scores = Scores.concatenate(
        [*(scores for scores, _ in shards), _unscored(model, skipped, skipped[STATUS])]
    )
    place = {name: row for row, name in enumerate(table.ids)}
    places = [place[name if name in place else name.rpartition("_ch")[0]] for name in scores.utterances.ids]
    return scores.take(np.argsort(places, kind="stable"))


def _rescaled(scores: Scores, scale: float, log_priors: np.ndarray | float) -> Scores:
    return replace(scores, probabilities=softmax(scale * scores.fused + log_priors))


def _log_priors(model: Model, priors: str | Mapping[str, float]) -> np.ndarray:
    if priors in ("equal", "train"):
        return np.log(np.maximum(model.counts, 1)) * (priors == "train")
    if (
        isinstance(priors, str)
        or set(priors) != set(model.labels)
        or not all(0 < w < np.inf for w in priors.values())
    ):
        raise UsageError(f"Priors are equal, train, or a positive weight for each of {some(model.labels)}.")
    return np.log([priors[label] for label in model.labels])


def _reported(scores: Scores) -> Scores:
    for status in sorted(set(scores.status) - {OK}):
        names = scores.utterances.ids[scores.status == status]
        log.warning("No decision on %s (%s): %s", count(len(names), "utterance"), status, ", ".join(names))
    return scores
