"""The pooled model of numbers, such as arousal and valence."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import h5py
import numpy as np

from emotk.errors import count
from emotk.evaluation.answers import OK
from emotk.evaluation.ratings import Ratings
from emotk.features.table import Features
from emotk.formats import container
from emotk.recogniser import Facts, RatingPredictor
from emotk.systems.model import describe_training, read_training_facts
from emotk.systems.pooled.confidence import Confidence, Cues
from emotk.systems.pooled.model import Pooled
from emotk.systems.pooled.scales import HANDICAPS, Evidence, Scale, handicaps_of
from emotk.systems.pooled.windows import joined
from emotk.utterances import Utterances

_SCALE_ARRAYS = {
    "bounds": 2,
    "usual": 2,
    "slopes": 2,
    "fading": HANDICAPS,
    "offsets": 1 + HANDICAPS,
    "log_widths": 3 + HANDICAPS,
    "reach": 2,
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RatingModel(Pooled[Ratings], RatingPredictor):
    """Everything needed to go from audio to a number and its interval, for each of its `targets`."""

    by: tuple[str, ...]
    counts: np.ndarray  # (T,) training utterances that were rated for each target
    scales: tuple[Scale, ...]
    # Only for how familiar audio is, since the scales allow for shortness and noise.
    confidence: Confidence = field()
    facts: Mapping[str, Any] = field(default_factory=dict)  # numbers from training
    source: str = "the model"

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the head's outputs."""
        return self.targets

    def with_references(self, table: Utterances) -> Utterances:
        panel = self.panel and self.panel.within(table)
        return panel.with_mean(table, self.by[0]) if panel else table

    def score(self, batch: Features) -> Ratings:
        utterances, outputs, cues = self.head_outputs(batch)
        assert cues is not None
        evidence = evidence_for_targets(outputs, cues, self.confidence)
        rated = [scale.rate(each) for scale, each in zip(self.scales, evidence, strict=True)]
        predicted, low, high = np.stack(rated, axis=-1)
        ratings = Ratings(utterances, self.targets, np.full(len(batch), OK, object), predicted, low, high)
        return joined(ratings)

    def describe(self) -> Facts:
        for name, scale, rated in zip(self.targets, self.scales, self.counts, strict=True):
            least, greatest = scale.bounds
            yield (
                name,
                f"a number from {least:.4g} to {greatest:.4g}, learnt from {count(rated, 'utterance')}",
            )
        yield from self.describe_parts()
        yield from describe_training(self.facts)

    def write(self, group: h5py.Group) -> None:
        group.attrs.update(recogniser="pooled", by=json.dumps(self.by), facts=json.dumps(self.facts))
        group["counts"] = self.counts
        for number, scale in enumerate(self.scales):
            group.create_group(f"scales/{number}").update(asdict(scale))
        self.write_parts(group)


def evidence_for_targets(outputs: np.ndarray, cues: Cues, confidence: Confidence) -> list[Evidence]:
    """From a head's (U, T) outputs."""
    handicaps, familiarity = handicaps_of(cues, confidence.longest), confidence.familiarity(cues)
    return [Evidence(column, handicaps, familiarity) for column in outputs.T]


def read_rating_fields(group: h5py.Group, source: str) -> dict[str, Any]:
    """The arguments of `RatingModel`, apart from those of `Pooled`."""
    targets = container.names_attribute(group, "by")
    if len(set(targets)) < len(targets):
        raise ValueError("it has a target twice")
    return {
        "by": targets,
        "counts": container.numbers(group, "counts", len(targets), dtype=np.int64),
        "scales": tuple(_read_scale(group[f"scales/{number}"]) for number in range(len(targets))),
        "facts": read_training_facts(group),
        "source": source,
    }


def _read_scale(group: h5py.Group) -> Scale:
    arrays = {name: container.numbers(group, name, size) for name, size in _SCALE_ARRAYS.items()}
    if any(arrays[name][0] > arrays[name][1] for name in ("bounds", "usual", "reach")):
        raise ValueError(f"{group.name} has an interval that ends before it begins")
    return Scale(
        mean=float(container.numbers(group, "mean")),
        deviation=float(container.positive(group, "deviation")),
        stretch=float(container.positive(group, "stretch")),
        **arrays,
    )
