"""Live input beside the timeline of the same audio: how often they agree, and how soon a final row comes.

python live.py MODEL MANIFEST...
"""

import logging
import sys

import numpy as np
from clips import RATE, STEP, as_signals, loud_steps, print_table, read_clips, step_powers

import emotk

CLIPS = 100  # from each manifest
CHUNK = RATE // 50  # samples at a time, as from a microphone
BACKGROUND_DB = -28  # of white noise, relative to the speech
PAUSES = {"1 s": (1.0, 1.0), "0.2 to 1.2 s": (0.2, 1.2), "none": (0.0, 0.0)}
PROMISED = 0.5  # s from the end of a phrase to its final row


def trimmed(clip: np.ndarray) -> np.ndarray:
    """From its first loud step to its last, at one level."""
    loud = np.flatnonzero(loud_steps(clip))
    return 0.05 * clip[STEP * loud[0] : STEP * (loud[-1] + 1)] / np.sqrt(step_powers(clip)[loud].mean())


def joined(clips: list[np.ndarray], pauses: np.ndarray) -> np.ndarray:
    """The clips with a pause of so many steps after each, over a steady background."""
    talk = np.concatenate(
        [np.pad(clip, (0, STEP * pause)) for clip, pause in zip(clips, pauses, strict=True)]
    )
    noise = np.random.default_rng(0).normal(0, 0.05 * 10 ** (BACKGROUND_DB / 20), len(talk))
    return (talk + noise).astype(np.float32)


def final_rows(model: emotk.Recogniser, talk: np.ndarray) -> list[dict]:
    """Each has `heard`, the seconds of audio that had been fed when it came."""
    listener, rows = emotk.Listener(model, RATE), []
    for start in range(0, len(talk), CHUNK):
        rows += [
            {**row, "heard": (start + CHUNK) / RATE} for row in listener.feed(talk[start : start + CHUNK])
        ]
    rows += [{**row, "heard": len(talk) / RATE} for row in listener.flush()]
    return [row for row in rows if row["final"]]


def over_time(starts: list[float], ends: list[float], labels: list[str], steps: int) -> np.ndarray:
    track = np.full(steps, "", object)
    for start, end, label in zip(starts, ends, labels, strict=True):
        track[round(start * RATE / STEP) : round(end * RATE / STEP)] = label or ""
    return track


def measure(model: emotk.Recogniser, clips: list[np.ndarray], shortest: float, longest: float) -> list[str]:
    pauses = np.rint(np.random.default_rng(0).uniform(shortest, longest, len(clips)) * RATE / STEP).astype(
        int
    )
    talk = joined(clips, pauses)
    rows, spans = final_rows(model, talk), emotk.timeline(model, as_signals([talk]))
    steps = len(talk) // STEP
    live = over_time(*([row[name] for row in rows] for name in ("start", "end", "predicted")), steps)
    offline = over_time(*map(spans.utterances.numbers, ("start", "end")), spans.predicted, steps)
    cells = [f"{100 * np.mean((live == offline)[offline != '']):.1f}", f"{len(rows) / spans.ok.sum():.2f}"]

    # The delay of each clip that a long enough pause follows, until a final row reaches its last half second.
    ends = (np.cumsum([len(clip) for clip in clips]) + STEP * (np.cumsum(pauses) - pauses)) / RATE
    reached, heard = (np.array([*(row[name] for row in rows), np.inf]) for name in ("end", "heard"))
    ends = ends[pauses * STEP > (PROMISED + 0.1) * RATE]
    delays = heard[np.searchsorted(reached, ends - 0.3)] - ends
    if not len(delays):
        return [*cells, "", ""]
    return [*cells, f"{np.median(delays):.2f}", f"{100 * np.mean(delays <= PROMISED + 1e-6):.0f}"]


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    recogniser, table = emotk.load(sys.argv[1]), []
    for path in sys.argv[2:]:
        manifest = emotk.load(path)
        chosen = manifest.take(np.random.default_rng(0).permutation(len(manifest))[:CLIPS])
        speech = [trimmed(clip) for clip in read_clips(chosen)]
        table += [[path, name, *measure(recogniser, speech, *limits)] for name, limits in PAUSES.items()]
    print_table(["Corpus", "Pauses", "Same label", "Rows a span", "Median delay", "Within 0.5 s"], table)
