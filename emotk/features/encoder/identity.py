"""Which encoder a front end means: a digest of its weights, wherever they lie and however they are stored."""

import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path

from emotk.errors import DataError
from emotk.features.encoder import cache, hub
from emotk.features.encoder.checkpoint import Checkpoint, cannot_load
from emotk.features.frontend import DIGEST_LENGTH, FrontEnd

_digests: dict[str, str] = {}  # by the state of the files


def identified(front_end: FrontEnd) -> FrontEnd:
    """The front end with its encoder's revision and digest, which files then store."""
    checkpoint = checkpoint_of(front_end)
    return replace(front_end, revision=checkpoint.revision, digest=digest_of(checkpoint))


def checkpoint_of(front_end: FrontEnd) -> Checkpoint:
    """The front end's encoder, which must have its layers, and the weights that it was identified by."""
    checkpoint = _cached_with_digest(front_end) or hub.find(front_end.encoder, front_end.revision)
    if front_end.digest and front_end.digest != (found := digest_of(checkpoint)):
        raise DataError(
            f"The encoder {checkpoint.name} has other weights than those that the model was trained with: its "
            f"digest is {found[:12]}, not {front_end.digest[:12]}. Say where the original is with --encoder."
        )
    if (deepest := max(front_end.layers_among(checkpoint.depth))) > checkpoint.depth:
        raise cannot_load(checkpoint.name, f"it has {checkpoint.depth} layers, not {deepest}")
    return checkpoint


def _cached_with_digest(front_end: FrontEnd) -> Checkpoint | None:
    """Most commits on the hub leave the weights alone, so a cached one may save downloading the stored one."""
    if not (front_end.revision and front_end.digest):
        return None
    checkpoint = hub.cached(front_end.encoder, front_end.revision) or hub.cached(front_end.encoder)
    return checkpoint if checkpoint and digest_of(checkpoint) == front_end.digest else None


def digest_of(checkpoint: Checkpoint) -> str:
    """The weights are read once. The answer is then remembered until one of their files changes."""
    try:
        files = [(path, path.stat()) for path in checkpoint.files()]
    except OSError as error:
        raise cannot_load(checkpoint.name, f"{error.filename}: {error.strerror}") from None
    # No program can set the time of a file's last change of status, as copying tools set that of its contents.
    state = [
        (os.path.realpath(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for path, status in files
    ]
    key = hashlib.sha256(json.dumps(state).encode()).hexdigest()
    if key not in _digests:
        entry = cache.obtain(cache.root() / "digests", key, lambda: _digest(checkpoint).encode())
        _digests[key] = (entry.read_bytes() if isinstance(entry, Path) else entry).decode()
    return _digests[key]


def _digest(checkpoint: Checkpoint) -> str:
    """SHA-256 of the network's settings, and of each weight's name, shape and float32 values, in order of name."""
    digest = hashlib.sha256(json.dumps(checkpoint.settings).encode())
    for weight in sorted(checkpoint.places):
        values = checkpoint.tensor(weight)
        digest.update(json.dumps([weight, values.shape]).encode())
        digest.update(values.ravel().data)
    return digest.hexdigest()[:DIGEST_LENGTH]
