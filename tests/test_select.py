import numpy as np
import pytest
from numpy.testing import assert_array_equal

import emotk


def speakers(features):
    return sorted(set(features.utterances["speaker"]))


def test_conditions_combine_and_frames_follow(features):
    subset = emotk.select(features, ["speaker=s01,s03", "text!=t01"])
    assert speakers(subset) == ["s01", "s03"] and len(subset) == 12
    for name, frames in zip(subset.utterances.ids, subset.stream(), strict=True):
        assert_array_equal(frames, features[name])
    assert len(emotk.select(features, ["speaker=s01,s03", "text!=t01"], invert=True)) == 24


def test_the_ith_speaker_is_in_fold_i_mod_k(features):
    folds = [speakers(emotk.select(features, fold=(i, 3))) for i in range(4)]
    assert folds == [["s01", "s04"], ["s02"], ["s03"], ["s01", "s04"]]
    assert speakers(emotk.select(features, fold=(0, 3), invert=True)) == ["s02", "s03"]


def test_sampled_groups_and_their_inverse_divide_the_selection(features):
    parts = [
        speakers(emotk.select(features, "speaker!=s02", sample_groups=1, invert=i)) for i in (False, True)
    ]
    assert len(parts[0]) == 1 and sorted(parts[0] + parts[1]) == ["s01", "s03", "s04"]
    assert len({speakers(emotk.select(features, sample_groups=1, seed=seed))[0] for seed in range(9)}) > 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "speaker=s01,s9"}, "is 's9'"),
        ({"where": "speaker!=1"}, "is '1'"),
        ({"where": "age=3"}, "no column 'age'"),
        ({"where": ["speaker=s01", "gender=female"]}, "No utterance"),
        ({"fold": (0, 5)}, "4 values of speaker"),
    ],
)
def test_what_matches_nothing_is_an_error(features, options, cause):
    with pytest.raises(emotk.DataError, match=cause):
        emotk.select(features, **options)


def test_skipped_recordings_go_with_their_labels(toy, tmp_path):
    manifest = emotk.load(toy / "all.csv")
    manifest["path"][0] = str(tmp_path / "gone.wav")
    features = emotk.extract(manifest, skip_bad=True)
    assert [len(emotk.select(features, fold=(i, 2)).skipped) for i in range(2)] == [1, 0]
    assert np.array_equal(
        emotk.select(manifest, fold=(1, 2)).ids, emotk.select(features, fold=(1, 2)).utterances.ids
    )
