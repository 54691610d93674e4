"""Ending a process that cannot answer Ctrl-C or SIGTERM.

Python handles a signal only between its own instructions. libhdf5 can loop for ever on a damaged file while it
holds the interpreter's lock, so neither a handler nor another thread would run. A small child process therefore
hears of each signal, and if the command has not ended soon after, removes its temporary files and ends it.
"""

import ctypes
import os
import select
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
_GRACE = 2.0  # seconds in which a command may tidy up and end by itself
_PIPE_BYTES = 1 << 16

_paths_pipe: int | None = None  # to the watchdog, while there is one


def remove_if_stopped(path: str | os.PathLike[str]) -> None:
    """Names a temporary file or folder for the watchdog to remove. Nothing else may ever have that name."""
    if _paths_pipe is not None:
        with suppress(OSError):  # the watchdog has been killed
            os.write(_paths_pipe, os.fsencode(os.path.abspath(path)) + b"\0")


@contextmanager
def watching() -> Iterator[None]:
    """Runs the watchdog during the block. Call it in the main thread, before any other has started."""
    global _paths_pipe
    command = os.getpid()
    (signals_in, signals_out), (paths_in, paths_out) = os.pipe(), os.pipe()
    try:
        watchdog = os.fork()
    except OSError:  # at the limit on processes, the command does without
        yield
        return
    if watchdog == 0:
        try:
            for descriptor in 0, 1, signals_out, paths_out:
                os.close(descriptor)
            _watch(command, signals_in, paths_in)
        finally:
            os._exit(0)
    os.close(signals_in)
    os.close(paths_in)
    os.set_blocking(signals_out, False)
    signal.set_wakeup_fd(signals_out)  # written to at once, by Python's handler in C
    _let_a_second_signal_kill()
    _paths_pipe = paths_out
    try:
        yield
    finally:
        _paths_pipe = None
        signal.set_wakeup_fd(-1)
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(watchdog, signal.SIGKILL)
            os.waitpid(watchdog, 0)


def _let_a_second_signal_kill() -> None:
    """So that the watchdog can end the command by the very signal that it was sent, with the usual status.

    glibc's sysv_signal installs a handler for one delivery. With other C libraries the command ends by SIGKILL.
    """
    install_once = getattr(ctypes.CDLL(None), "sysv_signal", None)
    current_handler = ctypes.pythonapi.PyOS_getsig
    current_handler.restype = ctypes.c_void_p
    if install_once is not None:
        for number in STOP_SIGNALS:
            install_once(number, ctypes.c_void_p(current_handler(number)))


def _watch(command: int, signals_pipe: int, paths_pipe: int) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # Ctrl-C goes to the whole process group
    paths = bytearray()
    stop_signal = None
    while stop_signal is None:
        if paths_pipe in select.select([signals_pipe, paths_pipe], [], [], None)[0]:
            paths += os.read(paths_pipe, _PIPE_BYTES)
        if select.select([signals_pipe], [], [], 0)[0]:
            heard = os.read(signals_pipe, 1)
            if not heard:  # the command was killed outright
                return
            if heard[0] in STOP_SIGNALS:
                stop_signal = heard[0]
    _collect_until_ended(paths_pipe, paths)
    _remove_all(paths)
    for ending in stop_signal, signal.SIGKILL:
        if os.getppid() == command:
            os.kill(command, ending)
            _collect_until_ended(paths_pipe, paths)
    _remove_all(paths)


def _collect_until_ended(paths_pipe: int, paths: bytearray) -> None:
    """Adds to the paths until the command ends, which closes the pipe, or its time of grace does."""
    deadline = time.monotonic() + _GRACE
    while (left := deadline - time.monotonic()) > 0 and select.select([paths_pipe], [], [], left)[0]:
        if not (more := os.read(paths_pipe, _PIPE_BYTES)):
            return
        paths += more


def _remove_all(paths: bytearray) -> None:
    import shutil

    for path in bytes(paths).split(b"\0")[:-1]:
        with suppress(OSError):
            if os.path.isdir(path):
                shutil.rmtree(path)
            else:
                os.remove(path)
