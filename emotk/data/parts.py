"""The parts of a corpus: manifests, signals in memory and features. Each has a table with a row for every input."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emotk.data.audio import Signals
from emotk.data.recordings import Audio, table_of
from emotk.errors import DataError, some
from emotk.features.table import Features
from emotk.label_map import LabelMap
from emotk.utterances import Utterances

Part = Audio | Features


def rows_of(part: Part) -> Utterances:
    """Of features, the utterances and then the recordings that were skipped."""
    if not isinstance(part, Features):
        return table_of(part)
    return Utterances.concatenate([part.utterances, part.skipped]) if len(part.skipped) else part.utterances


def with_columns(part: Part, **columns: np.ndarray) -> Part:
    """With these columns, which have a cell for each of `rows_of`."""
    if isinstance(part, Utterances):
        return part.assign(**columns)
    if isinstance(part, Signals):
        return replace(part, utterances=part.utterances.assign(**columns))
    size = len(part)
    utterances = part.utterances.assign(**{name: cells[:size] for name, cells in columns.items()})
    skipped = part.skipped.assign(**{name: cells[size:] for name, cells in columns.items()})
    return replace(part, utterances=utterances, skipped=skipped)


def kept(part: Part, keep: np.ndarray) -> Part:
    """`keep` says of each of `rows_of` whether it stays."""
    if keep.all():
        return part
    if isinstance(part, Utterances):
        return part.take(keep)
    if isinstance(part, Signals):
        return Signals(
            part.utterances.take(keep), [part.arrays[row] for row in np.flatnonzero(keep).tolist()], part.rate
        )
    size = len(part)
    return replace(part.take(np.flatnonzero(keep[:size])), skipped=part.skipped.take(keep[size:]))


def relabelled(
    parts: Sequence[Part], label_map: LabelMap, columns: Sequence[str], other_labels: Sequence[str] = ()
) -> list[Part]:
    """With the labels in these columns renamed, and without the rows whose label is dropped.

    Every name in the map must be in some part, or among `other_labels`, such as a model's.
    """
    if not label_map:
        return list(parts)
    tables = [rows_of(part) for part in parts]
    labels = {label for table in tables for column in columns for label in table.get(column)}
    sources = some(dict.fromkeys(table.source for table in tables), 3)
    label_map.check_matches({*labels, *other_labels}, f"{sources} (column {','.join(columns)})")
    new_names = {label: label_map.renamed(label) for label in labels}
    changed = []
    for part, table in zip(parts, tables, strict=True):
        keep, renamed = np.ones(len(table), bool), {}
        for column in filter(table.__contains__, columns):
            cells = np.array([new_names[label] for label in table[column]], object)
            keep &= (cells != "") | (table[column] == "")
            renamed[table.stored_as(column)] = cells
        if keep.any():
            changed.append(kept(with_columns(part, **renamed), keep))
    if not changed:
        raise DataError(f"The map drops every utterance of {sources}.")
    return changed
