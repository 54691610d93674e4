"""Loading a command's inputs. Their histories are kept, to pass on to the output."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emotk import defaults
from emotk.errors import DataError

if TYPE_CHECKING:
    from emotk.formats.files import Source


def history() -> list[str]:
    """The commands that made the inputs loaded so far."""
    return list(click.get_current_context().meta.setdefault("history", {}))


def piped_paths() -> set[str]:
    """The temporary files that hold the inputs which came through pipes. They go when the command ends."""
    return click.get_current_context().meta.setdefault("piped paths", set())


def _open(name: str, *, may_be_model: bool = False) -> "Source":
    from emotk.formats import container, files

    context = click.get_current_context()
    if name == files.PIPE:
        if context.meta.get("piped"):
            raise click.UsageError("Only one input can come from standard input.")
        context.meta["piped"] = True
    source = context.with_resource(files.opened(name, may_be_model=may_be_model))
    if source.path != Path(name):
        piped_paths().add(str(source.path))
    if source.is_hdf5:
        context.meta.setdefault("history", {}).update(dict.fromkeys(container.read_history(source)))
    return source


def _htk(option: str) -> str | None:
    return click.get_current_context().meta.get(f"htk {option}")


def load(name: str, *kinds: str) -> Any:
    from emotk.storage import kind_of, read

    thing = read(_open(name, may_be_model="model" in kinds or not kinds), *kinds)
    if config := _htk("config"):
        from emotk.data import foreign
        from emotk.systems.gmm_hmm import htk

        return (htk if kind_of(thing) == "model" else foreign).configured(thing, config)
    return thing


def load_start(name: str | None) -> Any:
    """The model of --from, if there is one."""
    return None if name is None else load(name, "model", "cascade")


def load_data(
    names: Sequence[str], column: str = defaults.BY, *, alone: bool = False, **wishes: Any
) -> list[Any]:
    """Audio files, folders, manifests and features; and unless they stand `alone`, those that -S lists."""
    from emotk.data.inputs import gather

    script = None if alone else _htk("script")
    if not names and not script:
        raise click.UsageError("Name an input, or a script file with -S.")
    lists: dict[str, Any] = {"script": script and _open(script), "mlf": _htk("mlf"), "config": _htk("config")}
    return gather([_open(name) for name in names], column=column.lower(), **lists, **wishes)


def load_features(name: str | None, column: str) -> Any:
    from emotk.features.table import Features

    found, *more = load_data([name] if name else [], column, features_only=True)
    if more or not isinstance(found, Features):
        raise DataError(f"{found.source} is not one set of features. Make them with emo-featx.")
    return found


def load_any(names: Sequence[str], column: str, **wishes: Any) -> Any:
    """One file of any kind, or data from several."""
    if len(names) == 1 and not os.path.isdir(names[0]) and not (_htk("script") or _htk("mlf")):
        return load(names[0])
    found, *more = load_data(names, column, **wishes)
    if more:
        raise DataError("Convert recordings, or one set of features, at a time.")
    return found
