"""Filter-bank frames on which to train the speaker network: every clip, its augmented copies, and other speeds.

    python speaker_examples.py cremad.csv LibriSpeech/train-clean-100 examples.npz

A speaker at another speed has another pitch and other formants, and so counts as a new voice. Every fifth speaker of
the manifest, in sorted order from the first, is left out so that recipes/calls can test on them.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

import emotk
from emotk.compute.shards import join
from emotk.data.augmentation import MICROPHONE, NOISE, PHONE, ROOM, Augmenter
from emotk.data.speech import detector
from emotk.data.speech.activity import speech_masks
from emotk.systems.diarisation.features import log_powers, mean_shape

RATE = 10000  # at the lowest speed, this still holds the telephone band
SPEEDS = 0.84, 0.92, 1.0, 1.08, 1.16
FOLDS = 5
CLEAN = "clean"
SPEEDS_OF_ACTED = {CLEAN: 3, PHONE: 4, MICROPHONE: 1, NOISE: 1, ROOM: 1}  # how many, in each condition
MARGIN = 4  # frames kept on each side of the speech
FEWEST_FRAMES = 30  # of speech in a clip
SHAPE_STRIDE = 25
FULL_SCALE = 32768


def acted_clips(manifest: Path) -> Iterator[tuple[str, str]]:
    table = emotk.load(manifest)
    held_out = sorted(set(table["speaker"]))[::FOLDS]
    for path, speaker in zip(table["path"], table["speaker"], strict=True):
        if speaker not in held_out:
            yield path, f"acted {speaker}"


def read_clips(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.rglob("*.flac")):
        yield str(path), f"read {path.name.partition('-')[0]}"


def speech_in(path: str) -> np.ndarray | None:
    """The samples from the first speech to the last."""
    samples, rate = soundfile.read(path, dtype="float32")
    samples = FULL_SCALE * soxr.resample(samples, rate, RATE)
    (frames,) = np.nonzero(speech_masks(detector.score([samples], RATE))[0])
    if len(frames) < FEWEST_FRAMES:
        return None
    _, shift = detector.framing(RATE)
    return samples[max(0, frames[0] - MARGIN) * shift : (frames[-1] + MARGIN) * shift]


def telephone_copy(samples: np.ndarray) -> np.ndarray:
    return next(copy.samples for copy in Augmenter().copies(samples, RATE, 4) if copy.condition == PHONE)


def telephone_shape(manifest: Path) -> np.ndarray:
    """The mean spectrum of some clips' telephone copies."""
    clips = (speech_in(path) for path, _ in list(acted_clips(manifest))[::SHAPE_STRIDE])
    return mean_shape((telephone_copy(clip) for clip in clips if clip is not None), RATE)


def main(manifest: str, librispeech: str, output: str) -> None:
    rng, augmenter = np.random.default_rng(0), Augmenter()
    examples, voices = [], []
    for path, speaker in [*acted_clips(Path(manifest)), *read_clips(Path(librispeech))]:
        if (clean := speech_in(path)) is None:
            continue
        for samples, condition in [(clean, CLEAN), *augmenter.copies(clean, RATE, 4)]:
            count = SPEEDS_OF_ACTED[condition] if speaker.startswith("acted") else len(SPEEDS)
            for speed in rng.choice(SPEEDS, count, replace=False):
                examples.append(log_powers(samples, round(speed * RATE)).astype(np.float16))
                voices.append(f"{speaker} {speed}")
    frames, offsets = join(examples)
    np.savez(output, frames=frames, offsets=offsets, voices=voices, shape=telephone_shape(Path(manifest)))


if __name__ == "__main__":
    main(*sys.argv[1:])
