"""Independent random streams, so that one use of the seed never shifts another."""

from __future__ import annotations

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    WEIGHTS = 1
    BATCH = 2
    ORDER = 3
    SPLIT = 4
    VALIDATION = 5
    TEST = 6
    BANK = 7
    FILES = 8
    SOLVER = 9


def rng_for(seed: int, stream: Stream, index: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(stream), index)))
