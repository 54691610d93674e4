"""Pre-training and fine-tuning as steps and commands."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import emotk
from emotk.dbn.device import open_device
from emotk.dbn.network import random_layer
from emotk.dbn.windows import Windows
from emotk.features import table
from emotk.formats.checkpoint import Checkpoint
from emotk.systems.hybrid import annealing, pretrain
from emotk.systems.hybrid.jitter import Jitter
from emotk.systems.hybrid.sampling import Descent, FrameSampler
from emotk.systems.hybrid.start import rescaled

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
    emission = emotk.finetune(
        model, train, valid=valid, max_epochs=1, procedure="paper", **SMALL
    ).hmms.emission
    states = emotk.align(model, train).states
    frames = np.random.default_rng(0).standard_normal((9, 39), np.float32)
    emitted = emission.log_likelihoods(frames, np.array([0, 9]))
    assert_allclose(np.exp(emitted) @ np.bincount(states) / len(states), 1, rtol=1e-5)
    assert emitted.max() <= emission.ceiling


def test_in_the_papers_procedure_a_worse_epoch_is_undone_and_halves_the_rate(
    model, train, valid, monkeypatch, caplog
):
    def run(uars, **options):
        monkeypatch.setattr(annealing, "uar_of", lambda _, script=iter(uars): next(script))  # noqa: B008
        return emotk.finetune(model, train, valid=valid, procedure="paper", **SMALL, **options)

    with caplog.at_level(logging.INFO, "emotk"):
        whole = run([0.5, 0.5, 0.4, 0.6] + [0.55] * 9)
    rates = [record.args[1] for record in caplog.records if "at rate" in record.msg]
    assert rates == [0.01, 0.01, 0.01, 0.005, 0.005, *(0.01 / 2**n for n in range(2, 7))]
    assert max(whole.facts["valid_uars"]) == 0.6
    assert_array_equal(parameters(whole), parameters(run([0.5, 0.5, 0.4, 0.6], max_epochs=4)))
    assert len(run([0.5] * 99, max_epochs=6).facts["valid_uars"]) == 6


def test_by_default_the_rate_waits_and_a_late_epoch_near_the_best_is_chosen(
    model, train, valid, monkeypatch, caplog
):
    def run(uars, **options):
        monkeypatch.setattr(annealing, "uar_of", lambda _, script=iter(uars): next(script))  # noqa: B008
        return emotk.finetune(model, train, valid=valid, epoch_frames=1280, **SMALL, **options)

    monkeypatch.setattr(annealing, "PATIENCE", 20)  # two epochs
    uars = [0.5, 0.4, 0.8, 0.3, 0.75] + [0.5] * 9
    with caplog.at_level(logging.INFO, "emotk"):
        whole = run(uars)
    rates = [record.args[1] for record in caplog.records if "at rate" in record.msg]
    assert rates == [0.3] * 5 + [0.15] * 2 + [0.075] * 2 + [0.0375] * 2
    assert_array_equal(parameters(whole), parameters(run(uars, max_epochs=5)))
    assert not np.array_equal(parameters(whole), parameters(run(uars, max_epochs=3)))


@pytest.mark.parametrize("memory", [9, 0.15])
def test_frames_are_drawn_by_their_weights_and_jittered_by_utterance(model, train, monkeypatch, memory):
    monkeypatch.setattr(table, "SHARD_BYTES", 30_000)
    stream, standardiser = train.stream(), model.branch.standardiser
    sampler = FrameSampler(stream, standardiser, 5, open_device("cpu", 1), Descent(memory=memory))
    plain = (np.concatenate(list(stream)) - standardiser.mean) / standardiser.deviation
    early = np.arange(len(plain)) < len(plain) // 5
    weights = np.where(early, 0.5 / early.mean(), 0.5 / (1 - early.mean()))
    jitter = Jitter(np.diag(np.eye(39)[0]), 0, rounds=3)
    drawn = []
    for windows, centres, frames, _ in sampler.epoch(np.random.default_rng(0), "", weights, jitter):
        shifts = windows.frames[centres] - plain[frames]
        assert_allclose(shifts[:, 1:], 0, atol=1e-4)
        utterances = np.searchsorted(sampler.offsets, frames, "right")
        assert all(
            np.ptp(shifts[utterances == one, 0]) < 1e-4 < abs(shifts[utterances == one, 0][0])
            for one in set(utterances)
        )
        drawn.extend(frames)
    assert len(drawn) == len(plain) and early[drawn].mean() == pytest.approx(0.5, abs=0.04)


def test_rescaled_units_keep_their_directions_and_leave_saturation():
    rng = np.random.default_rng(0)
    frames = rng.standard_normal((5000, 20), np.float32)
    before = [random_layer(30, 20, 3, rng), random_layer(10, 30, 3, rng)]
    after = rescaled(before, open_device("cpu", 1), Windows(frames, np.array([0, 5000]), 1), rng)
    for old, new, (mean, deviation) in zip(before, after, [(-3, 2), (-2, 1)], strict=True):
        assert np.ptp(new.weights / old.weights, axis=1).max() < 1e-5
        sums = frames @ new.weights.T + new.bias
        assert_allclose(sums.mean(axis=0), mean, atol=0.25)
        assert_allclose(sums.std(axis=0), deviation, rtol=0.15)
        frames = expit(sums)


def test_the_default_window_narrows_on_little_data(train):
    frames = train.stream().lengths.sum()
    units = frames // (39 * 12)
    shapes = [[1], [units], [units, 2 * 39], [256]]  # the third's upper layer has the weights of two frames
    found = [emotk.pretrain(train, layers=layers, gaussian_epochs=1).context for layers in shapes]
    assert found == [37, 11, 9, 7]


def test_following_a_hybrid_repeats_its_training(model, train, valid, features, monkeypatch, tmp_path):
    uars = iter([0.5, 0.4, 0.8, 0.3, 0.75] + [0.5] * 9)
    monkeypatch.setattr(annealing, "uar_of", lambda _: next(uars))
    monkeypatch.setattr(annealing, "PATIENCE", 10)  # one epoch
    options = {"epoch_frames": 1280, **SMALL}
    emotk.save(steered := emotk.finetune(model, train, valid=valid, **options), tmp_path / "steered.h5")
    assert steered.facts["rates"] == [0.3, 0.3, 0.15, 0.15, 0.075]
    repeated = emotk.finetune(model, train, follow=tmp_path / "steered.h5", **options)
    assert_array_equal(parameters(repeated), parameters(steered))
    assert repeated.scale == steered.scale and "valid_uar" not in repeated.facts
    with pytest.raises(emotk.DataError, match="records no learning rates"):
        emotk.finetune(model, features, follow=model)
    for guides in {}, {"valid": valid, "follow": steered}, {"follow": steered, "rate": 0.1}:
        with pytest.raises(emotk.UsageError, match="follow"):
            emotk.finetune(model, train, **guides)


def test_a_small_corpus_is_shifted_as_its_utterances_differ_within_a_class(model, train, monkeypatch):
    stream, standardiser, classes = (
        train.stream(),
        model.branch.standardiser,
        model.classes_of(train.utterances),
    )
    speakers = train.utterances.groups(["speaker"])[1]
    means = (
        np.array([frames.mean(axis=0) for frames in stream]) - standardiser.mean
    ) / standardiser.deviation
    within = sum(np.mean(classes == c) * np.cov(means[classes == c].T, bias=True) for c in set(classes))
    shift = Jitter.fit(stream, standardiser, speakers, classes).shift
    assert_allclose(shift.T @ shift, 1.5**2 * within, atol=1e-5)

    monkeypatch.setattr("emotk.systems.hybrid.jitter.SMALL_CORPUS", 0)
    between = np.std([means[speakers == speaker].mean(axis=0) for speaker in set(speakers)], axis=0)
    shift = Jitter.fit(stream, standardiser, speakers, classes).shift
    assert_allclose(shift, np.diag(np.minimum(1.5 * between, means.std(axis=0))), atol=1e-5)


def test_a_forked_worker_trains_too(sh):
    script = """
import multiprocessing, os, emotk
def job():
    emotk.pretrain(os.environ["TOY"] + "/all.h5", context=11, layers=[256], gaussian_epochs=1, jobs=2)
job()
worker = multiprocessing.get_context("fork").Process(target=job, daemon=True)
worker.start()
worker.join(60)
print(worker.exitcode)
"""
    assert sh(f"python -c '{script}'").stdout == "0\n"


@pytest.mark.parametrize("trainer", ["pretrain", "finetune", "follow"])
def test_a_run_stopped_after_every_epoch_ends_as_an_unbroken_one(
    model, train, valid, tmp_path, monkeypatch, trainer
):
    followed = replace(model, facts={"rates": [0.3, 0.3, 0.1, 0.1, 0.05]})

    def run(**options):
        if trainer == "follow":
            return emotk.finetune(model, train, follow=followed, **SMALL, **options)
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
