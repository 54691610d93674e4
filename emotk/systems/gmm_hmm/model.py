"""A model: everything needed to go from audio to a label."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emotk.data.streams import find_stream
from emotk.errors import DataError, UsageError
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import Features, Stream
from emotk.gmm.mixtures import Mixtures
from emotk.systems.gmm_hmm.hmmset import HmmSet
from emotk.systems.hybrid.model import Hybrid


@dataclass(frozen=True, eq=False)
class Branch:
    """A scorer with the features that it reads, and its weight among the model's branches."""

    front_end: FrontEnd
    standardiser: Standardiser
    scorer: Any  # an HmmSet, Adapted or Pooled: all have score and ceiling, and the first two take and join
    weight: float = 1.0

    @property
    def dims(self) -> int:
        return len(self.standardiser.mean)


@dataclass(frozen=True, eq=False)
class Model:
    by: tuple[str, ...]  # the label columns that make the classes
    labels: tuple[str, ...]
    counts: np.ndarray  # (L,) training utterances of each class
    branches: tuple[Branch, ...]
    scale: float = 1.0  # calibration: probabilities are the softmax of scale x activation
    facts: Mapping[str, Any] = field(default_factory=dict)  # from training, as JSON values
    source: str = "the model"

    @property
    def branch(self) -> Branch:
        """The only branch, for steps that work on one set of HMMs."""
        if len(self.branches) != 1:
            raise DataError(f"{self.source} fuses {len(self.branches)} scorers, and this step takes one.")
        return self.branches[0]

    @property
    def weights(self) -> np.ndarray:
        return np.array([branch.weight for branch in self.branches])

    @property
    def hmms(self) -> HmmSet[Any]:
        if not isinstance(self.branch.scorer, HmmSet):
            raise DataError(f"{self.source} has no HMMs. Pass a model from emo-hinit or emo-herest.")
        return self.branch.scorer

    @property
    def gaussian_hmms(self) -> HmmSet[Mixtures]:
        if not isinstance(self.hmms.emission, Mixtures):
            raise DataError(f"{self.source} has no Gaussians. Pass a model from emo-hinit or emo-herest.")
        return self.branch.scorer

    def with_scorer(self, scorer: HmmSet[Any], **changes: Any) -> "Model":
        return replace(self, branches=(replace(self.branch, scorer=scorer),), **changes)

    @property
    def has_network(self) -> bool:
        return any(_is_hybrid(branch) for branch in self.branches)

    def on(self, device: str) -> "Model":
        """With its networks on this device."""
        branches = (
            replace(b, scorer=replace(b.scorer, emission=b.scorer.emission.on(device)))
            if _is_hybrid(b)
            else b
            for b in self.branches
        )
        return replace(self, branches=tuple(branches))

    def with_alpha(self, alpha: float) -> "Model":
        """Shahin's equation 1: an SPHMM's acoustic branch weighs 1 - alpha, and its prosodic one alpha."""
        if len(self.branches) != 2 or not 0 <= alpha <= 1:
            raise UsageError(
                f"Alpha is 0 to 1, and needs a model from emo-sphmm; not {alpha:g} for {self.source}."
            )
        acoustic, prosodic = self.branches
        return replace(self, branches=(replace(acoustic, weight=1 - alpha), replace(prosodic, weight=alpha)))

    def take(self, labels: np.ndarray) -> "Model":
        """Only these classes, in this order."""
        branches = tuple(replace(branch, scorer=branch.scorer.take(labels)) for branch in self.branches)
        return replace(
            self, labels=tuple(self.labels[n] for n in labels), counts=self.counts[labels], branches=branches
        )

    def join(self, other: "Model") -> "Model":
        """With the classes of another model, which has the same front ends and standardisers."""
        pairs = zip(self.branches, other.branches, strict=True)
        branches = tuple(replace(ours, scorer=ours.scorer.join(theirs.scorer)) for ours, theirs in pairs)
        counts = np.concatenate([self.counts, other.counts])
        return replace(self, labels=self.labels + other.labels, counts=counts, branches=branches)

    def stream_for(self, branch: Branch, features: Features) -> Stream:
        return find_stream(features, branch.front_end, branch.standardiser, self.source)


def _is_hybrid(branch: Branch) -> bool:
    return isinstance(getattr(branch.scorer, "emission", None), Hybrid)
