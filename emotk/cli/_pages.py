"""The options --html and --alert, for the commands that make timeline pages."""

import os
from collections.abc import Sequence
from typing import Any

import click

import emotk
from emotk.cli import _outputs as outputs

html = click.option(
    "--html",
    metavar="FILE",
    help="Also write a page on which to see and hear the timeline. The page contains the audio. Name a "
    "folder, as in pages/, to get an index and a page for each recording.",
)
alert = click.option(
    "--alert",
    "alerts",
    multiple=True,
    metavar="CLASS=P",
    help="Mark where a class's probability reaches P, as in anger=0.7, or where a predicted number is "
    "above or below a value, as in 'valence<2'. You may repeat this option.",
)


def is_folder(target: str) -> bool:
    return target.endswith(os.sep) or os.path.isdir(target)


def check(target: str | None, output: str, alerts: Sequence[str]) -> None:
    """Refuses a malformed alert, or pages that cannot be written. `output` is the command's other output."""
    from emotk.formats.kinds import check_output
    from emotk.tasks.summary.alerts import parse_alerts

    parse_alerts(alerts)
    if not target:
        return
    if is_folder(target):
        from emotk.report.timeline.pages import check_folder

        check_folder(target)
    else:
        check_output(target, "page")
    outputs.check_apart(output, target, "The page")


def check_alerts(alerts: Sequence[str], recogniser: Any, classes: Any, label_map: Any) -> None:
    """Refuses an alert that the model cannot give, as --classes and --map leave it, before any work."""
    from emotk.label_map import LabelMap
    from emotk.tasks.restrict import with_classes
    from emotk.tasks.summary.alerts import checked_alerts, parse_alerts

    chosen = with_classes(recogniser, classes, LabelMap.of(label_map))
    checked_alerts(parse_alerts(alerts), getattr(chosen, "labels", ()), getattr(chosen, "targets", ()))


def check_room(target: str, data: Sequence[object]) -> None:
    """Refuses too many recordings for one page, before any is scored."""
    from emotk.report.timeline.pages import check_count
    from emotk.tasks.summary.recordings import recording_of

    if not is_folder(target):
        manifests = [table for table in data if isinstance(table, emotk.Utterances)]
        rows = [row for table in manifests for row in zip(table.ids, table.get("channel"), strict=True)]
        check_count(len({recording_of(name, channel) for name, channel in rows}))


def save(timelines: Any, target: str, alerts: Sequence[str], jobs: int | None) -> None:
    if is_folder(target):
        emotk.save_timeline_pages(timelines, target, alerts=alerts, jobs=jobs)
    else:
        outputs.save_text(emotk.timeline_page(timelines, alerts=alerts, jobs=jobs), target, "page")
