"""Fixed computations that no change to MXNet or ocrzoo affects, so their time shows the machine's.

Saved results rely on them, so they must never change.
"""

import time

import numpy as np

from ocrzoo.system.machine import default_threads
from ocrzoo.system.parallel import Threads

_PATCHES, _FILTERS = np.ones((512, 288), np.float32), np.ones((288, 64), np.float32)
_ACTIVATIONS = np.ones(1 << 18, np.float32)


def step_seconds() -> float:
    """The time of a few milliseconds of the kinds of work that a step does.

    Every thread multiplies matrices and passes over an array, they all meet, and then Python makes
    many small calls. So whatever slows a step, on any of its cores, slows this about as much.
    """
    threads = Threads([f"reference-{number}" for number in range(default_threads())])
    started = time.perf_counter()
    for _ in range(2):
        threads.map(_layers)
    small = _ACTIVATIONS[:64]
    for _ in range(1500):
        (small + small).max()
    return time.perf_counter() - started


def _layers(thread: int) -> None:
    for _ in range(4):
        _PATCHES @ _FILTERS
        np.maximum(_ACTIVATIONS * 0.5 + _ACTIVATIONS, 0)


def product_seconds() -> float:
    """The time of one small product. It is the only reference in a file of version 1."""
    matrix, timings = np.ones((96, 96), np.float32), []
    for _ in range(300):
        started = time.perf_counter()
        matrix @ matrix
        timings.append(time.perf_counter() - started)
    return float(np.median(timings))
