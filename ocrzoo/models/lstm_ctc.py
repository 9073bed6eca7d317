"""A CNN and a bidirectional LSTM, to be trained with CTC."""

from collections.abc import Sequence
from typing import Any

from ocrzoo.backend.mxnet import gluon, nn
from ocrzoo.backend.types import Array, Operators
from ocrzoo.models.backbone import make_trunk


class LstmCtc(gluon.HybridBlock):
    """Reads a line of text of any width.

    It takes pixels from 0 to 255, of shape (N, channels, height, W), and gives logits of shape
    (N, W / 4, classes + 1). The last class is the blank, as in Gluon's `CTCLoss`. Its part
    `features` is the CNN, `sequence` holds the LSTMs, and `output` is the classifier.

    Args:
        classes: The number of characters, without the blank.
        channels: 1 for grey images, 3 for colour.
        height: The height of the images.
        widths: The number of channels of each convolutional stage; at least two.
        hidden: The number of LSTM units in each direction.
        layers: The number of LSTM layers.
        backbone: The name of a GluonCV classifier that replaces the convolutional stages.
        stem: The first stage's vertical stride, 2 or 4.
    """

    def __init__(
        self,
        classes: int = 10,
        channels: int = 1,
        height: int = 32,
        widths: Sequence[int] = (16, 32, 48, 64),
        hidden: int = 32,
        layers: int = 1,
        backbone: str | None = None,
        stem: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        size = 2 * hidden
        with self.name_scope():
            self.features = make_trunk(channels, height, widths, size, backbone, stem)
            # Single layers with a known input size are the ones that export to ONNX.
            self.sequence = nn.HybridSequential(prefix="")
            for _ in range(layers):
                self.sequence.add(gluon.rnn.LSTM(hidden, bidirectional=True, input_size=size))
            self.output = nn.Dense(classes + 1, flatten=False, in_units=size)

    def hybrid_forward(self, F: Operators, images: Array) -> Array:
        frames = F.transpose(F.reshape(self.features(images), (0, 0, -1)), (2, 0, 1))  # TNC
        for lstm in self.sequence:
            # With a path round the LSTM the convolutions learn from the first step on.
            frames = frames + lstm(frames)
        return F.transpose(self.output(frames), (1, 0, 2))
