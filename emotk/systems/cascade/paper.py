"""Training the paper's stages: ergodic HMMs, some with suprasegmental HMMs on top."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk.errors import count
from emotk.features.table import Features
from emotk.systems.cascade.model import EMOTION, SPEAKER, Cascade, Stage
from emotk.systems.cascade.options import list_options
from emotk.systems.gmm_hmm.initialise import initialise
from emotk.systems.gmm_hmm.model import Model
from emotk.systems.gmm_hmm.reestimate import reestimate
from emotk.systems.gmm_hmm.sphmm import add_prosody

log = logging.getLogger(__name__)

POOLED = "(any)"  # the emotion of a speaker's pooled model


def train(
    features: Features, stages: Sequence[tuple[str, ...]], settings: Mapping[str, Any], jobs: int | None
) -> Cascade:
    """Emotion has SPHMMs. So has the speaker, unless an emotion stage came before. Gender has HMMs."""
    trained, by = [], tuple[str, ...]()
    for decided in stages:
        prosodic = EMOTION in decided or (SPEAKER in decided and EMOTION not in by)
        by += decided
        emotions = features.utterances.groups([EMOTION])[0] if EMOTION in by and SPEAKER in by else None
        trained.append(_stage(features, by, emotions, prosodic, settings, None, jobs))
    return Cascade("paper", tuple(trained), settings)


def speakers(cascade: Cascade, features: Features, jobs: int | None) -> Stage:
    """The last stage for some new speakers."""
    like = cascade.stages[-1].model
    emotions = cascade.names.get(EMOTION)
    return _stage(features, like.by, emotions, len(like.branches) > 1, cascade.settings, like, jobs)


def _stage(
    features: Features,
    by: tuple[str, ...],
    emotions: Sequence[str] | None,
    prosodic: bool,
    settings: Mapping[str, Any],
    like: Model | None,
    jobs: int | None,
) -> Stage:
    table = features.utterances
    options = list_options(table, by, emotions)
    if (missing := ~np.isin(options.ids, list(set(table.keys(by))))).any():
        again = np.flatnonzero(np.isin(table[SPEAKER], list(set(options[SPEAKER][missing]))))
        features = features.take(np.concatenate([np.arange(len(table)), again]))
        features = replace(
            features, utterances=features.utterances.assign(emotion=[*table[EMOTION], *[POOLED] * len(again)])
        )
        options = options.assign(
            id=options.assign(emotion=np.where(missing, POOLED, options[EMOTION])).keys(by)
        )
    features = features.take(np.argsort(features.utterances.groups(by)[1], kind="stable"))  # for long blocks
    log.info("%s by %s", count(len(set(options.ids)), "SPHMM" if prosodic else "HMM"), ", ".join(by))
    training = {"mixtures": settings["mixtures"], "passes": settings["passes"], "jobs": jobs}
    start = initialise(
        features,
        by=by,
        states=settings["states"],
        topology="ergodic",
        background="none",
        standardiser=like.branches[0].standardiser if like else None,
        seed=settings["seed"],
        jobs=jobs,
    )
    model = reestimate(start, features, **training)
    if prosodic:
        scale = like.branches[1].standardiser if like else None
        states = -(-settings["states"] // 3)
        model = add_prosody(
            model, features, alpha=settings["alpha"], states=states, standardiser=scale, **training
        )
    return Stage(model, options)
