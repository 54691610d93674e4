"""The one way from a corpus to usable features: read, augment, prepare, extract, normalise, screen, condense."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from emotk.compute.progress import map_with_progress
from emotk.compute.shards import Result
from emotk.data.corpus import Corpus, Part
from emotk.data.extraction import Extraction
from emotk.data.normalise import normalised_by
from emotk.data.recordings import Audio, table_of
from emotk.data.screening import report_left_out, report_unreadable, screen
from emotk.data.streams import require_stream
from emotk.errors import DataError, UsageError
from emotk.evaluation.scores import UNREADABLE
from emotk.features.frontend import USER, FrontEnd, name_streams
from emotk.features.table import Features, spooled
from emotk.features.windowing import Windowing
from emotk.utterances import NO_UTTERANCES, STATUS, Utterances

log = logging.getLogger(__name__)


class FeatureReader(ABC):
    """What the pipeline needs to know of a recogniser, or of a trainer."""

    source: str = "the recogniser"  # what messages call it
    windowing: Windowing | None = None  # how it divides long speech, if it does

    @property
    @abstractmethod
    def front_ends(self) -> Sequence[FrontEnd]:
        """The features that it reads. A batch has a stream for each, in this order."""

    @property
    def fewest_frames(self) -> int:
        """That it can judge, in the first stream."""
        return 1

    @property
    def whole(self) -> bool:
        """Whether it wants its utterances with their digital silence left in."""
        return False

    def select_streams(self, features: Features) -> Features:
        """Of features that were made beforehand, the streams that it reads."""
        streams = {
            name: require_stream(features, front_end, self.source)
            for name, front_end in name_streams(self.front_ends).items()
        }
        return replace(features, streams=streams)

    def condense(self, batch: Features) -> Features:
        """What it keeps of each usable utterance, if less than all its frames.

        This is computed from one utterance alone, so that the folds of a cross-validation can share it.
        """
        return batch

    def take_in(self, batch: Features) -> Features:
        """A batch's usable utterances, condensed. The others are in `skipped`."""
        usable = screen(batch, self.fewest_frames, self.whole)
        return self.condense(usable) if len(usable) else usable


def usable_features(
    corpus: Corpus, reader: FeatureReader, check_rate: Callable[[str, int], None]
) -> Features:
    """The corpus's usable utterances, condensed, in temporary files. The others are named, and are in `skipped`."""
    features = spooled(map_batches(corpus, corpus.only, reader, reader.take_in, check_rate=check_rate))
    report_left_out(features.skipped, np.sum(~features.utterances.is_copy), corpus.source)
    return replace(features, utterances=replace(features.utterances, source=corpus.source))


def map_batches(
    corpus: Corpus,
    part: Part,
    reader: FeatureReader,
    work: Callable[[Features], Result],
    *,
    check_rate: Callable[[str, int], None],
    join_parts: Callable[[list[Result]], Result] | None = None,
    title: str = "extracting",
) -> Iterator[Result]:
    """`work` on the features that the reader needs of one part of the corpus, a few megabytes at a time.

    Every input is in some batch, if only in its `skipped`. Given `join_parts`, `work` gets a long recording in parts.
    """
    reading = corpus.reading
    if isinstance(part, Features) and _lacks_only_preparation(part, reader):
        log.info("%s was made without preparation, so its recordings are read instead", part.source)
        yield from map_batches(
            corpus, part.utterances, reader, work, check_rate=check_rate, join_parts=join_parts, title=title
        )
        if len(part.skipped):
            yield work(Features(NO_UTTERANCES, {}, part.skipped))
        return
    if isinstance(part, Features):
        if reading.augmentation.asked:
            raise UsageError(
                f"{part.source} holds features, and only audio can be augmented. Give emo-featx --augment."
            )
        features = reader.select_streams(part)
    else:
        extraction = extraction_for(corpus, part, reader, check_rate)
        if not reading.norm:
            yield from _map_recordings(extraction, work, join_parts, title)
            return
        # No utterance can be normalised before all have been heard.
        features = spooled(_map_recordings(extraction, lambda batch: batch, None, "extracting"))
    if len(features):
        normalised = normalised_by(features, reading.norm, reading.jobs)
        yield from map_with_progress(
            lambda rows: work(normalised.take(rows)), features.shards(), reading.jobs, title
        )
    if len(features.skipped):
        yield work(Features(NO_UTTERANCES, {}, features.skipped))


def _lacks_only_preparation(features: Features, reader: FeatureReader) -> bool:
    """Whether these are plain features of the right kinds, but of unprepared recordings that are still there."""
    streams = features.streams.values()
    if any(stream.front_end.preparation or stream.normalised for stream in streams):
        return False
    # Which layers of an encoder they hold does not matter, since the recordings are read again.
    held = [stream.front_end.with_layers(()) for stream in streams]
    for needed in reader.front_ends:
        unprepared = replace(needed, preparation=0).with_layers(())
        if not needed.preparation or not any(map(unprepared.accepts, held)):
            return False
    return all(map(os.path.isfile, features.utterances.get("path")))


def extraction_for(
    corpus: Corpus, audio: Audio, reader: FeatureReader, check_rate: Callable[[str, int], None]
) -> Extraction:
    if any(front_end.kind == USER for front_end in reader.front_ends):
        raise DataError(f"{reader.source} was trained on features from elsewhere, so it cannot read audio.")
    extraction = Extraction.of(audio, reader.front_ends, corpus.reading, check_rate)
    return replace(extraction, windowing=reader.windowing)


def _map_recordings(
    extraction: Extraction,
    work: Callable[[Features], Result],
    join_parts: Callable[[list[Result]], Result] | None,
    title: str,
) -> Iterator[Result]:
    def run(rows: np.ndarray) -> tuple[list[Result], Utterances]:
        if join_parts is None:
            batch = extraction.batch(rows)
            return [work(batch)], batch.skipped
        batch, long = extraction.batch_and_long(rows)
        return [work(batch), *(join_parts([work(part) for part in parts]) for parts in long)], batch.skipped

    unreadable = []
    for results, skipped in map_with_progress(run, extraction.shards(), extraction.reading.jobs, title):
        unreadable.append(skipped.take(skipped.get(STATUS) == UNREADABLE))
        yield from results
    total = len(table_of(extraction.reader.audio))
    report_unreadable(Utterances.concatenate(unreadable), total, extraction.reading.skip_bad)
