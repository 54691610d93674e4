"""Features of recordings, as emo-featx makes them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk import defaults
from emotk.compute.progress import map_with_progress
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Data, Reading
from emotk.data.extraction import Extraction
from emotk.data.screening import report_left_out, report_unreadable
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.scores import UNREADABLE
from emotk.features.analysis import analyse
from emotk.features.frontend import USER, FrontEnd, name_streams
from emotk.features.table import Features, in_memory
from emotk.formats.files import PathLike
from emotk.formats.htk.config import read_config
from emotk.label_map import MapRequest
from emotk.utterances import STATUS, Utterances, column_names

log = logging.getLogger(__name__)


def extract(
    audio: Data,
    kind: str | Sequence[str] = (),
    *,
    by: str | Sequence[str] = defaults.BY,
    map: MapRequest = None,
    encoder: PathLike | None = None,
    layer: int | Sequence[int] | None = None,
    config: PathLike | None = None,
    rate: int | str | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    augment: int = 0,
    noises: PathLike | None = None,
    rooms: PathLike | None = None,
    device: str = "auto",
    seed: int = defaults.SEED,
    jobs: int | None = None,
    **settings: Any,
) -> Features:
    """Compute the features of some recordings.

    Parameters
    ----------
    audio
        Audio files, folders, manifests or `Signals`. Several manifests are corpora, and get the column ``corpus``.
    kind
        A kind such as ``"MFCC_E_D_A"`` or ``"FBANK+PITCH:filters=40"``, or several. Each is a stream.
    by, map
        The label columns, and labels in them to rename or drop, as for `train`.
    encoder, layer
        A pretrained encoder's name or folder, and its layer or layers. They add a stream.
    config
        An HTK configuration file. `settings` override it.
    rate
        In Hz, or ``"native"``. By default it is 16 kHz, or a lower rate that all the recordings share.
    channel
        For recordings whose channels differ: a number from 1, ``"mix"`` or ``"each"``.
    skip_bad
        Go on past recordings that cannot be used, and list them in ``skipped``.
    augment
        Add so many copies of each recording, as through other microphones, noises, rooms and telephones. They have
        the columns ``copy_of`` and ``copy_condition``. Trainers use them, and `decode` passes over them.
    noises, rooms
        Folders of your own noises and impulse responses, for the copies.
    device
        Where an encoder runs.
    seed
        Of the copies.
    jobs
        Threads; by default, all cores.
    **settings
        Fields of `FrontEnd`, such as ``filters=40``. Any other name is an error.

    Returns
    -------
    Features
        In memory. `extract_batches` suits a corpus that is too large for that.
    """
    batches = extract_batches(
        audio,
        kind,
        by=by,
        map=map,
        encoder=encoder,
        layer=layer,
        config=config,
        rate=rate,
        channel=channel,
        skip_bad=skip_bad,
        augment=augment,
        noises=noises,
        rooms=rooms,
        device=device,
        seed=seed,
        jobs=jobs,
        **settings,
    )
    return in_memory(batches)


def extract_batches(
    audio: Data,
    kind: str | Sequence[str] = (),
    *,
    by: str | Sequence[str] = defaults.BY,
    map: MapRequest = None,
    encoder: PathLike | None = None,
    layer: int | Sequence[int] | None = None,
    config: PathLike | None = None,
    rate: int | str | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    augment: int = 0,
    noises: PathLike | None = None,
    rooms: PathLike | None = None,
    device: str = "auto",
    seed: int = defaults.SEED,
    jobs: int | None = None,
    **settings: Any,
) -> Iterator[Features]:
    """Compute features a few megabytes at a time. The parameters are those of `extract`.

    Yields
    ------
    Features
        In the input's order. Recordings that cannot be used raise `DataError` after the last batch.
    """
    if config:
        rate, settings = rate or "native", read_config(config) | settings
    reading = Reading(rate, channel, skip_bad, None, device, jobs, Augmentation(augment, seed, noises, rooms))
    corpus = Corpus.joined(audio, reading, column_names(by), map)
    if isinstance(recordings := corpus.only, Features):
        raise DataError("Features are made from recordings, not from other features.")
    kinds = [kind] if isinstance(kind, str) else list(kind)
    if not kinds and not encoder:
        kinds = [settings.get("kind", defaults.KIND)]
    front_ends = new_front_ends(corpus, kinds, encoder, layer, settings)
    if any(front_end.kind == USER for front_end in front_ends):
        raise UsageError("USER features are not computed from audio.")
    return _batches(
        Extraction.of(recordings, front_ends, corpus.reading, corpus.rate.check), len(corpus.utterances)
    )


def new_front_ends(
    corpus: Corpus,
    kinds: Sequence[str],
    encoder: PathLike | None = None,
    layer: int | Sequence[int] | None = None,
    settings: dict[str, Any] | None = None,
) -> list[FrontEnd]:
    """A front end for each kind, and one for the encoder, at the corpus's rate."""
    front_ends = [FrontEnd.parse(kind, **settings or {}) for kind in kinds]
    if encoder:
        from emotk.features.encoder.identity import identified

        preparation = front_ends[0].preparation if front_ends else (settings or {}).get("preparation", 0)
        front_ends.append(replace(identified(FrontEnd.of_encoder(encoder, layer)), preparation=preparation))
    elif layer:
        raise UsageError("A layer needs an encoder.")
    return [front_end.at(corpus.rate.hertz) for front_end in front_ends]


def frame_dims(front_end: FrontEnd, device: str) -> int:
    """The width of its frames, found by analysing a second of noise."""
    noise = np.random.default_rng(0).normal(0, 1000, front_end.rate).astype(np.float32)
    return analyse([noise], front_end, device).values.shape[1]


def _batches(extraction: Extraction, total: int) -> Iterator[Features]:
    reading, first = extraction.reading, extraction.front_ends[0]
    skipped, utterances, frames = [], 0, 0
    for batch in map_with_progress(extraction.batch, extraction.shards(), reading.jobs, "extracting"):
        skipped.append(batch.skipped)
        utterances += len(batch)
        frames += batch.stream().lengths.sum()
        yield batch
    failed = Utterances.concatenate(skipped)
    if first.preparation:  # then a recording with too little speech is no fault
        report_unreadable(failed.take(failed.get(STATUS) == UNREADABLE), total, reading.skip_bad)
        report_left_out(failed, utterances, failed.source)
    else:
        report_unreadable(failed, total, reading.skip_bad)
    kinds = some(name_streams(extraction.front_ends))
    minutes = frames * first.period / 60000
    log.info("%s of %s (%.1f min) at %d Hz", kinds, count(utterances, "utterance"), minutes, first.rate)
