"""Shahin's cascade: ergodic HMMs, some with suprasegmental HMMs on top. Each stage decides for the next."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import h5py
import numpy as np

from emotk.errors import UsageError, count, some
from emotk.evaluation.metrics import label_indices
from emotk.evaluation.scores import OK, Scores
from emotk.features.frontend import FrontEnd
from emotk.features.table import Features
from emotk.formats import container
from emotk.recogniser import Facts
from emotk.systems.cascade.model import EMOTION, SPEAKER, Cascade, Evidence
from emotk.systems.cascade.options import ANY_EMOTION, check_plain, count_by_speaker, list_options
from emotk.systems.gmm_hmm.initialise import Topology, first_model
from emotk.systems.gmm_hmm.model import HmmModel
from emotk.systems.gmm_hmm.reestimate import reestimate
from emotk.systems.gmm_hmm.sphmm import add_prosody
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

_STATES_IN_A_GROUP = 3  # acoustic states under each suprasegmental one


class Route(NamedTuple):
    """The options that one outcome of the earlier stages leads to, and a model of those alone, in order."""

    options: np.ndarray
    model: HmmModel


@dataclass(frozen=True, eq=False)
class Stage:
    model: HmmModel
    options: Utterances
    given: tuple[str, ...]  # the columns that earlier stages have decided

    @property
    def prosodic(self) -> bool:
        return len(self.model.branches) > 1

    @cached_property
    def routes(self) -> list[Route]:
        classes = label_indices(self.options.ids, self.model.labels)
        outcomes = self.options.keys(self.given) if self.given else np.zeros(len(self.options))
        members = (np.flatnonzero(outcomes == outcome) for outcome in sorted(set(outcomes)))
        return [Route(rows, self.model.take(classes[rows])) for rows in members]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PaperCascade(Cascade):
    system: ClassVar[str] = "paper"

    stages: tuple[Stage, ...]
    alphas: tuple[float, ...] = ()  # if there are any, an utterance gets a row for each, from one decoding

    @property
    def options(self) -> Utterances:
        return self.stages[-1].options

    @property
    def scale(self) -> float:
        return self.stages[-1].model.scale

    @property
    def class_counts(self) -> np.ndarray:
        model = self.stages[-1].model
        return count_by_speaker(self.options, model.labels, model.counts)

    @property
    def front_ends(self) -> list[FrontEnd]:
        return list(
            dict.fromkeys(branch.front_end for stage in self.stages for branch in stage.model.branches)
        )

    def select_streams(self, features: Features) -> Features:
        check_plain(features)
        return super().select_streams(features)

    def with_alpha(self, alpha: float | Sequence[float]) -> Self:
        alphas = tuple(np.atleast_1d(alpha).tolist())
        if not any(stage.prosodic for stage in self.stages):
            return super().with_alpha(alphas[0])
        if not all(0 <= value <= 1 for value in alphas):
            raise UsageError(f"Alpha is from 0 to 1, not {some(alphas)}.")
        return replace(self, alphas=alphas)

    def score(self, batch: Features) -> Scores:
        rows = self._rows(batch.utterances)
        return self._table(rows, np.full(len(rows), OK, object), self.evidence(batch))

    def undecided(self, utterances: Utterances, status: np.ndarray) -> Scores:
        return super().undecided(self._rows(utterances), np.repeat(status, self._repeats))

    @property
    def _repeats(self) -> int:
        return max(1, len(self.alphas))

    def _rows(self, utterances: Utterances) -> Utterances:
        if not self.alphas:
            return utterances
        alphas = np.array([f"{alpha:g}" for alpha in self.alphas] * len(utterances), object)
        return utterances.take(np.repeat(np.arange(len(utterances)), self._repeats)).preceded_by(
            {"alpha": alphas}
        )

    def evidence(self, batch: Features) -> Evidence:
        """Equations 4 to 7, with a row for each utterance and alpha."""
        rows, evidence = self._rows(batch.utterances), Evidence()
        for stage in self.stages:
            codes = self.codes(stage.options)
            allowed = self.allowed(rows, codes)
            for column in stage.given:
                allowed &= evidence[column].argmax(axis=1)[:, None] == codes[column]
            self.check_allowed(rows, allowed)
            logits = np.where(allowed, stage.model.scale * self._activations(stage, batch, allowed), -np.inf)
            for column in codes.keys() - evidence.keys():
                evidence[column] = self.margin(column, logits, codes[column], np.maximum)
        return evidence

    def _activations(self, stage: Stage, batch: Features, allowed: np.ndarray) -> np.ndarray:
        """Shaped like `allowed`. Only the routes that some alpha takes are scored."""
        allowed = allowed.reshape(len(batch), self._repeats, -1)
        activations = np.zeros(allowed.shape)
        for options, model in stage.routes:
            if len(taken := np.flatnonzero(allowed[..., options].any(axis=(1, 2)))):
                fused = self._fused(model, batch.take(taken), stage.prosodic)
                activations[np.ix_(taken, np.arange(self._repeats), options)] = fused
        return activations.reshape(-1, allowed.shape[2])

    def _fused(self, model: HmmModel, batch: Features, prosodic: bool) -> np.ndarray:
        """(N, alphas, classes), or with one row for all alphas."""
        if not (prosodic and self.alphas):
            return model.score(batch).fused[:, None]
        scores = model.with_alpha(float(np.mean(self.alphas))).score(
            batch
        )  # every branch that some alpha needs
        return np.stack(
            [replace(scores, weights=model.with_alpha(alpha).weights).fused for alpha in self.alphas], axis=1
        )

    def with_speakers(self, features: Features, jobs: int | None) -> Self:
        *earlier, last = self.stages
        options, features = _with_every_emotion(features, last.model.by, self.names.get(EMOTION))
        added = _train_model(features, last.model.by, last.prosodic, self.settings, jobs, like=last.model)
        larger = Stage(last.model.join(added), Utterances.concatenate([last.options, options]), last.given)
        return replace(self, stages=(*earlier, larger))

    def describe_stages(self) -> Facts:
        for number, stage in enumerate(self.stages, 1):
            yield (
                f"stage {number}",
                f"{count(len(stage.model.labels), 'model')} by {', '.join(stage.model.by)}",
            )
            yield from ((f"  {name}", value) for name, value in stage.model.describe_parts())

    def write(self, group: h5py.Group) -> None:
        super().write(group)
        for number, stage in enumerate(self.stages):
            place = group.create_group(f"stages/{number}")
            stage.model.write(place)
            container.write_utterances(place, "options", stage.options)


def train_paper(
    features: Features, decisions: Sequence[tuple[str, ...]], settings: Mapping[str, Any], jobs: int | None
) -> PaperCascade:
    """A stage for each of the `decisions`, which name the columns that it decides.

    Emotion has SPHMMs. So has the speaker, unless an emotion stage came before. Gender has HMMs.
    """
    stages, given = [], tuple[str, ...]()
    for decided in decisions:
        by = given + decided
        prosodic = EMOTION in decided or (SPEAKER in decided and EMOTION not in given)
        emotions = features.utterances.groups([EMOTION])[0] if EMOTION in by and SPEAKER in by else None
        options, examples = _with_every_emotion(features, by, emotions)
        stages.append(Stage(_train_model(examples, by, prosodic, settings, jobs), options, given))
        given = by
    return PaperCascade(settings=settings, stages=tuple(stages))


def _with_every_emotion(
    features: Features, by: tuple[str, ...], emotions: Sequence[str] | None
) -> tuple[Utterances, Features]:
    """The options; and the features, with the utterances of anyone who lacks an emotion again, as ANY_EMOTION."""
    table = features.utterances
    options = list_options(table, by, emotions)
    missing = ~np.isin(options.ids, list(set(table.keys(by))))
    if not missing.any():
        return options, features
    again = np.flatnonzero(np.isin(table[SPEAKER], list(set(options[SPEAKER][missing]))))
    features = features.take(np.concatenate([np.arange(len(table)), again]))
    relabelled = features.utterances.assign(emotion=[*table[EMOTION], *[ANY_EMOTION] * len(again)])
    classes = options.assign(emotion=np.where(missing, ANY_EMOTION, options[EMOTION])).keys(by)
    return options.assign(id=classes), replace(features, utterances=relabelled)


def _train_model(
    features: Features,
    by: tuple[str, ...],
    prosodic: bool,
    settings: Mapping[str, Any],
    jobs: int | None,
    like: HmmModel | None = None,
) -> HmmModel:
    """A model that is to be joined to another is made `like` it, with its standardisers."""
    labels, classes = features.utterances.groups(by)
    features = features.take(np.argsort(classes, kind="stable"))  # so that each class makes long blocks
    log.info("%s by %s", count(len(labels), "SPHMM" if prosodic else "HMM"), ", ".join(by))
    scales = [branch.standardiser for branch in like.branches] if like else [None, None]
    mixtures, passes, topology = (
        settings["mixtures"],
        settings["passes"],
        Topology(settings["states"], "ergodic", "none"),
    )
    start = first_model(
        features, features.stream(), by, topology, standardiser=scales[0], seed=settings["seed"], jobs=jobs
    )
    model = reestimate(start, features, mixtures=mixtures, passes=passes, jobs=jobs)
    if not prosodic:
        return model
    states = math.ceil(settings["states"] / _STATES_IN_A_GROUP)
    return add_prosody(
        model,
        features,
        alpha=settings["alpha"],
        states=states,
        mixtures=mixtures,
        passes=passes,
        standardiser=scales[1],
        jobs=jobs,
    )
