"""The description of a trained line detector."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, convert, structs

from ocrzoo.limits import MAX_PIXELS
from ocrzoo.store.spec import Count, Inputs, LayerWidth, Signature, Spec

SIZE_STEP = 32  # the sides of the network's input are multiples of this
CELL = 2  # pixels of the input along each side of a cell of the maps
UNIT_HEIGHT = 12  # pixels: the network gives the logarithm of a line's height over this
EXAMPLE_SHAPE = (1, 192, 256)


class _Arguments(Struct):
    widths: tuple[LayerWidth, LayerWidth, LayerWidth, LayerWidth]


class _Data(Struct):
    fonts: list[str]
    text: list[str]
    pages: Count
    held_out: list[str]
    textures: list[str] = []


@dataclass(frozen=True)
class DetectorSpec(Spec):
    """See docs/export.md for the meaning of each key of the JSON form."""

    fonts: Sequence[str]  # of its generated pages
    text: Sequence[str]
    pages: int  # the number of scans that it was trained on
    held_out: Sequence[str]  # digests of the validation scans
    textures: Sequence[str] = ()
    threshold: float = 0.0  # the score that a line needs
    pixels: int = 0  # of a page on which lines are as high as most were in training

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> DetectorSpec:
        convert(content["arguments"], _Arguments)
        data = structs.asdict(convert(content["data"], _Data))
        threshold = convert(content.get("threshold", 0.0), Annotated[float, Meta(ge=0, le=1)])
        pixels = convert(content.get("pixels", 0), Annotated[int, Meta(ge=0, le=MAX_PIXELS)])
        own = content["architecture"], content["arguments"]
        return cls(*own, **data, threshold=threshold, pixels=pixels)

    def to_json(self) -> dict[str, Any]:
        lists = {key: list(getattr(self, key)) for key in ("fonts", "text", "held_out")}
        lists |= {"textures": list(self.textures)} if self.textures else {}
        return {
            "architecture": self.architecture,
            "family": "pages",
            "arguments": self.arguments,
            **({"threshold": self.threshold} if self.threshold else {}),
            **({"pixels": self.pixels} if self.pixels else {}),
            "data": {"pages": self.pages, **lists},
        }

    def signature(self) -> Signature:
        inputs = {"data": ("batch", 1, "height", "width")}
        return Signature({**inputs}, np.float32, ("batch", 3, "rows", "columns"))

    def example_inputs(self, count: int, shape: tuple[int, ...] = ()) -> Inputs:
        size = count, *(shape or EXAMPLE_SHAPE)
        return {"data": np.random.default_rng(0).integers(256, size=size, dtype="u1")}

    def export_checks(self) -> Iterator[Inputs]:
        """Rows of blots on paper, at several sizes."""
        rng = np.random.default_rng(0)
        for batch, height, width in ((1, 32, 32), (3, 96, 160), (1, 480, 352)):
            ink = (rng.random((batch, 1, 1, width)) < 0.4) & (np.arange(height)[:, None] % 16 < 6)
            yield {"data": (255 - 170 * ink - rng.integers(0, 30, ink.shape)).astype(np.uint8)}

    def graph_output(self, F: Any, output: Any) -> Any:
        return F.identity(output, name="maps")

    def output_scale(self) -> float:
        return 10.0
