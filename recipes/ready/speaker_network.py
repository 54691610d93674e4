"""Train the speaker network to tell the examples' voices apart, with an additive-margin softmax.

python speaker_network.py examples.npz speakers.h5 STEPS
"""

import sys
from pathlib import Path

import numpy as np
import torch
from scipy import fft

from emotk.data import acoustics
from emotk.features import mel
from emotk.systems.diarisation import features
from emotk.systems.diarisation.network import STEP, Layer, Network

# The units, taps and dilation of each hidden layer.
HIDDEN = [(192, 3, 1), (192, 3, 1), (192, 3, 2), (512, 1, 1)]
DIMS = 96  # of an embedding
BATCH, CROP = 128, 88  # crops, and the frames in each
ACTED_SHARE = 0.55  # of the crops; only the acted speech shows how emotion changes a voice
LEARNING_RATE, WARM_UP, WEIGHT_DECAY = 4e-3, 50, 0.1
SCALE, MARGIN = 24.0, 0.2  # of the cosines
HANDSET_SHARE, NOISE_SHARE = 0.3, 0.5  # of the crops
SNR = 10, 40  # dB
WIDEST_MASK = 10  # filters
RATE = 8000
REPORT_EVERY = 100


class Crops:
    """Random excerpts of the examples, each through one more filter and perhaps more noise."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as examples:
            self.frames, self.offsets = torch.from_numpy(examples["frames"]), examples["offsets"]
            self.names, self.voices = np.unique(examples["voices"], return_inverse=True)
            self.shape = examples["shape"]
        acted = np.char.startswith(self.names, "acted")
        shares = np.where(acted, ACTED_SHARE / acted.sum(), (1 - ACTED_SHARE) / (~acted).sum())
        self.chances = (shares / np.bincount(self.voices))[self.voices]
        self.rng = np.random.default_rng(0)
        variants = range(acoustics.VARIANTS)
        self.microphones = np.array([gains(acoustics.microphone(n, RATE, mild=True)) for n in variants])
        self.handsets = np.array([gains(acoustics.handset(n, RATE)) for n in variants])
        noises = [features.log_powers(acoustics.noise(n, RATE), RATE) for n in range(acoustics.NOISES)]
        self.noises = np.concatenate([np.exp(noise) / np.exp(noise).mean() for noise in noises])

    def batch(self) -> tuple[torch.Tensor, torch.Tensor]:
        rng = self.rng
        chosen = rng.choice(len(self.voices), BATCH, p=self.chances)
        lengths = (self.offsets[chosen + 1] - self.offsets[chosen])[:, None]
        starts = rng.integers(np.where(lengths > CROP, lengths - CROP, lengths))
        rows = self.offsets[chosen, None] + (starts + np.arange(CROP)) % lengths
        powers = self.frames[torch.from_numpy(rows)].float().exp().numpy()

        levels = powers.mean(axis=(1, 2)) * 10 ** (-rng.uniform(*SNR, BATCH) / 10)
        for crop in np.flatnonzero(rng.random(BATCH) < NOISE_SHARE):
            powers[crop] += (
                np.float32(levels[crop]) * self.noises[rng.integers(len(self.noises) - CROP) :][:CROP]
            )
        variants = rng.integers(acoustics.VARIANTS, size=BATCH)
        on_phone = rng.random((BATCH, 1)) < HANDSET_SHARE
        powers *= np.where(on_phone, self.handsets[variants], self.microphones[variants])[:, None]

        inputs = features.network_inputs(powers)
        for crop in inputs[: BATCH // 2]:
            low = rng.integers(features.FILTERS)
            masked = crop[:, low : min(low + rng.integers(WIDEST_MASK), features.FILTERS)]
            masked[:] = masked.mean(axis=0)
        return torch.from_numpy(inputs).bfloat16(), torch.from_numpy(self.voices[chosen])


def gains(response: np.ndarray) -> np.ndarray:
    """An impulse response's gain in power at the centre of each filter."""
    spectrum = np.abs(fft.rfft(response, RATE)) ** 2  # a bin for each hertz
    return spectrum[mel.centres(features.front_end(RATE)).round().astype(int)].astype(np.float32)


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
    def finished(self, shape: np.ndarray) -> Network:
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
        return Network([*layers, Layer(weights.numpy(), biases.numpy(), 1)], shape)


def train(crops: Crops, steps: int) -> Network:
    torch.manual_seed(0)
    model = Trainable(len(crops.names))
    matrices = [layer.weight for layer in [*model.hidden, model.embedding]]
    others = [*(layer.bias for layer in model.hidden), *model.weight.parameters(), model.voices]
    optimisers = [
        torch.optim.Muon(matrices, LEARNING_RATE, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(others, LEARNING_RATE),
    ]
    losses = []
    for step in range(1, steps + 1):
        inputs, voices = crops.batch()
        cosines = model(inputs)
        margins = torch.zeros_like(cosines).scatter_(1, voices[:, None], MARGIN * min(1, 3 * step / steps))
        loss = torch.nn.functional.cross_entropy(SCALE * (cosines - margins), voices)
        model.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(step / WARM_UP, 1 - step / steps)
            optimiser.step()
        losses.append(loss.item())
        if step % REPORT_EVERY == 0:
            print(f"step {step}: cross-entropy {np.mean(losses[-REPORT_EVERY:]):.3f}", flush=True)
    return model.finished(crops.shape)


if __name__ == "__main__":
    examples, output, steps = sys.argv[1:]
    train(Crops(Path(examples)), int(steps)).save(
        output, [f"recipes/ready: speaker_network.py, {steps} steps"]
    )
