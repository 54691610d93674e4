"""Contrastive divergence and fine-tuning beside PyTorch and scikit-learn, at minibatch 128."""

import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from sklearn.neural_network import BernoulliRBM

import emotk
from emotk.dbn.backprop import Backpropagation
from emotk.dbn.device import SgdSettings, open_device
from emotk.dbn.network import random_layer
from emotk.dbn.rbm import ContrastiveDivergence, Rbm
from emotk.dbn.windows import Windows, spans
from tests.benchmarks.timing import CORES, call, run, show, verdict

BATCH, STEPS, FRAMES = 128, 40, 50_000
PACE = SgdSettings(1e-4, 0.9, 2e-4)
NETWORK = [1443, *[1024] * 5, 16]
AIBO_FRAMES = 3_300_000  # both schools, 9.2 hours
DTYPES = torch.float32, torch.bfloat16
RNG = np.random.default_rng(0)
CENTRES = RNG.integers(FRAMES, size=BATCH * STEPS)
TARGETS = CENTRES % NETWORK[-1]


def data(gaussian):
    """emotk splices its windows as it goes. The peers get theirs ready made, outside the timing."""
    frames = (
        RNG.standard_normal((FRAMES, 39), np.float32) if gaussian else RNG.random((FRAMES, 1024), np.float32)
    )
    windows = Windows(frames, np.array([0, FRAMES]), 37 if gaussian else 1)
    around = np.clip(CENTRES[:, None] + np.arange(windows.context) - windows.context // 2, 0, FRAMES - 1)
    return windows, frames[around].reshape(STEPS, BATCH, -1)


def torch_cd(visible, gaussian, **place):
    """As lean as eager PyTorch allows: no autograd, and the gradient goes straight into the momentum."""
    weights = 0.01 * torch.randn(visible, 1024, **place)
    parameters = [weights, *(torch.zeros(size, **place) for size in weights.shape)]
    (_, visible_bias, hidden_bias), velocities = parameters, [torch.zeros_like(p) for p in parameters]

    def step(v0, _):
        h0 = torch.addmm(hidden_bias, v0, weights).sigmoid_()
        v1 = torch.addmm(visible_bias, (torch.rand_like(h0) < h0).to(h0.dtype), weights.T)
        v1 = v1 if gaussian else v1.sigmoid_()
        h1 = torch.addmm(hidden_bias, v1, weights).sigmoid_()
        velocities[0].addmm_(
            torch.cat([v0, -v1]).T, torch.cat([h0, h1]), beta=PACE.momentum, alpha=PACE.rate / BATCH
        )
        velocities[0].add_(weights, alpha=-PACE.rate * PACE.cost)
        for velocity, change in zip(velocities[1:], (v0 - v1, h0 - h1), strict=True):
            velocity.mul_(PACE.momentum).add_(change.mean(0), alpha=PACE.rate)
        for parameter, velocity in zip(parameters, velocities, strict=True):
            parameter.add_(velocity)

    return step


def torch_tuning(**place):
    layers = [part for shape in pairwise(NETWORK) for part in (torch.nn.Linear(*shape), torch.nn.Sigmoid())]
    network = torch.nn.Sequential(*layers[:-1]).to(**place)
    optimiser = torch.optim.SGD(network.parameters(), PACE.rate, PACE.momentum, weight_decay=PACE.cost)

    def step(inputs, targets):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(inputs), targets).backward()
        optimiser.step()

    return step


def torch_epoch(step, batches, device="cpu", dtype=torch.float32):
    inputs = torch.from_numpy(batches).to(device, dtype)
    targets = torch.from_numpy(TARGETS).view(STEPS, BATCH).to(device)
    return lambda: [step(*own) for own in zip(inputs, targets, strict=True)]


def emotk_cd(device, windows, gaussian, centres=CENTRES):
    rbm = Rbm(*random_layer(1024, windows.width, 0.01, RNG), np.zeros(windows.width))
    windows = windows._replace(frames=device.put(windows.frames))
    trainer = ContrastiveDivergence(device, windows, [], rbm, rbm.zeros(), gaussian, BATCH)
    return lambda: trainer.epoch(centres, spans(len(centres), BATCH), PACE, RNG)


def emotk_tuning(device, windows, centres=CENTRES):
    layers = [random_layer(outputs, inputs, 0.02, RNG) for inputs, outputs in pairwise(NETWORK)]
    windows = windows._replace(frames=device.put(windows.frames))
    trainer = Backpropagation(device, windows, layers, [layer.zeros() for layer in layers], BATCH)
    return lambda: trainer.epoch(centres, centres % NETWORK[-1], spans(len(centres), BATCH), PACE)


def cd_epochs(gaussian):
    windows, batches = data(gaussian)
    # scikit-learn has only Bernoulli units, so it gets binary data of the same shape.
    peer = BernoulliRBM(1024, learning_rate=PACE.rate, batch_size=BATCH)
    binary = (batches > 0.5).astype(np.float32)
    return 10 * BATCH * 1024 * windows.width, [
        emotk_cd(open_device("cpu", CORES, bfloat16=True), windows, gaussian),
        *(torch_epoch(torch_cd(windows.width, gaussian, dtype=own), batches, dtype=own) for own in DTYPES),
        lambda: [peer.partial_fit(batch) for batch in binary],
    ]


def tuning_epochs():
    windows, batches = data(True)
    weights = [inputs * outputs for inputs, outputs in pairwise(NETWORK)]
    return BATCH * (6 * sum(weights) - 2 * weights[0]), [
        emotk_tuning(open_device("cpu", CORES, bfloat16=True), windows),
        *(torch_epoch(torch_tuning(dtype=own), batches, dtype=own) for own in DTYPES),
    ]


def after_a_rest(epoch):
    """Seconds, once the threads of the library before it have stopped spinning."""
    time.sleep(0.3)
    return call(epoch).seconds


def steps(peak, repeats):
    torch.set_num_threads(CORES)
    rows = [
        ["work", "emotk ms", "share of float32 peak", "float32 PyTorch", "bfloat16 PyTorch", "scikit-learn"]
    ]
    works = {"CD-1, 1443 x 1024 Gaussian": cd_epochs(True), "CD-1, 1024 x 1024 Bernoulli": cd_epochs(False)}
    for name, (flop, epochs) in (works | {"fine-tuning, 1443 x 5 x 1024 x 16": tuning_epochs()}).items():
        rounds = [[after_a_rest(epoch) / STEPS for epoch in epochs] for _ in range(2 * repeats + 2)]
        ours, single, half, *others = np.median(
            rounds[1:], axis=0
        )  # in turns, so that all meet the same noise
        cells = [
            f"{1e3 * single:.1f} ms, {verdict(single / ours, 2.3)}",
            f"{1e3 * half:.1f} ms, {verdict(half / ours, 1.3)}",
        ]
        cells.append(f"{1e3 * others[0]:.1f} ms, {verdict(others[0] / ours, 3)}" if others else "")
        rows.append([name, f"{1e3 * ours:.1f}", f"{flop / ours / peak:.0%}", *cells])
    show("One minibatch of 128", rows)


def crowded():
    """Three trainers at once, as under make -j3."""
    command = "emo-rbmtrain all.h5 -q --epoch-frames 100000"
    run(f"{command} -o dbn.h5")
    rows = [["trainers", "one thread each, s", "default threads, s", "ratio"]]
    for count in 1, 3:
        single, usual = (
            run(f"for n in $(seq {count}); do {command} {jobs} -o dbn$n.h5 & done; wait").seconds
            for jobs in ("-j1", "")
        )
        rows.append([str(count), f"{single:.1f}", f"{usual:.1f}", f"{usual / single:.2f}"])
    show("emo-rbmtrain beside others (target for three: 1.3)", rows)


def memory():
    """The paper's network on 77-frame windows. Epochs are cut short, but every frame is held and shuffled."""
    features = emotk.load("all.h5")
    valid, train = (emotk.select(features, sample_groups=2, invert=invert) for invert in (False, True))
    rows = np.resize(np.arange(len(train)), int(AIBO_FRAMES / train.stream().lengths.mean()))
    large = train.take(rows)
    emotk.save(replace(large, utterances=large.utterances.assign(id=range(len(rows)))), "large.h5")
    emotk.save(valid, "valid.h5")
    run("emo-hinit large.h5 -o large-hmm.h5 && emo-align large-hmm.h5 large.h5 -o states.h5")
    commands = {
        "emo-rbmtrain": "large.h5 --context 77 --layers 5x1024 --gaussian-epochs 1 --epochs 1 "
        "--gaussian-rate 0.0001 -o dbn.h5",
        "emo-finetune": "large-hmm.h5 large.h5 --dbn dbn.h5 --alignment states.h5 --valid valid.h5 "
        "--max-epochs 2 -o hybrid.h5",
    }
    costs = {name: run(f"exec {name} {words} --epoch-frames 10000") for name, words in commands.items()}
    rows = ([name, f"{cost.megabytes:.0f}"] for name, cost in costs.items())
    show(
        f"Memory on {large.stream().lengths.sum():,} frames, 77 to a window (target 2000)",
        [["command", "MB"], *rows],
    )


def main(manifest, peak, repeats):
    steps(peak, repeats)
    crowded()
    memory()
