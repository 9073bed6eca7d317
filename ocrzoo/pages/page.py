"""What is read from a page: its lines in reading order, and their words."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from ocrzoo.text.preprocess.geometry import Box, LineShape, axes


@dataclass(frozen=True)
class Word:
    """The characters between two spaces.

    Attributes:
        text: The characters.
        confidence: The estimated probability, from 0 to 1, that all of them are right.
        box: Its left, top, right and bottom, in the page's pixels.
        shape: Its exact place, which may be tilted.
    """

    text: str
    confidence: float
    box: Box
    shape: LineShape = field(repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, "confidence": round(self.confidence, 6), "box": list(self.box)}


@dataclass(frozen=True)
class Line:
    """One line of text, or one row of a table. The first three attributes are as for `Word`.

    Attributes:
        words: Its words, in reading order.
        block: The number of its paragraph, heading or table on the page, from 0.
        parts: The lines that the detector found for it, from left to right: one for each cell.
    """

    text: str
    confidence: float
    box: Box
    words: tuple[Word, ...]
    block: int
    parts: tuple[LineShape, ...] = field(repr=False, compare=False)

    @property
    def shape(self) -> LineShape:
        height = max(self.parts, key=lambda part: part.length).height
        return LineShape(np.concatenate([part.points for part in self.parts]), height)

    def to_json(self) -> dict[str, Any]:
        fields = {"text": self.text, "confidence": round(self.confidence, 6), "box": list(self.box)}
        return {**fields, "words": [word.to_json() for word in self.words]}


@dataclass(frozen=True)
class PageWarning:
    """Something on a page that is not in its text.

    Attributes:
        code: `unknown_script` for text in letters that the model does not know, or `left_out` for
            whatever else looks like text and could not be read.
        message: The same in a sentence.
        box: Where it is, as for `Word`.
    """

    code: str
    message: str
    box: Box

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "box": list(self.box)}


@dataclass(frozen=True)
class Page:
    """One page.

    Attributes:
        path: The file that it comes from; empty for an image that was given in memory.
        page: Its number in that file, from 1.
        width: Its width in pixels. For a PDF, these are the pixels that it was rendered at.
        height: Its height in pixels.
        lines: Its lines, in reading order.
        angle: The direction of its text in degrees, clockwise from level.
        warnings: What was seen and not read. An ordinary page has none.
    """

    path: str
    page: int
    width: int
    height: int
    lines: tuple[Line, ...] = field(repr=False)
    angle: float = 0.0
    warnings: tuple[PageWarning, ...] = ()

    @property
    def text(self) -> str:
        """The lines, joined by line breaks."""
        return "\n".join(line.text for line in self.lines)

    @property
    def blocks(self) -> list[list[Line]]:
        return [list(lines) for _, lines in groupby(self.lines, lambda line: line.block)]

    def resized(self, size: tuple[int, int]) -> "Page":
        """The same text, with its places on an image of another width and height."""
        scale = np.divide(size, (self.width, self.height))

        def new_box(box: Box) -> Box:
            return Box.within(np.tile(scale, 2)[None] * box, size)[0]

        def new_shape(shape: LineShape) -> LineShape:
            height = shape.height * float(np.hypot(*axes(shape.angle)[1] * scale))
            return shape._replace(points=shape.points * scale, height=height)

        def new_word(word: Word) -> Word:
            return replace(word, box=new_box(word.box), shape=new_shape(word.shape))

        def new_line(line: Line) -> Line:
            words, parts = tuple(map(new_word, line.words)), tuple(map(new_shape, line.parts))
            return replace(line, box=new_box(line.box), words=words, parts=parts)

        lines = tuple(map(new_line, self.lines))
        warnings = tuple(replace(one, box=new_box(one.box)) for one in self.warnings)
        return replace(self, width=size[0], height=size[1], lines=lines, warnings=warnings)

    def to_json(self) -> dict[str, Any]:
        """What `ocrzoo read --json` prints for the page."""
        keys = "path", "page", "width", "height", "angle", "text"
        fields = {key: getattr(self, key) for key in keys}
        lines = [line.to_json() for line in self.lines]
        return {**fields, "lines": lines, "warnings": [one.to_json() for one in self.warnings]}
