"""What a user may name as data: audio files, folders, manifests, features, and other tools' files."""

from collections.abc import Sequence
from typing import Any

from emotk import defaults
from emotk import storage as formats
from emotk.errors import DataError
from emotk.features.table import Features
from emotk.formats.files import PathLike, Source
from emotk.formats.folders import AUDIO_SUFFIXES, audio_files
from emotk.formats.manifest import list_recordings, read_recordings, with_ids
from emotk.formats.sound import is_audio
from emotk.utterances import Utterances


def gather(
    sources: Sequence[Source],
    *,
    script: Source | None = None,
    mlf: PathLike | None = None,
    config: PathLike | None = None,
    column: str = defaults.BY,
    features_only: bool = False,
) -> list[Any]:
    """One manifest of all the audio, if there is any, and then each set of features.

    `script`, `mlf` and `config` are HTK's -S, -I and -C. The MLF's labels go into `column`.
    """
    forms = [(source, formats.foreign_form(source)) for source in sources]
    found = [_own(source) for source, form in forms if not form]
    if script or mlf or config or len(found) < len(forms):
        from emotk.data import foreign
        from emotk.formats.scripts import Entry

        others = [(source, form) for source, form in forms if form not in ("", "parameters")]
        found += [
            foreign.read(*own, features_only) for own in [*others, *([(script, "script")] if script else [])]
        ]
        if files := [source for source, form in forms if form == "parameters"]:
            name = files[0].name if len(files) == 1 else "the parameter files"
            found.append(foreign.read_listed([Entry("", str(own.path.absolute())) for own in files], name))
    if wrong := [thing for thing in found if not isinstance(thing, Utterances | Features)]:
        raise DataError(f"{wrong[0].source} holds a model, not data.")
    tables = [thing for thing in found if isinstance(thing, Utterances)]
    found = [
        *([with_ids(Utterances.pool(tables))] if tables else []),
        *(f for f in found if isinstance(f, Features)),
    ]
    found = [foreign.configured(thing, config) for thing in found] if config else found
    return [foreign.labelled(thing, mlf, column) for thing in found] if mlf else found


def _own(source: Source) -> Any:
    suffix = source.path.suffix.lower()
    if source.path.is_dir():
        return list_recordings(audio_files(source.path), source.name)
    if suffix not in AUDIO_SUFFIXES and (suffix in (".h5", ".hdf5") or source.is_hdf5):
        return formats.read(source, "features")
    may_be_table = suffix in formats.TABLE_SUFFIXES or (
        suffix not in AUDIO_SUFFIXES and b"\0" not in source.head()
    )
    if may_be_table and not is_audio(source.path):
        return read_recordings(source)
    table = list_recordings([source.path], source.name)
    return table if source.path.name in source.name else table.assign(id=["stdin"])
