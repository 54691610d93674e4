"""The summary table: a row for each recording and speaker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from emotk.evaluation.answers import UNKNOWN, UNREADABLE
from emotk.formats.kinds import SUMMARY_COLUMNS
from emotk.tasks.summary.alerts import Alert, alerts_for, column_stems, parse_alerts
from emotk.tasks.summary.recordings import NO_LABEL, Lane, Recording, Spans
from emotk.tasks.summary.sources import Timelines, read_recordings
from emotk.tasks.summary.stretches import Stretch, summarise_labels, summarise_target
from emotk.utterances import Utterances, data_frame

if TYPE_CHECKING:
    import pandas

_MEASURES = "alert_", "share_", "longest_", "strongest_", "mean_", "range_", "lowest_", "highest_"
_OF_STRETCH = "", "_start", "_end"  # the endings of a stretch's columns
_OF_ALERT = "_count", "_seconds", "_times"


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Utterances):
    """A table with a row for each recording and speaker. Its cells are text, as they are printed."""

    alerts: tuple[Alert, ...] = ()

    def to_pandas(self) -> "pandas.DataFrame":
        """The table as a data frame, which needs pandas.

        Returns
        -------
        pandas.DataFrame
            Seconds, shares, counts and predicted numbers are floats, with NaN where they are blank.
        """
        measures = [
            name for name in self.columns if name.startswith(_MEASURES) and not name.endswith("_times")
        ]
        numbers = {name: self.numbers(name) for name in ("duration", "talk_seconds", *measures)}
        return data_frame({**self.columns, **numbers})


def summarise(timelines: Timelines, *, alerts: str | Sequence[str] = ()) -> Summary:
    """Sum up timelines, with a row for each recording and speaker.

    Parameters
    ----------
    timelines
        What `timeline` made, or what `decode` made of turns; their files, emo-live's output, or folders of those.
        It may be a list of such, or of the rows that a `Listener` gave.
    alerts
        Such as ``"anger=0.7"`` for a probability of 0.7 or more, or ``"valence<2"`` for a number.

    Returns
    -------
    Summary
        A table with each speaker's talk time, each label's share and its longest and strongest stretch, or each
        target's mean and extremes, and when each alert held. `save` writes it as CSV.
    """
    wanted = parse_alerts(alerts)
    recordings = read_recordings(timelines)
    return summary_table(recordings, alerts_for(recordings, wanted))


def summary_table(recordings: Sequence[Recording], alerts: Sequence[Alert]) -> Summary:
    stems = column_stems(alerts)
    rows = [_row(recording, lane, alerts, stems) for recording in recordings for lane in recording.lanes]
    labels = _distinct(recording.labels for recording in recordings)
    targets = _distinct(recording.targets for recording in recordings)
    strangers = [UNKNOWN] if any(f"share_{UNKNOWN}" in row for row in rows) else []
    names = [
        *SUMMARY_COLUMNS,
        *(["main_label"] if labels else []),
        *(stem + ending for stem in stems for ending in _OF_ALERT),
        *(f"share_{label}" for label in [*labels, *strangers]),
        *(f"{measure}_{target}" for target in targets for measure in ("mean", "range")),
        *_stretch_columns(labels, "longest", "strongest"),
        *_stretch_columns(targets, "lowest", "highest"),
    ]
    columns = {name: np.array([row.get(name, "") for row in rows], object) for name in names}

    lanes = [lane for recording in recordings for lane in recording.lanes]
    for name in _distinct(lane.columns for lane in lanes):
        taken = name in columns or name.startswith(_MEASURES)
        cells = np.array([lane.columns.get(name, "") for lane in lanes], object)
        columns[f"input_{name}" if taken else name] = cells
    return Summary(columns, "the summary", tuple(alerts))


def _distinct(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


def _stretch_columns(names: Sequence[str], *measures: str) -> list[str]:
    return [f"{measure}_{name}{ending}" for name in names for measure in measures for ending in _OF_STRETCH]


def _row(recording: Recording, lane: Lane, alerts: Sequence[Alert], stems: Sequence[str]) -> dict[str, str]:
    row = {"id": recording.name, "speaker": lane.speaker, "status": lane.status}
    if lane.status == UNREADABLE:
        return row
    start, end = recording.extent
    row |= {"duration": _time(end - start), "talk_seconds": _time(lane.spans.seconds.sum())}
    for alert, stem in zip(alerts, stems, strict=True):
        if (stretches := alert.stretches(recording, lane.spans)) is not None:
            row[f"{stem}_count"] = str(len(stretches))
            row[f"{stem}_seconds"] = _time(sum(stretch.seconds for stretch in stretches))
            row[f"{stem}_times"] = " ".join(f"{_time(part.start)}-{_time(part.end)}" for part in stretches)
    if recording.labels:
        return row | _label_cells(lane.spans, recording.labels)
    return row | _target_cells(lane.spans, recording.targets)


def _label_cells(spans: Spans, labels: Sequence[str]) -> dict[str, str]:
    if not (talk := spans.seconds.sum()):
        return {}
    summaries = summarise_labels(spans)
    seconds = dict.fromkeys(labels, 0.0) | {
        labels[label]: found.seconds for label, found in summaries.items()
    }
    if strangers := spans.seconds[spans.label == NO_LABEL].sum():
        seconds[UNKNOWN] = seconds.get(UNKNOWN, 0) + strangers
    cells = {f"share_{label}": f"{part / talk:.4f}" for label, part in seconds.items()}
    cells["main_label"] = max(seconds, key=seconds.__getitem__)
    for label, (_, longest, strongest) in summaries.items():
        cells |= _stretch_cells(f"longest_{labels[label]}", _time(longest.seconds), longest)
        cells |= _stretch_cells(f"strongest_{labels[label]}", f"{strongest.value:.4f}", strongest)
    return cells


def _target_cells(spans: Spans, targets: Sequence[str]) -> dict[str, str]:
    cells = {}
    for index, target in enumerate(targets):
        if found := summarise_target(spans, index):
            cells[f"mean_{target}"] = f"{found.mean:.5g}"
            cells[f"range_{target}"] = f"{found.highest.value - found.lowest.value:.5g}"
            cells |= _stretch_cells(f"lowest_{target}", f"{found.lowest.value:.5g}", found.lowest)
            cells |= _stretch_cells(f"highest_{target}", f"{found.highest.value:.5g}", found.highest)
    return cells


def _stretch_cells(name: str, measure: str, stretch: Stretch) -> dict[str, str]:
    return {name: measure, f"{name}_start": _time(stretch.start), f"{name}_end": _time(stretch.end)}


def _time(seconds: float) -> str:
    return f"{seconds:.2f}"
