"""Timelines of held-out speakers' clips, joined by pauses of white noise, beside the same clips cut exactly.

python timelines.py MANIFEST...
"""

import logging
import sys

import numpy as np
from clips import RATE, STEP, as_signals, loud_steps, print_table, read_clips, step_powers

import emotk

FOLDS = 5
MOST_CLIPS = (
    3000  # that a fold's recogniser is trained on; and folds are taken until a third as many are tested
)
PAUSE = RATE
NOISES = ["silence", "2e-4", "20 dB SNR"]


def deviation(noise: str, clips: list[np.ndarray]) -> float:
    if noise == "20 dB SNR":
        return np.sqrt(np.median([step_powers(clip)[loud_steps(clip)].mean() for clip in clips])) / 10
    return 0.0 if noise == "silence" else float(noise)


def over_time(values: list, clips: list[np.ndarray], in_pauses: object) -> np.ndarray:
    """Each clip's value or values at every step of the joined recording."""
    pause = np.full(PAUSE // STEP, in_pauses)
    steps = [np.broadcast_to(value, len(clip) // STEP) for value, clip in zip(values, clips, strict=True)]
    return np.concatenate([part for clip in steps for part in (clip, pause)])


def fold_counts(train: emotk.Utterances, test: emotk.Utterances) -> np.ndarray:
    """(noises, 8): steps of speech, those right when cut and in the timeline; likewise of clips; clips and spans."""
    random, model, clips = np.random.default_rng(0), emotk.train(train), read_clips(test)
    truth = over_time(list(test["emotion"]), clips, "")
    exact = over_time(list(emotk.decode(model, as_signals(clips)).predicted), clips, "")
    speech, counts = over_time([loud_steps(clip) for clip in clips], clips, False), []
    for noise in NOISES:
        pauses = random.normal(0, deviation(noise, clips), (len(clips), PAUSE)).astype(np.float32)
        recording = np.concatenate([part for pair in zip(clips, pauses, strict=True) for part in pair])
        spans = emotk.timeline(model, as_signals([recording]))
        ends = np.rint(spans.utterances.numbers("end") * RATE / STEP).astype(int)
        found, row = np.repeat(spans.predicted, np.diff(ends, prepend=0)), []
        for scored in speech, truth != "":
            row += [scored.sum(), (exact == truth)[scored].sum(), (found == truth)[scored].sum()]
        counts.append([*row, len(clips), spans.ok.sum()])
    return np.array(counts)


def corpus_rows(path: str) -> list[list[str]]:
    random, manifest, totals = np.random.default_rng(0), emotk.load(path), np.zeros((len(NOISES), 8))
    for fold in range(FOLDS):
        if totals[0, 6] >= MOST_CLIPS / 3:
            break
        train, test = (emotk.select(manifest, fold=(fold, FOLDS), invert=invert) for invert in (True, False))
        train = train.take(np.sort(random.permutation(len(train))[:MOST_CLIPS]))
        totals += fold_counts(train, test.take(random.permutation(len(test))))
    rows = []
    for noise, (speech, *of_speech, time, exact, found, clips, spans) in zip(NOISES, totals, strict=True):
        shares = [*np.divide(of_speech, speech), exact / time, found / time]
        rows.append([path, noise, *(f"{100 * share:.1f}" for share in shares), f"{spans / clips:.2f}"])
    return rows


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print_table(
        ["Corpus", "Pauses", "Speech time: cut", "Timeline", "Clip time: cut", "Timeline", "Spans a clip"],
        [row for path in sys.argv[1:] for row in corpus_rows(path)],
    )
