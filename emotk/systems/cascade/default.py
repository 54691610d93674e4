"""Training the default system: one universal mixture, adapted to gender, emotion, speaker and speaker in emotion."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from emotk.compute.progress import progress
from emotk.compute.shards import map_shards
from emotk.evaluation.calibration import fit_scale
from emotk.evaluation.metrics import label_indices
from emotk.features.table import Features
from emotk.systems.cascade.adapted import Adapted, adapt, add_up, pool
from emotk.systems.cascade.model import EMOTION, SPEAKER, Cascade, Stage
from emotk.systems.cascade.options import list_options
from emotk.systems.gmm_hmm.model import Branch, Model
from emotk.systems.gmm_hmm.training_set import read_batch
from emotk.systems.gmm_hmm.ubm import train_universal
from emotk.tasks.decode import score
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

# The frames that a Gaussian needs to move its mean halfway from the level above.
_SHARED_RELEVANCE, _SPEAKER_RELEVANCE, _EMOTION_RELEVANCE = 16, 16, 60
_EVERYONE = "everyone"
_HELD_OUT = 2000  # utterances are enough to calibrate one number


def train(features: Features, by: tuple[str, ...], settings: Mapping[str, Any], jobs: int | None) -> Cascade:
    """`by` ends with the speaker."""
    table = features.utterances.assign(**{_EVERYONE: ["all"] * len(features)})
    features, shared_by = replace(features, utterances=table), by[:-1] or (_EVERYONE,)
    log.info("a universal mixture")
    branch = train_universal(features, settings["mixtures"], settings["passes"], settings["seed"], jobs)
    branch = replace(branch, scorer=Adapted(branch.scorer.emission, np.empty(0)))
    emotions = table.groups([EMOTION])[0] if EMOTION in by else None
    shared, options = list_options(table, shared_by, emotions), list_options(table, by, emotions)
    held_out = _held_out(table)
    cells = label_indices(table.keys(by), options.ids.tolist())
    kept, held = np.split(_pool(branch, features, cells + len(options) * held_out, 2 * len(options), jobs), 2)

    def build(sums: np.ndarray) -> Cascade:
        totals = add_up(sums, _parents(options, shared_by, shared), len(shared))
        shifts = np.zeros_like(totals[..., :-1])
        for depth in range(1, len(by)):
            shifts = adapt(shifts, totals, shared.groups(by[:depth])[1], _SHARED_RELEVANCE)
        first = _stage(branch, shifts, shared_by, shared, table)
        return Cascade("default", (first, _speakers(first, by, options, sums, table)), settings)

    cascade, rows = build(kept + held), np.flatnonzero(held_out)
    if not len(rows):
        return cascade
    rows = rows[:: len(rows) // _HELD_OUT + 1]
    activations = score(build(kept).stages[-1].model, features.take(rows), jobs).fused
    variants = len(emotions or [""])  # a speaker's options are adjacent
    scale = fit_scale(activations, cells[rows] // variants, variants)
    return cascade.with_speakers(Stage(replace(cascade.stages[-1].model, scale=scale), options))


def speakers(cascade: Cascade, features: Features, jobs: int | None) -> Stage:
    """The last stage for some new speakers."""
    (first, last), table = cascade.stages, features.utterances
    options = list_options(table, last.model.by, cascade.names.get(EMOTION))
    cells = label_indices(table.keys(last.model.by), options.ids.tolist())
    return _speakers(
        first, last.model.by, options, _pool(first.model.branch, features, cells, len(options), jobs), table
    )


def _held_out(table: Utterances) -> np.ndarray:
    """Every third of each speaker's texts, or else utterances. They calibrate what the rest have trained."""
    held_out, speakers = np.zeros(len(table), bool), table.groups([SPEAKER])[1]
    for speaker in range(speakers.max() + 1):
        rows = np.flatnonzero(speakers == speaker)
        texts = np.unique(table.get("text")[rows], return_inverse=True)[1]
        held_out[rows] = (texts if texts.any() else np.arange(len(rows))) % 3 == 1
    return held_out


def _pool(branch: Branch, features: Features, cells: np.ndarray, size: int, jobs: int | None) -> np.ndarray:
    """The sums of each cell's utterances."""
    stream, universal = features.stream(), branch.scorer.universal

    def work(rows: np.ndarray) -> np.ndarray:
        return pool(universal, *read_batch(stream, branch.standardiser, rows)[:2])

    shards = stream.shards()
    totals = np.zeros((size, universal.weights.size, universal.dims + 1), np.float32)
    for rows, sums in zip(
        shards, progress(map_shards(work, shards, jobs), len(shards), "adapting"), strict=True
    ):
        for cell, own in zip(cells[rows], sums, strict=True):
            totals[cell] += own
    return totals


def _parents(options: Utterances, shared_by: tuple[str, ...], shared: Utterances) -> np.ndarray:
    """Each speaker's option's row among the shared ones."""
    return (
        label_indices(options.keys(shared_by), shared.ids.tolist())
        if len(shared) > 1
        else np.zeros(len(options), int)
    )


def _speakers(
    first: Stage, by: tuple[str, ...], options: Utterances, sums: np.ndarray, table: Utterances
) -> Stage:
    shifts = first.model.branch.scorer.shifts[_parents(options, first.model.by, first.options)]
    shifts = adapt(shifts, sums, options.groups([SPEAKER])[1], _SPEAKER_RELEVANCE)
    if EMOTION in by:
        shifts = adapt(shifts, sums, np.arange(len(options)), _EMOTION_RELEVANCE)
    return _stage(first.model.branch, shifts, by, options, table)


def _stage(
    branch: Branch, shifts: np.ndarray, by: tuple[str, ...], options: Utterances, table: Utterances
) -> Stage:
    labels = tuple(options.ids)
    counts = np.bincount(label_indices(table.keys(by), labels), minlength=len(labels))
    return Stage(
        Model(by, labels, counts, (replace(branch, scorer=replace(branch.scorer, shifts=shifts)),)), options
    )
