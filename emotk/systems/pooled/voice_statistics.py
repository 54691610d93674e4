"""The functionals of the kind VOICE, for a batch of utterances at a time.

Stored models depend on every number here: to change one, add a version of the embedder that uses it.
"""

from typing import NamedTuple

import numpy as np

from emotk.compute.shards import Joined, offsets_of
from emotk.systems.pooled import batch_statistics as batch

DIMS = 43
PITCH, VOICING, FIRST_CEPSTRUM, ENERGY = 0, 1, 2, 42  # columns of the kind VOICE
_BANDS = slice(22, 42)
_LEADING = 18  # columns: the pitch, the voicing and 16 cepstra
_DESCRIPTORS = 29  # those, ten bands and the energy

_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_LOWEST, _MEDIAN, _NINETIETH = 0, 3, 5  # places among them
_SPEECH_LEVEL, _LOUD_LEVEL = 0.3, 0.75  # of the way from the background's energy to the peak
_PROMINENT_RANGE = 3.5  # of log energy below its ninetieth percentile: 15 dB
_HAAR_SCALES = 6
_CONTOUR_ORDERS, _INTONATION_ORDERS = 4, 8
_OUTSIDER_WEIGHT = 1e-3  # of a frame outside a set, so that an empty set gets the moments of all frames
_UNVOICED_PACE = 0.01
_SYLLABLE_WINDOW = np.hanning(9)[1:-1].astype(np.float32)

# Added before taking logarithms.
_VARIANCE_FLOOR = 1e-4
_ENERGY_FLOOR = 1e-5
_EIGENVALUE_FLOOR = 0.05
_STEP_FLOOR = 1e-3
_APERIODICITY_FLOOR = 0.01
_TINY = 1e-6


class Block(NamedTuple):
    """One kind of statistic. Its values share its weight, so that sheer number counts for nothing."""

    weight: float
    values: np.ndarray


def functionals(utterances: Joined) -> list[Block]:
    """Each block's values have a row for each utterance."""
    frames, offsets = utterances
    lengths, starts, bands = np.diff(offsets), offsets[:-1], frames[:, _BANDS]
    energy, voicing = frames[:, ENERGY], frames[:, VOICING]
    descriptors = batch.in_lanes(frames[:, :_LEADING], (bands[:, ::2] + bands[:, 1::2]) / 2, energy)
    slopes = batch.slopes(descriptors, offsets)
    ranked = np.stack(
        [batch.quantiles(x, offsets, _QUANTILES)[..., :_DESCRIPTORS] for x in (descriptors, slopes)], 1
    )

    energies = ranked[:, 0, :, -1]
    background = energies[:, _LOWEST]
    span = np.maximum.reduceat(energy, starts) - background + _TINY
    level = np.maximum(energy - background.repeat(lengths), 0) / span.repeat(lengths)
    midway = (np.minimum.reduceat(voicing, starts) + np.maximum.reduceat(voicing, starts)) / 2
    voiced = voicing >= midway.repeat(lengths)
    prominent = energy > (energies[:, _NINETIETH] - _PROMINENT_RANGE).repeat(lengths)
    sets = np.column_stack(
        [np.ones_like(voiced), voiced, ~voiced & (level > _SPEECH_LEVEL), level > _LOUD_LEVEL]
    )

    means = batch.mean_products(np.ones((len(frames), 1)), descriptors, offsets)
    centred = descriptors - means[:, 0].repeat(lengths, axis=0)
    modulations = np.log(batch.haar_energies(centred, offsets, _HAAR_SCALES) + _ENERGY_FLOOR)
    contour = batch.mean_products(
        batch.cosine_weights(np.exp(2 * level), offsets, _CONTOUR_ORDERS), centred, offsets
    )
    prosody = [_rhythm(energy, offsets, voiced, prominent), _intonation(utterances, voiced & prominent)]
    return [
        Block(weight=1, values=ranked),
        Block(weight=1, values=_moments(centred, means, slopes, offsets, sets)),
        Block(weight=1, values=_log_correlations(centred, slopes, offsets)),
        Block(weight=0.5, values=modulations[..., :_DESCRIPTORS]),
        Block(weight=0.3, values=contour[..., :_DESCRIPTORS]),
        Block(weight=0.8, values=np.hstack(prosody)),
    ]


def channel_normalised(utterances: Joined, columns: int) -> Joined:
    """The leading columns and their slopes. The cepstra lose their mean, in which frames weigh as their amplitudes."""
    frames, offsets = utterances
    lengths, energy = np.diff(offsets), frames[:, ENERGY]
    x = batch.in_lanes(frames[:, :columns])
    amplitudes = np.exp((energy - np.maximum.reduceat(energy, offsets[:-1]).repeat(lengths)) / 2)
    means = batch.mean_products(amplitudes[:, None], x, offsets)[:, 0] / _means(amplitudes, offsets)[:, None]
    means[:, :FIRST_CEPSTRUM] = 0
    x -= means.repeat(lengths, axis=0)
    return Joined(np.hstack([x[:, :columns], batch.slopes(x, offsets)[:, :columns]]), offsets)


def _means(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, offsets[:-1], dtype=np.float32) / np.diff(offsets).astype(np.float32)


def _moments(
    centred: np.ndarray, means: np.ndarray, slopes: np.ndarray, offsets: np.ndarray, sets: np.ndarray
) -> np.ndarray:
    """Within each set of frames, the means and log variances of descriptors, slopes and steepness."""
    weights = sets + np.float32(_OUTSIDER_WEIGHT)
    shares = np.column_stack([_means(column, offsets) for column in weights.T])

    def average(x: np.ndarray) -> np.ndarray:
        return batch.mean_products(weights, x, offsets) / shares[..., None]

    shift, slope, steepness = average(centred), average(slopes), average(np.abs(slopes))
    square, square_slope = average(centred * centred), average(slopes * slopes)
    variances = np.stack([square - shift**2, square_slope - slope**2, square_slope - steepness**2], axis=1)
    firsts = np.stack([means + shift, slope, steepness], axis=1)
    return np.hstack([firsts, np.log(np.maximum(variances, 0) + _VARIANCE_FLOOR)])[..., :_DESCRIPTORS]


def _log_correlations(centred: np.ndarray, slopes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The lower triangle of the matrix logarithm, which makes distances between correlations about Euclidean."""
    x, size = batch.in_lanes(centred[:, :_LEADING], slopes[:, :_LEADING]), 2 * _LEADING
    covariances = batch.mean_products(x, x, offsets)[:, :size, :size]
    deviations = np.sqrt(covariances.diagonal(axis1=1, axis2=2) + _TINY)
    values, vectors = np.linalg.eigh(covariances / deviations[:, None] / deviations[..., None])
    logarithms = (vectors * np.log(values + _EIGENVALUE_FLOOR)[:, None]) @ vectors.mT
    return logarithms[:, np.tri(size, dtype=bool)]


def _steps(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each frame less the one before it; zero at the start of an utterance."""
    steps = np.diff(values, prepend=values[:1])
    steps[offsets[:-1]] = 0
    return steps


def _counts(mask: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(mask, starts, dtype=int)


def _stretches(mask: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(U,) the number of runs of true frames, and the length of the longest. Both are at least 1."""
    changes = _steps(mask, offsets)
    changes[offsets[:-1]] = True
    onsets = np.flatnonzero(changes)
    lengths = np.diff(onsets, append=len(mask))
    firsts = np.searchsorted(onsets, offsets[:-1])
    longest = np.maximum.reduceat(np.where(mask[onsets], lengths, 1), firsts)
    return np.maximum(_counts(mask[onsets], firsts), 1), longest


def _syllables(energy: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(T,) the peaks of the smoothed energy, except near the ends, where the window would reach a neighbour."""
    lengths, reach = np.diff(offsets), len(_SYLLABLE_WINDOW) // 2
    rising = np.convolve(_steps(energy, offsets), _SYLLABLE_WINDOW)[reach : reach + len(energy)] > 0
    times = np.arange(len(energy)) - offsets[:-1].repeat(lengths)
    inner = (times > reach) & (times < (lengths - 1 - reach).repeat(lengths))
    return _steps(rising, offsets) & ~rising & inner


def _rhythm(energy: np.ndarray, offsets: np.ndarray, voiced: np.ndarray, prominent: np.ndarray) -> np.ndarray:
    """Durations, the lengths of voiced and unvoiced stretches, and the rate of syllables."""
    lengths = np.diff(offsets)
    masks = _syllables(energy, offsets) & prominent, voiced, ~voiced, prominent
    # One is added to each count, for the logarithms.
    syllables, voiced_frames, unvoiced_frames, prominent_frames = (
        _counts(mask, offsets[:-1]) + 1 for mask in masks
    )
    voiced_runs, longest_voiced = _stretches(voiced, offsets)
    unvoiced_runs, longest_unvoiced = _stretches(~voiced, offsets)
    totals = [lengths, voiced_frames, prominent_frames, voiced_runs, syllables]
    runs = [longest_voiced, longest_unvoiced, voiced_frames / voiced_runs, unvoiced_frames / unvoiced_runs]
    rates = [voiced_runs / lengths, syllables / lengths, syllables / prominent_frames]
    return np.column_stack(
        [*np.log(totals + runs + rates), voiced_frames / lengths, prominent_frames / lengths]
    )


def _intonation(utterances: Joined, vocal: np.ndarray) -> np.ndarray:
    """The distribution and contour of pitch, jitter, aperiodicity and energy, in the frames that are `vocal`."""
    frames, offsets = utterances
    lengths, starts = np.diff(offsets), offsets[:-1]
    vocal = vocal | ~np.logical_or.reduceat(vocal, starts).repeat(lengths)  # with none, all count
    pitch, voicing, energy = frames[:, PITCH], frames[:, VOICING], frames[:, ENERGY]
    steps = _steps(pitch, offsets)
    movement, jitter = (np.log(np.abs(x) + _STEP_FLOOR) for x in (steps, _steps(steps, offsets)))
    aperiodicity = np.log(
        np.maximum.reduceat(voicing, starts).repeat(lengths) - voicing + _APERIODICITY_FLOOR
    )
    columns = pitch, energy, steps, movement, jitter, aperiodicity
    x = batch.in_lanes(*columns)
    ranked = batch.quantiles(x[vocal], offsets_of(_counts(vocal, starts)), _QUANTILES)[..., : len(columns)]
    pitches = ranked[..., 0]
    excursions = np.delete(pitches - pitches[:, _MEDIAN, None], _MEDIAN, axis=1)
    weights = batch.cosine_weights(vocal + _UNVOICED_PACE, offsets, _INTONATION_ORDERS)
    contours = batch.mean_products(weights, x, offsets)[..., :2]  # of pitch and energy
    return np.hstack([ranked.reshape(len(lengths), -1), excursions, contours.reshape(len(lengths), -1)])
