"""Dividing a batch's long utterances into windows, and joining the windows' answers."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from emotk.compute.shards import join
from emotk.evaluation.answers import Table
from emotk.features.table import Features
from emotk.features.windowing import Windowing
from emotk.systems.pooled.excerpts import cut

WINDOW_OF = "_window_of"  # the column that gives a window's utterance, as its row in the batch


def divided(batch: Features, windowing: Windowing) -> Features:
    """With a row for each window, and the column WINDOW_OF. A batch of short utterances stays as it is."""
    first = batch.stream()
    counts = np.minimum(windowing.counts(first.seconds), first.lengths)
    if (counts == 1).all():
        return batch
    rows, streams = np.repeat(np.arange(len(batch)), counts), {}
    for name, stream in batch.streams.items():
        windows = [
            cut(frames, start, end)
            for frames, count in zip(stream.joined().pieces(), counts, strict=True)
            for start, end in pairwise(np.linspace(0, 1, count + 1))
        ]
        streams[name] = stream.take(rows).with_frames(join(windows))
    utterances = batch.utterances.take(rows).assign(**{WINDOW_OF: rows})
    return replace(batch, utterances=utterances, streams=streams)


def joined(answers: Table) -> Table:
    """From the answers for what `divided` gave, those for the utterances: the means over their windows."""
    if WINDOW_OF not in answers.utterances:
        return answers
    merged = answers.merged(answers.utterances[WINDOW_OF].astype(int), np.ones(len(answers)))
    return replace(merged, utterances=merged.utterances.without([WINDOW_OF]))
