"""Several manifests or sets of features as one, with a column that names each row's corpus."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from emotk.compute.shards import offsets_of
from emotk.data.audio import Signals
from emotk.data.origins import corpus_names, file_titles, with_shared_speakers
from emotk.data.parts import Part, kept, rows_of, with_columns
from emotk.errors import DataError, count, some
from emotk.features.moments import Moments, Normalised
from emotk.features.table import Features, Stream
from emotk.speakers import CORPUS
from emotk.spelling import look_alike, number_key
from emotk.utterances import COPY_OF, LOCATION, Utterances

log = logging.getLogger(__name__)

_MOST_COMPARED = 200  # labels; more are names or codes, of which many are alike


def joined(parts: Sequence[Part], by: Sequence[str]) -> Part:
    """All the parts' rows. A recording counts once, and every row has an id of its own.

    `by` are the label columns, on which two rows for one recording must agree.
    """
    if len(parts) == 1:
        return parts[0]
    sources = [rows_of(part).source for part in parts]
    if len({type(part) for part in parts}) > 1:
        raise DataError(
            f"Of {some(sources, 3)}, some list recordings and some hold features or samples.\n"
            "Give manifests for all of them, or features for all of them."
        )
    named = [_with_corpus(part, name) for part, name in zip(parts, corpus_names(sources), strict=True)]
    declared = {corpus for part in parts for corpus in rows_of(part).corpora()}
    named = with_shared_speakers(named, declared)
    distinct = _with_distinct_ids(_without_repeats(named, by), file_titles(sources))
    whole = _concatenated([part for part in distinct if len(rows_of(part))])
    for column in by:
        _report_spellings(rows_of(whole), column)
    return whole


def _with_corpus(part: Part, name: str) -> Part:
    """A corpus that the table itself names is kept."""
    corpora = rows_of(part).corpora()
    return with_columns(part, **{CORPUS: np.where(corpora != "", corpora, name)})


def _without_repeats(parts: Sequence[Part], by: Sequence[str]) -> list[Part]:
    """A recording that several parts list stays in the first, so that it is never on both sides of a split."""
    earlier: dict[
        tuple[str, ...], tuple[str, list[str]]
    ] = {}  # by location: the first source, and its labels
    distinct = []
    for part in parts:
        table = rows_of(part)
        locations = list(zip(*map(table.get, LOCATION), strict=True))
        labels = [[number_key(cell) for cell in cells] for cells in zip(*map(table.get, by), strict=True)]
        repeated = np.array([location in earlier for location in locations], bool)
        for row in np.flatnonzero(repeated):
            source, first_labels = earlier[locations[row]]
            if first_labels != labels[row]:
                raise DataError(
                    f"{source} and {table.source} both list {table['path'][row]}, with different "
                    f"values of {','.join(by)}. Keep one of the rows."
                )
        if repeated.any():
            ids = table.ids[repeated & ~table.is_copy]
            log.warning(
                "%s: leaving out %s that an earlier input has too: %s",
                table.source,
                count(len(ids), "recording"),
                some(ids, 5),
            )
        for row in np.flatnonzero(~repeated & (table.get("path") != "")):
            earlier[locations[row]] = table.source, labels[row]
        distinct.append(kept(part, ~repeated))
    return distinct


def _with_distinct_ids(parts: Sequence[Part], titles: Sequence[str]) -> list[Part]:
    """An id that several parts use gets its part's title in front, as in emodb/001."""
    uses = Counter(name for part in parts for name in set(rows_of(part).source_ids))
    renamed = []
    for part, title in zip(parts, titles, strict=True):
        table = rows_of(part)
        prefixes = np.array([f"{title}/" if uses[name] > 1 else "" for name in table.source_ids], object)
        columns = {"id": prefixes + table.ids}
        if COPY_OF in table:
            columns[COPY_OF] = np.where(table.is_copy, prefixes + table[COPY_OF], "")
        renamed.append(with_columns(part, **columns))
    return renamed


def _concatenated(parts: Sequence[Part]) -> Part:
    """The parts are all of one type."""
    if features := [part for part in parts if isinstance(part, Features)]:
        return _concatenated_features(features)
    table = Utterances.concatenate([rows_of(part) for part in parts])
    if signals := [part for part in parts if isinstance(part, Signals)]:
        if len(rates := sorted({part.rate for part in signals})) > 1:
            raise DataError(f"The signals are at {some(rates)} Hz. Resample them to one rate.")
        return Signals(table, [array for part in signals for array in part.arrays], rates[0])
    return table


def _concatenated_features(parts: Sequence[Features]) -> Features:
    """With the streams that all of them have. The frames stay where they are."""
    first, streams = parts[0], {}
    for name, stream in first.streams.items():
        matches = [_match(stream, part) for part in parts]
        if all(match is not None for match in matches):
            streams[name] = _concatenated_streams([match for match in matches if match is not None])
    if not streams:
        held = "".join(f"\n  {part.source}: {_describe(part.stream())}" for part in parts)
        raise DataError(
            f"These features were not made alike:{held}\n"
            "Give emo-featx all the manifests at once, or each with the same options and the same --rate."
        )
    every_name = dict.fromkeys(name for part in parts for name in part.streams)
    if lost := [name for name in every_name if name not in streams]:
        log.warning("Leaving out the stream %s, which not all the features have alike.", some(lost))
    utterances = Utterances.concatenate([part.utterances for part in parts])
    skipped = Utterances.concatenate([part.skipped for part in parts])
    return Features(utterances, streams, replace(skipped, source=utterances.source))


def _match(wanted: Stream, features: Features) -> Stream | None:
    for stream in features.streams.values():
        alike = wanted.front_end.accepts(stream.front_end) and wanted.dims == stream.dims
        if alike and _normalised_by(wanted) == _normalised_by(stream):
            return stream
    return None


def _normalised_by(stream: Stream) -> str:
    return stream.normalised.by if stream.normalised else ""


def _describe(stream: Stream) -> str:
    description = stream.front_end.describe(stream.dims)
    return f"{description}, normalised by {stream.normalised.by}" if stream.normalised else description


def _concatenated_streams(streams: Sequence[Stream]) -> Stream:
    starts = offsets_of(np.array([len(stream) for stream in streams]))

    def read(rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return streams[0].read(rows)
        owners = np.searchsorted(starts, rows, "right") - 1
        runs = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(owners)) + 1)
        pieces = [streams[owners[run[0]]].read(rows[run] - starts[owners[run[0]]]) for run in runs]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    records = [stream.normalised for stream in streams if stream.normalised]
    normalised = None
    if records:
        normalised = Normalised(records[0].by, Moments.concatenate(record.plain for record in records))
    lengths = np.concatenate([stream.lengths for stream in streams])
    return replace(streams[0], lengths=lengths, read=read, normalised=normalised)


def _report_spellings(table: Utterances, column: str) -> None:
    """Warns of labels that look alike and that no corpus has both of, as surprise and surprised."""
    corpora_of: dict[str, set[str]] = {}
    for label, corpus in set(zip(table.get(column), table[CORPUS], strict=True)):
        corpora_of.setdefault(label, set()).add(corpus)
    if len(corpora_of) > _MOST_COMPARED or table.names_speakers(column):
        return
    for first, second in combinations(sorted(corpora_of), 2):
        if not corpora_of[first] & corpora_of[second] and look_alike(first, second):
            log.warning(
                "%s has the label %r and %s has %r. If they are one class, add --map %s=%s.",
                some(sorted(corpora_of[first])),
                first,
                some(sorted(corpora_of[second])),
                second,
                second,
                first,
            )
