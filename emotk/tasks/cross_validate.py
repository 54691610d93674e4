"""Cross-validation."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk import defaults
from emotk.data.recordings import Data
from emotk.data.scoring import in_order
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.folds import report_leaks, with_folds
from emotk.evaluation.scores import OK, Scores
from emotk.systems.pooled.fit import fit
from emotk.systems.pooled.summaries import summarise
from emotk.systems.pooled.train import check_classes
from emotk.tasks.decode import log_priors, rescaled, unscored
from emotk.utterances import STATUS, Utterances, column_names

log = logging.getLogger(__name__)


def cross_validate(
    data: Data | Sequence[Data],
    *,
    by: str | Sequence[str] = defaults.BY,
    group: str | None = None,
    folds: int | str | None = None,
    norm: str | None = None,
    priors: str | Mapping[str, float] = "equal",
    seed: int = defaults.SEED,
    jobs: int | None = None,
    **reading: Any,
) -> Scores:
    """Every utterance's scores from the model that `train` makes of the other folds. The table gains `fold`.

    The i-th value of `group` in sorted order is in fold i mod `folds`. The groups are by default speakers, or
    else files. `folds` may instead name a column that holds them. The other options are those of `train`.
    """
    if isinstance(folds, str) and not folds.isdecimal():
        group, folds = folds, 0
    elif folds is not None and int(folds) < 2:
        raise UsageError("Cross-validation needs two folds or more.")
    columns = column_names(by)
    summaries = summarise(data, [columns, *([column_names(group)] if group else [])], norm, jobs, **reading)
    check_classes(summaries, columns)
    table, skipped = summaries.table.utterances, summaries.table.skipped
    everything = Utterances.concatenate([table, skipped])
    everything = with_folds(everything, group, None if folds is None else int(folds))
    names = everything["fold"][: len(table)]
    report_leaks("identical recording", zip(summaries.fingerprints(), table.ids, strict=True), names)
    results = []
    for name in sorted(set(names), key=lambda own: (len(own), own)):
        test, rest = np.flatnonzero(names == name), np.flatnonzero(names != name)
        if len(rest) < 2:
            raise DataError(f"Outside fold {name}, {table.source} has too little to train on.")
        model, vectors = fit(summaries, rest, columns, seed, jobs)
        if unseen := [label for label, number in zip(model.labels, model.counts, strict=True) if not number]:
            log.warning("Only fold %s has %s, so its model cannot learn that.", name, some(unseen))
        scores = unscored(model, everything.take(test), np.full(len(test), OK, object))
        for number, (branch, stream) in enumerate(zip(model.branches, vectors, strict=True)):
            for rows in (own := stream.take(test)).shards():
                scores.activations[rows, number] = branch.scorer.activations(own.read(rows))
        results.append(
            replace(rescaled(scores, model.scale, log_priors(model, priors)), frames=scores.frames + 1)
        )
        log.info("fold %s: trained on %s, tested on %d", name, count(len(rest), "utterance"), len(test))
    results.append(
        unscored(model, everything.take(np.arange(len(table), len(everything))), skipped.get(STATUS))
    )
    return replace(in_order(Scores.concatenate(results), summaries.ids), valid_uar=np.nan)
