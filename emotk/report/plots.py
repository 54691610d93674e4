"""The plots of an evaluation. Each function is for a `Figure` of a document to call."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from emotk.evaluation.detection import Detection
from emotk.evaluation.groups import Share
from emotk.evaluation.results import Bin, Results
from emotk.evaluation.thresholds import Alert
from emotk.report.canvas import ACCENT, COLOURS, GRID, INK, new_axes, new_panels, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NO_DECISION = "(none)"
_LINE_STYLES = "-", "--", ":"  # for more curves than there are colours
_NUMBERED = 15  # classes, beyond which a confusion matrix has no room for numbers


def confusion_counts(results: Results) -> tuple[list[str], np.ndarray]:
    """The columns' names, and a row of counts for each reference class. Undecided utterances come last."""
    columns, counts = results.labels, np.array(results.confusion)
    if any(results.undecided):
        columns = [*columns, NO_DECISION]
        counts = np.column_stack([counts, results.undecided])
    return columns, counts[counts.sum(axis=1) > 0]


def confusion(results: Results) -> "Axes":
    """Each row as percentages of its reference class."""
    rows = list(results.recall)
    columns, counts = confusion_counts(results)
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    side = np.clip(0.13 * len(columns) + 3.2, 4, 14)
    axes = new_axes(side + 0.4, side)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    size = min(9.5, 700 / len(columns))
    axes.set_xticks(
        range(len(columns)),
        map(short, columns),
        rotation=45,
        ha="right",
        rotation_mode="anchor",
        size=size,
    )
    axes.set_yticks(range(len(rows)), map(short, rows), size=size)
    axes.set(xlabel="predicted", ylabel="reference")
    if len(columns) <= _NUMBERED:
        for y, x in np.argwhere(shares):
            colour = "white" if shares[y, x] > 55 else "black"
            axes.text(x, y, f"{shares[y, x]:.0f}", ha="center", va="center", color=colour)
    return axes


def bars(values: Mapping[str, float], quantity: str, overall: float) -> "Axes":
    """Fractions as bars, with the overall UAR as a line."""
    axes = new_axes(4.6, min(1.1 + 0.24 * len(values), 40))
    drawn = axes.barh(range(len(values)), [100 * value for value in values.values()], 0.7, color=INK)
    axes.bar_label(drawn, fmt="%.1f", padding=3, bbox={"color": "white", "pad": 0.5})
    axes.axvline(100 * overall, color=ACCENT, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(values)), [short(name or "(blank)") for name in values])
    axes.set(xlim=(0, 112), ylim=(len(values) - 0.4, -0.6), xticks=range(0, 101, 20))
    axes.set_xlabel(f"{quantity} % (dashed: overall UAR)")
    return axes


def intervals(groups: Sequence[tuple[str, Share]], overall: float) -> "Axes":
    """Each group's UAR as a dot on its interval, with the overall UAR as a line."""
    axes = new_axes(4.2, min(1.1 + 0.24 * len(groups), 40))
    bounds = 100 * np.array([share.uar_interval or (np.nan, np.nan) for _, share in groups])
    axes.hlines(range(len(groups)), *bounds.T, color=INK, linewidth=1.5)
    axes.plot([100 * share.uar for _, share in groups], range(len(groups)), "o", color=INK, clip_on=False)
    axes.axvline(100 * overall, color=ACCENT, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(groups)), [short(name) for name, _ in groups])
    axes.set(xlim=(0, 100), ylim=(len(groups) - 0.4, -0.6), xlabel="UAR % (dashed: overall)")
    axes.grid(axis="x", color=GRID)
    return axes


def thresholds(alerts: Mapping[str, Alert]) -> "Axes":
    """A panel for each class. Two abreast stay legible on a phone, and fit a paper's column."""
    rows = math.ceil(len(alerts) / 2)
    panels = new_panels(4.6, 0.6 + 1.45 * rows, rows, 2)
    for axes, (label, alert) in zip(panels, alerts.items(), strict=False):
        axes.plot(
            alert.thresholds, 100 * np.array(alert.precision, float), label="precision %", clip_on=False
        )
        axes.plot(alert.thresholds, 100 * np.array(alert.recall), "--", label="recall %", clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 100), xticks=np.linspace(0, 1, 6), yticks=range(0, 101, 25))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_title(short(label), size="medium", weight="bold")
        axes.grid(color=GRID)
    for axes in panels[len(alerts) :]:
        axes.set_axis_off()
    figure: Any = panels[0].figure
    figure.supxlabel("threshold", size="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return panels[0]


def precision_recall(alerts: Mapping[str, Alert]) -> "Axes":
    legend_rows = math.ceil(len(alerts) / 2)
    axes, curves = new_axes(4.2, 3.7 + 0.2 * legend_rows), []
    for number, alert in enumerate(alerts.values()):
        points = 100 * np.array([alert.recall, alert.precision], float)
        style = _LINE_STYLES[number // len(COLOURS) % len(_LINE_STYLES)]
        middle = [alert.thresholds.index(0.5)]
        curves += axes.plot(*points, linestyle=style, marker="o", markevery=middle, clip_on=False)
    axes.set(xlim=(0, 100), ylim=(0, 100), xlabel="recall %", ylabel="precision %")
    axes.grid(color=GRID)
    axes.figure.legend(curves, list(map(short, alerts)), loc="outside lower center", ncols=2, frameon=False)
    return axes


def histogram(values: Mapping[str, float], quantity: str, overall: float) -> "Axes":
    """How many of the fractions lie in each range of 5%, for when they are too many for `bars`."""
    axes = new_axes(4.6, 3.2)
    axes.hist([100 * value for value in values.values()], bins=20, range=(0, 100), color=INK)
    axes.axvline(100 * overall, color=ACCENT, linestyle="--", linewidth=1)
    axes.set(xlabel=f"{quantity} % (dashed: overall UAR)", ylabel=f"how many of the {len(values):,}")
    return axes


def lines(series: Mapping[str, Mapping[float, float]], x: str, y: str) -> "Axes":
    crowded = len(series) > 4
    axes = new_axes(6.2 if crowded else 4.6, 3.2)
    for (name, points), marker in zip(series.items(), cycle("os^Dv")):
        axes.plot(list(points), list(points.values()), marker=marker, label=name)
    axes.set(xlabel=x, ylabel=y, xticks=sorted({place for points in series.values() for place in points}))
    axes.legend(frameon=False, loc=(1.02, 0.2) if crowded else "best")
    return axes


def confidence(curves: Mapping[str, list[Bin]]) -> "Axes":
    """UAR against confidence, with the area of each marker in proportion to its utterances."""
    largest = max(span.share.count for bins in curves.values() for span in bins)
    axes = new_axes(4.6, 3.2)
    for name, bins in curves.items():
        x = [(span.low + span.high) / 2 for span in bins]
        y = [100 * span.share.uar for span in bins]
        (line,) = axes.plot(x, y, marker=".", markersize=3, linewidth=1, label=name)
        axes.scatter(x, y, [400 * span.share.count / largest for span in bins], line.get_color(), alpha=0.45)
    axes.set(xlabel="confidence", ylabel="UAR %", ylim=(-3, 106))
    axes.margins(x=0.08)
    if any(curves):
        axes.legend(frameon=False)
    return axes


def trade_off(detection: Detection) -> "Axes":
    """A DET curve: both error rates as normal deviates."""
    from scipy.special import ndtri

    def deviates(rates: ArrayLike) -> np.ndarray:
        return ndtri(np.clip(rates, 0.002, 0.998))

    marks = np.array([1, 2, 5, 10, 20, 40, 60, 80, 95])
    axes = new_axes(4.4, 4.2)
    axes.plot(*deviates(detection.curve).T)
    axes.plot(*deviates([detection.eer] * 2), "o", label=f"equal error rate, {100 * detection.eer:.1f}%")
    axes.plot(
        *deviates([detection.false_accept, detection.false_reject]),
        "s",
        clip_on=False,
        label="as decided",
    )
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(deviates(marks / 100), [f"{mark:g}" for mark in marks])
    limits = tuple(deviates([0, 1]))
    axes.set(xlim=limits, ylim=limits, xlabel="false accepts %", ylabel="false rejects %", aspect=1)
    axes.grid(color=GRID)
    axes.legend(frameon=False)
    return axes
