"""Several corpora at once, renaming and dropping labels, and deciding among some classes."""

import numpy as np
import pytest
import soundfile
from sklearn.metrics import recall_score

import emotk
from emotk.data.corpus import Corpus, Reading
from emotk.data.origins import corpus_names
from emotk.evaluation.folds import with_folds
from tests.conftest import run_in_process

CENTRES = {"anger": 0, "joy": 1, "calm": 2, "fear": 3, "angry": 0}


def corpus(labels, seed, dims=4):
    """Features in which each class has a dimension to itself. Every corpus has the same ids and speakers."""
    rng = np.random.default_rng(seed)
    emotions = labels * 6
    arrays = {
        str(n): rng.normal(6 * np.eye(dims)[CENTRES[label]], 1, (20, dims))
        for n, label in enumerate(emotions)
    }
    return emotk.Features.of(arrays, emotion=emotions, speaker=np.repeat(["03", "08", "09"], 2 * len(labels)))


def manifest(source, folder, names, **columns):
    paths = [f"/{folder}/{name}.wav" for name in names]
    return emotk.Utterances.of({"id": names, "path": paths, "speaker": ["03", "08"], **columns}, source)


def join(*parts, **options):
    return Corpus.joined(list(parts), Reading(), **options).only


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ("emodb.csv x/emovo.h5", "emodb emovo"),
        ("emodb/all.csv emovo/all.csv ased.csv", "emodb emovo ased"),
        ("emodb/data/all.csv emovo/data/all.csv", "emodb emovo"),
        ("emodb/train.csv emodb/dev.csv emovo/train.csv", "emodb emodb emovo"),
        ("a/x/all.csv a/y/all.csv b/x/all.csv", "r/a/x r/a/y r/b/x"),
    ],
)
def test_a_corpus_is_named_for_its_file_or_folder(sources, expected):
    assert corpus_names([f"/r/{source}" for source in sources.split()]) == expected.split()


def test_corpora_keep_their_speakers_and_ids_apart():
    table = join(manifest("a.csv", "a", ["1", "2"]), manifest("b.csv", "b", ["1", "3"], corpus=["mine", ""]))
    assert list(table["corpus"]) == ["a", "a", "mine", "b"]
    assert list(table.ids) == ["a/1", "2", "b/1", "3"]
    assert len(set(with_folds(table, None, None)["fold"])) == 4
    assert "speaker_in_training" not in with_folds(table, "corpus", 0)


@pytest.mark.parametrize(("names", "folders"), [(["train", "dev"], "xy"), (["monday", "tuesday"], "xx")])
def test_pieces_of_one_corpus_have_the_same_speakers(names, folders):
    table = join(manifest(names[0], folders[0], ["1", "2"]), manifest(names[1], folders[1], ["3", "4"]))
    assert "".join(with_folds(table, None, None)["fold"]) == "0101"
    assert set(with_folds(table, "corpus", 0)["speaker_in_training"]) == {"yes"}


def test_a_noisy_copy_has_the_same_speakers_and_another_corpus_with_the_same_names_does_not(tmp_path):
    def made(name, seed):
        return emotk.synthesise(tmp_path / name, speakers=2, emotions=2, texts=1, seconds=1, seed=seed)

    clean = made("clean", 0)
    assert len(set(join(clean, made("noisy", 0)).speakers(for_split=True))) == 2
    assert len(set(join(clean, made("other", 1)).speakers(for_split=True))) == 4


def test_a_recording_in_two_manifests_counts_once_unless_its_labels_differ():
    first = manifest("a.csv", "x", ["1", "2"], emotion=["joy", "calm"])
    assert list(join(first, manifest("b.csv", "x", ["1", "3"], emotion=["joy", "joy"])).ids) == [
        "1",
        "2",
        "3",
    ]
    with pytest.raises(emotk.DataError, match=r"a\.csv and b\.csv both list /x/1\.wav"):
        join(first, manifest("b.csv", "x", ["1", "3"], emotion=["calm", "joy"]))


def test_joined_features_read_any_rows_and_normalise_each_person_apart():
    first, second = corpus(["anger", "joy"], 0), corpus(["anger", "calm"], 1)
    both = join(first, second)
    arrays, rows = [*first.stream(), *second.stream()], np.random.default_rng(0).permutation(24)
    assert np.array_equal(both.stream().read(rows), np.concatenate([arrays[row] for row in rows]))
    alone = emotk.normalise(second, "speaker").stream()[0]
    assert np.allclose(emotk.normalise(both, "speaker")["corpus2/0"], alone, atol=1e-5)
    with pytest.raises(emotk.DataError, match="not made alike"):
        join(first, corpus(["anger"], 2, dims=5))


def test_corpora_at_different_rates_meet_at_the_lowest_and_copies_keep_their_sources(tmp_path):
    noise, parts = np.random.default_rng(0), []
    for rate in 16000, 8000:
        (folder := tmp_path / str(rate)).mkdir()
        soundfile.write(folder / "x.wav", noise.normal(0, 0.1, rate // 2), rate)
        (folder / "all.csv").write_text("path,emotion\nx.wav,joy\n")
        parts.append(folder / "all.csv")
    features = emotk.extract(parts)
    assert features.stream().front_end.rate == 8000 and list(features.utterances.ids) == ["16000/x", "8000/x"]
    table = join(*(emotk.extract(part, rate=8000, augment=1) for part in parts)).utterances
    assert list(table.source_ids) == ["16000/x", "16000/x", "8000/x", "8000/x"]


def test_across_corpora_each_test_is_of_the_shared_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    emotk.save(corpus(["anger", "joy", "calm"], 0), "a.h5")
    emotk.save(corpus(["angry", "joy", "fear"], 1), "b.h5")
    refused = run_in_process("xval a.h5 b.h5 --folds corpus")
    assert refused.exit_code == 1 and "--map angry=anger" in refused.stderr
    assert run_in_process("xval a.h5 b.h5 --folds corpus --map angry=anger -o x.csv").exit_code == 0
    assert set(emotk.load("x.csv")["predicted"]) == {"anger", "joy"}
    results = emotk.evaluate("x.csv", by="corpus")
    assert results.count == 24 and results.uar > 0.9 and list(results.breakdowns["corpus"]) == ["a", "b"]
    assert len(results.caveats) == 1 and "12 utterances of calm, fear" in results.caveats[0]


def test_a_map_renames_at_once_drops_and_refuses_what_matches_nothing():
    features = corpus(["anger", "joy", "calm"], 0)
    mapped = emotk.select(features, map=["anger=joy, joy=anger", "calm="])
    assert list(mapped.utterances["emotion"]) == ["joy", "anger"] * 6
    assert emotk.train(features, map={"calm": None, "joy": "glad"}).labels == ("anger", "glad")
    with pytest.raises(emotk.DataError, match=r"'Anger'.*Is it 'anger'"):
        emotk.train(features, map="Anger=rage")
    with pytest.raises(emotk.DataError, match="drops every"):
        emotk.train(features, map="anger=,joy=,calm=")
    for text in "anger", "=joy", "anger=a,anger=b", "a=b=c":
        with pytest.raises(emotk.UsageError):
            emotk.train(features, map=text)


def test_a_map_in_an_evaluation_changes_references_and_predictions():
    reference, predicted = np.random.default_rng(0).choice(["1", "2", "3", "4"], (2, 200))
    table = emotk.Utterances.of({"reference": reference, "predicted": predicted})
    merged = [np.where(labels == "2", "1", labels)[reference != "4"] for labels in (reference, predicted)]
    expected = recall_score(*merged, labels=["1", "3"], average="macro")
    assert emotk.evaluate(table, map={2.0: 1, 4: None}).uar == pytest.approx(expected)
    with pytest.raises(emotk.DataError, match="no label"):
        emotk.evaluate(table, map="5=1")


def test_classes_renormalise_and_the_other_references_are_not_counted(model, features, toy):
    whole, (first, _, last) = emotk.decode(model, features), model.labels
    some = emotk.decode(model, features, classes=[last, first])
    odds = whole.probabilities[:, [0, 2]]
    assert some.labels == (first, last) and np.allclose(some.probabilities, odds / odds.sum(axis=1)[:, None])
    results = emotk.evaluate(some)
    assert (
        results.count == 24
        and list(results.recall) == [first, last]
        and "12 utterances" in results.caveats[0]
    )
    assert emotk.evaluate(some, map={model.labels[1]: first}).count == 36
    path = emotk.load(toy / "all.csv")["path"][0]
    assert emotk.timeline(model, path, classes=f"{first},{last}").labels == (first, last)
    answer = emotk.restrict(model, [first, last]).predict(*soundfile.read(path))
    assert list(answer.probabilities.values()) == pytest.approx(some.probabilities[0], abs=1e-4)
    for classes, message in ([first], "two classes"), ([first, "rage"], "no class 'rage'"):
        with pytest.raises(emotk.UsageError, match=message):
            emotk.decode(model, features, classes=classes)


def test_a_map_in_decoding_adds_up_the_classes_that_it_joins(model, features):
    whole = emotk.decode(model, features)
    joined = emotk.decode(model, features, map=dict.fromkeys(model.labels[:2], "both"))
    assert joined.labels == ("both", model.labels[2]) and set(joined.reference) == set(joined.labels)
    assert np.allclose(joined.probabilities[:, 0], whole.probabilities[:, :2].sum(axis=1))
