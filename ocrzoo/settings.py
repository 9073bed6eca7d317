"""The settings that every training run has. Each is a flag, a key in a recipe and an argument."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from ocrzoo.limits import MAX_EPOCHS, MAX_STEPS
from ocrzoo.options import option, options_of

OPTIMIZERS = ("muon", "adamw", "adam", "sgd", "nag", "rmsprop", "adagrad")
BACKENDS = ("mxnet", "torch")
KVSTORES = ("local", "device", "nccl", "dist_sync", "dist_async", "dist_device_sync")
RETIRED = frozenset({"adapt_threads", "table_rules"})  # which stored runs and recipes may name

S = TypeVar("S", bound="Settings")

# These say where and how fast a run goes, and not what it learns.
changeable = partial(option, may_change=True)


@dataclass(frozen=True)
class Settings:
    """What a run does. A family's subclass adds its own settings.

    A user's request holds None wherever the user made no choice. The family then fills in its
    defaults, once, and the types below are those that hold from then on.
    """

    model: str = option("the architecture to train; ocrzoo models lists them")
    data: Any = changeable("the training data; without it, data are generated", path=True)
    val: Any = changeable("the validation data; by default a part of the training data", path=True)
    val_size: int = option("number of samples to validate on", least=1, flag=None)
    out: str | None = changeable("the folder to write; by default a new one under runs/", path=True)
    overwrite: bool = changeable("replace a model that is already in --out", False)
    init: str | None = changeable("fine-tune this model folder or pretrained model")
    resume: str | None = changeable("continue the unfinished run in this folder", path=True)

    gpus: tuple[int, ...] = changeable("ids of the GPUs to train on, as in 0,1", (), least=0)
    devices: tuple[str, ...] = changeable("exact devices, as in cpu:0,cpu:1; never falls back", ())
    backend: str | None = changeable(
        "whose kernels run the network; by default mxnet on a CPU, and torch on a GPU",
        choices=BACKENDS,
    )
    precision: str = changeable(
        "bfloat16 trains a network in mixed precision, with PyTorch: faster where the processor "
        "has that type",
        "float32",
        choices=("float32", "bfloat16"),
    )
    check_devices: bool = changeable(
        "before training on a GPU or with PyTorch, compare a step with MXNet's on the CPU",
        True,
        flag=None,
    )
    kvstore: str = changeable(
        "how several machines share their gradients; the first three mean one machine",
        "device",
        choices=KVSTORES,
    )
    threads: int = changeable("CPU threads; by default one a core, up to 8", least=1, most=1024)
    replicas: int | None = changeable(
        "copies of the network that share each batch on a CPU; 0 splits each operator instead",
        least=0,
        most=256,
        flag=None,
    )
    workers: int = changeable("data-loading workers; 0 loads in the main thread", least=0, most=256)
    hybridize: bool = changeable("run without a compiled graph, to debug", True)
    dummy_iter: bool = option("repeat one batch, to measure the speed without data loading", False)

    steps: int | None = option("stop after this many steps", least=1, most=MAX_STEPS)
    epochs: float | None = option("stop after this many epochs", above=0, most=MAX_EPOCHS)
    max_seconds: float | None = option("stop after this many seconds of training", above=0)
    epoch_size: int = option("generated samples in an epoch", least=1, most=MAX_STEPS)
    batch_size: int = option("samples in a step, over all devices", least=1, most=2**22)
    seed: int = option("the random seed for the data and the starting weights", 0, least=0)

    optimizer: str = option(
        "by default muon for a network, and groupadagrad for tables of embeddings",
        choices=(*OPTIMIZERS, "groupadagrad"),
    )
    lr: float = option("the peak learning rate", above=0)
    momentum: float = option("the momentum, or Adam's beta1", least=0, below=1)
    wd: float = option("the weight decay; for embeddings, the strength of the L2 penalty", least=0)
    warmup: float = option(
        "first fraction of training over which the learning rate rises",
        0.03,
        least=0,
        most=1,
        flag=None,
    )
    decay: float = option(
        "final fraction of training over which the learning rate falls to 0",
        least=0,
        most=1,
        flag=None,
    )

    val_every: int | None = option(
        "steps between validations; by default up to 10 in a run", least=1
    )
    log_every: int | None = changeable("steps between log lines; by default 10 seconds", least=1)
    checkpoint_steps: int | None = changeable("also save a checkpoint every so many steps", least=1)
    checkpoint_seconds: float = changeable("seconds between checkpoints", 60.0, above=0)

    @classmethod
    def upgraded(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        """The settings of a checkpoint of this version, as they have that effect today."""
        return stored

    def with_defaults(self: S, defaults: Mapping[str, Any]) -> S:
        """These settings, with `defaults` for those that are still open."""
        return replace(self, **{k: defaults[k] for k in defaults if getattr(self, k) is None})

    @property
    def stored(self) -> dict[str, Any]:
        """The settings as reports and checkpoints hold them: without those `in_memory`."""
        return {key: _as_json(value, key) for key, value in vars(self).items()}

    @property
    def in_memory(self) -> list[str]:
        """The settings that were given as objects, such as a DataFrame."""
        left_out = (key for key, value in self.stored.items() if value is None)
        return [key for key in left_out if getattr(self, key) is not None]

    @property
    def fixed(self) -> list[str]:
        """The settings that a resumed run keeps, and that the workers of a job share."""
        return [key for key, one in options_of(self).items() if "may_change" not in one.metadata]

    @property
    def distributed(self) -> bool:
        return self.kvstore.startswith("dist")

    @property
    def wanted_backend(self) -> str | None:
        """The back end that these settings need, or None if the devices decide."""
        is_mixed = self.precision != "float32" and self.hybridize
        return self.backend or ("torch" if is_mixed else None)

    @property
    def has_budget(self) -> bool:
        return bool(self.steps or self.epochs or self.max_seconds)

    def unused(self) -> Iterator[tuple[str, str]]:
        """Settings that have no effect beside the others: their keys, spaced, and the reason."""
        if self.val is not None:
            yield "val_size", "all of `val` is scored"
        if not self.distributed:
            yield "kvstore", "it applies only to several machines"
        if self.gpus or self.devices[1:] or "gpu" in str(self.devices):
            yield "replicas", "it applies only to a single CPU"
        if self.backend == "mxnet" or not self.hybridize:
            yield "precision", "MXNet computes in float32"


def _as_json(value: Any, key: str) -> Any:
    if key in ("data", "val", "unlabelled"):
        return value if isinstance(value, str) else None
    if isinstance(value, tuple):
        return list(value)
    return value if isinstance(value, str | int | float | dict) else None
