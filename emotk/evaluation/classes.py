"""Decisions among some of a model's classes, and the references that lie outside those."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from emotk.evaluation.scores import Scores, softmax
from emotk.label_map import LabelMap
from emotk.spelling import number_key
from emotk.utterances import Utterances

# The column that lists the classes on offer, wherever the decision was confined to some, as in "anger|neutral".
DECIDED_AMONG = "decided_among"
_SEPARATOR = "|"


def restricted(scores: Scores, classes: Sequence[str], names: Sequence[str] = ()) -> Scores:
    """With only these of its labels, whose probabilities again add up to one.

    `names` are what `decided_among` calls them, if they are about to be renamed.
    """
    chosen = scores.with_labels(tuple(classes))
    odds = chosen.probabilities.copy()
    vanished = odds.sum(axis=1) == 0  # beside a class that is far more likely
    odds[vanished] = softmax(chosen.fused[vanished])
    offered = np.full(len(scores), _SEPARATOR.join(names or classes), object)
    utterances = replace(scores.utterances, columns={**scores.utterances.columns, DECIDED_AMONG: offered})
    return replace(chosen, utterances=utterances, probabilities=odds / odds.sum(axis=1, keepdims=True))


def renamed(scores: Scores, names: Sequence[str]) -> Scores:
    """With a new name for each label. Labels that get the same name become one, with their probabilities added."""
    labels = tuple(dict.fromkeys(names))
    if len(labels) == len(names):
        return replace(scores, labels=labels)
    members = np.array(names)[:, None] == np.array(labels)
    merged = Scores.of_probabilities(
        scores.utterances, scores.by, labels, scores.status, scores.probabilities @ members
    )
    return replace(merged, spans=scores.spans)


def were_offered(table: Utterances, labels: Iterable[str]) -> np.ndarray:
    """(N,) whether each row's decision could have been that row's label, or was not confined at all."""
    if DECIDED_AMONG not in table:
        return np.ones(len(table), bool)
    pairs = list(zip(table.get(DECIDED_AMONG), labels, strict=True))
    answers = {(cell, label): not cell or _lists(cell, label) for cell, label in set(pairs)}
    return np.array([answers[pair] for pair in pairs], bool)


def _lists(cell: str, label: str) -> bool:
    listed = _SEPARATOR.join(["", *map(number_key, cell.split(_SEPARATOR)), ""])
    return f"{_SEPARATOR}{number_key(label)}{_SEPARATOR}" in listed


def with_mapped_labels(table: Utterances, classes: Collection[str], label_map: LabelMap) -> Utterances:
    """Predictions with their labels renamed, and without the rows whose reference is dropped.

    No decision is made again, so a prediction of a dropped label keeps its name, and is wrong. `classes` are the
    model's. Those that become one have their columns of probabilities added, and the confidence follows.
    """

    def new_name(label: str) -> str:
        return label_map.renamed(label) or label

    def mapped(cells: np.ndarray) -> list[str]:
        names = {cell: _SEPARATOR.join(map(new_name, cell.split(_SEPARATOR))) for cell in set(cells)}
        return [names[cell] for cell in cells]

    dropped = {label for label in set(table.get("reference")) if label_map.drops(label)}
    table = table.take(np.array([label not in dropped for label in table.get("reference")], bool))
    table = table.assign(
        **{name: mapped(table[name]) for name in ("reference", "predicted", DECIDED_AMONG) if name in table}
    )
    members: dict[str, list[str]] = {}
    for label in classes:
        members.setdefault(new_name(label), []).append(f"p_{label}")
    columns = {}
    for label, old_columns in members.items():
        cells = table[old_columns[0]]
        if len(old_columns) > 1:
            sums = np.minimum(np.sum([table.numbers(name) for name in old_columns], axis=0), 1)
            cells = np.array(["" if np.isnan(value) else f"{value:.6f}" for value in sums], object)
            if "confidence" in table:
                table = table.assign(
                    confidence=np.where(table["predicted"] == label, cells, table["confidence"])
                )
        columns[f"p_{label}"] = cells
    return table.without(f"p_{label}" for label in classes).assign(**columns)
