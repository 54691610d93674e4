"""Measuring the Aibo recipe's grid of systems."""

import re
from collections.abc import Mapping
from pathlib import PurePath

import numpy as np

from emotk import storage
from emotk.errors import DataError, UsageError, count
from emotk.evaluation.results import uar_of
from emotk.evaluation.scores import Scores
from emotk.formats.files import PathLike
from emotk.report import aibo
from emotk.report.aibo import Grid, System
from emotk.report.document import Part
from emotk.tasks.combine import combine
from emotk.tasks.evaluate import evaluate

_NAME = re.compile(r"gmm(\d+)|states(\d+)(?:-context(\d+))?|context(\d+)")


def report_grid(scores: Mapping[str, Scores | PathLike]) -> list[Part]:
    """Set out the Aibo recipe's score tables as the table and figures of Le and Mower Provost's paper.

    Parameters
    ----------
    scores
        Score tables or their files, by the names that the recipe gives those files. The folder is the test set's
        normalisation, and the stem is like gmm3, states3-context37, states3 or context37.

    Returns
    -------
    list
        Parts for `emotk.report.document.text` or `page`.
    """
    if not scores:
        raise UsageError("There are no scores to report.")
    systems: dict[str, dict[System, Scores]] = {}
    for name, given in scores.items():
        table = storage.load_as(given, "scores")
        if not (match := _NAME.fullmatch(PurePath(name).stem)):
            raise DataError(
                f"{name} is not named like gmm3.h5, states3-context37.h5, states3.h5 or context37.h5."
            )
        gmm, states, context, alone = (int(number) if number else None for number in match.groups())
        system = System(gmm, 0) if gmm else System(states, context or alone)
        systems.setdefault(PurePath(name).parent.name, {})[system] = table
    data = f"Task: {','.join(table.by)}, {count(len(table.labels), 'class')}, {count(len(table), 'test utterance')}."
    return aibo.parts({norm: _measure(systems[norm], norm) for norm in sorted(systems)}, data)


def _measure(systems: Mapping[System, Scores], folder: str) -> Grid:
    test = {system: uar_of(table) for system, table in systems.items()}
    valid = {
        system: table.valid_uar
        for system, table in systems.items()
        if system.context != 0 and not np.isnan(table.valid_uar)
    }
    singles = sorted((system for system in valid if system.single), key=test.__getitem__)
    if not singles:
        raise DataError(f"There are no scores of a single hybrid for {folder or 'this folder'}.")
    chosen = max(valid, key=valid.__getitem__)
    gmm = max((system for system in test if system.context == 0), key=test.__getitem__, default=None)
    against = evaluate(systems[chosen], against=systems[gmm]).against if gmm else None
    confidence = {
        s: evaluate(combine([systems[s]], method="paper")).confidence for s in (singles[-1], singles[0])
    }
    return Grid(test, chosen, against, confidence)
