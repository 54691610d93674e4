"""Reading the file of a pooled model."""

from typing import Any

import h5py
import numpy as np

from emotk.errors import DataError
from emotk.evaluation.panel import Panel
from emotk.features.windowing import Windowing
from emotk.formats import container
from emotk.label_map import LabelMap
from emotk.systems.model import read_model_fields
from emotk.systems.pooled.catalogue import EMBEDDERS
from emotk.systems.pooled.confidence import Confidence
from emotk.systems.pooled.embedders import Embedder, EncoderStatistics, Functionals, Supervector
from emotk.systems.pooled.fingerprints import NOTHING_HEARD
from emotk.systems.pooled.head import Head, Scaling, Subspace
from emotk.systems.pooled.model import PooledModel
from emotk.systems.pooled.rating_model import RatingModel, read_rating_fields

_LEAST_WINDOW = 1e-6  # s


def read(group: h5py.Group, source: str) -> PooledModel | RatingModel:
    if "scales" in group:
        fields = read_rating_fields(group, source)
        parts = _read_parts(group, source, len(fields["by"]))
        if not parts["confidence"]:
            raise ValueError("its head has no components")
        return RatingModel(**fields, **parts)
    fields = read_model_fields(group, source)
    if "centres_groups" in group.attrs:
        fields["centres_groups"] = container.flag_attribute(group, "centres_groups")
    return PooledModel(**fields, **_read_parts(group, source, len(fields["labels"])))


def _read_parts(group: h5py.Group, source: str, outputs: int) -> dict[str, Any]:
    """The arguments of `Pooled`."""
    if "branches" in group:
        embedders, head = _read_format_1(group, outputs)
    else:
        embedders = [_read_embedder(place, source) for place in container.numbered(group, "embedders")]
        head = _read_head(group["head"], embedders, outputs)
    confidence = _read_confidence(group["confidence"]) if head.subspace else None
    panel = _read_panel(group) if "raters" in group.attrs else None
    windowing = _read_windowing(group["windowing"]) if "windowing" in group else None
    heard = container.numbers(group, "heard", None, dtype=np.int64) if "heard" in group else NOTHING_HEARD
    return {
        "embedders": tuple(embedders),
        "head": head,
        "heard": heard,
        "windowing": windowing,
        "confidence": confidence,
        "panel": panel,
    }


def _read_windowing(group: h5py.Group) -> Windowing:
    seconds = (container.number_attribute(group, name, _LEAST_WINDOW) for name in ("longest_whole", "window"))
    return Windowing(*seconds)


def _read_panel(group: h5py.Group) -> Panel:
    raters, votes = (container.names_attribute(group, name, allow_empty=True) for name in ("raters", "votes"))
    if bool(raters) == bool(votes):
        raise ValueError("it must name either raters or votes")
    if "renamed" not in group.attrs:
        return Panel(raters, votes)
    texts = dict.fromkeys(container.facts_attribute(group, "renamed"), str)
    return Panel(raters, votes, LabelMap(container.facts_attribute(group, "renamed", texts)))


def _read_embedder(group: h5py.Group, source: str) -> Embedder:
    name = container.text_attribute(group, "pooling")
    version = container.whole_attribute(group, "version")
    if (name, version) not in EMBEDDERS:
        raise DataError(
            f"{source} pools by {name}, version {version}, which this emotk lacks. Upgrade emotk."
        )
    front_end = container.read_front_end(group)
    standardiser = container.read_standardiser(group)
    embedder = EMBEDDERS[name, version](front_end, standardiser)
    if not embedder.suits_stream:
        raise ValueError(f"its pooling by {name} does not suit its features")
    return embedder.read(group)


def _read_head(group: h5py.Group, embedders: list[Embedder], outputs: int) -> Head:
    size = sum(len(embedder.importances) for embedder in embedders)
    centre = container.numbers(group, "centre", size)
    spread = container.positive(group, "spread", size)
    scaling = Scaling(centre.astype(np.float32), spread.astype(np.float32))
    subspace = None
    if "components" in group:
        gains = container.positive(group, "gains", size)
        components = container.numbers(group, "components", size, None)
        subspace = Subspace(gains.astype(np.float32), components.astype(np.float32))
        size += subspace.pairs
    weights = container.numbers(group, "weights", outputs, size)
    bias = container.numbers(group, "bias", outputs)
    return Head(scaling, weights, bias, subspace)


def _read_confidence(group: h5py.Group) -> Confidence:
    confidence = Confidence(
        longest=container.number_attribute(group, "longest"),
        duration_exponent=container.number_attribute(group, "duration_exponent", 0, 1),
        noise_slope=container.number_attribute(group, "noise_slope", 0, 1),
        usual_log_residual=container.number_attribute(group, "usual_log_residual"),
        residual_slope=container.number_attribute(group, "residual_slope"),
        residual_spread=container.number_attribute(group, "residual_spread"),
        knows_narrow_band=container.flag_attribute(group, "knows_narrow_band"),
    )
    if min(confidence.longest, confidence.residual_spread) <= 0:
        raise ValueError("its confidence has a duration or a spread that is not positive")
    return confidence


def _read_format_1(group: h5py.Group, labels: int) -> tuple[list[Embedder], Head]:
    """There, each stream is a branch with its own share of the head, and the pooling is always version 1."""
    embedders, heads = list[Embedder](), []
    for branch in container.numbered(group, "branches"):
        stream = (container.read_front_end(branch), container.read_standardiser(branch))
        pooled = branch["pooled"]
        found: list[Embedder] = [EncoderStatistics(*stream)]
        if "universal" in pooled:
            found = [Functionals(*stream), Supervector(*stream).read(pooled, "universal")]
        embedders += found
        heads.append(_read_head(pooled, found, labels))
    centre = np.concatenate([head.scaling.centre for head in heads])
    spread = np.concatenate([head.scaling.spread for head in heads])
    weights = np.hstack([head.weights for head in heads])
    bias = np.sum([head.bias for head in heads], axis=0)
    return embedders, Head(Scaling(centre, spread), weights, bias)
