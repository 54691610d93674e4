"""Training a speaker recogniser."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emotk import defaults
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Data, Reading
from emotk.data.extract import new_front_ends
from emotk.errors import UsageError, some
from emotk.features.frontend import FrontEnd
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.recogniser import Trainer, score_features
from emotk.systems.cascade.fit import train_default
from emotk.systems.cascade.model import COLUMNS, FEWEST_SPEAKERS, GENDER, SPEAKER, STRANGER_TRIALS, Cascade
from emotk.systems.cascade.options import check_plain, check_speakers, has, without_orphans
from emotk.systems.cascade.paper import train_paper
from emotk.systems.gmm_hmm.initialise import Topology
from emotk.systems.gmm_hmm.reestimate import check_mixtures
from emotk.utterances import Utterances


def train_cascade(
    data: Data,
    *,
    system: str = defaults.SYSTEMS[0],
    stages: str | None = None,
    kind: str | None = None,
    mixtures: int | None = None,
    passes: int = defaults.CASCADE_PASSES,
    states: int = defaults.PAPER_STATES,
    alpha: float = defaults.ALPHA,
    augment: int | None = None,
    noises: PathLike | None = None,
    rooms: PathLike | None = None,
    rate: int | str | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> Cascade:
    """Train a speaker recogniser.

    Parameters
    ----------
    data
        Recordings with a ``speaker`` column, or features with the streams that the system needs.
    system
        ``"default"``, or ``"paper"`` for Shahin's.
    stages
        Such as ``"gender,emotion,speaker"``. The default system uses gender and emotion if the data has them.
    kind, mixtures
        The acoustic features, and the Gaussians in a mixture; by default, the system's.
    passes
        Of Baum-Welch, at each number of Gaussians.
    states, alpha
        In the paper's system: the states of each HMM, and the weight of prosody.
    augment
        Train also on so many copies of each recording, as through other microphones, noises, rooms and telephones.
        By default the system chooses; 0 is none.
    noises, rooms
        Folders of your own noises and impulse responses, for the copies.
    rate, channel, skip_bad
        As for `extract`.
    seed, jobs
        The random seed, and the number of threads.

    Returns
    -------
    Cascade
        For `identify`, `enrol`, `decode` or `timeline`.
    """
    if system not in defaults.SYSTEMS or stages not in (None, *defaults.STAGES) or not 0 <= alpha <= 1:
        raise UsageError(
            f"Systems are {some(defaults.SYSTEMS)}; stages are {' or '.join(defaults.STAGES)}; alpha is 0 to 1."
        )
    Topology(states)  # which refuses too many
    check_mixtures(1 if mixtures is None else mixtures, passes)
    augmentation = Augmentation(augment, seed, noises, rooms)
    corpus = Corpus.of(data, Reading(rate, channel, skip_bad, jobs=jobs, augmentation=augmentation))
    if system == "paper":
        settings = {
            "mixtures": mixtures or defaults.PAPER_MIXTURES,
            "passes": passes,
            "seed": seed,
            "states": states,
            "alpha": alpha,
        }
        front_ends = new_front_ends(corpus, [kind or defaults.PAPER_KIND, "PROSODY"])
        trainer = CascadeTrainer(system, stages or defaults.STAGES[0], tuple(front_ends), settings, jobs)
    else:
        trainer = default_trainer(corpus, seed, stages=stages, kind=kind, mixtures=mixtures, passes=passes)
    return trainer.fit(trainer.training_features(corpus))


@dataclass(frozen=True, eq=False)
class CascadeTrainer(Trainer):
    system: str
    stages: str
    streams: tuple[FrontEnd, ...]
    settings: Mapping[str, Any]
    jobs: int | None
    by: tuple[str, ...] = (defaults.GROUP,)

    @property
    def front_ends(self) -> tuple[FrontEnd, ...]:
        return self.streams

    @property
    def whole(self) -> bool:
        """The paper's system aligns whole utterances to start its suprasegmental HMMs."""
        return self.system == "paper"

    @property
    def decisions(self) -> list[tuple[str, ...]]:
        """The columns that each stage decides."""
        return [tuple(stage.split("+")) for stage in self.stages.split(",")]

    def usual_copies(self, corpus: Corpus) -> int:
        return 0 if self.system == "paper" else defaults.SPEAKER_COPIES

    def training_features(self, corpus: Corpus) -> Features:
        """Prepared audio need not be all at one rate, since the system tells a narrow band from a wide one."""
        if self.front_ends[0].preparation:
            corpus = replace(corpus, reading=replace(corpus.reading, rate=self.front_ends[0].rate))
        return super().training_features(corpus)

    def check_labels(self, table: Utterances) -> None:
        check_speakers(table)
        for column in COLUMNS:
            if column in self.stages or (column == GENDER and has(table, GENDER)):
                table.check_classes([column])

    def select_streams(self, features: Features) -> Features:
        check_plain(features)
        return super().select_streams(features)

    def fit(self, features: Features) -> Cascade:
        features = without_orphans(features)
        if self.system == "paper":
            return self._with_impostors(
                train_paper(features, self.decisions, self.settings, self.jobs), features
            )
        return train_default(features, sum(self.decisions, ()), self.settings, self.jobs)

    def _with_impostors(self, cascade: Cascade, features: Features) -> Cascade:
        """A training utterance is a stranger's to all the models but its own speaker's."""
        table = features.utterances
        genders = Counter(dict(zip(table[SPEAKER], table.get(GENDER), strict=True)).values())
        if genders.total() < FEWEST_SPEAKERS or min(genders.values()) < 2:
            return cascade  # nobody shows how close a stranger can come
        originals = np.flatnonzero(~table.is_copy)
        rows = np.sort(np.random.default_rng(self.settings["seed"]).permutation(originals)[:STRANGER_TRIALS])
        trials = score_features(cascade.forced({SPEAKER: "wrong"}), features.take(rows), self.jobs)
        matches = np.sort(trials.utterances.numbers("match")[trials.ok])
        return replace(cascade, impostors=matches, rivals=len(cascade.labels) - 1)


def default_trainer(
    corpus: Corpus,
    seed: int,
    *,
    stages: str | None = None,
    kind: str | None = None,
    mixtures: int | None = None,
    passes: int = defaults.CASCADE_PASSES,
) -> CascadeTrainer:
    labelled = ",".join(column for column in COLUMNS if column == SPEAKER or has(corpus.utterances, column))
    settings = {"mixtures": mixtures or defaults.SPEAKER_MIXTURES, "passes": passes, "seed": seed}
    front_end = _default_front_end(corpus, kind)
    return CascadeTrainer("default", stages or labelled, (front_end,), settings, corpus.reading.jobs)


def _default_front_end(corpus: Corpus, kind: str | None) -> FrontEnd:
    """Audio is prepared, unless the kind says otherwise. Of features, the widest stream serves if none is named."""
    usual = FrontEnd.parse(defaults.SPEAKER_KIND)
    if not kind and not corpus.reading.rate and not isinstance(corpus.only, Features):
        return usual
    prepared = new_front_ends(
        corpus, [kind or defaults.SPEAKER_KIND], settings={"preparation": usual.preparation}
    )
    if not isinstance(features := corpus.only, Features):
        return prepared[0]
    streams = list(features.streams.values())
    if any(stream.front_end == prepared[0] for stream in streams):
        return prepared[0]
    return (
        new_front_ends(corpus, [kind])[0] if kind else max(streams, key=lambda stream: stream.dims).front_end
    )
