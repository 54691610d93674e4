"""Which sampling rate features are made at, and which recordings will do for them."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from emotk import defaults
from emotk.data.recordings import Audio, name_of, read_row, table_of
from emotk.errors import DataError, UsageError
from emotk.features.frontend import FrontEnd
from emotk.formats.sound import Unreadable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CommonRate:
    """The rate of new features. Unless the user gave it, the first recording decides, and the rest must agree.

    Of several corpora, the one with the lowest rate decides. The others are brought down to it, so that a model
    cannot tell the corpora apart by their bandwidth.
    """

    hertz: int
    first: tuple[str, int] | None = None  # that recording's name and rate
    native: bool = False  # whether resampling down is ruled out too
    several_corpora: bool = False

    def check(self, name: str, rate: int) -> None:
        if self.first is None or self.hertz == (rate if self.native else min(rate, defaults.RATE)):
            return
        if self.several_corpora and not self.native and rate >= self.hertz:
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
    firsts: dict[str, tuple[str, int]] = {}  # by corpus, the name and rate of its first readable recording
    for row, corpus in enumerate(table.corpora()):
        if corpus not in firsts:
            with suppress(Unreadable):
                firsts[corpus] = name_of(table, row), read_row(audio, row)[1]
    if not firsts:
        return CommonRate(defaults.RATE)
    corpus = min(firsts, key=lambda name: firsts[name][1])
    lowest, highest = firsts[corpus][1], max(rate for _, rate in firsts.values())
    if not native and lowest < min(highest, defaults.RATE):
        log.info("%s is at %d Hz, so all the corpora are taken at that rate", corpus, lowest)
    hertz = lowest if native else min(lowest, defaults.RATE)
    return CommonRate(hertz, firsts[corpus], native, several_corpora=len(firsts) > 1)
