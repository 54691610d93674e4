"""Scoring any input shard by shard, with a row for every utterance. Decoding and identification share it."""

import logging
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from emotk.compute.progress import progress
from emotk.compute.shards import map_shards
from emotk.data.extract import name_streams
from emotk.data.normalise import normalised_by
from emotk.data.recordings import Audio, Data, Extraction, account_for, resolve, resolve_one, table_of
from emotk.errors import DataError, count
from emotk.evaluation.scores import OK, UNKNOWN, UNREADABLE, Scores
from emotk.features.frontend import USER, FrontEnd
from emotk.features.table import Features, spooled
from emotk.formats.sound import Unreadable
from emotk.utterances import NOBODY, STATUS, Utterances

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scoring:
    source: str  # what messages call the recogniser
    front_ends: Sequence[FrontEnd]
    score: Callable[[Features], Scores]  # of one shard
    unscored: Callable[[Utterances, np.ndarray], Scores]  # rows without a decision, given their statuses
    jobs: int | None
    norm: str | None = None
    quiet: bool = False
    device: str = "auto"

    def of_inputs(self, data: Data | Sequence[Data], channel: int | str | None, skip_bad: bool) -> Scores:
        """It names the utterances that got no decision."""
        tables = [
            self.of_features(item) if isinstance(item, Features) else self._of_audio(item, channel, skip_bad)
            for item in ([resolve_one(data)] if self.norm else resolve(data))
        ]
        scores = Scores.concatenate(tables)
        for status in sorted(set(scores.status) - {OK, UNKNOWN}) if not self.quiet else ():
            names = dict.fromkeys(scores.utterances.ids[scores.status == status])
            log.warning(
                "No decision on %s (%s): %s", count(len(names), "utterance"), status, ", ".join(names)
            )
        return scores

    def of_features(self, features: Features) -> Scores:
        features = normalised_by(features, self.norm, self.jobs)
        shards = features.shards()
        tables = map_shards(lambda rows: self.score(features.take(rows)), shards, self.jobs)
        return self._with_skipped(list(progress(tables, len(shards), "decoding")), features.skipped)

    def _of_audio(self, audio: Audio, channel: int | str | None, skip_bad: bool) -> Scores:
        def work(features: Features) -> tuple[list[Scores], Utterances]:
            return [self.score(features)] if len(features) else [], features.skipped

        extraction = replace(extraction_for(self.source, self.front_ends, audio, channel), device=self.device)
        if self.norm:  # no utterance can be scored before all have been heard
            features = spooled(extraction.map(copy, "extracting", self.jobs))
            shards = [
                (
                    [self.of_features(replace(features, skipped=NOBODY))] if len(features) else [],
                    features.skipped,
                )
            ]
        else:
            shards = list(extraction.map(work, "decoding", self.jobs))
        skipped, table = Utterances.concatenate([skipped for _, skipped in shards]), table_of(audio)
        account_for(skipped.take(skipped[STATUS] == UNREADABLE), len(table), skip_bad)
        return in_order(
            self._with_skipped([own for tables, _ in shards for own in tables], skipped), table.ids
        )

    def _with_skipped(self, tables: list[Scores], skipped: Utterances) -> Scores:
        return Scores.concatenate([*tables, self.unscored(skipped, skipped.get(STATUS))])


def in_order(scores: Scores, ids: np.ndarray) -> Scores:
    """In the order of the input's ids, of which one may have become a row for each channel."""
    place = {name: row for row, name in enumerate(ids)}
    places = [place[name if name in place else name.rpartition("_ch")[0]] for name in scores.utterances.ids]
    return scores.take(np.argsort(places, kind="stable"))


def extraction_for(
    source: str, front_ends: Sequence[FrontEnd], audio: Audio, channel: int | str | None
) -> Extraction:
    """Of the features that a trained recogniser reads."""
    if any(front_end.kind == USER for front_end in front_ends):
        raise DataError(f"{source} was trained on features from elsewhere, so it cannot read audio.")
    needed = max(front_end.rate for front_end in front_ends)

    def check_rate(name: str, rate: int) -> None:
        if rate < needed:
            raise Unreadable(f"it is at {rate} Hz and the model at {needed} Hz; train with --rate {rate}")

    return Extraction(audio, name_streams(front_ends), str(channel or ""), check_rate)
