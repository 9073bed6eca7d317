"""The settings of a run once every choice is made. A family's `resolve` gives them."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.system.machine import default_threads, usable_cores
from ocrzoo.training.settings.request import Request

S = TypeVar("S", bound="Settings")


class Hardware(NamedTuple):
    """What the defaults depend on, besides the data."""

    gpus: int
    cores: int
    threads: int = 1  # without --threads
    one_cpu: bool = False  # whether the run's only device is the CPU, with MXNet
    torch: bool = False  # whether PyTorch computes

    @classmethod
    def of(cls, contexts: Sequence[Any]) -> Hardware:
        gpus = sum(context.device_type == "gpu" for context in contexts)
        torch = any(isinstance(context, TorchContext) for context in contexts)
        one_cpu = len(contexts) == 1 and not gpus and not torch
        return cls(gpus, usable_cores(), default_threads(), one_cpu, torch)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`Request` explains the fields. None, or a limit of infinity, means "does not apply"."""

    model: str = ""
    out: str | None = None
    init: str | None = None
    resume: str | None = None
    kvstore: str = Request.kvstore
    check_devices: bool = True
    threads: int = 1
    adapt_threads: bool = False
    replicas: int = 0
    workers: int = 0
    hybridize: bool = True
    dummy_iter: bool = False
    steps: float = math.inf
    epochs: float = math.inf
    max_seconds: float = math.inf
    batch_size: int = 0
    seed: int = 0
    optimizer: str = ""
    lr: float = 0.0
    momentum: float = 0.0
    wd: float = 0.0
    warmup: float = 0.0
    decay: float = 0.0
    val_every: int | None = None
    log_every: int | None = None
    checkpoint_steps: int | None = None
    checkpoint_seconds: float = math.inf
    # The request with its defaults filled in, as reports and checkpoints store it.
    stored: Mapping[str, Any] = field(default_factory=dict, compare=False)
    in_memory: tuple[str, ...] = ()  # the settings that were given as objects, and are not stored

    @classmethod
    def of(cls: type[S], request: Request, defaults: Mapping[str, Any]) -> S:
        """The request's values, and `defaults` for those that it leaves open."""
        values = {
            key: defaults.get(key) if own is None else own for key, own in vars(request).items()
        }
        names = {one.name for one in dataclasses.fields(cls)}
        chosen = {key: own for key, own in values.items() if key in names and own is not None}
        stored = {key: _as_json(key, value) for key, value in values.items()}
        objects = tuple(key for key in values if stored[key] is None and values[key] is not None)
        return cls(**chosen, stored=stored, in_memory=objects)


def _as_json(key: str, value: Any) -> Any:
    """Data that were given as an object, such as a DataFrame, are not stored."""
    if key in ("data", "val", "unlabelled"):
        return value if isinstance(value, str) else None
    if isinstance(value, tuple):
        return list(value)
    return value if isinstance(value, str | int | float | dict) else None
