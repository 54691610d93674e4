"""A recogniser that decides among some of another's classes, or gives them other names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from emotk import storage
from emotk.errors import UsageError, some
from emotk.evaluation.classes import renamed, restricted
from emotk.evaluation.panel import recounted
from emotk.evaluation.scores import Scores
from emotk.features.frontend import FrontEnd
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.label_map import LabelMap, MapRequest, hint
from emotk.recogniser import Facts, RatingPredictor, Recogniser
from emotk.spelling import plain_number
from emotk.utterances import Utterances

Classes = str | Sequence[str] | None


def restrict(model: Recogniser | PathLike, classes: Classes = None, *, map: MapRequest = None) -> Recogniser:
    """Make a recogniser decide among some of its classes, or give them other names.

    Parameters
    ----------
    model
        Any recogniser of classes, or its file.
    classes
        Two or more of its labels, as a list or as ``"anger,neutral"``. With `map`, these are the new names.
    map
        New names for its labels, as in ``{"anger": "negative", "sadness": "negative", "fear": None}``. Labels with
        the same new name become one class, and None drops a class.

    Returns
    -------
    Recogniser
        For `decode`, `timeline` and `predict`. Its probabilities add up to one. It cannot be saved.
    """
    recogniser = model if isinstance(model, Recogniser) else storage.load_as(model, "model", "cascade")
    label_map = LabelMap.of(map)
    label_map.check_matches(recogniser.labels, recogniser.source)
    return with_classes(recogniser, classes, label_map)


def with_classes(recogniser: Recogniser, classes: Classes, label_map: LabelMap) -> Recogniser:
    """The same, where the map may also name labels that only the data has."""
    if classes is None and not label_map:
        return recogniser
    if isinstance(recogniser, RatingPredictor):
        raise UsageError(
            f"{recogniser.source} predicts numbers, so it has no classes to choose or to rename."
        )
    names = {label: label_map.renamed(label) for label in recogniser.labels if not label_map.drops(label)}
    if classes is not None:
        chosen = _chosen(classes, list(names.values()), recogniser.source)
        names = {label: name for label, name in names.items() if name in chosen}
    if len(left := set(names.values())) < 2:
        raise UsageError(f"A decision needs two classes or more, but that leaves {some(left) or 'none'}.")
    return Restricted(recogniser, names)


def _chosen(classes: str | Sequence[str], labels: Sequence[str], source: str) -> set[str]:
    if not isinstance(classes, Iterable):
        raise UsageError(f"Give the classes as a list, or as text such as 'anger,neutral'; not {classes!r}.")
    spellings = {plain_number(label): label for label in labels}
    chosen = set()
    for name in classes.split(",") if isinstance(classes, str) else classes:
        name = str(name).strip()
        if plain_number(name) not in spellings:
            raise UsageError(f"{source} has no class {name!r}. {hint(name, labels)}")
        chosen.add(spellings[plain_number(name)])
    return chosen


@dataclass(eq=False, repr=False)
class Restricted(Recogniser):
    """It reads and condenses features exactly as the recogniser inside it does."""

    inner: Recogniser
    names: dict[str, str]  # for each of the inner one's labels that is kept, the name that it is given

    def __post_init__(self) -> None:
        self.labels = tuple(dict.fromkeys(self.names.values()))
        self.by = self.inner.by
        self.source = self.inner.source
        self.windowing = self.inner.windowing
        self.centres_groups = self.inner.centres_groups

    def score(self, batch: Features) -> Scores:
        return self._converted(self.inner.score(batch))

    def undecided(self, utterances: Utterances, status: np.ndarray) -> Scores:
        return self._converted(self.inner.undecided(utterances, status))

    def _converted(self, scores: Scores) -> Scores:
        if len(self.names) < len(self.inner.labels):
            scores = restricted(scores, list(self.names), self.labels)
        return renamed(scores, list(self.names.values()))

    @cached_property
    def class_counts(self) -> np.ndarray:
        counts = dict(zip(self.inner.labels, self.inner.class_counts, strict=True))
        return np.array(
            [sum(counts[old] for old, new in self.names.items() if new == label) for label in self.labels]
        )

    @property
    def front_ends(self) -> Sequence[FrontEnd]:
        return self.inner.front_ends

    @property
    def fewest_frames(self) -> int:
        return self.inner.fewest_frames

    @property
    def title(self) -> str:
        return self.inner.title

    @property
    def whole(self) -> bool:
        return self.inner.whole

    @property
    def normalised_by(self) -> str:
        return self.inner.normalised_by

    def select_streams(self, features: Features) -> Features:
        return self.inner.select_streams(features)

    def condense(self, batch: Features) -> Features:
        return self.inner.condense(batch)

    def take_in(self, batch: Features) -> Features:
        return self.inner.take_in(batch)

    def with_alpha(self, alpha: float) -> Self:
        return replace(self, inner=self.inner.with_alpha(alpha))

    def on(self, device: str) -> Self:
        return replace(self, inner=self.inner.on(device))

    def with_references(self, table: Utterances) -> Utterances:
        renames = LabelMap({old: new for old, new in self.names.items() if old != new})
        return recounted(self.inner.with_references(table), self.by[0], renames)

    def remarks(self, scores: Scores) -> Iterator[str]:
        return self.inner.remarks(scores)

    def describe(self) -> Facts:
        yield from self.inner.describe()
        yield "deciding among", some(self.labels)
