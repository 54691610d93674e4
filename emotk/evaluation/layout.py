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
    labels, weights = tuple(container.texts(group, "labels")), container.numbers(group, "weights", None)
    size = len(utterances)
    return Scores(
        utterances,
        tuple(json.loads(group.attrs["by"])),
        labels,
        container.texts(group, "status", size),
        container.dataset(group, "activations", size, len(weights), len(labels))[()],
        container.dataset(group, "frames", size, len(weights))[()],
        weights,
        container.numbers(group, "ceilings", len(weights)),
        container.dataset(group, "probabilities", size, len(labels))[()],
        float(group.attrs["valid_uar"]),
        read(group["valid"], source) if "valid" in group else None,
        bool(group.attrs["spans"]),
    )
