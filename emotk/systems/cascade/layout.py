"""Cascade files: a model and its options for each stage."""

import json

import h5py

from emotk import defaults
from emotk.formats import container
from emotk.systems.cascade.model import SPEAKER, Cascade, Stage
from emotk.systems.gmm_hmm import layout as model


def write(file: h5py.Group, cascade: Cascade) -> None:
    file.attrs.update(system=cascade.system, settings=json.dumps(cascade.settings), rivals=cascade.rivals)
    file["impostors"] = cascade.impostors
    for number, stage in enumerate(cascade.stages):
        model.write(group := file.create_group(f"stages/{number}"), stage.model)
        container.write_utterances(group, "options", stage.options)


def read(file: h5py.Group, source: str) -> Cascade:
    groups = [file[f"stages/{number}"] for number in range(max(1, len(file["stages"])))]
    stages = tuple(
        Stage(model.read(g, source), container.read_utterances(g["options"], source)) for g in groups
    )
    if file.attrs["system"] not in defaults.SYSTEMS or SPEAKER not in stages[-1].model.by:
        raise ValueError("it is no known system")
    for stage in stages:
        if set(stage.options.ids) != set(stage.model.labels) or not all(
            c in stage.options for c in stage.model.by
        ):
            raise ValueError("its options do not fit its models")
    settings, impostors = json.loads(file.attrs["settings"]), container.numbers(file, "impostors", None)
    return Cascade(file.attrs["system"], stages, settings, impostors, int(file.attrs["rivals"]), source)
