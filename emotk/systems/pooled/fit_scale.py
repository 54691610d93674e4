"""Fitting a target's `Scale` to the outputs that a head gave for speakers whom it had not heard."""

from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares, minimize

from emotk.evaluation.ratings import COVERAGE
from emotk.systems.pooled.scales import HANDICAPS, Evidence, Scale, width_terms

_PRIOR = (
    10.0  # utterances' worth of belief that the outputs need no correction, and that all widths are alike
)
_LEAST_SLOPE = 0.05  # a higher output never means a lower rating
_MOST_STRETCH = 2.0  # so the guesses of a model that has learnt little stay near the mean
_LEAST_ERROR = 1e-3  # standard deviations
# In the log of the width, for each unit of shortness, noise and narrow band. Quiet speech has a low SNR and is often
# easy to rate, which can hide the harm that noise does.
_LEAST_WIDENING = 0.0, 0.3, 0.0
_BISECTIONS = 20


def plain_scale(ratings: np.ndarray) -> Scale:
    """The scale of some training ratings, on which outputs are taken as they are and intervals span everything."""
    bounds, deviation = np.array([ratings.min(), ratings.max()]), float(ratings.std()) or 1.0
    return Scale(
        mean=float(ratings.mean()),
        deviation=deviation,
        bounds=bounds,
        usual=np.quantile(ratings, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]),
        slopes=np.ones(2),
        fading=np.zeros(HANDICAPS),
        offsets=np.zeros(1 + HANDICAPS),
        stretch=1.0,
        log_widths=np.zeros(3 + HANDICAPS),
        reach=np.array([-1, 1]) * np.ptp(bounds) / deviation,
    )


def fit_scale(scale: Scale, evidence: Evidence, ratings: np.ndarray, original: np.ndarray) -> Scale:
    """`scale` calibrated on held-out rows. Those that are not `original` are their noisy copies and short excerpts."""
    if not original.any():
        return scale
    truth = (ratings - scale.mean) / scale.deviation
    # The copies together count as much as the originals.
    weights = np.where(original, 1, min(1, original.sum() / max(1, np.sum(~original))))
    scale = _with_curve(scale, evidence, truth, weights)
    expected = scale.expected(evidence)
    spread = max(expected[original].std(), _LEAST_ERROR)
    scale = replace(
        scale,
        stretch=float(np.clip(truth[original].std() / spread, 1, _MOST_STRETCH)),
        log_widths=_log_widths(width_terms(expected, evidence.handicaps), np.abs(truth - expected), weights),
    )
    return _with_reach(scale, evidence, ratings, weights, int(original.sum()))


def _with_curve(scale: Scale, evidence: Evidence, truth: np.ndarray, weights: np.ndarray) -> Scale:
    """With the slopes, the fading and the offsets that have the least squared error."""
    start = np.concatenate([scale.slopes, scale.fading, scale.offsets])
    least = np.repeat([_LEAST_SLOPE, 0, -np.inf], [2, HANDICAPS, 1 + HANDICAPS])

    def with_parameters(parameters: np.ndarray) -> Scale:
        slopes, fading, offsets = np.split(parameters, [2, 2 + HANDICAPS])
        return replace(scale, slopes=slopes, fading=fading, offsets=offsets)

    def errors(parameters: np.ndarray) -> np.ndarray:
        misses = with_parameters(parameters).expected(evidence) - truth
        return np.concatenate([np.sqrt(weights) * misses, np.sqrt(_PRIOR) * (parameters - start)])

    return with_parameters(least_squares(errors, start, bounds=(least, np.inf), method="dogbox").x)


def _log_widths(terms: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The most likely under Laplace's distribution of errors."""
    errors = np.maximum(errors, _LEAST_ERROR)
    start, prior = np.zeros(terms.shape[1]), np.full(terms.shape[1], _PRIOR)
    start[0], prior[0] = np.log(np.average(errors, weights=weights)), 0

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_widths = terms @ coefficients
        ratios = errors * np.exp(-log_widths)
        loss = weights @ (log_widths + ratios) + prior @ coefficients**2
        gradient = (weights * (1 - ratios)) @ terms + 2 * prior * coefficients
        return loss / weights.sum(), gradient / weights.sum()

    bounds = [(None, None)] * (len(start) - HANDICAPS) + [(least, None) for least in _LEAST_WIDENING]
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds).x


def _with_reach(
    scale: Scale, evidence: Evidence, ratings: np.ndarray, weights: np.ndarray, utterances: int
) -> Scale:
    """With the narrowest intervals that cover enough of the ratings, as in split conformal prediction.

    Each end is a quantile of the errors in widths, so the intervals lean as the errors do.
    """
    wanted = COVERAGE * (utterances + 1) / utterances
    if wanted > 1:  # too few to tell, so the intervals span the scale
        return replace(scale, log_widths=np.zeros_like(scale.log_widths))
    errors = ((ratings - scale.mean) / scale.deviation - scale.expected(evidence)) / scale.widths(evidence)

    def with_tails(share: float) -> Scale:
        return replace(scale, reach=np.quantile(errors, [share, 1 - share]))

    enough, too_much = 0.0, 0.5
    for _ in range(_BISECTIONS):
        share = (enough + too_much) / 2
        _, low, high = with_tails(share).rate(evidence)
        if np.average((low <= ratings) & (ratings <= high), weights=weights) >= wanted:
            enough = share
        else:
            too_much = share
    return with_tails(enough)
