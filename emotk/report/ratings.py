"""The report of numeric predictions."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from emotk.errors import count
from emotk.evaluation.origin import without_folders
from emotk.evaluation.rating_results import Fit, Points, RaterFit, RatingResults, TargetResults
from emotk.evaluation.ratings import COVERAGE
from emotk.evaluation.resampling import Difference, Interval
from emotk.report.canvas import ACCENT, GRID, INK, new_axes, short
from emotk.report.document import Cards, Figure, Heading, Lines, Part, Table, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DOTS = 1000  # with more utterances, a plot shades their density
_BINS, _FEWEST_IN_BIN = 10, 20  # of the plot of intervals
_MOST_BARS = 100
_DEFINITIONS = (
    "The CCC is Lin's concordance correlation coefficient: 1 for exact agreement, 0 for none.\n"
    "Unlike Pearson's r, it falls if the predictions have the wrong mean or spread.\n"
    "The RMSE is the root mean square error, in the ratings' own units."
)


def rating_parts(results: RatingResults, origin: Lines) -> list[Part]:
    targets = results.targets
    parts: list[Part] = [
        Cards([_card(name, found) for name, found in targets.items()]),
        *results.caveats,
        origin,
        _notes(results),
        Heading("Agreement with the references"),
        *_tables("target", targets, ""),
        *(_figures(name, points) for name, points in results.points.items()),
    ]
    gaps = [
        f"{name}: {describe_difference('CCC', found.against)}"
        for name, found in targets.items()
        if found.against
    ]
    if gaps:
        parts += [Heading("Against the other system"), *gaps]
    for name, found in targets.items():
        if found.raters:
            parts += _raters(name, found.raters)
        for column, fits in found.breakdowns.items():
            parts += _groups(name, column, fits, found.ccc)
    return parts


def _raters(name: str, raters: RaterFit) -> list[Part]:
    rows = [
        ["judge", "CCC"],
        ["one rater", decimal(raters.rater_ccc)],
        ["the model", decimal(raters.model_ccc)],
    ]
    return [
        Heading(f"Raters of {name}"),
        f"Krippendorff's alpha is {decimal(raters.alpha)}, on {count(raters.count, 'utterance')} with two ratings "
        "or more.",
        Table(rows, caption="Against the mean of the other raters, for each rating in turn"),
    ]


def _groups(name: str, column: str, fits: Mapping[str, Fit], overall: float | None) -> list[Part]:
    shown = {
        key or "(blank)": fit for key, fit in zip(without_folders(list(fits)), fits.values(), strict=True)
    }
    title = f"{name} by {column}"
    parts: list[Part] = [Heading(title), *_tables(column, shown, f" of {title}")]
    if len(shown) <= _MOST_BARS:
        parts.append(Figure(f"CCC of {title}, with 95% intervals", partial(_bars, shown, overall)))
    return parts


def decimal(value: float | None) -> str:
    return "undefined" if value is None else f"{value:z.3f}"


def describe_difference(figure: str, gap: Difference) -> str:
    sentence = f"The {figure} differs from {decimal(gap.other)} by {gap.difference:+.3f}."
    if not gap.interval:
        return sentence
    low, high = gap.interval
    return f"{sentence}\nPaired bootstrap: 95% interval {low:+.3f} to {high:+.3f}, two-sided p = {gap.bootstrap_p:.2g}."


def _amount(value: float) -> str:
    """In the ratings' own units, to three digits."""
    return np.format_float_positional(value, 3, fractional=False, unique=False, trim="k").removesuffix(".")


def _card(name: str, found: Fit) -> tuple[str, str, str]:
    remark = f"of {name}"
    if found.ccc_interval:
        remark += f", 95% interval {decimal(found.ccc_interval[0])} to {decimal(found.ccc_interval[1])}"
    return "CCC", decimal(found.ccc), remark


def _notes(results: RatingResults) -> str:
    lines = [f"The 95% intervals come from resampling {count(results.resampled_count, results.resampled)}."]
    lines += [line for name, found in results.targets.items() if (line := _not_counted(name, found))]
    lines.append(_DEFINITIONS)
    if any(found.coverage is not None for found in results.targets.values()):
        lines.append(
            "Coverage is the share of references within their predictions' intervals, "
            f"which emotk aims at {COVERAGE:.0%}."
        )
    return "\n".join(lines)


def _not_counted(name: str, found: TargetResults) -> str:
    return (
        f"Not counted for {name}: {count(found.unrated, 'row')} without a reference." if found.unrated else ""
    )


def _tables(heading: str, fits: Mapping[str, Fit], name: str) -> list[Part]:
    """The figures of the predictions and, if they have intervals, the figures of those."""
    agreement = [[heading, "count", *_titles("CCC"), *_titles("r"), *_titles("RMSE")]]
    coverage = [[heading, "coverage %", "95% low", "95% high", "mean width"]]
    for key, fit in fits.items():
        agreement.append(
            [
                key,
                str(fit.count),
                *_cells(fit.ccc, fit.ccc_interval, decimal),
                *_cells(fit.pearson, fit.pearson_interval, decimal),
                *_cells(fit.rmse, fit.rmse_interval, _amount),
            ]
        )
        if fit.width is not None:
            coverage.append([key, *_cells(fit.coverage, fit.coverage_interval, percent), _amount(fit.width)])
    tables: list[Part] = [Table(_without_blank_columns(agreement), f"agreement{name}")]
    if len(coverage) > 1:
        tables.append(
            Table(_without_blank_columns(coverage), f"coverage{name}", "The predictions' own intervals")
        )
    return tables


def _titles(figure: str) -> list[str]:
    return [figure, f"{figure} low", f"{figure} high"]


def _cells(value: float | None, interval: Interval | None, written: Callable[[float], str]) -> list[str]:
    """A figure, and the ends of its 95% interval."""
    return ["" if each is None else written(each) for each in (value, *(interval or (None, None)))]


def _without_blank_columns(rows: list[list[str]]) -> list[tuple[str, ...]]:
    filled = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return list(zip(*filled, strict=True))


def _figures(name: str, points: Points) -> list[Part]:
    figures: list[Part] = [
        Figure(f"Predicted {name} against the reference", partial(_scatter, name, points), f"{name} scatter")
    ]
    if points.bounded.sum() >= 2 * _FEWEST_IN_BIN:
        caption = f"Intervals of {name}, and where the references lay"
        figures.append(
            Figure(caption, partial(_intervals, name, points.take(points.bounded)), f"{name} intervals")
        )
    return figures


def _scatter(name: str, points: Points) -> "Axes":
    axes = new_axes(4.2, 4)
    both = np.concatenate([points.reference, points.predicted])
    margin = 0.03 * (np.ptp(both) or 1)
    limits = both.min() - margin, both.max() + margin
    if len(points.predicted) <= _MOST_DOTS:
        axes.plot(
            points.reference, points.predicted, "o", color=INK, alpha=0.4, markersize=3.5, markeredgewidth=0
        )
    else:
        cells = axes.hexbin(
            points.reference,
            points.predicted,
            gridsize=30,
            extent=limits * 2,
            cmap="Blues",
            mincnt=1,
            vmin=0,
            edgecolors=GRID,
            linewidths=0.2,
        )
        axes.figure.colorbar(cells, ax=axes, label="utterances", shrink=0.7)
    axes.plot(limits, limits, color=ACCENT, linewidth=1)
    axes.set(
        xlim=limits,
        ylim=limits,
        aspect="equal",
        xlabel=f"reference {short(name)}",
        ylabel=f"predicted {short(name)}",
    )
    return axes


def _intervals(name: str, points: Points) -> "Axes":
    """For equally large groups of utterances, in the order of their predictions."""
    size = min(_BINS, len(points.predicted) // _FEWEST_IN_BIN)
    groups = [points.take(rows) for rows in np.array_split(np.argsort(points.predicted, kind="stable"), size)]
    predicted, _, low, high = np.array([np.mean(group, axis=1) for group in groups]).T
    shares = (1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2
    bottom, median, top = np.array([np.quantile(group.reference, shares) for group in groups]).T
    axes = new_axes(4.6, 4)
    axes.fill_between(predicted, low, high, color=INK, alpha=0.2, linewidth=0, label="mean interval")
    label = f"references: median and middle {COVERAGE:.0%}"
    axes.errorbar(
        predicted, median, [median - bottom, top - median], fmt="o", color=ACCENT, markersize=4, label=label
    )
    axes.set(xlabel=f"predicted {short(name)}", ylabel=f"reference {short(name)}")
    axes.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
    return axes


def _bars(fits: Mapping[str, Fit], overall: float | None) -> "Axes":
    """With their 95% intervals, and with the overall CCC as a line."""
    axes = new_axes(4.6, 1.1 + 0.24 * len(fits))
    axes.barh(range(len(fits)), [fit.ccc or 0 for fit in fits.values()], 0.7, color=INK)
    for place, fit in enumerate(fits.values()):
        if fit.ccc_interval:
            axes.plot(fit.ccc_interval, [place, place], color="black", linewidth=1)
    if overall is not None:
        axes.axvline(overall, color=ACCENT, linewidth=1)
    axes.set_yticks(range(len(fits)), [short(name) for name in fits])
    axes.set(xlabel="CCC; the line is that of all", ylim=(len(fits) - 0.4, -0.6))
    return axes
