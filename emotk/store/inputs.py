"""What a user may name as data: audio files, folders, manifests and feature files."""

from collections.abc import Sequence

from emotk.features.table import Features
from emotk.store import formats
from emotk.store.files import Source
from emotk.store.manifest import AUDIO_SUFFIXES, audio_files, list_recordings, read_recordings, with_ids
from emotk.utterances import Utterances

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}


def gather(sources: Sequence[Source]) -> list[Utterances | Features]:
    """One manifest of all the audio, if there is any, and then each feature file."""
    features, tables = [], []
    for source in sources:
        suffix = source.path.suffix.lower()
        if source.path.is_dir():
            tables.append(list_recordings(audio_files(source.path), source.name))
        elif suffix not in AUDIO_SUFFIXES and (suffix in (".h5", ".hdf5") or source.is_hdf5):
            features.append(formats.read(source, "features"))
        elif suffix in _TABLE_SUFFIXES or (suffix not in AUDIO_SUFFIXES and b"\0" not in source.head()):
            tables.append(read_recordings(source))
        else:
            table = list_recordings([source.path], source.name)
            tables.append(table if source.path.name in source.name else table.assign(id=["stdin"]))
    return [with_ids(Utterances.concatenate(tables)), *features] if tables else features
