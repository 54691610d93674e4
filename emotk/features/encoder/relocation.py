"""Telling a model where its encoder is now."""

import logging
from dataclasses import fields, is_dataclass, replace
from os import PathLike
from typing import Any

from emotk.errors import DataError
from emotk.features.encoder.identity import identified
from emotk.features.frontend import FrontEnd

log = logging.getLogger(__name__)


def relocated(model: Any, encoder: str | PathLike[str]) -> Any:
    """The model with this name or folder for its encoder, which must have the weights that it was trained with."""
    stored = list(dict.fromkeys(front_end for front_end in model.front_ends if front_end.encoder))
    if not stored:
        raise DataError(f"{model.source} was trained without an encoder, so it has no use for {encoder}.")
    name = FrontEnd.of_encoder(encoder).encoder
    moved, refusals = {}, []
    for front_end in stored:  # a model of features may read several encoders, of which this is one
        revision = front_end.revision if name == front_end.encoder else ""
        try:
            moved[front_end] = identified(replace(front_end, encoder=name, revision=revision))
        except DataError as refusal:
            refusals.append(refusal)
    if not moved:
        raise refusals[0]
    if not all(front_end.digest for front_end in moved):
        log.warning("%s holds no digest of its encoder, so %s is taken on trust", model.source, name)
    return _with_front_ends(model, moved)


def _with_front_ends(thing: Any, moved: dict[FrontEnd, FrontEnd]) -> Any:
    """Models are frozen dataclasses, whose parts are dataclasses or tuples of them. Unchanged parts are shared."""
    if isinstance(thing, FrontEnd):
        return moved.get(thing, thing)
    if type(thing) in (tuple, list):
        parts = [_with_front_ends(part, moved) for part in thing]
        changed = any(new is not old for new, old in zip(parts, thing, strict=True))
        return type(thing)(parts) if changed else thing
    if is_dataclass(thing) and not isinstance(thing, type):
        before = {field.name: getattr(thing, field.name) for field in fields(thing) if field.init}
        after = {name: _with_front_ends(part, moved) for name, part in before.items()}
        changes = {name: part for name, part in after.items() if part is not before[name]}
        return replace(thing, **changes) if changes else thing
    return thing
