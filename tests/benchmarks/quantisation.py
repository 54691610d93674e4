"""Each layer of a Whisper in int8 beside float32: python -m tests.benchmarks.quantisation ENCODER MANIFEST...

The recordings are mono, at 16 kHz and under 30 s. It needs the extra `encoders`.
"""

import sys

import numpy as np
import soundfile

import emotk
from emotk.features.encoder import hub, pytorch
from emotk.features.encoder.identity import digest_of
from emotk.features.encoder.whisper import Whisper
from tests.benchmarks.timing import show

FOLDS, PENALTY = 10, 300


def probe(vectors, manifest):
    """The UAR of a ridge classifier on held-out speakers."""
    labels = np.unique(manifest["emotion"], return_inverse=True)[1]
    folds = np.unique(manifest["speaker"], return_inverse=True)[1] % FOLDS
    targets, found = np.eye(labels.max() + 1)[labels], np.empty_like(labels)
    for fold in set(folds):
        train = folds != fold
        z = (vectors - vectors[train].mean(axis=0)) / vectors[train].std(axis=0)
        kernel = z[train] @ z[train].T + PENALTY * np.eye(train.sum())
        weights = z[train].T @ np.linalg.solve(kernel, targets[train] - targets[train].mean(axis=0))
        found[~train] = (z[~train] @ weights).argmax(axis=1)
    return 100 * np.mean([np.mean(found[labels == label] == label) for label in set(labels)])


def main(name, *manifests):
    checkpoint = hub.find(name)
    layers = range(1, checkpoint.depth + 1)
    pytorch.FEATURES = ""  # float32, even where the processor has bfloat16
    networks = pytorch.Transformer("cpu"), Whisper(digest_of(checkpoint))
    for network in networks:
        network.load(checkpoint, checkpoint.depth)

    cosines, uars = [], []
    for manifest in map(emotk.load, manifests):
        means = []
        for path in manifest["path"]:
            samples = np.trim_zeros(soundfile.read(path, dtype="float32")[0])
            frames = np.array([network.run(samples, layers) for network in networks])
            means.append(frames.mean(axis=2))
            exact, rounded = frames / np.linalg.norm(frames, axis=3, keepdims=True)
            cosines.append((exact * rounded).sum(axis=2))
        by_layer = np.transpose(means, (2, 1, 0, 3))  # (layers, networks, recordings, dims)
        uars.append([[probe(vectors, manifest) for vectors in pair] for pair in by_layer])

    rows = [["layer", "cosine", "UAR % float32", "UAR % int8"]]
    results = zip(layers, np.hstack(cosines).mean(axis=1), np.mean(uars, axis=0), strict=True)
    for layer, cosine, (exact, rounded) in results:
        rows.append([layer, f"{cosine:.4f}", f"{exact:.1f}", f"{rounded:.1f}"])
    show(f"{name}, averaged over the corpora", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
