"""Building a text network for a run, and checking that it does what the trainer expects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.backend.mxnet.weights import parameters
from ocrzoo.backend.types import Network
from ocrzoo.errors import OcrzooError, SettingsError, first_line
from ocrzoo.models import STRIDE
from ocrzoo.registry import architecture
from ocrzoo.text.settings import NETWORK_KEYS, TextSettings
from ocrzoo.text.training.corpora.corpus import Corpus


@dataclass(frozen=True)
class NetworkPlan:
    """How to build a run's network.

    Attributes:
        model: The name of the architecture.
        offered: All arguments of the text family. The block gets those that it names.
        shape: The shape of one training image.
        own: The further arguments that the user gave the block.
    """

    model: str
    offered: Mapping[str, Any]
    shape: tuple[int, int, int]
    own: Mapping[str, Any]

    @classmethod
    def of(cls, settings: TextSettings, corpus: Corpus) -> NetworkPlan:
        stored = settings.stored
        offered = {key: stored[key] for key in ("channels", "height", *NETWORK_KEYS)}
        if width := corpus.preprocess.width:
            offered |= {"width": width, "positions": corpus.positions}
        if offered["backbone"]:
            del offered["widths"], offered["stem"]
        offered = {"classes": len(settings.classes), **offered}
        shape = corpus.preprocess.shape(corpus.largest_batch[1] // 16 * 16)
        return cls(settings.model, offered, shape, settings.arguments or {})

    @property
    def arguments(self) -> dict[str, Any]:
        named = architecture(self.model).defaults()
        taken = {k: value for k, value in self.offered.items() if k in named and value is not None}
        return {**taken, **self.own}

    def build(self) -> Network:
        """A new block, in which the shapes of all parameters are known.

        Raises SettingsError if a user's block cannot be built, or has the wrong shape of output.
        """
        entry = architecture(self.model)
        if entry.built_in:
            return entry.build(**self.arguments)
        channels, height, width = self.shape
        try:
            net = entry.build(**self.arguments)
            net.infer_shape(nd.zeros((1, *self.shape)))
            for tried_width in (width, 2 * width) if entry.ctc else (width,):
                self._check_output(net, (3, channels, height, tried_width), entry.ctc)
        except OcrzooError:
            raise
        except Exception as error:  # the user's own code may raise anything
            raise SettingsError(
                f"{self.model} cannot be built from {self.arguments} and hybridized for images of "
                f"shape {(1, *self.shape)}: {type(error).__name__}: {first_line(error)}"
            ) from error
        return net

    def class_parameters(self, net: Network) -> set[str]:
        """The names of the parameters that have a row for each class."""
        larger = replace(self, offered={**self.offered, "classes": self.offered["classes"] + 1})
        other = parameters(larger.build() if "classes" in self.arguments else net)
        return {name for name, p in parameters(net).items() if p.shape[0] != other[name].shape[0]}

    def _check_output(self, net: Network, images: tuple[int, ...], ctc: bool) -> None:
        output = net(mx.sym.var("data"))
        output = mx.sym.Group(output) if isinstance(output, list | tuple) else output
        frames = images[3] // STRIDE if ctc else self.offered["positions"]
        wanted = images[0], frames, self.offered["classes"] + 1
        actual = output.infer_shape(data=images)[1] or []
        if actual != [wanted]:
            raise SettingsError(
                f"{self.model} gives the shape {' and '.join(map(str, actual))} for images of "
                f"shape {images}, but {wanted} was expected: "
                f"(N, {'W / 4' if ctc else 'positions'}, classes + 1)"
            )
