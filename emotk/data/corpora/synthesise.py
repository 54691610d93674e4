"""Writing a synthetic corpus."""

import os
from itertools import product
from pathlib import Path

import soundfile

from emotk import defaults
from emotk.compute.progress import progress
from emotk.compute.shards import map_shards
from emotk.data.corpora import aibo, synthetic
from emotk.data.corpora.prepare import prepare
from emotk.errors import UsageError
from emotk.formats.files import PathLike
from emotk.formats.manifest import with_ids
from emotk.formats.output import atomic, write_text
from emotk.utterances import Utterances


def synthesise(
    folder: PathLike,
    *,
    speakers: int = 8,
    emotions: int = 4,
    texts: int = 6,
    takes: int = 1,
    seconds: float = 1.5,
    layout: str = "flat",
    seed: int = defaults.SEED,
    jobs: int | None = None,
) -> Utterances:
    """Writes every speaker saying every text in every emotion, and returns the manifest.

    The layout "aibo" imitates that corpus's names and label files, with the last third of the speakers at Mont.
    """
    if layout not in defaults.LAYOUTS or not 1 <= emotions <= (
        5 if layout == "aibo" else len(synthetic.EMOTIONS)
    ):
        raise UsageError("The layout is flat, with up to six emotions, or aibo, with up to five.")

    def write(item: tuple[int, ...]) -> dict[str, str]:
        speaker, emotion, text, take = item
        row = {
            "speaker": f"s{speaker + 1:02}",
            "gender": synthetic.gender(speaker),
            "emotion": list(synthetic.EMOTIONS)[emotion],
            "text": f"t{text + 1:02}",
            "take": str(take + 1),
        }
        name = "synthetic_{speaker}_{emotion}_{text}_{take}.wav".format(**row)
        if layout == "aibo":
            school = "Ohm" if 3 * speaker < 2 * speakers else "Mont"
            name = f"wav/{school}_{speaker + 1:02}_{text * emotions + emotion:03}_{take:02}.wav"
        path = Path(os.path.abspath(folder), name)
        path.parent.mkdir(parents=True, exist_ok=True)
        samples = synthetic.utterance(speaker, emotion, text, take, seconds, seed)
        with atomic(path) as partial:
            soundfile.write(partial, samples, synthetic.RATE, format="WAV")
        return {"path": str(path), **row}

    items = list(product(range(speakers), range(emotions), range(texts), range(takes)))
    rows = list(progress(map_shards(write, items, jobs), len(items), "writing"))
    if layout == "flat":
        return with_ids(Utterances.of_rows(rows, str(folder)))
    _write_aibo_labels(
        Path(folder), {Path(row["path"]).stem: item[1] for row, item in zip(rows, items, strict=True)}
    )
    return prepare("aibo", folder)


def _write_aibo_labels(folder: Path, emotions: dict[str, int]) -> None:
    (folder / aibo.LABEL_FOLDER).mkdir(parents=True, exist_ok=True)
    for classes, names in (5, list("ANRPE")), (2, ["NEG", "IDL", "IDL", "IDL", "NEG"]):
        lines = "".join(f"{chunk} {names[emotion]} 1\n" for chunk, emotion in emotions.items())
        write_text(lines, folder / aibo.LABEL_FOLDER / aibo.label_file(classes))
