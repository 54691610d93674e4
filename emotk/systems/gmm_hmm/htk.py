"""A GMM-HMM to and from the files that HVite decodes with."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from emotk.features.frontend import USER, FrontEnd
from emotk.formats import container
from emotk.formats.files import PathLike, Source, read_text
from emotk.formats.htk.config import configured_front_end, write_config
from emotk.formats.htk.labels import BACKGROUNDS, quote
from emotk.formats.htk.parameters import htk_kind
from emotk.systems.gmm_hmm.mmf import mmf_text, read_mmf
from emotk.systems.gmm_hmm.model import HmmModel
from emotk.systems.model import Model

MODEL_NOTE = "emotk-model.json"  # beside an exported MMF, it keeps what an MMF has no room for
_START, _FORK, _JOIN, _END = _NULL_NODES = range(4)


def read_model(source: Source) -> HmmModel:
    """The model in an MMF. If emotk exported it, its front end and calibration come back too."""
    note = source.folder / MODEL_NOTE
    if not note.is_file():
        return replace(read_mmf(source.path, background=BACKGROUNDS), source=source.name)
    with container.blamed_on(str(note)):
        facts = json.loads(read_text(note))
        model = replace(read_mmf(source.path, background=facts["background"]), source=source.name)
        if sorted(facts["labels"]) != list(model.labels):
            return model
        branch = replace(model.branch, front_end=FrontEnd(**facts["front_end"]))
        model = replace(model, by=tuple(facts["by"]), scale=float(facts["scale"]), branches=(branch,))
        counts = np.array(facts["counts"], np.int64)[np.argsort(np.array(facts["labels"], object))]
        return model.with_hmms(replace(model.hmms, skip=float(facts["skip"])), counts=counts)


def configured(model: Model, config: PathLike) -> Model:
    """A model from HTK with the front end that HCopy's configuration describes. Others stay as they are."""
    if not isinstance(model, HmmModel) or model.branches[0].front_end.kind != USER:
        return model
    branch = model.branches[0]
    front_end = configured_front_end(config, model.source, branch.front_end.origin)
    return replace(model, branches=(replace(branch, front_end=front_end),))


def write_model(model: HmmModel, folder: Path) -> None:
    """Writes all that HVite needs, on the scale of the features that the model was trained on."""
    hmms, standardiser, front_end = model.gaussian_hmms, model.branch.standardiser, model.branch.front_end
    if standardiser.by:
        front_end = FrontEnd(USER, shift=front_end.period)
    else:
        hmms = replace(hmms, emission=hmms.emission.rescaled(standardiser.mean, standardiser.deviation))
    background = _background_name(model.labels) if hmms.background else None
    names = [*model.labels, background] if background else list(model.labels)
    facts = {
        "front_end": asdict(front_end),
        "by": model.by,
        "labels": model.labels,
        "counts": model.counts.tolist(),
        "scale": model.scale,
        "skip": hmms.skip,
        "background": background,
    }
    texts = {
        "hmms.mmf": mmf_text(hmms, names, htk_kind(front_end)),
        "models.list": "\n".join(map(quote, names)),
        "dictionary": "\n".join(f"{quote(name)} 1.0 {quote(name)}" for name in sorted(names)),
        "network.slf": _network(model.labels, background, skippable=hmms.skip > 0),
        MODEL_NOTE: json.dumps(facts),
    }
    for name, text in texts.items():
        (folder / name).write_text(text + "\n", encoding="utf-8")
    write_config(front_end, folder / "hcopy.cfg")


def _background_name(labels: tuple[str, ...]) -> str:
    name = "bg"
    while name in labels:
        name += "_"
    return name


def _network(labels: tuple[str, ...], background: str | None, *, skippable: bool) -> str:
    """HTK's lattice for one class, with a background before and after it."""
    words = ["!NULL" for _ in _NULL_NODES]
    arcs = []
    for label in labels:
        arcs += [(_FORK, len(words)), (len(words), _JOIN)]
        words.append(quote(label))
    for start, end in (_START, _FORK), (_JOIN, _END):
        if background:
            arcs += [(start, len(words)), (len(words), end)]
            words.append(quote(background))
        if skippable or not background:
            arcs.append((start, end))
    lines = ["VERSION=1.0", f"N={len(words)} L={len(arcs)}"]
    lines += [f"I={node} W={word}" for node, word in enumerate(words)]
    lines += [f"J={arc} S={start} E={end}" for arc, (start, end) in enumerate(arcs)]
    return "\n".join(lines)
