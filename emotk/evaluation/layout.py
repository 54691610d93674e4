"""Score files, which hold the probabilities of classes or the ratings of numeric targets."""

import json
from typing import Any

import h5py

from emotk.evaluation.ratings import Ratings
from emotk.evaluation.scores import Scores
from emotk.formats import container


def write(group: h5py.Group, table: Scores | Ratings) -> None:
    group.attrs.update(by=json.dumps(table.by), spans=table.spans)
    container.write_utterances(group, "utterances", table.utterances)
    container.write_texts(group, "status", table.status)
    if isinstance(table, Ratings):
        container.require_version(group, 2)
        group.update(predicted=table.predicted, low=table.low, high=table.high)
        return
    group.attrs["valid_uar"] = table.valid_uar
    container.write_texts(group, "labels", table.labels)
    for name in "activations", "frames", "weights", "ceilings", "probabilities":
        group[name] = getattr(table, name)
    if table.valid:
        write(group.create_group("valid"), table.valid)


def read(group: h5py.Group, source: str) -> Scores | Ratings:
    return _read_ratings(group, source) if "predicted" in group else _read_scores(group, source)


def _read_rows(group: h5py.Group, source: str) -> dict[str, Any]:
    """The fields of `Answers`."""
    utterances = container.read_utterances(group["utterances"], source)
    spans = container.flag_attribute(group, "spans")
    if spans and not ("start" in utterances and "end" in utterances):
        raise ValueError("it is marked as a timeline, but its rows have no start and end")
    by, status = container.names_attribute(group, "by"), container.texts(group, "status", len(utterances))
    return {"utterances": utterances, "by": by, "status": status, "spans": spans}


def _read_scores(group: h5py.Group, source: str) -> Scores:
    rows = _read_rows(group, source)
    labels = tuple(container.texts(group, "labels"))
    weights = container.numbers(group, "weights", None)
    size = len(rows["status"])
    return Scores(
        **rows,
        labels=labels,
        activations=container.dataset(group, "activations", size, len(weights), len(labels))[()],
        frames=container.dataset(group, "frames", size, len(weights))[()],
        weights=weights,
        ceilings=container.numbers(group, "ceilings", len(weights)),
        probabilities=container.dataset(group, "probabilities", size, len(labels))[()],
        valid_uar=container.number_attribute(group, "valid_uar", 0, 1, allow_nan=True),
        valid=_read_scores(group["valid"], source) if "valid" in group else None,
    )


def _read_ratings(group: h5py.Group, source: str) -> Ratings:
    rows = _read_rows(group, source)
    shape = len(rows["status"]), len(rows["by"])
    arrays = {
        name: container.real(container.dataset(group, name, *shape))[()].astype(float)
        for name in ("predicted", "low", "high")
    }
    return Ratings(**rows, **arrays)
