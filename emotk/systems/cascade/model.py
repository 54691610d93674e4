"""What both speaker recognisers share: their answers, and the threshold that keeps strangers out."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import h5py
import numpy as np

from emotk.data.copies import Augmentation
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.detection import match_of
from emotk.evaluation.metrics import label_indices
from emotk.evaluation.scores import OK, UNKNOWN, Scores, softmax
from emotk.features.table import Features
from emotk.recogniser import Facts, Recogniser
from emotk.utterances import Utterances

GENDER, EMOTION, SPEAKER = "gender", "emotion", "speaker"
COLUMNS = GENDER, EMOTION, SPEAKER

MATCH = "match"
FEWEST_SPEAKERS = 4  # for one who is left out to be matched against enough others
STRANGER_TRIALS = 2000  # that set a threshold

# For each column that is decided, the (N, values) logits of its values. It may also have the (N,) MATCH.
Evidence = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cascade(Recogniser):
    """Names the speaker, and on the way the gender and the emotion.

    An *option* is an answer that a stage can give, such as female/anger/Ada. A table of options has a row for each,
    and as its id the class of the model that scores it.
    """

    kind: ClassVar[str] = "cascade"  # of its file
    system: ClassVar[str]  # "default" or "paper"
    strangers_need: ClassVar[str] = "four or more, and two of each gender"  # of the speakers in training

    settings: Mapping[str, Any]  # of training, which enrolment follows
    impostors: np.ndarray = field(default_factory=lambda: np.empty(0))  # strangers' matches, sorted
    rivals: int = 0  # how many speakers those strangers were matched against
    by: tuple[str, ...] = (SPEAKER,)
    source: str = "the cascade"
    # How it is asked to decide, which files do not record.
    threshold: float = -np.inf  # a match up to this is a stranger's
    force: Mapping[str, str] = field(
        default_factory=dict
    )  # columns confined to the "right" or "wrong" values

    @property
    @abstractmethod
    def options(self) -> Utterances:
        """Those of the last stage."""

    @property
    @abstractmethod
    def scale(self) -> float:
        """Of the speakers' logits to their activations."""

    @abstractmethod
    def evidence(self, batch: Features) -> Evidence: ...

    @abstractmethod
    def with_speakers(self, features: Features, jobs: int | None) -> Self:
        """With the speakers of these fully labelled features added."""

    @abstractmethod
    def describe_stages(self) -> Facts: ...

    @property
    def augmentation(self) -> Augmentation:
        """The copies that enrolment makes."""
        return Augmentation()

    @cached_property
    def names(self) -> dict[str, tuple[str, ...]]:
        """The genders, emotions and speakers that it can answer with."""
        options = self.options
        return {column: tuple(sorted(set(options[column]))) for column in COLUMNS if column in options}

    @cached_property
    def labels(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.names[SPEAKER]

    def score(self, batch: Features) -> Scores:
        return self._table(batch.utterances, np.full(len(batch), OK, object), self.evidence(batch))

    def undecided(self, utterances: Utterances, status: np.ndarray) -> Scores:
        nothing = {column: np.zeros((len(utterances), len(names))) for column, names in self.names.items()}
        return self._table(utterances, status.copy(), nothing)

    def forced(self, force: Mapping[str, str]) -> Self:
        if not set(force) <= set(self.names) or not set(force.values()) <= {"right", "wrong"}:
            raise UsageError(f"{self.source} can have these forced right or wrong: {some(self.names)}.")
        return replace(self, force=force)

    def rejecting(self, false_accept: float) -> Self:
        """With the threshold that a stranger exceeds at this rate."""
        if not 0 < false_accept < 1:
            raise UsageError(f"A false-accept rate lies between 0 and 1; not {false_accept}.")
        if not len(self.impostors):
            raise DataError(
                f"{self.source} was trained on too few speakers to know what a stranger scores.\n"
                f"That takes {self.strangers_need}."
            )
        # Each speaker enrolled since the trials is one more chance of a false accept.
        share, trials = self.rivals / len(self.labels), len(self.impostors)
        above = int((1 - (1 - false_accept) ** share) * (trials + 1))
        if not above:
            least = 1 - (1 - 1 / (trials + 1)) ** (1 / share)
            raise DataError(
                f"{self.source} had {count(trials, 'trial')} to set a threshold by, "
                f"which is too few for a false-accept rate under {1.05 * least:.2g}."
            )
        return replace(self, threshold=float(self.impostors[-above]))

    def codes(self, options: Utterances) -> dict[str, np.ndarray]:
        """For each column that the options have, their indices in `names`."""
        return {
            column: label_indices(options[column], names)
            for column, names in self.names.items()
            if column in options
        }

    def allowed(self, utterances: Utterances, codes: Mapping[str, np.ndarray]) -> np.ndarray:
        """(N, options) which of them agree with what is forced."""
        allowed = np.ones((len(utterances), len(next(iter(codes.values())))), bool)
        for column in self.force.keys() & codes.keys():
            right = label_indices(utterances[column], self.names[column])[:, None] == codes[column]
            allowed &= right if self.force[column] == "right" else ~right
        return allowed

    def check_allowed(self, utterances: Utterances, allowed: np.ndarray) -> None:
        if (stuck := ~allowed.any(axis=1)).any():
            forced = " and ".join(f"{way} {column}" for column, way in self.force.items())
            raise DataError(
                f"{self.source} has no model with the {forced} for {some(utterances.ids[stuck], 5)}."
            )

    def margin(self, column: str, logits: np.ndarray, codes: np.ndarray, combine: np.ufunc) -> np.ndarray:
        """From the (N, options) logits to those of one column's values."""
        order = np.argsort(codes, kind="stable")
        present, starts = np.unique(codes[order], return_index=True)
        margin = np.full((len(logits), len(self.names[column])), -np.inf)
        margin[:, present] = combine.reduceat(logits[:, order], starts, axis=1)
        return margin

    def _table(self, utterances: Utterances, status: np.ndarray, evidence: Evidence) -> Scores:
        heard, activations = status == OK, evidence[SPEAKER] / self.scale
        match = evidence[MATCH] if MATCH in evidence else match_of(activations)
        columns = dict[str, np.ndarray]()

        def shown(values: np.ndarray) -> np.ndarray:
            return np.where(heard, np.array([f"{value:.6f}" for value in values], object), "")

        for column in GENDER, EMOTION:
            predicted = confidence = np.full(len(utterances), "", object)
            if column in self.names:
                predicted = np.where(
                    heard, np.array(self.names[column], object)[evidence[column].argmax(axis=1)], ""
                )
                confidence = shown(softmax(evidence[column]).max(axis=1))
            columns |= {f"predicted_{column}": predicted, f"confidence_{column}": confidence}
        columns[MATCH] = shown(match)
        known = {"", *self.labels}
        speakers = utterances.get(SPEAKER)
        if not known.issuperset(speakers):
            speakers = utterances.speakers_spelt_as(self.labels)
        columns["reference"] = np.array([name if name in known else UNKNOWN for name in speakers], object)
        status[heard & (match <= self.threshold)] = UNKNOWN
        probabilities = softmax(evidence[SPEAKER])
        probabilities[status != OK] = activations[status != OK] = np.nan
        scores = Scores.of_probabilities(
            utterances.preceded_by(columns), ("reference",), self.labels, status, probabilities
        )
        return replace(scores, activations=activations[:, None])

    def describe(self) -> Facts:
        yield (
            "system",
            f"{self.system}; " + ", ".join(f"{name} {value}" for name, value in self.settings.items()),
        )
        for column, names in self.names.items():
            yield f"{column}s", f"{len(names):,}: {some(names)}"
        yield "strangers", f"thresholds come from {count(len(self.impostors), 'trial')}"
        yield from self.describe_stages()

    def write(self, group: h5py.Group) -> None:
        group.attrs.update(system=self.system, settings=json.dumps(self.settings), rivals=self.rivals)
        group["impostors"] = self.impostors
