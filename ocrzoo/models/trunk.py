"""The convolutions that turn an image into one feature vector for every four columns."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ocrzoo._mxnet import gluon, nn

STRIDE = 4  # columns of the image for each frame


def conv_unit(
    before: int,
    after: int,
    kernel: tuple[int, int],
    strides: tuple[int, int] = (1, 1),
    padding: tuple[int, int] = (1, 1),
) -> Any:
    unit = nn.HybridSequential(prefix="")
    unit.add(
        nn.Conv2D(after, kernel, strides, padding, use_bias=False, in_channels=before),
        nn.BatchNorm(in_channels=after),
        nn.Activation("relu"),
    )
    return unit


class Trunk(gluon.HybridBlock):
    """Pixels from 0 to 255, (N, channels, height, W), to features (N, features, 1, W / 4).

    Each of `widths` is a stage. The first divides the height by `stem` and the others halve it;
    the first two also halve the width. A last convolution folds the rows that remain into
    `features`. Multiples of 16 suit MKL-DNN's memory layout.
    """

    def __init__(
        self,
        channels: int,
        height: int,
        widths: Sequence[int],
        features: int,
        stem: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.stages = nn.HybridSequential(prefix="")
            self.stages.add(conv_unit(channels, widths[0], (stem + 2, 4), (stem, 2)))
            rows = height // stem
            for stage, (before, after) in enumerate(pairwise(widths)):
                self.stages.add(conv_unit(before, after, (3, 3), (2, 1 if stage else 2)))
                rows = (rows + 1) // 2
            self.fold = conv_unit(widths[-1], features, (rows, 1), padding=(0, 0))

    def hybrid_forward(self, F: Any, images: Any) -> Any:
        # White becomes zero, so the padding of a convolution looks like more paper.
        return self.fold(self.stages(images * (-1 / 128) + 255 / 128))


def make_trunk(
    channels: int,
    height: int,
    widths: Sequence[int],
    features: int,
    backbone: str | None,
    stem: int,
) -> Any:
    if backbone is None:
        return Trunk(channels, height, widths, features, stem)
    from ocrzoo.models.backbone import Backbone

    return Backbone(backbone, channels, height, features)
