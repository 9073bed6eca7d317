"""How every Numba kernel here is compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Without the GIL, so that threads help.
_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache the result on disk if there is a place to write to."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**_OPTIONS)(function)


def is_cached() -> bool:
    """Whether compiled kernels are kept for the next run."""
    return kernel(is_cached).stats.cache_path is not None
