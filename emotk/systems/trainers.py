"""The systems that can be trained in one step, by name."""

from emotk import defaults
from emotk.data.corpus import Corpus
from emotk.errors import UsageError, some
from emotk.formats.files import PathLike
from emotk.recogniser import Trainer


def trainer_for(
    system: str,
    corpus: Corpus,
    by: tuple[str, ...],
    kind: str | None,
    encoder: PathLike | None,
    layer: int | None,
    seed: int,
) -> Trainer:
    """With the system's defaults. Only its own code is imported."""
    if system not in defaults.CROSS_VALIDATED:
        raise UsageError(f"There is no system {system!r}. The choices are: {some(defaults.CROSS_VALIDATED)}.")
    if system == "pooled":
        from emotk.systems.pooled.classes import PooledTrainer

        if kind:
            raise UsageError("The pooled system chooses its own features, so it takes no kind.")
        return PooledTrainer.for_corpus(corpus, by, encoder, layer, seed)
    if encoder or layer:
        raise UsageError(f"An encoder is for the pooled system, not for {system}.")
    if system == "speakers":
        from emotk.systems.cascade.train import default_trainer

        if corpus.reading.norm:
            raise UsageError("Speakers are told apart on plain features, so they take no --norm.")
        return default_trainer(corpus, seed, kind=kind)
    from emotk.systems.gmm_hmm.trainer import GmmHmmTrainer, front_end_for

    front_end, reading = front_end_for(corpus, kind), corpus.reading
    if system == "gmm-hmm":
        return GmmHmmTrainer(front_end=front_end, by=by, seed=seed, jobs=reading.jobs)
    from emotk.systems.hybrid.trainer import HybridTrainer

    return HybridTrainer(front_end=front_end, by=by, seed=seed, jobs=reading.jobs, device=reading.device)
