"""Audio from a pipe or a microphone. Another thread gathers it, so that none is lost while the work goes on."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

import numpy as np

from emotk.errors import DataError, UsageError
from emotk.formats.sound.stream import Coding, Pipe, SampleStream

log = logging.getLogger(__name__)

_BACKLOG = 1 << 24  # bytes that may wait, beyond which the program that writes to a pipe must wait too
_BLOCK = 1 << 15  # bytes that are joined into one block, if so many are waiting
_LAST_WORK = 1.0  # s that the waiting audio may still take, once the user has asked to stop
_MICROPHONE_BLOCK = 0.02  # s
_MICROPHONE_BUFFER = 0.2  # s that the driver may hold while Python is busy; it hands over a quarter at a time


class LiveInput:
    """A queue of audio. `coding` waits for its start, and `blocks` then gives its samples."""

    def __init__(self) -> None:
        self._queue = SimpleQueue[Coding | bytes | Exception | None]()  # None is the end
        self._waiting = 0  # bytes
        self._room = threading.Condition()
        self._deadline = np.inf

    def stop(self) -> None:
        """Ends the input here. A signal handler may call this."""
        self._deadline = time.monotonic() + _LAST_WORK
        self._queue.put(None)

    def coding(self) -> Coding | None:
        """None if the input was stopped before it began."""
        item = self._queue.get()
        if isinstance(item, Exception):
            raise item
        return item if isinstance(item, Coding) else None

    def blocks(self, coding: Coding) -> Iterator[np.ndarray]:
        """(samples, channels) as they arrive, until the input ends. Its error, if any, comes after them."""
        data = bytearray()
        while time.monotonic() < self._deadline:
            item = self._queue.get()
            if isinstance(item, bytes):
                data += item
                if len(data) < _BLOCK and not self._queue.empty():
                    continue
            if data:
                self._count(-len(data))
                yield coding.decode(bytes(data))
                data.clear()
            if isinstance(item, Exception):
                raise item
            if item is None:
                return

    def read_pipe(self, open_pipe: Callable[[], Pipe], raw_rate: int | None) -> None:
        """Starts to gather WAV from a pipe, or bare samples at `raw_rate`. Even opening a pipe may have to wait."""

        def gather() -> None:
            try:
                stream = SampleStream(open_pipe(), raw_rate)
                self._queue.put(stream.coding)
                for data in stream:
                    self._put(data)
                    with self._room:
                        self._room.wait_for(lambda: self._waiting < _BACKLOG)
                self._queue.put(None)
            except Exception as error:  # the main thread raises it
                self._queue.put(error)

        threading.Thread(target=gather, daemon=True).start()

    @contextmanager
    def recording(self, device: str | None, channels: int) -> Iterator[str]:
        """Gathers from a microphone during the block, and gives its name. `device` is a number or part of a name."""
        sounddevice = import_sounddevice()

        def gather(data: Any, samples: int, times: Any, status: Any) -> None:
            if status.input_overflow:
                log.warning("The microphone's driver has dropped some audio, so later times are early.")
            self._put(bytes(data))

        def report_end() -> None:
            self._queue.put(DataError("The microphone has stopped. Is it still connected?"))

        try:
            chosen = int(device) if device and device.isdecimal() else device
            facts = sounddevice.query_devices(chosen, "input")
            rate = round(facts["default_samplerate"])
            self._queue.put(Coding.of_16_bits(rate, channels))
            stream = sounddevice.RawInputStream(
                samplerate=rate,
                blocksize=round(_MICROPHONE_BLOCK * rate),
                device=chosen,
                channels=channels,
                dtype="int16",
                latency=_MICROPHONE_BUFFER,
                callback=gather,
                finished_callback=report_end,
            )
            stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            raise DataError(_no_microphone(sounddevice, error)) from None
        try:
            yield facts["name"]
        finally:
            stream.close()

    def _put(self, data: bytes) -> None:
        self._count(len(data))
        self._queue.put(data)

    def _count(self, change: int) -> None:
        with self._room:
            self._waiting += change
            self._room.notify()


def import_sounddevice() -> Any:
    try:
        import sounddevice
    except ImportError:
        raise UsageError(
            "A microphone needs sounddevice. In emotk's checkout, run pip install '.[microphone]'."
        ) from None
    except OSError:
        raise UsageError(
            "A microphone needs the PortAudio library. On Debian and Ubuntu, run apt install libportaudio2."
        ) from None
    return sounddevice


def _no_microphone(sounddevice: Any, error: Exception) -> str:
    found = [device for device in sounddevice.query_devices() if device["max_input_channels"]]
    if not found:
        return "This system has no microphone."
    choices = "".join(f"\n  {device['index']}: {device['name']}" for device in found)
    return f"Cannot open the microphone: {str(error).splitlines()[0]}.\nChoose with --input-device:{choices}"
