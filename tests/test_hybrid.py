"""Pre-training and fine-tuning as steps and commands."""

import logging

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emotk
from emotk.dbn.device import open_device
from emotk.features import table
from emotk.formats.checkpoint import Checkpoint
from emotk.systems.hybrid import annealing, pretrain
from emotk.systems.hybrid.sampling import Descent, FrameSampler

SMALL = {"context": 5, "layers": [40, 30]}


@pytest.fixture
def train(features):
    return emotk.select(features, "text!=t03")


@pytest.fixture
def valid(features):
    return emotk.select(features, "text=t03")


def parameters(thing):
    layers = thing.rbms if isinstance(thing, emotk.Dbn) else thing.hmms.emission.network.layers
    return np.concatenate([part.ravel() for layer in layers for part in layer])


@pytest.mark.parametrize("pretrained", [True, False])
def test_a_hybrid_learns_and_serves_like_any_model(model, train, valid, toy, tmp_path, pretrained):
    start = SMALL
    if pretrained:
        emotk.save(emotk.pretrain(train, **SMALL, gaussian_epochs=10, epochs=10), tmp_path / "dbn.h5")
        start = {"dbn": emotk.load(tmp_path / "dbn.h5")}
        errors = start["dbn"].facts["layer_1_errors"]
        assert errors[-1] < 0.8 * errors[0]
    emotk.save(
        emotk.finetune(model, train, valid=valid, rate=0.1, batch=16, max_epochs=4, **start),
        tmp_path / "x.h5",
    )
    hybrid = emotk.load(tmp_path / "x.h5")
    for own, old in zip(hybrid.hmms.chains, model.hmms.chains, strict=True):
        assert_array_equal(own.probabilities, old.probabilities)
    scores = emotk.decode(hybrid, valid)
    assert emotk.evaluate(scores).uar == pytest.approx(scores.valid_uar) and scores.valid_uar > 0.6
    assert_allclose(emotk.decode(hybrid, valid.utterances["path"][3]).fused[0], scores.fused[3], atol=1e-4)
    assert np.mean(emotk.align(hybrid, train).states == emotk.align(model, train).states) > 0.5
    with pytest.raises(emotk.DataError, match="no Gaussians"):
        emotk.reestimate(hybrid, train)


def test_emissions_are_posteriors_over_the_states_shares(model, train, valid):
    emission = emotk.finetune(model, train, valid=valid, max_epochs=1, **SMALL).hmms.emission
    states = emotk.align(model, train).states
    frames = np.random.default_rng(0).standard_normal((9, 39), np.float32)
    emitted = emission.log_likelihoods(frames, np.array([0, 9]))
    assert_allclose(np.exp(emitted) @ np.bincount(states) / len(states), 1, rtol=1e-5)
    assert emitted.max() <= emission.ceiling


def test_a_worse_epoch_is_undone_and_halves_the_rate(model, train, valid, monkeypatch, caplog):
    def run(uars, **options):
        monkeypatch.setattr(annealing, "uar_of", lambda _, script=iter(uars): next(script))  # noqa: B008
        return emotk.finetune(model, train, valid=valid, **SMALL, **options)

    with caplog.at_level(logging.INFO, "emotk"):
        whole = run([0.5, 0.5, 0.4, 0.6] + [0.55] * 9)
    rates = [record.args[1] for record in caplog.records if "at rate" in record.msg]
    assert rates == [0.01, 0.01, 0.01, 0.005, 0.005, *(0.01 / 2**n for n in range(2, 7))]
    assert whole.facts["valid_uar"] == 0.6
    assert_array_equal(parameters(whole), parameters(run([0.5, 0.5, 0.4, 0.6], max_epochs=4)))
    assert len(run([0.5] * 99, max_epochs=6).facts["valid_uars"]) == 6


@pytest.mark.parametrize("trainer", ["pretrain", "finetune"])
def test_a_run_stopped_after_every_epoch_ends_as_an_unbroken_one(
    model, train, valid, tmp_path, monkeypatch, trainer
):
    def run(**options):
        if trainer == "pretrain":
            return emotk.pretrain(train, **SMALL, **options)
        return emotk.finetune(model, train, valid=valid, max_epochs=5, **SMALL, **options)

    def save_and_die(*arguments, save=Checkpoint.save):
        save(*arguments)
        raise KeyboardInterrupt

    unbroken = run()
    run(checkpoint=tmp_path / "state", seed=1)  # a checkpoint of other settings must not count
    monkeypatch.setattr(Checkpoint, "save", save_and_die)
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            run(checkpoint=tmp_path / "state")
    assert_array_equal(parameters(run(checkpoint=tmp_path / "state")), parameters(unbroken))


def test_a_killed_command_resumes(sh, tmp_path):
    command = "emo-rbmtrain $TOY/all.h5 --context 5 --layers 64,64 --gaussian-epochs 150 -j1"
    sh(f"{command} -o whole.h5")
    sh(f"{command} -o x.h5 & until [ -e x.h5.checkpoint ]; do sleep 0.01; done; kill -9 $!; wait")
    assert not (tmp_path / "x.h5").exists()
    assert "resuming" in sh(f"{command} -o x.h5").stderr
    assert_array_equal(*(parameters(emotk.load(tmp_path / name)) for name in ("whole.h5", "x.h5")))
    assert not (tmp_path / "x.h5.checkpoint").exists()
    assert "not a checkpoint" in sh(f"{command} --checkpoint whole.h5 -o x.h5", 1).stderr


def test_threads_and_stored_activations_change_nothing(train, monkeypatch):
    first = emotk.pretrain(train, context=11, layers=[200, 150], jobs=1)
    monkeypatch.setattr(pretrain, "KEPT_BYTES", 0)
    assert_array_equal(
        parameters(emotk.pretrain(train, context=11, layers=[200, 150], jobs=2)), parameters(first)
    )


def test_divergence_stops_with_advice(model, train, valid):
    with pytest.raises(emotk.DataError, match=r"(?s)diverged.*--gaussian-rate 0\.5"):
        emotk.pretrain(train, **SMALL, gaussian_rate=5)
    with pytest.raises(emotk.DataError, match=r"diverged.*--rate"):
        emotk.finetune(model, train, valid=valid, rate=1e4, **SMALL)


def test_inputs_that_do_not_belong_together_are_refused(model, features, train, valid):
    def tune(data=train, **options):
        emotk.finetune(model, data, **{"valid": valid, "max_epochs": 1, **options})

    with pytest.raises(emotk.DataError, match="shares 12 utterances"):
        tune(features)
    with pytest.raises(emotk.DataError, match="other states"):
        tune(alignment=emotk.align(emotk.initialise(train, states=2), train))
    with pytest.raises(emotk.DataError, match="lacks"):
        tune(alignment=emotk.align(model, valid))
    with pytest.raises(emotk.DataError, match="same audio, window and shift"):
        tune(emotk.extract(train.utterances, shift=5), alignment=emotk.align(model, train))
    with pytest.raises(emotk.DataError, match="needs FBANK"):
        tune(dbn=emotk.pretrain(emotk.extract(train.utterances, "FBANK"), **SMALL))
    with pytest.raises(emotk.UsageError, match="odd"):
        tune(context=4)


def test_the_commands_pipe_and_need_no_audio_library(sh):
    sh("emo-select $TOY/all.h5 --where text=t03 -o v.h5 && emo-select $TOY/all.h5 --where text!=t03 -o t.h5")
    done = sh(
        "export PYTHONPROFILEIMPORTTIME=1; emo-rbmtrain t.h5 --context 3 --layers 2x16 "
        "| emo-finetune $TOY/hmm.h5 t.h5 --dbn - --valid v.h5 --max-epochs 1 | tee x.h5 | emo-decode - v.h5"
    )
    assert (
        len(done.stdout.splitlines()) == 13 and "soundfile" not in done.stderr and "soxr" not in done.stderr
    )
    assert "117 x 16 x 16 x 10" in sh("emo-info x.h5").stdout


def test_beyond_the_memory_budget_frames_are_shuffled_in_blocks(model, train, valid, monkeypatch):
    monkeypatch.setattr(table, "SHARD_BYTES", 30_000)
    stream, standardiser = train.stream(), model.branch.standardiser
    whole, deck = (
        FrameSampler(stream, standardiser, 5, open_device("cpu", 1), Descent(memory=memory))
        for memory in (9, 0.15)
    )
    drawn = []
    for windows, centres, frames, _ in deck.epoch(np.random.default_rng(0), ""):
        assert_array_equal(windows.frames[centres], whole.windows.frames[frames])
        drawn.append(frames)
    assert len(drawn) > 2 and sorted(np.concatenate(drawn)) == list(range(stream.lengths.sum()))
    dbn = emotk.pretrain(train, **SMALL, gaussian_epochs=10, epochs=10, memory=0.15)
    hybrid = emotk.finetune(model, train, dbn=dbn, valid=valid, rate=0.1, batch=16, max_epochs=4, memory=0.15)
    assert hybrid.facts["valid_uar"] > 0.6
