"""From `--gpus` and `--devices` to MXNet contexts."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from ocrzoo._mxnet import mx
from ocrzoo.cards import why_unusable
from ocrzoo.errors import SettingsError
from ocrzoo.machine import gpu_count
from ocrzoo.models.gpu import describe_build, describe_card, prepare_gpu

log = logging.getLogger(__name__)


def choose_contexts(gpus: Sequence[int] = (), devices: Sequence[str] = ()) -> list[Any]:
    """`devices` are exact. `gpus` fall back to the CPU, with a warning, if no GPU can serve."""
    if gpus and devices:
        raise SettingsError("give --gpus or --devices, not both")
    if gpus and (reason := _why_none_serves(gpus)):
        log.warning("%s. Running on the CPU.", reason)
        return [mx.cpu()]
    contexts = [_context(name) for name in devices or [f"gpu:{gpu}" for gpu in gpus]]
    if len(set(contexts)) < len(contexts):
        raise SettingsError("a device is listed twice")
    return contexts or [mx.cpu()]


def context_name(context: Any) -> str:
    return f"{context.device_type}:{context.device_id}"


def sums_on_gpus(contexts: Sequence[Any]) -> bool:
    """Whether --kvstore decides where the gradients of these contexts are summed."""
    return len(contexts) > 1 and all(context.device_type == "gpu" for context in contexts)


def _why_none_serves(gpus: Sequence[int]) -> str | None:
    if not gpu_count():
        return why_no_gpu()
    if max(gpus) >= gpu_count():
        return None  # that is a mistake, and gets an error
    reasons = [why_unusable(describe_card(number), describe_build()) for number in gpus]
    return reasons[0] if all(reasons) else None


def why_no_gpu() -> str:
    if mx.runtime.Features().is_enabled("CUDA"):
        return "MXNet sees no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES"
    return (
        "This MXNet is built without CUDA: for a GPU, replace it with a CUDA build "
        "such as mxnet-cu117 (see docs/install.md)"
    )


def _context(name: str) -> Any:
    match = re.fullmatch(r"(cpu|gpu)(?::(\d{1,2}))?", name.lower(), re.ASCII)
    if not match:
        raise SettingsError(f"--devices takes names like cpu:0 and gpu:1, not {name!r}")
    kind, number = match[1], int(match[2] or 0)
    if kind == "gpu" and number >= gpu_count():
        cause = f"MXNet sees {gpu_count()}, numbered from 0" if gpu_count() else why_no_gpu()
        raise SettingsError(f"there is no gpu:{number}. {cause}")
    context = mx.Context(kind, number)
    if kind == "gpu":
        prepare_gpu(context)
    return context
