"""Labelling whole utterances."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from emotk import storage
from emotk.data.corpus import Corpus, Data, Reading
from emotk.data.recordings import with_chosen_channel
from emotk.data.screening import report_undecided
from emotk.errors import UsageError, some
from emotk.evaluation.calibration import calibrate, recalibrated
from emotk.evaluation.ratings import Ratings
from emotk.evaluation.results import uar_of
from emotk.formats.files import PathLike
from emotk.label_map import LabelMap, MapRequest
from emotk.recogniser import Predictor, Recogniser, score_corpus
from emotk.tasks.restrict import Classes, with_classes

Priors = str | Mapping[str, float]


def decode(
    model: Predictor[Any] | PathLike,
    data: Data,
    *,
    classes: Classes = None,
    map: MapRequest = None,
    valid: Data | None = None,
    priors: Priors = "equal",
    alpha: float | None = None,
    encoder: PathLike | None = None,
    norm: str | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    jobs: int | None = None,
) -> Any:
    """Label each utterance.

    Parameters
    ----------
    model
        Any recogniser, or its file.
    data
        Audio files, folders, manifests, `Signals` or features, or a list of those.
    classes
        Decide among these labels only, given as a list or as ``"anger,neutral"``. Their probabilities add up to one.
    map
        Labels of the data and of the model to rename or drop, as for `train`. `classes` takes the new names.
    valid
        Held-out labelled data. It calibrates the probabilities, and its scores are kept in the result's ``valid``.
    priors
        ``"equal"``, ``"train"`` for the classes' shares in training, or a weight for each label.
    alpha
        The weight of prosody in a suprasegmental HMM; by default, as trained.
    encoder
        Where the model's encoder is now: a folder or a Hugging Face name. Its weights must be the same.
    norm
        Normalise within each value of this column, for a model that was trained so.
    channel
        For recordings whose channels differ: a number from 1, ``"mix"`` or ``"each"``.
    skip_bad
        Give unreadable recordings the status "unreadable", in place of raising `DataError`.
    device
        Where networks run.
    jobs
        Threads; by default, all cores.

    Returns
    -------
    Scores or Ratings
        A row for every utterance, in the input's order.
    """
    reading = Reading(channel=channel, skip_bad=skip_bad, norm=norm, device=device, jobs=jobs)
    recogniser, corpus, valid_corpus = relabelled_inputs(
        recogniser_for(model, alpha, device, encoder), data, valid, reading, classes, map
    )
    weights = prior_weights(recogniser, priors)
    scores = score_corpus(recogniser, corpus)
    if "start" in scores.utterances:  # turns, which may go on to a page
        scores = replace(scores, utterances=with_chosen_channel(scores.utterances, channel))
    report_undecided(scores)
    if valid_corpus is not None:
        held_out = score_corpus(recogniser, valid_corpus)
        report_undecided(held_out)
        scores = calibrated(scores, held_out)
    return with_priors(scores, weights)


def recogniser_for(
    model: Predictor[Any] | PathLike, alpha: float | None, device: str, encoder: PathLike | None = None
) -> Any:
    recogniser = model if isinstance(model, Predictor) else storage.load_as(model, "model", "cascade")
    if alpha is not None:
        recogniser = recogniser.with_alpha(alpha)
    return recogniser.with_encoder(encoder).on(device)


def relabelled_inputs(
    recogniser: Recogniser,
    data: Data,
    valid: Data | None,
    reading: Reading,
    classes: Classes,
    map: MapRequest,
) -> tuple[Recogniser, Corpus, Corpus | None]:
    """The recogniser, the data and any validation data, as `classes` and `map` leave them."""
    label_map, by = LabelMap.of(map), recogniser.by
    chosen = with_classes(recogniser, classes, label_map)
    corpus = Corpus.of(data, reading)
    if valid is None:
        return chosen, corpus.relabelled(label_map, by, recogniser.labels), None
    held_out = Corpus.of(valid, reading)
    known = [*recogniser.labels, *corpus.utterances.get(by[-1]), *held_out.utterances.get(by[-1])]
    return chosen, corpus.relabelled(label_map, by, known), held_out.relabelled(label_map, by, known)


def calibrated(scores: Any, held_out: Any) -> Any:
    """The scores at the scale that suits the held-out ones, which go with them."""
    scores.utterances.check_apart(held_out.utterances)
    if isinstance(scores, Ratings):
        return recalibrated(scores, held_out)
    scale = calibrate(held_out)
    held_out = held_out.rescaled(scale)
    return replace(scores.rescaled(scale), valid=held_out, valid_uar=uar_of(held_out))


def with_priors(scores: Any, weights: np.ndarray | None) -> Any:
    """Scores or ratings, under what `prior_weights` gave."""
    return scores if weights is None else scores.with_priors(weights)


def prior_weights(
    recogniser: Predictor[Any], priors: Priors, labels: tuple[str, ...] = ()
) -> np.ndarray | None:
    """(L,) in the order of the recogniser's labels. Stated priors are for `labels`, if it lacks some of those.

    A model of numbers has none.
    """
    if not isinstance(recogniser, Recogniser):
        if priors != "equal":
            raise UsageError(f"Priors weigh classes, and {recogniser.source} predicts numbers.")
        return None
    if priors == "equal":
        return np.ones(len(recogniser.labels))
    if priors == "train":
        return np.maximum(recogniser.class_counts, 1)
    labels = labels or recogniser.labels
    if (
        isinstance(priors, Mapping)
        and set(priors) == set(labels)
        and all(0 < weight < np.inf for weight in priors.values())
    ):
        return np.array([priors[label] for label in recogniser.labels], float)
    raise UsageError(f"Priors are equal, train, or a positive weight for each of {some(labels)}.")
