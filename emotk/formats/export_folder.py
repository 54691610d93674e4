"""Putting an export into a folder that may hold earlier exports, and files of the user's.

A hidden record in the folder lists each export's files with their checksums. Only a file that is still as an
export wrote it is ever replaced or removed.
"""

import fcntl
import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from emotk.compute.locks import locked
from emotk.errors import DataError, count, some
from emotk.formats import container
from emotk.formats.files import PathLike, read_text
from emotk.formats.output import atomic_folder

log = logging.getLogger(__name__)

RECORD = ".emotk-export.json"
HTK_MODEL, HTK_FEATURES, HTK_MANIFEST, HTK_LABELS = "htk model", "htk features", "htk manifest", "htk labels"
KALDI_FEATURES, KALDI_MANIFEST, TEXTGRIDS = "kaldi features", "kaldi manifest", "textgrids"
# Files that would decide which utterances the folder holds, even if the export does not write them.
_DECISIVE = {KALDI_MANIFEST: {"segments"}, KALDI_FEATURES: {"wav.scp", "segments"}}


@dataclass(frozen=True)
class Export:
    kind: str
    utterances: str = ""  # a checksum of their ids, for features and manifests
    files: dict[str, str] = field(default_factory=dict)  # the checksum of each

    @classmethod
    def of_data(cls, kind: str, ids: Iterable[str]) -> "Export":
        return cls(kind, hashlib.sha256(json.dumps(sorted(ids)).encode()).hexdigest())

    def outdates(self, earlier: "Export") -> bool:
        """Whether the earlier export must go. A model stays beside data, and features beside their manifest."""
        if self.kind == earlier.kind:
            return True
        if earlier.kind == HTK_LABELS:
            return self.kind in (HTK_FEATURES, HTK_MANIFEST)
        if not (self.utterances and earlier.utterances):
            return False
        return self.utterances != earlier.utterances or bool(self.differences(earlier))

    def differences(self, other: "Export") -> list[str]:
        """The files that both write, but not alike."""
        return [name for name, checksum in self.files.items() if other.files.get(name, checksum) != checksum]


@contextmanager
def export_folder(target: PathLike, export: Export, inputs: Iterable[PathLike]) -> Iterator[Path]:
    """A temporary folder to fill. If the block succeeds, its files take the place of the exports they outdate."""
    final = Path(target).resolve()
    with locked(final if final.is_dir() else final.parent, fcntl.LOCK_EX):
        with atomic_folder(target) as partial:
            earlier = _read_record(final)
            yield partial
            export = replace(export, files={path.name: _checksum(path) for path in sorted(partial.iterdir())})
            kept = [other for other in earlier if not export.outdates(other)]
            stale = _stale_files(final, export, earlier, kept, inputs) if final.is_dir() else []
            # Until all files have moved, the record vouches for the old and the new, so a rerun can follow a kill.
            _write_record(partial, [*earlier, export])
            if final.is_dir():
                (partial / RECORD).replace(final / RECORD)
        for name in stale:
            (final / name).unlink()
        _write_record(final, [*kept, export])
    if stale:
        log.warning(
            "Removed %s of an earlier export from %s: %s.", count(len(stale), "file"), target, some(stale, 3)
        )
    for other in kept:
        if shared := export.differences(other):
            log.warning(
                "In %s, %s no longer describes the %s exported earlier.", target, some(shared), other.kind
            )


def _stale_files(
    folder: Path, export: Export, earlier: list[Export], kept: list[Export], inputs: Iterable[PathLike]
) -> list[str]:
    """The files to remove. It refuses if the export would remove or change any file that it must not."""
    present = set(os.listdir(folder))
    vouched = {pair for other in earlier for pair in other.files.items()}
    needed = {name for other in (*kept, export) for name in other.files}
    stale = ({name for name, _ in vouched} | _DECISIVE.get(export.kind, set())) & present - needed
    checksums = {name: _checksum(folder / name) for name in sorted(stale | (present & export.files.keys()))}
    changing = [name for name, checksum in checksums.items() if checksum != export.files.get(name)]
    if foreign := [name for name in changing if (name, checksums[name]) not in vouched]:
        raise DataError(
            f"{folder} has files that emotk did not export there, or that were edited since: {some(foreign, 5)}.\n"
            "This export would replace them or be mixed up with them. Move them, or name another folder."
        )
    read = {Path(path).resolve() for path in inputs}
    outdated = {name for other in earlier if other not in kept for name in other.files}
    used = [name for name in sorted({*changing, *outdated}) if folder in read or folder / name in read]
    if changing and used:
        raise DataError(
            f"This export would take the place of its own input in {folder}: {some(used, 5)}. Name another folder."
        )
    return sorted(stale)


def _checksum(path: Path) -> str:
    """Blank for a link, a folder or the like, which no export writes."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_record(folder: Path) -> list[Export]:
    if not (folder / RECORD).is_file():
        return []
    with container.blamed_on(str(folder / RECORD)):
        return [
            Export(entry["kind"], entry["utterances"], {name: str(x) for name, x in entry["files"].items()})
            for entry in json.loads(read_text(folder / RECORD))
        ]


def _write_record(folder: Path, exports: list[Export]) -> None:
    partial = folder / f"{RECORD}.new"
    partial.write_text(json.dumps([asdict(export) for export in exports], indent=1) + "\n")
    partial.replace(folder / RECORD)
