"""Running the graph of a Gluon block with PyTorch's kernels, which exist for today's GPUs.

This file does not import PyTorch, which is optional and slow to load. The others do.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class TorchContext:
    """A device on which PyTorch computes. Its attributes are those of an MXNet context."""

    device_type: str  # "cpu" or "gpu"
    device_id: int = 0
