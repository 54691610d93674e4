"""Tasks work on any recogniser: one defined here, outside the package, and each of emotk's own."""

import csv
import pickle
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from praatio import textgrid

import emotk
from emotk.data import extraction
from emotk.features.frontend import SETTINGS
from tests.test_format1 import FOLDER

SPECTRUM = emotk.FrontEnd("FBANK+PITCH", filters=12)


def mean_frames(features):
    return np.array([frames.mean(axis=0) for frames in features.stream()])


@dataclass
class NearestMean(emotk.Recogniser):
    """An utterance belongs to the class whose mean frame is nearest to its own."""

    labels: tuple
    means: np.ndarray
    deviation: np.ndarray
    front_ends = (SPECTRUM,)

    def score(self, batch):
        distances = ((mean_frames(batch)[:, None] - self.means) / self.deviation) ** 2
        return self.scores_of(batch.utterances, -distances.sum(axis=2) / 2)


class NearestMeanTrainer(emotk.Trainer):
    front_ends = (SPECTRUM,)

    def fit(self, features):
        labels, classes = features.utterances.groups(self.by)
        vectors = mean_frames(features)
        means = np.array([vectors[classes == number].mean(axis=0) for number in range(len(labels))])
        return NearestMean(labels, means, (vectors - means[classes]).std(axis=0))


def conversation(manifest):
    """The clips with a second of silence after each, and the time of each one's middle."""
    clips = [np.pad(soundfile.read(path, dtype="float32")[0], (0, 16000)) for path in manifest["path"]]
    lengths = np.array([len(clip) for clip in clips]) / 16000
    return np.concatenate(clips), np.cumsum(lengths) - (lengths + 1) / 2


def labels_at(timeline, times):
    return timeline.predicted[np.searchsorted(timeline.utterances.numbers("end"), times)]


def test_a_recogniser_from_outside_decodes_cross_validates_and_makes_a_timeline(emodb):
    data = emotk.select(emodb, ["emotion=anger,sadness", "speaker=03,08,09,10"])
    test, train = (emotk.select(data, fold=(1, 2), invert=invert) for invert in (False, True))
    recogniser = NearestMeanTrainer().fit(emotk.extract(train, "FBANK+PITCH", filters=12))
    decoded = emotk.decode(recogniser, test)
    assert emotk.evaluate(decoded).uar > 0.9

    folds = emotk.cross_validate(data, system=NearestMeanTrainer(), folds=2)
    assert_allclose(folds.probabilities[folds.utterances["fold"] == "1"], decoded.probabilities, atol=1e-4)

    samples, middles = conversation(test)
    timeline = emotk.timeline(recogniser, emotk.Signals.of({"talk": samples}, 16000))
    assert np.mean(labels_at(timeline, middles) == test["emotion"]) > 0.8
    assert_allclose(emotk.combine([decoded, decoded]).probabilities, decoded.probabilities)
    assert recogniser.predict(np.zeros(16000), 16000) == emotk.Prediction(None, None, "no-speech", {})


@pytest.mark.parametrize("name", ["gmm", "hybrid", "sphmm", "pooled", "cascade-default", "cascade-paper"])
def test_every_kind_serves_every_task(name, tmp_path):
    model, audio = FOLDER / f"{name}.h5", FOLDER / "synthetic.flac"
    scores, recogniser = emotk.decode(model, audio), emotk.load(model)
    assert_allclose(scores.probabilities, emotk.load(FOLDER / f"{name}-scores.h5").probabilities, atol=1e-2)
    prediction = recogniser.predict(*soundfile.read(audio))
    assert prediction.label == scores.predicted[0]
    assert_allclose(list(prediction.probabilities.values()), scores.probabilities[0], atol=1e-4)
    assert set(emotk.timeline(recogniser, audio).predicted) <= {"", *recogniser.labels}
    assert list(emotk.combine([scores, FOLDER / f"{name}-scores.h5"]).predicted) == list(scores.predicted)
    assert emotk.decode(recogniser, audio, priors="train").ok.all()
    emotk.save(recogniser, tmp_path / "again.h5")
    for again in tmp_path / "again.h5", pickle.loads(pickle.dumps(recogniser)):
        assert_allclose(emotk.decode(again, audio).probabilities, scores.probabilities, atol=1e-6)
    assert all(len(repr(thing)) < 120 for thing in (recogniser, scores, *recogniser.front_ends))


@pytest.mark.parametrize("system", ["gmm-hmm", "speakers"])
def test_a_fold_of_any_system_is_training_on_the_rest(toy, system):
    manifest = emotk.load(toy / "all.csv")
    group = "text" if system == "speakers" else "speaker"
    test, rest = (emotk.select(manifest, fold=(0, 2), group=group, invert=invert) for invert in (False, True))
    if system == "speakers":
        direct = emotk.train_cascade(rest)
    else:
        features = emotk.extract(rest)
        direct = emotk.reestimate(emotk.initialise(features), features, mixtures=16)
    scores = emotk.cross_validate(manifest, system=system, folds=2)
    assert list(scores.utterances.ids) == list(manifest.ids)
    fold = scores.probabilities[scores.utterances["fold"] == "0"]
    assert_allclose(fold, emotk.decode(direct, test).probabilities, atol=1e-3)


def test_the_commands_cross_validate_hmms_and_hybrids(sh):
    for system in "gmm-hmm", "hybrid":
        done = sh(f"emo-xval $TOY/all.h5 --system {system} --folds 2 | emo-results -")
        assert "36 utterances of 3 classes" in done.stdout


def test_a_timeline_of_speakers(sh, emodb, tmp_path):
    known = emotk.select(emodb, "speaker=03,08,10,13")
    train, test = (emotk.select(known, block=(half, 2), group="text") for half in (0, 1))
    emotk.save(emotk.train_cascade(train), tmp_path / "speakers.h5")
    test = test.take(np.random.default_rng(0).permutation(len(test))[:12])
    samples, middles = conversation(test)
    soundfile.write(tmp_path / "talk.wav", samples, 16000)
    done = sh("spk-cascade identify speakers.h5 talk.wav --timeline --html talk.html")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    found = [next(row for row in rows if float(row["end"]) > time) for time in middles]
    assert [row["predicted"] for row in found] == list(test["speaker"])
    assert [row["predicted_gender"] for row in found] == list(test["gender"])
    sh("emo-decode speakers.h5 talk.wav --timeline -o talk.TextGrid")
    assert textgrid.openTextgrid(tmp_path / "talk.TextGrid", False).tierNames == ("speaker",)


def test_a_long_recording_is_scored_in_parts(model, toy, monkeypatch):
    clip = soundfile.read(toy / "wav/synthetic_s01_anger_t01_1.wav")[0]
    signals = emotk.Signals.of({"short": clip, "long": np.tile(clip, 6), "quiet": np.zeros(99999)}, 16000)
    monkeypatch.setattr(extraction, "LONGEST_PART", len(clip) / 16000 + 1e-3)
    scores = emotk.decode(model, signals)
    assert list(scores.status) == ["ok", "ok", "no-speech"] and scores.frames[1] == 6 * scores.frames[0]
    assert_allclose(scores.probabilities[1], scores.probabilities[0], atol=1e-6)


def test_merged_rows_by_hand():
    table = emotk.Utterances.of({"id": "abcdefg"})
    status = np.array(["ok", "ok", "no-speech", "no-speech", "unknown", "unknown", "ok"])
    probabilities = np.where((status == "ok")[:, None], [[0.9, 0.1], [0.2, 0.8]] + [[0.5, 0.5]] * 5, np.nan)
    scores = emotk.Scores.of_probabilities(table, ("emotion",), ("x", "y"), status, probabilities)
    merged = scores.merged(np.array([0, 0, 0, 1, 2, 2, 2]), np.array([1, 3, 9, 1, 1, 1, 1]))
    odds = np.array([0.9, 0.1]) ** 0.25 * np.array([0.2, 0.8]) ** 0.75
    assert_allclose(merged.probabilities[0], odds / odds.sum())
    assert list(merged.status) == ["ok", "no-speech", "unknown"] and merged.utterances.ids[0] == "b"


@pytest.mark.parametrize(
    "kind", ["MFCC", "MFCC_E_D", "FBANK_D_A", "PLP_0", "PITCH", "VOICE", "PROSODY", "LIBROSA_MFCC"]
)
def test_a_model_accepts_other_settings_only_if_they_give_the_same_frames(toy, kind):
    audio, usual = toy / "wav/synthetic_s01_anger_t01_1.wav", emotk.FrontEnd.parse(kind)
    frames, accepted = emotk.extract(audio, kind).stream()[0], []
    for setting in fields(usual):
        value = getattr(usual, setting.name)
        if setting.name in SETTINGS and setting.name != "preparation":
            other = (
                not value
                if isinstance(value, bool)
                else value - 1
                if isinstance(value, int)
                else value * 0.8 or 900.0
            )
            if usual.accepts(replace(usual, **{setting.name: other})):
                accepted.append(setting.name)
                assert_array_equal(emotk.extract(audio, kind, **{setting.name: other}).stream()[0], frames)
    assert "shift" not in accepted and ("min_f0" in accepted) == (kind not in ("PITCH", "VOICE", "PROSODY"))


def test_mistakes_in_a_call_are_named(toy, features, model):
    pooled = emotk.load(FOLDER / "pooled.h5")
    with pytest.raises(TypeError, match="encodr"):
        emotk.train(features, encodr="x")
    for call, message in (
        (lambda: emotk.extract(toy / "all.csv", filtres=40), "no setting filtres"),
        (lambda: emotk.decode(pooled, features, alpha=0.5), "no suprasegmental"),
        (lambda: emotk.decode(features, features), "not Features"),
        (lambda: emotk.decode(model, np.zeros(16000)), "Signals.of"),
        (lambda: emotk.decode(model, []), "no input"),
        (lambda: emotk.decode(model, features, jobs=0), "threads"),
        (lambda: emotk.cross_validate(features, system="svm"), "no system 'svm'"),
        (lambda: emotk.save(3, toy / "three.h5"), "no file format"),
    ):
        with pytest.raises(emotk.UsageError, match=message):
            call()
    for call, message in (
        (lambda: emotk.decode(toy / "gone.h5", features), "gone.h5"),
        (lambda: emotk.decode(model, toy / "gone.csv"), "gone.csv"),
        (lambda: emotk.reestimate(pooled, features), "no HMMs"),
        (lambda: emotk.initialise(toy / "all.csv"), "emo-featx"),
    ):
        with pytest.raises(emotk.DataError, match=message):
            call()


def test_files_serve_wherever_objects_do(toy, features, model):
    names, objects = (toy / "hmm.h5", toy / "all.h5"), (model, features)
    assert_array_equal(emotk.align(*names).states, emotk.align(*objects).states)
    assert emotk.reestimate(*names, passes=1).facts == emotk.reestimate(*objects, passes=1).facts
    assert_array_equal(
        emotk.normalise(names[1], "set").stream()[0], emotk.normalise(features, "set").stream()[0]
    )
    assert emotk.describe(names[0]) == emotk.describe(model)


def test_tables_become_data_frames(features, model):
    scores = emotk.decode(model, features)
    frame = scores.to_pandas()
    assert list(frame.columns) == list(scores.predictions().columns)
    assert_array_equal(frame[[f"p_{label}" for label in scores.labels]], scores.probabilities)
    assert list(features.to_pandas()["frames"]) == list(features.stream().lengths)
