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


def labelled(**columns):
    return emotk.Utterances.of({"id": range(len(next(iter(columns.values())))), **columns})


@pytest.mark.parametrize(
    ("cells", "condition", "kept"),
    [
        (["anger", "Anger", "ANGER", "joy"], "x=anger", "012"),
        (["anger", "Anger", "joy"], "x!=anger", "2"),
        (["col\u00e8re", "cole\u0300re", "joie"], "x=col\u00e8re", "01"),
        (["1", "1.0", "01", "10", "1.5"], "x=1", "012"),
        (["anger", "", "NA", "nan", "None"], "x!=", "04"),
        (["PA", "NA", ""], "x!=", "01"),
    ],
)
def test_a_condition_matches_every_spelling_and_says_so(cells, condition, kept, caplog):
    assert "".join(emotk.select(labelled(x=cells), condition).ids) == kept
    assert ("also matches" in caplog.text) == ("PA" not in cells)


def test_ids_match_exactly_and_a_near_twin_is_named(caplog):
    table = emotk.Utterances.of({"id": ["a", "A", "b"], "emotion": ["anger", "anger", "angry"]})
    assert list(emotk.select(table, "id=a").ids) == ["a"]
    assert len(emotk.select(table, "emotion=anger")) == 2 and "does not match 'angry'" in caplog.text


def test_select_takes_a_path(toy, tmp_path):
    assert set(emotk.select(toy / "all.csv", "speaker=s01")["speaker"]) == {"s01"}
    with pytest.raises(emotk.DataError, match=r"gone\.csv"):
        emotk.select(tmp_path / "gone.csv", "speaker=s01")


@pytest.mark.parametrize(
    "options",
    [
        {"fold": 3},
        {"fold": "0/2"},
        {"block": (0.5, 2)},
        {"sample_groups": -1},
        {"sample_groups": 1, "seed": -1},
        {"fold": (0, 2), "group": 3},
        {"where": 3},
        {"where": {"speaker": "s01"}},
    ],
)
def test_senseless_selections_are_usage_errors(features, options):
    with pytest.raises(emotk.UsageError):
        emotk.select(features, **options)
