"""What a user can ask of any training run. Each field is a flag, a recipe key and an argument."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ocrzoo.limits import MAX_EPOCHS, MAX_STEPS

OPTIMIZERS = ("muon", "adamw", "adam", "sgd", "nag", "rmsprop", "adagrad")
BACKENDS = ("mxnet", "torch")
KVSTORES = ("local", "device", "nccl", "dist_sync", "dist_async", "dist_device_sync")
# These say where and how fast a run goes, and not what it learns, so a resumed run may change them.
_PLACES = ("data", "val", "unlabelled", "font", "text", "out", "overwrite", "init", "resume")
CORES = ("threads", "adapt_threads", "replicas")
_DEVICES = ("gpus", "devices", "backend", "check_devices", "kvstore")
_RESOURCES = (*_DEVICES, *CORES, "workers", "hybridize", "cache_mb")
MAY_CHANGE = (*_PLACES, *_RESOURCES, "log_every", "checkpoint_steps", "checkpoint_seconds")


def option(help: str, default: Any = None, **rules: Any) -> Any:
    """A field with its help text. A default of None is chosen from the data and the hardware.

    The rules are:
        least, above, most, below: Bounds on a number.
        choices: The allowed values.
        path: The value names a file or a folder.
        or_paths, or_function: From Python, it may also be a list of paths, or a function.
        flag: The flag, if it is not the field's name. With None, only `--set` reaches the field.
    """
    return field(default=default, metadata={"help": help, **rules})


@dataclass(frozen=True)
class Request:
    """The settings as a user gave them. `settings.Settings` is what they are resolved to."""

    model: str = option("the architecture to train; ocrzoo models lists them", "lstm_ctc")
    data: Any = option("the training data; without it, data are generated", path=True)
    val: Any = option("the validation data; by default a part of the training data", path=True)
    val_size: int | None = option("number of samples to validate on", least=1, flag=None)
    out: str | None = option("the folder to write; by default a new one under runs/", path=True)
    overwrite: bool = option("replace a model that is already in --out", False)
    init: str | None = option("fine-tune this model folder or pretrained model")
    resume: str | None = option("continue the unfinished run in this folder", path=True)

    gpus: tuple[int, ...] = option("ids of the GPUs to train on, as in 0,1", (), least=0)
    devices: tuple[str, ...] = option("exact devices, as in cpu:0,cpu:1; never falls back", ())
    backend: str | None = option(
        "whose kernels run the network; by default mxnet on a CPU, and torch on a GPU",
        choices=BACKENDS,
    )
    check_devices: bool = option(
        "before training on a GPU or with PyTorch, compare a step with MXNet's on the CPU",
        True,
        flag=None,
    )
    kvstore: str = option("how MXNet sums gradients over devices", "device", choices=KVSTORES)
    threads: int | None = option("CPU threads; by default one a core, up to 8", least=1, most=1024)
    adapt_threads: bool | None = option(
        "leave cores to other programs that are busy; by default unless --threads is given",
        flag=None,
    )
    replicas: int | None = option(
        "copies of the network that share each batch on a CPU; 0 splits each operator instead",
        least=0,
        most=256,
        flag=None,
    )
    workers: int | None = option(
        "data-loading workers; 0 loads in the main thread", least=0, most=256
    )
    hybridize: bool = option("run without a compiled graph, to debug", True, flag="no-hybridize")
    dummy_iter: bool = option("repeat one batch, to measure the speed without data loading", False)

    steps: int | None = option("stop after this many steps", least=1, most=MAX_STEPS)
    epochs: float | None = option("stop after this many epochs", above=0, most=MAX_EPOCHS)
    max_seconds: float | None = option("stop after this many seconds of training", above=0)
    epoch_size: int | None = option("generated samples in an epoch", least=1, most=MAX_STEPS)
    batch_size: int | None = option("samples in a step, over all devices", least=1, most=2**22)
    seed: int = option("the random seed for the data and the starting weights", 0, least=0)

    optimizer: str | None = option(
        "by default muon for text, and groupadagrad for mf", choices=(*OPTIMIZERS, "groupadagrad")
    )
    lr: float | None = option("the peak learning rate", above=0)
    momentum: float | None = option("the momentum, or Adam's beta1", least=0, below=1)
    wd: float | None = option("the weight decay; for mf, the strength of the L2 penalty", least=0)
    warmup: float = option(
        "first fraction of training over which the learning rate rises",
        0.03,
        least=0,
        most=1,
        flag=None,
    )
    decay: float | None = option(
        "final fraction of training over which the learning rate falls to 0",
        least=0,
        most=1,
        flag=None,
    )

    val_every: int | None = option(
        "steps between validations; by default up to 10 in a run", least=1
    )
    log_every: int | None = option("steps between log lines; by default 10 seconds", least=1)
    checkpoint_steps: int | None = option("also save a checkpoint every so many steps", least=1)
    checkpoint_seconds: float = option("seconds between checkpoints", 60.0, above=0)

    @property
    def distributed(self) -> bool:
        return self.kvstore.startswith("dist")

    @property
    def has_budget(self) -> bool:
        return bool(self.steps or self.epochs or self.max_seconds)

    @property
    def has_one_graph(self) -> bool:
        """Whether the run trains one hybridized graph on one device, as replicas need."""
        return self.hybridize and not self.distributed and len(self.gpus + self.devices) < 2

    @property
    def mxnet_only(self) -> str | None:
        """The flag that rules out PyTorch, if there is one."""
        if self.distributed:
            return f"--kvstore {self.kvstore}"
        return None if self.hybridize else "--no-hybridize"

    @property
    def uses_openmp(self) -> bool:
        """Whether MXNet's own threads compute. Their number is fixed when it loads."""
        return self.backend != "torch" and (self.replicas == 0 or not self.has_one_graph)

    def unused(self) -> Iterator[tuple[str, str]]:
        """Settings that have no effect beside the others: their keys, spaced, and the reason."""
        if self.val is not None:
            yield "val_size", "all of --val is scored"
        on_gpus = len(self.gpus) + sum(name.lower().startswith("gpu") for name in self.devices)
        if (on_gpus < 2 or self.backend == "torch") and not self.distributed:
            yield "kvstore", "it applies only to several GPUs, with MXNet"
        if on_gpus or self.backend == "torch" or not self.has_one_graph:
            yield "replicas", "it applies only to one hybridized graph on the CPU, with MXNet"
