"""Stretches: runs of one speaker's spans that have something in common, with only brief pauses between them."""

from typing import NamedTuple

import numpy as np

from emotk.tasks.summary.recordings import NO_LABEL, Spans

LONGEST_PAUSE = 2.0  # seconds, within a stretch
_DECIMALS = 9  # to which sums and differences are compared, since they are not exact


class Stretch(NamedTuple):
    start: float
    end: float
    seconds: float  # of speech, without the pauses
    value: float  # the mean over that speech of a probability or a number


class LabelSummary(NamedTuple):
    seconds: float
    longest: Stretch
    strongest: Stretch


class TargetSummary(NamedTuple):
    mean: float
    lowest: Stretch
    highest: Stretch


def find_stretches(spans: Spans, kinds: np.ndarray, values: np.ndarray) -> list[tuple[int, Stretch]]:
    """Each run of spans of one kind, with that kind. `kinds` and `values` have an entry for each span."""
    if not len(kinds):
        return []
    pauses = np.round(spans.start[1:] - spans.end[:-1], _DECIMALS)
    breaks = np.flatnonzero((kinds[1:] != kinds[:-1]) | (pauses > LONGEST_PAUSE))
    firsts, lasts = np.concatenate([[0], breaks + 1]), np.concatenate([breaks, [-1]])
    seconds = np.add.reduceat(spans.seconds, firsts)
    means = np.add.reduceat(spans.seconds * values, firsts) / seconds
    rows = np.column_stack([spans.start[firsts], spans.end[lasts], seconds, means]).tolist()
    return list(zip(kinds[firsts].tolist(), map(Stretch._make, rows), strict=True))


def summarise_labels(spans: Spans) -> dict[int, LabelSummary]:
    """For each label that occurs, by its index. Of equal stretches, the first is named."""
    confidence = spans.values[np.arange(len(spans.label)), spans.label]
    by_label: dict[int, list[Stretch]] = {}
    for label, stretch in find_stretches(spans, spans.label, confidence):
        by_label.setdefault(label, []).append(stretch)
    by_label.pop(NO_LABEL, None)
    return {
        label: LabelSummary(
            seconds=sum(stretch.seconds for stretch in stretches),
            longest=max(stretches, key=lambda stretch: round(stretch.seconds, _DECIMALS)),
            strongest=max(stretches, key=lambda stretch: round(stretch.value, _DECIMALS)),
        )
        for label, stretches in by_label.items()
    }


def summarise_target(spans: Spans, target: int) -> TargetSummary | None:
    """None if there are no numbers. The lowest and highest stretches are single spans."""
    spans = spans.take(np.isfinite(spans.values[:, target]))
    if not len(values := spans.values[:, target]):
        return None
    rows = np.column_stack([spans.start, spans.end, spans.seconds, values])
    lowest, highest = (Stretch(*rows[row].tolist()) for row in (values.argmin(), values.argmax()))
    return TargetSummary(float(np.average(values, weights=spans.seconds)), lowest, highest)
