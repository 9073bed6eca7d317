"""Asking CUDA about a GPU, and applying the decisions of `ocrzoo.backend.mxnet_cards`."""

import ctypes
import functools
import os
from importlib import metadata
from pathlib import Path
from typing import Any

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.symbols import nodes_of, symbol_from
from ocrzoo.backend.mxnet_cards import Build, Card, can_fuse, why_unusable
from ocrzoo.errors import SettingsError
from ocrzoo.wording import logger

log = logger(__name__)

_MAJOR, _MINOR = 75, 76  # cudaDevAttrComputeCapabilityMajor and Minor
_PROPERTIES_BYTES = 4096  # more than any cudaDeviceProp, which begins with the name


def gpu_count() -> int:
    try:
        return int(mx.context.num_gpus())
    except mx.MXNetError:  # a CUDA build with no driver, or with one that is too old
        return 0


@functools.cache
def describe_card(number: int) -> Card:
    library, properties = mx.base._LIB, ctypes.create_string_buffer(_PROPERTIES_BYTES)
    major, minor = ctypes.c_int(), ctypes.c_int()
    if (
        library.cudaGetDeviceProperties(properties, number)
        or library.cudaDeviceGetAttribute(ctypes.byref(major), _MAJOR, number)
        or library.cudaDeviceGetAttribute(ctypes.byref(minor), _MINOR, number)
    ):
        raise SettingsError(f"there is no gpu:{number}, or CUDA cannot describe it")
    return Card(properties.value.decode(errors="replace"), float(f"{major.value}.{minor.value}"))


@functools.cache
def describe_build() -> Build:
    """Of the CUDA build that is loaded."""
    beside = metadata.distributions(path=[str(Path(mx.__file__).parents[1])])
    names = ((one.metadata["Name"] or "").lower().replace("_", "-") for one in beside)
    name = next((name for name in names if name.startswith("mxnet-cu")), "mxnet")
    major, minor = ctypes.c_int(), ctypes.c_int()
    if hasattr(mx.base._LIB, "nvrtcVersion"):  # a build from source may do without
        mx.base._LIB.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return Build(name, (major.value, minor.value))


_AUTOTUNED = ("Convolution", "Deconvolution")


def prepare_gpu(context: Any) -> None:
    """Refuse a card that MXNet has no code for, and turn off what would crash on this one."""
    if not mx.runtime.Features().is_enabled("CUDA"):
        raise SettingsError(
            f"a Gluon block cannot be on gpu:{context.device_id}: this MXNet is built without CUDA"
        )
    card, build = describe_card(context.device_id), describe_build()
    if reason := why_unusable(card, build):
        raise SettingsError(f"gpu:{context.device_id} cannot be used: {reason}")
    if not can_fuse(card, build) and os.environ.get("MXNET_USE_FUSION") != "0":
        os.environ["MXNET_USE_FUSION"] = "0"  # MXNet has no other switch for it
        version = ".".join(map(str, build.nvrtc))
        log.info("Operators are not fused: NVRTC %s does not know the %s", version, card.name)


def stop_autotuning(net: Any) -> None:
    """Let cuDNN choose the algorithms of a block's convolutions by its rules, without timing."""

    def stop(block: Any) -> None:
        if getattr(block, "_op_name", None) in _AUTOTUNED:
            block._kwargs["cudnn_tune"] = "off"

    if "MXNET_CUDNN_AUTOTUNE_DEFAULT" not in os.environ:  # the user's choice stands
        net.apply(stop)


def without_autotuning(symbol: Any) -> Any:
    """As `stop_autotuning`, for a symbol. Timing pays only over many batches of one shape."""
    if "MXNET_CUDNN_AUTOTUNE_DEFAULT" in os.environ:
        return symbol
    graph = nodes_of(symbol)
    for node in graph["nodes"]:
        if node["op"] in _AUTOTUNED:
            node["attrs"]["cudnn_tune"] = "off"
    return symbol_from(graph)
