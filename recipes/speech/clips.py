"""What both measurements need: clips of speech, and where in them the speech is."""

import numpy as np
import soundfile
import soxr

import emotk

RATE = 16000
STEP = RATE // 100


def read_clips(manifest: emotk.Utterances) -> list[np.ndarray]:
    """Mono samples within 1, cut to whole steps of 10 ms."""
    clips = []
    for path in manifest["path"]:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        samples = soxr.resample(samples.mean(axis=1), rate, RATE)
        clips.append(samples[: len(samples) // STEP * STEP])
    return clips


def as_signals(clips: list[np.ndarray]) -> emotk.Signals:
    return emotk.Signals.of({str(number): clip for number, clip in enumerate(clips)}, RATE)


def step_powers(clip: np.ndarray) -> np.ndarray:
    return clip.reshape(-1, STEP).var(axis=1)


def loud_steps(clip: np.ndarray) -> np.ndarray:
    """The speech by its energy alone: within 30 dB of the peak, and 9 dB over the background if that allows."""
    power = step_powers(clip)
    return power >= np.clip(8 * np.percentile(power, 10), power.max() / 1000, power.max() / 10)


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in header, ["---"] * len(header), *rows:
        print("|", " | ".join(cells), "|")
    print()
