"""MXNet's CUDA builds: which cards they can use, and what keeps them from crashing."""

import ctypes
import os
from importlib import metadata
from pathlib import Path
from typing import Any

from ocrzoo.backend.mxnet import mx
from ocrzoo.errors import SettingsError

_MAJOR_CAPABILITY = 75  # cudaDevAttrComputeCapabilityMajor


def gpu_count() -> int:
    try:
        return int(mx.context.num_gpus())
    except mx.MXNetError:  # a CUDA build with no driver, or with one that is too old
        return 0


def why_unusable(number: int) -> str | None:
    """None if this build has code for the GPU. The driver cannot compile a wheel's for others."""
    if not (wheel := cuda_wheel()):  # a build from source is trusted
        return None
    oldest, newest = (5, 8) if wheel.startswith("mxnet-cu11") else (3, 7)
    if oldest <= (major := major_capability(number)) <= newest:
        return None
    return f"{wheel} has code for compute capabilities {oldest}.0 to {newest}.9, not for {major}.x"


def prepare_gpu(context: Any) -> None:
    """Refuse a card that MXNet has no code for, and turn off what can crash on the others."""
    if not mx.runtime.Features().is_enabled("CUDA"):
        raise SettingsError(
            f"a Gluon block cannot be on gpu:{context.device_id}: this MXNet is built without CUDA"
        )
    if reason := why_unusable(context.device_id):
        raise SettingsError(f"gpu:{context.device_id} cannot be used: {reason}")
    os.environ["MXNET_USE_FUSION"] = "0"  # its compiler does not know the later cards
    # cuDNN would time its algorithms anew for each of the hundreds of widths of lines.
    os.environ.setdefault("MXNET_CUDNN_AUTOTUNE_DEFAULT", "0")


def cuda_wheel() -> str | None:
    beside = metadata.distributions(path=[str(Path(mx.__file__).parents[1])])
    names = ((one.metadata["Name"] or "").lower().replace("_", "-") for one in beside)
    return next((name for name in names if name.startswith("mxnet-cu")), None)


def major_capability(number: int) -> int:
    major = ctypes.c_int()
    if mx.base._LIB.cudaDeviceGetAttribute(ctypes.byref(major), _MAJOR_CAPABILITY, number):
        raise SettingsError(f"there is no gpu:{number}, or CUDA cannot describe it")
    return major.value
