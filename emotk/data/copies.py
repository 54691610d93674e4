"""What the user asks of augmentation, and the rows of the copies that it makes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from emotk import defaults
from emotk.compute.spool import Spool
from emotk.data.recordings import Reader
from emotk.data.screening import report_unreadable
from emotk.errors import DataError, UsageError, check_seed
from emotk.formats.files import PathLike
from emotk.formats.folders import audio_files
from emotk.formats.manifest import list_recordings, with_ids
from emotk.utterances import CONDITION, COPY_OF, Utterances

if TYPE_CHECKING:
    from emotk.data.augmentation import Augmenter


@dataclass(frozen=True)
class Augmentation:
    copies: int | None = 0  # of each recording; None leaves the number to the system that is trained
    seed: int = defaults.SEED
    noises: PathLike | None = None  # a folder of the user's noises
    rooms: PathLike | None = None  # and one of impulse responses

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.copies is not None and not 0 <= self.copies <= defaults.MAX_COPIES:
            raise UsageError(f"Augmentation makes 0 to {defaults.MAX_COPIES} copies, not {self.copies}.")
        if self.copies == 0 and (self.noises or self.rooms):
            raise UsageError("Noises and rooms are for augmented copies. Ask for some with --augment.")

    @property
    def asked(self) -> bool:
        """Whether the user wants copies, rather than leaving it to the system."""
        return bool(self.copies or self.noises or self.rooms)

    def augmenter(self, rate: int) -> "Augmenter":
        from emotk.data.augmentation import Augmenter, as_noise, as_room

        noises = _read_folder(self.noises, rate, as_noise)
        rooms = _read_folder(self.rooms, rate, lambda samples: as_room(samples, rate))
        return Augmenter(self.seed, noises, rooms)


def copy_rows(
    utterances: Utterances, sources: np.ndarray, numbers: list[int], conditions: list[str]
) -> Utterances:
    """A copy has its source's labels, and its id followed by +1, +2 and so on."""
    rows = utterances.take(sources)
    ids = [f"{name}+{number}" for name, number in zip(rows.ids, numbers, strict=True)]
    return rows.assign(id=ids, **{COPY_OF: rows.ids.tolist(), CONDITION: conditions})


def _read_folder(
    folder: PathLike | None, rate: int, adapt: Callable[[np.ndarray], np.ndarray]
) -> list[Spool]:
    """Each recording's first channel, adapted. They wait in a temporary file, since there may be hours of them."""
    if folder is None:
        return []
    table = with_ids(list_recordings(audio_files(folder), str(folder)))
    reader = Reader(table, [rate], "1", lambda name, found: None, 0)
    spool, sounds, unreadable = Spool(), [], []
    for rows in reader.shards():
        utterances, signals, skipped = reader.read(rows)
        unreadable.append(skipped)
        for path, signal in zip(utterances["path"], signals, strict=True):
            samples = np.asarray(signal[rate][:], np.float32)
            if not len(samples) or samples.min() == samples.max():
                raise DataError(f"{path} is silent, so it is neither a noise nor a room.")
            start = len(spool)
            spool.append(adapt(samples))
            sounds.append(spool.part(slice(start, None)))
    report_unreadable(Utterances.concatenate(unreadable), len(table), skip_bad=False)
    return sounds
