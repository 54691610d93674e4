"""Cross-validation of any system."""

import hashlib
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk import defaults
from emotk.compute.progress import map_with_progress
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Data, Reading
from emotk.errors import DataError, UsageError, count, some
from emotk.evaluation.answers import concatenate
from emotk.evaluation.classes import restricted
from emotk.evaluation.cross_corpus import holds_out_corpora, shared_classes
from emotk.evaluation.folds import FOLD, held_out_groups, recording_column, report_leaks, with_folds
from emotk.evaluation.labelling import Columns, Labelling
from emotk.evaluation.origin import model_title, public_name, with_origin
from emotk.features.table import Features
from emotk.formats.files import PathLike
from emotk.label_map import MapRequest
from emotk.recogniser import Predictor, Recogniser, Trainer, in_order
from emotk.systems.trainers import trainer_for
from emotk.tasks.decode import Priors, prior_weights, with_priors
from emotk.utterances import CONDITION, COPY_OF, STATUS, Utterances, column_names

log = logging.getLogger(__name__)


def cross_validate(
    data: Data,
    *,
    system: str | Trainer = defaults.CROSS_VALIDATED[0],
    by: str | Sequence[str] = defaults.BY,
    map: MapRequest = None,
    group: str | None = None,
    folds: int | str | None = None,
    priors: Priors = "equal",
    kind: str | None = None,
    from_model: Predictor[Any] | PathLike | None = None,
    encoder: PathLike | None = None,
    layer: int | Sequence[int] | None = None,
    target: Columns | None = None,
    raters: Columns | None = None,
    votes: Columns | None = None,
    norm: str | None = None,
    augment: int | None = None,
    noises: PathLike | None = None,
    rooms: PathLike | None = None,
    rate: int | str | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    device: str = "auto",
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> Any:
    """Predict each utterance with a model that was trained on the other folds.

    Parameters
    ----------
    data
        Labelled recordings: a manifest or its file, `Signals`, or features. A list of them is several corpora.
    system
        ``"pooled"`` is what `train` makes. The others are ``"gmm-hmm"``, ``"hybrid"``, ``"speakers"`` for the
        default cascade, or a `Trainer` of your own.
    by
        The label columns that make the classes. A `Trainer` has its own.
    group
        The column whose values each stay in one fold; by default speakers, or else files. A model that is adapted
        to a single speaker is tested on that speaker's other files. For ``"speakers"`` it is
        by default ``text``, or else files.
    folds
        How many, or the column that names them. The i-th group in sorted order is in fold i mod `folds`.
        By default each of up to ten groups is a fold, and more are dealt into five.
        With ``"corpus"``, each corpus is tested on the classes that it shares with the others.
    priors
        As for `decode`.
    target, raters, votes
        Numeric targets, or several raters' judgements, as for `train`.
    kind
        The features of an HMM or of the cascade.
    map, from_model, encoder, layer, norm, augment, noises, rooms, rate, channel, skip_bad, device, seed, jobs
        As for `train`. With `from_model`, the log says whether adapting helped.

    Returns
    -------
    Scores or Ratings
        A row for every utterance, in the input's order. Its ``utterances`` gain ``fold``.
    """
    if isinstance(folds, str) and not folds.isdecimal():
        group, folds = folds, 0
    elif folds is not None and int(folds) < 2:
        raise UsageError("Cross-validation needs two folds or more.")
    if isinstance(system, Trainer) and from_model is not None:
        raise UsageError("Only the pooled system can be adapted, and not a Trainer of your own.")
    reading = Reading(rate, channel, skip_bad, norm, device, jobs, Augmentation(augment, seed, noises, rooms))
    labelling = (
        Labelling(system.by, map=map)
        if isinstance(system, Trainer)
        else Labelling.of(by, target, raters, votes, map)
    )
    corpus = Corpus.joined(data, reading, labelling.by, labelling.map)
    trainer = (
        system
        if isinstance(system, Trainer)
        else trainer_for(system, corpus, labelling, kind, encoder, layer, seed, from_model)
    )
    known_speakers = trainer.by == (defaults.GROUP,)  # then every speaker must be on both sides
    if known_speakers and not group:
        group = next(name for name in ("text", "path", "id") if all(corpus.utterances.get(name)))
    if from_model is not None and not group and len(held_out_groups(corpus.utterances)[0]) == 1:
        group = recording_column(corpus.utterances)  # the model is being adapted to this one speaker
    held_out_groups(corpus.utterances, group)  # a fault in the groups shows before the work
    across_corpora = holds_out_corpora(group) and not (labelling.numeric or labelling.panel)
    if group and across_corpora:
        shared_classes(corpus.utterances, trainer.by, column_names(group)[0])
    features = trainer.training_features(corpus)
    if (record := features.stream().normalised) and record.by == "set":
        raise DataError(
            f"{corpus.source} was normalised as a set, which would leak. Pass the plain features."
        )

    table = Utterances.concatenate([features.utterances, features.skipped])
    table = with_folds(table, group, None if folds is None else int(folds), new_speakers=not known_speakers)
    usable, skipped = (table.take(rows) for rows in np.split(np.arange(len(table)), [len(features)]))
    features = Features(usable, features.streams, skipped)
    originals = features.take(np.flatnonzero(~usable.is_copy))
    recordings = zip(_fingerprints(originals), originals.utterances.ids, strict=True)
    report_leaks("identical recording", recordings, originals.utterances[FOLD])
    shared = shared_classes(usable, trainer.by) if across_corpora else {}

    def predictions_of(trainer: Trainer) -> Any:
        return in_order(_predict_folds(trainer, features, shared, priors, jobs), corpus.utterances.ids)

    if from_model is None:
        scores = predictions_of(trainer)
    else:
        from emotk.tasks.adaptation_gain import with_gain_reported

        scores = with_gain_reported(trainer, features, predictions_of)
    title = model_title("", system if isinstance(system, str) else type(system).__name__, trainer.front_ends)
    if from_model is not None:
        title += ", adapted"
    if normalised := features.stream().normalised:
        title += f", normalised by {normalised.by}"
    return replace(scores, utterances=with_origin(scores.utterances, title, public_name(corpus.source)))


def _predict_folds(
    trainer: Trainer,
    features: Features,
    shared: Mapping[str, Sequence[str]],
    priors: Priors,
    jobs: int | None,
) -> Any:
    """A row for each utterance, usable or not. A fold that is in `shared` is decided among those classes."""
    usable, skipped = features.utterances, features.skipped
    labels, tables = trainer.labels_in(usable), []
    for fold in sorted(set(usable[FOLD][~usable.is_copy]), key=lambda name: (len(name), name)):
        recogniser, scores = _run_fold(trainer, features, fold, jobs)
        tested = shared.get(fold, labels)
        if isinstance(recogniser, Recogniser) and (unseen := set(tested) - set(recogniser.labels)):
            log.warning("Only fold %s has %s, so its model cannot learn that.", fold, some(sorted(unseen)))
        weights = prior_weights(recogniser, priors, labels)
        lost = skipped.take(skipped[FOLD] == fold)
        scores = concatenate([with_priors(scores, weights), recogniser.undecided(lost, lost.get(STATUS))])
        if fold in shared and len(shared[fold]) < len(labels):
            scores = restricted(scores, shared[fold])
        tables.append(scores)
    untested = skipped.take(~np.isin(skipped[FOLD], usable[FOLD]))
    tables.append(recogniser.undecided(untested, untested.get(STATUS)))
    if isinstance(recogniser, Recogniser):
        tables = [replace(scores.with_labels(labels), valid_uar=math.nan) for scores in tables]
    scores = concatenate(tables)
    return replace(
        scores, utterances=recogniser.with_references(scores.utterances.without([COPY_OF, CONDITION]))
    )


def _run_fold(
    trainer: Trainer, features: Features, fold: str, jobs: int | None
) -> tuple[Predictor[Any], Any]:
    """A recogniser of the other folds, and its scores of this one."""
    held_out = features.utterances[FOLD] == fold
    test = features.take(np.flatnonzero(held_out & ~features.utterances.is_copy))
    rest = features.take(np.flatnonzero(~held_out))
    originals = np.sum(~rest.utterances.is_copy)
    if originals < 2:
        raise DataError(f"Outside fold {fold}, {features.source} has too little to train on.")
    recogniser = trainer.fit(rest)
    tables = map_with_progress(
        lambda rows: recogniser.score(test.take(rows)), test.shards(), jobs, "decoding"
    )
    scores = concatenate(list(tables))
    log.info("fold %s: trained on %s, tested on %d", fold, count(originals, "utterance"), len(test))
    return recogniser, scores


def _fingerprints(features: Features) -> list[bytes]:
    """Equal for identical audio, even if it was normalised under different speakers."""
    stream = features.stream()
    arrays = stream.normalised.plain.means if stream.normalised else stream
    return [hashlib.sha1(array.tobytes()).digest() for array in arrays]
