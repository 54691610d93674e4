"""Features made ready for a model: standardised, screened, and for training grouped by class."""

import logging
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from emotk.compute.progress import progress
from emotk.compute.shards import Result, map_shards, offsets_of, runs
from emotk.dbn.device import open_device
from emotk.errors import DataError, count, some
from emotk.evaluation.metrics import label_indices
from emotk.evaluation.scores import NO_SPEECH, OK, TOO_SHORT
from emotk.features import speech
from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardise
from emotk.features.table import Features, Stream
from emotk.systems.gmm_hmm.model import Model
from emotk.utterances import CAUSE, Utterances

log = logging.getLogger(__name__)

CAUSES = {NO_SPEECH: "it is silent", TOO_SHORT: "it has too few frames for the HMM"}
_KEPT_BYTES = 512 << 20  # of blocks stay in memory between passes; the rest are read again


class Batch(NamedTuple):
    frames: np.ndarray
    offsets: np.ndarray
    silent: np.ndarray  # (U,) whether an utterance is nothing but digital silence
    steady: np.ndarray  # (U,) or steady noise, if that was asked


def read_batch(
    stream: Stream, standardiser: Standardiser, rows: np.ndarray, *, whole: bool = False, screen: bool = False
) -> Batch:
    """Unless the utterances must stay `whole`, digital silence is cut out of those that have anything else."""
    frames, offsets = stream.joined(rows)
    kept, counts = speech.sounding(frames, offsets, stream.front_end)
    lengths = np.diff(offsets)
    silent = (counts == 0) & (lengths > 0)
    if not whole and (counts < lengths)[~silent].any():
        frames = speech.compact(frames, kept | np.repeat(silent, lengths))
        offsets = offsets_of(np.where(silent, lengths, counts))
    steady = speech.steady(frames, offsets, stream.front_end) if screen else silent
    if not stream.normalised:
        standardise(frames, offsets, standardiser)
    return Batch(frames, offsets, silent, steady)


def audible(features: Features, jobs: int | None) -> Features:
    """Without the utterances that hold no speech, which are named."""
    stream = features.stream()

    def screen(rows: np.ndarray) -> np.ndarray:
        heard = speech.without_silence(*stream.joined(rows), stream.front_end)
        return speech.speechless(heard, stream.front_end)

    speechless = np.concatenate(list(map_shards(screen, stream.shards(), jobs)))
    account(features.utterances, np.where(speechless, NO_SPEECH, OK).astype(object))
    return features.take(np.flatnonzero(~speechless))


class Block(NamedTuple):
    """Some utterances of one class, end to end."""

    label: int
    rows: np.ndarray
    frames: np.ndarray
    offsets: np.ndarray


class Material:
    """Labelled features, as blocks in fixed shards. `status` says which utterances a pass could use."""

    def __init__(
        self, model: Model, features: Features, *, block_frames: int, keep: bool = False, whole: bool = False
    ) -> None:
        self.model = model
        self.utterances = features.utterances
        self.block_frames = block_frames
        self.whole = whole
        self.stream = model.stream_for(model.branch, features)
        self.classes = classes_of(model, features.utterances)
        self.status = np.full(len(features), OK, object)
        self._shortest = np.array([graph.shortest_path for graph in model.hmms.chains])
        self._shards = self.stream.shards()
        self._kept: dict[int, tuple[np.ndarray, list[Block]]] = {}
        self._last_kept = np.searchsorted(
            np.cumsum(self.stream.lengths) * self.stream.dims * 4, _KEPT_BYTES * keep
        )

    def map(self, work: Callable[[list[Block]], Result], title: str, jobs: int | None) -> Iterator[Result]:
        """`work` on each shard's blocks, in order."""

        def run(shard: int) -> tuple[np.ndarray, Result]:
            status, blocks = self._kept.get(shard) or self._blocks(shard)
            return status, work(blocks)

        results = progress(map_shards(run, range(len(self._shards)), jobs), len(self._shards), title)
        for rows, (status, result) in zip(self._shards, results, strict=True):
            self.status[rows] = status
            yield result

    def _blocks(self, shard: int) -> tuple[np.ndarray, list[Block]]:
        rows = self._shards[shard]
        frames, offsets, silent, _ = read_batch(
            self.stream, self.model.branch.standardiser, rows, whole=self.whole
        )
        lengths, blocks = np.diff(offsets), []
        status = np.select([silent, lengths < self._shortest[self.classes[rows]]], [NO_SPEECH, TOO_SHORT], OK)
        classes = np.where(status == OK, self.classes[rows], -1)
        for label in sorted(set(classes.tolist()) - {-1}):
            members = np.flatnonzero(classes == label)
            for run in runs(lengths[members], self.block_frames):
                own = members[run]
                joined = np.concatenate([frames[offsets[u] : offsets[u + 1]] for u in own])
                blocks.append(Block(label, rows[own], joined, offsets_of(lengths[own])))
        if rows[-1] < self._last_kept:
            self._kept[shard] = status, blocks
        return status, blocks

    @property
    def counts(self) -> np.ndarray:
        """(L,) usable utterances of each class."""
        return np.bincount(self.classes[self.status == OK], minlength=len(self.model.labels))

    def account(self) -> Utterances:
        """After a pass: names and returns the utterances left out, which must not be most of them."""
        return account(self.utterances, self.status)


def account(utterances: Utterances, status: np.ndarray) -> Utterances:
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
    elif device not in ("auto", "cpu") and not any(branch.front_end.encoder for branch in model.branches):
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
