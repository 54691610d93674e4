"""Alerts: the stretches in which a label's probability, or a predicted number, passes a threshold."""

import math
import operator
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from emotk.errors import DataError, UsageError, some
from emotk.spelling import folded
from emotk.tasks.summary.recordings import Recording, Spans
from emotk.tasks.summary.stretches import Stretch, find_stretches
from emotk.utterances import number_in

_COMPARISONS = {"=": operator.ge, ">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_SIGNS = {"=": "≥", ">=": "≥", "<=": "≤"}
_FORM = re.compile(r"\s*(.+?)\s*([<>]=|[=<>])\s*([^<>=]+?)\s*", re.DOTALL)


class Alert(NamedTuple):
    name: str  # of a label or a target
    comparison: str
    threshold: float
    of_label: bool = False  # whether the threshold is a probability, which is known once the alert is checked

    @property
    def is_below(self) -> bool:
        return self.comparison.startswith("<")

    @property
    def title(self) -> str:
        """Such as "anger ≥ 70%"."""
        threshold = f"{100 * self.threshold:g}%" if self.of_label else f"{self.threshold:g}"
        return f"{self.name} {_SIGNS.get(self.comparison, self.comparison)} {threshold}"

    def __str__(self) -> str:
        return f"{self.name}{self.comparison}{self.threshold:g}"

    def stretches(self, recording: Recording, spans: Spans) -> list[Stretch] | None:
        """Those in which it holds. None if the recording's model does not have this label or target."""
        names = recording.labels or recording.targets
        if self.name not in names:
            return None
        values = spans.values[:, names.index(self.name)]
        holds = _COMPARISONS[self.comparison](values, self.threshold)
        return [stretch for held, stretch in find_stretches(spans, holds, values) if held]


def parse_alerts(texts: str | Sequence[str]) -> list[Alert]:
    """From such as "anger=0.7" or "valence<2"."""
    listed = list(texts) if isinstance(texts, list | tuple) else [texts]
    return [_parse(text) for text in listed]


def _parse(text: object) -> Alert:
    match = _FORM.fullmatch(str(text))
    if not match or not math.isfinite(threshold := number_in(match[3])):
        raise UsageError(
            f"The alert {text!r} is not like anger=0.7, 'arousal>4' or 'valence<2'. "
            "In a shell, put quotes around an alert with < or >."
        )
    return Alert(match[1], match[2], threshold)


def checked_alerts(alerts: Sequence[Alert], labels: Collection[str], targets: Collection[str]) -> list[Alert]:
    """Each alert once, with its name spelt as the model's."""
    names = [*labels, *targets]
    spellings = {folded(name): name for name in names}
    checked: dict[tuple[str, bool, str], Alert] = {}
    for alert in alerts:
        name = alert.name if alert.name in names else spellings.get(folded(alert.name))
        if name is None:
            raise DataError(
                f"There is no {alert.name!r} for the alert {alert}. The model has: {some(names)}."
            )
        found = alert._replace(name=name, of_label=name not in targets)
        if found.of_label and not 0 <= alert.threshold <= 1:
            raise UsageError(f"The alert {alert} needs a probability from 0 to 1, as in {name}=0.7.")
        checked.setdefault((name, alert.is_below, f"{alert.threshold:g}"), found)
    return list(checked.values())


def alerts_for(recordings: Sequence[Recording], alerts: Sequence[Alert]) -> list[Alert]:
    labels = dict.fromkeys(label for recording in recordings for label in recording.labels)
    targets = dict.fromkeys(target for recording in recordings for target in recording.targets)
    return checked_alerts(alerts, labels, targets)


def column_stems(alerts: Sequence[Alert]) -> list[str]:
    """Such as alert_anger or alert_valence_below, with the threshold if that is all that tells two apart."""
    stems = [f"alert_{alert.name}_below" if alert.is_below else f"alert_{alert.name}" for alert in alerts]
    uses = Counter(stems)
    return [
        stem if uses[stem] == 1 else f"{stem}_{alert.threshold:g}"
        for stem, alert in zip(stems, alerts, strict=True)
    ]
