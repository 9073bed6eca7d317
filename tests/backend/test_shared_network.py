import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import AuthenticationError

import numpy as np
import pytest

from ocrzoo.backend.shared_network import RemoteNetwork, SharedNetwork
from ocrzoo.errors import TrainingError


def lines(value, *widths):
    return [np.full((1, 1, 2, width), value, np.uint8) for width in widths]


def test_lines_of_the_pages_that_wait_for_the_card_share_a_batch():
    batches, free = [], threading.Event()

    def forward(pixels):
        batches.append(pixels.shape)
        free.wait()
        return pixels * 2.0

    network = SharedNetwork(forward, 0)
    with network.served() as remote, ThreadPoolExecutor(5) as pages:
        pages.submit(network.map, lines(0, 8))
        while not batches:
            time.sleep(0.01)
        results = [pages.submit(remote.map, lines(page, 16, 32)) for page in range(4)]
        while len(network._waiting) < 8:
            time.sleep(0.01)
        free.set()
        for page, result in enumerate(results):
            for found, given in zip(result.result(), lines(page, 16, 32), strict=True):
                np.testing.assert_array_equal(found, given * 2.0)
    assert batches == [(1, 1, 2, 8), (4, 1, 2, 16), (4, 1, 2, 32)]


def test_an_error_reaches_its_caller_and_a_stranger_is_refused():
    def forward(pixels):
        if pixels.shape[3] > 16:
            raise TrainingError("the GPU is out of memory")
        return pixels

    with SharedNetwork(forward, 0).served() as remote:
        with pytest.raises(TrainingError, match="out of memory"):
            remote.map(lines(1, 16, 32))
        with pytest.raises(AuthenticationError):
            RemoteNetwork(remote.address, b"a guess").map(lines(1, 16))
        assert remote(*lines(1, 16)).shape == (1, 1, 2, 16)
