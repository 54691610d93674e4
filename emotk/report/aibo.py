"""The report of a grid of hybrids: figures 1 and 2 and table 1 of Le and Mower Provost (2013)."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from emotk.evaluation.comparison import Comparison
from emotk.evaluation.results import Bin
from emotk.report import plots
from emotk.report.document import Figure, Heading, Part, Table, percent
from emotk.report.sections import describe_comparison


class System(NamedTuple):
    """A size that is None stands for the ensemble of all sizes, and a context of 0 for the GMM-HMM."""

    states: int | None
    context: int | None

    @property
    def single(self) -> bool:
        return bool(self.states and self.context)

    def __str__(self) -> str:
        if self.states is None:
            return f"scheme B, {self.context} frames"
        if self.context is None:
            return f"scheme A, {self.states}-state"
        return (
            f"{self.states}-state, {self.context} frames" if self.context else f"{self.states}-state GMM-HMM"
        )


class Grid(NamedTuple):
    """What was measured with one normalisation of the test set."""

    test: Mapping[System, float]
    chosen: System  # the best on validation
    against_gmm: Comparison | None
    confidence: Mapping[System, list[Bin]]  # of the best and the worst single hybrid


# The paper's UAR % and gain over the best member, on five classes with the test set normalised as a whole.
_TABLE_1 = {
    System(states, None): cells
    for states, cells in {1: (45.28, 0.20), 3: (44.90, 0.72), 5: (43.52, 0.08)}.items()
}
_TABLE_1 |= {
    System(None, context): (uar, gain)
    for context, uar, gain in zip(
        (7, 11, 17, 27, 37, 47, 57, 67, 77),
        (42.40, 43.42, 44.34, 45.00, 44.38, 44.34, 45.60, 44.68, 44.74),
        (2.24, 1.88, 1.94, 0.48, -0.70, 0.42, 1.44, 0.50, 0.84),
        strict=True,
    )
}
_BEST = [
    ["the paper's best", "test data normalised by", "UAR"],
    ["single hybrid: 1-state, 37 frames", "set", "45.08"],
    ["ensemble: scheme B, 57 frames", "set", "45.60"],
    ["ensemble: scheme B, 37 frames", "speaker", "46.36"],
]


def parts(grids: Mapping[str, Grid], data: str) -> list[Part]:
    found: list[Part] = [f"{data} All figures are test UAR in %."]
    for norm, grid in grids.items():
        whose = ", which takes knowing the speakers" if norm == "speaker" else ""
        found += [Heading(f"Test data normalised by {norm}{whose}"), _summary(grid)]
        if grid.against_gmm:
            found.append(
                f"The chosen system against the best GMM-HMM:\n{describe_comparison(grid.against_gmm)}"
            )
        curves = {str(system): bins for system, bins in grid.confidence.items()}
        found += [
            [
                Figure(
                    "Figure 1. Single hybrids",
                    partial(plots.lines, _lines(grid), "frames in the window", "UAR %"),
                ),
                Figure(
                    "Figure 2. UAR by equation 4's confidence; areas show counts",
                    partial(plots.confidence, curves),
                ),
            ],
            _singles(grid),
            "Table 1. Ensembles by equations 4 to 6, and their gain over the best member.",
            _ensembles(grid),
        ]
    return found + _papers_figures()


def _papers_figures() -> list[Part]:
    rows = [["the paper's ensemble", "UAR", "gain"]]
    rows += [[str(system), f"{uar:.2f}", f"{gain:+.2f}"] for system, (uar, gain) in _TABLE_1.items()]
    return [
        Heading("Not your results: the paper's, on FAU Aibo"),
        "Le and Mower Provost (2013) give these for its five classes. They compare with no other task.",
        Table(_BEST),
        "Its table 1, with the test data normalised by set.",
        Table(rows),
    ]


def _summary(grid: Grid) -> Table:
    rows = [
        ["", "system", "UAR"],
        ["chosen on validation", str(grid.chosen), percent(grid.test[grid.chosen], 2)],
    ]
    for single, name in (True, "single hybrid"), (False, "ensemble"):
        if systems := [s for s in grid.test if s.context != 0 and s.single == single]:
            best = max(systems, key=grid.test.__getitem__)
            rows.append([f"best {name}, picked on test", str(best), percent(grid.test[best], 2)])
    return Table(rows)


def _lines(grid: Grid) -> dict[str, dict[float, float]]:
    lines: dict[str, dict[float, float]] = {}
    for system in sorted(s for s in grid.test if s.single):
        lines.setdefault(f"{system.states}-state", {})[system.context or 0] = 100 * grid.test[system]
    return lines


def _singles(grid: Grid) -> Table:
    states = sorted({s.states for s in grid.test if s.states})
    contexts = sorted({s.context for s in grid.test if s.context is not None})
    rows = [["states \\ frames", *(str(context or "GMM") for context in contexts)]]
    for size in states:
        uars = (grid.test.get(System(size, context)) for context in contexts)
        rows.append([str(size), *("" if uar is None else percent(uar, 2) for uar in uars)])
    return Table(rows)


def _ensembles(grid: Grid) -> Table:
    rows = [["ensemble", "UAR", "gain"]]
    for system in sorted((s for s in grid.test if None in s), key=lambda s: (s.context or 0, s.states or 0)):
        members = [
            s for s in grid.test if s.single and (s.states == system.states or s.context == system.context)
        ]
        gain = (
            f"{100 * (grid.test[system] - max(map(grid.test.__getitem__, members))):+.2f}" if members else ""
        )
        rows.append([str(system), percent(grid.test[system], 2), gain])
    return Table(rows)
