"""Telephone calls made of a corpus's clips, with the truth about who speaks when, and in which emotion.

    python calls.py all.csv calls/emodb --speakers 1 2 3 4 --calls 10 [--style lively]

writes calls/emodb/*.wav, and calls/emodb.csv with a row for each turn: path, start, end, speaker and emotion.
Nothing here comes from emotk.
"""

import argparse
import csv
import sys
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

sys.path.append(str(Path(__file__).resolve().parents[1] / "field"))
from conditions import RATE, Conditions, active_level, gain, read_clip, read_manifest, rms, unclipped

CLIPS = 28  # in a call
LEVEL_DB, LEVEL_RANGE_DB, NOISE_DB = -26, 3, -28
SPEECH_RANGE_DB = 25  # a clip is trimmed to the frames that are within this of its loudest,
ABOVE_BACKGROUND_DB = 8  # and this far above its quietest tenth
FRAME = RATE // 50
SHORT_TURN = 0.5, 1.2  # s
FOLDS = 5


class Style(NamedTuple):
    gaps: tuple[float, float]  # s between clips
    abrupt: float  # the share of clips that follow the last with no gap
    short: float  # the share of clips that are cut short
    even: bool  # whether the speakers take turns, or each has half the share of the one before


STYLES = {
    "protocol": Style(gaps=(0.2, 1.2), abrupt=0, short=0, even=True),
    "lively": Style(gaps=(0.05, 0.6), abrupt=0.5, short=0.25, even=False),
}


def trimmed(samples: np.ndarray) -> np.ndarray:
    powers = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).var(axis=1)
    background = min(np.quantile(powers, 0.1) * gain(ABOVE_BACKGROUND_DB) ** 2, powers.max() / 10)
    (loud,) = np.nonzero(powers >= max(powers.max() * gain(-SPEECH_RANGE_DB) ** 2, background))
    return samples[loud[0] * FRAME : (loud[-1] + 1) * FRAME]


def speaking_order(speakers: int, style: Style, rng: np.random.Generator) -> np.ndarray:
    if style.even:
        return np.arange(CLIPS) % speakers
    shares = 0.5 ** np.arange(speakers)
    borders = np.cumsum(shares / shares.sum())
    return rng.permutation(np.searchsorted(borders, (np.arange(CLIPS) + 0.5) / CLIPS))


def choose_clips(
    by_speaker: dict[str, list[dict[str, str]]], order: np.ndarray, rng: np.random.Generator
) -> list[dict[str, str]]:
    """No clip is used twice, so a call is shorter if its speakers have too few."""
    sizes = sorted(map(len, by_speaker.values()))
    needed = min(np.bincount(order).max(), sizes[len(sizes) * 2 // 3])
    names = [name for name in sorted(by_speaker) if len(by_speaker[name]) >= needed]
    unused = [list(rng.permutation(by_speaker[name])) for name in rng.choice(names, order.max() + 1, False)]
    return [unused[speaker].pop() for speaker in order if unused[speaker]]


def make_call(
    rows: list[dict[str, str]], folder: Path, style: Style, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The samples before the telephone, and (N, 2) each clip's start and end in seconds."""
    pieces = []
    for row in rows:
        clip = trimmed(read_clip(folder / row["path"]))
        clip *= gain(LEVEL_DB + rng.uniform(-LEVEL_RANGE_DB, LEVEL_RANGE_DB)) / active_level(clip)
        if rng.random() < style.short:
            clip = clip[: round(rng.uniform(*SHORT_TURN) * RATE)]
        gap = 0 if rng.random() < style.abrupt else rng.uniform(*style.gaps)
        pieces += [np.zeros(round(gap * RATE)), clip]
    times = np.cumsum([len(piece) for piece in pieces]).reshape(-1, 2) / RATE
    samples = np.concatenate([*pieces, np.zeros(RATE // 2)])
    noise = rng.standard_normal(len(samples))
    return samples + noise * (gain(LEVEL_DB + NOISE_DB) / rms(noise)), times


def write_calls(arguments: argparse.Namespace) -> None:
    by_speaker = defaultdict(list)
    for row in read_manifest(arguments.manifest):
        by_speaker[row["speaker"]].append(row)
    if arguments.held_out:
        by_speaker = {name: by_speaker[name] for name in sorted(by_speaker)[::FOLDS]}
    folder, style = arguments.folder, STYLES[arguments.style]
    folder.mkdir(parents=True, exist_ok=True)
    turns = []
    for speakers in arguments.speakers:
        for number in range(arguments.calls):
            name = f"{folder.name}-{speakers}-{number:02}"
            rng = np.random.default_rng(zlib.crc32(name.encode()))
            rows = choose_clips(by_speaker, speaking_order(speakers, style, rng), rng)
            samples, times = make_call(rows, arguments.manifest.parent, style, rng)
            samples = Conditions().phone(samples, rng)
            soundfile.write(folder / f"{name}.wav", unclipped(samples), RATE, "PCM_16")
            turns += [
                (
                    f"{folder.name}/{name}.wav",
                    f"{start:.3f}",
                    f"{end:.3f}",
                    row["speaker"],
                    row.get("emotion", ""),
                )
                for row, (start, end) in zip(rows, times, strict=True)
            ]
    with open(f"{folder}.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "start", "end", "speaker", "emotion"), *turns])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifest", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--speakers", type=int, nargs="+", default=[1, 2, 3, 4])
    parser.add_argument("--calls", type=int, default=10, help="for each number of speakers")
    parser.add_argument("--style", choices=STYLES, default="protocol")
    parser.add_argument("--held-out", action="store_true", help="only every fifth speaker, from the first")
    write_calls(parser.parse_args())


if __name__ == "__main__":
    main()
