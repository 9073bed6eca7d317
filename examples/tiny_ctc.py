"""A model of your own: a small CNN that reads text with CTC. See docs/own-model.md.

ocrzoo train --import examples/tiny_ctc.py --model tiny_ctc --out runs/tiny
"""

import ocrzoo
from ocrzoo import mx

gluon, nn = mx.gluon, mx.gluon.nn


@ocrzoo.register_model("tiny_ctc", family="text")
class TinyCtc(gluon.HybridBlock):
    """Five convolutions and no recurrence."""

    def __init__(self, classes=10, height=32, hidden=64, **kwargs):
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential()
            # The strides leave one column of four, and one row of eight.
            for channels, strides in ((16, (2, 2)), (32, (2, 2)), (48, (2, 1))):
                self.add_layer(nn.Conv2D(channels, 3, strides, padding=1, use_bias=False))
            # This merges the remaining rows, and the next layer looks along the line.
            self.add_layer(nn.Conv2D(hidden, ((height + 7) // 8, 1), use_bias=False))
            self.add_layer(nn.Conv2D(hidden, (1, 5), padding=(0, 2), use_bias=False))
            self.output = nn.Dense(classes + 1, flatten=False)  # the last class is CTC's blank

    def add_layer(self, convolution):
        self.features.add(convolution, nn.BatchNorm(), nn.Activation("relu"))

    def hybrid_forward(self, F, images):
        ink = 1 - images / 255  # (N, channels, height, W)
        columns = F.reshape(self.features(ink), (0, 0, -1))  # (N, hidden, W / 4)
        return self.output(F.transpose(columns, (0, 2, 1)))  # (N, W / 4, classes + 1)
