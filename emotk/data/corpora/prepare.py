"""From a corpus folder to a manifest."""

import os
from importlib import import_module
from pathlib import Path

from emotk import defaults
from emotk.data.corpora import epd, names
from emotk.errors import UsageError, file_errors, some
from emotk.formats.files import PathLike, opened
from emotk.formats.folders import audio_files
from emotk.formats.manifest import with_ids
from emotk.formats.tables import read_table
from emotk.utterances import Utterances


@file_errors()
def prepare(
    corpus: str,
    folder: PathLike,
    *,
    pattern: str | None = None,
    speakers: PathLike | Utterances | None = None,
) -> Utterances:
    """List the recordings of a corpus, with their labels.

    Parameters
    ----------
    corpus : {"emodb", "cremad", "ravdess", "aibo", "epd", "pattern"}
        The corpus, whose files are laid out as it is distributed; or "pattern" for any other.
    folder : path
        The corpus's folder.
    pattern : str, optional
        For "pattern", the path of a file below the folder, such as ``{speaker}/{emotion}_*.wav``. ``{name}`` is
        a label, ``{name:2}`` one of two characters, and ``*`` anything else.
    speakers : path or Utterances, optional
        For "epd", a table with the columns file, speaker and gender.

    Returns
    -------
    Utterances
        The manifest, with an id, an absolute path and the labels of each utterance.

    Raises
    ------
    DataError
        If the folder does not hold the corpus, or one of its label files cannot be read.
    UsageError
        If there is no such corpus, or `pattern` or `speakers` does not go with it.
    """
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
    elif isinstance(speakers, Utterances):
        rows = epd.rows(files, root, speakers)
    elif speakers is not None:
        with opened(speakers) as source:
            rows = epd.rows(files, root, read_table(source, ["file", "speaker", "gender"]))
    else:
        rows = import_module(f"emotk.data.corpora.{corpus}").rows(files, root)
    return with_ids(Utterances.of_rows(rows, str(folder)))
