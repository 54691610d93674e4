"""Which model and which data some predictions are of. A report is passed around, so it names no absolute path."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from emotk.evaluation.answers import Answers
from emotk.evaluation.folds import FOLD
from emotk.features.frontend import FrontEnd
from emotk.utterances import TESTED_DATA, TESTED_MODEL, Utterances

# What messages call things that have no name.
_NAMELESS = {
    "standard input",
    "the data",
    "the signals",
    "the arrays",
    "the model",
    "the cascade",
    "the recogniser",
}


@dataclass(frozen=True)
class Origin:
    """Each list is empty if the predictions do not say."""

    models: list[str] = field(default_factory=list)
    data: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # of the predictions themselves
    folds: int = 0  # 0 unless it was a cross-validation


def public_name(source: str) -> str:
    """A file's name as the user typed it, but without the folders of an absolute path. Blank if it is no name."""
    names = []
    for name in source.split(", "):
        if os.path.isabs(name) or name.startswith(("..", "~")):
            name = "" if name.startswith(("/dev/", "/proc/")) else os.path.basename(os.path.normpath(name))
        if name and name not in _NAMELESS:
            names.append(name)
    return ", ".join(names)


def without_folders(names: Sequence[str]) -> list[str]:
    """Ids or groups as a report shows them. Those that are absolute paths lose the folder that they all lie in."""
    folders = {os.path.dirname(name) for name in names if name.startswith("/")}
    if not folders:
        return list(names)
    shared = os.path.commonpath(list(folders))
    if shared == "/":  # such as /home/ada and /data, so that all their folders would show
        return [os.path.basename(name) if name.startswith("/") else name for name in names]
    return [os.path.relpath(name, shared) if name.startswith("/") else name for name in names]


def with_origin(table: Utterances, model: str, data: str) -> Utterances:
    """Every row with the names of its model and of its data, which `public_name` has made fit to show."""
    columns = {
        TESTED_MODEL: np.full(len(table), model, object),
        TESTED_DATA: np.full(len(table), data, object),
    }
    return Utterances({**table.columns, **columns}, table.source)


def predictions_with_origin(answers: Answers) -> Utterances:
    """As they are printed, and with the names of the model and the data even where printing leaves those out."""
    printed, table = answers.predictions(), answers.utterances
    origin = {name: table.get(name) for name in (TESTED_MODEL, TESTED_DATA)}
    return Utterances({**printed.columns, **origin}, printed.source)


def with_ensemble_origin(members: Sequence[Utterances]) -> Utterances:
    """The first member's rows, with the names of all the members' models."""
    first = members[0]
    if len(members) == 1:
        return first
    names = [table.get(TESTED_MODEL)[0] or public_name(table.source) or "another" for table in members]
    return with_origin(first, f"an ensemble of {'; '.join(names)}", first.get(TESTED_DATA)[0])


def model_title(source: str, system: str, front_ends: Sequence[FrontEnd]) -> str:
    """Such as "model.h5 (pooled, on VOICE and openai/whisper-small)". The source or the system may be blank."""
    features = dict.fromkeys(public_name(front_end.encoder or front_end.kind) for front_end in front_ends)
    details = ", ".join(filter(None, [system, f"on {' and '.join(features)}"]))
    return f"{name} ({details})" if (name := public_name(source)) else details


def origin_of(tables: Sequence[Utterances], model: str | None = None, data: str | None = None) -> Origin:
    """Of predictions that are pooled. Names that the user gives take the place of theirs."""

    def distinct(names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if name]

    def column(name: str) -> list[str]:
        return distinct(cell for table in tables for cell in dict.fromkeys(table.get(name)))

    corpora = distinct(public_name(name) for table in tables for name in dict.fromkeys(table.corpora()))
    files = distinct(public_name(table.source) for table in tables)
    models = [model] if model else column(TESTED_MODEL)
    sets = [data] if data else column(TESTED_DATA) or corpora
    return Origin(models, sets, files, folds=len(column(FOLD)))
