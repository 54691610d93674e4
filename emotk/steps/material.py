"""Features made ready for a model: standardised, screened, and for training grouped by class."""

import logging
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from emotk.compute.device import open_device
from emotk.compute.progress import progress
from emotk.compute.shards import Result, map_shards, offsets_of, runs
from emotk.errors import DataError, count, some
from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardise
from emotk.features.table import Features, Stream
from emotk.models.model import Model
from emotk.scores.metrics import label_indices
from emotk.scores.table import NO_SPEECH, OK, TOO_SHORT
from emotk.utterances import CAUSE, Utterances

log = logging.getLogger(__name__)

CAUSES = {NO_SPEECH: "it is digital silence", TOO_SHORT: "it has too few frames for the HMM"}
_KEPT_BYTES = 512 << 20  # of blocks stay in memory between passes; the rest are read again


class Batch(NamedTuple):
    frames: np.ndarray
    offsets: np.ndarray
    silent: np.ndarray  # (U,) whether all of an utterance's frames are the same


def read_batch(stream: Stream, standardiser: Standardiser, rows: np.ndarray) -> Batch:
    frames, offsets = stream.read(rows), offsets_of(stream.lengths[rows])
    silent = _silent(frames, offsets)
    if not stream.normalised:
        standardise(frames, offsets, standardiser)
    return Batch(frames, offsets, silent)


def _silent(frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    silent = np.diff(offsets) > 1
    first, stop = offsets[:-1][silent], offsets[1:][silent]
    silent[silent] = (frames[first] == frames[(first + stop) // 2]).all(axis=1)
    for u in np.flatnonzero(silent):
        silent[u] = (frames[offsets[u] : offsets[u + 1]] == frames[offsets[u]]).all()
    return silent


def audible(features: Features, jobs: int | None) -> Features:
    """Without the digital silence, which is named."""
    stream = features.stream()
    shards = map_shards(
        lambda rows: _silent(stream.read(rows), offsets_of(stream.lengths[rows])), stream.shards(), jobs
    )
    silent = np.concatenate(list(shards))
    _account(features.utterances, np.where(silent, NO_SPEECH, OK).astype(object))
    return features.take(np.flatnonzero(~silent))


class Block(NamedTuple):
    """Some utterances of one class, end to end."""

    label: int
    rows: np.ndarray
    frames: np.ndarray
    offsets: np.ndarray


class Material:
    """Labelled features, as blocks in fixed shards. `status` says which utterances a pass could use."""

    def __init__(self, model: Model, features: Features, *, block_frames: int, keep: bool = False) -> None:
        self.model, self.utterances, self.block_frames = model, features.utterances, block_frames
        self.stream = model.stream_for(model.branch, features)
        self.classes = classes_of(model, features.utterances)
        shortest = np.array([graph.shortest_path for graph in model.hmms.chains])
        self.status = np.where(self.stream.lengths < shortest[self.classes], TOO_SHORT, OK).astype(object)
        self._shards = self.stream.shards()
        self._kept: dict[int, list[Block]] = {}
        self._last_kept = np.searchsorted(
            np.cumsum(self.stream.lengths) * self.stream.dims * 4, _KEPT_BYTES * keep
        )

    def map(self, work: Callable[[list[Block]], Result], title: str, jobs: int | None) -> Iterator[Result]:
        """`work` on each shard's blocks, in order."""
        results = map_shards(lambda shard: work(self._blocks(shard)), range(len(self._shards)), jobs)
        return iter(progress(results, len(self._shards), title))

    def _blocks(self, shard: int) -> list[Block]:
        if shard in self._kept:
            return self._kept[shard]
        rows = self._shards[shard]
        frames, offsets, silent = read_batch(self.stream, self.model.branch.standardiser, rows)
        self.status[rows[silent]] = NO_SPEECH
        classes, lengths = np.where(self.status[rows] == OK, self.classes[rows], -1), np.diff(offsets)
        blocks = []
        for label in sorted(set(classes.tolist()) - {-1}):
            members = np.flatnonzero(classes == label)
            for run in runs(lengths[members], self.block_frames):
                own = members[run]
                joined = np.concatenate([frames[offsets[u] : offsets[u + 1]] for u in own])
                blocks.append(Block(label, rows[own], joined, offsets_of(lengths[own])))
        if rows[-1] < self._last_kept:
            self._kept[shard] = blocks
        return blocks

    @property
    def counts(self) -> np.ndarray:
        """(L,) usable utterances of each class."""
        return np.bincount(self.classes[self.status == OK], minlength=len(self.model.labels))

    def account(self) -> Utterances:
        """After a pass: names and returns the utterances left out, which must not be most of them."""
        return _account(self.utterances, self.status)


def _account(utterances: Utterances, status: np.ndarray) -> Utterances:
    bad = status != OK
    skipped = utterances.take(bad).skipped(status[bad], map(CAUSES.get, status[bad]))
    summary = f"{len(skipped)} of {count(len(bad), 'utterance')} in {utterances.source}:"
    summary += "".join(
        f"\n  {name}: {cause}" for name, cause in zip(skipped.ids, skipped[CAUSE], strict=True)
    )
    if 2 * len(skipped) > len(bad):
        raise DataError(f"Cannot use {summary}")
    if len(skipped):
        log.warning("Left out %s", summary)
    return skipped


def placed(model: Model, device: str) -> Model:
    """The model on a device, which is checked and logged if the model has any use for it."""
    if model.has_network:
        log.info("scoring on %s", open_device(device, 1).name)
    elif device not in ("auto", "cpu"):
        log.info("%s is for networks, so %s runs on the CPU", open_device(device, 1).name, model.source)
    return model.on(device)


def classes_of(model: Model, utterances: Utterances) -> np.ndarray:
    """Each utterance's index among the model's labels."""
    names, index = utterances.groups(model.by)
    if strangers := sorted(set(names) - set(model.labels)):
        raise DataError(
            f"{utterances.source} has {','.join(model.by)} {some(strangers)}, "
            f"but {model.source} knows only {some(model.labels)}."
        )
    return label_indices(np.array(names, object), model.labels)[index]
