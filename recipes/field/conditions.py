"""The field protocol's test conditions: a manifest's clips as they would sound outside the studio.

    python conditions.py all.csv field phone room --noises ESC-10 --babble other.csv

writes field/phone.csv and field/room.csv, which list altered clips under the ids of the clean ones.
Nothing here comes from emotk, so its augmentation shares no code, noise, room or codec with the test.
"""

import argparse
import csv
import io
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

RATE, PHONE_RATE = 16000, 8000
PEAK = 32767 / 32768
PHONE_LEVEL_DB = -26  # of the active speech, as in ITU-T P.56
NOISE_SNR_DB = 15
FAINT_NOISE = 2e-4  # of full scale
HELD_OUT_NOISES = "5-*"  # ESC's fifth fold
BABBLERS = 6
ROOMS = 36
RT60 = (0.3, 0.7)
ROOM_SIZES = ((4, 3, 2.5), (9, 7, 3.5))  # the smallest and the largest, in metres
DISTANCES = (1, 3)  # from the speaker to the microphone

HARD = ("microphone", "phone", "noise", "room")
HARMLESS = ("quiet", "faint", "levelled", "offset", "padded")


def read_clip(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate, RATE)


def read_manifest(path: Path) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def gain(decibels: float) -> float:
    return 10 ** (decibels / 20)


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=float))))


def active_level(samples: np.ndarray) -> float:
    """The RMS of the 20 ms frames that lie within 25 dB of the loudest."""
    size = RATE // 50
    powers = samples[: len(samples) // size * size].reshape(-1, size).var(axis=1, dtype=float)
    return max(float(np.sqrt(powers[powers >= powers.max() * gain(-25) ** 2].mean())), 1e-9)


def unclipped(samples: np.ndarray) -> np.ndarray:
    return samples * min(1, PEAK / max(np.abs(samples).max(), 1e-9))


@cache
def room_response(number: int) -> np.ndarray:
    """A shoebox room by the image-source method, from the direct sound on, with unit energy."""
    import pyroomacoustics

    rng = np.random.default_rng(number)
    size, rt60 = rng.uniform(*ROOM_SIZES), np.linspace(*RT60, ROOMS)[number]
    absorption, order = pyroomacoustics.inverse_sabine(rt60, size)
    room = pyroomacoustics.ShoeBox(
        size, fs=RATE, materials=pyroomacoustics.Material(absorption), max_order=order
    )
    while True:
        speaker, microphone = rng.uniform((0.5, 0.5, 1), (size[0] - 0.5, size[1] - 0.5, 1.8), (2, 3))
        distance = np.linalg.norm(speaker - microphone)
        if DISTANCES[0] <= distance <= DISTANCES[1]:
            break
    room.add_source(speaker).add_microphone(microphone).compute_rir()
    response = room.rir[0][0][int(distance / room.c * RATE) :][:RATE]
    return (response / np.linalg.norm(response)).astype(np.float32)


@dataclass
class Conditions:
    """A method for each condition. Samples are at 16 kHz, with a full scale of 1."""

    noise_folder: Path | None = None
    babble_manifest: Path | None = None

    def quiet(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return samples * gain(-20)

    def faint(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return samples * gain(-30)

    def levelled(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return samples * (PEAK / max(np.abs(samples).max(), 1e-9))

    def offset(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return 0.95 * samples + 0.05

    def padded(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        before, after = rng.normal(0, FAINT_NOISE, (2, RATE))
        return np.concatenate([before, samples, after])

    def microphone(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """High-passed at 200 Hz, with a peak of about 7 dB from 2.5 to 5 kHz."""
        thin = signal.sosfilt(_butterworth(2, 200, "highpass"), samples)
        presence = signal.sosfilt(_butterworth(1, (2500, 5000), "bandpass"), thin)
        return thin + (gain(7) - 1) * presence

    def phone(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """300 to 3400 Hz, at a fixed level, through GSM 06.10 and back to 16 kHz."""
        band = signal.sosfilt(_butterworth(4, (300, 3400), "bandpass"), samples)
        band *= gain(PHONE_LEVEL_DB) / active_level(band)
        narrow, coded = unclipped(soxr.resample(band, RATE, PHONE_RATE)), io.BytesIO()
        soundfile.write(coded, narrow, PHONE_RATE, "GSM610", format="WAV")
        coded.seek(0)
        return soxr.resample(soundfile.read(coded)[0][: len(narrow)], PHONE_RATE, RATE)

    def noise(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Half of the clips get a noise from ESC-10, and the rest get babble."""
        if rng.random() < 0.5:
            sources = [self._noises[rng.integers(len(self._noises))]]
        else:
            sources = [self._voices[i] for i in rng.choice(len(self._voices), BABBLERS)]
        noise = sum(_looped(source, len(samples), rng) for source in sources)
        return samples + noise * (gain(-NOISE_SNR_DB) * active_level(samples) / rms(noise))

    def room(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return signal.fftconvolve(samples, room_response(int(rng.integers(ROOMS))))[: len(samples)]

    @cached_property
    def _noises(self) -> list[np.ndarray]:
        """Without the digital silence that fills short sounds up to five seconds."""
        paths = sorted(self.noise_folder.rglob(HELD_OUT_NOISES)) if self.noise_folder else []
        if not paths:
            raise SystemExit(f"The noise condition needs --noises, a folder with ESC-10's {HELD_OUT_NOISES}.")
        clips = (read_clip(path) for path in paths)
        return [np.trim_zeros(np.where(np.abs(clip) > 1e-5, clip, 0)) for clip in clips]

    @cached_property
    def _voices(self) -> list[np.ndarray]:
        if not self.babble_manifest:
            raise SystemExit("The noise condition needs --babble, a manifest of other speakers.")
        rows = read_manifest(self.babble_manifest)
        clips = (
            read_clip(self.babble_manifest.parent / row["path"]) for row in rows[:: len(rows) // 200 + 1]
        )
        return [clip / active_level(clip) for clip in clips]


@cache
def _butterworth(order: int, edges: float | tuple[float, float], kind: str) -> np.ndarray:
    return signal.butter(order, edges, kind, fs=RATE, output="sos")


def _looped(source: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    return source.take(rng.integers(len(source)) + np.arange(length), mode="wrap")


def write_condition(manifest: Path, folder: Path, name: str, conditions: Conditions) -> None:
    """FOLDER/NAME/*.wav in 16 bits, then FOLDER/NAME.csv. A clip's id alone seeds what is done to it."""
    (folder / name).mkdir(parents=True, exist_ok=True)
    rows = []
    for row in read_manifest(manifest):
        source = manifest.parent / row["path"]
        clip = row.get("id") or source.stem
        rng = np.random.default_rng(zlib.crc32(f"{name} {clip}".encode()))
        altered = unclipped(getattr(conditions, name)(read_clip(source), rng))
        path = f"{name}/{clip}.wav"
        soundfile.write(folder / path, np.rint(32768 * altered).astype(np.int16), RATE)
        rows.append({"id": clip, **row, "path": path})
    with open(folder / f"{name}.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifest", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=HARD + HARMLESS)
    parser.add_argument("--noises", type=Path, help="a copy of ESC-10")
    parser.add_argument("--babble", type=Path, help="a manifest of speakers from another corpus")
    arguments = parser.parse_args()
    conditions = Conditions(arguments.noises, arguments.babble)
    for name in arguments.names:
        write_condition(arguments.manifest, arguments.folder, name, conditions)


if __name__ == "__main__":
    main()
