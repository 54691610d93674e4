"""emo-xval beside openSMILE and a linear SVM, augmentation beside audiomentations, and the timeline of an hour."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import soundfile

import emotk
from emotk.data import acoustics
from emotk.data.augmentation import CONDITIONS, Augmenter
from tests.benchmarks.timing import CORES, call, median, run, show, verdict

RATE = 16000


@cache
def smile():
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)


def functionals(path):
    samples, rate = soundfile.read(path, dtype="float32")
    return np.nan_to_num(smile()(samples, rate).ravel())


def peer(manifest):
    """With its best C already known, and a process on each core for both the features and the folds."""
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        vectors = np.array(list(pool.map(functionals, manifest["path"], chunksize=50)))
    svm = make_pipeline(StandardScaler(), LinearSVC(C=0.0003, class_weight="balanced"))
    folds = PredefinedSplit(manifest.groups(["speaker"])[1] % 5)
    found = cross_val_predict(svm, vectors, manifest["emotion"], cv=folds, n_jobs=CORES)
    return balanced_accuracy_score(manifest["emotion"], found)


def timeline(manifest, repeats):
    """Held-out speakers' clips, with a second of silence after each, until there is an hour."""
    run("emo-select all.csv --fold 0/5 --invert | emo-train - -o model.h5")
    test, truth = emotk.select(manifest, fold=(0, 5)), []
    rows = np.random.default_rng(0).permutation(len(test))
    with soundfile.SoundFile("hour.wav", "w", 16000, 1) as file:
        while file.frames < 3600 * 16000:
            clip = soundfile.read(test["path"][row := rows[len(truth) % len(rows)]], dtype="int16")[0]
            truth.append((file.frames // 160, (file.frames + len(clip)) // 160, test["emotion"][row]))
            file.write(np.pad(clip, (0, 16000)))
    cost = median(lambda: run("exec emo-decode model.h5 hour.wav --timeline -o spans.csv"), repeats)
    spans = emotk.load("spans.csv")
    found = np.repeat(spans["predicted"], np.diff(np.rint(100 * spans.numbers("end")), prepend=0).astype(int))
    right = np.concatenate([found[begin:end] == label for begin, end, label in truth]).mean()
    clips = emotk.evaluate(
        emotk.decode(emotk.load("model.h5"), test.take(np.sort(rows[: len(truth)])))
    ).accuracy
    cells = [f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}", f"{100 * right:.1f}", f"{100 * clips:.1f}"]
    show(
        "A timeline of an hour (targets: 15 s, 1000 MB, within 5)",
        [["s", "MB", "right time %", "right clips %"], cells],
    )


def audiomentations_pipelines(folder):
    """For each of our conditions, its nearest transforms, with our noises and rooms as files."""
    import audiomentations as peer

    for kind, make, number in ("noises", acoustics.noise, 24), ("rooms", acoustics.room, 64):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for n in range(number):
            soundfile.write(folder / f"{kind}/{n}.wav", make(n, RATE) / 40, RATE, "FLOAT")
    line = [
        peer.BandPassFilter(1800, 1900, 1.5, 1.7, p=1),
        peer.Resample(8000, 8000, p=1),
        peer.BitCrush(6, 8, p=1),
    ]
    return {
        "microphone": peer.SevenBandParametricEQ(p=1),
        "noise": peer.AddBackgroundNoise(folder / "noises", 5, 25, p=1),
        "room": peer.ApplyImpulseResponse(folder / "rooms", p=1),
        "phone": peer.Compose(line),
    }


def augmentation(manifest, repeats):
    """One copy in each condition, on one core. The peer's telephone has no codec, and stays at 8 kHz."""
    clips = [soundfile.read(path, dtype="float32")[0] for path in manifest["path"][:500]]
    pipelines = audiomentations_pipelines(Path("audiomentations"))

    def ours():
        for clip in clips:
            list(Augmenter().copies(32768 * clip, RATE, len(CONDITIONS)))

    def theirs():
        for clip in clips:
            for pipeline in pipelines.values():
                pipeline(clip, RATE)

    rows = [["", "ms a copy"]]
    for name, work in ("emotk", ours), ("audiomentations", theirs):
        work()  # both load or build their noises and rooms on first use
        seconds = median(partial(call, work), repeats).seconds
        rows.append([name, f"{1000 * seconds / len(clips) / len(CONDITIONS):.2f}"])
    show("Augmentation", rows)


def cross_validation(manifest):
    uars = []
    theirs = call(lambda: uars.append(peer(manifest))).seconds
    rows = [["", "s", "MB", "UAR %", "ratio"]]
    for command, target in ("emo-xval", 4), ("emo-xval --augment 0", 8):
        ours = run(f"exec {command} all.csv --folds 5 -o xval.csv")
        uar = emotk.evaluate(emotk.load("xval.csv")).uar
        cells = [f"{ours.seconds:.1f}", f"{ours.megabytes:.0f}", f"{100 * uar:.1f}"]
        rows.append([command, *cells, verdict(theirs / ours.seconds, target)])
    rows.append(["openSMILE + SVM", f"{theirs:.1f}", "", f"{100 * uars[0]:.1f}", ""])
    show("Cross-validation from audio", rows)


def main(manifest, peak, repeats):
    cross_validation(manifest)
    augmentation(manifest, repeats)
    timeline(manifest, repeats)
