"""What the page's scripts are given, as plain lists and dictionaries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk.report.summary import main_columns, short_name
from emotk.report.timeline import sound
from emotk.report.timeline.colours import PALETTE
from emotk.tasks.summary.alerts import Alert
from emotk.tasks.summary.recordings import NO_LABEL, Lane, Recording
from emotk.tasks.summary.stretches import summarise_labels, summarise_target
from emotk.tasks.summary.table import summary_table

Content = dict[str, Any]

_PROBABILITY_DECIMALS = 3
_MOST_OTHER_COLUMNS = 6  # of the input's own, in the index


def shown_labels(recording: Recording, alerts: Sequence[Alert]) -> list[str]:
    """All the model's labels. If there are many, as of a speaker model, only those that occur or have an alert."""
    if len(recording.labels) <= len(PALETTE):
        return list(recording.labels)
    found = {index for lane in recording.lanes for index in lane.spans.label.tolist()}
    watched = {alert.name for alert in alerts}
    return [label for index, label in enumerate(recording.labels) if index in found or label in watched]


def recording_content(recording: Recording, alerts: Sequence[Alert], embed: bool) -> Content:
    labels = shown_labels(recording, alerts)
    start, end = recording.extent
    return {
        "name": recording.name,
        "start": start,
        "end": end,
        "labels": labels,
        "targets": recording.targets,
        "lanes": [_lane(recording, lane, labels) for lane in recording.lanes],
        "alerts": [
            _alert(recording, alert) for alert in alerts if alert.name in (*labels, *recording.targets)
        ],
        "sound": {
            **sound.page_sound(recording, embed)._asdict(),
            "columnsASecond": sound.COLUMNS_A_SECOND,
            "tileSeconds": sound.TILE_SECONDS,
        },
    }


def index_content(recordings: Sequence[Recording], alerts: Sequence[Alert]) -> Content:
    """A row for each recording and speaker. `recordings` says which recording each row belongs to."""
    columns = [
        column._asdict() | {"numbers": column.numbers and _plain(np.array(column.numbers))}
        for column in main_columns(summary_table(recordings, alerts))
    ]
    lanes = [lane for recording in recordings for lane in recording.lanes]
    others = list(dict.fromkeys(name for lane in lanes for name in lane.columns))[:_MOST_OTHER_COLUMNS]
    columns += [{"title": name, "texts": [lane.columns.get(name, "") for lane in lanes]} for name in others]
    numbers = [number for number, recording in enumerate(recordings) for _ in recording.lanes]
    return {"columns": columns, "recordings": numbers}


def _plain(array: np.ndarray) -> Any:
    """JSON has no NaN, so it becomes null."""
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


def _lane(recording: Recording, lane: Lane, labels: list[str]) -> Content:
    spans = lane.spans
    content = {
        "speaker": short_name(lane.speaker, recording.name),
        "status": lane.status,
        "talk": float(spans.seconds.sum()),
        "start": spans.start.tolist(),
        "end": spans.end.tolist(),
    }
    if recording.targets:
        found = {name: summarise_target(spans, index) for index, name in enumerate(recording.targets)}
        return content | {
            **{name: _plain(getattr(spans, name)) for name in ("values", "low", "high")},
            "summary": [
                {
                    "name": name,
                    "mean": of.mean,
                    "lowest": of.lowest._asdict(),
                    "highest": of.highest._asdict(),
                }
                for name, of in found.items()
                if of
            ],
        }
    columns = [recording.labels.index(label) for label in labels]
    places = {column: place for place, column in enumerate(columns)} | {NO_LABEL: None}
    return content | {
        "label": [places[label] for label in spans.label.tolist()],
        "values": _plain(spans.values[:, columns].round(_PROBABILITY_DECIMALS)),
        "summary": [
            {
                "name": recording.labels[label],
                "seconds": of.seconds,
                "longest": of.longest._asdict(),
                "strongest": of.strongest._asdict(),
            }
            for label, of in summarise_labels(spans).items()
        ],
    }


def _alert(recording: Recording, alert: Alert) -> Content:
    stretches = [
        {"lane": number, **stretch._asdict()}
        for number, lane in enumerate(recording.lanes)
        for stretch in alert.stretches(recording, lane.spans) or ()
    ]
    return {"name": alert.name, "title": alert.title, "threshold": alert.threshold, "stretches": stretches}
