"""Training a speaker recogniser, and enrolling more speakers in it."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk import defaults
from emotk.data.extract import checked, extract_batches, name_streams
from emotk.data.recordings import Data, resolve_one, table_of
from emotk.data.scoring import extraction_for
from emotk.data.streams import require_stream
from emotk.errors import DataError, UsageError, count, some
from emotk.features.frontend import FrontEnd
from emotk.features.table import Features, spooled
from emotk.systems.cascade import default, paper
from emotk.systems.cascade.identify import Identification
from emotk.systems.cascade.model import COLUMNS, EMOTION, GENDER, SPEAKER, Cascade
from emotk.systems.cascade.options import check_speakers, has
from emotk.systems.gmm_hmm.training_set import audible
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

_TRIALS = 2000  # utterances that set the threshold for strangers
_FEWEST = 4  # speakers, for one of them to be matched against enough others


def train_cascade(
    data: Data | Sequence[Data],
    *,
    system: str = defaults.SYSTEMS[0],
    stages: str | None = None,
    kind: str | None = None,
    mixtures: int | None = None,
    passes: int = defaults.CASCADE_PASSES,
    states: int = defaults.PAPER_STATES,
    alpha: float = defaults.ALPHA,
    seed: int = defaults.SEED,
    jobs: int | None = None,
    **reading: Any,
) -> Cascade:
    """From a manifest with a `speaker` column, or from features with the streams that the system needs.

    `stages` is one of defaults.STAGES. Without it, the default system uses gender and emotion if the data has them.
    `states` and `alpha` are the paper's system's. `reading` is `rate`, `channel` and `skip_bad`, as for `extract`.
    """
    if system not in defaults.SYSTEMS or stages not in (None, *defaults.STAGES) or not 0 <= alpha <= 1:
        raise UsageError(
            f"Systems are {some(defaults.SYSTEMS)}; stages are {' or '.join(defaults.STAGES)}; alpha is 0 to 1."
        )
    source, soft = resolve_one(data), system == "default"
    table = source.utterances if isinstance(source, Features) else table_of(source)
    stages = stages or ",".join(c for c in COLUMNS if c == SPEAKER or has(table, c) or not soft)
    decided = [tuple(stage.split("+")) for stage in stages.split(",")]
    by = sum(decided, ())
    check_speakers(table)
    for column in {*by, *[GENDER] * has(table, GENDER)}:
        table.check_classes([column])  # a fault in the labels shows before the work
    kinds = [kind or defaults.SPEAKER_KIND] if soft else [kind or defaults.PAPER_KIND, "PROSODY"]
    if isinstance(source, Features):
        features = _narrowed(
            source, [FrontEnd.parse(k).at(source.stream().front_end.rate) for k in kinds], "the system"
        )
    else:
        features = spooled(extract_batches(source, kinds, jobs=jobs, **reading))
    features = _usable(features, jobs)
    settings: dict[str, Any] = {"passes": passes, "seed": seed}
    if soft:
        cascade = default.train(
            features, by, {"mixtures": mixtures or defaults.SPEAKER_MIXTURES, **settings}, jobs
        )
    else:
        settings |= {"mixtures": mixtures or defaults.PAPER_MIXTURES, "states": states, "alpha": alpha}
        cascade = paper.train(features, decided, settings, jobs)
    return _with_impostors(cascade, features, seed, jobs)


def enrol(
    cascade: Cascade,
    data: Data | Sequence[Data],
    *,
    speaker: str | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Cascade:
    """The cascade with the data's speakers added, or with all of the data as one new `speaker`.

    Nobody else's model changes. A gender or emotion that is not given is taken from the cascade's own decision.
    """
    source = resolve_one(data)
    if isinstance(source, Features):
        features = _narrowed(source, cascade.front_ends, cascade.source)
    else:
        extraction = extraction_for(cascade.source, cascade.front_ends, source, channel)
        features = spooled(checked(extraction, skip_bad, jobs))
    if speaker is not None:
        named = (
            own.assign(speaker=[speaker.strip()] * len(own))
            for own in (features.utterances, features.skipped)
        )
        features = Features(next(named), features.streams, next(named))
    elif SPEAKER not in features.utterances:
        raise DataError(f"{features.source} does not say who is speaking. Give a name with --speaker.")
    features.utterances.check_classes([SPEAKER])
    check_speakers(features.utterances, cascade)
    features = _usable(features, jobs)
    features = replace(features, utterances=_completed(cascade, features, jobs))
    added = (default if cascade.soft else paper).speakers(cascade, features, jobs)
    return cascade.with_speakers(cascade.stages[-1].join(added))


def _narrowed(features: Features, front_ends: Sequence[FrontEnd], reader: str) -> Features:
    """With only these streams, in this order."""
    if record := features.stream().normalised:
        raise DataError(
            f"{features.source} is normalised by {record.by}. Speakers are told apart on plain features."
        )
    streams = {name: require_stream(features, own, reader) for name, own in name_streams(front_ends).items()}
    return replace(features, streams=streams)


def _usable(features: Features, jobs: int | None) -> Features:
    kept = audible(features, jobs)
    everyone = {*features.utterances[SPEAKER], *features.skipped.get(SPEAKER)} - {""}
    if lost := everyone - set(kept.utterances[SPEAKER]):
        raise DataError(f"{features.source} has no usable utterance of speaker {some(sorted(lost))}.")
    return kept


def _with_impostors(cascade: Cascade, features: Features, seed: int, jobs: int | None) -> Cascade:
    """A training utterance is a stranger's to all the models but its own speaker's."""
    table = features.utterances
    genders = Counter(dict(zip(table[SPEAKER], table.get(GENDER), strict=True)).values())
    if genders.total() < _FEWEST or min(genders.values()) < 2:  # nobody shows how close a stranger can come
        return cascade
    rows = np.sort(np.random.default_rng(seed).permutation(len(features))[:_TRIALS])
    trials = Identification(cascade, (), {SPEAKER: "wrong"}).scoring(jobs).of_features(features.take(rows))
    matches = np.sort(trials.utterances.numbers("match")[trials.ok])
    return replace(cascade, impostors=matches, rivals=len(cascade.names[SPEAKER]) - 1)


def _completed(cascade: Cascade, features: Features, jobs: int | None) -> Utterances:
    """The table, with every gender and emotion one of the cascade's."""
    table = features.utterances
    columns = [column for column in (GENDER, EMOTION) if column in cascade.names]
    for column in columns:
        if foreign := set(table.get(column)) - {"", *cascade.names[column]}:
            raise DataError(
                f"{table.source} has {column} {some(sorted(foreign))}, but {cascade.source} knows only "
                f"{some(cascade.names[column])}.\nUse one of those, or leave the cell blank."
            )
    if blank := [column for column in columns if not all(table.get(column))]:
        found = Identification(cascade, (), {}).scoring(jobs).of_features(features).utterances
    for column in blank:
        given, cells = table.get(column), found[f"predicted_{column}"]
        log.info("deciding the %s of %s", column, count((given == "").sum(), "utterance"))
        for speaker in set(table[SPEAKER]) if column == GENDER else ():
            own = table[SPEAKER] == speaker
            cells[own] = max(given[own]) or Counter(cells[own]).most_common(1)[0][0]
        table = table.assign(**{column: np.where(given == "", cells, given)})
    return Utterances(
        {c: cells for c, cells in table.columns.items() if c != GENDER or c in columns}, table.source
    )
