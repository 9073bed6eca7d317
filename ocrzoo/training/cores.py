"""Watching how many of this process's cores other programs are using."""

from __future__ import annotations

import math
import time
from contextlib import suppress

import psutil

from ocrzoo.system.spare_cores import LOWEST_PRIORITY

_LOOK_SECONDS = 0.2  # the system counts time in hundredths of a second, so less would be noise
_SPARE = 0.35  # a core still counts as free while others use this fraction of it
# A core is used again once it was free at so many looks. A change makes MKL-DNN compile kernels.
_CALM_LOOKS = 3


def free_cores(cores: int, taken: float) -> int:
    return max(1, math.floor(cores - taken + _SPARE))


def _is_helper(child: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(child.nice() == LOWEST_PRIORITY)
    return False


class CoreWatch:
    """Call `look` often. With `children`, all child processes count as part of this one.
    Otherwise only the helpers of `SpareCores` do.

    It starts from what an `earlier` watch has seen, or else with all cores free.

    Attributes:
        cores: The number of cores that this process may run on.
        taken: How many of them other programs used between the last two looks.
        free: How many threads can run undisturbed. It falls at once, and rises slowly.
    """

    def __init__(self, children: bool = False, earlier: CoreWatch | None = None) -> None:
        self._process, self._children = psutil.Process(), children
        self._helpers = list(filter(_is_helper, self._process.children()))
        every = range(psutil.cpu_count() or 1)
        self._allowed = set(getattr(self._process, "cpu_affinity", lambda: every)())
        if earlier:
            earlier.look()
        self.cores = len(self._allowed)
        self.taken: float = earlier.taken if earlier else 0.0
        self.free = free_cores(self.cores, self.taken)
        self._recent = [self.free]
        self._time, self._foreign = time.perf_counter(), self._foreign_seconds()

    def look(self) -> None:
        passed = time.perf_counter() - self._time
        if passed >= _LOOK_SECONDS:
            before, self._foreign = self._foreign, self._foreign_seconds()
            self._time += passed
            self.taken = min(self.cores, max(0.0, self._foreign - before) / passed)
            self._recent = [*self._recent, free_cores(self.cores, self.taken)][-_CALM_LOOKS:]
            self.free = min(self._recent)

    def _foreign_seconds(self) -> float:
        """The time that the allowed cores have worked, less this process's own."""
        own = time.process_time() + sum(self._process.cpu_times()[2:4])  # with ended children
        for child in self._process.children(recursive=True) if self._children else self._helpers:
            with suppress(psutil.Error):  # it has ended meanwhile
                own += sum(child.cpu_times()[:4])
        cores = [one for n, one in enumerate(psutil.cpu_times(percpu=True)) if n in self._allowed]
        return float(sum(one.user + one.nice + one.system for one in cores) - own)
