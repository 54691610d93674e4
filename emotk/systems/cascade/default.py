"""The default cascade. It hears each utterance in the widest band that it can, and sums over gender and emotion."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Final, NamedTuple, Self

import h5py
import numpy as np

from emotk.data.copies import Augmentation
from emotk.data.streams import require_stream
from emotk.errors import DataError, count
from emotk.evaluation.scores import OK, UNKNOWN, Scores
from emotk.features.frontend import FrontEnd
from emotk.features.table import Features, Stream
from emotk.formats import container
from emotk.recogniser import Facts
from emotk.systems.cascade.band import Band
from emotk.systems.cascade.band_layout import read_band, write_band
from emotk.systems.cascade.model import EMOTION, MATCH, SPEAKER, Cascade, Evidence
from emotk.systems.cascade.options import check_plain, count_by_speaker, list_options, option_indices
from emotk.systems.cascade.segments import TrainingSegments, is_narrow
from emotk.utterances import Utterances

WIDE: Final = "wide"
NARROW: Final = "narrow"
_VERSION = 1  # of how utterances are cut, embedded and scored
FAMILIAR = "familiar"  # the column that says whether an utterance sounds like the training data
_UNFAMILIAR_SHARE = 0.25  # of a run's utterances, before it is remarked on
_NARROW_HANDICAP = 1.25  # how much stranger the wide band must find an utterance, to give it up


class Hearing(NamedTuple):
    logits: np.ndarray  # (U, L)
    matches: np.ndarray  # (U, L)
    strangeness: np.ndarray  # (U,) up to 1 for familiar audio


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DefaultCascade(Cascade):
    system: ClassVar[str] = "default"
    strangers_need: ClassVar[str] = "four or more in training, not counting those enrolled since"

    front_end: FrontEnd
    stages: tuple[str, ...]  # the columns that make the options, of which the speaker is the last
    choices: Utterances  # the options; a speaker's are adjacent, one for each emotion
    counts: np.ndarray  # (L,) training utterances
    bands: Mapping[str, Band]  # one or both of WIDE and NARROW, in that order
    heard_narrow: bool  # whether any training audio or copy was narrow-band

    @property
    def options(self) -> Utterances:
        return self.choices

    @property
    def scale(self) -> float:
        """Its activations are logits already, since each band has a scale of its own."""
        return 1.0

    @property
    def class_counts(self) -> np.ndarray:
        return count_by_speaker(self.options, self.options.ids.tolist(), self.counts)

    @property
    def front_ends(self) -> list[FrontEnd]:
        return [self.front_end]

    @property
    def dims(self) -> int:
        return len(next(iter(self.bands.values())).embedder.basis)

    @property
    def augmentation(self) -> Augmentation:
        return Augmentation(self.settings["copies"], self.settings["seed"])

    def select_streams(self, features: Features) -> Features:
        stream = require_stream(features, self.front_end, self.source, self.dims)
        features = replace(features, streams={stream.front_end.kind: stream})
        check_plain(features)
        return features

    def score(self, batch: Features) -> Scores:
        evidence, familiar = self._judge(batch)
        table = batch.utterances.preceded_by({FAMILIAR: np.where(familiar, "yes", "no").astype(object)})
        return self._table(table, np.full(len(batch), OK, object), evidence)

    def undecided(self, utterances: Utterances, status: np.ndarray) -> Scores:
        return super().undecided(
            utterances.preceded_by({FAMILIAR: np.full(len(utterances), "", object)}), status
        )

    def evidence(self, batch: Features) -> Evidence:
        return self._judge(batch)[0]

    def _judge(self, batch: Features) -> tuple[Evidence, np.ndarray]:
        """The evidence, and whether each utterance is familiar."""
        codes = self.codes(self.options)
        allowed = self.allowed(batch.utterances, codes)
        self.check_allowed(batch.utterances, allowed)
        logits, matches, strangeness = self._hear(batch.stream(), is_narrow(batch.utterances))
        logits[~allowed] = -np.inf
        top = logits.max(axis=1, keepdims=True)
        odds = np.exp(logits - top) + allowed * np.finfo(float).tiny
        with np.errstate(divide="ignore"):  # what is forced leaves some values no odds
            evidence = {
                column: top + np.log(self.margin(column, odds, codes[column], np.add)) for column in codes
            }
        named = evidence[SPEAKER].argmax(axis=1)[:, None] == codes[SPEAKER]
        return evidence | {MATCH: np.where(named, matches, -np.inf).max(axis=1)}, strangeness <= 1

    def _hear(self, stream: Stream, narrow: np.ndarray) -> Hearing:
        """The narrow band scores what the wide one cannot.

        That is a telephone's audio, other audio that is strange only outside the narrow band, and the speakers who
        were enrolled by telephone.
        """
        if stream.dims != self.dims:
            raise DataError(
                f"{self.source} is damaged: its front end gives {stream.dims} dims, not {self.dims}."
            )
        size = len(stream), len(self.options)
        logits, matches, strangeness = (
            np.full(size, np.nan),
            np.full(size, np.nan),
            np.full(len(stream), np.inf),
        )
        if WIDE in self.bands and len(rows := np.flatnonzero(~narrow | (NARROW not in self.bands))):
            logits[rows], matches[rows], strangeness[rows] = self._hear_in(WIDE, stream.take(rows))
        if NARROW in self.bands and len(
            rows := np.flatnonzero(np.isnan(logits).any(axis=1) | (strangeness > 1))
        ):
            in_narrow = self._hear_in(NARROW, stream.take(rows))
            better = strangeness[rows] > np.maximum(1, _NARROW_HANDICAP * in_narrow.strangeness)
            wanted = better[:, None] | np.isnan(logits[rows])
            logits[rows] = np.where(wanted, in_narrow.logits, logits[rows])
            matches[rows] = np.where(wanted, in_narrow.matches, matches[rows])
            strangeness[rows[better]] = in_narrow.strangeness[better]
        if not self.heard_narrow:
            strangeness[narrow] = np.inf
        return Hearing(logits, matches, strangeness)

    def _hear_in(self, name: str, stream: Stream) -> Hearing:
        """The logits are NaN for the speakers that this band lacks."""
        band = self.bands[name]
        cosines, emotions, colouring = band.activations(stream)
        speaker_scale, emotion_scale, most_colouring, *_ = band.calibration
        logits = _joint_logits(speaker_scale * cosines, emotion_scale * emotions, len(self.labels))
        return Hearing(
            np.where(band.heard, logits, np.nan), band.matches(cosines), colouring / most_colouring
        )

    def remarks(self, scores: Scores) -> Iterator[str]:
        heard = scores.utterances.take((scores.status == OK) | (scores.status == UNKNOWN))
        unheard = is_narrow(heard) & (not self.heard_narrow)
        unfamiliar = heard.get(FAMILIAR) == "no"
        if unheard.any():
            yield (
                f"The audio of {unheard.sum()} of {count(len(heard), 'utterance')} is narrow-band, as from a "
                f"telephone, and {self.source} never heard any. Train it with --augment."
            )
        elif unfamiliar.sum() > _UNFAMILIAR_SHARE * len(heard):
            yield (
                f"The audio of {unfamiliar.sum()} of {count(len(heard), 'utterance')} is unlike what "
                f"{self.source} was trained on, so expect more errors. The column {FAMILIAR} says which."
            )

    def with_speakers(self, features: Features, jobs: int | None) -> Self:
        segments = TrainingSegments.of(features)
        options = list_options(features.utterances, self.stages, self.names.get(EMOTION))
        bands = {
            name: band.with_speakers(
                segments_for(name, segments, NARROW in self.bands), self.stages, options, self.options, jobs
            )
            for name, band in self.bands.items()
        }
        return replace(
            self,
            choices=Utterances.concatenate([self.options, options]),
            counts=np.concatenate([self.counts, count_by_option(features.utterances, self.stages, options)]),
            bands=bands,
        )

    def describe_stages(self) -> Facts:
        yield "features", self.front_end.describe(self.dims)
        yield "voices", f"{count(len(self.options), 'model')} by {', '.join(self.stages)}"
        for name, band in self.bands.items():
            speakers, embedder = len(set(self.options[SPEAKER][band.heard])), band.embedder
            gaussians = " and ".join(str(len(aligner.means)) for aligner in embedder.aligners)
            nuisance = count(len(embedder.nuisance), "nuisance direction")
            yield f"{name} band", f"{count(speakers, 'speaker')}; UBMs of {gaussians} Gaussians; {nuisance}"

    def write(self, group: h5py.Group) -> None:
        super().write(group)
        container.require_version(group, 2)
        group.attrs.update(by=json.dumps(self.stages), heard_narrow=self.heard_narrow, version=_VERSION)
        container.write_front_end(group, self.front_end)
        container.write_utterances(group, "options", self.options)
        group["counts"] = self.counts
        for name, band in self.bands.items():
            write_band(group.create_group(f"bands/{name}"), band)


def read_default(group: h5py.Group, fields: dict[str, Any]) -> DefaultCascade:
    """`fields` are those that every cascade has."""
    source = fields["source"]
    if (version := container.whole_attribute(group, "version")) != _VERSION:
        raise DataError(f"{source} is a cascade of version {version}, which this emotk lacks. Upgrade emotk.")
    if container.facts_attribute(group, "settings", {"copies": int}).get("copies", -1) < 0:
        raise ValueError("its number of copies is missing")
    by, options = container.names_attribute(group, "by"), container.read_utterances(group["options"], source)
    if by[-1] != SPEAKER or any(column not in options for column in by) or not _in_blocks(options):
        raise ValueError("its options do not fit its models")
    places = group["bands"]
    bands = {name: read_band(places[name], len(options)) for name in (WIDE, NARROW) if name in places}
    if not bands or not list(bands.values())[-1].heard.all():
        raise ValueError("some of its speakers have no model")
    return DefaultCascade(
        **fields,
        front_end=container.read_front_end(group),
        stages=by,
        choices=options,
        counts=container.numbers(group, "counts", len(options), dtype=np.int64),
        bands=bands,
        heard_narrow=container.flag_attribute(group, "heard_narrow"),
    )


def _in_blocks(options: Utterances) -> bool:
    """Whether each speaker has as many adjacent options as every other."""
    speakers = list(dict.fromkeys(options[SPEAKER]))
    return np.repeat(speakers, len(options) // len(speakers)).tolist() == options[SPEAKER].tolist()


def segments_for(band: str, segments: TrainingSegments, has_narrow_band: bool) -> TrainingSegments:
    """Those that a band learns from. Narrow-band recordings are left to the narrow band, if there is one."""
    return segments.take(segments.recorded_wide) if band == WIDE and has_narrow_band else segments


def count_by_option(table: Utterances, by: tuple[str, ...], options: Utterances) -> np.ndarray:
    return np.bincount(option_indices(table, by, options)[~table.is_copy], minlength=len(options))


def _joint_logits(voices: np.ndarray, emotions: np.ndarray, speakers: int) -> np.ndarray:
    """(U, L) the speaker's logit, which is summed over his or her voices, plus ln P(emotion | speaker)."""
    voices, emotions = voices.reshape(len(voices), speakers, -1), emotions.reshape(len(voices), speakers, -1)
    return (_log_sum_exp(voices) + emotions - _log_sum_exp(emotions)).reshape(len(voices), -1)


def _log_sum_exp(logits: np.ndarray) -> np.ndarray:
    top = logits.max(axis=2, keepdims=True)
    return top + np.log(np.exp(logits - top).sum(axis=2, keepdims=True))
