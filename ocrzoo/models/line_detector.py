"""A fully convolutional network that marks the lines of text on a page."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import gluon, mx, nn
from ocrzoo.backend.types import Array, Operators
from ocrzoo.models.trunk import conv_unit


class LineDetectorNet(gluon.HybridBlock):
    """Marks a band along the middle of each line of text, and gives the line's height.

    It takes grey pixels from 0 to 255, of shape (N, 1, H, W), where H and W are multiples of 32.
    It gives three maps, of shape (N, 3, H / 2, W / 2): the logit of a band along a line that is
    about level; the logit of a band along a line that runs up or down; and the natural logarithm
    of the line's height over 12 pixels.

    Args:
        widths: The number of channels at 1/4, 1/8, 1/16 and 1/32 of the image's size.
    """

    def __init__(self, widths: Sequence[int] = (32, 48, 64, 64), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.stem = conv_unit(1, widths[0], (8, 8), (4, 4), (2, 2))
            self.down, self.up = nn.HybridSequential(prefix=""), nn.HybridSequential(prefix="")
            for before, after in pairwise(widths):
                stage = nn.HybridSequential(prefix="")
                stage.add(conv_unit(before, after, (3, 3), (2, 2)), conv_unit(after, after, (3, 3)))
                self.down.add(stage)
            for before, after in pairwise(widths[::-1]):
                self.up.add(conv_unit(before, after, (3, 3)))
            self.last = conv_unit(widths[0], 16, (3, 3))
            rare = mx.init.Constant(np.array([-2.0, -4.0, 0.0]))  # most of a page is not in a band
            self.output = nn.Conv2DTranspose(3, 2, 2, in_channels=16, bias_initializer=rare)

    def hybrid_forward(self, F: Operators, images: Array) -> Array:
        levels = [self.stem(images * (1 / 128) - 1)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for unit in self.up:
            features = F.UpSampling(unit(features), scale=2, sample_type="nearest") + levels.pop()
        # Each place gives the maps of 2 x 2 cells, which costs far less than a finer stage.
        return self.output(self.last(features))
