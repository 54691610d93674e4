"""Training scenes, mixed from the examples as powers in each filter, so that no scene comes twice."""

from pathlib import Path

import numpy as np

from emotk.data.speech.detector import FILTERS, filter_outputs

FRAMES = 250  # of a scene
SHARES = {"sound": 0.5, "music": 0.2, "tune": 0.17, "synthetic": 0.13}  # of what is not speech
PEAK = 1e16  # power of a scene's foreground, in the units of `filter_outputs`
Track = tuple[np.ndarray, np.ndarray]  # (FRAMES, FILTERS) powers, and (FRAMES,) whether they are speech


class Scenes:
    def __init__(self, examples: Path, seed: int = 0) -> None:
        self.random = np.random.default_rng(seed)
        self.pieces, self.chances = {}, {}
        with np.load(examples) as arrays:
            for kind in ["speech", *SHARES]:
                frames, lengths = arrays[kind].astype(np.float32), arrays[f"{kind}_lengths"]
                frames[:, :FILTERS] = np.exp(frames[:, :FILTERS])
                self.pieces[kind] = np.split(frames, np.cumsum(lengths)[:-1])
                for piece in self.pieces[kind]:
                    power = piece[:, :FILTERS].sum(axis=1)
                    piece[:, :FILTERS] /= power[power >= power.mean() / 10].mean()
                self.chances[kind] = np.cumsum(np.sqrt(lengths)) / np.sqrt(lengths).sum()
        hiss = np.exp(filter_outputs([self.random.normal(size=8000 * 600).astype(np.float32)], 8000).values)
        self.hiss = hiss / hiss.sum(axis=1).mean()
        self.curves = np.array([self._curve() for _ in range(20000)], np.float32)

    def _curve(self) -> np.ndarray:
        """A microphone's or a line's response: ripples, and perhaps a cut at either end."""
        place, orders = np.linspace(0, 1, FILTERS), np.arange(1, 7)
        decibels = self.random.normal(0, 5 / orders) @ np.cos(np.pi * np.outer(orders, place))
        if self.random.random() < 0.4:
            decibels -= np.maximum(self.random.uniform(0.05, 0.25) - place, 0) * self.random.uniform(50, 300)
        if self.random.random() < 0.3:
            decibels -= np.maximum(place - self.random.uniform(0.7, 0.97), 0) * self.random.uniform(50, 400)
        gains = 10 ** (decibels / 10)
        return gains / gains.mean()

    def _colour(self, low: float = 0, high: float = 0) -> np.ndarray:
        """A response that is `low` to `high` dB down."""
        gain = np.float32(10 ** (-self.random.uniform(low, high) / 10))
        return gain * self.curves[self.random.integers(len(self.curves))]

    def _other_kind(self) -> str:
        return list(SHARES)[np.searchsorted(np.cumsum(list(SHARES.values())), 0.999 * self.random.random())]

    def _track(self, kinds: list[str], longest_gap: int) -> Track:
        """Pieces one after another. Half of the time a piece repeats, as barks and knocks do."""
        frames, time = np.zeros((FRAMES, FILTERS + 1), np.float32), self.random.integers(longest_gap + 1)
        piece = None
        while time < FRAMES:
            if piece is None or self.random.random() < 0.6:
                kind = kinds[self.random.integers(len(kinds))]
                piece = self.pieces[kind][np.searchsorted(self.chances[kind], self.random.random())]
            start = self.random.integers(max(1, len(piece) - FRAMES // 2))
            part = piece[start : start + FRAMES - time]
            frames[time : time + len(part)] = part
            time += len(part) + self.random.integers(longest_gap + 1)
        return frames[:, :FILTERS], frames[:, FILTERS]

    def _steady(self, low: float, high: float) -> np.ndarray:
        start = self.random.integers(len(self.hiss) - FRAMES)
        slope = np.exp(-self.random.uniform(0, 7) * np.linspace(0, 1, FILTERS, dtype=np.float32))
        return self.hiss[start : start + FRAMES] * (slope / slope.mean() * self._colour(low, high))

    def _background(self) -> np.ndarray | float:
        choice = self.random.random()
        if choice < 0.4:
            return self._track([self._other_kind()], 0)[0] * self._colour(6, 35)
        if choice < 0.48:
            return sum(self._track(["speech"], 0)[0] for _ in range(6)) / 6 * self._colour(13, 30)
        return self._steady(0, 30) if choice < 0.8 else 0.0

    def _cuts(self) -> np.ndarray:
        """Which frames are left of a scene that is cut into short clips."""
        kept, time = np.zeros(FRAMES, np.float32), 0
        while time < FRAMES:
            length = (
                self.random.integers(15, 40) if self.random.random() < 0.6 else self.random.integers(40, 150)
            )
            kept[time : time + length] = 1
            time += length + self.random.integers(20, 70)
        return kept

    def scene(self) -> Track:
        """Log filter outputs, and which frames are speech."""
        other = self._other_kind()
        kinds = [["speech"], [other], ["speech", other]][np.searchsorted([0.42, 0.9], self.random.random())]
        power, labels = self._track(kinds, 50 if self.random.random() < 0.5 else 5)
        power = power * self._colour()
        if "speech" in kinds or self.random.random() < 0.5:
            power += self._background()
        if self.random.random() < 0.6:
            power += self._steady(20, 55)
        power *= self._colour()
        if self.random.random() < (0.4 if "speech" in kinds else 0.25):
            kept = self._cuts()
            power, labels = power * kept[:, None], labels * kept
        if self.random.random() < 0.3:
            power += self._steady(25, 65)
        return np.log(PEAK * power + 1), labels
