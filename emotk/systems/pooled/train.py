"""From labelled recordings to a pooled model, in one step."""

from collections.abc import Sequence
from typing import Any

from emotk import defaults
from emotk.data.copies import Augmentation
from emotk.data.corpus import Corpus, Data, Reading
from emotk.evaluation.labelling import Columns, Labelling
from emotk.formats.files import PathLike
from emotk.label_map import MapRequest
from emotk.recogniser import Predictor
from emotk.systems.pooled.classes import PooledTrainer
from emotk.systems.pooled.trainer import HeadTrainer
from emotk.systems.pooled.votes import VoteTrainer


def train(
    data: Data,
    *,
    by: str | Sequence[str] = defaults.BY,
    map: MapRequest = None,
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
    """Train the most accurate recogniser that emotk has.

    Parameters
    ----------
    data
        Labelled recordings: a manifest or its file, `Signals`, or features. A list of them is several corpora.
    by
        The label columns that make the classes.
    map
        Labels to rename or drop, as ``{"surprised": "surprise", "boredom": None}`` or as text:
        ``"surprised=surprise,boredom="``.
    from_model
        A model to adapt: ``"ready"``, ``"ready-lite"``, or one from `train`, or its file. Its classes that the data
        lacks are dropped, and the data's other classes are added.
    encoder, layer
        A pretrained encoder's name or folder, which the model reads beside its own features, and its layer or layers.
        Of more than three, and by default, held-out speakers choose three. With `from_model`, `encoder` says where
        that model's encoder is now.
    target
        Columns of numbers to predict in place of classes, such as ``["arousal", "valence"]``. Cells may be blank.
    raters, votes
        Learn from several raters: a column for each rater with their label, or a column for each class, named for
        it, with its count of votes. With one `target`, the raters' columns hold numbers, and it is their mean.
    norm
        Normalise the features within each value of this column, such as ``"speaker"``. Decode with the same.
    augment
        Train also on so many copies of each recording, as through other microphones, noises, rooms and telephones.
        By default there are four, or two of more than 2,500 recordings; 0 is none.
    noises, rooms
        Folders of your own noises and impulse responses, for the copies.
    rate, channel, skip_bad, device
        As for `extract`.
    seed, jobs
        The random seed, and the number of threads.

    Returns
    -------
    Model or RatingModel
        With probabilities, or intervals, that are calibrated on held-out speakers.
    """
    labelling = Labelling.of(by, target, raters, votes, map)
    reading = Reading(rate, channel, skip_bad, norm, device, jobs, Augmentation(augment, seed, noises, rooms))
    corpus = Corpus.joined(data, reading, labelling.by, labelling.map)
    trainer = pooled_trainer(corpus, labelling, encoder, layer, seed, from_model)
    return trainer.fit(trainer.training_features(corpus))


def pooled_trainer(
    corpus: Corpus,
    labelling: Labelling,
    encoder: PathLike | None,
    layer: int | Sequence[int] | None,
    seed: int,
    from_model: Predictor[Any] | PathLike | None,
) -> HeadTrainer:
    """Of classes, of votes or of numbers."""
    trainer: type[HeadTrainer] = VoteTrainer if labelling.panel else PooledTrainer
    if labelling.numeric:
        from emotk.systems.pooled.ratings import RatingTrainer  # which needs SciPy's slow-loading optimisers

        trainer = RatingTrainer
    fields = {"panel": labelling.panel} if labelling.panel else {}
    return trainer.for_corpus(corpus, labelling.by, encoder, layer, seed, from_model, **fields)
