"""Keeping PyTorch from rounding the factors of products and convolutions to ten bits (TF32)."""

import threading
from contextlib import ExitStack
from typing import Any

import torch


def _switches() -> list[tuple[Any, str, Any]]:
    """Each with its value for float32, and after those that it inherits from."""
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    if not hasattr(cudnn, "conv"):  # before PyTorch 2.9
        return [(owner, "allow_tf32", False) for owner in (cudnn, matmul)]
    owners = torch.backends, cudnn, cudnn.conv, cudnn.rnn, matmul
    return [(owner, "fp32_precision", "ieee") for owner in owners]


class _FullPrecision:
    """The switches belong to the process: the first thread to enter sets them, the last resets.

    PyTorch does not tell whether a value is inherited. So only a switch that does not follow its
    parents is written, and the others still inherit afterwards.
    """

    def __init__(self) -> None:
        self._lock, self._inside, self._resets = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            for owner, name, value in _switches():
                if (before := getattr(owner, name)) != value:
                    self._resets.callback(setattr, owner, name, before)
                    setattr(owner, name, value)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._resets.close()


full_precision = _FullPrecision()
