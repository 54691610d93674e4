"""Numeric targets. The audio is synthetic, so these test plumbing and formulas, and not accuracy."""

import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import pearsonr
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GroupKFold, cross_val_score

import emotk
from emotk.evaluation.calibration import recalibrated
from emotk.evaluation.numbers import read_numbers
from emotk.systems.pooled.fit_scale import fit_scale, plain_scale
from emotk.systems.pooled.scales import Evidence
from tests.conftest import run_in_process
from tests.test_manual import blocks

FORMAT2 = Path(__file__).with_name("format2")


def lin(x, y):
    return 2 * np.cov(x, y, bias=True)[0, 1] / (np.var(x) + np.var(y) + (np.mean(x) - np.mean(y)) ** 2)


@pytest.fixture(scope="module")
def rated(toy):
    """Each synthetic emotion has its own arousal and valence. A quarter of the valences are blank."""
    manifest = emotk.load(toy / "all.csv")
    index, random = manifest.groups(["emotion"])[1], np.random.default_rng(0)
    valence = np.array([-1.0, 1.0, 0.0])[index] + random.normal(0, 0.1, len(index))
    valence[::4] = np.nan
    return manifest.assign(
        arousal=np.round(20 + 30 * index + random.normal(0, 3, len(index))), valence=valence.round(2)
    )


@pytest.fixture(scope="module")
def rater(rated):
    return emotk.train(emotk.select(rated, fold=(0, 4), invert=True), target="arousal,valence", augment=0)


@pytest.fixture(scope="module")
def ratings(rater, rated):
    return emotk.decode(rater, emotk.select(rated, fold=(0, 4)))


def test_each_target_is_learnt_on_its_own_scale(rater, ratings):
    assert rater.counts.tolist() == [27, 21]
    for predicted, reference in zip(ratings.predicted.T, ratings.reference.T, strict=True):
        known = ~np.isnan(reference)
        assert lin(predicted[known], reference[known]) > 0.7
    assert (ratings.low <= ratings.predicted).all() and (ratings.predicted <= ratings.high).all()


def test_files_keep_a_model_and_its_answers(rater, ratings, rated, tmp_path):
    for thing, name in (
        (rater, "model.h5"),
        (ratings, "ratings.h5"),
        (ratings, "ratings.csv"),
        (ratings, "ratings.csv"),
    ):
        emotk.save(thing, tmp_path / name)
    for name in "model.h5", "ratings.h5":
        with h5py.File(tmp_path / name) as file:
            assert file.attrs["format_version"] == 2
    again = emotk.decode(tmp_path / "model.h5", emotk.select(rated, fold=(0, 4)))
    printed = emotk.load(tmp_path / "ratings.csv")
    assert list(printed.columns)[:6] == [
        "id",
        "status",
        "predicted_arousal",
        "low_arousal",
        "high_arousal",
        "reference_arousal",
    ]
    for found in again, emotk.load(tmp_path / "ratings.h5"), emotk.Ratings.of_predictions(printed):
        for name in "predicted", "low", "high", "reference":
            assert_allclose(getattr(found, name), getattr(ratings, name), rtol=1e-5, atol=1e-5)
    assert_array_equal(ratings.to_pandas()["reference_valence"], ratings.reference[:, 1])


def test_a_stored_model_gives_its_stored_ratings():
    found = emotk.decode(FORMAT2 / "ratings.h5", FORMAT2.with_name("format1") / "synthetic.flac")
    stored = emotk.load(FORMAT2 / "ratings-scores.h5")
    assert found.targets == stored.targets == ("arousal", "valence") and found.ok.all()
    for name in "predicted", "low", "high":
        assert_allclose(getattr(found, name), getattr(stored, name), rtol=2e-3, atol=5e-3)


def test_one_array_and_silence(rater, ratings):
    rating = rater.predict(*soundfile.read(ratings.utterances["path"][0]))
    assert_allclose(
        [rating.values["valence"], *rating.intervals["valence"]],
        [ratings.predicted[0, 1], ratings.low[0, 1], ratings.high[0, 1]],
        atol=1e-4,
    )
    assert rater.predict(np.zeros(16000), 16000) == emotk.Rating({}, {}, "no-speech")
    for options in {"priors": "train"}, {"classes": "a,b"}:
        with pytest.raises(emotk.UsageError, match="numbers"):
            emotk.decode(rater, ratings.utterances, **options)


def test_a_long_recording_is_rated_as_its_sentences_are(rater, ratings):
    clips = [soundfile.read(path)[0] for path in ratings.utterances["path"][:3]]  # of one emotion
    found = emotk.decode(
        rater, emotk.Signals.of({"short": clips[0], "long": np.concatenate(clips * 3)}, 16000)
    )
    assert found.utterances.ids.tolist() == ["short", "long"] and "_window_of" not in found.utterances
    assert_allclose(found.predicted[0], ratings.predicted[0], atol=1e-3)
    assert abs(found.predicted[1, 0] - ratings.predicted[:3, 0].mean()) < 12


def test_cross_validation_predicts_unrated_rows_too(rated, rater, ratings, tmp_path):
    found = emotk.cross_validate(rated, target=["arousal", "valence"], augment=0)
    assert found.ok.all() and not np.isnan(found.predicted).any()
    assert_allclose(found.take(found.utterances["fold"] == "0").predicted, ratings.predicted, atol=1e-3)
    emotk.save(found, tmp_path / "x.csv")
    command = f"results {tmp_path}/x.csv --by gender -o {tmp_path}/x"
    for suffix in ".txt", ".txt", ".json", ".json":  # a report may replace an earlier one
        assert run_in_process(command + suffix).exit_code == 0
    figures = json.loads((tmp_path / "x.json").read_text())["targets"]["valence"]
    assert (figures["count"], figures["unrated"]) == (27, 9)
    assert f"{figures['ccc']:.3f}   of valence" in (tmp_path / "x.txt").read_text()


def test_the_regressor_is_train_and_decode(rated, ratings):
    training = emotk.select(rated, fold=(0, 4), invert=True)
    y = pandas.DataFrame({name: training.numbers(name) for name in ("arousal", "valence")})
    fitted = clone(emotk.Regressor(augment=0)).fit(training["path"], y, groups=training["speaker"])
    fitted, paths = pickle.loads(pickle.dumps(fitted)), ratings.utterances["path"]
    assert is_regressor(fitted) and fitted.model_.targets == ("arousal", "valence")
    assert_allclose(fitted.predict(paths), ratings.predicted, atol=1e-3)
    assert_allclose(fitted.predict_interval(paths), [ratings.low, ratings.high], atol=1e-3)
    results = emotk.evaluate(ratings).targets.values()
    assert_allclose(
        fitted.score(paths, ratings.reference), np.mean([each.ccc for each in results]), atol=1e-3
    )


def test_the_regressor_on_arrays_and_one_target(rated):
    arrays, y = [soundfile.read(path)[0] for path in rated["path"]], rated.numbers("arousal")
    regressor = emotk.Regressor(sample_rate=16000, augment=0)
    assert (
        cross_val_score(
            regressor, arrays, y, groups=rated["speaker"], cv=GroupKFold(2), error_score="raise"
        ).min()
        > 0.5
    )
    assert_allclose(regressor.fit(arrays[:12], y[:12]).predict([np.zeros(16000)]), [y[:12].mean()])
    with pytest.raises(emotk.UsageError, match="Classifier"):
        regressor.fit(arrays, rated["emotion"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["3,5", "-0,25", "4", "3,333"], [3.5, -0.25, 4, 3.333]),
        (["3,333", "4"], [3.333, 4]),
        (["\N{MINUS SIGN}1", "+2", " 1e-2", ".5"], [-1, 2, 0.01, 0.5]),
        (["50%", "12,5 %", "0"], [0.5, 0.125, 0]),
        (["", "NA", "#DIV/0!", ".", "1"], [np.nan] * 4 + [1]),
        (["1,200", "950"], "decimals or thousands"),
        (["50%", "3"], "percentages"),
        *(
            (["1", cell], "cannot be read as a number")
            for cell in ["high", "3/5", "1.234,5", "inf", "1e99", "1_0", "03.Mai"]
        ),
    ],
)
def test_cells_as_people_save_them(cells, expected):
    table = emotk.Utterances.of({"x": cells}, "sheet.csv")
    if isinstance(expected, str):
        with pytest.raises(emotk.DataError, match=f"sheet.csv, column x.*{expected}"):
            read_numbers(table, "x")
    else:
        assert_allclose(read_numbers(table, "x"), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "flat"}, "nothing to learn"),
        ({"target": "sparse"}, "too few"),
        ({"target": "coded"}, "-999 looks like a code"),
        ({"target": "emotion"}, "cannot be read as a number"),
        ({"target": "absent"}, "no column 'absent'"),
        ({"target": "arousal,arousal"}, "each once"),
        ({"target": "arousal", "by": "gender"}, "--by"),
        ({"by": "valence"}, "--target valence"),
        ({"by": "r1,r2,r3"}, "--raters r1,r2,r3"),
        ({"raters": "arousal,valence"}, "--target NAME --raters"),
    ],
)
def test_what_cannot_be_learnt_is_refused_before_any_audio_is_read(rated, options, message):
    emotions = rated["emotion"]
    table = rated.assign(
        path=["/absent.wav"] * 36,
        flat=[3] * 36,
        sparse=[1, 2] + [""] * 34,
        coded=[1, 5, 3, -999] * 9,
        r1=emotions,
        r2=emotions[::-1],
        r3=emotions,
    )
    with pytest.raises((emotk.DataError, emotk.UsageError), match=message):
        emotk.train(table, **options)


def test_a_short_scale_still_makes_classes_but_points_to_target(rated, caplog):
    assert emotk.train(rated.assign(level=[1, 2, 3] * 12), by="level", augment=0).labels == ("1", "2", "3")
    assert "--target level" in caplog.text


SHAPES = {
    "normal": lambda latent: latent,
    "skewed": np.exp,
    "floor": lambda latent: np.maximum(latent, 0),
    "five points": lambda latent: np.clip(np.round(3 + 1.2 * latent), 1, 5),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_cover_nine_in_ten_and_predictions_keep_their_spread(shape):
    random = np.random.default_rng(1)

    def draw(size):
        """A head that sees the ratings through noise, which is greater in the short half of the utterances."""
        latent, short = random.normal(size=size), np.arange(size) % 2
        ratings = SHAPES[shape](latent)
        seen = SHAPES[shape](0.6 * (latent + random.normal(size=size) * (0.8 + short)))
        handicaps = np.column_stack([short, np.zeros((size, 2))])
        return Evidence((seen - seen.mean()) / ratings.std(), handicaps, np.ones(size)), ratings, short == 0

    evidence, ratings, original = draw(4000)
    scale = fit_scale(plain_scale(ratings), evidence, ratings, original)
    evidence, ratings, original = draw(20000)
    predicted, low, high = scale.rate(evidence)
    for rows in original, ~original:
        assert 0.87 <= np.mean(((low <= ratings) & (ratings <= high))[rows]) <= 0.93
    assert scale.bounds[0] <= low.min() and high.max() <= scale.bounds[1]
    best = pearsonr(predicted[original], ratings[original]).statistic
    assert lin(predicted[original], ratings[original]) > best - 0.02


def made_up(size=400, seed=0):
    random = np.random.default_rng(seed)
    speakers = np.arange(size) % 20
    reference = random.normal(3, 1, size)
    predicted = 0.5 + 0.8 * reference + random.normal(0, 0.5, size) + random.normal(0, 0.4, 20)[speakers]
    table = emotk.Utterances.of({"id": range(size), "speaker": speakers, "x": reference})
    column = predicted[:, None]
    return emotk.Ratings(table, ("x",), np.full(size, "ok", object), column, column - 1, column + 1)


def test_figures_and_their_intervals_over_speakers():
    ratings = made_up()
    x, y, speakers = ratings.predicted[:, 0], ratings.reference[:, 0], np.arange(400) % 20
    results = emotk.evaluate(ratings, by="speaker")
    found = results.targets["x"]
    expected = lin(x, y), pearsonr(x, y).statistic, np.sqrt(np.mean((x - y) ** 2)), np.mean(abs(x - y) <= 1)
    assert_allclose([found.ccc, found.pearson, found.rmse, found.coverage], expected, rtol=1e-6)
    random, members = np.random.default_rng(5), np.arange(400).reshape(20, 20).T
    draws = [members[random.integers(20, size=20)].ravel() for _ in range(1500)]
    assert_allclose(
        found.ccc_interval, np.percentile([lin(x[rows], y[rows]) for rows in draws], [2.5, 97.5]), atol=0.008
    )
    assert_allclose(
        results.to_pandas("speaker").loc[("x", "7"), "ccc"],
        lin(x[speakers == 7], y[speakers == 7]),
        rtol=1e-6,
    )
    assert emotk.as_html(results).count("<figure>") == 3


def test_another_hand_s_table_twice_over_and_against_ours(tmp_path):
    ratings = made_up()
    x, y = ratings.predicted[:, 0] / 2, ratings.reference[:, 0]
    rows = [f"{n};{n % 20};{x[n]:.6f};{y[n]:.6f}".replace(".", ",") for n in reversed(range(400))]
    (tmp_path / "other.csv").write_text("\n".join(["ID;Speaker;Predicted_X;X", *rows]))
    theirs = emotk.evaluate([tmp_path / "other.csv"] * 2).targets["x"]
    assert (
        theirs.count == 400 and theirs.coverage is None and theirs.ccc == pytest.approx(lin(x, y), abs=1e-5)
    )
    gap = emotk.evaluate(ratings, against=tmp_path / "other.csv").targets["x"].against
    assert gap.difference == pytest.approx(lin(2 * x, y) - lin(x, y), abs=1e-5) and gap.interval[0] > 0
    with pytest.raises(emotk.DataError, match="disagree on the reference"):
        emotk.evaluate(ratings, against=made_up(seed=1))
    plain = emotk.evaluate(emotk.Utterances.of({"predicted": x, "reference": y}))
    assert plain.targets["value"].ccc == pytest.approx(lin(x, y))


def test_undefined_figures_and_missing_answers_are_said():
    table = emotk.Utterances.of(
        {"status": ["ok", "ok", "no-speech"], "predicted_x": [2, 2, ""], "reference_x": [1, 3, 5]}
    )
    results = emotk.evaluate(table)
    assert (results.targets["x"].ccc, results.targets["x"].pearson, results.targets["x"].rmse) == (0, None, 1)
    assert "leave out 1 utterance with no prediction: 1 no-speech" in emotk.as_text(results)
    json.dumps(results.as_dict(), allow_nan=False)


def test_combining_and_merging_take_means_of_the_decided(tmp_path):
    first = made_up(4)
    status = np.array(["ok", "ok", "ok", "no-speech"], object)
    shifted = np.where(status[:, None] == "ok", first.predicted + 2, np.nan)
    second = replace(first, status=status, predicted=shifted, low=shifted - 3, high=shifted + 3)
    emotk.save(second.take(np.arange(4)[::-1]), tmp_path / "second.csv")
    combined = emotk.combine([first, tmp_path / "second.csv"])
    assert_allclose((combined.predicted - first.predicted)[:, 0], [1, 1, 1, 0], atol=1e-5)
    assert_allclose((combined.high - combined.low)[:, 0], [4, 4, 4, 2], atol=1e-5)
    with pytest.raises(emotk.UsageError, match="mean"):
        emotk.combine([first, second], method="stack")
    merged = second.merged(np.array([0, 0, 1, 1]), np.array([1.0, 3, 1, 9]))
    assert_allclose(merged.predicted[:, 0], [(shifted[0, 0] + 3 * shifted[1, 0]) / 4, shifted[2, 0]])


def test_held_out_ratings_move_the_scale_and_the_intervals():
    def on_another_scale(ratings):
        return replace(ratings, utterances=ratings.utterances.assign(x=10 * ratings.reference[:, 0] + 50))

    whole = on_another_scale(made_up(4000))
    found = recalibrated(whole.take(np.arange(2000)), whole.take(np.arange(2000, 4000)))
    results = emotk.evaluate(found).targets["x"]
    assert results.ccc > results.pearson - 0.005 and 0.88 < results.coverage < 0.92


def test_adapting_keeps_what_a_model_knew_on_another_scale(rater, rated):
    new = emotk.select(rated, fold=(0, 4))
    new = new.assign(arousal=1 + new.numbers("arousal") / 20)
    few, rest = new.take(np.array([0, 1, 3, 4, 6, 7])), new.take(np.array([2, 5, 8]))
    found = emotk.decode(emotk.train(few, target="arousal", from_model=rater, augment=0), rest)
    assert found.targets == ("arousal",) and lin(found.predicted[:, 0], found.reference[:, 0]) > 0.7


def test_the_manual_s_page(rated, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = emotk.select(rated, "speaker=s01,s02")
    table = table.assign(r1=table["emotion"], r2=table["emotion"], r3=table["emotion"][::-1])
    emotk.save(table, "rated.csv")
    shutil.copy(table["path"][0], "call.wav")
    for line in blocks("docs/ratings.md", "sh").splitlines():
        first, piped, second = line.partition(" | ")
        commands = [f"{first} -o piped.csv", second.replace(" -", " piped.csv", 1)] if piped else [first]
        assert [run_in_process(command).exit_code for command in commands] == [0] * len(commands)
    exec(blocks("docs/ratings.md", "python"), {})
    assert "('arousal', 'valence')" in capsys.readouterr().out and Path("report.html").is_file()
