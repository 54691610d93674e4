"""Forced alignment."""

import numpy as np

from emotk.compute.shards import Joined, offsets_of
from emotk.features.alignment import Alignment
from emotk.features.table import Features
from emotk.hmm.viterbi import Paths
from emotk.systems.gmm_hmm.model import Model
from emotk.systems.gmm_hmm.training_set import Block, Material, placed
from emotk.utterances import Utterances

_BLOCK_FRAMES = 8192


def align(model: Model, features: Features, *, device: str = "auto", jobs: int | None = None) -> Alignment:
    """The best path of each utterance through the HMM of its own class."""
    hmms = placed(model, device).hmms
    material = Material(model, features, block_frames=_BLOCK_FRAMES, whole=True)

    def search(blocks: list[Block]) -> list[tuple[np.ndarray, np.ndarray, Paths]]:
        return [(b.rows, b.offsets, hmms.align(b.label, b.frames, b.offsets)) for b in blocks]

    paths, totals = dict[int, np.ndarray](), np.empty(len(features))
    for shard in material.map(search, "aligning", jobs):
        for rows, offsets, found in shard:
            totals[rows] = found.log_likelihoods
            paths.update(zip(rows.tolist(), Joined(found.states, offsets).pieces(), strict=True))
    skipped = material.account()
    rows = np.array(sorted(paths))
    return Alignment(
        features.utterances.take(rows),
        np.concatenate([paths[row] for row in rows.tolist()]),
        offsets_of(material.stream.lengths[rows]),
        totals[rows],
        hmms.state_names(model.labels),
        material.stream.front_end.period,
        Utterances.concatenate([features.skipped, skipped]),
    )
