"""A model: everything needed to go from audio to a label."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from emotk.errors import DataError
from emotk.features.frontend import FrontEnd
from emotk.features.moments import Standardiser
from emotk.features.table import Features, Stream
from emotk.gmm.mixtures import Mixtures
from emotk.models.hmmset import HmmSet
from emotk.models.streams import find_stream


@dataclass(frozen=True, eq=False)
class Branch:
    """A scorer with the features that it reads, and its weight among the model's branches."""

    front_end: FrontEnd
    standardiser: Standardiser
    scorer: HmmSet[Any]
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
    def gaussian_hmms(self) -> HmmSet[Mixtures]:
        if not isinstance(self.branch.scorer.emission, Mixtures):
            raise DataError(f"{self.source} has no Gaussians. Pass a model from emo-hinit or emo-herest.")
        return self.branch.scorer

    def with_scorer(self, scorer: HmmSet[Any], **changes: Any) -> "Model":
        return replace(self, branches=(replace(self.branch, scorer=scorer),), **changes)

    def stream_for(self, branch: Branch, features: Features) -> Stream:
        return find_stream(features, branch.front_end, branch.standardiser, self.source)
