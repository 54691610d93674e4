"""Sounds that are not speech: tones, sirens, engines and noises, and random tunes for a synthesiser."""

import subprocess
import tempfile
from pathlib import Path

import mido
import numpy as np
import soundfile
from scipy import signal

RATE = 8000
SECONDS = 4
SIZE = SECONDS * RATE
DRUMS = 9  # General MIDI's percussion channel
TICKS = 960  # in a second, at MIDI's default tempo


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _contour(random: np.random.Generator) -> np.ndarray:
    """A curve of about -1 to 1: a sine, a sawtooth, steps or a random walk."""
    cycles = np.arange(SIZE) / RATE * log_uniform(random, 0.2, 12) + random.random()
    knots = random.uniform(-1, 1, int(cycles[-1]) + 2)
    shape = random.integers(4)
    if shape == 0:
        return np.sin(2 * np.pi * cycles)
    if shape == 1:
        return signal.sawtooth(2 * np.pi * cycles, random.random())
    if shape == 2:
        return knots[cycles.astype(int)]
    return np.interp(cycles, np.arange(len(knots)), knots)


def _envelope(random: np.random.Generator) -> np.ndarray:
    """Steady, swelling, switched on and off, or struck."""
    shape = random.integers(4)
    if shape == 0:
        return np.ones(SIZE)
    if shape == 1:
        return np.exp(random.uniform(0.3, 3) * _contour(random))
    if shape == 2:
        gate = (_contour(random) > random.uniform(-0.6, 0.4)).astype(float)
    else:
        gate = (random.random(SIZE) < log_uniform(random, 1, 30) / RATE) * random.uniform(0.2, 1, SIZE)
    return signal.lfilter([1], [1, -np.exp(-1 / (RATE * log_uniform(random, 0.002, 0.2)))], gate)


def _resonate(random: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    for _ in range(random.integers(4)):
        peak = signal.iirpeak(log_uniform(random, 120, 3600), log_uniform(random, 1.5, 30), RATE)
        samples = signal.lfilter(*peak, samples) + log_uniform(random, 0.01, 0.5) * samples
    return samples


def _tone(random: np.random.Generator) -> np.ndarray:
    depth = random.choice([0, log_uniform(random, 0.01, 0.7)])
    pitch = log_uniform(random, 30, 2000) * np.exp(depth * _contour(random))
    phase = (2 * np.pi * np.cumsum(pitch / RATE) % (2 * np.pi)).astype(np.float32)
    slope, samples = random.uniform(0, 2), np.zeros(SIZE, np.float32)
    for harmonic in range(1, random.choice([1, 4, 15, 40]) + 1):
        samples += (
            np.sin(harmonic * phase) * (harmonic * pitch < RATE / 2) * (random.random() / harmonic**slope)
        )
    return samples


def _noise(random: np.random.Generator) -> np.ndarray:
    return signal.lfilter(
        [1], [1, -random.choice([0, 0.9, 0.99, random.uniform(-0.5, 1)])], random.normal(size=SIZE)
    )


def sound(random: np.random.Generator) -> np.ndarray:
    """Up to three layers, each a tone or a noise with resonances and an envelope."""
    total, envelope = np.zeros(SIZE), _envelope(random)
    for _ in range(random.choice([1, 1, 2, 3])):
        envelope = envelope if random.random() < 0.5 else _envelope(random)
        layer = _resonate(random, _tone(random) if random.random() < 0.55 else _noise(random)) * envelope
        total += layer / (layer.std() + 1e-9) * log_uniform(random, 300, 3000)
    return total.astype(np.float32)


def _part(random: np.random.Generator, channel: int, beat: float) -> list[tuple[float, mido.Message]]:
    """One instrument's timed messages: a melody or chords, perhaps with slides and vibrato."""
    events = [
        (0.0, mido.Message("program_change", channel=channel, program=int(random.integers(128)))),
        (
            0.0,
            mido.Message(
                "control_change", channel=channel, control=1, value=int(random.choice([0, 0, 60, 127]))
            ),
        ),
    ]
    time, note, held = 0.0, random.integers(40, 80), random.uniform(0.5, 1)
    chord = [0, 4, 7] if random.random() < 0.2 else [0]
    slides = random.random() < 0.3
    while (length := beat * random.choice([1, 1, 1, 2, 2, 4])) + time < SECONDS:
        note = np.clip(note + random.integers(-5, 6), 35, 88)
        for interval in chord if random.random() < 0.85 else []:
            key = {"channel": channel, "note": int(note + interval)}
            events.append((time, mido.Message("note_on", velocity=int(random.integers(60, 127)), **key)))
            events.append((time + held * length, mido.Message("note_off", **key)))
        bend = random.uniform(-8000, 8000) if slides else 0
        for step in np.linspace(0, 1, 8):
            wheel = mido.Message("pitchwheel", channel=channel, pitch=int(bend * (1 - step)))
            events.append((time + step * length / 2, wheel))
        time += length
    return events


def tunes(random: np.random.Generator, soundfont: Path, count: int) -> list[np.ndarray]:
    """Solos and small bands, played by FluidSynth."""
    events = []
    for number in range(count):
        beat, channels = log_uniform(random, 0.09, 0.45), list(range(random.choice([1, 1, 1, 2, 3])))
        for channel in channels + ([DRUMS] if random.random() < 0.25 else []):
            events += [(number * SECONDS + time, message) for time, message in _part(random, channel, beat)]
    track, now = mido.MidiTrack(), 0
    for time, message in sorted(events, key=lambda event: event[0]):
        track.append(message.copy(time=round(time * TICKS) - now))
        now = round(time * TICKS)
    with tempfile.TemporaryDirectory() as folder:
        score, audio = f"{folder}/tunes.mid", f"{folder}/tunes.wav"
        mido.MidiFile(tracks=[track]).save(score)
        options = ["-niq", "-R0", "-C0", "-r", str(2 * RATE), "-O", "float", "-F", audio]
        subprocess.run(["fluidsynth", *options, soundfont, score], check=True, capture_output=True)
        samples = signal.resample_poly(soundfile.read(audio, dtype="float32")[0].mean(axis=1), 1, 2)
    return [32768 * samples[start : start + SIZE] for start in range(0, (count - 1) * SIZE, SIZE)]
