"""Choosing the model that training starts from."""

import logging
from collections.abc import Sequence
from typing import Any

from emotk import storage
from emotk.data.corpus import Corpus
from emotk.errors import UsageError, some
from emotk.formats.files import PathLike
from emotk.recogniser import Predictor
from emotk.spelling import class_key
from emotk.systems.pooled.model import Pooled

log = logging.getLogger(__name__)


def model_to_adapt(
    model: Predictor[Any] | PathLike,
    corpus: Corpus,
    encoder: PathLike | None,
    layer: int | Sequence[int] | None,
) -> Pooled[Any]:
    """The model, if its features agree with the options. `encoder` says where its encoder is now."""
    found = model if isinstance(model, Predictor) else storage.load_as(model, "model", "cascade")
    if not isinstance(found, Pooled):
        raise UsageError(
            f"{found.source} cannot be adapted: only the models of emo-train and the ready ones can."
        )
    if layer or corpus.reading.rate:
        raise UsageError(
            f"An adapted model keeps the features of {found.source}, so it takes no --layer or --rate."
        )
    norm = corpus.reading.norm
    if norm and not found.normalised_by:
        raise UsageError(f"{found.source} was trained on plain features, so adapt it without --norm.")
    if not norm and found.normalised_by not in ("", "utterance", "set"):
        log.info(
            "%s was trained with --norm %s; give plain input the same", found.source, found.normalised_by
        )
    return found.with_encoder(encoder) if encoder else found


def report_names(start: Pooled[Any], names: Sequence[str]) -> None:
    """Says what becomes of the start's classes or targets. One that is both dropped and new may be misspelt."""
    old, new = ({class_key(name) for name in side} for side in (start.labels, names))
    fates = {
        "kept": [name for name in names if class_key(name) in old],
        "dropped": [name for name in start.labels if class_key(name) not in new],
        "new": [name for name in names if class_key(name) not in old],
    }
    log.info(
        "from %s: %s",
        start.source,
        "; ".join(f"{fate} {some(found)}" for fate, found in fates.items() if found),
    )
    for name in fates["new"]:
        if namesakes := [
            dropped for dropped in fates["dropped"] if dropped[:3].casefold() == name[:3].casefold()
        ]:
            log.warning(
                "%s starts from nothing. If it is the %s of %s, add --map %s=%s.",
                *(name, namesakes[0], start.source, name, namesakes[0]),
            )
