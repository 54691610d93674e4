"""Finding an encoder: in a folder, in the Hugging Face cache, or failing those on the hub."""

import logging
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from emotk.errors import DataError
from emotk.features.encoder.checkpoint import (
    CONFIG,
    PREPROCESSOR,
    WEIGHTS,
    Checkpoint,
    cannot_load,
    files_in_index,
    first_sentence,
)

log = logging.getLogger(__name__)

_NOT_OFFERED = 401, 403, 404  # HTTP statuses
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


def find(name: str, revision: str = "") -> Checkpoint:
    """A folder, or a model on the hub at this commit. The network is used only for what is not yet cached."""
    if os.path.isdir(name):
        return Checkpoint(name, Path(name))
    if os.path.exists(name):
        raise cannot_load(name, "it is a file. Name the folder that holds it")
    if not _HUB_NAME.fullmatch(name):
        raise cannot_load(name, "there is no such folder. If it has moved, say where with --encoder")
    return cached(name, revision) or _download(name, revision)


def cached(name: str, revision: str = "") -> Checkpoint | None:
    """The cache's layout is documented. Reading it here saves importing an HTTP client on every run."""
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, "--".join(["models", *name.split("/")]))
    with suppress(OSError, DataError):
        revision = revision or (repository / "refs" / "main").read_text().strip()
        checkpoint = Checkpoint(name, repository / "snapshots" / revision, revision)
        if all(path.is_file() for path in checkpoint.files()):
            return checkpoint
    return None


def _download(name: str, revision: str) -> Checkpoint:
    # Where the stored commit has gone, as on a mirror, the latest may have the same weights. The digest will tell.
    commit = _commit(name, revision) or (revision and _commit(name, ""))
    if not commit:
        raise cannot_load(name, "there is no such folder, and the hub offers no such model. Check its name")
    # Asking for the latest commit as such lets the cache record which it is.
    config = _fetch(name, CONFIG, revision if commit == revision else "")
    if not config:
        raise cannot_load(name, f"it has no {CONFIG}")
    checkpoint = Checkpoint(name, config.parent, config.parent.name)
    if not checkpoint.is_whisper and not _fetch(name, PREPROCESSOR, checkpoint.revision):
        raise cannot_load(name, f"it has no {PREPROCESSOR}")
    log.info("downloading %s, which is needed only once", name)
    for file in WEIGHTS:
        if path := _fetch(name, file, checkpoint.revision):
            for shard in files_in_index(name, path) if path.suffix == ".json" else ():
                _fetch(name, shard, checkpoint.revision)
            return checkpoint
    raise cannot_load(name, f"it has no {WEIGHTS[0]}")


def _commit(name: str, revision: str) -> str | None:
    """None if the hub has no such thing. Without a network this fails at once, where a download would keep trying."""
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

    try:
        return get_hf_file_metadata(hf_hub_url(name, CONFIG, revision=revision or None)).commit_hash
    except errors.GatedRepoError:
        raise cannot_load(name, "it is gated. Accept its terms on the hub, and set HF_TOKEN") from None
    except errors.HFValidationError:
        return None
    except Exception as error:  # the HTTP client's errors differ between releases of the library
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in _NOT_OFFERED:
            return None
        raise cannot_load(
            name,
            f"it is not on this computer, and the hub cannot be reached ({first_sentence(error)}). "
            "Connect to the network once, or copy its folder here and give that to --encoder. "
            "The model ready-lite needs neither",
        ) from None


def _fetch(name: str, file: str, revision: str) -> Path | None:
    """None if the model has no such file."""
    from huggingface_hub import errors, hf_hub_download
    from tqdm import tqdm

    class NoBar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(disable=True)

    quiet = file.endswith(".json") or logging.getLogger("emotk").level > logging.INFO
    try:
        return Path(
            hf_hub_download(name, file, revision=revision or None, tqdm_class=NoBar if quiet else None)
        )
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:
        raise cannot_load(name, f"downloading {file} failed: {first_sentence(error)}") from None
