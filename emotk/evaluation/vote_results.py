"""Predictions of classes against several raters' votes, and those raters against each other."""

from dataclasses import dataclass

import numpy as np

from emotk.evaluation import metrics
from emotk.evaluation.agreement import nominal_alpha
from emotk.evaluation.bootstrap import paired_units
from emotk.evaluation.classes import were_offered
from emotk.evaluation.panel import Panel, majority, printed_votes
from emotk.evaluation.predictions import model_classes
from emotk.evaluation.resampling import Difference, Interval, defined, drawn_sums, interval_of, units_of
from emotk.spelling import number_key
from emotk.utterances import Utterances

_LEAST_PROBABILITY = 5e-7  # what a printed probability of 0.000000 may have been


@dataclass(frozen=True)
class AgainstTheRest:
    """Each vote in turn is left out, and the majority of the utterance's other votes is taken for the truth."""

    count: int  # votes whose fellows have a majority
    rater_uar: float  # of the vote that was left out
    rater_accuracy: float
    model_uar: float  # of the prediction, against the same majorities
    model_accuracy: float


@dataclass(frozen=True)
class VoteResults:
    """The figures that need the raters' votes, and not only their majority. Cross-entropies are in nats."""

    count: int  # utterances with any vote
    ties: int  # of those; they have no majority, so only the figures here count them
    raters: (
        float | None
    )  # votes for each utterance, on average; None if the table has shares in place of counts
    alpha: float | None  # Krippendorff's, for unordered classes
    against_the_rest: AgainstTheRest | None
    cross_entropy: float | None  # of the probabilities against each utterance's shares of votes
    cross_entropy_interval: Interval | None
    chance_cross_entropy: float  # of answering the overall shares of votes for every utterance
    least_cross_entropy: float  # of answering each utterance's own shares, which nothing can beat
    against: Difference | None  # in cross-entropy


def vote_results_of(table: Utterances, other: Utterances | None, seed: int) -> VoteResults | None:
    """From predictions with the columns votes_<class>, if they have any. `other` has the same rows in order."""
    if not printed_votes(table):
        return None
    labels, counts = Panel(votes=printed_votes(table)).counts(table)
    spellings = {_key(label): label for label in model_classes(table)}
    # A decision among some classes is measured by the votes for those.
    counts *= np.column_stack(
        [were_offered(table, [spellings.get(_key(label), label)] * len(table)) for label in labels]
    )
    if not (rated := counts.sum(axis=1) > 0).any():
        return None
    table, counts = table.take(rated), counts[rated]
    shares = counts / counts.sum(axis=1, keepdims=True)
    _, units = units_of(table)
    losses = _losses(table, labels, shares)
    other_losses = None if other is None else _losses(other.take(rated), labels, shares)
    interval = against = None
    if losses is not None:
        interval = interval_of(_drawn_means(losses, units, seed))
    if losses is not None and other_losses is not None:
        differences = _drawn_means(losses - other_losses, paired_units(units, np.arange(len(units))), seed)
        against = Difference.of(float(losses.mean()), float(other_losses.mean()), differences)
    are_counts = _are_counts(counts)
    return VoteResults(
        count=len(table),
        ties=int(np.sum(majority(labels, counts) == "")),
        raters=float(counts.sum(axis=1).mean()) if are_counts else None,
        alpha=defined(nominal_alpha(counts)) if are_counts else None,
        against_the_rest=_against_the_rest(labels, counts, table["predicted"]) if are_counts else None,
        cross_entropy=None if losses is None else float(losses.mean()),
        cross_entropy_interval=interval,
        chance_cross_entropy=float(_cross_entropies(shares, shares.mean(axis=0)).mean()),
        least_cross_entropy=float(_cross_entropies(shares, shares).mean()),
        against=against,
    )


def _are_counts(votes: np.ndarray) -> bool:
    """Fractions and percentages do not say how many raters there were."""
    return not (votes % 1).any() and not np.allclose(votes.sum(axis=1), 100, atol=votes.shape[1] / 2)


def _key(label: str) -> str:
    """The names of columns lose their case in a file."""
    return number_key(label).lower()


def _losses(table: Utterances, labels: tuple[str, ...], shares: np.ndarray) -> np.ndarray | None:
    """(N,) cross-entropies, if the table has probabilities. A row without a decision gives all classes the same."""
    if not (classes := model_classes(table)):
        return None
    given = np.column_stack([table.numbers(f"p_{label}") for label in classes])
    given = np.nan_to_num(metrics.ratio(given, given.sum(axis=1, keepdims=True)), nan=1 / len(classes))
    columns = metrics.label_indices(
        np.array([_key(label) for label in labels]), [_key(label) for label in classes]
    )
    with_impossible = np.column_stack([given, np.zeros(len(table))])
    return _cross_entropies(shares, with_impossible[:, columns])


def _cross_entropies(shares: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return -(shares * np.log(np.maximum(probabilities, _LEAST_PROBABILITY))).sum(axis=1)


def _drawn_means(values: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    totals, sizes = drawn_sums(np.array([values, np.ones(len(values))]), units, seed)
    return totals / sizes


def _against_the_rest(
    labels: tuple[str, ...], counts: np.ndarray, predicted: np.ndarray
) -> AgainstTheRest | None:
    keys = {label: _key(label) for label in set(predicted)}
    answers = metrics.label_indices(
        np.array([keys[label] for label in predicted]), [_key(label) for label in labels]
    )
    rows, choices = np.nonzero(counts)
    rest = counts[rows]
    rest[np.arange(len(rows)), choices] -= 1
    truth = metrics.label_indices(majority(labels, rest), labels)
    votes = np.where(truth < len(labels), counts[rows, choices], 0)
    if not votes.any():
        return None
    totals = np.bincount(truth, votes)
    rater, model = (np.bincount(truth, votes * (guess == truth)) for guess in (choices, answers[rows]))
    return AgainstTheRest(
        count=int(votes.sum()),
        rater_uar=float(metrics.uar(rater, totals)),
        rater_accuracy=float(rater.sum() / votes.sum()),
        model_uar=float(metrics.uar(model, totals)),
        model_accuracy=float(model.sum() / votes.sum()),
    )
