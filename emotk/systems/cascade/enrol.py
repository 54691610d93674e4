"""Adding speakers to a trained cascade."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np

from emotk import storage
from emotk.data.corpus import Corpus, Data, Reading
from emotk.data.pipeline import usable_features
from emotk.data.rates import ModelRate
from emotk.errors import DataError, count, some
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.recogniser import score_features
from emotk.systems.cascade.model import EMOTION, GENDER, SPEAKER, Cascade
from emotk.systems.cascade.options import check_speakers, without_orphans
from emotk.utterances import COPY_OF, NARROW_BAND, Utterances

log = logging.getLogger(__name__)


def enrol(
    cascade: Cascade | PathLike,
    data: Data,
    *,
    speaker: str | None = None,
    encoder: PathLike | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Cascade:
    """Add speakers, leaving everybody else's model as it is.

    Parameters
    ----------
    cascade
        A trained cascade, or its file.
    data
        The new speakers' recordings or features. A gender or emotion that they lack is the cascade's own decision.
    speaker
        Whose all the data is; by default, its ``speaker`` column says.
    encoder, channel, skip_bad, jobs
        As for `decode`.

    Returns
    -------
    Cascade
        A new one; the given one is unchanged.
    """
    before: Cascade = storage.load_as(cascade, "cascade").with_encoder(encoder)
    corpus = Corpus.of(data, Reading(channel=channel, skip_bad=skip_bad, jobs=jobs))
    if not isinstance(corpus.only, Features):
        corpus = replace(corpus, reading=replace(corpus.reading, augmentation=before.augmentation))
    if speaker is None and SPEAKER not in corpus.utterances:
        raise DataError(f"{corpus.source} does not say who is speaking. Give a name with --speaker.")
    everyone = _named(corpus.utterances, speaker)
    everyone.check_classes([SPEAKER])
    check_speakers(everyone, before)
    features = usable_features(corpus, before, ModelRate(before.front_ends).check)
    features = without_orphans(replace(features, utterances=_named(features.utterances, speaker)))
    if lost := set(everyone[SPEAKER]) - set(features.utterances[SPEAKER]):
        raise DataError(f"{corpus.source} has no usable utterance of {some(sorted(lost))}.")
    return before.with_speakers(replace(features, utterances=_completed(before, features, jobs)), jobs)


def _named(table: Utterances, speaker: str | None) -> Utterances:
    return table if speaker is None else table.assign(speaker=[speaker.strip()] * len(table))


def _completed(cascade: Cascade, features: Features, jobs: int | None) -> Utterances:
    """The table with only the cascade's columns, and with every gender and emotion one of the cascade's."""
    table = features.utterances
    columns = [column for column in (GENDER, EMOTION) if column in cascade.names]
    for column in columns:
        if foreign := set(table.get(column)) - {"", *cascade.names[column]}:
            raise DataError(
                f"{table.source} has {column} {some(sorted(foreign))}, but {cascade.source} knows only "
                f"{some(cascade.names[column])}.\nUse one of those, or leave the cell blank."
            )
    labels = {column: table.get(column) for column in columns}
    if incomplete := [column for column in columns if not all(labels[column])]:
        decisions = score_features(cascade, features, jobs).utterances
        places = {name: row for row, name in enumerate(decisions.ids)}  # a copy takes its source's
        decisions = decisions.take(np.array([places[name] for name in table.source_ids]))
        for column in incomplete:
            given, decided = labels[column], decisions[f"predicted_{column}"]
            log.info("deciding the %s of %s", column, count((given == "").sum(), "utterance"))
            if column == GENDER:
                decided = _one_gender_each(table[SPEAKER], given, decided)
            labels[column] = np.where(given == "", decided, given)
    kept = {name: table[name] for name in ("id", SPEAKER, COPY_OF, NARROW_BAND) if name in table}
    return Utterances(kept | labels, table.source)


def _one_gender_each(speakers: np.ndarray, given: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """What some of a speaker's rows give, or else what most of them were taken for."""
    genders = decided.copy()
    for speaker in set(speakers):
        rows = speakers == speaker
        genders[rows] = max(given[rows]) or Counter(decided[rows]).most_common(1)[0][0]
    return genders
