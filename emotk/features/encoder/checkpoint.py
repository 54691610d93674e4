"""An encoder as its publisher stored it: a folder with a configuration and weights."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from emotk.errors import DataError, some

WHISPER = "whisper"
FAMILIES = WHISPER, "wav2vec2", "hubert", "wavlm"
CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
# In order of preference. An index lists the files of weights that are split among several.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
INSTALL_EXTRA = "pip install '.[encoders]' in emotk's checkout"
_LARGEST_WEIGHT = 65520  # just past the range of float16; trained weights are far smaller

# The weights that frames depend on, without the prefix that a model for some task puts before their names.
_WHISPER_WEIGHT = re.compile(r"(?:model\.)?encoder\.(.+)")
_WAV2VEC_WEIGHT = re.compile(
    r"(?:wav2vec2\.|hubert\.|wavlm\.)?((?:feature_extractor|feature_projection|encoder)\..+)"
)
# Newer releases of PyTorch store the two factors of a normalised weight under other names.
_RENAMED = {"parametrizations.weight.original0": "weight_g", "parametrizations.weight.original1": "weight_v"}


def cannot_load(name: str, reason: str) -> DataError:
    return DataError(f"Cannot load the encoder {name}: {reason}.")


def first_sentence(error: Exception) -> str:
    """Of a library's message."""
    return re.split(r"\.\s|\n", str(error).strip())[0].rstrip(".") or type(error).__name__


def files_in_index(name: str, index: Path) -> list[str]:
    """The names of the files that hold a sharded model's weights."""
    places = _read_json(name, index).get("weight_map")
    if not isinstance(places, dict) or any(Path(str(file)).name != file for file in places.values()):
        raise cannot_load(name, f"{index} does not list files in its folder")
    return sorted(set(places.values()))


@dataclass(frozen=True)
class Checkpoint:
    name: str  # what messages call it
    folder: Path
    revision: str = ""  # its commit, if it came from the hub
    _pickled: dict[Path, dict[str, Any]] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def config(self) -> dict[str, Any]:
        config = _read_json(self.name, self.folder / CONFIG)
        if (family := config.get("model_type")) not in FAMILIES:
            raise cannot_load(self.name, f"it is {family or 'of no known type'}, not one of {some(FAMILIES)}")
        return config

    @property
    def is_whisper(self) -> bool:
        return self.config["model_type"] == WHISPER

    @property
    def depth(self) -> int:
        """Its number of layers."""
        return self._size("encoder_layers" if self.is_whisper else "num_hidden_layers")

    @property
    def width(self) -> int:
        """The dimensions of one layer's frames."""
        return self._size("d_model" if self.is_whisper else "hidden_size")

    @property
    def heads(self) -> int:
        return self._size("encoder_attention_heads" if self.is_whisper else "num_attention_heads")

    def _size(self, key: str) -> int:
        size = self.config.get(key)
        if type(size) is not int or size < 1:
            raise cannot_load(self.name, f"{self.folder / CONFIG} does not give {key} as a positive number")
        return size

    @property
    def settings(self) -> list[Any]:
        """What its frames depend on besides its weights."""
        settings = [self.config["model_type"], self.depth, self.width, self.heads]
        if not self.is_whisper:
            normalises_audio = _read_json(self.name, self.folder / PREPROCESSOR).get("do_normalize", True)
            settings += [normalises_audio, self.config.get("do_stable_layer_norm", False)]
        return settings

    def files(self) -> list[Path]:
        """All that it needs. Some may be missing."""
        settings = [CONFIG] if self.is_whisper else [CONFIG, PREPROCESSOR]
        return [*(self.folder / file for file in settings), *self._weight_files()]

    def _weight_files(self) -> list[Path]:
        for path in (self.folder / file for file in WEIGHTS):
            if path.is_file():
                files = files_in_index(self.name, path) if path.suffix == ".json" else [path.name]
                return [self.folder / file for file in files]
        raise cannot_load(self.name, f"{self.folder} has no {WEIGHTS[0]}")

    @cached_property
    def places(self) -> dict[str, tuple[Path, str]]:
        """For each of the encoder's weights, its file and its name in that file."""
        pattern = _WHISPER_WEIGHT if self.is_whisper else _WAV2VEC_WEIGHT
        places = {}
        for path in self._weight_files():
            with self._reading(path):
                keys = self._keys(path)
            for match in filter(None, map(pattern.fullmatch, keys)):
                weight = match[1]
                for new, old in _RENAMED.items():
                    weight = weight.replace(new, old)
                places[weight] = path, match[0]
        if not places:
            raise cannot_load(self.name, f"its weights are not those of {self.config['model_type']}")
        return places

    def tensor(self, weight: str, *shape: int | None) -> np.ndarray:
        """As float32, whatever its stored precision. Any `shape` is checked; None stands for any size."""
        if weight not in self.places:
            raise cannot_load(self.name, f"it lacks the weights {weight}")
        path, key = self.places[weight]
        with self._reading(path):
            values = self._values(path, key)
        if not (np.abs(values) < _LARGEST_WEIGHT).all():
            raise self._damaged(path, f"{key} holds values that are huge or not numbers")
        if shape and (
            values.ndim != len(shape)
            or any(size not in (None, found) for size, found in zip(shape, values.shape, strict=True))
        ):
            raise cannot_load(self.name, f"{key} has the shape {values.shape}, which does not suit {CONFIG}")
        return values

    def _keys(self, path: Path) -> list[str]:
        if path.suffix != ".safetensors":
            return list(self._unpickled(path))
        from safetensors import safe_open

        with safe_open(path, "numpy") as file:
            return list(file.keys())

    def _values(self, path: Path, key: str) -> np.ndarray:
        if path.suffix != ".safetensors":
            return self._unpickled(path)[key].detach().float().numpy()
        import ml_dtypes  # noqa: F401 (it teaches numpy bfloat16)
        from safetensors import safe_open

        # The file is mapped anew for each tensor, so that memory holds only that one.
        with safe_open(path, "numpy") as file:
            return file.get_tensor(key).astype(np.float32, copy=False)

    def _unpickled(self, path: Path) -> dict[str, Any]:
        """PyTorch's older format, read without running any code that it holds."""
        import zipfile

        import torch

        if path not in self._pickled:
            self._pickled[path] = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        return self._pickled[path]

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            path.open("rb").close()
            yield
        except ImportError as error:
            advice = f"Save it as safetensors, or run {INSTALL_EXTRA}"
            raise cannot_load(self.name, f"reading {path} needs {error.name}. {advice}") from None
        except OSError as error:
            raise cannot_load(self.name, f"{path}: {error.strerror or error}") from None
        except Exception as error:  # neither library has one type of error for a bad file
            raise self._damaged(path, first_sentence(error)) from None

    def _damaged(self, path: Path, reason: str) -> DataError:
        advice = "Delete it, and it will be downloaded again" if self.revision else "Copy it again"
        return cannot_load(self.name, f"{path.resolve()} is damaged ({reason}). {advice}")


def _read_json(name: str, path: Path) -> dict[str, Any]:
    try:
        facts = json.loads(path.read_bytes())
    except OSError as error:
        raise cannot_load(name, f"{path}: {error.strerror}") from None
    except ValueError:
        facts = None
    if not isinstance(facts, dict):
        raise cannot_load(name, f"{path} is damaged, for it is not a JSON mapping")
    return facts
