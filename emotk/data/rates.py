"""Which sampling rate features are made at, and which recordings will do for them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from emotk import defaults
from emotk.data.recordings import Audio, name_of, read_row, table_of
from emotk.errors import DataError, UsageError
from emotk.features.frontend import FrontEnd
from emotk.formats.sound import Unreadable


@dataclass(frozen=True)
class CommonRate:
    """The rate of new features. Unless the user gave it, the first recording decides, and the rest must agree."""

    hertz: int
    first: tuple[str, int] | None = None  # that recording's name and rate
    native: bool = False  # whether resampling down is ruled out too

    def check(self, name: str, rate: int) -> None:
        if self.first is None or self.hertz == (rate if self.native else min(rate, defaults.RATE)):
            return
        first_name, first_rate = self.first
        raise DataError(
            f"{name} is at {rate} Hz but {first_name} is at {first_rate} Hz.\n"
            f"Choose one rate for all, such as --rate {min(rate, first_rate)}."
        )


@dataclass(frozen=True)
class ModelRate:
    """A trained model hears audio at its own rate or above, since resampling up restores nothing.

    One that prepares its audio knows of narrow bands, and hears telephones too.
    """

    front_ends: Sequence[FrontEnd]

    def check(self, name: str, rate: int) -> None:
        needed = max(front_end.rate for front_end in self.front_ends)
        if all(front_end.preparation for front_end in self.front_ends):
            needed = min(needed, defaults.TELEPHONE_RATE)
        if rate < needed:
            raise Unreadable(f"it is at {rate} Hz and the model needs {needed} Hz; train with --rate {rate}")


def common_rate(audio: Audio, asked: int | str | None) -> CommonRate:
    if asked not in (None, "native"):
        if not str(asked).isdecimal():
            raise UsageError(f"The rate must be a number of Hz or native, not {asked!r}.")
        return CommonRate(int(str(asked)))
    native, table = asked == "native", table_of(audio)
    for row in range(len(table)):
        with suppress(Unreadable):
            _, rate = read_row(audio, row)
            return CommonRate(
                rate if native else min(rate, defaults.RATE), (name_of(table, row), rate), native
            )
    return CommonRate(defaults.RATE)
