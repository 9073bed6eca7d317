"""The machine of a run, as far as its defaults depend on it."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.settings import S
from ocrzoo.system.machine import default_threads, usable_cores
from ocrzoo.training.distributed.workers import WorkerGroup

# Twice the batch reaches the same accuracy in this share of the steps.
_STEPS_FOR_TWICE_THE_BATCH = 0.6


class Hardware(NamedTuple):
    """What the defaults depend on, besides the data."""

    gpus: int  # of all workers
    cores: int
    threads: int = 1  # without --threads
    one_cpu: bool = False  # whether a worker's only device is the CPU
    torch: bool = False  # whether PyTorch computes
    workers: int = 1  # of a cluster

    @classmethod
    def of(cls, contexts: Sequence[Any], group: WorkerGroup | None = None) -> Hardware:
        gpus = sum(context.device_type == "gpu" for context in contexts)
        torch = any(isinstance(context, TorchContext) for context in contexts)
        one_cpu = len(contexts) == 1 and not gpus
        workers = group.shard.workers if group else 1
        return cls(gpus * workers, usable_cores(), default_threads(), one_cpu, torch, workers)

    def fit(self, request: S, defaults: dict[str, Any], least: int) -> S:
        """The settings of a network, from `defaults` whose batch and steps suit one device.

        Each GPU adds a batch, and the steps fall. On a CPU each thread gets a replica, which needs
        `least` samples of a batch.
        """
        threads = request.threads or self.threads
        batch_size, steps = request.batch_size or defaults["batch_size"], defaults["steps"]
        if self.gpus and not request.batch_size:
            batch_size *= self.gpus
            steps = math.ceil(steps * _STEPS_FOR_TWICE_THE_BATCH ** math.log2(self.gpus))
        elif self.one_cpu and not request.batch_size and self.workers == 1:
            batch_size = max(batch_size, least * threads)
        own = {"threads": threads, "batch_size": batch_size}
        own["steps"] = None if request.has_budget else steps
        if self.one_cpu:
            own["replicas"] = max(1, min(threads, batch_size // self.workers // least))
        else:
            request = dataclasses.replace(request, replicas=None)
        return request.with_defaults(defaults | own)
