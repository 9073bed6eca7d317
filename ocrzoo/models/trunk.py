"""The convolutions that turn an image into one feature vector for every four columns."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ocrzoo.backend.mxnet import gluon, nn
from ocrzoo.backend.types import Array, Network, Operators
from ocrzoo.models import STRIDE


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


def conv_unit(
    before: int,
    after: int,
    kernel: tuple[int, int],
    strides: tuple[int, int] = (1, 1),
    padding: tuple[int, int] = (1, 1),
) -> Network:
    """A convolution from `before` to `after` channels, then BatchNorm and ReLU."""
    unit = nn.HybridSequential(prefix="")
    unit.add(
        nn.Conv2D(after, kernel, strides, padding, use_bias=False, in_channels=before),
        nn.BatchNorm(in_channels=after),
        nn.Activation("relu"),
    )
    return unit


class Trunk(gluon.HybridBlock):
    """The convolutional part of the text models.

    It takes pixels from 0 to 255, of shape (N, channels, height, W), and gives features of shape
    (N, features, 1, W / 4).

    Args:
        channels: 1 for grey images, 3 for colour.
        height: The height of the images.
        widths: The number of channels of each stage. Multiples of 16 suit MKL-DNN. The first stage
            divides the height by `stem`, and each later one halves it. The first two also halve
            the width.
        features: The size of each output column. A last convolution merges the remaining rows.
        stem: The first stage's vertical stride, 2 or 4.
        blocks: The number of residual convolutions after each stage; by default none.
    """

    def __init__(
        self,
        channels: int,
        height: int,
        widths: Sequence[int],
        features: int,
        stem: int = 2,
        blocks: Sequence[int] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        depths = blocks or [0] * len(widths)
        with self.name_scope():
            self.stages = nn.HybridSequential(prefix="")
            self.stages.add(conv_unit(channels, widths[0], (stem + 2, 4), (stem, STRIDE // 2)))
            self.stages.add(*(Residual(widths[0]) for _ in range(depths[0])))
            rows = height // stem
            for stage, (before, after) in enumerate(pairwise(widths)):
                self.stages.add(conv_unit(before, after, (3, 3), (2, 1 if stage else 2)))
                self.stages.add(*(Residual(after) for _ in range(depths[stage + 1])))
                rows = (rows + 1) // 2
            self.fold = conv_unit(widths[-1], features, (rows, 1), padding=(0, 0))

    def hybrid_forward(self, F: Operators, images: Array) -> Array:
        # White becomes zero, so the padding of a convolution looks like more paper.
        return self.fold(self.stages(images * (-1 / 128) + 255 / 128))
