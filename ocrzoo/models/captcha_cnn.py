"""A CNN with one output for each position of a label, and no recurrence."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import gluon, mx, nn
from ocrzoo.backend.types import Array, Operators
from ocrzoo.models import STRIDE
from ocrzoo.models.backbone import make_trunk
from ocrzoo.models.trunk import conv_unit

_FOCUS = 4.0  # how sharply a position attends to the frames whose count matches it
_END = 8.0  # the logit of "no character" for each character past the count


class CaptchaCnn(gluon.HybridBlock):
    """Reads short labels of varying length from images of one size.

    It takes pixels from 0 to 255, of shape (N, channels, height, width), and gives logits of shape
    (N, positions, classes + 1). The last class means "no character". Its part `features` is the
    CNN, and `output` is the classifier.

    Every frame of four columns predicts which character it sees, and what fraction of a character
    it holds. The running sum of those fractions counts the characters to the frame's left.
    Position k attends to the frames where that count is near k + 1/2, and positions past the total
    count are empty. So all positions share one classifier, however the characters are spaced.

    Args:
        classes: The number of characters.
        channels: 1 for grey images, 3 for colour.
        height: The height of the images.
        width: The width of the images.
        positions: The length of the longest label.
        widths: The number of channels of each convolutional stage; at least two.
        hidden: Half the number of features of a frame.
        layers: The number of convolutions along the frames.
        backbone: The name of a GluonCV classifier that replaces the convolutional stages.
        stem: The first stage's vertical stride, 2 or 4.
    """

    def __init__(
        self,
        classes: int = 10,
        channels: int = 1,
        height: int = 32,
        width: int = 160,
        positions: int = 10,
        widths: Sequence[int] = (16, 32, 48, 64),
        hidden: int = 32,
        layers: int = 1,
        backbone: str | None = None,
        stem: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        size, frames = 2 * hidden, (width // 2 + 1) // (STRIDE // 2)
        with self.name_scope():
            self.features = make_trunk(channels, height, widths, size, backbone, stem)
            self.sequence = nn.HybridSequential(prefix="")
            for _ in range(layers):
                self.sequence.add(conv_unit(size, size, (1, 3), padding=(0, 1)))
            self.share = nn.Dense(
                1, flatten=False, in_units=size, bias_initializer=mx.init.Constant(-1.5)
            )
            self.output = nn.Dense(classes, flatten=False, in_units=size)
            # A product with this triangle is a running sum, which mx.onnx cannot convert.
            triangle = np.tril(np.ones((frames, frames), np.float32)) - np.eye(frames) / 2
            self.triangle = self.params.get_constant("triangle", triangle.astype(np.float32))
            centres = np.arange(positions, dtype=np.float32).reshape(1, -1, 1) + 0.5
            self.centres = self.params.get_constant("centres", centres)

    def hybrid_forward(self, F: Operators, images: Array, triangle: Array, centres: Array) -> Array:
        frames = self.features(images)
        for unit in self.sequence:
            frames = frames + unit(frames)
        frames = F.transpose(F.reshape(frames, (0, 0, -1)), (0, 2, 1))  # NTC
        shares = F.transpose(F.sigmoid(self.share(frames)), (0, 2, 1))  # (N, 1, T)
        counts = F.FullyConnected(
            shares, triangle, num_hidden=self.triangle.shape[0], no_bias=True, flatten=False
        )
        nearness = F.square(F.broadcast_sub(counts, centres)) * -_FOCUS
        attention = F.softmax(F.broadcast_add(nearness, F.log(shares + 1e-4)), axis=2)
        chars = F.log_softmax(F.linalg.gemm2(attention, self.output(frames)), axis=2)
        ends = F.broadcast_sub(centres, F.sum(shares, axis=2, keepdims=True)) * _END
        return F.concat(chars, ends, dim=2)

    @staticmethod
    def count(F: Operators, logits: Array) -> Array:
        """How many characters the net counted, (N,), as a real number."""
        first = F.slice(logits, begin=(None, 0, -1), end=(None, 1, None))
        return 0.5 - F.reshape(first, (-1,)) / _END
