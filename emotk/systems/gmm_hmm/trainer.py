"""GMM-HMMs in one step, for cross-validation."""

from dataclasses import dataclass, field

from emotk import defaults
from emotk.data.corpus import Corpus
from emotk.data.extract import new_front_ends
from emotk.features.frontend import FrontEnd
from emotk.features.table import Features
from emotk.recogniser import Trainer
from emotk.systems.gmm_hmm.initialise import Topology, first_model
from emotk.systems.gmm_hmm.model import HmmModel
from emotk.systems.gmm_hmm.reestimate import reestimate


@dataclass(frozen=True, eq=False, kw_only=True)
class GmmHmmTrainer(Trainer):
    """emo-hinit and then emo-herest."""

    front_end: FrontEnd
    by: tuple[str, ...]
    topology: Topology = field(default_factory=Topology)
    mixtures: int = defaults.MIXTURES
    seed: int = defaults.SEED
    jobs: int | None = None

    @property
    def front_ends(self) -> list[FrontEnd]:
        return [self.front_end]

    def fit(self, features: Features) -> HmmModel:
        start = first_model(
            features, features.stream(), self.by, self.topology, seed=self.seed, jobs=self.jobs
        )
        return reestimate(start, features, mixtures=self.mixtures, quiet=True, jobs=self.jobs)


def front_end_for(corpus: Corpus, kind: str | None) -> FrontEnd:
    """The kind asked for; or else the first stream of features, and the usual kind of audio."""
    if isinstance(features := corpus.only, Features) and not kind:
        return features.stream().front_end
    return new_front_ends(corpus, [kind or defaults.KIND])[0]
