"""A front end: every setting that decides what a stream's frames are."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Integral
from typing import Any

from emotk import defaults
from emotk.errors import UsageError, some

# Each base kind with the qualifiers that it takes.
HTK_GRID = {"MFCC": "E0DAZ", "FBANK": "E0DAZ", "PLP": "E0DAZ", "PITCH": "DAZ", "VOICE": "DA"}
LIBROSA_GRID = {"LIBROSA_MEL": "DAZ", "LIBROSA_MFCC": "DAZ", "PYIN": "DAZ"}
SEGMENTAL = {"PROSODY": "DAZ"}
ENCODER = "ENCODER"
VOICE = "VOICE"
USER = "USER"  # frames that emotk did not compute
DIGEST_LENGTH = 32  # hexadecimal digits
MAX_LAYER = 1000

_LIMITS = {
    "rate": (defaults.MIN_RATE, defaults.MAX_RATE),
    "window": (1, 1000),
    "shift": (1, 1000),
    "preemphasis": (0, 1),
    "filters": (2, 512),
    "cepstra": (1, 512),
    "lpc_order": (1, 512),
    "compression": (0.01, 1),
    "lifter": (0, 1000),
    "low": (0, 192000),
    "high": (0, 192000),
    "energy_scale": (0, 1000),
    "silence_floor": (0, 1000),
    "delta_window": (1, 100),
    "acceleration_window": (1, 100),
    "min_f0": (20, 1000),
    "max_f0": (40, 2000),
    "segment": (10, 10000),
    "preparation": (0, 1),
    "layer": (0, MAX_LAYER),
}

# The settings that each base kind's frames depend on, besides the rate, the window and the shift.
_WAVEFORM = "preemphasis", "hamming", "zero_mean"
_SPECTRUM = *_WAVEFORM, "power", "low", "high"
_PITCH_RANGE = "min_f0", "max_f0"
_ENERGY = "raw_energy", "normalise_energy", "energy_scale", "silence_floor"
_BASE_SETTINGS = {
    "FBANK": (*_SPECTRUM, "filters"),
    "MFCC": (*_SPECTRUM, "filters", "cepstra", "lifter"),
    "PLP": (*_SPECTRUM, "filters", "cepstra", "lifter", "lpc_order", "compression"),
    "PITCH": _PITCH_RANGE,
    "VOICE": (*_SPECTRUM, *_PITCH_RANGE, "raw_energy"),
    "PROSODY": (*_WAVEFORM, *_PITCH_RANGE, *_ENERGY, "segment"),
    "LIBROSA_MEL": ("filters", "low", "high"),
    "LIBROSA_MFCC": ("filters", "low", "high", "cepstra"),
    "PYIN": _PITCH_RANGE,
    ENCODER: ("encoder", "layer", "layers", "revision", "digest"),
}
_QUALIFIER_SETTINGS = {"E": _ENERGY, "D": ("delta_window",), "A": ("acceleration_window",)}


def _setting(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class FrontEnd:
    """`kind` is a base and qualifiers, such as MFCC_E_D_A; kinds joined by + share their frames."""

    kind: str = defaults.KIND
    rate: int = defaults.RATE
    window: float = _setting(25.0, "The length of a frame, in milliseconds.")
    shift: float = _setting(10.0, "The time from one frame to the next, in milliseconds.")
    preemphasis: float = _setting(0.97, "The pre-emphasis coefficient. 0 turns pre-emphasis off.")
    hamming: bool = _setting(True, "Apply a Hamming window to each frame.")
    zero_mean: bool = _setting(False, "Subtract each frame's mean from its samples first.")
    power: bool = _setting(False, "Filter the power spectrum, as PLP does anyway, and not the magnitude.")
    filters: int = _setting(26, "The number of mel filters.")
    low: float = _setting(0.0, "The lowest frequency of the filters, in Hz.")
    high: float = _setting(0.0, "The highest frequency of the filters, in Hz. 0 means half the sample rate.")
    cepstra: int = _setting(12, "The number of cepstral coefficients.")
    lifter: int = _setting(22, "The cepstral liftering coefficient. 0 turns liftering off.")
    lpc_order: int = _setting(12, "The order of PLP's linear prediction.")
    compression: float = _setting(0.33, "The exponent with which PLP turns intensity into loudness.")
    raw_energy: bool = _setting(True, "Measure energy before pre-emphasis and the Hamming window.")
    normalise_energy: bool = _setting(True, "Shift the log energy so that each utterance's peak is 1.")
    energy_scale: float = _setting(0.1, "The factor that scales the normalised log energy.")
    silence_floor: float = _setting(50.0, "How far normalised energy may fall below its peak, in dB.")
    delta_window: int = _setting(2, "The number of frames on each side from which deltas are computed.")
    acceleration_window: int = _setting(2, "The number of frames on each side for accelerations.")
    min_f0: float = _setting(60.0, "The lowest pitch to look for, in Hz.")
    max_f0: float = _setting(600.0, "The highest pitch to look for, in Hz.")
    segment: float = _setting(200.0, "The length of a PROSODY segment, in milliseconds.")
    preparation: int = _setting(
        0, "With 1, first remove pauses and any DC offset, and set the level, as emo-train does."
    )
    encoder: str = ""  # a Hugging Face name or a folder, for the kind ENCODER
    layer: int = 0  # of the encoder, from 1; 0 is the middle one
    layers: tuple[
        int, ...
    ] = ()  # several in place of `layer`, whose frames stand side by side in rising order
    revision: str = ""  # the encoder's commit on the hub
    digest: str = ""  # of the encoder's weights; blank in the files of release 0.1.0
    origin: str = ""  # for USER: the HTK kind that the frames are said to be

    def __post_init__(self) -> None:
        self._check_encoder()
        if self.kind == USER:
            return
        object.__setattr__(self, "kind", "+".join("_".join([base, *marks]) for base, marks in self.parts))
        bases = {base for base, _ in self.parts}
        if (ENCODER in bases) != bool(self.encoder):
            raise UsageError("The kind ENCODER is made by --encoder NAME.")
        if bases & HTK_GRID.keys() and bases & LIBROSA_GRID.keys():
            raise UsageError(f"{self.kind}: librosa centres its frames and HTK does not. Use two streams.")
        if bases & SEGMENTAL.keys() and len(bases) > 1:
            raise UsageError(f"{self.kind}: PROSODY has segments in place of frames. Use two streams.")
        for name, (least, most) in _LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise UsageError(f"{name} must be from {least} to {most}, not {getattr(self, name)}.")
        if bases & {"MFCC", "LIBROSA_MFCC"} and self.cepstra > self.filters:
            raise UsageError(f"{self.filters} filters cannot give {self.cepstra} cepstra.")
        if "PLP" in bases and self.lpc_order > self.filters:
            raise UsageError(f"{self.filters} filters cannot give a model of order {self.lpc_order}.")
        if self.min_f0 >= self.max_f0 or 0 < self.high <= self.low:
            raise UsageError("Each lowest frequency must be below its highest.")

    def _check_encoder(self) -> None:
        """It also puts the layers in order, and a single one in `layer`, so that equal front ends compare equal."""
        if not all(isinstance(layer, Integral) and 1 <= layer <= MAX_LAYER for layer in self.layers):
            raise UsageError(f"Layers are whole numbers from 1 to {MAX_LAYER}, not {some(self.layers)}.")
        layers = tuple(sorted(set(map(int, self.layers))))
        if layers:
            object.__setattr__(self, "layer", layers[0] if len(layers) == 1 else 0)
        object.__setattr__(self, "layers", layers if len(layers) > 1 else ())
        if not re.fullmatch("[0-9a-f]*", self.revision + self.digest):
            raise UsageError("An encoder's revision and digest are hexadecimal.")

    @classmethod
    def parse(cls, text: str, **settings: Any) -> "FrontEnd":
        """From a kind with optional settings of its own, such as "MFCC_D:window=16,shift=7"."""
        if unknown := settings.keys() - {setting.name for setting in fields(cls)}:
            raise UsageError(
                f"There is no setting {some(sorted(unknown))}. The settings are: {', '.join(SETTINGS)}."
            )
        kind, _, listed = text.partition(":")
        for item in filter(None, listed.split(",")):
            name, _, value = item.strip().replace("-", "_").partition("=")
            settings[name] = parse_setting(name, value)
        return cls(**{"power": kind.upper().startswith("PLP"), **settings, "kind": kind})

    @classmethod
    def of_encoder(cls, name: str | os.PathLike[str], layer: int | Sequence[int] | None = None) -> "FrontEnd":
        name = os.path.expanduser(name)
        name = os.path.abspath(name) if os.path.isdir(name) else name
        front_end = cls(ENCODER, shift=20.0, encoder=name)
        if isinstance(layer, Iterable):
            return front_end.with_layers(layer)
        return front_end.with_layers([layer]) if layer else front_end

    @property
    def layer_count(self) -> int:
        """How many of an encoder's layers stand side by side in a frame; 1 for any other kind."""
        return len(self.layers) or 1

    def with_layers(self, layers: Iterable[int]) -> "FrontEnd":
        return replace(self, layer=0, layers=tuple(layers))

    def layers_among(self, depth: int) -> tuple[int, ...]:
        """The layers that it reads of an encoder with so many, in rising order."""
        return self.layers or (self.layer or (depth + 1) // 2,)

    def places_of_layers(self, other: "FrontEnd") -> list[int] | None:
        """Where the other's layers stand among these, if there are more here and all of those are among them."""
        wanted = other.layers or (other.layer,)
        return [self.layers.index(layer) for layer in wanted] if set(wanted) < set(self.layers) else None

    @property
    def parts(self) -> list[tuple[str, str]]:
        """(base, qualifiers) for each of the joined kinds."""
        return [_parse_kind(kind) for kind in self.kind.upper().split("+")]

    @cached_property
    def settings_in_use(self) -> dict[str, Any]:
        """The settings that can change this kind's frames. The range of pitch, say, means nothing to MFCC."""
        if self.kind == USER:
            return {"shift": self.shift, "origin": self.origin}
        used = {"preparation", "rate", "window", "shift"}
        for base, qualifiers in self.parts:
            used.update(_BASE_SETTINGS[base])
            for qualifier in qualifiers:
                used.update(_QUALIFIER_SETTINGS.get(qualifier, ()))
        return {setting.name: getattr(self, setting.name) for setting in fields(self) if setting.name in used}

    @property
    def period(self) -> float:
        """Milliseconds from one observation to the next."""
        return self.segment if self.kind.startswith("PROSODY") else self.shift

    def samples(self, milliseconds: float) -> int:
        """Rounded as HTK rounds, in its units of 100 ns."""
        return int(round(milliseconds * 1e4, 3) / (1e7 / self.rate))

    def at(self, rate: int) -> "FrontEnd":
        return replace(self, rate=rate)

    def accepts(self, given: "FrontEnd") -> bool:
        """Whether a model of these features can read those. Of frames from elsewhere, only the HTK kind is known."""
        if self.encoder and given.encoder:
            given = given.at_location_of(self)
        if self.kind != USER:
            return self.kind == given.kind and self.settings_in_use == given.settings_in_use
        if given.kind != USER:
            return self.origin == given.kind
        return self.origin == given.origin or "" in (self.origin, given.origin)

    def at_location_of(self, other: "FrontEnd") -> "FrontEnd":
        """With the other's name for the encoder, if it is the same one. Without digests, only names can tell."""
        same = self.digest == other.digest if self.digest and other.digest else self.encoder == other.encoder
        return (
            replace(self, encoder=other.encoder, revision=other.revision, digest=other.digest)
            if same
            else self
        )

    def differences(self, other: "FrontEnd") -> str:
        """The settings in use here that the other front end has differently, such as "window=20, filters=40"."""
        return ", ".join(
            f"{name}={_setting_text(value)}"
            for name, value in self.settings_in_use.items()
            if value != getattr(other, name)
        )

    def describe(self, dims: int) -> str:
        if self.kind == USER:
            return f"{dims} dims, computed elsewhere"
        words = [self.kind, f"{dims} dims", f"{self.window:g} ms every {self.shift:g} ms at {self.rate} Hz"]
        if self.period != self.shift:
            words.append(f"in segments of {self.period:g} ms")
        if unusual := self.differences(FrontEnd(rate=self.rate, window=self.window, shift=self.shift)):
            words.append(unusual)
        return ", ".join(words)

    def __repr__(self) -> str:
        unusual = self.differences(FrontEnd())
        return f"FrontEnd({self.kind!r}, {unusual})" if unusual else f"FrontEnd({self.kind!r})"


SETTINGS = {setting.name: setting for setting in fields(FrontEnd) if setting.metadata}
_TRUTH = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}


def _setting_text(value: str | float | tuple[int, ...]) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else f"{value:g}"


def parse_setting(name: str, text: str) -> Any:
    if name not in SETTINGS:
        raise UsageError(f"There is no setting {name!r}. The settings are: {', '.join(SETTINGS)}.")
    kind: Any = SETTINGS[name].type
    try:
        return _TRUTH[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        expected = {bool: "T or F", int: "a whole number", float: "a number"}[kind]
        raise UsageError(f"{name} must be {expected}, not {text!r}.") from None


def name_streams(front_ends: Iterable[FrontEnd]) -> dict[str, FrontEnd]:
    """A stream is called by its kind; a second of one kind is KIND.2."""
    named: dict[str, FrontEnd] = {}
    for front_end in dict.fromkeys(front_ends):
        earlier = sum(other.kind == front_end.kind for other in named.values())
        named[f"{front_end.kind}.{earlier + 1}" if earlier else front_end.kind] = front_end
    return named


def _parse_kind(kind: str) -> tuple[str, str]:
    bases = HTK_GRID | SEGMENTAL | LIBROSA_GRID | {ENCODER: ""}
    for base, allowed in bases.items():
        if f"{kind}_".startswith(f"{base}_"):
            marks = set(kind[len(base) :].split("_")[1:])
            if not marks <= set(allowed) or ("A" in marks and "D" not in marks):
                raise UsageError(f"{kind}: {base} takes _{' _'.join(allowed)}, and _A needs _D.")
            return base, "".join(mark for mark in allowed if mark in marks)
    raise UsageError(f"There is no feature kind {kind!r}. The kinds are: {some(bases)}.")
