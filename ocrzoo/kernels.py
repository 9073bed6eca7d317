"""How every Numba kernel here is compiled."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

# Without the GIL, so that threads help.
_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache the result on disk if there is a place to write to."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**_OPTIONS)(function)


@intrinsic
def prefetch(typing_context: Any, address: Any) -> Any:
    """In a kernel: have the CPU fetch the 64 bytes at an address, without waiting for them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_writing, into_every_cache, is_data = number(1), number(3), number(1)
        where = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [where, for_writing, into_every_cache, is_data])

    return numba.void(numba.int64), generate


def is_cached() -> bool:
    """Whether compiled kernels are kept for the next run."""
    return kernel(is_cached).stats.cache_path is not None
