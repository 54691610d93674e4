"""From a corpus folder to a manifest."""

import os
from importlib import import_module
from pathlib import Path

from emotk import defaults
from emotk.data.corpora import epd, names
from emotk.errors import UsageError, some
from emotk.formats.files import PathLike, opened
from emotk.formats.folders import audio_files
from emotk.formats.manifest import with_ids
from emotk.formats.tables import read_table
from emotk.utterances import Utterances


def prepare(
    corpus: str, folder: PathLike, *, pattern: str | None = None, speakers: PathLike | None = None
) -> Utterances:
    """The manifest of a known corpus, or of files whose paths fit a pattern such as '{speaker}/{emotion}.wav'."""
    if corpus not in defaults.CORPORA:
        raise UsageError(f"There is no corpus {corpus!r}. The choices are: {some(defaults.CORPORA)}.")
    if (corpus == "pattern") != (pattern is not None):
        raise UsageError("The corpus 'pattern' needs --pattern, and no other takes it.")
    if (corpus == "epd") != (speakers is not None):
        raise UsageError(
            "The corpus 'epd' needs --speakers, a CSV of file, speaker and gender; no other takes it."
        )
    files, root = audio_files(folder), Path(os.path.abspath(folder))
    if pattern is not None:
        rows = names.by_pattern(files, root, pattern)
    elif speakers is not None:
        with opened(speakers) as source:
            rows = epd.rows(files, root, read_table(source, ["file", "speaker", "gender"]))
    else:
        rows = import_module(f"emotk.data.corpora.{corpus}").rows(files, root)
    return with_ids(Utterances.of_rows(rows, str(folder)))
