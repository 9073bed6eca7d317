"""Residual convolutions, which deepen a text network and can take the place of its LSTMs."""

from typing import Any

from ocrzoo.backend.mxnet import gluon, nn
from ocrzoo.backend.types import Array, Operators


class Residual(gluon.HybridBlock):
    """Adds a convolution with BatchNorm and ReLU to its input, whose shape it keeps.

    Args:
        channels: Those of the input and the output.
        rows: The height of the kernel: 3 within a stage, and 1 along a row of frames.
        dilation: The distance between the kernel's three columns.
    """

    def __init__(self, channels: int, rows: int = 3, dilation: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        window = {"padding": (rows // 2, dilation), "dilation": (1, dilation)}
        with self.name_scope():
            self.conv = nn.Conv2D(
                channels, (rows, 3), use_bias=False, in_channels=channels, **window
            )
            self.norm = nn.BatchNorm(in_channels=channels)

    def hybrid_forward(self, F: Operators, features: Array) -> Array:
        return features + F.Activation(self.norm(self.conv(features)), act_type="relu")
