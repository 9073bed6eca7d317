"""Turning Ctrl-C and SIGTERM into a request to stop after the current step."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Interrupted(KeyboardInterrupt):
    """Raised after a stopped run has saved its checkpoint and a usable model."""

    def __init__(self, signal_number: int, report: dict[str, Any]) -> None:
        super().__init__(f"stopped; continue with --resume {report['out']}")
        self.signal_number, self.report = signal_number, report


@contextmanager
def deferred_signals(patient: bool = False) -> Iterator[list[int]]:
    """Note the first signal in the list, and let a second one act as it normally would.

    `patient` ignores SIGTERM from the first on: a worker may get it from a cluster, and then again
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
        if patient and number == signal.SIGTERM:
            before[signal.SIGTERM] = signal.SIG_IGN
        restore()

    for number in before:
        signal.signal(number, note)
    try:
        yield received
    finally:
        restore()
