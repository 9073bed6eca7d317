"""GluonCV's classifiers, shortened and with smaller strides, as the CNN of a text model."""

import functools
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from PIL import ImageFile

from ocrzoo.backend.mxnet import gluon, mx, nn
from ocrzoo.backend.types import Array, Network, Operators
from ocrzoo.errors import InstallError, SettingsError, first_line, suggest
from ocrzoo.models import STRIDE
from ocrzoo.models.trunk import Trunk, conv_unit

_MOST_ROW_STRIDE = 16  # a classifier's last stage would leave a line of text one row high
_PROBE_WIDTH = 256
_STAGES_OF_V1B = ("conv1", "bn1", "relu", "maxpool", "layer1", "layer2", "layer3", "layer4")


class Backbone(gluon.HybridBlock):
    """The GluonCV classifier `name`, with the other arguments and the shapes of `Trunk`.

    Raises:
        SettingsError: GluonCV has no such classifier, or it cannot be adapted to lines of text.
        InstallError: GluonCV is not installed.
    """

    def __init__(self, name: str, channels: int, height: int, features: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._channels = channels
        with self.name_scope():
            self.stages = nn.HybridSequential(prefix="")
            shape: tuple[int, ...] = (1, 3, height, _PROBE_WIDTH)
            for stage in _stages(name):
                after = _shape_after(stage, shape)
                if len(after) != 4 or after[3] == 1:  # the classifier's global pooling
                    break
                if after[3] < shape[3] and shape[2] <= -(-height // _MOST_ROW_STRIDE):
                    break
                if after[3] < _PROBE_WIDTH // STRIDE:
                    stage.apply(_keep_columns)
                    after = _shape_after(stage, shape)
                self.stages.add(stage)
                shape = after
            if shape[3] != _PROBE_WIDTH // STRIDE:
                raise SettingsError(f"{name} cannot be cut for text: try a ResNet or a MobileNet")
            self.stages.infer_shape(mx.nd.zeros((1, 3, height, _PROBE_WIDTH)))
            self.fold = conv_unit(shape[1], features, (shape[2], 1), padding=(0, 0))

    def hybrid_forward(self, F: Operators, images: Array) -> Array:
        ink = images * (-1 / 128) + 255 / 128
        colour = ink if self._channels == 3 else F.concat(ink, ink, ink, dim=1)
        return self.fold(self.stages(colour))


def make_trunk(
    channels: int,
    height: int,
    widths: Sequence[int],
    size: int,
    backbone: str | None,
    stem: int,
    blocks: Sequence[int] = (),
) -> Network:
    """A `Backbone` if one is named, and otherwise a `Trunk`, with `size` features."""
    if backbone is None:
        return Trunk(channels, height, widths, size, stem, blocks)
    return Backbone(backbone, channels, height, size)


def gluoncv_classifier(name: str) -> Network:
    """An untrained network from GluonCV's model zoo."""
    zoo = _model_zoo()
    names = zoo.get_model_list()
    if name.lower() not in names:
        usual = [known for known in names if known.startswith(("resnet", "mobilenet"))]
        raise SettingsError(f"GluonCV has no network {name!r}; {suggest(name, usual)}")
    if not name.lower().startswith(("res", "mobilenet", "cifar_", "se_res", "densenet", "vgg")):
        raise SettingsError(f"{name} is not one of the classifiers: try a ResNet or a MobileNet")
    return zoo.get_model(name)


@functools.cache
def _model_zoo() -> Any:
    # GluonCV refuses to load beside PyTorch 2, which it has no need of here.
    torch, lenient = sys.modules.get("torch"), ImageFile.LOAD_TRUNCATED_IMAGES
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        import cv2  # noqa: F401  # first, as GluonCV would hide the reason that it fails

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            from gluoncv import model_zoo
    except ModuleNotFoundError as error:
        raise InstallError(f"{error}: install ocrzoo with its 'backbones' extra") from error
    except ImportError as error:
        remedy = ": apt install libgl1 libglib2.0-0" if "libg" in str(error).lower() else ""
        raise InstallError(f"GluonCV cannot load ({first_line(error)}){remedy}") from error
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = lenient  # or Pillow would accept half a file
        del sys.modules["torch"]
        if torch is not None:
            sys.modules["torch"] = torch
    return model_zoo


def _stages(name: str) -> Iterator[Network]:
    net = gluoncv_classifier(name)
    if hasattr(net, "features"):
        yield from net.features
    else:
        yield from (getattr(net, part) for part in _STAGES_OF_V1B if hasattr(net, part))


def _shape_after(stage: Network, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(stage(mx.sym.var("probe")).infer_shape(probe=shape)[1][0])


def _keep_columns(block: Network) -> None:
    """Let a convolution or pooling step over rows only. Gluon has no public way to do so."""
    arguments = getattr(block, "_kwargs", {})
    stride = arguments.get("stride", ())
    if len(stride) == 2 and stride[1] > 1:
        arguments["stride"] = (stride[0], 1)
        if arguments["kernel"][1] == 2:  # an even window at stride 1 would lose a column
            arguments["kernel"] = (arguments["kernel"][0], 1)
