import json
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import TYPE_CHECKING, Any

import click

import emotk
from emotk import defaults
from emotk.cli import _decoding as decoding
from emotk.cli import _loading as loading
from emotk.cli import _options as options
from emotk.cli._command import command, log
from emotk.cli._process import KILLED_BY
from emotk.compute.watchdog import STOP_SIGNALS
from emotk.errors import DataError, count

if TYPE_CHECKING:
    from emotk.data.live_input import LiveInput
    from emotk.formats.sound.stream import Pipe


@command(
    "emo-live",
    "emo-live ready --microphone",
    "ffmpeg -loglevel error -re -i call.mp3 -f wav - | emo-live ready-lite -",
    "arecord -t raw -f S16_LE -r 16000 | emo-live ready - --raw 16000",
)
@click.argument("model")
@click.argument("source", metavar="[INPUT]", required=False)
@click.option(
    "--raw",
    type=click.IntRange(defaults.MIN_RATE, defaults.MAX_RATE),
    metavar="HZ",
    help="Read INPUT as mono 16-bit little-endian samples with no header, at this sample rate.",
)
@click.option(
    "--microphone",
    is_flag=True,
    help="Listen to a microphone, in place of INPUT. This needs the Python package sounddevice.",
)
@click.option(
    "--input-device",
    metavar="NAME",
    show_default="the computer's usual one",
    help="Which microphone to use. Give its number, or part of its name.",
)
@click.option(
    "--channel",
    default="mix",
    metavar="N|mix",
    help="What to take from audio with several channels: channel N (from 1), or their mix.",
)
@options.classes
@options.priors
@decoding.window_options
@options.moved_encoder
@options.device
def main(
    model: str,
    source: str | None,
    raw: int | None,
    microphone: bool,
    input_device: str | None,
    **settings: Any,
) -> None:
    """Recognise emotion while the audio is still arriving, from a pipe or a microphone.

    You get one JSON object on each line, with the start and end of a span of speech in seconds, its class, and the
    probability of every class. While somebody speaks, a provisional line comes every half second. A line with
    "final": true follows within half a second of a pause. Ctrl-C, or the end of the input, finishes the last span.

    MODEL is ready, ready-lite, or a model file such as emo-train writes. INPUT is - for WAV on standard input, or
    else a named pipe or a WAV file. Pass other formats through ffmpeg, as in the second example.
    """
    from emotk.data.live_input import LiveInput, import_sounddevice
    from emotk.formats.sound import Unreadable

    _check_source(model, source, raw, microphone, input_device)
    live_input, channel = LiveInput(), settings["channel"]
    name = "standard input" if source == "-" else source
    with ExitStack() as stack:
        stack.enter_context(_stopped_by_signals(live_input))
        if source:  # its writer may be running already, and must not wait while the model loads
            live_input.read_pipe(lambda: _opened(source), raw)
        else:
            import_sounddevice()
        recogniser = loading.load(model, "model", "cascade")
        # This one checks the options and loads everything, while the audio's rate is not yet known.
        emotk.Listener(recogniser, max(front_end.rate for front_end in recogniser.front_ends), **settings)
        if microphone:
            name = stack.enter_context(live_input.recording(input_device, int(channel.replace("mix", "1"))))
        try:
            _listen(recogniser, live_input, str(name), settings)
        except Unreadable as error:
            raise DataError(f"{name}: {error}.") from None


def _check_source(
    model: str, source: str | None, raw: int | None, microphone: bool, input_device: str | None
) -> None:
    if microphone == (source is not None):
        raise click.UsageError("Give either - for audio on standard input, or --microphone.")
    if microphone and raw:
        raise click.UsageError("--raw describes INPUT, and a microphone needs none.")
    if input_device and not microphone:
        raise click.UsageError("--input-device chooses a microphone, so it needs --microphone.")
    if model == source == "-":
        raise click.UsageError("Only one input can come from standard input.")
    if sys.stdout is None:
        raise DataError("standard output is closed.")


def _opened(source: str) -> "Pipe":
    """It stays open until the process ends, since a thread may be waiting on it."""
    if source != "-":
        return open(source, "rb")
    if sys.stdin is None or sys.stdin.isatty():
        raise DataError("standard input is not a pipe. Pipe audio in, or give --microphone.")
    return sys.stdin.buffer  # type: ignore[return-value]


def _listen(recogniser: Any, live_input: "LiveInput", name: str, settings: dict[str, Any]) -> None:
    if not (coding := live_input.coding()):
        return
    listener = emotk.Listener(recogniser, coding.rate, **settings)
    log.info("listening to %s: %s at %d Hz", name, count(coding.channels, "channel"), coding.rate)
    if coding.channels > 1 and settings["channel"] == "mix":
        log.info("mixing the channels; if each has its own speaker, choose one with --channel")
    try:
        for samples in live_input.blocks(coding):
            _print(listener.feed(samples))
    except DataError:  # the speech before the fault still gets its rows
        _print(listener.flush())
        raise
    _print(listener.flush())


def _print(rows: list[dict[str, Any]]) -> None:
    for row in rows:
        print(json.dumps(row), flush=True)


@contextmanager
def _stopped_by_signals(live_input: "LiveInput") -> Iterator[None]:
    """Ctrl-C and SIGTERM end the input, and the command then ends with their usual status. A second one kills it."""
    received = []

    def stop(number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        received.append(number)
        live_input.stop()

    handlers = {number: signal.signal(number, stop) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        click.get_current_context().exit(KILLED_BY + received[0])
