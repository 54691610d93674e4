"""A command as a whole process: its standard streams, its signals, and starting and stopping quickly."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import NoReturn

from emotk.compute import watchdog

KILLED_BY = 128  # plus a signal's number, is the shell's status for a command that the signal ended


def run(name: str, main: Callable[[], object]) -> NoReturn:
    """Runs `main`, which ends by raising SystemExit, and then ends the process."""
    # Imports make a million long-lived objects. Sweeping them takes longer than most commands' work.
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # emotk runs threads of its own
    _occupy_closed_streams()
    signal.signal(signal.SIGTERM, _exit_tidily)
    status = 0
    with watchdog.watching():
        try:
            main()
        except SystemExit as stop:
            status = int(stop.code or 0)
        except KeyboardInterrupt:
            status = KILLED_BY + signal.SIGINT
        except OSError as error:  # from printing help or a usage error; commands report their own
            status = 1
            with suppress(OSError):
                print(f"{name}: {error.strerror}.", file=sys.stderr)
        if sys.stdout is not None:
            with suppress(OSError):  # which has been reported
                sys.stdout.flush()
    os._exit(status)  # every file is closed; unloading the modules would only take time


def _exit_tidily(number: int, frame: FrameType | None) -> NoReturn:
    """An exception unwinds the stack, which removes partial files."""
    sys.exit(KILLED_BY + number)


def _occupy_closed_streams() -> None:
    """Otherwise an output could be opened as descriptor 2, and a library's warnings would be written into it.

    sys.stdin and sys.stdout stay None, so that a command that needs one can say that it is closed.
    """
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    if sys.stderr is None:
        sys.stderr = os.fdopen(2, "w", errors="backslashreplace")
