"""The peer for diarisation: Silero VAD, Resemblyzer's speaker encoder and scikit-learn's clustering.

    python peer.py call.wav... [--speakers N] > turns.csv

compare.py tries all of its settings.
"""

import argparse
import csv
import sys
import warnings
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

RATE = 16000
DETECTOR_RATE, DETECTOR_THRESHOLD = 8000, 0.2  # with its defaults, Silero misses much of the speech in a call
FRAME_RATE = 100  # of Resemblyzer's spectrogram
WINDOW, HOP = 160, 80  # frames; the encoder was trained on windows of this length
LEVEL_DB = -30  # to which Resemblyzer brings its input
BATCH = 64
NEIGHBOURS = 0.2  # the share of the others that each embedding is joined to, in spectral clustering
MOST_SPEAKERS = 8


class Setting(NamedTuple):
    whole: bool  # whether each of Silero's segments is one embedding, or each window is
    method: str  # "spectral", "ward" or "average"
    padding: float  # s that are added to each side of a segment
    threshold: float = (
        0  # the cosine distance at which "average" stops, if the number of speakers is not stated
    )


PADDINGS = 0.03, 0.15
STATED = [Setting(*choice) for choice in product((True, False), ("spectral", "ward", "average"), PADDINGS)]
ESTIMATED = [
    *(Setting(whole, "spectral", PADDINGS[1]) for whole in (True, False)),
    *(
        Setting(whole, "average", PADDINGS[1], limit / 100)
        for whole in (True, False)
        for limit in range(20, 42, 2)
    ),
]


class Embedded(NamedTuple):
    times: np.ndarray  # (W, 2) the seconds that each window stands for
    segments: np.ndarray  # (W,) Silero's segment of each
    vectors: np.ndarray  # (W, 256)


@cache
def models() -> tuple:
    from resemblyzer import VoiceEncoder
    from silero_vad import load_silero_vad

    return load_silero_vad(onnx=True), VoiceEncoder("cpu", verbose=False)


def embed(path: str) -> Embedded:
    import torch
    from resemblyzer.audio import normalize_volume, wav_to_mel_spectrogram
    from silero_vad import get_speech_timestamps

    detector, encoder = models()
    samples, rate = soundfile.read(path, dtype="float32")
    samples = soxr.resample(samples, rate, RATE)
    times, segments, windows = [], [], []
    narrow = torch.from_numpy(soxr.resample(samples, RATE, DETECTOR_RATE))
    spans = get_speech_timestamps(narrow, detector, DETECTOR_THRESHOLD, DETECTOR_RATE, speech_pad_ms=0)
    for number, span in enumerate(spans):
        begin, end = (span[edge] * RATE // DETECTOR_RATE for edge in ("start", "end"))
        frames = wav_to_mel_spectrogram(normalize_volume(samples[begin:end], LEVEL_DB))
        spare = max(0, len(frames) - WINDOW)
        starts = np.linspace(0, spare, round(spare / HOP) + 1).astype(int)
        borders = np.array([0, *(starts[:-1] + starts[1:] + WINDOW) / 2, len(frames) - 1]) / FRAME_RATE
        times += pairwise(begin / RATE + borders)
        segments += [number] * len(starts)
        windows += [frames.take(start + np.arange(WINDOW), axis=0, mode="wrap") for start in starts]
    with torch.no_grad():
        batches = [np.array(windows[first : first + BATCH]) for first in range(0, len(windows), BATCH)]
        vectors = np.concatenate([encoder(torch.from_numpy(batch)).numpy() for batch in batches])
    return Embedded(np.array(times), np.array(segments), vectors)


def cluster(vectors: np.ndarray, speakers: int | None, setting: Setting) -> np.ndarray:
    from sklearn.cluster import AgglomerativeClustering, spectral_clustering

    if speakers == 1 or len(vectors) <= (speakers or 1):
        return np.zeros(len(vectors), int)
    if setting.method != "spectral":
        metric = "cosine" if setting.method == "average" else "euclidean"
        limit = None if speakers else setting.threshold
        return AgglomerativeClustering(
            speakers, metric=metric, linkage=setting.method, distance_threshold=limit
        ).fit_predict(vectors)
    cosines = vectors @ vectors.T
    affinity = np.where(cosines >= np.quantile(cosines, 1 - NEIGHBOURS, axis=1), cosines, 0.01 * cosines)
    affinity = affinity + affinity.T
    if not speakers:  # the largest gap between the Laplacian's eigenvalues
        values = np.linalg.eigvalsh(np.diag(affinity.sum(axis=1)) - affinity)
        speakers = int(np.diff(values[: MOST_SPEAKERS + 1]).argmax()) + 1
    with warnings.catch_warnings(action="ignore"):
        return spectral_clustering(affinity, n_clusters=speakers, assign_labels="cluster_qr", random_state=0)


def turns(embedded: Embedded, speakers: int | None, setting: Setting) -> list[tuple[float, float, int]]:
    """The start, end and speaker of each window."""
    times, segments, vectors = embedded
    if setting.whole:
        sums = np.add.reduceat(vectors, np.flatnonzero(np.diff(segments, prepend=-1)))
        labels = cluster(sums / np.linalg.norm(sums, axis=1, keepdims=True), speakers, setting)[segments]
    else:
        labels = cluster(vectors, speakers, setting)
    padding = np.minimum(np.r_[times[0, 0], (times[1:, 0] - times[:-1, 1]) / 2, np.inf], setting.padding)
    return list(zip(times[:, 0] - padding[:-1], times[:, 1] + padding[1:], labels, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--speakers", type=int)
    arguments = parser.parse_args()
    writer = csv.writer(sys.stdout)
    writer.writerow(["path", "start", "end", "speaker"])
    for path in arguments.paths:
        for start, end, speaker in turns(
            embed(path), arguments.speakers, Setting(False, "spectral", PADDINGS[1])
        ):
            writer.writerow([path, f"{start:.2f}", f"{end:.2f}", speaker])


if __name__ == "__main__":
    main()
