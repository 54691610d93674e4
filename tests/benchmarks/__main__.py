import contextlib
import importlib
import logging
import os
import sys
import tempfile
from pathlib import Path

import click

import emotk
from tests.benchmarks.timing import CORES, matrix_peak, run

SUITES = [
    "gmm_hmm",
    "avx2",
    "dbn",
    "cascade",
    "train",
    "ready",
    "ratings",
    "encoder",
    "survey",
    "tables",
    "scale",
    "files",
    "summary",
    "diarise",
    "live",
]


@click.command()
@click.option(
    "--cremad", metavar="DIR", help="CREMA-D. Without it, a synthetic corpus of a tenth of its size is timed."
)
@click.option("--repeats", default=3, help="Each figure is the median of this many runs.")
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
def main(cremad, repeats, suites):
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    logging.getLogger("emotk").setLevel(logging.ERROR)
    modules = [importlib.import_module(f"tests.benchmarks.{suite}") for suite in suites or SUITES]
    manifest = emotk.prepare("cremad", cremad) if cremad else None
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        manifest = manifest or emotk.synthesise("wav", speakers=10, emotions=6, texts=12, seconds=2.5)
        emotk.save(manifest, "all.csv")
        run("emo-featx all.csv -o all.h5")
        frames, peak = emotk.load("all.h5").stream().lengths.sum(), matrix_peak()
        print(f"{'CREMA-D' if cremad else 'Synthetic corpus'}: {len(manifest):,} files, {frames:,} frames.")
        print(f"{CORES} cores; float32 matrix products peak at {peak / 1e9:.0f} GFLOP/s.")
        for module in modules:
            module.main(manifest, peak, repeats)


if __name__ == "__main__":
    main()
