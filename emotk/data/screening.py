"""Which utterances are unusable. `judge` decides that, and the `report` functions tell the user."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emotk.data.recordings import name_of
from emotk.errors import DataError, count
from emotk.evaluation.answers import NO_SPEECH, OK, TOO_SHORT, UNKNOWN, UNREADABLE, Answers
from emotk.features import silence
from emotk.features.table import Features, Stream
from emotk.utterances import CAUSE, STATUS, Utterances

log = logging.getLogger(__name__)

CAUSES = {NO_SPEECH: "it holds no speech", TOO_SHORT: "it is too short for the model"}


def judge(
    streams: Sequence[Stream],
    fewest_frames: np.ndarray | int,
    *,
    whole: bool = False,
    keep_noise: bool = False,
) -> tuple[list[Stream], np.ndarray]:
    """Some utterances' streams in memory, and each utterance's status.

    Digital silence is cut out unless the utterances must stay `whole`. The first stream says whether nothing else
    is there, since a stream of a few segments may be constant by chance, and it must have the `fewest_frames`.
    Any spectral stream can tell steady noise.
    """
    speechless, short = np.zeros((2, len(streams[0])), bool)
    kept = []
    for stream in streams:
        frames = stream.joined()
        if stream.front_end.preparation:  # which has found the speech, and skipped what had none
            kept.append(stream.with_frames(frames))
            short |= stream.lengths < (fewest_frames if stream is streams[0] else 1)
            continue
        heard, silent = silence.without_silence(frames, stream.front_end, overwrite=not whole)
        kept.append(stream.with_frames(frames if whole else heard))
        short |= stream.lengths == 0
        if stream is streams[0]:
            speechless |= silent
            short |= kept[0].lengths < fewest_frames
        if not keep_noise:
            speechless |= silence.is_steady(heard, stream.front_end)
    return kept, np.select([speechless, short], [NO_SPEECH, TOO_SHORT], OK).astype(object)


def screen(batch: Features, fewest_frames: int, whole: bool) -> Features:
    """The usable utterances. The others join `skipped`, with their status and its cause."""
    if not len(batch):
        return batch
    streams, status = judge(list(batch.streams.values()), fewest_frames, whole=whole)
    usable = Features(batch.utterances, dict(zip(batch.streams, streams, strict=True)))
    if (status == OK).all():
        return replace(usable, skipped=batch.skipped)
    lost = (status != OK) & ~batch.utterances.is_copy
    unusable = marked(batch.utterances.take(lost), status[lost])
    return replace(
        usable.take(np.flatnonzero(status == OK)), skipped=Utterances.concatenate([batch.skipped, unusable])
    )


def marked(utterances: Utterances, status: np.ndarray) -> Utterances:
    """These rows, as a record of why they are unusable."""
    return utterances.skipped(status, [CAUSES[name] for name in status])


def report_unreadable(skipped: Utterances, total: int, skip_bad: bool) -> None:
    """Names every recording that failed: in an error, or in a warning if the user allows skipping."""
    if not len(skipped):
        return
    summary = f"{len(skipped)} of {count(total, 'recording')}"
    if len(skipped) == total:
        raise DataError(f"{summary} cannot be used:{_causes(skipped)}")
    if not skip_bad:
        raise DataError(
            f"{summary} cannot be used:{_causes(skipped)}\nMend them, or pass --skip-bad to go on without them."
        )
    log.warning("Skipped %s:%s", summary, _causes(skipped))


def report_left_out(skipped: Utterances, usable: int, source: str) -> None:
    """Names the utterances that training cannot use, which must not be most of them."""
    unusable = skipped.take(skipped.get(STATUS) != UNREADABLE)  # those are named where they are read
    summary = f"{len(unusable)} of {count(len(unusable) + usable, 'utterance')} in {source}:"
    if len(unusable) > usable or not usable:
        raise DataError(f"Cannot use {summary}{_causes(unusable)}")
    if len(unusable):
        log.warning("Left out %s%s", summary, _causes(unusable))


def report_undecided(scores: Answers) -> None:
    """Names the utterances that got no label."""
    for status in sorted(set(scores.status) - {OK, UNKNOWN}):
        names = dict.fromkeys(scores.utterances.ids[scores.status == status])
        log.warning("No decision on %s (%s): %s", count(len(names), "utterance"), status, ", ".join(names))


def _causes(skipped: Utterances) -> str:
    return "".join(f"\n  {name_of(skipped, row)}: {cause}" for row, cause in enumerate(skipped.get(CAUSE)))
