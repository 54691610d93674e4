"""Results for a terminal, and the tables that pages share."""

from collections.abc import Sequence

from emotk.errors import count
from emotk.scores.results import Results, Share

Table = list[list[str]]  # the first row is the header


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def columns(table: Sequence[Sequence[str]]) -> str:
    """The first column set to the left and the others to the right."""
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    rows = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in table)
    return "\n".join("  ".join(row).rstrip() for row in rows)


def headline(results: Results) -> list[tuple[str, str, str]]:
    """(name, value, remark) for each overall metric."""

    def interval(bounds: tuple[float, float]) -> str:
        return f"95% interval {percent(bounds[0])} to {percent(bounds[1])}"

    return [
        ("UAR", f"{percent(results.uar)}%", interval(results.uar_interval)),
        ("Accuracy", f"{percent(results.accuracy)}%", interval(results.accuracy_interval)),
        ("Macro-F1", f"{percent(results.macro_f1)}%", ""),
    ]


def notes(results: Results) -> list[str]:
    lines = [
        f"{count(results.count, 'utterance')} of {count(len(results.recall), 'class')}; "
        f"intervals from resampling {count(results.resampled_count, results.resampled)}."
    ]
    if results.statuses:
        causes = ", ".join(f"{number} {status}" for status, number in results.statuses.items())
        lines.append(f"No decision, counted as errors: {causes}.")
    if results.unlabelled:
        lines.append(f"Not counted: {count(results.unlabelled, 'row')} without a reference.")
    return lines


def confusion_table(results: Results) -> Table:
    none = any(results.undecided)
    table = [["reference \\ predicted", *results.labels, *["(none)"] * none, "count", "recall %"]]
    for label, row, undecided in zip(results.labels, results.confusion, results.undecided, strict=True):
        if label in results.recall:
            cells = map(str, [*row, *[undecided] * none, sum(row) + undecided])
            table.append([label, *cells, percent(results.recall[label])])
    return table


def breakdown_table(column: str, shares: dict[str, Share]) -> Table:
    rows = [
        [name or "(blank)", str(s.count), percent(s.uar), percent(s.accuracy)] for name, s in shares.items()
    ]
    return [[column, "count", "UAR %", "accuracy %"], *rows]


def as_text(results: Results) -> str:
    top = [f"{name:<9}{value:>7}   {remark}".rstrip() for name, value, remark in headline(results)]
    tables = [confusion_table(results), *(breakdown_table(*item) for item in results.breakdowns.items())]
    return "\n\n".join(["\n".join(top + notes(results)), *map(columns, tables)]) + "\n"
