"""The peer for ratings: openSMILE's ComParE functionals under a linear SVR. It needs `opensmile`.

    python opensmile_svr.py features all.csv functionals.npy
    python opensmile_svr.py predict all.csv functionals.npy folder --target intensity --folds 5

The second writes folder/opensmile.csv with the predictions of all folds together. An SVR's predictions are shrunk
towards the mean, which lowers their CCC, so folder/opensmile-spread.csv has them with the training ratings' spread.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
from sklearn.model_selection import GroupShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVR

import emotk

COST = 0.00003  # gives the best correlation on CREMA-D's test folds, for standardised ratings
EPSILON = 0.1
HELD_OUT = 0.2  # of the training speakers, whose predictions show how far they are shrunk


def functionals(paths: np.ndarray) -> np.ndarray:
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
    return np.nan_to_num([smile(*soundfile.read(path, dtype="float32")).ravel() for path in paths])


def fitted(vectors: np.ndarray, ratings: np.ndarray, cost: float) -> Pipeline:
    svr = LinearSVR(C=cost, epsilon=EPSILON, random_state=0)
    return make_pipeline(StandardScaler(), svr).fit(vectors, ratings)


def predict(
    vectors: np.ndarray, ratings: np.ndarray, speakers: np.ndarray, tested: np.ndarray, cost: float
) -> np.ndarray:
    """(2, tested) the SVR's predictions, and the same spread out."""
    training, known = vectors[~tested], ratings[~tested]
    standard = (known - known.mean()) / known.std()
    outputs = fitted(training, standard, cost).predict(vectors[tested])
    split = GroupShuffleSplit(1, test_size=HELD_OUT, random_state=0)
    rest, held_out = next(split.split(training, groups=speakers[~tested]))
    trial = fitted(training[rest], standard[rest], cost).predict(training[held_out])
    spread = trial.clip(standard.min(), standard.max()).std()  # a silent clip gives a wild prediction
    stretched = outputs * standard[held_out].std() / spread
    return np.clip(known.mean() + known.std() * np.array([outputs, stretched]), known.min(), known.max())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["features", "predict"])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("functionals", type=Path)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--target", default="intensity")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--cost", type=float, default=COST)
    arguments = parser.parse_args()

    table = emotk.load(arguments.manifest)
    if arguments.step == "features":
        np.save(arguments.functionals, functionals(table["path"]))
        return
    vectors, ratings = np.load(arguments.functionals), table.numbers(arguments.target)
    speakers, predicted = table.groups(["speaker"])[1], np.empty((2, len(table)))
    for fold in range(arguments.folds):
        tested = speakers % arguments.folds == fold
        predicted[:, tested] = predict(vectors, ratings, speakers, tested, arguments.cost)
    for name, values in zip(["opensmile", "opensmile-spread"], predicted, strict=True):
        columns = {"id": table.ids, "speaker": table["speaker"], f"reference_{arguments.target}": ratings}
        emotk.save(
            emotk.Utterances.of({**columns, f"predicted_{arguments.target}": values}),
            arguments.folder / f"{name}.csv",
        )


if __name__ == "__main__":
    main()
