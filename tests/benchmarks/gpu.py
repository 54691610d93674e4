"""`make bench-gpu`: CD-1 and fine-tuning beside PyTorch, eager and with its own CUDA graphs, all in TF32."""

import numpy as np
import torch

from emotk.dbn.device import open_device
from emotk.dbn.windows import Windows
from tests.benchmarks import dbn
from tests.benchmarks.dbn import BATCH, CENTRES, RNG, STEPS
from tests.benchmarks.timing import call, median, show, verdict

ROUNDS = (
    50  # of the CPU benchmark's minibatches, so that capturing a graph counts for as little as in training
)
EPOCH_FRAMES = 1_500_000


def graphed(step, width):
    inputs = torch.zeros(BATCH, width, device="cuda")
    targets = torch.zeros(BATCH, dtype=torch.int64, device="cuda")
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):  # PyTorch asks for a warm-up off the default stream
        for _ in range(3):
            step(inputs, targets)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        step(inputs, targets)
    return lambda own, wanted: (inputs.copy_(own), targets.copy_(wanted), graph.replay())


def seconds(epoch, rounds=1):
    def work():
        for _ in range(rounds):
            epoch()
        torch.cuda.synchronize()

    work()
    return median(lambda: call(work), 5).seconds


def main():
    device, centres = open_device("cuda", None), np.tile(CENTRES, ROUNDS)
    torch.set_float32_matmul_precision("high")
    rows = [["work", "emotk us", "eager PyTorch", "PyTorch's graphs"]]
    for name, gaussian in ("CD-1, Gaussian", True), ("CD-1, Bernoulli", False), ("fine-tuning", None):
        windows, batches = dbn.data(gaussian is not False)
        if gaussian is None:
            ours, step = dbn.emotk_tuning(device, windows, centres), dbn.torch_tuning(device="cuda")
        else:
            ours = dbn.emotk_cd(device, windows, gaussian, centres)
            step = dbn.torch_cd(windows.width, gaussian, device="cuda")
        own, each = seconds(ours), 1e6 / STEPS / ROUNDS
        rows.append([name, f"{each * own:.0f}"])
        for peer, target in (step, 4), (graphed(step, windows.width), 2):
            theirs = seconds(dbn.torch_epoch(peer, batches, "cuda"), ROUNDS)
            rows[-1].append(f"{each * theirs:.0f} us, {verdict(theirs / own, target)}")
    show(f"One minibatch of 128 on {device.name}", rows)
    windows = Windows(RNG.random((EPOCH_FRAMES, 1024), np.float32), np.array([0, EPOCH_FRAMES]), 1)
    epoch = seconds(dbn.emotk_cd(device, windows, False, RNG.permutation(EPOCH_FRAMES)))
    print(f"\nAn epoch of a 1024 x 1024 RBM over 1.5 M frames: {epoch:.2f} s (target on an H100: 0.6).")


if __name__ == "__main__":
    main()
