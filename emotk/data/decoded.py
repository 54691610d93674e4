"""Decoding a compressed file once, however many rows of a manifest name it and in whatever order."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from emotk.compute.spool import Spool
from emotk.formats.sound import Sound, open_sound
from emotk.formats.sound.samples import copied_to

_KEPT_APART = 8  # any more share one temporary file, which bounds both memory and open files


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    sound: Sound | None = None


class DecodedFiles:
    """Keeps each decoded file until reading has passed its last row. Any thread may use it."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        uses = Counter(paths)
        self._last_row = {path: row for row, path in enumerate(paths) if uses[path] > 1}
        self._entries: dict[str, _Entry] = {}
        self._first_rows: list[int] = []  # of the shards that are being read
        self._overflow: Spool | None = None
        self._lock, self._overflow_lock = threading.Lock(), threading.Lock()

    def __reduce__(self) -> Any:
        """A cluster's worker decodes for itself."""
        return DecodedFiles, (self._paths,)

    @contextmanager
    def reading_from(self, row: int) -> Iterator[None]:
        with self._lock:
            self._first_rows.append(row)
            earliest = min(self._first_rows)
            self._entries = {
                path: entry for path, entry in self._entries.items() if self._last_row[path] >= earliest
            }
            if len(self._entries) < _KEPT_APART:
                self._overflow = None  # its file goes with the last sound in it
        try:
            yield
        finally:
            with self._lock:
                self._first_rows.remove(row)

    def open(self, path: str) -> Sound:
        if path not in self._last_row:
            return open_sound(path)
        with self._lock:
            entry = self._entries.setdefault(path, _Entry())
        with entry.lock:  # other threads wait for this one's result
            if entry.sound is not None:
                return entry.sound
            sound = open_sound(path)
            if sound.decoded:
                entry.sound = sound if len(self._entries) <= _KEPT_APART else self._set_aside(sound)
            else:
                with self._lock:
                    self._entries.pop(path, None)
            return sound

    def _set_aside(self, sound: Sound) -> Sound:
        with self._overflow_lock:
            spool = self._overflow
            if spool is None:
                spool = self._overflow = Spool()
            return copied_to(spool, sound)
