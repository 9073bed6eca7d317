"""A CNN, then bidirectional LSTMs or dilated convolutions, to be trained with CTC."""

from collections.abc import Sequence
from typing import Any

from ocrzoo.backend.mxnet import gluon, nn
from ocrzoo.backend.types import Array, Operators
from ocrzoo.errors import SettingsError
from ocrzoo.models.backbone import make_trunk
from ocrzoo.models.trunk import Residual

_DILATIONS = 1, 3, 6, 12  # four layers see 22 frames to each side, which is about seven letters
_MOST_BLOCKS = 8


class LstmCtc(gluon.HybridBlock):
    """Reads a line of text of any width.

    It takes pixels from 0 to 255, of shape (N, channels, height, W), and gives logits of shape
    (N, W / 4, classes + 1). The last class is the blank, as in Gluon's `CTCLoss`. Its part
    `features` is the CNN, `sequence` holds the layers of the mixer, and `output` is the classifier.

    Args:
        classes: The number of characters, without the blank.
        channels: 1 for grey images, 3 for colour.
        height: The height of the images.
        widths: The number of channels of each convolutional stage; at least two.
        hidden: The number of LSTM units in each direction. A frame has twice as many features.
        layers: The number of layers of the mixer.
        backbone: The name of a GluonCV classifier that replaces the convolutional stages.
        stem: The first stage's vertical stride, 2 or 4.
        blocks: The number of residual convolutions after each stage; by default none.
        mixer: What gives each frame its context: "lstm", or "conv" for dilated residual
            convolutions, which are faster and can compute in int8.
        standardise: Whether each image is first brought to one mean and deviation, so that its
            brightness and contrast do not matter.

    Raises:
        SettingsError: `blocks`, `mixer` or `standardise` has a value that it cannot take.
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
        blocks: Sequence[int] = (),
        mixer: str = "lstm",
        standardise: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        _check(blocks, 0 if backbone else len(widths), mixer, standardise)
        size, self._mixer, self._standardise = 2 * hidden, mixer, standardise
        with self.name_scope():
            self.features = make_trunk(channels, height, widths, size, backbone, stem, blocks)
            self.sequence = nn.HybridSequential(prefix="")
            for layer in range(layers):
                if mixer == "conv":
                    self.sequence.add(Residual(size, 1, _DILATIONS[layer % len(_DILATIONS)]))
                else:  # single layers with a known input size are the ones that export to ONNX
                    self.sequence.add(gluon.rnn.LSTM(hidden, bidirectional=True, input_size=size))
            self.output = nn.Dense(classes + 1, flatten=False, in_units=size)

    def hybrid_forward(self, F: Operators, images: Array) -> Array:
        features = self.features(_standardised(F, images) if self._standardise else images)
        if self._mixer == "conv":
            frames = F.reshape(self.sequence(features), (0, 0, -1))
            return self.output(F.transpose(frames, (0, 2, 1)))
        frames = F.transpose(F.reshape(features, (0, 0, -1)), (2, 0, 1))  # TNC
        for lstm in self.sequence:
            # With a path round the LSTM the convolutions learn from the first step on.
            frames = frames + lstm(frames)
        return F.transpose(self.output(frames), (1, 0, 2))


def _standardised(F: Operators, images: Array) -> Array:
    """Pixels around 255 with a deviation of 128, which the CNN's own scaling turns into 0 and 1."""

    def mean(values: Array) -> Array:  # by pooling, as `F.mean` does not export to ONNX
        for parts in 16, 1:  # one long sum would lose digits
            rows = F.reshape(values, (0, parts, 1, -1))
            values = F.Pooling(rows, kernel=(1, 1), pool_type="avg", global_pool=True)
        return values

    centred = F.broadcast_sub(images, mean(images))
    deviation = F.sqrt(mean(centred * centred) + 4)  # a blank image stays blank
    return F.broadcast_div(centred, deviation / 128) + 255


def _check(blocks: Any, stages: int, mixer: Any, standardise: Any) -> None:
    if mixer not in ("lstm", "conv"):
        raise SettingsError(f"mixer is lstm or conv, not {mixer!r}")
    if not isinstance(standardise, bool):
        raise SettingsError(f"standardise is true or false, not {standardise!r}")
    if blocks and not stages:
        raise SettingsError("blocks deepens the stages that a backbone replaces: leave one out")
    is_list = isinstance(blocks, list | tuple) and len(blocks) in (0, stages)
    if not (is_list and all(type(n) is int and 0 <= n <= _MOST_BLOCKS for n in blocks)):
        raise SettingsError(
            f"blocks takes a list with a number from 0 to {_MOST_BLOCKS} for each of the "
            f"{stages} widths, not {blocks!r}"
        )
