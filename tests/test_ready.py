"""The models that ship with emotk."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import emotk
from emotk.evaluation.centring import centred
from tests.conftest import ROOT, run_in_process
from tests.test_manual import blocks

SIX = "anger", "disgust", "fear", "happiness", "neutral", "sadness"
MODELS = pytest.mark.parametrize("name", ["ready", "ready-lite"])


@pytest.fixture(scope="module")
def clips(emodb):
    """They were among the training data, so they show that a model is whole and not how good it is."""
    return emotk.select(emodb, ["speaker=03,08", "text=a01,a02,a04", "emotion!=boredom"])


@MODELS
def test_a_model_names_the_emotions_that_it_learnt(name, clips):
    model = emotk.load(name)
    scores = emotk.decode(model, clips)
    assert model.labels == SIX and emotk.evaluate(scores).accuracy > 0.85
    answer = model.predict(*soundfile.read(clips["path"][0]))
    assert_allclose(list(answer.probabilities.values()), scores.probabilities[0], atol=1e-3)


@MODELS
def test_a_long_recording_is_judged_as_its_sentences_are(name, clips):
    emotions = "anger", "happiness", "neutral"
    paragraphs = {
        emotion: np.concatenate(
            [soundfile.read(path)[0] for path in clips["path"][clips["emotion"] == emotion]] * 3
        )
        for emotion in emotions
    }
    scores = emotk.decode(name, emotk.Signals.of(paragraphs, 16000))
    assert tuple(scores.predicted) == tuple(scores.utterances.ids) == emotions
    assert (
        scores.probabilities.max(axis=1).min() > 0.5 and scores.utterances.numbers("speech_novelty").max() < 2
    )


@MODELS
def test_a_model_knows_its_training_data(name, clips):
    with pytest.raises(emotk.DataError, match=f"{name} was trained on"):
        emotk.cross_validate(clips, from_model=name, augment=0)


def test_the_lite_model_has_no_encoder_and_everything_shipped_is_under_5_mb():
    assert not any(front_end.encoder for front_end in emotk.load("ready-lite").front_ends)
    shipped = [path for suffix in ("h5", "npz") for path in (ROOT / "emotk").rglob(f"*.{suffix}")]
    assert len(shipped) == 4 and sum(path.stat().st_size for path in shipped) < 5e6


def test_a_file_or_a_folder_of_that_name_is_still_the_users(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ready-lite").write_bytes((toy / "hmm.h5").read_bytes())
    Path("ready").symlink_to(toy / "wav")
    assert emotk.load("ready-lite").labels == SIX
    assert len(emotk.load("./ready-lite").labels) == len(emotk.load(Path("ready-lite")).labels) == 3
    assert len(emotk.decode("./ready-lite", "ready")) == 36


def test_centring_takes_out_each_speakers_leaning():
    table = emotk.Utterances.of({"id": range(31), "speaker": ["a"] * 15 + ["b"] * 16})
    odds = np.exp(np.random.default_rng(0).normal(size=(31, 3)))
    probabilities, status = odds / odds.sum(axis=1, keepdims=True), np.array(["ok"] * 30 + ["no-speech"])
    probabilities[30] = np.nan
    found = centred(
        emotk.Scores.of_probabilities(table, ("emotion",), tuple("xyz"), status, probabilities), ["speaker"]
    )
    for rows in slice(0, 15), slice(15, 30):
        expected = odds[rows] / odds[rows].prod(axis=0) ** (1 / (15 + 5))
        assert_allclose(found.probabilities[rows], expected / expected.sum(axis=1, keepdims=True))
    assert np.isnan(found.probabilities[30]).all()


def test_norm_speaker_with_a_ready_model_and_one_adapted_from_it(clips, toy):
    plain = emotk.decode("ready-lite", clips)
    assert_allclose(
        emotk.decode("ready-lite", clips, norm="speaker").probabilities,
        centred(plain, ["speaker"]).probabilities,
    )
    adapted = emotk.train(emotk.select(toy / "all.csv", "speaker=s01"), from_model="ready-lite", augment=0)
    assert emotk.decode(adapted, clips, norm="speaker", classes="anger,neutral").ok.all()
    with pytest.raises(emotk.DataError, match="speaker"):
        emotk.decode("ready-lite", clips["path"][0], norm="speaker")


def test_the_demo_answers_for_a_recording(sh, clips, tmp_path):
    angry = clips["path"][list(clips["emotion"]).index("anger")]
    (tmp_path / "my $call.flac").write_bytes(Path(angry).read_bytes())
    assert "my $call,ok,anger" in sh("$ROOT/recipes/demo/answer.sh 'my $call.flac' ready-lite").stdout
    assert (tmp_path / "exp/demo/timeline.html").is_file()


def test_the_recipe_trains_and_measures_a_model(sh, emodb, tmp_path):
    for name, speaker in ("cremad", "03"), ("emodb", "08"):
        emotk.save(emotk.select(emodb, [f"speaker={speaker}", "text=a01,a02,a04"]), tmp_path / f"{name}.csv")
    sh("emo-synth other --speakers 5 --emotions 2 --texts 2 --seconds 1 --seed 1 -o other.csv")
    sh("$ROOT/recipes/ready/run.sh CREMAD=cremad.csv EMODB=emodb.csv exp/ready/ready-lite.h5")
    measure = "$ROOT/recipes/ready/run.sh MODELS=exp/ready/ready-lite.h5 UNHEARD=other.csv CLIPS=3 DRAWS=1"
    sh(f"{measure} across adaptation")
    assert (tmp_path / "exp/ready/across.md").read_text().count("ready-lite.h5") == 2
    *_, adapted, _ = (tmp_path / "exp/ready/adaptation.md").read_text().split("|")
    assert float(adapted) > 70


def test_the_manuals_page(sh, toy, tmp_path, monkeypatch):
    emotk.save(
        emotk.select(toy / "all.csv", ["speaker=s01,s02", "emotion=anger,neutral"]), tmp_path / "few.csv"
    )
    sh("cp $TOY/wav/*s03_anger_t01* call.wav")
    monkeypatch.chdir(tmp_path)
    results = [run_in_process(line) for line in blocks("docs/ready.md", "sh").splitlines()]
    assert not any(result.exit_code for result in results) and "call,ok,anger" in results[-1].stdout
