"""Reading the file of a speaker recogniser."""

from typing import Any

import h5py
import numpy as np

from emotk import defaults
from emotk.formats import container
from emotk.systems.cascade.adapted import AdaptedCascade, AdaptedClasses, Background
from emotk.systems.cascade.default import read_default
from emotk.systems.cascade.model import SPEAKER, Cascade
from emotk.systems.cascade.paper import PaperCascade, Stage
from emotk.systems.gmm_hmm import layout as gmm_hmm
from emotk.systems.gmm_hmm.parts import read_ubm
from emotk.systems.model import read_model_fields
from emotk.utterances import Utterances

_SETTINGS = {"mixtures": int, "passes": int, "seed": int}
_PAPER_SETTINGS = _SETTINGS | {"states": int, "alpha": float}


def read(group: h5py.Group, source: str) -> Cascade:
    paper = container.text_attribute(group, "system", defaults.SYSTEMS) == PaperCascade.system
    types = _PAPER_SETTINGS if paper else _SETTINGS
    settings = container.facts_attribute(group, "settings", types)
    if types.keys() - settings.keys():
        raise ValueError("some of its settings are missing")
    fields: dict[str, Any] = {
        "settings": settings,
        "impostors": container.numbers(group, "impostors", None),
        "rivals": container.whole_attribute(group, "rivals", min(1, len(group["impostors"]))),
        "source": source,
    }
    if "bands" in group and not paper:
        return read_default(group, fields)
    stages = container.numbered(group, "stages")
    if SPEAKER not in container.names_attribute(stages[-1], "by"):
        raise ValueError("its last stage is not by speaker")
    if paper:
        return PaperCascade(**fields, stages=_read_paper_stages(stages, source))
    branch = stages[-1]["branches/0"]
    standardiser = container.read_standardiser(branch)
    background = Background(
        container.read_front_end(branch), standardiser, read_ubm(branch["adapted"], standardiser.dims)
    )
    shared, speakers = (_read_adapted(stage, background, source) for stage in stages)
    scale = read_model_fields(stages[-1], source)["scale"]
    return AdaptedCascade(
        **fields, background=background, shared=shared, speakers=speakers, calibration=scale
    )


def _read_paper_stages(groups: list[h5py.Group], source: str) -> tuple[Stage, ...]:
    stages, given = [], tuple[str, ...]()
    for group in groups:
        model = gmm_hmm.read(group, source)
        if model.by[: len(given)] != given:
            raise ValueError("its stages do not follow from one another")
        stages.append(Stage(model, _read_options(group, model.by, model.labels, source), given))
        given = model.by
    return tuple(stages)


def _read_adapted(group: h5py.Group, background: Background, source: str) -> AdaptedClasses:
    fields = read_model_fields(group, source)
    options = _read_options(group, fields["by"], fields["labels"], source)
    if tuple(options.ids) != fields["labels"]:
        raise ValueError("its options are out of order")
    shape = len(options), background.ubm.weights.size, background.ubm.dims
    shifts = container.numbers(group, "branches/0/adapted/shifts", *shape, dtype=np.float32)
    return AdaptedClasses(fields["by"], options, fields["counts"], shifts)


def _read_options(group: h5py.Group, by: tuple[str, ...], labels: tuple[str, ...], source: str) -> Utterances:
    options = container.read_utterances(group["options"], source)
    if set(options.ids) != set(labels) or any(column not in options for column in by):
        raise ValueError("its options do not fit its models")
    return options
