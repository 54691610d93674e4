"""The peer for emotion: openSMILE's ComParE functionals under a balanced linear SVM. It needs `opensmile`.

    python opensmile_svm.py clean.csv out clean.csv phone.csv --folds 5

trains on the first manifest, and writes out/clean.csv and out/phone.csv with the predictions of all folds together.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import opensmile
from conditions import RATE, read_clip
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import emotk

COST = 0.0003  # the best on the clean clips of both EmoDB and CREMA-D
SMILE = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)


@cache
def functionals(path: str) -> np.ndarray:
    return np.nan_to_num(SMILE(read_clip(Path(path)), RATE).ravel())


def vectors_of(table: emotk.Utterances) -> np.ndarray:
    return np.array([functionals(path) for path in table["path"]])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("training", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tests", type=Path, nargs="+")
    parser.add_argument("--folds", type=int, required=True)
    arguments = parser.parse_args()

    folds = [(fold, arguments.folds) for fold in range(arguments.folds)]
    models = []
    for fold in folds:
        rest = emotk.select(emotk.load(arguments.training), fold=fold, invert=True)
        svm = make_pipeline(StandardScaler(), LinearSVC(C=COST, class_weight="balanced", random_state=0))
        models.append(svm.fit(vectors_of(rest), rest["emotion"]))
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for path in arguments.tests:
        tables = []
        for fold, svm in zip(folds, models, strict=True):
            test = emotk.select(emotk.load(path), fold=fold)
            columns = {"id": test.ids, "speaker": test["speaker"], "reference": test["emotion"]}
            tables.append(emotk.Utterances.of({**columns, "predicted": svm.predict(vectors_of(test))}))
        emotk.save(emotk.Utterances.concatenate(tables), arguments.folder / path.name)


if __name__ == "__main__":
    main()
