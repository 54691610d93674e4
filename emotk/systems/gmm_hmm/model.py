"""A model made of HMMs: one set of them, or for a suprasegmental model an acoustic and a prosodic set."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import h5py
import numpy as np

from emotk import storage
from emotk.data.streams import describe_stream, find_stream
from emotk.errors import DataError, UsageError, some
from emotk.evaluation.scores import OK, Scores
from emotk.features.frontend import FrontEnd, name_streams
from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardised
from emotk.features.table import Features, Stream
from emotk.formats import container
from emotk.formats.files import PathLike
from emotk.gmm.mixtures import Mixtures
from emotk.recogniser import Facts
from emotk.systems.gmm_hmm import parts
from emotk.systems.gmm_hmm.hmmset import HmmSet
from emotk.systems.model import Model
from emotk.utterances import Utterances


@dataclass(frozen=True, eq=False)
class Branch:
    """A set of HMMs with the features that it reads, and its weight among the model's branches."""

    front_end: FrontEnd
    standardiser: Standardiser
    hmms: HmmSet[Any]
    weight: float = 1.0

    @property
    def dims(self) -> int:
        return self.standardiser.dims


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HmmModel(Model):
    """A class's activation is the log-likelihood per frame of its best path, as a weighted sum over the branches."""

    system: ClassVar[str] = "gmm_hmm"

    branches: tuple[Branch, ...]

    @property
    def branch(self) -> Branch:
        """The only branch, for steps that work on one set of HMMs."""
        if len(self.branches) != 1:
            raise DataError(
                f"{self.source} fuses {len(self.branches)} sets of HMMs, and this step takes one."
            )
        return self.branches[0]

    @property
    def hmms(self) -> HmmSet[Any]:
        return self.branch.hmms

    @property
    def gaussian_hmms(self) -> HmmSet[Mixtures]:
        if not isinstance(self.hmms.emission, Mixtures):
            raise DataError(f"{self.source} has no Gaussians. Pass a model from emo-hinit or emo-herest.")
        return self.hmms

    @property
    def weights(self) -> np.ndarray:
        return np.array([branch.weight for branch in self.branches])

    @property
    def normalised_by(self) -> str:
        return self.branches[0].standardiser.by

    @property
    def front_ends(self) -> list[FrontEnd]:
        return [branch.front_end for branch in self._branches_read]

    @property
    def _branches_read(self) -> list[Branch]:
        """The first is read even if its weight is zero, since its frames tell what is silence."""
        first, *others = self.branches
        return [first, *(branch for branch in others if branch.weight)]

    @property
    def fewest_frames(self) -> int:
        first = self.branches[0]
        return min(graph.shortest_path for graph in first.hmms.chains) if first.weight else 1

    def stream_for(self, branch: Branch, features: Features) -> Stream:
        return find_stream(features, branch.front_end, branch.standardiser, self.source)

    def select_streams(self, features: Features) -> Features:
        streams = {branch.front_end: self.stream_for(branch, features) for branch in self._branches_read}
        return replace(features, streams={name: streams[key] for name, key in name_streams(streams).items()})

    def score(self, batch: Features) -> Scores:
        scores = self.undecided(batch.utterances, np.full(len(batch), OK, object))
        for number, branch in enumerate(self.branches):
            if branch.weight:
                stream = self.stream_for(branch, batch)
                log_likelihoods = branch.hmms.score(*standardised(stream, branch.standardiser))
                scores.activations[:, number] = log_likelihoods / stream.lengths[:, None]
                scores.frames[:, number] = stream.lengths
        if (stuck := ~np.isfinite(scores.fused).any(axis=1)).any():
            raise DataError(
                f"No HMM of {self.source} has a path as long as {some(batch.utterances.ids[stuck], 5)}."
            )
        return scores.rescaled(self.scale)

    def undecided(self, utterances: Utterances, status: np.ndarray) -> Scores:
        size, branches, labels = len(utterances), len(self.branches), len(self.labels)
        return Scores(
            utterances,
            self.by,
            status,
            self.labels,
            activations=np.full((size, branches, labels), np.nan),
            frames=np.zeros((size, branches), np.int64),
            weights=self.weights,
            ceilings=np.array([branch.hmms.ceiling for branch in self.branches]),
            probabilities=np.full((size, labels), np.nan),
            valid_uar=self.facts.get("valid_uar", np.nan),
        )

    def with_hmms(self, hmms: HmmSet[Any], **changes: Any) -> Self:
        return replace(self, branches=(replace(self.branch, hmms=hmms),), **changes)

    def with_alpha(self, alpha: float) -> Self:
        """Shahin's equation 1: the acoustic branch weighs 1 - alpha, and the prosodic one alpha."""
        if len(self.branches) != 2:
            return super().with_alpha(alpha)
        if not 0 <= alpha <= 1:
            raise UsageError(f"Alpha is from 0 to 1, not {alpha:g}.")
        acoustic, prosodic = self.branches
        return replace(self, branches=(replace(acoustic, weight=1 - alpha), replace(prosodic, weight=alpha)))

    def take(self, labels: np.ndarray) -> Self:
        """Only these classes, in this order."""
        branches = tuple(replace(branch, hmms=branch.hmms.take(labels)) for branch in self.branches)
        return replace(
            self, labels=tuple(self.labels[n] for n in labels), counts=self.counts[labels], branches=branches
        )

    def join(self, other: "HmmModel") -> Self:
        """With the classes of another model, which has the same front ends and standardisers."""
        pairs = zip(self.branches, other.branches, strict=True)
        branches = tuple(replace(ours, hmms=ours.hmms.join(theirs.hmms)) for ours, theirs in pairs)
        counts = np.concatenate([self.counts, other.counts])
        return replace(self, labels=self.labels + other.labels, counts=counts, branches=branches)

    def describe_parts(self) -> Facts:
        for branch in self.branches:
            yield from describe_stream(branch.front_end, branch.standardiser)
            if len(self.branches) > 1:
                yield "  weight", f"{branch.weight:g}"
            yield "  HMMs", branch.hmms.describe()
            yield "  emissions", branch.hmms.emission.describe()

    def write(self, group: h5py.Group) -> None:
        super().write(group)
        for number, branch in enumerate(self.branches):
            place = group.create_group(f"branches/{number}")
            place.attrs["weight"] = branch.weight
            container.write_front_end(place, branch.front_end)
            container.write_standardiser(place, branch.standardiser)
            parts.write_graphs(place.create_group("hmms"), branch.hmms)
            self.write_emission(place["hmms"], branch.hmms.emission)

    def write_emission(self, group: h5py.Group, emission: Any) -> None:
        parts.write_mixtures(group.create_group("mixtures"), emission)


def hmm_model(model: Model | PathLike) -> HmmModel:
    """For the steps that need HMMs, as an object or as a file."""
    loaded = storage.load_as(model, "model")
    if not isinstance(loaded, HmmModel):
        raise DataError(f"{loaded.source} has no HMMs. Pass a model from emo-hinit or emo-herest.")
    return loaded
