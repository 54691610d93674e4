"""Timelines as one page, or as a folder with a page for each recording and an index."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from emotk import defaults
from emotk.compute.progress import map_with_progress
from emotk.errors import DataError, count, file_errors
from emotk.formats.files import PathLike
from emotk.formats.kinds import check_output
from emotk.formats.output import atomic_folder, check_writable
from emotk.report.timeline.colours import Style, styles_of
from emotk.report.timeline.content import Content, index_content, recording_content, shown_labels
from emotk.spelling import folded
from emotk.tasks.summary.alerts import Alert, alerts_for, parse_alerts
from emotk.tasks.summary.recordings import Recording
from emotk.tasks.summary.sources import Timelines, read_recordings

INDEX = "index.html"
EMBEDDED_SECONDS = 7200  # of audio in one page
_LONGEST_STEM = 50  # characters of a page's name, which must fit in 255 bytes
_STYLES = "page", "chart", "tables", "media"
# The scripts share one scope, and each uses only those before it.
_SCRIPTS = "parts", "call", "player", "drawing", "curves", "chart", "summary", "controls", "index", "main"


def timeline_page(spans: Timelines, *, alerts: str | Sequence[str] = (), jobs: int | None = None) -> str:
    """Make a page on which to see and hear timelines. With several recordings, it opens at their index.

    Parameters
    ----------
    spans, alerts
        The timelines and their alerts, as for `summarise`.
    jobs
        How many recordings to work on at once. By default, one for each core.

    Returns
    -------
    str
        HTML that holds up to two hours of audio, and links to the rest. It neither holds nor links to a channel or
        a time that the timelines leave out.
    """
    recordings, checked, styles = _read(spans, alerts)
    check_count(len(recordings))
    work = partial(_content, checked)
    contents = list(map_with_progress(work, _with_room(recordings), jobs, "Making the page"))
    if len(recordings) == 1:
        return _page(recordings[0].name, styles, {}, contents)
    links = [f"#recording={number}" for number in range(len(recordings))]
    index = index_content(recordings, checked) | {"links": links}
    return _page(count(len(recordings), "recording"), styles, {"index": index}, contents)


@file_errors()
def save_timeline_pages(
    spans: Timelines, folder: PathLike, *, alerts: str | Sequence[str] = (), jobs: int | None = None
) -> None:
    """Write a page for each recording, and index.html, which lists them. There may be any number.

    Parameters
    ----------
    spans, alerts, jobs
        As for `timeline_page`.
    folder
        Where the pages go. Nothing in it is replaced, except earlier pages of the same names.
    """
    recordings, checked, styles = _read(spans, alerts)
    names = _file_names(recordings)
    check_folder(folder, names)
    work = partial(_page_in_folder, checked, styles)
    with atomic_folder(folder) as partial_folder:
        for name, page in zip(names, map_with_progress(work, recordings, jobs, "Making pages"), strict=True):
            (partial_folder / name).write_text(page, "utf-8")
        index = index_content(recordings, checked) | {"links": names}
        page = _page(count(len(recordings), "recording"), styles, {"index": index}, [])
        (partial_folder / INDEX).write_text(page, "utf-8")


def check_folder(folder: PathLike, names: Sequence[str] = ()) -> None:
    """Refuses a folder that cannot be made, or in which the index or these pages would destroy something."""
    if not os.path.isdir(folder):
        if os.path.lexists(Path(folder)):
            raise DataError(f"Cannot write into {folder}: it is not a folder.")
        check_writable(Path(folder))
        return
    for name in INDEX, *names:
        check_output(Path(folder, name), "page")


def check_count(recordings: int) -> None:
    if recordings > defaults.MAX_PAGE_RECORDINGS:
        raise DataError(
            f"One page shows up to {defaults.MAX_PAGE_RECORDINGS} recordings, and there are {recordings:,}. "
            "Name a folder, as in --html pages/, to get a page for each and an index."
        )


def _read(
    spans: Timelines, alerts: str | Sequence[str]
) -> tuple[list[Recording], list[Alert], dict[str, Style]]:
    wanted = parse_alerts(alerts)
    recordings = read_recordings(spans)
    checked = alerts_for(recordings, wanted)
    labels = dict.fromkeys(label for recording in recordings for label in shown_labels(recording, checked))
    return recordings, checked, styles_of(list(labels))


def _with_room(recordings: Sequence[Recording]) -> list[tuple[Recording, bool]]:
    """Each recording of a page, and whether there is still room for its audio."""
    room, marked = float(EMBEDDED_SECONDS), []
    for recording in recordings:
        start, end = recording.extent
        fits = end - start <= room
        if fits:
            room -= end - start
        marked.append((recording, fits))
    return marked


def _content(alerts: Sequence[Alert], marked: tuple[Recording, bool]) -> Content:
    recording, fits = marked
    return recording_content(recording, alerts, embed=fits)


def _page_in_folder(alerts: Sequence[Alert], styles: Mapping[str, Style], recording: Recording) -> str:
    content = _content(alerts, _with_room([recording])[0])
    shown = {label: styles[label] for label in content["labels"]}
    return _page(recording.name, shown, {"indexLink": INDEX}, [content])


def _file_names(recordings: Sequence[Recording]) -> list[str]:
    """Made of letters, digits and hyphens, and different even where case is ignored."""
    names: list[str] = []
    taken = {INDEX}
    for recording in recordings:
        stem = re.sub(r"\W+", "-", recording.name).strip("-")[:_LONGEST_STEM] or "recording"
        name, number = f"{stem}.html", len(names)
        while folded(name) in taken:
            number += 1
            name = f"{stem}-{number}.html"
        taken.add(folded(name))
        names.append(name)
    return names


def _page(title: str, styles: Mapping[str, Style], settings: Content, recordings: Sequence[Content]) -> str:
    listed = [{"label": label, **style._asdict()} for label, style in styles.items()]
    data = [_data("page", {"title": title, "styles": listed, **settings})]
    data += [_data(f"recording-{number}", content) for number, content in enumerate(recordings)]
    return Template(_file("page.html")).substitute(
        title=escape(title).encode("ascii", "xmlcharrefreplace").decode(),
        style="\n".join(_file(f"{name}.css") for name in _STYLES),
        data="\n".join(data),
        script="\n".join(_file(f"{name}.js") for name in _SCRIPTS),
    )


def _data(name: str, content: Content) -> str:
    """No text in it can close the element, as every < is escaped."""
    text = json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return f'<script type="application/json" id="{name}">{text}</script>'


@cache
def _file(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
