"""The report of an evaluation."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial

from emotk.errors import count
from emotk.evaluation.comparison import Comparison
from emotk.evaluation.detection import Detection
from emotk.evaluation.results import MAX_MATRIX, Results, Share
from emotk.formats.files import PathLike
from emotk.report import document, plots
from emotk.report.document import Cards, Figure, Heading, Part, Table, percent

_SQUARE = 20  # classes, beyond which a table of all their confusions is too wide to read
_MOST_DRAWN = 200  # classes or groups, beyond which a plot has no room to name each


def as_text(results: Results, *, confidence: bool = False) -> str:
    """Set out results as emo-results prints them.

    Parameters
    ----------
    results
        From `evaluate`.
    confidence
        Add the UAR in each range of confidence.

    Returns
    -------
    str
        Plain text.
    """
    return document.text(parts_of(results, confidence))


def as_html(results: Results, title: str = "Results") -> str:
    """Set out results as one self-contained page, with plots.

    Parameters
    ----------
    results
        From `evaluate`.
    title
        Of the page.

    Returns
    -------
    str
        HTML.
    """
    return document.page(title, parts_of(results, confidence=True))


def export_report(results: Results, folder: PathLike) -> None:
    """Write every table of the report as CSV and LaTeX, and every figure as SVG and PDF.

    Parameters
    ----------
    results
        From `evaluate`.
    folder
        It is made if need be. An earlier report's files in it are replaced, and no other file is.
    """
    from emotk.report.export import export_parts

    export_parts(parts_of(results, confidence=True), folder)


def as_json(results: Results) -> str:
    """`results.as_dict()` as JSON. Each row of the confusion matrix is one line, and is made only for that."""
    values = {name: json.dumps(value, indent=2) for name, value in asdict(results).items()}
    members = [f'"{name}": {value}'.replace("\n", "\n  ") for name, value in values.items()]
    if len(results.labels) <= MAX_MATRIX:
        rows = ",\n    ".join(json.dumps(row, separators=(",", ":")) for row in results.confusion_rows())
        members.append(f'"confusion": [\n    {rows}\n  ]')
    else:
        members.append('"confusion": null')
    return "{\n  " + ",\n  ".join(members) + "\n}\n"


def parts_of(results: Results, confidence: bool) -> list[Part]:
    parts: list[Part] = [_headline(results), *results.caveats, _notes(results)]
    if results.against:
        parts += [Heading("Against the other system"), describe_comparison(results.against)]
    if results.detection:
        parts += [Heading("Enrolled or unknown"), *_detection(results.detection)]
    figures: list[Part] = [_rates("Recall of each class", results.recall, "recall", results.uar)]
    if len(results.labels) <= _MOST_DRAWN:
        matrix = Figure("Confusions, in % of each reference class", partial(plots.confusion, results))
        figures = [matrix, *figures]
    table = _confusion(results) if len(results.labels) <= _SQUARE else _classes(results)
    parts += [Heading("Classes"), figures, table]
    if confidence and results.confidence:
        shares = {f"{span.low:.4f} to {span.high:.4f}": span.share for span in results.confidence}
        plot = Figure(
            "UAR by confidence; areas show counts", partial(plots.confidence, {"": results.confidence})
        )
        if results.ece is None:
            calibration = "These confidences are not probabilities, so there is no calibration error."
        else:
            calibration = f"Expected calibration error: {results.ece:.3f}."
        parts += [Heading("By confidence"), calibration, [plot, _breakdown("confidence", shares)]]
    for column, shares in results.breakdowns.items():
        uars = {name: share.uar for name, share in shares.items()}
        plot = _rates(f"UAR by {column}", uars, "UAR", results.uar)
        parts += [Heading(f"By {column}"), [plot, _breakdown(column, shares)]]
    return parts


def _rates(caption: str, rates: Mapping[str, float], quantity: str, overall: float) -> Figure:
    draw = plots.bars if len(rates) <= _MOST_DRAWN else plots.histogram
    return Figure(caption, partial(draw, rates, quantity, overall))


def describe_comparison(comparison: Comparison) -> str:
    low, high = (f"{100 * bound:+.1f}" for bound in comparison.interval)
    return (
        f"The UAR differs from {percent(comparison.uar)}% by {100 * comparison.difference:+.1f} points.\n"
        f"Paired bootstrap: 95% interval {low} to {high}, two-sided p = {comparison.bootstrap_p:.2g}.\n"
        f"McNemar's test of the accuracies: two-sided p = {comparison.mcnemar_p:.2g}.\n"
        f"Binomial test, which takes UAR for accuracy: one-sided p = {comparison.binomial_p:.2g}."
    )


def _headline(results: Results) -> Cards:
    def interval(bounds: tuple[float, float]) -> str:
        return f"95% interval {percent(bounds[0])} to {percent(bounds[1])}"

    return Cards(
        [
            ("UAR", f"{percent(results.uar)}%", interval(results.uar_interval)),
            ("Accuracy", f"{percent(results.accuracy)}%", interval(results.accuracy_interval)),
            ("Macro-F1", f"{percent(results.macro_f1)}%", ""),
        ]
    )


def _notes(results: Results) -> str:
    lines = [
        f"{count(results.count, 'utterance')} of {count(len(results.recall), 'class')}; "
        f"intervals from resampling {count(results.resampled_count, results.resampled)}."
    ]
    if results.statuses:
        causes = ", ".join(f"{number} {status}" for status, number in results.statuses.items())
        lines.append(f"No decision, counted as errors: {causes}.")
    if results.unlabelled:
        lines.append(f"Not counted: {count(results.unlabelled, 'row')} without a reference.")
    return "\n".join(lines)


def _confusion(results: Results) -> Table:
    columns, counts = plots.confusion_counts(results)
    rows = [["reference \\ predicted", *columns, "count", "recall %"]]
    for (label, recall), row in zip(results.recall.items(), counts, strict=True):
        rows.append([label, *map(str, row), str(row.sum()), percent(recall)])
    return Table(rows)


def _classes(results: Results) -> Table:
    rows = [["reference", "count", "recall %", "most often taken for"]]
    undecided = dict(zip(results.labels, results.undecided, strict=True))
    for label, total in results.totals.items():
        errors = [(times, other) for other, times in results.taken_for[label].items() if other != label]
        times, other = max([*errors, (undecided[label], plots.NO_DECISION)])
        rows.append(
            [label, str(total), percent(results.recall[label]), f"{other} ({times})" if times else ""]
        )
    return Table(rows)


def _detection(detection: Detection) -> list[Part]:
    return [
        f"Equal error rate {percent(detection.eer)}%, on {count(detection.enrolled, 'utterance')} of enrolled "
        f"speakers and {detection.strangers:,} of strangers.\n"
        f"As decided: {percent(detection.false_accept)}% false accepts, "
        f"{percent(detection.false_reject)}% false rejects.",
        Figure("Detection error trade-off", partial(plots.trade_off, detection)),
    ]


def _breakdown(column: str, shares: dict[str, Share]) -> Table:
    rows = [[column, "count", "UAR %", "accuracy %"]]
    for name, share in shares.items():
        rows.append([name or "(blank)", str(share.count), percent(share.uar), percent(share.accuracy)])
    return Table(rows)
