"""emo-xval beside openSMILE's ComParE functionals under a linear SVM, and the timeline of an hour."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np
import soundfile

import emotk
from tests.benchmarks.timing import CORES, call, median, run, show, verdict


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


def main(manifest, peak, repeats):
    ours, uars = run("exec emo-xval all.csv --folds 5 -o xval.csv"), []
    theirs = call(lambda: uars.append(peer(manifest))).seconds
    rows = [
        ["", "s", "MB", "UAR %", "ratio"],
        [
            "emo-xval",
            f"{ours.seconds:.1f}",
            f"{ours.megabytes:.0f}",
            f"{100 * emotk.evaluate(emotk.load('xval.csv')).uar:.1f}",
            "",
        ],
        ["openSMILE + SVM", f"{theirs:.1f}", "", f"{100 * uars[0]:.1f}", verdict(theirs / ours.seconds, 3)],
    ]
    show("Cross-validation from audio", rows)
    timeline(manifest, repeats)
