"""Filter outputs of speech and of other sounds, each in several altered copies.

python examples.py SOURCES examples.npz
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sources
import soxr
import synthetic
import voices
from scipy import ndimage, signal
from synthetic import RATE, log_uniform

from emotk.data.corpora.synthetic import EMOTIONS, utterance
from emotk.data.speech.detector import filter_outputs

LONGEST = {"speech": 14, "sound": 20, "music": 45}  # seconds taken from a file
COPIES = {"sound": 5, "music": 2, "tune": 2, "synthetic": 1}
TUNES, SYNTHETIC, DEMO_VOICES = 700, 1500, 100
GAP = 9  # frames; shorter pauses count as speech


def through_channel(random: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    """Perhaps a room, clipping and coarse mu-law steps. Filters and noise are added in training."""
    if random.random() < 0.45:
        time = np.arange(int(RATE * log_uniform(random, 0.15, 1.2)))
        response = random.normal(size=len(time)) * 1000 ** (-time / len(time))
        response *= log_uniform(random, 0.2, 4) / np.linalg.norm(response)
        response[0] = 1
        samples = signal.oaconvolve(samples, response.astype(np.float32))[: len(samples) + len(time) // 2]
    samples = samples / (np.abs(samples).max() + 1e-9)
    if random.random() < 0.15:
        samples = np.clip(samples * log_uniform(random, 1.5, 12), -1, 1)
    if random.random() < 0.15:
        steps = log_uniform(random, 6, 64)
        levels = np.rint(np.log1p(255 * np.abs(samples)) / np.log(256) * steps) / steps
        samples = np.sign(samples) * (256**levels - 1) / 255
    return (10000 * samples).astype(np.float32)


def speech_labels(samples: np.ndarray) -> np.ndarray:
    """The frames of a clean recording that stand clear of its background."""
    level = 10 * np.log10(np.exp(filter_outputs([samples], RATE).values.astype(float)).sum(axis=1))
    threshold = np.clip(np.percentile(level, 5) + 8, level.max() - 38, level.max() - 22)
    loud = np.pad(level > threshold, GAP)
    return ndimage.binary_opening(ndimage.binary_closing(loud, np.ones(GAP)), np.ones(3))[GAP:-GAP]


def speech_copies(
    random: np.random.Generator, samples: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Two to four voices, each with its labels."""
    for _ in range(2):
        plain = voices.at_random_speed(random, samples, drawl_chance=0.15)
        yield voices.whispered(random, plain) if random.random() < 0.25 else plain, speech_labels(plain)
    if random.random() < 0.7:
        raised = voices.raised(random, samples)
        yield raised, speech_labels(raised)
    if random.random() < 0.35:
        slow = voices.at_random_speed(random, samples, drawl_chance=0.6)
        yield voices.wailed(random, slow), speech_labels(slow)


def other_copies(
    random: np.random.Generator, samples: np.ndarray, count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The sound itself, then at other speeds. The fourth copy plays backwards."""
    for number in range(count):
        copy = voices.at_speed(samples, log_uniform(random, 0.6, 1.6)) if number else samples
        yield copy[::-1] if number == 3 else copy, np.zeros(0)


def example(random: np.random.Generator, samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(frames, filters + 1), where the last column is 1 for speech."""
    outputs = filter_outputs([through_channel(random, samples)], RATE).values
    return np.column_stack([outputs, np.pad(labels, (0, len(outputs) - len(labels)))]).astype(np.float16)


def recordings(random: np.random.Generator, root: Path) -> Iterator[tuple[str, np.ndarray]]:
    for speaker in range(DEMO_VOICES):  # so that emo-synth's corpus counts as speech
        samples = utterance(speaker, speaker % len(EMOTIONS), speaker, 0, random.uniform(0.6, 3), seed=1000)
        yield "speech", soxr.resample(sources.FULL_SCALE * samples.astype(np.float32), 2 * RATE, RATE)
    for kind, path in sources.files(root, "train"):
        if kind == "soundfont":
            yield from (("tune", tune) for tune in synthetic.tunes(random, path, TUNES))
        else:
            yield kind, sources.read(path, RATE, LONGEST[kind])
    yield from (("synthetic", synthetic.sound(random)) for _ in range(SYNTHETIC))


def main(root: str, output: str) -> None:
    random, examples = np.random.default_rng(0), defaultdict(list)
    for kind, samples in recordings(random, Path(root)):
        if len(samples) > RATE // 8 and samples.any():
            copies = (
                speech_copies(random, samples)
                if kind == "speech"
                else other_copies(random, samples, COPIES[kind])
            )
            examples[kind] += [example(random, *copy) for copy in copies]
    arrays = {kind: np.concatenate(pieces) for kind, pieces in examples.items()}
    lengths = {f"{kind}_lengths": [len(piece) for piece in pieces] for kind, pieces in examples.items()}
    np.savez(output, **arrays, **lengths)
    print({kind: f"{len(frames) / 180_000:.1f} h" for kind, frames in arrays.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
