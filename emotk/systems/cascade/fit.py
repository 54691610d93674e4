"""Training the default cascade. Copies of it that lack some texts or speakers show how far to trust it."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emotk.compute.progress import map_with_progress
from emotk.errors import DataError
from emotk.evaluation.calibration import fit_scale
from emotk.features import mel
from emotk.features.table import Features, Stream
from emotk.systems.cascade.band import Activations, Band, Calibration
from emotk.systems.cascade.default import NARROW, WIDE, DefaultCascade, count_by_option, segments_for
from emotk.systems.cascade.embedding import Embedder, Envelope
from emotk.systems.cascade.model import EMOTION, FEWEST_SPEAKERS, SPEAKER, STRANGER_TRIALS
from emotk.systems.cascade.options import list_options, option_indices
from emotk.systems.cascade.segments import TrainingSegments, is_narrow
from emotk.utterances import Utterances

log = logging.getLogger(__name__)

_TELEPHONE_BAND = 200, 3700  # Hz
_FEWEST_FILTERS = 8  # in that band, for it to have a model
_ENVELOPE_DIMS = {WIDE: 24, NARROW: 16}
_MEAN_SUBTRACTED_DIMS = 12
_CALIBRATION_TRIALS = 2000  # segments
_CAUTIOUS_SCALE = 0.15  # for each standard deviation of a chance cosine, if nothing can be held out
_FAMILIAR_SHARE = 0.97  # of held-out training audio
_ANY_COLOURING = 1e9
_STRANGER_SHARE = 4  # one speaker in so many is left out at a time
_STRANGER_TAIL = 0.95  # the quantile of strangers' matches that becomes 1


def train_default(
    features: Features, by: tuple[str, ...], settings: Mapping[str, Any], jobs: int | None
) -> DefaultCascade:
    """`by` ends with the speaker."""
    if EMOTION not in by:
        features = replace(features, utterances=features.utterances.without([EMOTION]))
    if len(set(features.utterances[SPEAKER])) < 2:
        raise DataError(
            f"{features.source} has one speaker. A voice is known by how it differs from others, so give two or more."
        )
    table, segments = features.utterances, TrainingSegments.of(features)
    emotions = table.groups([EMOTION])[0] if EMOTION in by else None
    options, bases = list_options(table, by, emotions), _bases(features.stream())
    if NARROW in bases and len(set(segments.table[SPEAKER][segments.recorded_wide])) < 2:
        del bases[WIDE]
    bands, impostors, rivals = {}, np.empty(0), 0
    for name, basis in bases.items():
        log.info("the %s band", name)
        trainer = _BandTrainer(name, basis, by, emotions, settings, jobs)
        heard = segments_for(name, segments, NARROW in bases)
        embedder = trainer.embedder(heard)
        calibration = trainer.calibrate(embedder, heard)
        matches, matched_against = trainer.try_strangers(heard)
        if len(matches):
            median, tail = np.quantile(matches, [0.5, _STRANGER_TAIL]).tolist()
            tail = max(tail, median + 1e-6)
            calibration = calibration._replace(stranger_median=median, stranger_tail=tail)
            if not rivals:
                impostors, rivals = np.sort(matches - median) / (tail - median), matched_against
        bands[name] = Band.train(embedder, heard, by, options, calibration, jobs)
    copies = round(table.is_copy.sum() / (~table.is_copy).sum())
    return DefaultCascade(
        settings={**settings, "copies": copies},
        impostors=impostors,
        rivals=rivals,
        front_end=features.stream().front_end,
        stages=by,
        choices=options,
        counts=count_by_option(table, by, options),
        bands=bands,
        heard_narrow=bool(is_narrow(table).any()),
    )


def _bases(stream: Stream) -> dict[str, np.ndarray]:
    """For each band, the (F, D) matrix that makes its cepstra. Only a filter bank has a narrow band."""
    front_end, whole = stream.front_end, np.eye(stream.dims, dtype=np.float32)
    if not front_end.kind.startswith("FBANK"):
        return {WIDE: whole}
    whole[: front_end.filters, : front_end.filters] = _dct(front_end.filters)
    hertz = mel.centres(front_end)
    filters = np.flatnonzero((hertz >= _TELEPHONE_BAND[0]) & (hertz <= _TELEPHONE_BAND[1]))
    if not front_end.preparation or len(filters) < _FEWEST_FILTERS:
        return {WIDE: whole}
    telephone = np.zeros((stream.dims, len(filters)), np.float32)
    telephone[filters] = _dct(len(filters))
    return {WIDE: whole, NARROW: telephone}


def _dct(size: int) -> np.ndarray:
    return np.sqrt(2 / size) * np.cos(np.pi * np.outer(np.arange(size) + 0.5, np.arange(size)) / size)


@dataclass(frozen=True, eq=False)
class _BandTrainer:
    name: str
    basis: np.ndarray
    by: tuple[str, ...]
    emotions: tuple[str, ...] | None
    settings: Mapping[str, Any]
    jobs: int | None

    def embedder(self, segments: TrainingSegments) -> Embedder:
        """One of its UBMs is sensitive to the channel, and the other is not."""
        gaussians = self.settings["mixtures"]
        half = max(1, gaussians // 2)
        envelopes = [
            Envelope(gaussians if self.name == WIDE else half, _ENVELOPE_DIMS[self.name], False),
            Envelope(half, _MEAN_SUBTRACTED_DIMS, True),
        ]
        return Embedder.train(self.basis, envelopes, segments, self.settings, self.jobs)

    def calibrate(self, embedder: Embedder, segments: TrainingSegments) -> Calibration:
        """On texts that a trial band has not heard. Nor has it heard the copies' telephones, since real ones differ."""
        held_out, seed = _held_out(segments), self.settings["seed"]
        telephoned = segments.recorded_wide & is_narrow(segments.table)
        tried = held_out & ~telephoned
        if self.name == NARROW and is_narrow(segments.table)[held_out].any():
            tried = held_out & is_narrow(segments.table)
        if not tried.any():
            return self._uncalibrated(embedder)
        kept, trials = (
            segments.take(~held_out & ~telephoned),
            segments.take(tried).sample(_CALIBRATION_TRIALS, seed),
        )
        options = list_options(segments.table, self.by, self.emotions)
        band = self._trial_band(embedder.with_projection(kept, seed, self.jobs), kept, options)
        cosines, emotions, colouring = self._activations(band, trials)
        variants = len(self.emotions) if self.emotions else 1
        speakers, felt = np.divmod(option_indices(trials.table, self.by, options), variants)
        of_the_speaker = emotions.reshape(len(trials), -1, variants)[np.arange(len(trials)), speakers]
        unit = math.sqrt(len(embedder.centre))  # which brings the scales into the range that is searched
        return Calibration(
            unit * fit_scale(unit * cosines, speakers, variants),
            unit * fit_scale(unit * of_the_speaker, felt),
            max(float(np.quantile(colouring, _FAMILIAR_SHARE)), 1e-6),
        )

    def try_strangers(self, segments: TrainingSegments) -> tuple[np.ndarray, int]:
        """The matches of speakers who are left out in turn, and how many others they were matched against.

        Everything is trained again without them, since a UBM of a few speakers fits those better than a stranger.
        """
        speakers, seed = segments.speakers, self.settings["seed"]
        total = speakers.max() + 1
        if total < FEWEST_SPEAKERS:
            return np.empty(0), 0
        size, matches = max(1, total // _STRANGER_SHARE), list[float]()
        order = np.random.default_rng(seed).permutation(total)
        for left_out in order[: total // size * size].reshape(-1, size):
            strangers = np.isin(speakers, left_out)
            kept = segments.take(~strangers)
            band = self._trial_band(
                self.embedder(kept), kept, list_options(kept.table, self.by, self.emotions)
            )
            trials = segments.take(strangers & ~segments.table.is_copy).sample(STRANGER_TRIALS // 2, seed)
            cosines = self._activations(band, trials).cosines
            matches.extend(band.matches(cosines)[np.arange(len(trials)), cosines.argmax(axis=1)])
            if len(matches) >= STRANGER_TRIALS * 0.9 and size >= FEWEST_SPEAKERS:
                break
        return np.array(matches), int(total - size)

    def _uncalibrated(self, embedder: Embedder) -> Calibration:
        scale = _CAUTIOUS_SCALE * math.sqrt(len(embedder.centre))
        return Calibration(scale, scale, _ANY_COLOURING)

    def _trial_band(self, embedder: Embedder, segments: TrainingSegments, options: Utterances) -> Band:
        return Band.train(embedder, segments, self.by, options, self._uncalibrated(embedder), self.jobs)

    def _activations(self, band: Band, trials: TrainingSegments) -> Activations:
        stream = trials.stream
        parts = map_with_progress(
            lambda rows: band.activations(stream.take(rows)), stream.shards(), self.jobs, "trying"
        )
        return Activations(*map(np.concatenate, zip(*parts, strict=True)))


def _held_out(segments: TrainingSegments) -> np.ndarray:
    """Every third of each speaker's texts; or else of the recordings; or else the middle of the only one."""
    held_out, speakers = np.zeros(len(segments), bool), segments.speakers
    texts, recordings = segments.table.get("text"), segments.table.source_ids
    for speaker in range(speakers.max() + 1):
        rows = np.flatnonzero(speakers == speaker)
        numbers = np.unique(texts[rows], return_inverse=True)[1]
        if not numbers.any():
            numbers = np.unique(recordings[rows], return_inverse=True)[1]
        if not numbers.any():
            numbers = (3 * segments.positions[rows]).astype(int)
        held_out[rows] = numbers % 3 == 1
    return held_out
