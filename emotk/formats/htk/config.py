"""HTK configuration files, as front-end settings."""

from pathlib import Path
from typing import Any

from emotk.errors import DataError, UsageError
from emotk.features.frontend import USER, FrontEnd, parse_setting
from emotk.formats.files import PathLike, read_text
from emotk.formats.htk.parameters import htk_kind

_SETTINGS = {
    "WINDOWSIZE": "window",
    "TARGETRATE": "shift",
    "PREEMCOEF": "preemphasis",
    "USEHAMMING": "hamming",
    "ZMEANSOURCE": "zero_mean",
    "USEPOWER": "power",
    "NUMCHANS": "filters",
    "LOFREQ": "low",
    "HIFREQ": "high",
    "NUMCEPS": "cepstra",
    "CEPLIFTER": "lifter",
    "LPCORDER": "lpc_order",
    "COMPRESSFACT": "compression",
    "RAWENERGY": "raw_energy",
    "ENORMALISE": "normalise_energy",
    "ESCALE": "energy_scale",
    "SILFLOOR": "silence_floor",
    "DELTAWINDOW": "delta_window",
    "ACCWINDOW": "acceleration_window",
}
# These say how HTK finds and stores its files, which changes no frame.
_STORAGE = {"SOURCEFORMAT", "SOURCEKIND", "TARGETFORMAT", "SAVECOMPRESSED", "SAVEWITHCRC"}
_STORAGE |= {"NATURALREADORDER", "NATURALWRITEORDER", "TRACE"}
_HTK_DEFAULTS = {"window": 25.6, "filters": 20, "power": False}  # where they are not emotk's


def read_config(path: PathLike) -> dict[str, Any]:
    """Arguments for FrontEnd. What the file leaves out has HTK's default."""
    settings: dict[str, Any] = dict(_HTK_DEFAULTS)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        key, _, value = (part.strip().strip("'\"") for part in line.partition("#")[0].partition("="))
        key = key.rpartition(":")[2].strip().upper()  # a module's name may come first
        try:
            if key == "TARGETKIND":
                settings["kind"] = FrontEnd(value).kind
            elif key == "SOURCERATE":
                settings["rate"] = round(1e7 / max(parse_setting("shift", value), 1))
            elif key in _SETTINGS:
                settings[_SETTINGS[key]] = _convert(_SETTINGS[key], value)
            elif key and key not in _STORAGE:
                raise UsageError(f"unknown key {key}. The keys are: TARGETKIND, {', '.join(_SETTINGS)}.")
        except UsageError as error:
            raise DataError(f"{path}, line {number}: {error}") from None
    return settings


def _convert(name: str, text: str) -> Any:
    value = parse_setting(name, text)
    if name in ("window", "shift"):
        return value / 1e4  # from units of 100 ns
    return max(value, 0.0) if name in ("low", "high") else value  # HTK's "no limit" is -1


def configured_front_end(config: PathLike, source: str, kind: str, shift: float | None = None) -> FrontEnd:
    """The front end that a configuration describes. It must have the kind and shift that `source` states."""
    front_end = FrontEnd(**read_config(config))
    if kind not in ("", front_end.kind) or shift not in (None, front_end.shift):
        raise DataError(
            f"{config} describes {front_end.kind} every {front_end.shift:g} ms, which {source} is not for."
        )
    return front_end


def write_config(front_end: FrontEnd, path: Path) -> None:
    """Writes what makes HCopy compute the same frames from WAV files, if it can compute them."""
    if front_end.kind == USER or htk_kind(front_end) != front_end.kind:
        return
    lines = ["SOURCEFORMAT = WAV", f"SOURCERATE = {1e7 / front_end.rate}", f"TARGETKIND = {front_end.kind}"]
    for key, name in _SETTINGS.items():
        value = getattr(front_end, name)
        if name in ("window", "shift"):
            value *= 1e4
        elif name in ("low", "high"):
            value = value or -1
        elif isinstance(value, bool):
            value = "T" if value else "F"
        lines.append(f"{key} = {value}")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
