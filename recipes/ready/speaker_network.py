"""Train the speaker network to tell the examples' voices apart, with an additive-margin softmax.

    python speaker_network.py examples.npz STEPS without-emodb.h5 speakers.h5

EmoDB joins only for a second, shorter stage. The network from before that is saved too, to be tested on EmoDB.
"""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from speaker_crops import Crops

from emotk.systems.diarisation import features
from emotk.systems.diarisation.network import STEP, Layer, Network


class Stage(NamedTuple):
    shares: Mapping[str, float]  # of the crops, by corpus
    length: float  # as a share of STEPS
    learning_rate: float
    margin_ramp: float  # the share of the stage over which the margin grows from nothing


STAGES = [
    Stage({"cremad": 0.55, "emodb": 0, "librispeech": 0.45}, 1, 5e-3, 1 / 3),
    Stage({"cremad": 0.45, "emodb": 0.17, "librispeech": 0.38}, 0.3, 2.5e-3, 0.01),
]
# The units, taps and dilation of each hidden layer.
HIDDEN = [(192, 3, 1), (192, 3, 1), (192, 3, 2), (512, 1, 1)]
DIMS = 96  # of an embedding
WARM_UP, WEIGHT_DECAY = 50, 0.1
SCALE, MARGIN = 24.0, 0.2  # of the cosines
REPORT_EVERY = 100


class Trainable(torch.nn.Module):
    """What `Network.statistics` computes, pooled over each crop, with gradients."""

    def __init__(self, voices: int) -> None:
        super().__init__()
        self.hidden, inputs = torch.nn.ModuleList(), STEP * features.INPUTS
        for units, taps, _ in HIDDEN:
            self.hidden.append(torch.nn.Linear(taps * inputs, units))
            inputs = units
        self.weight = torch.nn.Linear(inputs, 1)
        self.norm = torch.nn.BatchNorm1d(inputs, affine=False, momentum=0.02)
        self.embedding = torch.nn.Linear(inputs, DIMS, bias=False)
        self.voices = torch.nn.Parameter(0.1 * torch.randn(voices, DIMS))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """The cosine between each crop and each voice."""
        x = x.reshape(len(x), -1, STEP * features.INPUTS)
        with torch.autocast("cpu", torch.bfloat16):
            for layer, (units, taps, dilation) in zip(self.hidden, HIDDEN, strict=True):
                reach = (taps - 1) * dilation
                count = x.shape[1] - reach
                spliced = [x.narrow(1, tap * dilation, count) for tap in range(taps)]
                y = layer(torch.cat(spliced, dim=2) if taps > 1 else x).relu()
                x = x.narrow(1, reach // 2, count) + y if units == x.shape[2] else y
            weights = self.weight(x).sigmoid()
            pooled = (weights.mT @ x)[:, 0].float() / weights.float().sum(dim=1)
        unit = torch.nn.functional.normalize
        return unit(self.embedding(self.norm(pooled))) @ unit(self.voices).T

    @torch.no_grad()
    def finished(self) -> Network:
        """With the normalisation folded into the last layer, which it may be since pooling is linear."""
        layers = [
            Layer(
                layer.weight.reshape(units, taps, -1).permute(1, 2, 0).numpy(), layer.bias.numpy(), dilation
            )
            for layer, (units, taps, dilation) in zip(self.hidden, HIDDEN, strict=True)
        ]
        projection = self.embedding.weight / (self.norm.running_var + self.norm.eps).sqrt()
        weights = torch.cat([self.weight.weight, projection]).T[None]
        biases = torch.cat([self.weight.bias, -projection @ self.norm.running_mean])
        return Network([*layers, Layer(weights.numpy(), biases.numpy(), 1)])


def train(model: Trainable, crops: Crops, stage: Stage, steps: int) -> None:
    matrices = [layer.weight for layer in [*model.hidden, model.embedding]]
    others = [*(layer.bias for layer in model.hidden), *model.weight.parameters(), model.voices]
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(others),
    ]
    chances, losses = crops.chances(stage.shares), []
    for step in range(1, steps + 1):
        inputs, voices = crops.batch(chances)
        cosines = model(inputs)
        margin = MARGIN * min(1, step / steps / stage.margin_ramp)
        margins = torch.zeros_like(cosines).scatter_(1, voices[:, None], margin)
        loss = torch.nn.functional.cross_entropy(SCALE * (cosines - margins), voices)
        model.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = stage.learning_rate * min(step / WARM_UP, 1 - step / steps)
            optimiser.step()
        losses.append(loss.item())
        if step % REPORT_EVERY == 0:
            print(f"step {step}: cross-entropy {np.mean(losses[-REPORT_EVERY:]):.3f}", flush=True)


def main(examples: str, steps: str, *outputs: str) -> None:
    torch.manual_seed(0)
    crops = Crops(Path(examples))
    model, history = Trainable(len(crops.names)), []
    for stage, output in zip(STAGES, outputs, strict=True):
        count = round(stage.length * int(steps))
        train(model, crops, stage, count)
        corpora = ", ".join(corpus for corpus, share in stage.shares.items() if share)
        history.append(f"recipes/ready/speaker_network.py: {count} steps on {corpora}")
        model.finished().save(output, history)


if __name__ == "__main__":
    main(*sys.argv[1:])
