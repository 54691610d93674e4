"""Writing a synthetic corpus."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from typing import NamedTuple

import soundfile

from emotk import defaults
from emotk.compute.progress import progress
from emotk.compute.shards import map_shards
from emotk.data.corpora import aibo, synthetic
from emotk.data.corpora.prepare import prepare
from emotk.errors import DataError, UsageError, file_errors
from emotk.formats.files import PathLike
from emotk.formats.manifest import with_ids
from emotk.formats.output import atomic, write_text
from emotk.utterances import Utterances

_LONGEST = 36000  # seconds
# Each emotion's label in Aibo's tasks of five classes and of two.
_AIBO_CLASSES = {5: ("A", "N", "R", "P", "E"), 2: ("NEG", "IDL", "IDL", "IDL", "NEG")}


class _Clip(NamedTuple):
    speaker: int  # each counts from 0
    emotion: int
    text: int
    take: int


@file_errors()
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
    """Write a corpus of synthetic vowels, in which every speaker says every text in every emotion.

    It is for trying out and timing the toolkit. Results on it say nothing about real speech.

    Parameters
    ----------
    folder : path
        Where the WAV files go. It is made if need be.
    speakers : int
        How many speakers there are, alternately male and female.
    emotions : int
        How many manners of speaking there are: up to six, or five in the layout "aibo".
    texts : int
        How many sequences of vowels there are.
    takes : int
        How often each is said.
    seconds : float
        The rough length of a file.
    layout : {"flat", "aibo"}
        "aibo" imitates that corpus's names and label files, with the last third of the speakers at Mont.
    seed : int
        The same seed gives the same samples.
    jobs : int, optional
        How many threads write. By default there is one for each core.

    Returns
    -------
    Utterances
        The manifest.

    Raises
    ------
    DataError
        If the folder cannot be written, or a file that is not synthetic would be replaced.
    UsageError
        If a number is out of range, or there is no such layout.
    """
    _check_request(
        {"speakers": speakers, "emotions": emotions, "texts": texts, "takes": takes}, seconds, seed
    )
    most_emotions = len(_AIBO_CLASSES[5]) if layout == "aibo" else len(synthetic.EMOTIONS)
    if layout not in defaults.LAYOUTS or emotions > most_emotions:
        raise UsageError("The layout is flat, with up to six emotions, or aibo, with up to five.")
    root = Path(os.path.abspath(folder))
    clips = [_Clip(*item) for item in product(range(speakers), range(emotions), range(texts), range(takes))]
    names = [_aibo_name(clip, speakers, emotions) if layout == "aibo" else _flat_name(clip) for clip in clips]
    paths = {clip: root / name for clip, name in zip(clips, names, strict=True)}
    _check_replaceable(paths.values(), _is_synthetic_audio)
    if layout == "aibo":
        label_files = [_aibo_label_file(root, classes) for classes in _AIBO_CLASSES]
        _check_replaceable(label_files, partial(_labels_synthetic_audio, root))

    def write(clip: _Clip) -> dict[str, str]:
        paths[clip].parent.mkdir(parents=True, exist_ok=True)
        with atomic(paths[clip]) as path:
            soundfile.write(path, synthetic.utterance(*clip, seconds, seed), synthetic.RATE, format="WAV")
        return {"path": str(paths[clip]), **_labels(clip)}

    rows = list(progress(map_shards(write, clips, jobs), len(clips), "writing"))
    if layout == "flat":
        return with_ids(Utterances.of_rows(rows, str(folder)))
    (root / aibo.LABEL_FOLDER).mkdir(parents=True, exist_ok=True)
    for classes, letters in _AIBO_CLASSES.items():
        lines = "".join(f"{path.stem} {letters[clip.emotion]} 1\n" for clip, path in paths.items())
        write_text(lines, _aibo_label_file(root, classes))
    return prepare("aibo", folder)


def _check_request(counts: dict[str, int], seconds: float, seed: int) -> None:
    for name, number in counts.items():
        if not isinstance(number, Integral) or number < 1:
            raise UsageError(f"{name} must be a whole number from 1, not {number!r}.")
    if not isinstance(seconds, Real) or not 0 < seconds <= _LONGEST:
        raise UsageError(f"seconds must be above 0 and at most {_LONGEST}, not {seconds!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise UsageError(f"seed must be a whole number from 0, not {seed!r}.")


def _labels(clip: _Clip) -> dict[str, str]:
    return {
        "speaker": f"s{clip.speaker + 1:02}",
        "gender": synthetic.gender(clip.speaker),
        "emotion": list(synthetic.EMOTIONS)[clip.emotion],
        "text": f"t{clip.text + 1:02}",
        "take": str(clip.take + 1),
    }


def _flat_name(clip: _Clip) -> str:
    return "synthetic_{speaker}_{emotion}_{text}_{take}.wav".format(**_labels(clip))


def _aibo_name(clip: _Clip, speakers: int, emotions: int) -> str:
    school = "Ohm" if 3 * clip.speaker < 2 * speakers else "Mont"
    return f"wav/{school}_{clip.speaker + 1:02}_{clip.text * emotions + clip.emotion:03}_{clip.take:02}.wav"


def _aibo_label_file(root: Path, classes: int) -> Path:
    return root / aibo.LABEL_FOLDER / aibo.label_file(classes)


def _check_replaceable(paths: Iterable[Path], is_synthetic: Callable[[Path], bool]) -> None:
    """An earlier synthetic corpus may be replaced. A real one has the same names as the layout aibo."""
    for path in paths:
        if not path.exists() or (path.is_file() and path.stat().st_size == 0):
            continue
        if not path.is_file() or not is_synthetic(path):
            raise DataError(f"{path} is not synthetic, and would be overwritten. Name another folder.")


def _is_synthetic_audio(path: Path) -> bool:
    try:
        with soundfile.SoundFile(path) as sound:
            if (sound.samplerate, sound.channels) != (synthetic.RATE, 1):
                return False
            return synthetic.is_synthetic(sound.read(dtype="float32"))
    except soundfile.SoundFileError:
        return False


def _labels_synthetic_audio(root: Path, label_file: Path) -> bool:
    """Whether each line has full agreement, as the real corpus's do not, and none labels a real recording."""
    for line in label_file.read_text(errors="replace").splitlines():
        chunk, _, label = line.partition(" ")
        recording = root / "wav" / f"{chunk}.wav"
        if not label.endswith(" 1") or (os.path.exists(recording) and not _is_synthetic_audio(recording)):
            return False
    return True
