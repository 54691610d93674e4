"""Score files."""

import json

import h5py

from emotk.evaluation.scores import Scores
from emotk.formats import container


def write(group: h5py.Group, scores: Scores) -> None:
    group.attrs.update(by=json.dumps(scores.by), valid_uar=scores.valid_uar, spans=scores.spans)
    container.write_utterances(group, "utterances", scores.utterances)
    container.write_texts(group, "labels", scores.labels)
    container.write_texts(group, "status", scores.status)
    group.update(
        {
            name: getattr(scores, name)
            for name in ("activations", "frames", "weights", "ceilings", "probabilities")
        }
    )
    if scores.valid:
        write(group.create_group("valid"), scores.valid)


def read(group: h5py.Group, source: str) -> Scores:
    utterances = container.read_utterances(group["utterances"], source)
    labels = tuple(container.texts(group, "labels"))
    weights = container.numbers(group, "weights", None)
    size = len(utterances)
    spans = container.flag_attribute(group, "spans")
    if spans and not ("start" in utterances and "end" in utterances):
        raise ValueError("it is marked as a timeline, but its rows have no start and end")
    return Scores(
        utterances,
        container.names_attribute(group, "by"),
        labels,
        container.texts(group, "status", size),
        container.dataset(group, "activations", size, len(weights), len(labels))[()],
        container.dataset(group, "frames", size, len(weights))[()],
        weights,
        container.numbers(group, "ceilings", len(weights)),
        container.dataset(group, "probabilities", size, len(labels))[()],
        container.number_attribute(group, "valid_uar", 0, 1, allow_nan=True),
        read(group["valid"], source) if "valid" in group else None,
        spans,
    )
