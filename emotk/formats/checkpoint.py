"""A trainer's state between epochs, valid only for the data and settings that made it."""

import json
import logging
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emotk.formats import container
from emotk.formats.files import PathLike, opened
from emotk.formats.kinds import check_output

log = logging.getLogger(__name__)

Group = Sequence[np.ndarray]  # such as one layer's parameters


class Checkpoint:
    def __init__(self, path: PathLike | None, settings: object, inputs: Iterable[np.ndarray]) -> None:
        """Without a path it keeps nothing."""
        self.path = path
        if path:
            check_output(path, "checkpoint")
            digest = 0
            for array in inputs:
                digest = zlib.crc32(
                    np.ascontiguousarray(array).data, zlib.crc32(repr(array.shape).encode(), digest)
                )
            self.run = repr((settings, digest))

    def _stamp(self, state: str) -> str:
        """It covers the state too, so that a trainer never resumes from one that has been edited."""
        return f"{self.run} {zlib.crc32(state.encode())}"

    def load(self) -> tuple[dict[str, Any], list[Group]] | None:
        if not self.path or not Path(self.path).exists() or Path(self.path).stat().st_size == 0:
            return None
        with (
            opened(self.path) as source,
            container.open_stamped(source) as file,
            container.blamed_on(source.name),
        ):
            if container.text_attribute(file, "run") != self._stamp(container.text_attribute(file, "state")):
                log.info("%s is from other data or settings; starting afresh", self.path)
                return None
            log.info("resuming from %s", self.path)
            groups = [file[str(number)] for number in range(len(file))]
            arrays: list[Group] = [
                [group[str(number)][()] for number in range(len(group))] for group in groups
            ]
            return container.facts_attribute(file, "state"), arrays

    def save(self, state: dict[str, Any], groups: Sequence[Group]) -> None:
        if self.path:
            check_output(self.path, "checkpoint")
            with container.create(self.path, "checkpoint", []) as file:
                text = json.dumps(state)
                file.attrs.update(run=self._stamp(text), state=text)
                for number, arrays in enumerate(groups):
                    file.create_group(str(number)).update({str(n): array for n, array in enumerate(arrays)})
