"""What a user can ask of a run that trains a line detector, and its defaults."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ocrzoo.errors import SettingsError
from ocrzoo.training.settings.request import OPTIMIZERS, Request, option
from ocrzoo.training.settings.resolved import Hardware, Settings

_LR = {"sgd": 0.02, "nag": 0.02, "rmsprop": 2e-3, "adagrad": 0.02}  # the others take 0.006
_MIN_REPLICA_BATCH = 4  # pieces: with fewer, BatchNorm's statistics get noisy


@dataclass(frozen=True)
class DetectorRequest(Request):
    font: tuple[str, ...] = option("a font or a folder of them; repeatable", (), path=True)
    text: tuple[str, ...] = option("text or a word list; repeatable", (), path=True)
    data_share: float = option(
        "the fraction of a batch that comes from --data; the rest is generated",
        1.0,
        above=0,
        most=1,
        flag=None,
    )
    test_size: int = option("generated pages to score on", 50, least=1, most=10**4, flag=None)
    skip_bad: bool = option("leave out faulty pages instead of stopping", False)
    widths: tuple[int, ...] | None = option(
        "number of channels at each of the four scales", least=1, most=2048, flag=None
    )

    @property
    def generates(self) -> bool:
        return self.data is None or self.data_share < 1

    def unused(self) -> Iterator[tuple[str, str]]:
        yield from super().unused()
        if self.data is None:
            yield "data_share skip_bad", "it applies only to --data"
        else:
            yield "test_size epoch_size", "it applies only without --data"
        if not self.generates:
            yield "font text", "with --data, pages are generated only if data_share is below 1"


@dataclass(frozen=True, kw_only=True)
class DetectorSettings(Settings):
    """The resolved settings of a line detector. `DetectorRequest` explains the fields."""

    font: tuple[str, ...]
    text: tuple[str, ...]
    data_share: float
    epoch_size: int
    val_size: int = 0
    test_size: int
    widths: tuple[int, ...]


def resolve(request: DetectorRequest, hardware: Hardware) -> DetectorSettings:
    """Make every choice that the request leaves open."""
    optimizer = request.optimizer or ("adamw" if request.kvstore == "dist_async" else "muon")
    if optimizer not in OPTIMIZERS or (optimizer, request.kvstore) == ("muon", "dist_async"):
        raise SettingsError(f"this run cannot use --optimizer {optimizer}; adamw always works")
    if request.widths is not None and len(request.widths) != 4:
        raise SettingsError("widths takes four numbers, as in 32,48,64,64")
    if request.val is not None and request.data is None:
        raise SettingsError("--val needs --data: generated pages bring their own lines")
    threads = request.threads or hardware.threads
    batch_size = request.batch_size or 32 * hardware.gpus or max(8, _MIN_REPLICA_BATCH * threads)
    defaults: dict[str, Any] = {
        "optimizer": optimizer,
        "lr": _LR.get(optimizer, 6e-3) / (4 if request.init else 1),
        "momentum": 0.9,
        "wd": 0.05 if optimizer in ("adamw", "muon") else 0.0,
        "decay": 0.7,
        "batch_size": batch_size,
        "workers": min(max(1, hardware.cores - 1), 8 * hardware.gpus or -(-threads // 4)),
        "threads": threads,
        "adapt_threads": request.threads is None,
        "steps": None if request.has_budget else 600 if request.init else 3000,
        "epoch_size": 10_000,
        "val_size": 12 if request.data is None else None,  # of scans, a tenth is held out
        "widths": (32, 48, 64, 64),
    }
    if hardware.one_cpu and request.has_one_graph:
        defaults["replicas"] = max(1, min(threads, batch_size // _MIN_REPLICA_BATCH))
    else:
        request = dataclasses.replace(request, replicas=None)
    return DetectorSettings.of(request, defaults)
