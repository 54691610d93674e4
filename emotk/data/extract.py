"""From recordings to features."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import Any

from emotk import defaults
from emotk.data.recordings import Audio, Data, Extraction, account_for, name_of, read_row, resolve, table_of
from emotk.errors import DataError, UsageError, count
from emotk.features.frontend import USER, FrontEnd
from emotk.features.table import Features, Stream
from emotk.formats.files import PathLike
from emotk.formats.htk.config import read_config
from emotk.formats.sound import Unreadable
from emotk.utterances import Utterances

log = logging.getLogger(__name__)


def extract(audio: Data | Sequence[Data], kind: str | Sequence[str] = (), **options: Any) -> Features:
    """Features in memory. The arguments are those of `extract_batches`."""
    return concatenate(extract_batches(audio, kind, **options))


def extract_batches(
    audio: Data | Sequence[Data],
    kind: str | Sequence[str] = (),
    *,
    skip_bad: bool = False,
    jobs: int | None = None,
    **options: Any,
) -> Iterator[Features]:
    """Features of files, folders, a manifest or Signals, a few megabytes at a time.

    Recordings that cannot be used are an error after the last batch. The `options` are `plan_extraction`'s.
    """
    return checked(plan_extraction(audio, kind, **options), skip_bad, jobs)


def plan_extraction(
    audio: Data | Sequence[Data],
    kind: str | Sequence[str] = (),
    *,
    encoder: PathLike | None = None,
    layer: int | None = None,
    config: PathLike | None = None,
    rate: int | str | None = None,
    channel: int | str | None = None,
    device: str = "auto",
    **settings: Any,
) -> Extraction:
    """Each kind is a stream, and so is a `layer` of an `encoder`. `rate` is in Hz, or "native".

    `settings` are FrontEnd's, and override those of the HTK file `config`.
    """
    recordings, *more = resolve(audio)
    if more or isinstance(recordings, Features):
        raise DataError("Features are made from one manifest or set of recordings, not from other features.")
    settings = {**(read_config(config) if config else {}), **settings}
    settings.pop("rate", None)  # the audio knows its own
    kinds = [kind] if isinstance(kind, str) else kind or [settings.get("kind", defaults.KIND)] * (not encoder)
    front_ends = [FrontEnd.parse(text, **settings) for text in kinds]
    if encoder:
        front_ends.append(FrontEnd.of_encoder(encoder, layer))
    elif layer:
        raise UsageError("A layer needs an encoder.")
    if any(front_end.kind == USER for front_end in front_ends):
        raise UsageError("USER features are not computed from audio.")
    hertz, check_rate = _choose_rate(recordings, rate or ("native" if config else None))
    streams = name_streams(front_end.at(hertz) for front_end in front_ends)
    return Extraction(recordings, streams, str(channel or ""), check_rate, device)


def checked(
    extraction: Extraction, skip_bad: bool, jobs: int | None, work: Callable[[Features], Features] = copy
) -> Iterator[Features]:
    """What `work` makes of each batch, and then an account of the recordings that failed."""

    def run(batch: Features) -> tuple[Features, Utterances, int, int]:
        return work(batch), batch.skipped, len(batch), batch.stream().lengths.sum()

    skipped, utterances, frames = [], 0, 0
    for made, failed, size, length in extraction.map(run, "extracting", jobs):
        skipped.append(failed)
        utterances, frames = utterances + size, frames + length
        yield made
    account_for(Utterances.concatenate(skipped), len(table_of(extraction.audio)), skip_bad)
    kinds, first = ", ".join(extraction.front_ends), next(iter(extraction.front_ends.values()))
    minutes = frames * first.period / 60000
    log.info("%s of %s (%.1f min) at %d Hz", kinds, count(utterances, "utterance"), minutes, first.rate)


def concatenate(batches: Iterable[Features]) -> Features:
    parts = list(batches)
    streams = {
        name: Stream.of([frames for part in parts for frames in part.streams[name]], stream.front_end)
        for name, stream in parts[0].streams.items()
    }
    skipped = Utterances.concatenate([part.skipped for part in parts])
    return Features(Utterances.concatenate([part.utterances for part in parts]), streams, skipped)


def name_streams(front_ends: Iterable[FrontEnd]) -> dict[str, FrontEnd]:
    """A stream is called by its kind; a second of one kind is KIND.2."""
    named: dict[str, FrontEnd] = {}
    for front_end in dict.fromkeys(front_ends):
        earlier = sum(other.kind == front_end.kind for other in named.values())
        named[f"{front_end.kind}.{earlier + 1}" if earlier else front_end.kind] = front_end
    return named


def _choose_rate(audio: Audio, rate: int | str | None) -> tuple[int, Callable[[str, int], None]]:
    """The features' rate, and a check of each recording's. The first readable one decides for all."""
    if rate not in (None, "native"):
        if not str(rate).isdecimal():
            raise UsageError(f"The rate must be a number of Hz or native, not {rate!r}.")
        return int(str(rate)), lambda name, own: None
    first, first_rate = _first_readable(audio)
    ceiling = defaults.RATE if rate is None else 1 << 30
    chosen = min(first_rate, ceiling)

    def check(name: str, own: int) -> None:
        if min(own, ceiling) != chosen:
            raise DataError(
                f"{name} is at {own} Hz but {first} is at {first_rate} Hz.\n"
                f"Choose one rate for all, such as --rate {min(own, first_rate)}."
            )

    return chosen, check


def _first_readable(audio: Audio) -> tuple[str, int]:
    table = table_of(audio)
    for row in range(len(table)):
        with suppress(Unreadable):
            return name_of(table, row), read_row(audio, row)[1]
    return "", defaults.RATE
