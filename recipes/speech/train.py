"""Train the detector's network.

python train.py examples.npz detector.npz STEPS
"""

import sys
from pathlib import Path

import numpy as np
import torch
from mixtures import FRAMES, Scenes

from emotk.compute.shards import join
from emotk.data.speech.detector import DELAY, FILTERS, network_inputs

# The units, taps and dilation of each hidden layer.
HIDDEN = [(160, 3, 1), (80, 1, 1), (80, 3, 1), (80, 3, 2), (80, 3, 4), (80, 3, 8), (80, 3, 16)]
BATCH = 24  # scenes
LEARNING_RATE, WARM_UP = 4e-3, 50
SPEECH_WEIGHT = 2.0  # a missed frame of speech costs more than a false one
REPORT_EVERY = 250


class Network(torch.nn.Module):
    """What `detector.log_odds` computes, with gradients."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden, inputs = torch.nn.ModuleList(), FILTERS
        for units, taps, _ in HIDDEN:
            self.hidden.append(torch.nn.Linear(taps * inputs, units))
            inputs = units
        self.output = torch.nn.Linear(inputs, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer, (units, taps, dilation) in zip(self.hidden, HIDDEN, strict=True):
            padded = torch.cat([x[:, :1].expand(-1, (taps - 1) * dilation, -1), x], dim=1)
            spliced = torch.cat([padded.narrow(1, tap * dilation, x.shape[1]) for tap in range(taps)], dim=2)
            y = layer(spliced).relu()
            x = x + y if units == x.shape[2] else y
        return self.output(x)[:, 1 + DELAY :, 0]

    def save(self, path: str) -> None:
        shapes, arrays = [*HIDDEN, (1, 1, 1)], {}
        for n, (layer, (units, taps, _)) in enumerate(zip([*self.hidden, self.output], shapes, strict=True)):
            arrays[f"weights{n}"] = layer.weight.detach().half().numpy().reshape(units, taps, -1).T.copy()
            arrays[f"biases{n}"] = layer.bias.detach().half().numpy()
        np.savez(path, dilations=[dilation for _, _, dilation in shapes], **arrays)


def batch(scenes: Scenes) -> tuple[torch.Tensor, torch.Tensor]:
    outputs, labels = zip(*(scenes.scene() for _ in range(BATCH)), strict=True)
    inputs = network_inputs(join(outputs, np.float32)).values.reshape(BATCH, 1 + FRAMES + DELAY, FILTERS)
    return torch.from_numpy(inputs).bfloat16(), torch.from_numpy(np.array(labels))


def train(scenes: Scenes, steps: int) -> Network:
    torch.manual_seed(0)
    network = Network()
    matrices, others = [layer.weight for layer in network.hidden], [layer.bias for layer in network.hidden]
    optimisers = [
        torch.optim.Muon(matrices, LEARNING_RATE, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam([*others, *network.output.parameters()], LEARNING_RATE),
    ]
    criterion, losses = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor(SPEECH_WEIGHT)), []
    for step in range(1, steps + 1):
        inputs, labels = batch(scenes)
        with torch.autocast("cpu", torch.bfloat16):
            log_odds = network(inputs)
        loss = criterion(log_odds.float(), labels)
        network.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(step / WARM_UP, 1 - step / steps)
            optimiser.step()
        losses.append(loss.item())
        if step % REPORT_EVERY == 0:
            print(f"step {step}: cross-entropy {np.mean(losses[-REPORT_EVERY:]):.4f}", flush=True)
    return network


if __name__ == "__main__":
    examples, output, steps = sys.argv[1:]
    train(Scenes(Path(examples)), int(steps)).save(output)
