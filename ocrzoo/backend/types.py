"""Names for MXNet's types, which it does not annotate. They tell a reader what a value is."""

from typing import Any, TypeAlias

Network: TypeAlias = Any  # a Gluon HybridBlock
Context: TypeAlias = Any  # a device: MXNet's Context, or a TorchContext
NDArray: TypeAlias = Any
Symbol: TypeAlias = Any
Array: TypeAlias = Any  # an NDArray or, once its block is hybridized, a Symbol
Operators: TypeAlias = Any  # `mx.nd` or `mx.sym`: the `F` of a block's `hybrid_forward`
