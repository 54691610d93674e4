"""emotk as scikit-learn estimators: of classes, and of numbers."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from emotk import defaults
from emotk.data.audio import Signals
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Reading
from emotk.data.recordings import Audio
from emotk.errors import UsageError
from emotk.evaluation.agreement import PairSums
from emotk.evaluation.labelling import Labelling
from emotk.formats.files import PathLike
from emotk.recogniser import Predictor
from emotk.speakers import speaker_columns
from emotk.systems.trainers import trainer_for
from emotk.tasks.decode import decode
from emotk.utterances import LOCATION, MEASURES, Utterances

_CLASS = "class"  # the label column


class _Estimator(BaseEstimator):
    """Recordings as `X`, and the settings that any model is trained and run with."""

    def __init__(
        self,
        *,
        sample_rate: int | None = None,
        from_model: Predictor[Any] | PathLike | None = None,
        encoder: PathLike | None = None,
        layer: int | Sequence[int] | None = None,
        augment: int | None = None,
        noises: PathLike | None = None,
        rooms: PathLike | None = None,
        rate: int | str | None = None,
        channel: int | str | None = None,
        device: str = "auto",
        seed: int = defaults.SEED,
        jobs: int | None = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.from_model = from_model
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

    def _fit(
        self,
        X: Iterable[Any],
        columns: dict[str, list[Any]],
        groups: ArrayLike | None,
        labelling: Labelling,
        system: str = defaults.CROSS_VALIDATED[0],
        kind: str | None = None,
    ) -> None:
        if groups is not None:
            columns = {**columns, defaults.GROUP: np.ravel(groups).tolist()}
        augmentation = Augmentation(self.augment, self.seed, self.noises, self.rooms)
        reading = Reading(
            self.rate, self.channel, device=self.device, jobs=self.jobs, augmentation=augmentation
        )
        corpus = Corpus.of(self._audio(X, columns), reading)
        trainer = trainer_for(
            system, corpus, labelling, kind, self.encoder, self.layer, self.seed, self.from_model
        )
        self.model_: Any = trainer.fit(trainer.training_features(corpus))

    def _decode(self, X: Iterable[Any], priors: str = "equal") -> Any:
        check_is_fitted(self)
        audio = self._audio(X, {})
        return decode(
            self.model_, audio, priors=priors, channel=self.channel, device=self.device, jobs=self.jobs
        )

    def _audio(self, X: Iterable[Any], columns: dict[str, list[Any]]) -> Audio:
        if self.channel == "each":
            raise UsageError(
                "An estimator gives one answer for each recording, so the channel cannot be 'each'."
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
                f"X holds paths, or arrays of samples. For arrays, give the {type(self).__name__} a sample_rate."
            )
        table = Utterances.of({"id": range(len(items)), **columns}, "X")
        return Signals(table, [np.asarray(item) for item in items], self.sample_rate)


class Classifier(ClassifierMixin, _Estimator):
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
    kind, from_model, encoder, layer, augment, noises, rooms, rate, channel, device, seed, jobs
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
        from_model: Predictor[Any] | PathLike | None = None,
        encoder: PathLike | None = None,
        layer: int | Sequence[int] | None = None,
        augment: int | None = None,
        noises: PathLike | None = None,
        rooms: PathLike | None = None,
        rate: int | str | None = None,
        channel: int | str | None = None,
        device: str = "auto",
        seed: int = defaults.SEED,
        jobs: int | None = None,
    ) -> None:
        super().__init__(
            sample_rate=sample_rate,
            from_model=from_model,
            encoder=encoder,
            layer=layer,
            augment=augment,
            noises=noises,
            rooms=rooms,
            rate=rate,
            channel=channel,
            device=device,
            seed=seed,
            jobs=jobs,
        )
        self.system = system
        self.priors = priors
        self.kind = kind

    def fit(self, X: Iterable[Any], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on recordings `X` with labels `y`. `groups` names their speakers, for honest calibration."""
        check_classification_targets(y)
        if self.system == "speakers":
            raise UsageError("The system speakers needs gender and emotion too. Use emotk.train_cascade.")
        self.classes_, truth = np.unique(np.ravel(y), return_inverse=True)
        columns = {_CLASS: [str(label) for label in self.classes_[truth]]}
        self._fit(X, columns, groups, Labelling((_CLASS,)), self.system, self.kind)
        return self

    def predict_proba(self, X: Iterable[Any]) -> np.ndarray:
        """(recordings, classes) probabilities."""
        scores = self._decode(X, self.priors)
        scores = scores.with_labels(tuple(str(label) for label in self.classes_))
        return np.where(scores.ok[:, None], scores.probabilities, 1 / len(self.classes_))

    def predict(self, X: Iterable[Any]) -> np.ndarray:
        """Each recording's most probable label."""
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]


class Regressor(MultiOutputMixin, RegressorMixin, _Estimator):
    """Predicts numbers such as arousal and valence from recordings, for `cross_val_score` and the like.

    Each item of ``X`` is the path of an audio file, or an array of samples. ``y`` has a number for each recording, or
    a column for each of several targets, with NaN where there is no rating. A recording that gets no decision, such
    as one without speech, is named in the log and has the training ratings' mean.

    Parameters
    ----------
    sample_rate
        Of the arrays, in Hz. Files know their own.
    from_model, encoder, layer, augment, noises, rooms, rate, channel, device, seed, jobs
        As for `train`.

    Attributes
    ----------
    model_
        The `RatingModel`. Its targets have the names that ``y`` had in pandas, or else ``target1``, ``target2``...
    """

    def fit(self, X: Iterable[Any], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on recordings `X` with ratings `y`. `groups` names their speakers, for honest intervals."""
        ratings = _as_columns(y)
        self._flat = np.ndim(y) == 1
        columns = dict(zip(_target_names(y, ratings.shape[1]), ratings.T.tolist(), strict=True))
        self._fit(X, columns, groups, Labelling(tuple(columns), numeric=True))
        return self

    def predict(self, X: Iterable[Any]) -> np.ndarray:
        """(recordings,) or (recordings, targets), as `y` was."""
        ratings = self._decode(X)
        return self._filled(ratings.predicted, [scale.mean for scale in self.model_.scales])

    def predict_interval(self, X: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high ends of the 90% intervals, each shaped as `predict` gives."""
        ratings = self._decode(X)
        low, high = np.transpose([scale.usual for scale in self.model_.scales])
        return self._filled(ratings.low, low), self._filled(ratings.high, high)

    def score(self, X: Iterable[Any], y: ArrayLike) -> float:
        """The targets' mean CCC, over the ratings that are not NaN. For R squared, pass ``scoring="r2"``."""
        pairs = zip(_as_columns(self.predict(X)).T, _as_columns(y).T, strict=True)
        cccs = [PairSums.of(guess[~np.isnan(truth)], truth[~np.isnan(truth)]).ccc for guess, truth in pairs]
        return float(np.nanmean(cccs))

    def _filled(self, numbers: np.ndarray, without_decision: ArrayLike) -> np.ndarray:
        filled = np.where(np.isnan(numbers), without_decision, numbers)
        return filled[:, 0] if self._flat else filled


def _as_columns(y: ArrayLike) -> np.ndarray:
    """(recordings, targets)"""
    try:
        ratings = np.asarray(y.to_numpy(float, na_value=np.nan) if hasattr(y, "to_numpy") else y, float)
    except (TypeError, ValueError) as error:
        raise UsageError(f"y must hold numbers ({error}). For classes, use emotk.Classifier.") from None
    if ratings.ndim not in (1, 2) or not ratings.size:
        raise UsageError("y has a number for each recording, or a row of them.")
    return ratings.reshape(len(ratings), -1)


def _target_names(y: Any, size: int) -> list[str]:
    """Those of a pandas Series or DataFrame, if they can be the names of a manifest's columns."""
    given = getattr(y, "columns", [getattr(y, "name", None)])
    names = [name.strip().lower() for name in given if isinstance(name, str)]
    if len(set(names) - {"", "id", *LOCATION, *MEASURES}) == size and not speaker_columns(names):
        return names
    return [f"target{number + 1}" for number in range(size)]


def _one_column(X: Any) -> Iterable[Any]:
    """scikit-learn's tools like to pass a table of one column."""
    shape = tuple(getattr(X, "shape", ()))
    return np.asarray(X)[:, 0] if shape[1:] == (1,) else X
