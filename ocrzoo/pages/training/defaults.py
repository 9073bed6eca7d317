"""The defaults of a run that trains a line detector."""

from typing import Any

from ocrzoo.errors import SettingsError
from ocrzoo.pages.settings import DetectorSettings
from ocrzoo.settings import OPTIMIZERS
from ocrzoo.training.hardware import Hardware

_LR = {"sgd": 0.02, "nag": 0.02, "rmsprop": 2e-3, "adagrad": 0.02}  # the others take 0.006
_MIN_REPLICA_BATCH = 4  # pieces: with fewer, BatchNorm's statistics get noisy


def resolve(request: DetectorSettings, hardware: Hardware) -> DetectorSettings:
    """Make every choice that the request leaves open."""
    optimizer = request.optimizer or ("adamw" if request.kvstore == "dist_async" else "muon")
    if optimizer not in OPTIMIZERS or (optimizer, request.kvstore) == ("muon", "dist_async"):
        raise SettingsError(f"this run cannot use `optimizer` {optimizer}; adamw always works")
    if request.widths is not None and len(request.widths) != 4:
        raise SettingsError("widths takes four numbers, as in 32,48,64,64")
    if request.val is not None and request.data is None:
        raise SettingsError("`val` needs `data`: generated pages bring their own lines")
    threads = request.threads or hardware.threads
    defaults: dict[str, Any] = {
        "optimizer": optimizer,
        "lr": _LR.get(optimizer, 6e-3) / (4 if request.init else 1),
        "momentum": 0.9,
        "wd": 0.05 if optimizer in ("adamw", "muon") else 0.0,
        "decay": 0.7,
        "batch_size": 32 if hardware.gpus else 8,
        "workers": min(max(1, hardware.cores - 1), 8 * hardware.gpus or -(-threads // 4)),
        "steps": 600 if request.init else 3000,
        "epoch_size": 10_000,
        "val_size": 12 if request.data is None else None,  # of scans, a tenth is held out
        "widths": (32, 48, 64, 64),
    }
    return hardware.fit(request, defaults, _MIN_REPLICA_BATCH)
