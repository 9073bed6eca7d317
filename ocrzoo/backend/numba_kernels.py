"""How every Numba kernel here is compiled, and how long that takes."""

import threading
import time
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import event
from numba.extending import intrinsic

# Without the GIL, so that threads help.
_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_OPTIONS["no_cfunc_wrapper"] = True  # nothing calls them from C, and it compiles sooner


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


class _CompileClock(event.Listener):
    """Runs while any thread compiles a kernel."""

    def __init__(self) -> None:
        self._lock, self._compiling = threading.Lock(), 0
        self._total = self._since = 0.0

    def on_start(self, _: object) -> None:
        self.advance(1)

    def on_end(self, _: object) -> None:
        self.advance(-1)

    def advance(self, more: int = 0) -> float:
        """Bring the total up to now, and note that `more` compilations have begun."""
        with self._lock:
            now = time.perf_counter()
            self._total += now - self._since if self._compiling else 0.0
            self._since, self._compiling = now, self._compiling + more
            return self._total


_clock = _CompileClock()
event.register("numba:compile", _clock)


def compile_seconds() -> float:
    """The time that this process has spent on compiling kernels so far."""
    return _clock.advance()


def working_clock() -> float:
    """Seconds on a clock that stands still while kernels are compiled. Budgets go by it."""
    return time.perf_counter() - compile_seconds()


def is_cached() -> bool:
    """Whether compiled kernels are kept for the next run."""
    return kernel(is_cached).stats.cache_path is not None
