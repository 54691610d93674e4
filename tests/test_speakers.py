"""Who is speaking, the folds that follow from it, and the labels that a model may learn."""

import json

import numpy as np
import pytest

import emotk
from emotk.evaluation.folds import with_folds
from emotk.spelling import look_alike

CAVEAT = "not for new speakers"


def table(source="the data", **columns):
    size = len(next(iter(columns.values())))
    return emotk.Utterances.of({"id": [f"{source}{n}" for n in range(size)], **columns}, source)


def folds(utterances, group=None):
    return "".join(with_folds(utterances, group, None)["fold"])


@pytest.mark.parametrize(
    "name", ["speaker_id", "speaker id", "SpeakerID", "spk", "spkr_no", "actor", "participant", "client_id"]
)
def test_the_usual_names_of_the_speaker_column(name, caplog):
    utterances = table(**{name: ["a", "b", "a", "b"]}, predicted_speaker=["x"] * 4, speaker_age=[1, 2, 3, 4])
    assert folds(utterances) == "0101" and CAVEAT not in caplog.text
    assert list(emotk.select(utterances, "speaker=a")[name]) == ["a", "a"]


def test_a_filled_column_of_speakers_beats_a_blank_one_and_tables_may_name_it_differently():
    assert list(table(speaker=["", ""], speaker_id=["a", "b"]).speakers()) == ["a", "b"]
    assert list(emotk.Utterances.concatenate([table(spk=["a"]), table(actor=["b"])]).speakers()) == ["a", "b"]


def test_spellings_of_a_name_are_one_person(caplog):
    utterances = table(speaker_id=["03", "3", "3.0", "30", "S01", "s1", "1.1", "1.10", "1.01"])
    assert list(utterances.speakers()) == ["03", "03", "03", "30", "S01", "S01", "1.1", "1.10", "1.01"]
    assert folds(utterances) == folds(utterances, "speaker_id") == "000455231"
    assert "03 = 3 = 3.0" in caplog.text


@pytest.mark.parametrize(
    ("corpora", "expected"),
    [
        (["emodb", "emodb", "emovo", "emovo"], "0123"),
        (["corpus1", "corpus1", "corpus2", "corpus2"], "0123"),
        (["train", "train", "test", "test"], "0101"),
        (["emodb_train", "emodb_train", "EmoDB-dev", "EmoDB-dev"], "0101"),
        (["part1", "part1", "part2", "part2"], "0101"),
        (["emodb", "emodb", "", ""], "0101"),
    ],
)
def test_corpora_tell_namesakes_apart_but_parts_of_one_do_not(corpora, expected):
    assert folds(table(speaker=["03", "08"] * 2, dataset=corpora)) == expected


def test_namesakes_in_two_manifests_are_two_people_who_stay_in_one_fold(tmp_path, caplog):
    def pooled(*names):
        return emotk.Utterances.pool([table(name, speaker=["03", "08"]) for name in names])

    for halves in pooled("train.csv", "test.csv"), pooled("fold0/x.csv", "fold1/x.csv"):
        assert list(halves.speakers()) == ["03", "08"] * 2 and not caplog.text
    both = pooled("a.csv", "b.csv")
    assert list(both.speakers()) == ["a.csv/03", "a.csv/08", "b.csv/03", "b.csv/08"]
    assert "Add a column `corpus`" in caplog.text
    assert folds(both) == "0101" and list(emotk.select(both, fold=(0, 2))["speaker"]) == ["03", "03"]


def test_normalising_by_speaker_follows_the_people():
    arrays = {str(n): np.array([[n], [n + 1.0]]) for n in range(3)}
    features = emotk.Features.of(arrays, spk=["03", "3", "03"], corpus=["a", "a", "b"])
    means = [frames.mean() for frames in emotk.normalise(features, "speaker").stream()]
    assert means == pytest.approx([-(0.5**0.5), 0.5**0.5, 0], abs=1e-3)


def test_unnamed_speakers_are_one_group_and_are_marked(caplog):
    split = with_folds(table(speaker=["a", "", "b", "NA", "unknown"]), None, None)
    assert "".join(split["fold"]) == "10200" and CAVEAT in caplog.text
    assert list(split["speaker_in_training"]) == ["no", "unknown", "no", "unknown", "unknown"]


def test_a_split_by_another_column_marks_the_speakers_that_it_divides(caplog):
    split = with_folds(table(speaker=["03", "3", "b"], text=["x", "y", "y"]), "text", None)
    assert list(split["speaker_in_training"]) == ["yes", "yes", "no"] and CAVEAT in caplog.text


def test_cross_validation_is_the_same_whatever_the_speakers_column_is_called(toy):
    manifest = emotk.load(toy / "all.csv")
    renamed = {name.replace("speaker", "speaker_id"): cells for name, cells in manifest.columns.items()}
    usual, other = emotk.cross_validate(manifest), emotk.cross_validate(emotk.Utterances.of(renamed))
    assert np.array_equal(usual.probabilities, other.probabilities)
    assert "speaker_in_training" not in other.predictions()
    results = emotk.evaluate(other, by="speaker")
    assert results.resampled == "speaker" and not results.caveats


def test_without_speakers_the_log_and_every_report_say_so(sh, tmp_path, toy):
    manifest = emotk.load(toy / "all.csv")
    emotk.save(manifest.assign(speaker=[None] * len(manifest)), tmp_path / "all.csv")
    assert CAVEAT in sh("emo-xval all.csv --folds 2 -o x.csv").stderr
    assert CAVEAT in sh("emo-combine x.csv x.csv | emo-results - --html x.html").stdout
    assert CAVEAT in (tmp_path / "x.html").read_text()
    assert CAVEAT in json.loads(sh("emo-results x.csv --json").stdout)["caveats"][0]


@pytest.mark.parametrize("trainer", [emotk.train, emotk.initialise, emotk.cross_validate])
@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (None, "blank"),
        (np.nan, "blank"),
        ("NA", "missing value"),
        ("#N/A", "missing"),
        ("1.0", "same number"),
    ],
)
def test_trainers_refuse_what_is_no_class(trainer, odd, cause):
    arrays = {str(n): np.full((9, 2), float(n)) for n in range(6)}
    with pytest.raises(emotk.DataError, match=cause):
        trainer(emotk.Features.of(arrays, emotion=["1", "1", "joy", "joy", odd, odd]))


@pytest.mark.parametrize("labels", [["None", "Mild"], ["NA", "PA"], ["-", "+"]])
def test_a_mark_that_may_be_a_class_is_one_with_a_warning(labels, caplog):
    table(emotion=labels).check_classes(["emotion"])
    assert f"{labels[0]!r} is the label" in caplog.text


def test_speakers_as_classes_need_one_name_each():
    with pytest.raises(emotk.DataError, match="'S03' and 'S3' may be one person"):
        table(speaker=["S03", "S3"]).check_classes(["speaker"])
    with pytest.raises(emotk.DataError, match="a/03 and b/03 share a name"):
        table(speaker=["03", "03"], corpus=["a", "b"]).check_classes(["speaker"])


def test_a_rare_label_beside_its_near_twin_is_named(caplog):
    table(emotion=["anger"] * 9 + ["angry"] * 2 + ["fear"]).check_classes(["emotion"])
    assert len(caplog.records) == 1 and "'angry' (2 utterances) looks like 'anger'" in caplog.text


def test_which_labels_look_alike():
    twins = "anger angry, sad sadness, happy happiness, bored boredom, neutral nuetral, surprise surprised"
    others = "male female, happy unhappy, s01 s02, sad mad, anger fear, positive negative, disgust despair"
    assert all(look_alike(*pair.split()) for pair in twins.split(","))
    assert not any(look_alike(*pair.split()) for pair in others.split(","))


def test_an_enrolled_speaker_under_another_spelling_is_no_stranger_and_cannot_enrol_again(toy):
    manifest = emotk.load(toy / "all.csv")
    cascade = emotk.train_cascade(manifest, mixtures=2)
    probe = manifest.take(np.arange(4)).assign(speaker=["S1", "s01", "NA", "s10"])
    assert list(emotk.identify(cascade, probe).reference) == ["s01", "s01", "", "unknown"]
    with pytest.raises(emotk.DataError, match="s1"):
        emotk.enrol(cascade, probe, speaker="s1")
