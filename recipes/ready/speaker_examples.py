"""Filter-bank frames on which to train the speaker network: clips at other pitches and speeds, and augmented copies.

    python speaker_examples.py cremad.csv emodb.csv LibriSpeech/train-clean-100 examples.npz

A speaker at another pitch is the same voice, as in another emotion. A speaker at another speed has other formants, and
counts as a new voice. Every fifth speaker of CREMA-D, in sorted order from the first, is left out for recipes/calls.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from repitch import Repitcher

import emotk
from emotk.compute.shards import join
from emotk.data.augmentation import CONDITIONS, MICROPHONE, NOISE, PHONE, ROOM, Augmenter
from emotk.data.speech import detector
from emotk.data.speech.activity import speech_masks
from emotk.systems.diarisation.features import log_powers

RATE = 10000  # at the lowest speed, this still holds the telephone band
SPEEDS = 0.84, 0.92, 1.0, 1.08, 1.16
FOLDS = 5
CLEAN = "clean"
# For each corpus, the examples that a clip gives at its own pitch, and then at each other pitch.
EXAMPLES = {"cremad": (7, 4), "emodb": (20, 5, 5), "librispeech": (12, 5, 5, 5, 5)}
CHANCES = {CLEAN: 0.3, PHONE: 0.45, MICROPHONE: 0.05, NOISE: 0.1, ROOM: 0.1}
OCTAVES = -0.25, 1.0  # by which the pitch is raised
HIGHEST_MEDIAN = 330  # Hz
STRETCH = 0.7, 1.6  # of the pitch's range
MARGIN = 4  # frames kept on each side of the speech
FEWEST_FRAMES = 30  # of speech in a clip
FULL_SCALE = 32768


def clips(cremad: str, emodb: str, librispeech: str) -> Iterator[tuple[str, str, str]]:
    """Each one's corpus, speaker and path."""
    for corpus, table in ("cremad", emotk.load(cremad)), ("emodb", emotk.load(emodb)):
        held_out = sorted(set(table["speaker"]))[::FOLDS] if corpus == "cremad" else []
        for speaker, path in zip(table["speaker"], table["path"], strict=True):
            if speaker not in held_out:
                yield corpus, speaker, path
    for path in sorted(Path(librispeech).rglob("*.flac")):
        yield "librispeech", path.name.partition("-")[0], str(path)


def speech_in(path: str) -> np.ndarray | None:
    """The samples from the first speech to the last."""
    samples, rate = soundfile.read(path, dtype="float32")
    samples = FULL_SCALE * soxr.resample(samples, rate, RATE)
    (frames,) = np.nonzero(speech_masks(detector.score([samples], RATE))[0])
    if len(frames) < FEWEST_FRAMES:
        return None
    _, shift = detector.framing(RATE)
    return samples[max(0, frames[0] - MARGIN) * shift : (frames[-1] + MARGIN) * shift]


def examples_of(
    samples: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, float]]:
    """Frames and their speed, in `count` different pairs of a condition and a speed."""
    versions = {copy.condition: copy.samples for copy in Augmenter().copies(samples, RATE, len(CONDITIONS))}
    versions[CLEAN] = samples
    pairs = [(condition, speed) for condition in CHANCES for speed in SPEEDS]
    chances = [CHANCES[condition] / len(SPEEDS) for condition, _ in pairs]
    for index in rng.choice(len(pairs), count, replace=False, p=chances):
        condition, speed = pairs[index]
        yield log_powers(versions[condition], round(speed * RATE)).astype(np.float16), speed


def main(cremad: str, emodb: str, librispeech: str, output: str) -> None:
    rng = np.random.default_rng(0)
    examples, voices, raised = [], [], []
    for corpus, speaker, path in clips(cremad, emodb, librispeech):
        if (recorded := speech_in(path)) is None:
            continue
        repitcher = Repitcher(recorded, RATE)
        most = np.clip(np.log2(HIGHEST_MEDIAN / repitcher.median), 0, OCTAVES[1])
        for version, count in enumerate(EXAMPLES[corpus]):
            octaves = rng.uniform(OCTAVES[0], most) if version else 0
            samples = repitcher.shifted(octaves, rng.uniform(*STRETCH)) if version else recorded
            for frames, speed in examples_of(samples, count, rng):
                examples.append(frames)
                voices.append(f"{corpus} {speaker} {speed}")
                raised.append(octaves)
    frames, offsets = join(examples)
    np.savez(output, frames=frames, offsets=offsets, voices=voices, octaves=raised)


if __name__ == "__main__":
    main(*sys.argv[1:])
