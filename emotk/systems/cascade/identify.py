"""Identifying speakers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from emotk.data.recordings import Data
from emotk.data.scoring import Scoring
from emotk.errors import DataError, UsageError, some
from emotk.evaluation.calibration import softmax
from emotk.evaluation.detection import match_of
from emotk.evaluation.metrics import label_indices
from emotk.evaluation.scores import OK, UNKNOWN, Scores
from emotk.features.table import Features
from emotk.systems.cascade.model import EMOTION, GENDER, SPEAKER, Cascade, Step
from emotk.tasks.decode import score_shard
from emotk.utterances import Utterances


def identify(
    cascade: Cascade,
    data: Data | Sequence[Data],
    *,
    false_accept: float | None = None,
    alpha: float | Sequence[float] = (),
    force: Mapping[str, str] | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Scores:
    """The speaker of every utterance. The table's columns gain the gender, the emotion and the `match`.

    With a `false_accept` rate, a match too weak for that rate has the status "unknown".
    Several values of `alpha` give a row each, from one decoding.
    `force`, such as {"emotion": "wrong"}, confines a decision to the "right" label or to the "wrong" ones.
    """
    alphas, force = [alpha] if isinstance(alpha, int | float) else list(alpha), force or {}
    if alphas and all(len(step.model.branches) == 1 for step in cascade.steps):
        raise UsageError(f"{cascade.source} has no suprasegmental HMMs for alpha to weigh.")
    if not set(force) <= set(cascade.names) or not set(force.values()) <= {"right", "wrong"}:
        raise UsageError(f"{cascade.source} can have these forced right or wrong: {some(cascade.names)}.")
    if false_accept is not None and (alphas or force or not 0 < false_accept < 1):
        raise UsageError("A false-accept rate lies between 0 and 1, and holds without --alpha and --force.")
    threshold = -np.inf if false_accept is None else cascade.threshold(false_accept)
    work = Identification(cascade, alphas, force, threshold)
    return work.scoring(jobs).of_inputs(data, channel, skip_bad)


@dataclass(frozen=True)
class Identification:
    """Arrays here are (N, A, ...): utterances by values of alpha, of which there is one if none is given."""

    cascade: Cascade
    alphas: Sequence[float]
    force: Mapping[str, str]
    threshold: float = -np.inf

    def scoring(self, jobs: int | None) -> Scoring:
        return Scoring(self.cascade.source, self.cascade.front_ends, self._score, self._unscored, jobs)

    def _score(self, features: Features) -> Scores:
        features = features.held(self.cascade.front_ends)
        status, evidence = np.full(len(features), OK, object), dict[str, np.ndarray]()
        for step in self.cascade.steps:
            allowed = self._allowed(step, features.utterances, evidence)
            logits = step.model.scale * self._activations(step, features, allowed, status)
            combine = np.logaddexp if self.cascade.soft else np.maximum
            for column in step.codes.keys() - evidence.keys():
                evidence[column] = _gathered(
                    logits, step.codes[column], len(self.cascade.names[column]), combine
                )
        return self._table(features.utterances, status, evidence)

    def _allowed(self, step: Step, table: Utterances, evidence: Mapping[str, np.ndarray]) -> np.ndarray:
        """(N, A, options) which of them follow from the earlier decisions, and from what is forced."""
        allowed = np.ones((len(table), len(self.alphas) or 1, len(step.codes[step.model.by[0]])), bool)
        for column in step.given:
            allowed &= evidence[column].argmax(axis=2)[..., None] == step.codes[column]
        for column in self.force.keys() & step.codes.keys():
            truth = label_indices(table[column], self.cascade.names[column])
            allowed &= ((truth[:, None] == step.codes[column]) == (self.force[column] == "right"))[:, None]
        return allowed

    def _activations(
        self, step: Step, features: Features, allowed: np.ndarray, status: np.ndarray
    ) -> np.ndarray:
        """(N, A, options), scoring only the routes that some alpha takes."""
        activations = np.full(allowed.shape, -np.inf)
        sweep = self.alphas if len(step.model.branches) > 1 else []
        for options, model in step.routes:
            if len(rows := np.flatnonzero(allowed[..., options].any(axis=(1, 2)))):
                scores = score_shard(
                    model.with_alpha(float(np.mean(sweep))) if sweep else model, features.take(rows)
                )
                fused = [replace(scores, weights=model.with_alpha(a).weights).fused for a in sweep] or [
                    scores.fused
                ]
                activations[np.ix_(rows, np.arange(allowed.shape[1]), options)] = np.nan_to_num(
                    np.stack(fused, axis=1)
                )
                status[rows[~scores.ok]] = scores.status[~scores.ok]
        if np.any(stuck := (allowed.sum(axis=2) == 0).any(axis=1)):
            forced = " and ".join(f"{way} {column}" for column, way in self.force.items())
            raise DataError(
                f"{self.cascade.source} has no model with the {forced} for {some(features.utterances.ids[stuck], 5)}."
            )
        return np.where(allowed, activations, -np.inf)

    def _unscored(self, table: Utterances, status: np.ndarray) -> Scores:
        shape = len(table), len(self.alphas) or 1
        return self._table(
            table, status, {c: np.zeros((*shape, len(n))) for c, n in self.cascade.names.items()}
        )

    def _table(self, table: Utterances, status: np.ndarray, evidence: Mapping[str, np.ndarray]) -> Scores:
        names, rows = self.cascade.names, np.repeat(np.arange(len(table)), len(self.alphas) or 1)
        logits = {column: own.reshape(len(rows), len(names[column])) for column, own in evidence.items()}
        table, status, heard = table.take(rows), status[rows], status[rows] == OK
        activations = logits[SPEAKER] / self.cascade.stages[-1].model.scale
        match, columns = match_of(activations), dict[str, np.ndarray]()

        def shown(values: np.ndarray) -> np.ndarray:
            return np.where(heard, np.array([f"{value:.6f}" for value in values], object), "")

        for column in GENDER, EMOTION:
            columns[f"predicted_{column}"] = columns[f"confidence_{column}"] = table.get("")
            if column in names:
                best = np.array(names[column], object)[logits[column].argmax(axis=1)]
                columns[f"predicted_{column}"] = np.where(heard, best, "")
                columns[f"confidence_{column}"] = shown(softmax(logits[column]).max(axis=1))
        columns["match"] = shown(match)
        if self.alphas:
            columns["alpha"] = np.resize(np.array([f"{alpha:g}" for alpha in self.alphas], object), len(rows))
        speakers = table.speakers_spelt_as(names[SPEAKER])
        enrolled = label_indices(speakers, ("", *names[SPEAKER])) <= len(names[SPEAKER])
        columns["reference"] = np.where(enrolled, speakers, UNKNOWN)
        status[heard & (match <= self.threshold)] = UNKNOWN
        probabilities = softmax(logits[SPEAKER])
        probabilities[status != OK] = activations[status != OK] = np.nan
        scores = Scores.of_probabilities(
            table.preceded_by(columns), ("reference",), names[SPEAKER], status, probabilities
        )
        return replace(scores, activations=activations[:, None])


def _gathered(logits: np.ndarray, codes: np.ndarray, size: int, combine: np.ufunc) -> np.ndarray:
    """From the options to the `size` values of one of their columns."""
    order = np.argsort(codes, kind="stable")
    present, starts = np.unique(codes[order], return_index=True)
    gathered = np.full((*logits.shape[:-1], size), -np.inf)
    gathered[..., present] = combine.reduceat(logits[..., order], starts, axis=-1)
    return gathered
