"""The settings that every model has. Each is a flag, a recipe key and a Python argument."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ocrzoo.limits import MAX_EPOCHS, MAX_STEPS

OPTIMIZERS = ("muon", "adamw", "adam", "sgd", "nag", "rmsprop", "adagrad")
MOMENTUM, DECAY = 0.9, 0.7  # where the data call for no others
KVSTORES = ("local", "device", "nccl", "dist_sync", "dist_async", "dist_device_sync")


def setting(default: Any, help: str, **rules: Any) -> Any:
    """A field with its help text and its rules.

    `least`, `above`, `most`, `below`: bounds. `choices`: the allowed values. `path`: names a
    file. `flag`: the flag, if not the name; None leaves only `--set`. `free`: may change when a
    run is resumed. A default of None is filled in from the data and the devices.
    """
    return field(default=default, metadata={"help": help, **rules})


def key_of(name: str) -> str:
    return name.strip().lower().lstrip("-").replace("-", "_")


@dataclass(frozen=True)
class Settings:
    model: str = setting("lstm_ctc", "the architecture")
    data: Any = setting(None, "training data (default: generated)", path=True, free=True)
    val: Any = setting(None, "validation data (default: part of the data)", path=True, free=True)
    val_size: int | None = setting(None, "samples to validate on", least=1, flag=None)
    out: str | None = setting(None, "the model folder (default: under runs/)", path=True, free=True)
    overwrite: bool = setting(False, "replace a model that is in --out", free=True)
    init: str | None = setting(None, "start from this model's weights", free=True)
    resume: str | None = setting(None, "continue the run in this folder", path=True, free=True)

    gpus: tuple[int, ...] = setting((), "GPU ids, as in 0,1", least=0, free=True)
    devices: tuple[str, ...] = setting((), "exact contexts, as in cpu:0,cpu:1", free=True)
    kvstore: str = setting("device", "where gradients are summed", choices=KVSTORES, free=True)
    threads: int | None = setting(None, "threads for arithmetic", least=1, most=1024, free=True)
    workers: int | None = setting(None, "makers of batches", least=0, most=256, free=True)
    hybridize: bool = setting(True, "run imperatively, to debug", flag="no-hybridize", free=True)
    dummy_iter: bool = setting(False, "repeat one batch, to find the compute ceiling")

    steps: int | None = setting(None, "budget in steps", least=1, most=MAX_STEPS)
    epochs: float | None = setting(None, "budget in passes over the data", above=0, most=MAX_EPOCHS)
    max_seconds: float | None = setting(None, "budget in seconds", above=0)
    epoch_size: int | None = setting(
        None, "samples in an epoch of generated data", least=1, most=MAX_STEPS
    )
    batch_size: int | None = setting(None, "samples a step, over all devices", least=1, most=2**22)
    seed: int = setting(0, "fixes the data and the starting weights", least=0)

    optimizer: str | None = setting(None, "the update rule", choices=OPTIMIZERS)
    lr: float | None = setting(None, "the peak learning rate", above=0)
    momentum: float | None = setting(None, "momentum, or Adam's first beta", least=0, below=1)
    wd: float | None = setting(None, "weight decay", least=0)
    warmup: float = setting(
        0.03, "share of the budget with a rising rate", least=0, most=1, flag=None
    )
    decay: float | None = setting(
        None, "share of the budget with a falling rate", least=0, most=1, flag=None
    )

    val_every: int | None = setting(None, "steps between validations (default: a tenth)", least=1)
    log_every: int | None = setting(None, "steps between log lines", least=1, free=True)
    checkpoint_steps: int | None = setting(None, "steps between checkpoints", least=1, free=True)
    checkpoint_seconds: float = setting(60.0, "seconds between checkpoints", above=0, free=True)

    @property
    def distributed(self) -> bool:
        return self.kvstore.startswith("dist")

    @property
    def has_budget(self) -> bool:
        return bool(self.steps or self.epochs or self.max_seconds)

    def idle(self) -> Iterator[tuple[str, str]]:
        """The keys, with spaces between, that have no effect beside the other settings, and why."""
        if self.val is not None:
            yield "val_size", "all of --val is scored"
        on_gpus = len(self.gpus) + sum(name.lower().startswith("gpu") for name in self.devices)
        if on_gpus < 2 and not self.distributed:
            yield "kvstore", "it goes with several GPUs"
