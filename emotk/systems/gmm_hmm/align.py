"""Forced alignment."""

import numpy as np

from emotk.compute.shards import Joined, offsets_of
from emotk.data.corpus import Data, features_of
from emotk.features.alignment import Alignment
from emotk.formats.files import PathLike
from emotk.hmm.viterbi import Paths
from emotk.systems.gmm_hmm.model import hmm_model
from emotk.systems.gmm_hmm.training_set import Block, TrainingSet
from emotk.systems.model import Model
from emotk.utterances import Utterances

_BLOCK_FRAMES = 8192


def align(
    model: Model | PathLike, features: Data, *, device: str = "auto", jobs: int | None = None
) -> Alignment:
    """Find each frame's state, on the best path through the HMM of its utterance's class.

    Parameters
    ----------
    model
        A GMM-HMM or a hybrid, or its file.
    features
        With the model's label columns, or their file.
    device
        Where a hybrid's network runs.
    jobs
        Threads; by default, all cores.

    Returns
    -------
    Alignment
        ``alignment[id]`` is an utterance's states. Those that cannot be aligned are in ``skipped``.
    """
    aligner, features = hmm_model(model).on(device), features_of(features)
    hmms = aligner.hmms
    training = TrainingSet(aligner, features, block_frames=_BLOCK_FRAMES, whole=True)

    def search(blocks: list[Block]) -> list[tuple[np.ndarray, np.ndarray, Paths]]:
        return [
            (block.rows, block.offsets, hmms.align(block.label, block.frames, block.offsets))
            for block in blocks
        ]

    states, log_likelihoods = dict[int, np.ndarray](), np.empty(len(features))
    for shard in training.map(search, "aligning", jobs):
        for rows, offsets, paths in shard:
            log_likelihoods[rows] = paths.log_likelihoods
            states.update(zip(rows.tolist(), Joined(paths.states, offsets).pieces(), strict=True))
    skipped = training.report()
    rows = np.array(sorted(states))
    return Alignment(
        features.utterances.take(rows),
        np.concatenate([states[row] for row in rows.tolist()]),
        offsets_of(training.stream.lengths[rows]),
        log_likelihoods[rows],
        hmms.state_names(aligner.labels),
        training.stream.front_end.period,
        Utterances.concatenate([features.skipped, skipped]),
    )
