"""Ten times the corpus, 200,000 short utterances, a recording of ten hours and 1,000 speakers.

The audio repeats, so this shows time and memory, and nothing of accuracy.
"""

from pathlib import Path

import numpy as np
import soundfile

import emotk
from tests.benchmarks.timing import median, run, show

COMMANDS = {
    "emo-featx": "emo-featx {0}.csv -o {0}.h5",
    "emo-select": "emo-select {0}.h5 --fold 0/5 -o out",
    "emo-norm": "emo-norm {0}.h5 --by speaker -o out",
    "emo-hinit": "emo-hinit {0}.h5 -o init.h5",
    "emo-herest, to 16 Gaussians": "emo-herest init.h5 {0}.h5 --mixtures 16 --passes 2 -o hmm.h5",
    "emo-align": "emo-align hmm.h5 {0}.h5 -o out",
    "emo-decode, features": "emo-decode hmm.h5 {0}.h5 -o found.csv",
    "emo-decode, audio": "emo-decode hmm.h5 {0}.csv -o found.csv",
    "emo-results": "emo-results found.csv",
    "emo-rbmtrain": "emo-rbmtrain {0}.h5 --context 11 --layers 64 --gaussian-epochs 1 --epoch-frames 0 -o out",
    "emo-train": "emo-train {0}.csv -o model.h5",
}


def measure(command):
    Path("out").unlink(missing_ok=True)
    return median(lambda: run(f"exec {command}"), 1)


def cells(cost):
    return [f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"]


def repeated(manifest, size, name, **columns):
    emotk.save(
        manifest.take(np.resize(np.arange(len(manifest)), size)).assign(id=range(size), **columns),
        f"{name}.csv",
    )


def main(manifest, peak, repeats):
    repeated(manifest, 10 * len(manifest), "tenfold")
    repeated(manifest, 200_000, "short", start=["0.5"] * 200_000, end=["1"] * 200_000)
    costs = {}
    for name in "all", "short", "tenfold":
        costs[name] = [measure(command.format(name)) for command in COMMANDS.values()]
        if name != "all":
            Path(f"{name}.h5").unlink()
    rows = [["command", "corpus s", "MB", "tenfold s", "MB", "growth", "200,000 short s", "MB"]]
    for title, once, short, tenfold in zip(COMMANDS, *costs.values(), strict=True):
        rows.append(
            [title, *cells(once), *cells(tenfold), f"{tenfold.seconds / once.seconds:.1f}x", *cells(short)]
        )
    show("Scale (targets: 11x, 1500 MB)", rows)

    with soundfile.SoundFile("long.wav", "w", 16000, 1) as file:
        for path in np.resize(manifest["path"], 100_000):
            if file.frames < 36000 * 16000:
                file.write(soundfile.read(path, dtype="int16")[0])
    speakers = [f"s{number % 1000}" for number in range(12_000)]
    repeated(
        manifest, len(speakers), "crowd", speaker=speakers, gender=["ab"[n % 2] for n in range(len(speakers))]
    )
    commands = {
        "10 hours: emo-featx": "emo-featx long.wav -o out",
        "10 hours: emo-decode": "emo-decode hmm.h5 long.wav",
        "10 hours: emo-decode --timeline": "emo-decode model.h5 long.wav --timeline",
        "1,000 speakers: spk-cascade train": "spk-cascade train crowd.csv -o crowd.h5",
        "1,000 speakers: spk-cascade identify": "spk-cascade identify crowd.h5 all.csv -o found.h5",
    }
    show(
        "Extremes", [["work", "s", "MB"], *([title, *cells(measure(own))] for title, own in commands.items())]
    )
    Path("long.wav").unlink()
