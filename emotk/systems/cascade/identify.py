"""Identifying speakers."""

from collections.abc import Mapping, Sequence

import numpy as np

from emotk import storage
from emotk.data.corpus import Corpus, Data, Reading
from emotk.data.screening import report_undecided
from emotk.errors import UsageError
from emotk.evaluation.scores import Scores
from emotk.formats.files import PathLike
from emotk.recogniser import score_corpus
from emotk.systems.cascade.model import Cascade


def identify(
    cascade: Cascade | PathLike,
    data: Data,
    *,
    false_accept: float | None = None,
    alpha: float | Sequence[float] = (),
    force: Mapping[str, str] | None = None,
    encoder: PathLike | None = None,
    channel: int | str | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Scores:
    """Name the speaker, gender and emotion of each utterance.

    Parameters
    ----------
    cascade
        From `train_cascade` or `enrol`, or its file.
    data
        Audio files, folders, manifests, `Signals` or features.
    false_accept
        The share of strangers' utterances that may be taken for an enrolled speaker's. A weaker match has the
        status "unknown". By default, somebody is always named.
    alpha
        The weight of prosody in the paper's system. Several values give a row each, from one decoding.
    force
        Such as ``{"emotion": "wrong"}``: confines a decision to the "right" label or to the "wrong" ones.
    encoder, channel, skip_bad, jobs
        As for `decode`.

    Returns
    -------
    Scores
        Of the speakers. Its ``utterances`` gain the predicted gender and emotion, and the ``match``.
    """
    recogniser = configure(
        storage.load_as(cascade, "cascade").with_encoder(encoder), false_accept, alpha, force
    )
    scores = score_corpus(recogniser, Corpus.of(data, Reading(channel=channel, skip_bad=skip_bad, jobs=jobs)))
    report_undecided(scores)
    return scores


def configure(
    cascade: Cascade,
    false_accept: float | None,
    alpha: float | Sequence[float],
    force: Mapping[str, str] | None,
) -> Cascade:
    """The cascade, deciding as `identify`'s options say."""
    if false_accept is not None and (np.size(alpha) or force):
        raise UsageError("A false-accept rate holds only without --alpha and --force.")
    if false_accept is not None:
        return cascade.rejecting(false_accept)
    if np.size(alpha):
        cascade = cascade.with_alpha(alpha)  # type: ignore[arg-type]
    return cascade.forced(force or {})
