"""Checking and loading what a caller passes to a task."""

import os
from numbers import Integral
from typing import Any

from emotk import storage
from emotk.errors import DataError, UsageError
from emotk.formats.files import opened


def loaded(argument: object, *kinds: str) -> Any:
    """What the file holds, which must be one of the kinds, if the argument is a path; otherwise the argument."""
    if not isinstance(argument, str | os.PathLike):
        return argument
    try:
        with opened(argument) as source:
            return storage.read(source, *kinds)
    except OSError as error:
        raise DataError(f"Cannot read {argument}: {error.strerror or error}.") from error


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise UsageError(f"The seed must be a whole number from 0, not {seed!r}.")
