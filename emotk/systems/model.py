"""What the recognisers of one label share: their classes, their calibration, and the top of their files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import h5py
import numpy as np

from emotk.errors import DataError, count, some
from emotk.evaluation.metrics import label_indices
from emotk.formats import container
from emotk.recogniser import Facts, Recogniser
from emotk.utterances import Utterances

_LEAST_SCALE = 1e-9


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Recogniser):
    """A GMM-HMM, a hybrid or a pooled model: everything needed to go from audio to a label."""

    system: ClassVar[str]  # its folder among the systems

    by: tuple[str, ...]
    labels: tuple[str, ...]
    counts: np.ndarray  # (L,) training utterances of each class
    scale: float = 1.0  # calibration: probabilities are the softmax of scale x activation
    facts: Mapping[str, Any] = field(default_factory=dict)  # from training: numbers, and lists of numbers
    source: str = "the model"

    @property
    def class_counts(self) -> np.ndarray:
        return self.counts

    def classes_of(self, utterances: Utterances) -> np.ndarray:
        """Each utterance's index among the labels."""
        names, index = utterances.groups(self.by)
        if strangers := sorted(set(names) - set(self.labels)):
            raise DataError(
                f"{utterances.source} has {','.join(self.by)} {some(strangers)}, "
                f"but {self.source} knows only {some(self.labels)}."
            )
        return label_indices(np.array(names, object), self.labels)[index]

    def describe(self) -> Facts:
        classes = (f"{label} ({number})" for label, number in zip(self.labels, self.counts, strict=True))
        yield ",".join(self.by), f"{count(len(self.labels), 'class')}: {some(classes)}"
        yield from self.describe_parts()
        yield "calibration", f"probabilities are softmax({self.scale:.3g} x activation)"
        yield from describe_training(self.facts)

    def describe_parts(self) -> Facts:
        yield from ()

    def write(self, group: h5py.Group) -> None:
        group.attrs.update(
            recogniser=self.system, by=json.dumps(self.by), scale=self.scale, facts=json.dumps(self.facts)
        )
        container.write_texts(group, "labels", self.labels)
        group["counts"] = self.counts


def read_model_fields(group: h5py.Group, source: str) -> dict[str, Any]:
    """The arguments of `Model`, from what its `write` stored."""
    labels = tuple(container.texts(group, "labels"))
    if not labels or len(set(labels)) < len(labels):
        raise ValueError("it has no labels, or has one twice")
    return {
        "by": container.names_attribute(group, "by"),
        "labels": labels,
        "counts": container.numbers(group, "counts", len(labels), dtype=np.int64),
        "scale": container.number_attribute(group, "scale", _LEAST_SCALE),
        "facts": read_training_facts(group),
        "source": source,
    }


def read_training_facts(group: h5py.Group) -> dict[str, Any]:
    facts = container.facts_attribute(group, "facts", {"valid_uar": float})
    types = {name: list[float] if isinstance(value, list) else float for name, value in facts.items()}
    return container.facts_attribute(group, "facts", types)


def describe_training(facts: Mapping[str, Any]) -> Facts:
    for name, value in facts.items():
        if not isinstance(value, list):
            yield name.replace("_", " "), f"{value:.4g}"
        elif value:
            yield name.replace("_", " "), f"{value[0]:.4f} to {value[-1]:.4f} over {len(value)}"
