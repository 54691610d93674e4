"""The recordings that sources.csv names."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

FULL_SCALE = 32768


def files(root: Path, use: str) -> Iterator[tuple[str, Path]]:
    """The kind and path of each file for "train" or "test". Each package is a folder of `root`."""
    with (Path(__file__).parent / "sources.csv").open(newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["use"] == use]
    for row in rows:
        names = [path.relative_to(root).as_posix() for path in sorted((root / row["package"]).rglob("*.*"))]
        paths = [
            root / name
            for name in names
            if re.search(row["pattern"], name)
            and not (row["leave_out"] and re.search(row["leave_out"], name))
        ]
        if not paths:
            raise SystemExit(f"{root / row['package']} has no files that match {row['pattern']}.")
        for number in np.random.default_rng(0).permutation(len(paths))[: int(row["files"])]:
            yield row["kind"], paths[number]


def read(path: Path, rate: int, seconds: float) -> np.ndarray:
    """The middle of a file, at most `seconds` long, as mono samples on the int16 scale."""
    with soundfile.SoundFile(path) as file:
        size = int(seconds * file.samplerate)
        file.seek(max(0, (file.frames - size) // 2))
        samples = file.read(size, "float32", always_2d=True).mean(axis=1)
        return FULL_SCALE * soxr.resample(samples, file.samplerate, rate)
