"""The description of a trained text model."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ocrzoo.limits import MAX_LABEL, MAX_POSITIONS, MAX_STAGES, MAX_WIDTH
from ocrzoo.store import rules
from ocrzoo.store.rules import TEXT, list_of, number, one_of, optional, or_null, whole
from ocrzoo.store.spec import Inputs, Signature, Spec
from ocrzoo.text.charset import Charset, parse_length
from ocrzoo.text.confidence.calibration import Calibration
from ocrzoo.text.confidence.outliers import UsualRanges
from ocrzoo.text.preprocess.images import Preprocess
from ocrzoo.text.preprocess.prepare import STEPS

_EXAMPLE_WIDTH = 160  # for a model that takes any width
_HIGHEST_LINE = 600  # pixels: type of 72 points, scanned at 600 dpi
_CHARSET = rules.Rule(
    lambda value: isinstance(value, str) and 0 < len(value) == len(set(value)),
    "text in which no character repeats",
)
_RULES = {
    "charset": _CHARSET,
    "channels": one_of(1, 3),
    "height": whole(16, 256),
    "width": or_null(whole(1, MAX_WIDTH)),
    "stretch": number(0.1, 16),
    "step": whole(4, 1024),
    "prepare": optional(list_of(one_of(*STEPS))),
    "ctc": optional(one_of(True, False)),
    "right_to_left": optional(one_of(True, False)),
    "calibration.slope": number(0.001, 1000),
    "calibration.intercept": number(-1000, 1000),
    "usual": optional(rules.names_with(list_of(or_null(number()), 2, 2))),
    "arguments.positions": optional(whole(1, MAX_POSITIONS)),
    "arguments.widths": optional(list_of(whole(1, 2048), 2, MAX_STAGES)),
    "arguments.hidden": optional(whole(1, 2048)),
    "arguments.layers": optional(whole(1, 8)),
    "arguments.stem": optional(one_of(2, 4)),
    "arguments.backbone": optional(or_null(TEXT)),
    "data.kind": one_of("captchas", "lines", "files"),
    "data.length": optional(TEXT),
    "data.charset": optional(_CHARSET),
    "data.fonts": optional(list_of(TEXT)),
    "data.text": optional(list_of(TEXT)),
    "data.samples": optional(whole(1)),
    "data.held_out": optional(list_of(TEXT)),
}


@dataclass(frozen=True)
class Origin:
    """The data that a model was trained on. What does not apply to their kind is None."""

    kind: str  # "captchas", "lines" or "files"
    charset: str | None = None  # of the data, if the model has further characters
    length: str | None = None  # of generated captchas, as in "4-6"
    fonts: Sequence[str] | None = None
    text: Sequence[str] | None = None  # the files that generated lines took their text from
    samples: int | None = None  # the number of training images
    held_out: Sequence[str] | None = None  # digests of the validation images; None in version 1


@dataclass(frozen=True)
class TextSpec(Spec):
    """See docs/export.md for the meaning of each key of the JSON form."""

    charset: Charset
    preprocess: Preprocess
    ctc: bool
    right_to_left: bool
    calibration: Calibration
    usual: UsualRanges
    origin: Origin

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> TextSpec:
        rules.check(content, _RULES)
        preprocess = _read(Preprocess, {**content, "prepare": tuple(content.get("prepare", ()))})
        origin = _read(Origin, content["data"])
        for name, value in {"classes": len(content["charset"]), **vars(preprocess)}.items():
            if repr(content["arguments"].get(name, value)) != repr(value):
                raise ValueError(f"it gives two values for {name}")
        usual = (
            UsualRanges.from_json(content["usual"]) if "usual" in content else _ranges_of(origin)
        )
        if origin.kind == "lines":  # a page that is shrunk to a line's height looks like a dash
            usual = UsualRanges({"height": (0.0, math.log(_HIGHEST_LINE)), **usual.ranges})
        return cls(
            content["architecture"],
            content["arguments"],
            Charset(content["charset"]),
            preprocess,
            content.get("ctc", preprocess.width is None),
            content.get("right_to_left", False),
            _read(Calibration, content["calibration"]),
            usual,
            origin,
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
        return F.softmax(output, axis=2, name="probabilities")

    def generator_settings(self) -> dict[str, Any]:
        return {"generator": "lines"} if self.origin.kind == "lines" else {}


def _read(kind: Any, entries: Mapping[str, Any]) -> Any:
    """A dataclass from the entries that are named like its fields."""
    return kind(**{field.name: entries.get(field.name) for field in dataclasses.fields(kind)})


def _ranges_of(origin: Origin) -> UsualRanges:
    """A folder of version 1 stores no ranges, but some follow from its kind of data."""
    length = parse_length(origin.length) if origin.length else (1, MAX_LABEL)
    dark_ink = {} if origin.kind == "files" else {"lightness of ink": (-math.inf, 0.0)}
    return UsualRanges({"contrast": (math.log(4), math.inf), "length": length, **dark_ink})
