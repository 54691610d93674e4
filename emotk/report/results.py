"""The report of an evaluation."""

from functools import partial

from emotk.errors import count
from emotk.evaluation.comparison import Comparison
from emotk.evaluation.detection import Detection
from emotk.evaluation.results import Results, Share
from emotk.report import document, plots
from emotk.report.document import Cards, Figure, Heading, Part, Table, percent

_SQUARE = 20  # classes, beyond which a table of all their confusions is too wide to read


def as_text(results: Results, *, confidence: bool = False) -> str:
    return document.text(_parts(results, confidence))


def as_html(results: Results, title: str = "Results") -> str:
    return document.page(title, _parts(results, True))


def _parts(results: Results, confidence: bool) -> list[Part]:
    parts: list[Part] = [_headline(results), _notes(results)]
    if results.against:
        parts += [Heading("Against the other system"), describe_comparison(results.against)]
    if results.detection:
        parts += [Heading("Enrolled or unknown"), *_detection(results.detection)]
    parts += [
        Heading("Classes"),
        [
            Figure("Confusions, in % of each reference class", partial(plots.confusion, results)),
            Figure("Recall of each class", partial(plots.bars, results.recall, "recall", results.uar)),
        ],
        _confusion(results) if len(results.labels) <= _SQUARE else _classes(results),
    ]
    if confidence and results.confidence:
        shares = {f"{own.low:.4f} to {own.high:.4f}": own.share for own in results.confidence}
        plot = Figure(
            "UAR by confidence; areas show counts", partial(plots.confidence, {"": results.confidence})
        )
        parts += [
            Heading("By confidence"),
            f"Expected calibration error: {results.ece:.3f}.",
            [plot, _breakdown("confidence", shares)],
        ]
    for column, shares in results.breakdowns.items():
        uars = {name: share.uar for name, share in shares.items()}
        plot = Figure(f"UAR by {column}", partial(plots.bars, uars, "UAR", results.uar))
        parts += [Heading(f"By {column}"), [plot, _breakdown(column, shares)]]
    return parts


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
    none = any(results.undecided)
    rows = [["reference \\ predicted", *results.labels, *["(none)"] * none, "count", "recall %"]]
    for label, row, undecided in zip(results.labels, results.confusion, results.undecided, strict=True):
        if label in results.recall:
            cells = map(str, [*row, *[undecided] * none, sum(row) + undecided])
            rows.append([label, *cells, percent(results.recall[label])])
    return Table(rows)


def _classes(results: Results) -> Table:
    rows = [["reference", "count", "recall %", "most often taken for"]]
    for label, row, undecided in zip(results.labels, results.confusion, results.undecided, strict=True):
        if label in results.recall:
            cells = zip([*row, undecided], [*results.labels, "(none)"], strict=True)
            times, other = max((times, other) for times, other in cells if other != label)
            rows.append(
                [
                    label,
                    str(sum(row) + undecided),
                    percent(results.recall[label]),
                    f"{other} ({times})" * (times > 0),
                ]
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
    rows = [
        [name or "(blank)", str(s.count), percent(s.uar), percent(s.accuracy)] for name, s in shares.items()
    ]
    return Table([[column, "count", "UAR %", "accuracy %"], *rows])
