"""State alignments: an utterance table whose frames are state numbers."""

from dataclasses import dataclass

import numpy as np

from emotk.errors import count
from emotk.utterances import NO_UTTERANCES, Utterances


@dataclass(frozen=True, eq=False)
class Alignment:
    """`alignment["03a01Fa"]` is that utterance's (T,) indices into `names`."""

    utterances: Utterances
    states: np.ndarray  # (all frames,)
    offsets: np.ndarray  # (N + 1,)
    log_likelihoods: np.ndarray  # (N,) of each best path
    names: tuple[str, ...]  # such as anger[1], for each of the model's emissions
    shift: float  # ms from one frame to the next
    skipped: Utterances = NO_UTTERANCES  # utterances that could not be aligned, and why

    def __len__(self) -> int:
        return len(self.utterances)

    def __repr__(self) -> str:
        return f"<Alignment of {count(len(self), 'utterance')} to {count(len(self.names), 'state')}>"

    def __getitem__(self, utterance: str) -> np.ndarray:
        row = self.utterances.row_of(utterance)
        return self.states[self.offsets[row] : self.offsets[row + 1]]
