"""Reading recordings as mono signals, shard by shard."""

import math
import os
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from emotk.compute.shards import runs
from emotk.data.audio import Samples, Signals, from_array, mono, pick_channels, segment
from emotk.data.decoded import DecodedFiles
from emotk.errors import UsageError
from emotk.evaluation.scores import TOO_SHORT, UNREADABLE
from emotk.features.table import SHARD_BYTES
from emotk.formats.folders import UNCOMPRESSED_SUFFIXES
from emotk.formats.sound import Sound, Unreadable, open_sound
from emotk.utterances import Utterances

Audio = Utterances | Signals

# Reading WAV is many brief calls that each drop the GIL. Two threads at it are slower than one.
_WAV_TURN = threading.Lock()
_BYTES_PER_SECOND = 32000  # of 16-bit samples at 16 kHz
_COMPRESSION = 4  # roughly, how much smaller than those a compressed file is
_LARGEST = 1e12  # bytes; keeps absurd times from overflowing a sum


class TooShort(Unreadable):
    pass


def table_of(audio: Audio) -> Utterances:
    return audio.utterances if isinstance(audio, Signals) else audio


def read_row(audio: Audio, row: int, open_file: Callable[[str], Sound] = open_sound) -> tuple[Samples, int]:
    if isinstance(audio, Signals):
        return from_array(audio.arrays[row]), audio.rate
    sound = open_file(audio["path"][row])
    return segment(sound, _cell(audio, "start", row), _cell(audio, "end", row)), sound.rate


def name_of(table: Utterances, row: int) -> str:
    path, start = _cell(table, "path", row), _cell(table, "start", row)
    return f"{path} from {start} s" if start else path or table.ids[row]


def with_chosen_channel(table: Utterances, channel: int | str | None) -> Utterances:
    """With the choice in its column `channel`, where a mix is blank. A page made of these rows plays no other."""
    if channel is None or channel == "each":
        return table
    chosen = str(channel) if str(channel).isdecimal() and int(channel) > 0 else ""
    return table.assign(channel=[cell or chosen for cell in table.get("channel")])


def _cell(table: Utterances, column: str, row: int) -> str:
    cells = table.columns.get(column)
    return "" if cells is None else cells[row]


class Loaded(NamedTuple):
    utterances: Utterances  # a row for each signal; a recording may give one for each channel
    signals: list[dict[int, Any]]  # by rate: an array, or a Spool if the recording is long
    skipped: Utterances  # the rows that gave no signal, and why


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads the rows of a manifest, or of Signals, as mono signals."""

    audio: Audio
    rates: Collection[int]  # each signal is wanted at all of these
    channel: str  # for rows that do not name their own
    check_rate: Callable[[str, int], None]  # given a recording's name and rate, raises if it will not do
    shortest: float  # seconds; a shorter recording is skipped
    _files: DecodedFiles = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.channel not in ("", "mix", "each") and not (self.channel.isdecimal() and int(self.channel)):
            raise UsageError(f"The channel must be a number from 1, mix or each, not {self.channel!r}.")
        object.__setattr__(self, "_files", DecodedFiles(table_of(self.audio).get("path").tolist()))

    def shards(self) -> list[np.ndarray]:
        """Runs of rows, in order, that each hold a few megabytes of audio."""
        return runs(self._sizes(), SHARD_BYTES)

    def _sizes(self) -> np.ndarray:
        """Roughly, each row's bytes of audio."""
        if isinstance(self.audio, Signals):
            return np.array([2 * math.prod(array.shape) for array in self.audio.arrays])
        sizes = np.zeros(len(self.audio), np.int64)
        for row, (path, start, end) in enumerate(
            zip(*map(self.audio.get, ("path", "start", "end")), strict=True)
        ):
            if end:
                sizes[row] = min(_BYTES_PER_SECOND * (float(end) - float(start or 0)), _LARGEST)
                continue
            with suppress(OSError, ValueError):  # reading will name the fault
                sizes[row] = os.stat(path).st_size
            if not path.lower().endswith(UNCOMPRESSED_SUFFIXES):
                sizes[row] *= _COMPRESSION
        return sizes

    def read(self, rows: np.ndarray) -> Loaded:
        table = table_of(self.audio)
        faults: dict[int, tuple[str, str]] = {}  # each failed row's status and cause
        found: dict[int, dict[str, dict[int, Any]]] = {}  # by row, channel and rate
        with self._files.reading_from(min(rows, default=0)):
            for row, samples, rate in self._recordings(rows.tolist(), faults):
                try:
                    found[row] = self._signals(samples, rate, _cell(table, "channel", row) or self.channel)
                except Unreadable as error:
                    faults[row] = UNREADABLE, str(error)
        kept = [(row, channel) for row in rows.tolist() for channel in found.get(row, ())]
        utterances = table.take(np.array([row for row, _ in kept], int))
        failed = sorted(faults)
        return Loaded(
            _with_channels(utterances, [channel for _, channel in kept]),
            [found[row][channel] for row, channel in kept],
            table.take(np.array(failed, int)).skipped(
                [faults[row][0] for row in failed], [faults[row][1] for row in failed]
            ),
        )

    def _recordings(
        self, rows: list[int], faults: dict[int, tuple[str, str]]
    ) -> Iterator[tuple[int, Samples, int]]:
        """Each readable row with its samples and rate, file by file. The others go into `faults`."""
        table = table_of(self.audio)
        paths = {row: _cell(table, "path", row) for row in rows}
        in_file_order = sorted(rows, key=lambda row: (paths[row], float(_cell(table, "start", row) or 0)))
        open_file = lru_cache(1)(self._files.open)

        def readable() -> Iterator[tuple[int, Samples, int]]:
            for row in in_file_order:
                try:
                    yield row, *self._read(table, row, open_file)
                except Unreadable as error:
                    faults[row] = TOO_SHORT if isinstance(error, TooShort) else UNREADABLE, str(error)

        if not all(path.lower().endswith(".wav") for path in paths.values()):
            return readable()
        with _WAV_TURN:
            return iter(list(readable()))

    def _signals(self, samples: Samples, rate: int, choice: str) -> dict[str, dict[int, Any]]:
        return {
            channel: {target: mono(samples, mixed, rate, target) for target in self.rates}
            for channel, mixed in pick_channels(samples, choice).items()
        }

    def _read(self, table: Utterances, row: int, open_file: Callable[[str], Sound]) -> tuple[Samples, int]:
        samples, rate = read_row(self.audio, row, open_file)
        self.check_rate(name_of(table, row), rate)
        if len(samples) < self.shortest * rate:
            raise TooShort(f"it lasts {1000 * len(samples) / rate:.0f} ms, less than one frame")
        return samples, rate


def _with_channels(utterances: Utterances, channels: list[str]) -> Utterances:
    """Rows that are one channel of several get its number, in their id too."""
    if not any(channels):
        return utterances
    rows = list(zip(utterances.ids, utterances.get("channel"), channels, strict=True))
    return utterances.assign(
        id=(f"{name}_ch{channel}" if channel else name for name, _, channel in rows),
        channel=(channel or given for _, given, channel in rows),
    )
