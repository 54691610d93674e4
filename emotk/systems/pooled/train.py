"""From labelled recordings to a model, in one step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk import defaults
from emotk.data.recordings import Data
from emotk.errors import DataError, some
from emotk.systems.gmm_hmm.model import Model
from emotk.systems.pooled.fit import fit
from emotk.systems.pooled.summaries import Summaries, summarise
from emotk.utterances import column_names


def train(
    data: Data | Sequence[Data],
    *,
    by: str | Sequence[str] = defaults.BY,
    norm: str | None = None,
    seed: int = defaults.SEED,
    jobs: int | None = None,
    **reading: Any,
) -> Model:
    """The most accurate recogniser that emotk has, from a manifest, Signals or features.

    `norm`, such as "speaker", normalises the features within each value of that column; decode with the same.
    `reading` is `encoder`, `layer`, `device`, `rate`, `channel` and `skip_bad`, as for `extract`.
    """
    columns = column_names(by)
    summaries = summarise(data, [columns], norm, jobs, **reading)
    check_classes(summaries, columns)
    return fit(summaries, np.arange(len(summaries.table)), columns, seed, jobs)[0]


def check_classes(summaries: Summaries, by: tuple[str, ...]) -> None:
    table = summaries.table
    labels, column = table.utterances.groups(by)[0], ",".join(by)
    if len(table.skipped) and (lost := set(table.skipped.keys(by)) - {"", *labels}):
        raise DataError(f"{table.source} has no usable utterance of {some(sorted(lost))}.")
    if not 2 <= len(labels) <= min(defaults.MAX_CLASSES, len(table) // 2):
        raise DataError(
            f"{table.source} has {len(labels):,} values of {column} in {len(table):,} utterances ({some(labels, 5)}).\n"
            f"A recogniser needs 2 to {defaults.MAX_CLASSES:,} classes, and twice as many utterances."
        )
