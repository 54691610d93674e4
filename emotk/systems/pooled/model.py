"""The pooled model: embedders under a head."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

import h5py
import numpy as np

from emotk.compute.shards import Joined
from emotk.data.streams import describe_stream, find_stream
from emotk.errors import count, some
from emotk.evaluation.answers import Table
from emotk.evaluation.panel import Panel
from emotk.evaluation.scores import Scores
from emotk.features.frontend import FrontEnd, name_streams
from emotk.features.moments import Standardiser
from emotk.features.normalisation import standardised
from emotk.features.table import Features
from emotk.features.windowing import Windowing
from emotk.formats import container
from emotk.recogniser import Facts, Predictor
from emotk.systems.model import Model
from emotk.systems.pooled.confidence import Confidence, Cues, is_unfamiliar
from emotk.systems.pooled.embedders import Embedder
from emotk.systems.pooled.fingerprints import NOTHING_HEARD
from emotk.systems.pooled.head import Head
from emotk.systems.pooled.windows import divided, joined
from emotk.utterances import NARROW_BAND, NOVELTY, SPEECH_SNR, Utterances

SECONDS = "SECONDS"  # the condensed stream that holds each utterance's duration


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pooled(Predictor[Table]):
    """Embedders under a head, whether its outputs stand for classes or for numbers."""

    embedders: tuple[Embedder, ...]
    head: Head
    confidence: Confidence | None = None  # files of format 1 have none, and trust every utterance alike
    heard: np.ndarray = field(default_factory=NOTHING_HEARD.copy)  # fingerprints of its training utterances
    windowing: Windowing | None = None  # files of format 1 have none, and pool speech of any length
    panel: Panel | None = None  # the columns of the raters whose judgements it learnt, if there were several

    if TYPE_CHECKING:

        @property
        def labels(self) -> tuple[str, ...]:
            """The names of the head's outputs, which each kind of pooled model provides."""

    @property
    def _standardisers(self) -> dict[FrontEnd, Standardiser]:
        return {embedder.front_end: embedder.standardiser for embedder in self.embedders}

    @property
    def front_ends(self) -> list[FrontEnd]:
        return list(self._standardisers)

    @property
    def normalised_by(self) -> str:
        return self.embedders[0].standardiser.by

    def select_streams(self, features: Features) -> Features:
        streams = {
            name: find_stream(features, front_end, self._standardisers[front_end], self.source)
            for name, front_end in name_streams(self.front_ends).items()
        }
        return replace(features, streams=streams)

    def condense(self, batch: Features) -> Features:
        return condense(self.embedders, divided(batch, self.windowing) if self.windowing else batch)

    def head_outputs(self, batch: Features) -> tuple[Utterances, np.ndarray, Cues | None]:
        """The batch's rows with their novelty, the head's (U, outputs), and what says how far to trust those."""
        z = self.head.scaling.apply(embed(self.embedders, batch))
        utterances, outputs = batch.utterances, self.head.outputs(z)
        if not (self.confidence and self.head.subspace):
            return utterances, outputs, None
        residuals = self.head.subspace.residuals(z)
        cues = Cues(durations(batch), utterances.numbers(SPEECH_SNR), residuals, narrow_band(utterances))
        novelties = [f"{novelty:z.1f}" for novelty in self.confidence.novelty(cues)]
        return utterances.assign(**{NOVELTY: novelties}), outputs, cues

    def remarks(self, scores: Table) -> Iterator[str]:
        if not self.confidence:
            return
        decided = scores.utterances.take(scores.ok)
        unheard = narrow_band(decided) & (not self.confidence.knows_narrow_band)
        if unheard.any():
            yield (
                f"{unheard.sum():,} of {count(len(decided), 'utterance')} had a narrow band, as from a telephone, "
                f"which {self.source} never heard in training. Expect many errors there. "
                "Train it with augmentation, or on such audio."
            )
        if is_unfamiliar(decided.numbers(NOVELTY)[~unheard]):
            yield (
                f"This audio is unlike the training data of {self.source}. Expect more errors; the answers "
                "are less confident for it.\nTo adapt the model, label a few clips of each class and give them to "
                "emo-train --from."
            )

    def describe_parts(self) -> Facts:
        for front_end, standardiser in self._standardisers.items():
            yield from describe_stream(front_end, standardiser)
            for embedder in self.embedders:
                if embedder.front_end == front_end:
                    size = count(len(embedder.importances), "value")
                    yield "  pooling", f"{embedder.name}, version {embedder.version}, {size}"
        layer = f"a linear layer on {count(len(self.head.scaling.centre), 'value')}"
        if subspace := self.head.subspace:
            layer += (
                f" and the products of their {count(subspace.components.shape[1], 'principal component')}"
            )
        yield "head", layer
        if self.windowing:
            longest, window = self.windowing.longest_whole, self.windowing.window
            yield "long speech", f"over {longest:.1f} s, it is judged in windows of about {window:.1f} s"
        if self.panel:
            yield "learnt from", f"{'raters' if self.panel.raters else 'votes'}: {some(self.panel.columns)}"
        if self.confidence:
            yield (
                "narrow-band audio",
                "heard in training" if self.confidence.knows_narrow_band else "never heard",
            )

    def write_parts(self, group: h5py.Group) -> None:
        container.require_version(group, 2)
        for number, embedder in enumerate(self.embedders):
            place = group.create_group(f"embedders/{number}")
            place.attrs.update(pooling=embedder.name, version=embedder.version)
            container.write_front_end(place, embedder.front_end)
            container.write_standardiser(place, embedder.standardiser)
            embedder.write(place)
        self.head.write(group.create_group("head"))
        group["heard"] = self.heard
        if self.windowing:
            group.create_group("windowing").attrs.update(asdict(self.windowing))
        if self.confidence:
            group.create_group("confidence").attrs.update(asdict(self.confidence))
        if self.panel:
            group.attrs.update(raters=json.dumps(self.panel.raters), votes=json.dumps(self.panel.votes))
            if self.panel.label_map:
                group.attrs["renamed"] = json.dumps(self.panel.label_map.new_names)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PooledModel(Pooled[Scores], Model):
    """The activations are the head's outputs times their trust, normalised like log-probabilities."""

    system: ClassVar[str] = "pooled"

    centres_groups: bool = False

    def score(self, batch: Features) -> Scores:
        utterances, outputs, cues = self.head_outputs(batch)
        if self.confidence and cues:
            outputs *= self.confidence.trust(cues)
        activations = outputs - np.logaddexp.reduce(outputs, axis=1, keepdims=True)
        return joined(self.scores_of(utterances, activations).rescaled(self.scale))

    def with_references(self, table: Utterances) -> Utterances:
        panel = self.panel and self.panel.within(table)
        return panel.with_majority(table, self.by[0]) if panel else table

    def undecided(self, utterances: Utterances, status: np.ndarray) -> Scores:
        return replace(super().undecided(utterances, status), valid_uar=self.facts.get("valid_uar", np.nan))

    def write(self, group: h5py.Group) -> None:
        super().write(group)
        group.attrs["centres_groups"] = self.centres_groups
        self.write_parts(group)


def condense(embedders: Sequence[Embedder], batch: Features) -> Features:
    """From a stream for each of the embedders' front ends, in their order, to a stream for each embedder.

    The stream SECONDS follows them.
    """
    front_ends = dict.fromkeys(embedder.front_end for embedder in embedders)
    inputs, streams = dict(zip(front_ends, batch.streams.values(), strict=True)), {}
    for number, embedder in enumerate(embedders):
        stream = inputs[embedder.front_end]
        streams[str(number)] = stream.with_frames(
            embedder.condense(standardised(stream, embedder.standardiser))
        )
    first = batch.stream()
    seconds = first.seconds.astype(np.float32)
    streams[SECONDS] = first.with_frames(Joined(seconds[:, None], np.arange(len(batch) + 1)))
    return replace(batch, streams=streams)


def durations(condensed: Features) -> np.ndarray:
    """(U,) in seconds."""
    return condensed.streams[SECONDS].joined().values[:, 0]


def narrow_band(utterances: Utterances) -> np.ndarray:
    """(U,) as preparation found."""
    return utterances.get(NARROW_BAND) == "yes"


def embed(embedders: Sequence[Embedder], condensed: Features) -> np.ndarray:
    """(U, V) all the embedders' vectors, side by side."""
    streams = (embedder.select(condensed.streams[str(number)]) for number, embedder in enumerate(embedders))
    return np.hstack(
        [embedder.embed(stream.joined()) for embedder, stream in zip(embedders, streams, strict=True)]
    )
