"""Where the time of a whole run goes, from the command to the result."""

import time

from ocrzoo.backend.numba_kernels import compile_seconds, working_clock

PARTS = {
    "loading": "loading the libraries",
    "compiling": "compiling kernels",
    "setting_up": "reading the data and setting up",
    "searching": "the search for settings",
    "training": "training",
    "finishing": "finishing and saving the model",
    "scoring": "scoring the model",
    "drawing": "drawing the pictures",
}

STARVED = 0.15  # input is the bottleneck if training waits for it this fraction of the time


class Stopwatch:
    """Charges each second to one of `PARTS`. The run began at `started`, by `perf_counter`."""

    def __init__(self, started: float | None = None) -> None:
        self.seconds = dict.fromkeys(PARTS, 0.0)
        self.seconds["loading"] = time.perf_counter() - started if started else 0.0
        self._compiled_before, self._last = compile_seconds(), working_clock()

    def lap(self, part: str) -> None:
        """The time since the last lap went to this part, or to compiling."""
        before, self._last = self._last, working_clock()
        self.seconds[part] += self._last - before
        self.seconds["compiling"] = compile_seconds() - self._compiled_before

    def move(self, seconds: float, source: str, target: str) -> None:
        seconds = min(seconds, self.seconds[source])
        self.seconds[source] -= seconds
        self.seconds[target] += seconds


def bottleneck(input_wait: float) -> str:
    """Either "input" or "compute", from the fraction of time spent waiting for batches."""
    return "input" if input_wait >= STARVED else "compute"
