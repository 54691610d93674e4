"""A speaker recogniser: stages that decide gender, emotion and speaker."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from emotk.errors import DataError, count
from emotk.evaluation.metrics import label_indices
from emotk.features.frontend import FrontEnd
from emotk.systems.gmm_hmm.model import Model
from emotk.utterances import Utterances

COLUMNS = GENDER, EMOTION, SPEAKER = "gender", "emotion", "speaker"


@dataclass(frozen=True, eq=False)
class Stage:
    """`options` has a row for each answer that the stage can give. Its id is the class of the model that scores it.

    Several rows share a class where a speaker's pooled model stands in for the emotions that he or she lacks.
    """

    model: Model
    options: Utterances

    def join(self, other: "Stage") -> "Stage":
        return Stage(self.model.join(other.model), Utterances.concatenate([self.options, other.options]))


class Route(NamedTuple):
    """The options that one outcome of the earlier stages leads to, and a model of those alone, in order."""

    options: np.ndarray
    model: Model


class Step(NamedTuple):
    """A stage as identification meets it."""

    model: Model
    codes: Mapping[str, np.ndarray]  # for each column that it has, the options' indices in Cascade.names
    given: tuple[str, ...]  # the columns that earlier stages have decided
    routes: tuple[Route, ...]


@dataclass(frozen=True, eq=False)
class Cascade:
    """The paper's system passes each stage's decision on to the next.

    The default one sums over its last stage's options. Its first holds what new speakers are adapted from.
    """

    system: str
    stages: tuple[Stage, ...]
    settings: Mapping[str, Any]  # of training, which enrolment follows
    impostors: np.ndarray = field(default_factory=lambda: np.empty(0))  # strangers' matches, sorted
    rivals: int = 0  # how many speakers those strangers were matched against
    source: str = "the cascade"

    @property
    def soft(self) -> bool:
        return self.system == "default"

    @cached_property
    def names(self) -> dict[str, tuple[str, ...]]:
        """The genders, emotions and speakers that it can answer with."""
        options = self.stages[-1].options
        return {column: tuple(sorted(set(options[column]))) for column in COLUMNS if column in options}

    @property
    def front_ends(self) -> list[FrontEnd]:
        return list(dict.fromkeys(b.front_end for stage in self.stages for b in stage.model.branches))

    @cached_property
    def steps(self) -> list[Step]:
        steps, given = [], tuple[str, ...]()
        for stage in self.stages[-1:] if self.soft else self.stages:
            options, labels = stage.options, label_indices(stage.options.ids, stage.model.labels)
            codes = {c: label_indices(options[c], names) for c, names in self.names.items() if c in options}
            keys = options.keys(given) if given else options.get("")
            members = (np.flatnonzero(keys == key) for key in sorted(set(keys)))
            routes = tuple(Route(own, stage.model.take(labels[own])) for own in members)
            steps.append(Step(stage.model, codes, given, routes))
            given = stage.model.by
        return steps

    def with_speakers(self, stage: Stage) -> "Cascade":
        return replace(self, stages=(*self.stages[:-1], stage))

    def threshold(self, false_accept: float) -> float:
        """The match that a stranger exceeds at this rate. Each speaker enrolled since is one more chance to."""
        if not len(self.impostors):
            raise DataError(
                f"{self.source} was trained on too few speakers to know what a stranger scores.\n"
                "That takes four or more, and two of each gender."
            )
        share = self.rivals / len(self.names[SPEAKER])
        above = int((1 - (1 - false_accept) ** share) * (len(self.impostors) + 1))
        if not above:
            least = 1 - (1 - 1 / (len(self.impostors) + 1)) ** (1 / share)
            raise DataError(
                f"{self.source} had {count(len(self.impostors), 'trial')} to set a threshold by, "
                f"which is too few for a false-accept rate under {1.05 * least:.2g}."
            )
        return float(self.impostors[-above])
