"""The systems that can be trained in one step, by name."""

from collections.abc import Sequence
from typing import Any

from emotk import defaults
from emotk.data.corpus import Corpus
from emotk.errors import UsageError, some
from emotk.evaluation.labelling import Labelling
from emotk.formats.files import PathLike
from emotk.recogniser import Predictor, Trainer


def trainer_for(
    system: str,
    corpus: Corpus,
    labelling: Labelling,
    kind: str | None,
    encoder: PathLike | None,
    layer: int | Sequence[int] | None,
    seed: int,
    from_model: Predictor[Any] | PathLike | None = None,
) -> Trainer:
    """With the system's defaults. Only its own code is imported."""
    if system not in defaults.CROSS_VALIDATED:
        raise UsageError(f"There is no system {system!r}. The choices are: {some(defaults.CROSS_VALIDATED)}.")
    if system == "pooled":
        from emotk.systems.pooled.train import pooled_trainer

        if kind:
            raise UsageError("The pooled system chooses its own features, so it takes no kind.")
        return pooled_trainer(corpus, labelling, encoder, layer, seed, from_model)
    if from_model is not None:
        raise UsageError(f"Only the pooled system can be adapted, and not {system}.")
    if labelling.numeric or labelling.panel:
        raise UsageError(f"Numeric targets, raters and votes are for the pooled system, not for {system}.")
    if encoder or layer:
        raise UsageError(f"An encoder is for the pooled system, not for {system}.")
    if system == "speakers":
        from emotk.systems.cascade.train import default_trainer

        if corpus.reading.norm:
            raise UsageError("Speakers are told apart on plain features, so they take no --norm.")
        return default_trainer(corpus, seed, kind=kind)
    from emotk.systems.gmm_hmm.trainer import GmmHmmTrainer, front_end_for

    front_end, reading, by = front_end_for(corpus, kind), corpus.reading, labelling.by
    if system == "gmm-hmm":
        return GmmHmmTrainer(front_end=front_end, by=by, seed=seed, jobs=reading.jobs)
    from emotk.systems.hybrid.trainer import HybridTrainer

    return HybridTrainer(front_end=front_end, by=by, seed=seed, jobs=reading.jobs, device=reading.device)
