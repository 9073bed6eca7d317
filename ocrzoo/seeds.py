"""Independent random streams, so that one use of the seed never shifts another."""

from enum import IntEnum
from random import Random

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
    NETWORK = 10


def rng_for(seed: int, stream: Stream, index: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(stream), index)))


def random_for(seed: int, stream: Stream, index: int = 0) -> Random:
    """For many single draws, which Python's own generator makes far faster than NumPy's."""
    return Random(rng_for(seed, stream, index).bytes(16))
