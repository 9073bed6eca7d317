import os
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from ocrzoo.system.spare_cores import LOWEST_PRIORITY, SpareCores


def test_helpers_have_the_lowest_priority_and_their_results_are_used(tmp_path):
    with closing(SpareCores(1)) as spare:
        collect = spare.start([partial(os.nice, 0), (tmp_path / "done").touch])
        spare.start([(tmp_path / "later").touch])
        while not (tmp_path / "later").exists():
            time.sleep(0.05)
        spare._pool.submit(int).result()
        assert collect() == [LOWEST_PRIORITY, None]


@pytest.mark.parametrize("count", [0, 1])
def test_nobody_waits_for_a_helper(count):
    def helpers():
        return [one for one in psutil.Process().children() if "LokyProcess" in str(one.cmdline())]

    before = set(helpers())
    with closing(SpareCores(count)) as spare:
        spare.start([partial(time.sleep, 3600)])
        assert spare.start([partial(pow, 2, n) for n in range(9)])() == [2**n for n in range(9)]
    assert set(helpers()) <= before


def test_the_work_is_done_although_a_helper_dies():
    with closing(SpareCores(1)) as spare:
        spare.start([partial(os._exit, 1)])
        while not spare._pool._flags.broken:
            time.sleep(0.05)
        assert spare.start([os.getpid])() == [os.getpid()]
