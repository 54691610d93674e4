"""A corpus: whatever the user passed, gathered once, with the options for reading it."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from emotk import defaults
from emotk.data import joining
from emotk.data.audio import Signals
from emotk.data.copies import Augmentation
from emotk.data.inputs import gather
from emotk.data.parts import Part, relabelled, rows_of
from emotk.data.rates import CommonRate, common_rate
from emotk.data.recordings import table_of
from emotk.errors import DataError, UsageError, file_errors, some
from emotk.features.table import Features
from emotk.formats.files import PathLike, opened
from emotk.formats.manifest import with_span_ids
from emotk.label_map import LabelMap, MapRequest
from emotk.utterances import Utterances


@dataclass(frozen=True)
class Reading:
    """The options that commands share for getting from their inputs to features."""

    rate: int | str | None = None  # of new features: in Hz, "native", or None for the usual choice
    channel: int | str | None = None  # a number from 1, "mix" or "each"
    skip_bad: bool = False  # whether to go on past unreadable recordings
    norm: str | None = None  # the column within whose values features are normalised
    device: str = "auto"  # where encoders run
    jobs: int | None = None
    augmentation: Augmentation = field(default_factory=Augmentation)

    def __post_init__(self) -> None:
        if self.device not in defaults.DEVICES:
            raise UsageError(
                f"There is no device {self.device!r}. The choices are: {some(defaults.DEVICES)}."
            )
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs is a number of threads from 1, or None for all cores; not {self.jobs}.")


@dataclass(frozen=True, eq=False)
class Corpus:
    parts: tuple[Part, ...]  # all the audio files as one manifest, and each set of Signals or of features
    reading: Reading = field(default_factory=Reading)

    @classmethod
    def of(cls, data: "Data", reading: Reading | None = None) -> "Corpus":
        """Objects as they are, and whatever the paths among them hold."""
        return cls(tuple(_parts_of(data, as_corpora=False)), reading or Reading())

    @classmethod
    def joined(
        cls, data: "Data", reading: Reading, by: Sequence[str] = (defaults.BY,), map: MapRequest = None
    ) -> "Corpus":
        """One part, of what may be several corpora. If it is, every row names its own in the column `corpus`.

        `map` renames or drops labels in the columns `by`.
        """
        parts = relabelled(_parts_of(data, as_corpora=True), LabelMap.of(map), by)
        return cls((joining.joined(parts, by),), reading)

    def relabelled(self, label_map: LabelMap, by: Sequence[str], other_labels: Sequence[str]) -> "Corpus":
        """With labels renamed or dropped. The map may also name `other_labels`, such as a model's."""
        return replace(self, parts=tuple(relabelled(self.parts, label_map, by, other_labels)))

    @property
    def only(self) -> Part:
        """The one part, for work that takes all its utterances together."""
        if len(self.parts) > 1:
            raise DataError(
                "Give recordings and manifests, or one file of features; not both, nor several such files."
            )
        return self.parts[0]

    @cached_property
    def utterances(self) -> Utterances:
        """Every input's row, before anything is read. Features list the recordings that they skipped too."""
        return Utterances.concatenate([rows_of(part) for part in self.parts])

    @property
    def source(self) -> str:
        return self.utterances.source

    @cached_property
    def rate(self) -> CommonRate:
        """The rate at which to make new features."""
        if isinstance(part := self.only, Features):
            return CommonRate(part.stream().front_end.rate)
        return common_rate(part, self.reading.rate)


_Item = Corpus | Part | PathLike
Data = _Item | Sequence[_Item] | np.ndarray


def features_of(data: Data) -> Features:
    """For the steps that take one set of features, as an object or as a file."""
    if isinstance(data, str | os.PathLike):
        with file_errors(), opened(data) as source:
            data = gather([source], features_only=True)
    part = Corpus.of(data).only
    if not isinstance(part, Features):
        raise DataError(f"{table_of(part).source} is not one set of features. Make them with emo-featx.")
    return part


def _parts_of(data: Data, as_corpora: bool) -> list[Part]:
    items = list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    if isinstance(data, np.ndarray) and data.dtype.kind in "OU":  # such as manifest["path"]
        items = data.tolist()
    parts, paths = list[Part](), []
    for item in items:
        if isinstance(item, Corpus):
            parts += item.parts
        elif isinstance(item, Utterances):
            parts.append(with_span_ids(item))
        elif isinstance(item, Signals | Features):
            parts.append(item)
        elif isinstance(item, str | os.PathLike):
            paths.append(item)
        else:
            raise UsageError(
                f"Pass paths, a manifest or features, not {type(item).__name__}. "
                "Wrap arrays in Signals.of or Features.of."
            )
    with file_errors(), ExitStack() as stack:
        parts += gather([stack.enter_context(opened(path)) for path in paths], as_corpora=as_corpora)
    if not any(len(rows_of(part)) for part in parts):
        raise UsageError("There is no input. Pass paths, a manifest or features.")
    return parts
