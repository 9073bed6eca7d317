"""The description of a trained text model."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
from msgspec import Meta, Struct, convert

from ocrzoo.limits import MAX_LABEL, MAX_POSITIONS, MAX_STAGES, MAX_WIDTH
from ocrzoo.store.spec import Inputs, LayerWidth, Number, Signature, Size, Spec
from ocrzoo.text.charset import Charset, parse_length
from ocrzoo.text.confidence.calibration import Calibration
from ocrzoo.text.confidence.outliers import OutlierCheck
from ocrzoo.text.generators import GENERATORS
from ocrzoo.text.preprocess.prepare import ROWS, STEPS, Preprocess

_EXAMPLE_WIDTH = 160  # for a model that takes any width
_HIGHEST_LINE = 600  # pixels: type of 72 points, scanned at 600 dpi


class _Arguments(TypedDict, total=False):
    positions: Annotated[int, Meta(ge=1, le=MAX_POSITIONS)]
    widths: Annotated[list[LayerWidth], Meta(min_length=2, max_length=MAX_STAGES)]
    hidden: LayerWidth
    layers: Annotated[int, Meta(ge=1, le=8)]
    stem: Literal[2, 4]
    backbone: str | None


class _Calibration(Struct):
    slope: Annotated[float, Meta(ge=0.001, le=1000)]
    intercept: Annotated[float, Meta(ge=-1000, le=1000)]


@dataclass(frozen=True)
class Origin:
    """The data that a model was trained on. What does not apply to their kind is None."""

    kind: Literal["captchas", "lines", "handwriting", "photos", "files"]
    charset: str | None = None  # of the data, if the model has further characters
    length: str | None = None  # of generated captchas, as in "4-6"
    fonts: Sequence[str] | None = None
    text: Sequence[str] | None = None  # the files that generated lines took their text from
    textures: Sequence[str] | None = None  # the photographs behind generated text
    samples: Size | None = None  # the number of training images
    held_out: Sequence[str] | None = None  # digests of the validation images; None in version 1


class _Stored(Struct):
    """What `model.json` may hold. The entries with a default are not in version 1."""

    arguments: _Arguments
    charset: Annotated[str, Meta(min_length=1)]
    channels: Literal[1, 3]
    height: Annotated[int, Meta(ge=16, le=256)]
    width: Annotated[int, Meta(ge=1, le=MAX_WIDTH)] | None
    stretch: Annotated[float, Meta(ge=0.1, le=16)]
    step: Annotated[int, Meta(ge=4, le=1024)]
    calibration: _Calibration
    data: Origin
    prepare: tuple[str, ...] = ()
    ctc: bool | None = None
    right_to_left: bool = False
    word_calibration: _Calibration | None = None
    usual: dict[str, tuple[Number | None, Number | None]] | None = None


@dataclass(frozen=True)
class TextSpec(Spec):
    """See docs/export.md for the meaning of each key of the JSON form."""

    charset: Charset
    preprocess: Preprocess
    ctc: bool
    right_to_left: bool
    calibration: Calibration
    usual: OutlierCheck
    origin: Origin
    word_calibration: Calibration | None = None  # only for a model that reads spaces

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> TextSpec:
        stored = convert(content, _Stored)
        origin, size = stored.data, (stored.channels, stored.height, stored.width, stored.stretch)
        preprocess = Preprocess(*size, stored.step, stored.prepare)
        if not set(stored.prepare) <= {*STEPS, ROWS}:
            raise ValueError(f"'prepare' may list only {', '.join(STEPS)} and {ROWS}")
        if any(len(set(chars)) < len(chars) for chars in (stored.charset, origin.charset or "")):
            raise ValueError("a character is repeated in 'charset'")
        for name, value in {"classes": len(content["charset"]), **vars(preprocess)}.items():
            if repr(content["arguments"].get(name, value)) != repr(value):
                raise ValueError(f"it gives two values for {name}")
        usual = (
            OutlierCheck.from_json(content["usual"]) if "usual" in content else ranges_of(origin)
        )
        if origin.kind in ("lines", "handwriting"):  # a shrunken page would look like a dash
            usual = OutlierCheck({"height": (0.0, math.log(_HIGHEST_LINE)), **usual.ranges})
        if origin.kind == "photos":  # such a model has learnt from narrow crops that were widened
            usual = OutlierCheck({"stretch": (-math.inf, math.inf), **usual.ranges})
        words = stored.word_calibration
        return cls(
            content["architecture"],
            content["arguments"],
            Charset(content["charset"]),
            preprocess,
            preprocess.width is None if stored.ctc is None else stored.ctc,
            stored.right_to_left,
            Calibration(stored.calibration.slope, stored.calibration.intercept),
            usual,
            origin,
            Calibration(words.slope, words.intercept) if words else None,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "architecture": self.architecture,
            "family": "text",
            "arguments": self.arguments,
            "charset": self.charset.chars,
            **vars(self.preprocess),
            "prepare": list(self.preprocess.prepare),
            "ctc": self.ctc,
            "right_to_left": self.right_to_left,
            "calibration": vars(self.calibration),
            **({"word_calibration": vars(self.word_calibration)} if self.word_calibration else {}),
            "usual": self.usual.to_json(),
            "data": {key: value for key, value in vars(self.origin).items() if value is not None},
        }

    def signature(self) -> Signature:
        size, positions = self.preprocess, self.arguments.get("positions", "positions")
        shape = "batch", size.channels, size.height, size.width or "width"
        return Signature({"data": shape}, np.float32, ("batch", positions, len(self.charset) + 1))

    def example_inputs(self, count: int, shape: tuple[int, ...] = ()) -> Inputs:
        shape = shape or self.preprocess.shape(_EXAMPLE_WIDTH)
        return {"data": np.random.default_rng(0).integers(256, size=(count, *shape), dtype="u1")}

    def export_checks(self) -> Iterator[Inputs]:
        """Blots of ink on paper, at several batch sizes and, if the width may vary, widths."""
        rng = np.random.default_rng(0)
        for batch, free_width in ((1, 80), (3, 208), (8, 16), (2, 1024)):
            channels, height, width = self.preprocess.shape(free_width)
            blots = rng.random((batch, 1, height // 4 + 1, width // 2)) < 0.25
            ink = blots.repeat(4, axis=2).repeat(2, axis=3)[:, :, :height]
            grain = rng.integers(0, 30, (batch, channels, height, width))
            yield {"data": (255 - 170 * ink - grain).astype(np.uint8)}

    def graph_output(self, F: Any, output: Any) -> Any:
        # With any other name for this axis, ONNX would first divide by a temperature of 1.
        return F.softmax(output, axis=-1, name="probabilities")

    def generator_settings(self) -> dict[str, Any]:
        names = (name for name, one in GENERATORS.items() if one.kind == self.origin.kind)
        return next(({"generator": name} for name in names), {})


def ranges_of(origin: Origin) -> OutlierCheck:
    """Those ranges that follow from the kind of data, for a model whose images are unknown."""
    length = parse_length(origin.length) if origin.length else (1, MAX_LABEL)
    dark_ink = {} if origin.kind in ("files", "photos") else {"lightness of ink": (-math.inf, 0.0)}
    return OutlierCheck({"contrast": (math.log(4), math.inf), "length": length, **dark_ink})
