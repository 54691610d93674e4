"""emotk as a scikit-learn estimator."""

import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from emotk import defaults
from emotk.data.audio import Signals
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Reading
from emotk.data.recordings import Audio
from emotk.errors import UsageError
from emotk.evaluation.labelling import Labelling
from emotk.formats.files import PathLike
from emotk.systems.trainers import trainer_for
from emotk.tasks.decode import decode
from emotk.utterances import Utterances

_CLASS = "class"  # the label column


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier of recordings, for `cross_val_score`, `GridSearchCV` and the like.

    Each item of ``X`` is the path of an audio file, or an array of samples. A recording that gets no decision, such
    as one without speech, is named in the log and has equal probabilities.

    Parameters
    ----------
    system
        ``"pooled"`` is what `train` makes. The others are ``"gmm-hmm"`` and ``"hybrid"``.
    sample_rate
        Of the arrays, in Hz. Files know their own.
    priors
        ``"equal"``, which suits balanced accuracy, or ``"train"``, which suits plain accuracy.
    kind, encoder, layer, augment, noises, rooms, rate, channel, device, seed, jobs
        As for `cross_validate`.

    Attributes
    ----------
    classes_
        The labels, in the order of `predict_proba`'s columns.
    model_
        The recogniser. Its labels are those of ``classes_``, as text.
    """

    def __init__(
        self,
        system: str = defaults.CROSS_VALIDATED[0],
        *,
        sample_rate: int | None = None,
        priors: str = "equal",
        kind: str | None = None,
        encoder: PathLike | None = None,
        layer: int | None = None,
        augment: int | None = None,
        noises: PathLike | None = None,
        rooms: PathLike | None = None,
        rate: int | str | None = None,
        channel: int | str | None = None,
        device: str = "auto",
        seed: int = defaults.SEED,
        jobs: int | None = None,
    ) -> None:
        self.system = system
        self.sample_rate = sample_rate
        self.priors = priors
        self.kind = kind
        self.encoder = encoder
        self.layer = layer
        self.augment = augment
        self.noises = noises
        self.rooms = rooms
        self.rate = rate
        self.channel = channel
        self.device = device
        self.seed = seed
        self.jobs = jobs

    def fit(self, X: Iterable[Any], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on recordings `X` with labels `y`. `groups` names their speakers, for honest calibration."""
        check_classification_targets(y)
        if self.system == "speakers":
            raise UsageError("The system speakers needs gender and emotion too. Use emotk.train_cascade.")
        self.classes_, truth = np.unique(np.ravel(y), return_inverse=True)
        columns = {_CLASS: [str(label) for label in self.classes_[truth]]}
        if groups is not None:
            columns[defaults.GROUP] = np.ravel(groups).tolist()
        augmentation = Augmentation(self.augment, self.seed, self.noises, self.rooms)
        reading = Reading(
            self.rate, self.channel, device=self.device, jobs=self.jobs, augmentation=augmentation
        )
        corpus = Corpus.of(self._audio(X, columns), reading)
        trainer = trainer_for(
            self.system, corpus, Labelling((_CLASS,)), self.kind, self.encoder, self.layer, self.seed
        )
        self.model_ = trainer.fit(trainer.training_features(corpus))
        return self

    def predict_proba(self, X: Iterable[Any]) -> np.ndarray:
        """(recordings, classes) probabilities."""
        check_is_fitted(self)
        scores = decode(
            self.model_,
            self._audio(X, {}),
            priors=self.priors,
            channel=self.channel,
            device=self.device,
            jobs=self.jobs,
        )
        scores = scores.with_labels(tuple(str(label) for label in self.classes_))
        return np.where(scores.ok[:, None], scores.probabilities, 1 / len(self.classes_))

    def predict(self, X: Iterable[Any]) -> np.ndarray:
        """Each recording's most probable label."""
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]

    def _audio(self, X: Iterable[Any], columns: dict[str, list[Any]]) -> Audio:
        if self.channel == "each":
            raise UsageError(
                "A classifier gives one answer for each recording, so the channel cannot be 'each'."
            )
        if isinstance(X, str | os.PathLike):
            raise UsageError("X is a list of recordings. Put a single path in a list.")
        items = list(_one_column(X))
        if items and all(isinstance(item, str | os.PathLike) for item in items):
            paths = [os.path.abspath(item) for item in items]
            names = (f"{row}:{os.path.basename(path)}" for row, path in enumerate(paths))
            return Utterances.of({"id": names, "path": paths, **columns}, "X")
        if not self.sample_rate:
            raise UsageError(
                "X holds paths, or arrays of samples. For arrays, give the Classifier a sample_rate."
            )
        table = Utterances.of({"id": range(len(items)), **columns}, "X")
        return Signals(table, [np.asarray(item) for item in items], self.sample_rate)


def _one_column(X: Any) -> Iterable[Any]:
    """scikit-learn's tools like to pass a table of one column."""
    shape = tuple(getattr(X, "shape", ()))
    return np.asarray(X)[:, 0] if shape[1:] == (1,) else X
