"""From a timeline or turns, and reference segments, to results by time."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from numbers import Real
from pathlib import Path

import numpy as np

from emotk import defaults, storage
from emotk.data.turns import spoken_turns, with_ends
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.answers import Answers
from emotk.evaluation.by_time import LabelTimes, Segments, TimeResults, score_labels, score_speakers
from emotk.evaluation.predictions import model_classes
from emotk.evaluation.scores import TOO_SHORT, UNREADABLE
from emotk.formats.files import PathLike
from emotk.formats.manifest import checked_recordings
from emotk.formats.rttm import recording_names
from emotk.label_map import LabelMap, MapRequest
from emotk.speakers import SPEAKER
from emotk.spelling import MISSING, number_key, respelt
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

Table = Answers | Utterances | PathLike

_ANNOTATIONS = ".textgrid", ".rttm"
_RECORDING, _LABEL = "scored recording", "scored label"  # columns that are added to both sides


def evaluate_by_time(
    found: Table | Sequence[Table],
    reference: Table | Sequence[Table],
    *,
    label: str | None = None,
    map: MapRequest = None,
    collar: float = 0.0,
) -> TimeResults:
    """Measure how much of the reference's time gets the right label, and the right speaker.

    Parameters
    ----------
    found : Scores, Utterances or path, or a sequence of them
        Timelines, or turns from `diarise` or in RTTM, whether decoded or not.
    reference : the same
        Manifests, RTTM, TextGrids or folders of the last two, with the true segments. Recordings are paired by
        their file names, or by their paths if several have one name.
    label : str, optional
        The reference's column of labels. By default, it is the one that holds the predicted classes.
    map : dict or str, optional
        Renames labels on both sides. The reference's segments of a dropped label are not scored.
    collar : float
        Seconds that are not scored, on each side of every start and end in the reference.

    Returns
    -------
    TimeResults
        `as_text` and `as_html` set them out. In each recording, the speakers who were found are matched one to one
        with the reference's so that the most time is right.
    """
    if not isinstance(collar, Real) or not 0 <= collar < math.inf:
        raise UsageError(f"The collar is a number of seconds from 0, not {collar!r}.")
    renaming = LabelMap.of(map)
    ours, theirs = _paired(_pooled(found), _pooled(reference))
    caveats = _unpaired(ours, theirs)
    column = _label_column(ours, theirs, label, renaming)

    labels = {}
    if column:
        labels = _labels(*_labelled(ours, theirs, column, renaming), collar)
    if column and theirs.names_speakers(column):  # a timeline of enrolled speakers
        ours = ours.assign(**{SPEAKER: ours["predicted"]})
    speakers = {}
    if SPEAKER in ours and SPEAKER in theirs:
        pairs = _segment_pairs(spoken_turns(ours), spoken_turns(theirs), SPEAKER, [_RECORDING])
        scored = {key[0]: score_speakers(*pair, collar) for key, pair in pairs}
        speakers = {name: results for name, results in scored.items() if results.times.speech > 0}
    if not labels and not speakers:
        raise DataError(
            f"There is nothing to score in {ours.source} against {theirs.source}. Both need speakers, or both "
            "need labels, in segments that are longer than the collar."
        )
    for caveat in caveats:
        log.warning("%s", caveat)
    return TimeResults(speakers, labels, column, float(collar), tuple(caveats))


def _pooled(tables: Table | Sequence[Table]) -> Utterances:
    listed = [tables] if isinstance(tables, str) or not isinstance(tables, Sequence) else tables
    if not listed:
        raise UsageError("Pass at least one table on each side.")
    parts = [_timed_rows(table) for item in listed for table in _tables_in(item)]
    return Utterances(
        Utterances.concatenate(parts).columns, some(dict.fromkeys(part.source for part in parts), 3)
    )


def _tables_in(item: Table) -> Iterator[Utterances]:
    """The table itself, or those of a folder's TextGrids and RTTM files."""
    if isinstance(item, str | os.PathLike) and os.path.isdir(item):
        files = sorted(path for path in Path(item).rglob("[!.]*") if path.suffix.lower() in _ANNOTATIONS)
        if not files:
            raise DataError(f"{item} holds no TextGrids and no RTTM.")
        yield from map(storage.load, files)
        return
    found = storage.load_as(item)
    if not isinstance(found, Answers | Utterances):
        raise DataError(f"{getattr(found, 'source', item)} holds no timeline and no segments.")
    yield found.predictions() if isinstance(found, Answers) else found


def _timed_rows(table: Utterances) -> Utterances:
    """The rows that last any time, each with its end. A timeline gives no times to a file that it could not read."""
    if len(table) and not any(table.get("start")) and not any(table.get("end")):
        raise DataError(f"{table.source} has no times. Pass a timeline, turns, or a manifest of segments.")
    unread = np.isin(table.get("status"), [UNREADABLE, TOO_SHORT]) & (table.get("end") == "")
    instant = table.numbers("start") == table.numbers("end")
    return checked_recordings(with_ends(table.take(~unread & ~instant)))


def _paired(ours: Utterances, theirs: Utterances) -> tuple[Utterances, Utterances]:
    """Both tables, with one name for each recording. That is its path, if either side has several of its name."""
    names = [recording_names(table) for table in (ours, theirs)]
    paths: dict[tuple[int, str], set[str]] = defaultdict(set)
    for side, table in enumerate((ours, theirs)):
        for name, path in zip(names[side], table.get("path"), strict=True):
            paths[side, name].add(path)
    ambiguous = {name for (_, name), files in paths.items() if len(files) > 1}
    if set(names[0]) == {"stdin"} and len(set(names[1])) == 1:  # piped audio has no name to go by
        names[0][:] = names[1][0]

    def named(table: Utterances, stems: np.ndarray) -> Utterances:
        rows = zip(stems, table.get("path"), strict=True)
        return table.assign(**{_RECORDING: [path if name in ambiguous else name for name, path in rows]})

    return named(ours, names[0]), named(theirs, names[1])


def _unpaired(ours: Utterances, theirs: Utterances) -> list[str]:
    """Caveats that name the recordings which only one side has."""
    found, known = set(ours[_RECORDING]), set(theirs[_RECORDING])
    if found and not found & known:
        raise DataError(
            f"{ours.source} ({some(sorted(found), 3)}) and {theirs.source} ({some(sorted(known), 3)}) "
            "have no recording in common."
        )
    caveats = []
    if missing := sorted(known - found):
        caveats.append(
            f"Nothing was found in {count(len(missing), 'recording')} of the reference, whose speech counts as "
            f"missed: {some(missing, 5)}."
        )
    if extra := sorted(found - known):
        caveats.append(
            f"Not counting {count(len(extra), 'recording')} without a reference: {some(extra, 5)}."
        )
    return caveats


def _label_column(ours: Utterances, theirs: Utterances, label: str | None, renaming: LabelMap) -> str:
    """The reference's column to compare the predictions with; blank if there is none."""
    if label:
        return label.lower()
    if "predicted" not in ours:
        return ""
    classes = {
        number_key(renaming.renamed(name)) for name in {*model_classes(ours), *ours["predicted"]} - {""}
    }
    candidates = [name for name in theirs.labels if name not in (_RECORDING, "status")]
    shared = {
        name: len(classes & {number_key(renaming.renamed(cell)) for cell in set(theirs[name])})
        for name in candidates
    }
    best = max(candidates, key=lambda name: (shared[name], name == defaults.BY), default="")
    if best and shared[best]:
        return best
    if defaults.BY in theirs and classes and not (SPEAKER in ours and SPEAKER in theirs):
        raise DataError(
            f"{theirs.source} has none of the classes of {ours.source} ({some(sorted(classes))}). "
            "Rename them with --map."
        )
    if defaults.BY in theirs and classes:
        log.warning(
            "Scoring only speakers, since %s has none of the predicted classes. See --map.", theirs.source
        )
    return ""


def _labelled(
    ours: Utterances, theirs: Utterances, column: str, renaming: LabelMap
) -> tuple[Utterances, Utterances]:
    """The rows of each side that have a label, which is renamed and spelt as in the reference."""
    predicted = ours[f"predicted_{column}" if f"predicted_{column}" in ours else "predicted"]
    true = [cell if cell in set(predicted) or cell not in MISSING else "" for cell in theirs[column]]
    renaming.check_matches({*predicted, *true, *model_classes(ours)}, f"{ours.source} or {theirs.source}")
    renamed = {name: renaming.renamed(name) for name in sorted({*true, *predicted})}
    spellings = respelt(list(renamed.values()), {renamed[name] for name in true}, number_key)

    def with_labels(table: Utterances, cells: Sequence[str] | np.ndarray) -> Utterances:
        table = table.assign(**{_LABEL: [spellings[renamed[cell]] for cell in cells]})
        return table.take(table[_LABEL] != "")

    return with_labels(ours, predicted), with_labels(theirs, true)


def _labels(ours: Utterances, theirs: Utterances, collar: float) -> dict[str, LabelTimes]:
    """By recording. If both sides name their channels, a label counts only on its own."""
    by_channel = all(ours.get("channel")) and all(theirs.get("channel"))
    parts = defaultdict(list)
    for key, pair in _segment_pairs(
        ours, theirs, _LABEL, [_RECORDING, "channel"] if by_channel else [_RECORDING]
    ):
        if (times := score_labels(*pair, collar)).confusion:
            parts[key[0]].append(times)
    return {name: LabelTimes.total(channels) for name, channels in parts.items()}


def _segment_pairs(
    ours: Utterances, theirs: Utterances, column: str, by: Sequence[str]
) -> Iterator[tuple[tuple[str, ...], tuple[Segments, Segments]]]:
    """What was found and what is true, for each value that the reference has in the columns `by`."""
    found, nothing = _segments(ours, column, by), Segments(np.empty((0, 2)), np.empty(0, object))
    for key, reference in _segments(theirs, column, by).items():
        yield key, (found.get(key, nothing), reference)


def _segments(table: Utterances, column: str, by: Sequence[str]) -> dict[tuple[str, ...], Segments]:
    times = np.column_stack([np.nan_to_num(table.numbers("start")), table.numbers("end")])
    names, groups = table.merged(column), defaultdict(list)
    for row, key in enumerate(zip(*(table.get(name) for name in by), strict=True)):
        groups[key].append(row)
    return {key: Segments(times[rows], names[rows]) for key, rows in groups.items()}
