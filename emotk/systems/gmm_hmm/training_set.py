"""Labelled features made ready for a set of HMMs: screened, standardised, and grouped by class."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from emotk.compute.progress import map_with_progress
from emotk.compute.shards import Result, offsets_of, runs
from emotk.data.screening import judge, marked, report_left_out
from emotk.evaluation.scores import OK
from emotk.features.normalisation import standardised
from emotk.features.table import Features
from emotk.systems.gmm_hmm.model import HmmModel
from emotk.utterances import Utterances

_KEPT_BYTES = 512 << 20  # of blocks stay in memory between passes; the rest are read again


class Block(NamedTuple):
    """Some utterances of one class, end to end."""

    label: int
    rows: np.ndarray
    frames: np.ndarray
    offsets: np.ndarray


class TrainingSet:
    """Blocks in fixed shards. After a pass, `status` says which utterances it could use.

    With `keep`, blocks stay in memory for the next pass. `whole` utterances keep their digital silence.
    """

    def __init__(
        self,
        model: HmmModel,
        features: Features,
        *,
        block_frames: int,
        keep: bool = False,
        whole: bool = False,
    ) -> None:
        self.model, self.utterances = model, features.utterances
        self.block_frames, self.whole = block_frames, whole
        self.stream = model.stream_for(model.branch, features)
        self.classes = model.classes_of(features.utterances)
        self.status = np.full(len(features), OK, object)
        self._fewest_frames = np.array([graph.shortest_path for graph in model.hmms.chains])[self.classes]
        self._shards = self.stream.shards()
        self._kept: dict[int, tuple[np.ndarray, list[Block]]] = {}
        sizes = np.cumsum(self.stream.lengths) * self.stream.dims * 4
        self._rows_kept = np.searchsorted(sizes, _KEPT_BYTES) if keep else 0

    def map(self, work: Callable[[list[Block]], Result], title: str, jobs: int | None) -> Iterator[Result]:
        """`work` on each shard's blocks, in order."""

        def run(shard: int) -> tuple[np.ndarray, Result]:
            status, blocks = self._kept.get(shard) or self._blocks(shard)
            return status, work(blocks)

        results = map_with_progress(run, range(len(self._shards)), jobs, title)
        for rows, (status, result) in zip(self._shards, results, strict=True):
            self.status[rows] = status
            yield result

    @property
    def counts(self) -> np.ndarray:
        """(L,) usable utterances of each class."""
        return np.bincount(self.classes[self.status == OK], minlength=len(self.model.labels))

    def report(self) -> Utterances:
        """After a pass: names and returns the utterances left out."""
        usable = self.status == OK
        skipped = marked(self.utterances.take(~usable), self.status[~usable])
        report_left_out(skipped, usable.sum(), self.utterances.source)
        return skipped

    def _blocks(self, shard: int) -> tuple[np.ndarray, list[Block]]:
        rows = self._shards[shard]
        (stream,), status = judge(
            [self.stream.take(rows)], self._fewest_frames[rows], whole=self.whole, keep_noise=True
        )
        usable = np.flatnonzero(status == OK)
        order = usable[np.argsort(self.classes[rows[usable]], kind="stable")]
        frames, offsets = standardised(stream, self.model.branch.standardiser, order)
        classes, lengths = self.classes[rows[order]], stream.lengths[order]
        blocks = []
        for label in np.unique(classes).tolist():
            members = np.flatnonzero(classes == label)
            for run in runs(lengths[members], self.block_frames):
                chosen = members[run]
                span = slice(offsets[chosen[0]], offsets[chosen[-1] + 1])
                blocks.append(Block(label, rows[order[chosen]], frames[span], offsets_of(lengths[chosen])))
        if rows[-1] < self._rows_kept:
            self._kept[shard] = status, blocks
        return status, blocks
