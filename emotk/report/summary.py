"""The main columns of a summary, for people to read: as text, and in the index of the timeline pages."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from emotk.report import document
from emotk.tasks.summary.alerts import Alert, column_stems
from emotk.tasks.summary.table import Summary

_MOST_SHARES = 12  # columns; of more labels, those with the most time are shown


class Column(NamedTuple):
    title: str
    texts: list[str]
    numbers: list[float] | None = None  # what the texts stand for, with NaN for a blank
    label: str = ""  # whose share this is
    times: list[str] | None = None  # at which this alert held


def summary_text(summary: Summary) -> str:
    """Set out a summary's main columns as a table to read.

    Parameters
    ----------
    summary
        What `summarise` made.

    Returns
    -------
    str
        A line for each recording and speaker, with talk time, shares or means, and alerts.
    """
    columns = main_columns(summary)
    rows = zip(*([column.title, *column.texts] for column in columns), strict=True)
    return document.columns(list(rows)) + "\n"


def main_columns(summary: Summary) -> list[Column]:
    columns = [Column("Recording", summary.ids.tolist())]
    if any(summary["speaker"]):
        columns.append(Column("Speaker", list(map(short_name, summary["speaker"], summary.ids))))
    if set(summary["status"]) != {"ok"}:
        columns.append(Column("Status", summary["status"].tolist()))
    stems = column_stems(summary.alerts)
    columns += [_alert(summary, alert, stem) for alert, stem in zip(summary.alerts, stems, strict=True)]
    columns += _shares(summary)
    columns += [
        _numbers(f"Mean {name.removeprefix('mean_')}", summary, name, _three_digits)
        for name in summary.columns
        if name.startswith("mean_")
    ]
    columns += [
        _numbers("Length", summary, "duration", clock),
        _numbers("Talk", summary, "talk_seconds", clock),
    ]
    return columns


def short_name(speaker: str, recording: str) -> str:
    """A timeline names speakers after their recording, as in call_s2 or call_ch2. Beside it, 2 is enough."""
    match = re.fullmatch(r"(.+)_(?:s|ch)(\d+)", speaker)
    return match[2] if match and match[1] == recording else speaker


def clock(seconds: float) -> str:
    """Such as 0:07 or 1:02:03."""
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def _three_digits(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def _numbers(title: str, summary: Summary, name: str, write: Callable[[float], str]) -> Column:
    numbers = summary.numbers(name).tolist()
    return Column(title, ["" if math.isnan(number) else write(number) for number in numbers], numbers)


def _shares(summary: Summary) -> list[Column]:
    labels = [name.removeprefix("share_") for name in summary.columns if name.startswith("share_")]
    columns = [
        _numbers(label, summary, f"share_{label}", "{:.0%}".format)._replace(label=label) for label in labels
    ]
    totals = {column.label: sum(share for share in column.numbers or () if share > 0) for column in columns}
    shown = sorted(labels, key=totals.__getitem__, reverse=True)[:_MOST_SHARES]
    return [column for column in columns if column.label in shown]


def _alert(summary: Summary, alert: Alert, stem: str) -> Column:
    seconds = summary.numbers(f"{stem}_seconds").tolist()
    texts = [
        f"{stretches} ({total:.1f} s)" if total > 0 else stretches
        for stretches, total in zip(summary[f"{stem}_count"], seconds, strict=True)
    ]
    return Column(alert.title, texts, seconds, times=summary[f"{stem}_times"].tolist())
