"""What a user may name as data: audio files, folders, manifests, features, and other tools' files."""

import os
from collections.abc import Sequence
from dataclasses import replace

from emotk import defaults
from emotk.errors import DataError
from emotk.features.table import Features
from emotk.formats import container
from emotk.formats import features as feature_files
from emotk.formats.files import PathLike, Source
from emotk.formats.folders import AUDIO_SUFFIXES, audio_files
from emotk.formats.forms import TABLE_SUFFIXES, foreign_form
from emotk.formats.kinds import HDF5, check_stored_kind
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
    as_corpora: bool = False,
) -> list[Utterances | Features]:
    """One manifest of all the audio, if there is any, and then each set of features.

    With `as_corpora`, each manifest stays apart, for `Corpus.joined`.
    `script`, `mlf` and `config` are HTK's -S, -I and -C. The MLF's labels go into `column`.
    """
    forms = [(source, foreign_form(source)) for source in sources]
    if script:
        forms.append((script, "script"))
    found = [(source, _read_native(source)) for source, form in forms if not form]
    found += _read_foreign([(source, form) for source, form in forms if form], features_only)
    tables = [(source, part) for source, part in found if isinstance(part, Utterances)]
    corpora = []
    if tables:
        corpora = _corpora(tables) if as_corpora else [Utterances.pool([table for _, table in tables])]
    parts: list[Utterances | Features] = [with_ids(table) for table in corpora]
    parts += [part for _, part in found if isinstance(part, Features)]
    if config or mlf:
        from emotk.data import foreign

        if config:
            parts = [foreign.configured(part, config) for part in parts]
        if mlf:
            parts = [foreign.labelled(part, mlf, column) for part in parts]
    return parts


def _corpora(tables: Sequence[tuple[Source, Utterances]]) -> list[Utterances]:
    """Each manifest is a corpus. Audio files, folders of them and TextGrids make one more, named for their folder."""
    manifests, loose = [], []
    for source, table in tables:
        is_recording = list(table["path"]) == [os.path.abspath(source.path)]
        form = foreign_form(source)
        if is_recording or form in ("textgrid", "rttm") or (source.path.is_dir() and not form):
            loose.append(table)
        else:
            manifests.append(table)
    if not loose:
        return manifests
    audio = Utterances.pool(loose)
    if manifests and len(loose) > 1:
        audio = replace(audio, source=os.path.commonpath(list(audio["path"])))
    return [*manifests, audio]


def _read_native(source: Source) -> Utterances | Features:
    suffix = source.path.suffix.lower()
    if source.path.is_dir():
        return list_recordings(audio_files(source.path), source.name)
    if suffix not in AUDIO_SUFFIXES and (suffix in HDF5.suffixes or source.is_hdf5):
        return _read_features(source)
    may_be_table = suffix in TABLE_SUFFIXES or (suffix not in AUDIO_SUFFIXES and b"\0" not in source.head())
    if may_be_table and not is_audio(source.path):
        return read_recordings(source)
    table = list_recordings([source.path], source.name)
    piped = source.path.name not in source.name
    return table.assign(id=["stdin"]) if piped else table


def _read_features(source: Source) -> Features:
    if not source.head() or not source.is_hdf5:
        raise DataError(f"{source.name} does not hold features. Make them with emo-featx.")
    file = container.open_stamped(source)
    check_stored_kind(source.name, container.text_attribute(file, "kind"), ["features"])
    with container.blamed_on(source.name):
        return feature_files.read(file, source.name)


def _read_foreign(
    forms: list[tuple[Source, str]], features_only: bool
) -> list[tuple[Source, Utterances | Features]]:
    """HTK's parameter files make one set of features together. Everything else stands alone."""
    if not forms:
        return []
    from emotk.data import foreign
    from emotk.formats.scripts import Entry

    if models := [source.name for source, form in forms if form == "mmf"]:
        raise DataError(f"{models[0]} holds a model, not data.")
    found = [
        (source, foreign.read(source, form, features_only)) for source, form in forms if form != "parameters"
    ]
    if files := [source for source, form in forms if form == "parameters"]:
        name = files[0].name if len(files) == 1 else "the parameter files"
        entries = [Entry("", str(file.path.absolute())) for file in files]
        found.append((files[0], foreign.read_listed(entries, name)))
    return found
