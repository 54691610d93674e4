"""emotk.Classifier under scikit-learn's tools."""

import pickle

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, cross_val_score

import emotk


@pytest.fixture(scope="module")
def manifest(toy):
    return emotk.load(toy / "all.csv")


def test_it_is_train_and_decode_and_survives_a_pickle(manifest):
    paths = list(manifest["path"])
    fitted = clone(emotk.Classifier(seed=3)).fit(paths, manifest["emotion"], groups=manifest["speaker"])
    scores = emotk.decode(emotk.train(manifest, seed=3), manifest)
    assert tuple(fitted.classes_) == scores.labels
    assert_allclose(pickle.loads(pickle.dumps(fitted)).predict_proba(paths), scores.probabilities, atol=1e-6)
    assert_array_equal(fitted.predict(np.array(paths)[:, None]), scores.predicted)


def test_cross_validation_and_a_grid_search_with_groups(manifest):
    arrays = [soundfile.read(path)[0] for path in manifest["path"]]
    classes = np.array([2, 10, 9])[manifest.groups(["emotion"])[1]]  # as text, these sort in another order
    classifier, speakers = emotk.Classifier("gmm-hmm", sample_rate=16000), manifest["speaker"]
    found = cross_val_score(
        classifier, arrays, classes, groups=speakers, cv=LeaveOneGroupOut(), error_score="raise"
    )
    right = emotk.cross_validate(manifest, system="gmm-hmm").predicted == manifest["emotion"]
    assert_allclose(found, [right[speakers == name].mean() for name in sorted(set(speakers))])
    search = GridSearchCV(classifier, {"kind": ["MFCC_E_D", "FBANK"]}, cv=GroupKFold(2), error_score="raise")
    search.fit(arrays, classes, groups=manifest["speaker"])
    assert_array_equal(search.predict(arrays), classes)
    assert_allclose(search.predict_proba([np.zeros(16000)]), 1 / 3)


def test_misuse_is_named(manifest):
    with pytest.raises(NotFittedError):
        emotk.Classifier().predict(manifest["path"])
    with pytest.raises(emotk.UsageError, match="sample_rate"):
        emotk.Classifier().fit([np.zeros(9)] * 2, ["a", "b"])
