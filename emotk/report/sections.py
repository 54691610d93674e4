"""The sections of an evaluation's report, below its headline."""

from collections.abc import Mapping, Sequence
from functools import partial

from emotk.errors import count
from emotk.evaluation.comparison import Comparison
from emotk.evaluation.detection import Detection
from emotk.evaluation.doubts import Doubt
from emotk.evaluation.groups import Gap, GroupTest, Share
from emotk.evaluation.origin import without_folders
from emotk.evaluation.results import Bin, Results
from emotk.evaluation.thresholds import Alert
from emotk.report import plots
from emotk.report.document import ExportOnly, Figure, Heading, Part, Table, percent

_SQUARE = 20  # classes, beyond which a table of all their confusions is too wide to read
_MOST_DRAWN = 200  # classes or groups, beyond which a plot has no room to name each
_SHOWN_THRESHOLDS = 0.3, 0.5, 0.7, 0.9
_SIGNIFICANT = 0.05
_LEAST_P = 0.001  # that is written out
_NO_VALUE = "n/a"


def against(comparison: Comparison) -> list[Part]:
    low, high = comparison.interval
    rows = [
        ["other UAR %", "difference", "95% low", "95% high", "bootstrap p", "McNemar p"],
        [
            percent(comparison.uar),
            *map(_points, (comparison.difference, low, high)),
            f"{comparison.bootstrap_p:.2g}",
            f"{comparison.mcnemar_p:.2g}",
        ],
    ]
    return [
        Heading("Against the other system"),
        describe_comparison(comparison),
        ExportOnly(Table(rows, "against", left=0)),
    ]


def describe_comparison(comparison: Comparison) -> str:
    low, high = map(_points, comparison.interval)
    return (
        f"The UAR differs from {percent(comparison.uar)}% by {_points(comparison.difference)} points.\n"
        f"Paired bootstrap: 95% interval {low} to {high}, two-sided p = {comparison.bootstrap_p:.2g}.\n"
        f"McNemar's test of the accuracies: two-sided p = {comparison.mcnemar_p:.2g}.\n"
        f"Binomial test, which takes UAR for accuracy: one-sided p = {comparison.binomial_p:.2g}."
    )


def strangers(detection: Detection) -> list[Part]:
    return [
        Heading("Enrolled or unknown"),
        f"Equal error rate {percent(detection.eer)}%, on {count(detection.enrolled, 'utterance')} of enrolled "
        f"speakers and {detection.strangers:,} of strangers.\n"
        f"As decided: {percent(detection.false_accept)}% false accepts, "
        f"{percent(detection.false_reject)}% false rejects.",
        Figure("Detection error trade-off", partial(plots.trade_off, detection), "det"),
    ]


def classes(results: Results) -> list[Part]:
    figures: list[Part] = [_rates("Recall of each class", results.recall, "recall", results.uar, "recall")]
    if len(results.labels) <= _MOST_DRAWN:
        caption = "Confusions, in % of each reference class"
        figures.insert(0, Figure(caption, partial(plots.confusion, results), "confusion"))
    square = len(results.labels) <= _SQUARE
    parts: list[Part] = [
        Heading("Classes"),
        "Recall is the share of a class's utterances that were found. Precision is the share of the predictions\n"
        "of a class that were right. F1 is the harmonic mean of the two.",
        _each_class(results, with_errors=not square),
        figures,
    ]
    if square:
        parts.append(_confusion(results))
    elif len(results.labels) <= _MOST_DRAWN:
        parts.append(ExportOnly(_confusion(results)))
    return parts


def _each_class(results: Results, with_errors: bool) -> Table:
    header = ["class", "count", "recall %", "precision %", "F1 %"]
    rows = [[*header, "most often taken for"] if with_errors else header]
    undecided = dict(zip(results.labels, results.undecided, strict=True))
    for label, total in results.totals.items():
        rates = results.recall[label], results.precision[label], results.f1[label]
        rows.append([label, str(total), *map(_percent, rates)])
        if with_errors:
            errors = [(times, other) for other, times in results.taken_for[label].items() if other != label]
            times, other = max([*errors, (undecided[label], plots.NO_DECISION)])
            rows[-1].append(f"{other} ({times})" if times else "")
    return Table(rows, "classes")


def _confusion(results: Results) -> Table:
    columns, counts = plots.confusion_counts(results)
    rows = [["reference \\ predicted", *columns, "count", "recall %"]]
    for (label, recall), row in zip(results.recall.items(), counts, strict=True):
        rows.append([label, *map(str, row), str(row.sum()), percent(recall)])
    return Table(rows, "confusion")


def thresholds(alerts: Mapping[str, Alert]) -> list[Part]:
    shown = [["class", "share %", "AP %", *(f"{rate} {at:g}" for at in _SHOWN_THRESHOLDS for rate in "PR")]]
    whole = [["class", "threshold", "alerts", "precision %", "recall %"]]
    for label, alert in alerts.items():
        shown.append([label, percent(alert.share), percent(alert.average_precision)])
        for at, number, precision, recall in zip(
            alert.thresholds, alert.alerts, alert.precision, alert.recall, strict=True
        ):
            whole.append([label, f"{at:.2f}", str(number), _percent(precision), percent(recall)])
            if at in _SHOWN_THRESHOLDS:
                shown[-1] += [_percent(precision), percent(recall)]
    caption = (
        "Precision (P) and recall (R) in % at four thresholds. AP is the average precision over all of them."
    )
    parts: list[Part] = [
        Heading("Setting an alert"),
        "An alert sounds when a class's probability reaches a threshold. A higher threshold gives fewer false\n"
        "alarms, and misses more. Where a class is rarer than its share here, its precision will be lower.",
        Table(shown, "alerts", caption),
        ExportOnly(Table(whole, "thresholds")),
    ]
    if len(alerts) <= _SQUARE:
        curves = partial(plots.thresholds, alerts), partial(plots.precision_recall, alerts)
        parts.append(
            [
                Figure("Precision and recall against the threshold", curves[0], "thresholds"),
                Figure(
                    "Precision against recall; dots mark a threshold of 0.5", curves[1], "precision-recall"
                ),
            ]
        )
    return parts


def confidence(bins: list[Bin], ece: float | None) -> list[Part]:
    digits = max(
        len(f"{edge:.10f}".rstrip("0").partition(".")[2]) for span in bins for edge in (span.low, span.high)
    )
    rows = [["confidence", "count", "UAR %", "accuracy %"]]
    for span in bins:
        name, share = f"{span.low:.{digits}f} to {span.high:.{digits}f}", span.share
        rows.append([name, str(share.count), percent(share.uar), percent(share.accuracy)])
    if ece is None:
        calibration = "These confidences are not probabilities, so there is no calibration error."
    else:
        calibration = (
            f"Expected calibration error: {ece:.3f}. It is the mean gap between confidence and accuracy."
        )
    plot = Figure("UAR by confidence; areas show counts", partial(plots.confidence, {"": bins}), "confidence")
    return [Heading("By confidence"), calibration, [plot, Table(rows, "confidence")]]


def groups(column: str, shares: Mapping[str, Share], test: GroupTest, overall: float) -> list[Part]:
    names = dict(zip(shares, (name or "(blank)" for name in without_folders(list(shares))), strict=True))
    over_speakers = test.over == "speaker"
    rows = [[column, "count", "UAR %", "accuracy %", "UAR 95% low", "UAR 95% high"]]
    for name, share in shares.items():
        rates = share.uar, share.accuracy, *(share.uar_interval or (None, None))
        rows.append([names[name], str(share.count), *map(_percent, rates)])
    if over_speakers:
        rows = [
            [*row, cell]
            for row, cell in zip(
                rows, ["speakers", *(str(share.speakers) for share in shares.values())], strict=True
            )
        ]
    if len(shares) <= _MOST_DRAWN:
        named = [(names[name], share) for name, share in shares.items()]
        plot = Figure(f"UAR by {column}, with 95% intervals", partial(plots.intervals, named, overall))
    else:
        plot = _rates(f"UAR by {column}", {name: share.uar for name, share in shares.items()}, "UAR", overall)
    parts: list[Part] = [Heading(f"By {column}"), _verdict(test, names), [plot, Table(rows)]]
    if test.gaps:
        gaps = _gaps(column, test.gaps, names)
        others_differ = any(gap.p < _SIGNIFICANT for gap in test.gaps[1:])
        parts.append(gaps if others_differ else ExportOnly(gaps))
    return parts


def _verdict(test: GroupTest, names: Mapping[str, str]) -> str:
    if not test.gaps:
        return f"There is no test of a gap, since that needs two groups of two {test.over}s or more."
    gap = test.gaps[0]
    low, high = map(_points, gap.interval)
    lines = [
        f"{'The widest gap' if test.pairs > 1 else 'The gap'}: {names[gap.better]} is {percent(gap.difference)} "
        f"points above {names[gap.worse]} (95% interval {low} to {high}, {_p(gap.p, 'p = ', 'p < ')}).",
        "That is significant at the 5% level." if gap.p < _SIGNIFICANT else "That may be chance.",
        f"The intervals and the test are over {test.over}s",
    ]
    lines[-1] += f", and the test allows for all {test.pairs:,} pairs of groups." if test.pairs > 1 else "."
    if test.over == "utterance":
        lines.append("They do not say what other speakers would give.")
    if not test.same_classes:
        lines.append("Not every group has every class, so a gap may come from the classes.")
    return "\n".join(lines)


def _gaps(column: str, gaps: Sequence[Gap], names: Mapping[str, str]) -> Table:
    rows = [["higher", "lower", "gap", "95% low", "95% high", "p"]]
    for gap in gaps:
        points = map(_points, (gap.difference, *gap.interval))
        rows.append([names[gap.better], names[gap.worse], *points, _p(gap.p, "", "<")])
    return Table(rows, f"gaps-by-{column}", "Gaps in UAR between groups, in points", left=2)


def doubts(found: Sequence[Doubt], sounds: Sequence[str]) -> list[Part]:
    """`sounds` has an address for each of them, or is empty."""
    heading = Heading("Labels most in doubt")
    if not found:
        return [heading, "None is listed."]
    rows = [["id", "label", "predicted", "p(label)", "p(predicted)"]]
    for name, doubt in zip(without_folders([doubt.id for doubt in found]), found, strict=True):
        of_predicted = (
            _NO_VALUE if doubt.predicted_probability is None else f"{doubt.predicted_probability:.4f}"
        )
        rows.append(
            [name, doubt.reference, doubt.predicted, f"{doubt.reference_probability:.4f}", of_predicted]
        )
    return [
        heading,
        "The model finds these labels the least probable. Either the label or the model is wrong, so listen\n"
        "before you change one. The list means something only if the model was not trained on these utterances.",
        Table(rows, "doubts", left=3, sounds=sounds),
    ]


def _rates(caption: str, rates: Mapping[str, float], quantity: str, overall: float, name: str = "") -> Figure:
    draw = plots.bars if len(rates) <= _MOST_DRAWN else plots.histogram
    return Figure(caption, partial(draw, rates, quantity, overall), name)


def _percent(fraction: float | None) -> str:
    return _NO_VALUE if fraction is None else percent(fraction)


def _points(difference: float) -> str:
    return f"{100 * difference:+.1f}"


def _p(p: float, equal: str, less: str) -> str:
    return f"{less}{_LEAST_P}" if p < _LEAST_P else f"{equal}{p:.2g}"
