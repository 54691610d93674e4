"""Writing a synthetic corpus."""

import os
from itertools import product
from pathlib import Path

import soundfile

from emotk import defaults
from emotk.compute.progress import progress
from emotk.compute.shards import map_shards
from emotk.corpus import synthetic
from emotk.store.files import PathLike, atomic
from emotk.store.manifest import with_ids
from emotk.utterances import Utterances


def synthesise(
    folder: PathLike,
    *,
    speakers: int = 8,
    emotions: int = 4,
    texts: int = 6,
    takes: int = 1,
    seconds: float = 1.5,
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> Utterances:
    """Writes every speaker saying every text in every emotion, and returns the manifest."""

    def write(item: tuple[int, ...]) -> dict[str, str]:
        speaker, emotion, text, take = item
        row = {
            "speaker": f"s{speaker + 1:02}",
            "gender": synthetic.gender(speaker),
            "emotion": list(synthetic.EMOTIONS)[emotion],
            "text": f"t{text + 1:02}",
            "take": str(take + 1),
        }
        path = Path(os.path.abspath(folder), "synthetic_{speaker}_{emotion}_{text}_{take}.wav".format(**row))
        samples = synthetic.utterance(speaker, emotion, text, take, seconds, seed)
        with atomic(path) as partial:
            soundfile.write(partial, samples, synthetic.RATE, format="WAV")
        return {"path": str(path), **row}

    Path(folder).mkdir(parents=True, exist_ok=True)
    items = list(product(range(speakers), range(emotions), range(texts), range(takes)))
    rows = list(progress(map_shards(write, items, jobs), len(items), "writing"))
    return with_ids(Utterances.of_rows(rows, str(folder)))
