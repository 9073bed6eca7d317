"""Turning Ctrl-C and SIGTERM into a request to stop, and ending a process that cannot."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

STOP_SECONDS = 25.0  # Kubernetes and Slurm allow 30 before they kill
_REPEAT_SECONDS = 3.0  # after a second Ctrl-C


class Interrupted(KeyboardInterrupt):
    """Raised after a stopped run has saved its checkpoint."""

    def __init__(self, signal_number: int, report: dict[str, Any]) -> None:
        super().__init__(f"stopped; continue with `resume={report['out']!r}`")
        self.signal_number, self.report = signal_number, report


@contextmanager
def deferred_signals(ignore_repeats: bool = False) -> Iterator[list[int]]:
    """Note the first signal in the list, and let a second one act as it normally would.

    `ignore_repeats` ignores any further SIGTERM: a worker may get it from a cluster, and then again
    from its launcher.
    """
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    on_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.getsignal(number) for number in numbers if on_main}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def note(number: int, frame: object) -> None:
        received.append(number)
        if ignore_repeats and number == signal.SIGTERM:
            before[signal.SIGTERM] = signal.SIG_IGN
        restore()

    for number in before:
        signal.signal(number, note)
    try:
        yield received
    finally:
        restore()


@contextmanager
def stop_deadline() -> Iterator[None]:
    """End the process if the block has not been left `STOP_SECONDS` after a stop signal.

    Python runs signal handlers only between bytecodes, so never while the main thread waits inside
    MXNet. It does write each signal's number to a socket at once, and a thread reads that. Files
    are replaced by renaming, so ending at any moment leaves the last checkpoint whole.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    before = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    watcher = threading.Thread(target=_watch, args=(reader, before), daemon=True)
    with reader, writer:
        watcher.start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
            writer.shutdown(socket.SHUT_WR)
            watcher.join()


def _watch(reader: socket.socket, other_listener: int) -> None:
    # In a notebook, Ctrl-C means "interrupt this cell", and must never end the kernel.
    stops = {signal.SIGTERM} if hasattr(sys, "ps1") else {signal.SIGTERM, signal.SIGINT}
    first, deadline = 0, 0.0
    with suppress(TimeoutError):
        while True:
            reader.settimeout(max(0.01, deadline - time.monotonic()) if first else None)
            if not (received := reader.recv(1)):
                return
            if other_listener >= 0:  # as asyncio's is
                with suppress(OSError):
                    os.write(other_listener, received)
            if received[0] in stops and not first:
                first, deadline = received[0], time.monotonic() + STOP_SECONDS
            elif received[0] in stops & {signal.SIGINT}:
                deadline = min(deadline, time.monotonic() + _REPEAT_SECONDS)
    with suppress(OSError):
        os.write(2, b"\nThe run did not stop in time; `resume` goes on from its last checkpoint.\n")
    os._exit(128 + first)
