"""The two ways in which a caller can be at fault, and the wording that messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import SupportsInt


class DataError(ValueError):
    """The input cannot be used. Commands exit with status 1."""


class UsageError(ValueError):
    """The request makes no sense, whatever the input. Commands exit with status 2."""


@contextmanager
def file_errors() -> Iterator[None]:
    """Turns the system's refusal of a named file into a DataError. It also serves as a decorator."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise DataError(f"{error.filename}: {error.strerror}.") from error


def some(names: Iterable[object], limit: int = 12) -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def count(number: SupportsInt, noun: str) -> str:
    plural = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{int(number):,} {noun}{plural}"


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise UsageError(f"The seed must be a whole number from 0, not {seed!r}.")
