"""How much speech is kept, and how much other sound gets a label, beside Silero VAD at its defaults.

python detection.py MODEL SOURCES MANIFEST...
"""

import logging
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import silero_vad
import sources
import torch
from clips import RATE, STEP, as_signals, loud_steps, print_table, read_clips

import emotk

CLIPS = 500  # taken at random from each manifest
LONGEST_SOUND = 60  # s
EXCERPT = 50  # steps
MOSTLY = 0.7  # of an excerpt's steps are loud


class Judges:
    def __init__(self, model: str) -> None:
        self.model, self.silero = emotk.load(model), silero_vad.load_silero_vad()

    def labelled(self, clips: list[np.ndarray]) -> np.ndarray:
        return emotk.decode(self.model, as_signals(clips)).ok

    def labelled_seconds(self, clips: list[np.ndarray]) -> float:
        spans = emotk.timeline(self.model, as_signals(clips))
        return (spans.utterances.numbers("end") - spans.utterances.numbers("start"))[spans.ok].sum()

    def silero_seconds(self, clips: list[np.ndarray]) -> np.ndarray:
        found = [silero_vad.get_speech_timestamps(torch.from_numpy(clip), self.silero) for clip in clips]
        return np.array([sum(span["end"] - span["start"] for span in spans) for spans in found]) / RATE


def excerpt(random: np.random.Generator, clip: np.ndarray) -> np.ndarray:
    """Any half second that is mostly speech, or else one with the most."""
    shares = np.convolve(loud_steps(clip), np.ones(EXCERPT), "valid") / EXCERPT
    start = random.choice(np.flatnonzero(shares >= min(MOSTLY, shares.max())))
    return clip[start * STEP : (start + EXCERPT) * STEP]


def percentages(*shares: float) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]


def speech_row(judges: Judges, path: str) -> list[str]:
    random, manifest = np.random.default_rng(0), emotk.load(path)
    clips = read_clips(manifest.take(random.permutation(len(manifest))[:CLIPS]))
    row = [path]
    for heard in clips, [excerpt(random, clip) for clip in clips]:
        row += percentages(judges.labelled(heard).mean(), np.mean(judges.silero_seconds(heard) > 0))
    return row


def sound_rows(judges: Judges, root: Path) -> list[list[str]]:
    kinds, totals = defaultdict(list), {}
    for kind, path in sources.files(root, "test"):
        kinds[kind].append(sources.read(path, RATE, LONGEST_SOUND) / sources.FULL_SCALE)
    for kind, clips in kinds.items():
        silero = judges.silero_seconds(clips)
        seconds = [sum(map(len, clips)) / RATE, judges.labelled_seconds(clips), silero.sum()]
        totals[kind] = np.array(
            [*seconds, len(clips), judges.labelled(clips).sum(), np.count_nonzero(silero)]
        )
    totals["all"] = sum(totals.values())
    return [
        [
            kind,
            f"{total[3]:.0f}",
            f"{total[0] / 60:.1f}",
            *percentages(*total[1:3] / total[0], *total[4:] / total[3]),
        ]
        for kind, total in totals.items()
    ]


def main(model: str, root: str, *manifests: str) -> None:
    logging.disable(logging.WARNING)
    judges = Judges(model)
    print_table(
        ["Speech kept, %", "Clips", "Silero", "Half seconds", "Silero"],
        [speech_row(judges, path) for path in manifests],
    )
    print_table(
        ["Other sound", "Files", "Minutes", "Time labelled, %", "Silero", "Files labelled, %", "Silero"],
        sound_rows(judges, Path(root)),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
