"""The report of an evaluation: as text, as a page, as files for a paper, or as JSON."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from emotk.errors import UsageError, count, some
from emotk.evaluation.by_time import TimeResults
from emotk.evaluation.doubts import SHOWN
from emotk.evaluation.origin import Origin
from emotk.evaluation.rating_results import RatingResults
from emotk.evaluation.results import MAX_MATRIX, Results
from emotk.formats.files import PathLike
from emotk.report import document, sections
from emotk.report.by_time import time_parts
from emotk.report.document import Cards, ExportOnly, Lines, Part, Table, percent
from emotk.report.ratings import rating_parts
from emotk.report.votes import vote_parts

if TYPE_CHECKING:
    from emotk.data.corpus import Data
    from emotk.evaluation.answers import Answers

AnyResults = Results | RatingResults | TimeResults

ALL_DOUBTS = sys.maxsize
_MOST_NAMED = 4  # models, sets of data or files
_MOST_CLIPS = 200  # in a page
_NO_PROBABILITIES = "That needs each class's probability, from 0 to 1, in columns such as p_anger."


def as_text(
    results: AnyResults, *, confidence: bool = False, thresholds: bool = False, doubts: int = 0
) -> str:
    """Set out results as emo-results prints them.

    Parameters
    ----------
    results
        From `evaluate`.
    confidence
        Add the UAR in each range of confidence.
    thresholds
        Add each class's precision and recall at four thresholds.
    doubts
        Add up to so many of the labels most in doubt.

    Returns
    -------
    str
        Plain text.
    """
    if isinstance(results, TimeResults):
        return document.text(time_parts(results))
    parts = parts_of(results, confidence=confidence, thresholds=thresholds, doubts=doubts)
    if isinstance(results, RatingResults):
        if confidence or thresholds or doubts:
            parts.append(
                "The figures by confidence and threshold, and the labels in doubt, are only for classes."
            )
        return document.text(parts)
    if thresholds and not results.alerts:
        parts.append(f"There are no figures by threshold. {_NO_PROBABILITIES}")
    if doubts and results.doubts is None:
        parts.append(f"There is no list of labels in doubt. {_NO_PROBABILITIES}")
    return document.text(parts)


def as_html(
    results: AnyResults,
    title: str = "Results",
    *,
    doubts: int = SHOWN,
    audio: "Data | Answers | None" = None,
    channel: int | str | None = None,
) -> str:
    """Set out results as one self-contained page, with plots.

    Parameters
    ----------
    results
        From `evaluate`.
    title
        Of the page.
    doubts
        Show up to so many of the labels most in doubt.
    audio
        The manifests or folders that were decoded, or their scores. The page then **contains** the recordings whose
        labels are in doubt, up to 30 s of each, with players. Otherwise it holds no audio.
    channel
        For those recordings, if their channels differ: a number from 1, or ``"mix"``.

    Returns
    -------
    str
        HTML.
    """
    if isinstance(results, TimeResults):
        return document.page(title, time_parts(results))
    sounds = [] if audio is None else _sounds(results, doubts, audio, channel)
    return document.page(title, parts_of(results, doubts=doubts, sounds=sounds))


def export_report(results: AnyResults, folder: PathLike) -> None:
    """Write every table of the report as CSV and LaTeX, and every figure as SVG and PDF.

    Parameters
    ----------
    results
        From `evaluate`.
    folder
        It is made if need be. An earlier report's files in it are replaced, and no other file is.
    """
    from emotk.report.export import export_parts

    export_parts(time_parts(results) if isinstance(results, TimeResults) else parts_of(results), folder)


def as_json(results: AnyResults) -> str:
    """`results.as_dict()` as JSON. Each row of the confusion matrix is one line, and is made only for that."""
    if not isinstance(results, Results):
        return json.dumps(results.as_dict(), indent=2) + "\n"
    values = {name: json.dumps(value, indent=2) for name, value in asdict(results).items()}
    members = [f'"{name}": {value}'.replace("\n", "\n  ") for name, value in values.items()]
    if len(results.labels) <= MAX_MATRIX:
        rows = ",\n    ".join(json.dumps(row, separators=(",", ":")) for row in results.confusion_rows())
        members.append(f'"confusion": [\n    {rows}\n  ]')
    else:
        members.append('"confusion": null')
    return "{\n  " + ",\n  ".join(members) + "\n}\n"


def parts_of(
    results: Results | RatingResults,
    *,
    confidence: bool = True,
    thresholds: bool = True,
    doubts: int = ALL_DOUBTS,
    sounds: Sequence[str] = (),
) -> list[Part]:
    """The whole report, or without the sections that text leaves out unless asked."""
    if isinstance(results, RatingResults):
        return rating_parts(results, describe_origin(results.origin))
    parts: list[Part] = [
        *_headline(results),
        *results.caveats,
        describe_origin(results.origin),
        _notes(results),
    ]
    if results.against:
        parts += sections.against(results.against)
    if results.votes:
        parts += vote_parts(results.votes)
    if results.detection:
        parts += sections.strangers(results.detection)
    parts += sections.classes(results)
    if thresholds and results.alerts:
        parts += sections.thresholds(results.alerts)
    if confidence and results.confidence:
        parts += sections.confidence(results.confidence, results.ece)
    for column, shares in results.breakdowns.items():
        parts += sections.groups(column, shares, results.group_tests[column], results.uar)
    if doubts and results.doubts is not None:
        parts += sections.doubts(results.doubts[:doubts], sounds)
    return parts


def describe_origin(origin: Origin) -> Lines:
    """Lines that name the model, the data and the files of predictions, as far as they are known."""
    unnamed = "not named in the predictions"
    folds = f"; tested in {origin.folds} folds" if origin.folds > 1 else ""
    lines = [
        f"Model: {some(origin.models, _MOST_NAMED) or unnamed}",
        f"Data: {some(origin.data, _MOST_NAMED) or unnamed}{folds}",
    ]
    if origin.files:
        lines.append(f"Predictions: {some(origin.files, _MOST_NAMED)}")
    return Lines(lines)


def _headline(results: Results) -> list[Part]:
    measures = [
        ("UAR", results.uar, results.uar_interval),
        ("Accuracy", results.accuracy, results.accuracy_interval),
    ]
    cards, rows = [], [["measure", "%", "95% low", "95% high"]]
    for name, value, (low, high) in measures:
        cards.append((name, f"{percent(value)}%", f"95% interval {percent(low)} to {percent(high)}"))
        rows.append([name, percent(value), percent(low), percent(high)])
    cards.append(("Macro-F1", f"{percent(results.macro_f1)}%", ""))
    rows.append(["Macro-F1", percent(results.macro_f1), "", ""])
    caption = ". ".join(describe_origin(results.origin).items)
    return [Cards(cards), ExportOnly(Table(rows, "summary", caption))]


def _notes(results: Results) -> str:
    classes = len(results.recall)
    lines = [
        f"{count(results.count, 'utterance')} of {count(classes, 'class')}; "
        f"intervals from resampling {count(results.resampled_count, results.resampled)}.",
        "The unweighted average recall, or UAR, is the mean of the classes' recalls, so every class counts the same.",
    ]
    if classes > 1:
        lines.append(f"Guessing among these classes gives a UAR of {percent(1 / classes)}%.")
    if results.statuses:
        causes = ", ".join(f"{number} {status}" for status, number in results.statuses.items())
        lines.append(f"No decision, counted as errors: {causes}.")
    if results.unlabelled:
        lines.append(f"Not counted: {count(results.unlabelled, 'row')} without a reference.")
    return "\n".join(lines)


def _sounds(
    results: Results | RatingResults, shown: int, audio: "Data | Answers", channel: int | str | None
) -> list[str]:
    from emotk.report.clips import clips_of

    if isinstance(results, RatingResults) or results.doubts is None:
        raise UsageError(f"The audio is for the labels in doubt. {_NO_PROBABILITIES}")
    ids = [doubt.id for doubt in results.doubts[:shown]]
    if len(ids) > _MOST_CLIPS:
        raise UsageError(
            f"A page holds up to {_MOST_CLIPS} recordings, not {len(ids):,}. Ask for fewer --doubts."
        )
    return clips_of(ids, audio, channel) if ids else []
