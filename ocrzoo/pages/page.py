"""What is read from a page: its blocks and lines in reading order, and their words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ocrzoo.imaging.geometry import Box, LineShape, axes
from ocrzoo.io.frames import frame
from ocrzoo.pages import markdown as md
from ocrzoo.pages.code_rows import typed_rows

Kind = Literal[
    "text", "heading", "list", "table", "caption", "footnote", "code", "formula", "figure",
    "header", "footer",
]  # fmt: skip
KINDS: tuple[Kind, ...] = get_args(Kind)
MARGINS: tuple[Kind, ...] = "header", "footer"
TRUSTED = 0.9  # a page with less confidence needs a look, and so does a word


@dataclass(frozen=True)
class Word:
    """The characters between two spaces.

    Attributes:
        text: The characters.
        confidence: The estimated probability, from 0 to 1, that all of them are right.
        box: Its left, top, right and bottom, in the page's pixels.
        shape: Its exact place, which may be tilted.
        is_own: Whether a PDF has it as text.
    """

    text: str
    confidence: float
    box: Box
    shape: LineShape = field(repr=False, compare=False)
    is_own: bool = field(default=False, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, "confidence": round(self.confidence, 6), "box": list(self.box)}


@dataclass(frozen=True)
class Line:
    """One line of text, or one row of a table. The first three attributes are as for `Word`.

    Attributes:
        words: Its words, in reading order.
        parts: The place of each run of words that it was put together from, such as cells.
        source: "pdf" for text that a PDF has, and "ocr" for text that was read from the picture.
        model: The name of the reader whose text it has; None for the text of a PDF.
        boldness: How heavy its type is. Only the ratio to other lines of its page has a meaning.
        font: Equal for lines in one font of a PDF, and 0 for those that were read.
    """

    text: str
    confidence: float
    box: Box
    words: tuple[Word, ...]
    parts: tuple[LineShape, ...] = field(repr=False, compare=False)
    source: Literal["ocr", "pdf"] = "ocr"
    model: str | None = None
    boldness: float = field(default=1.0, repr=False, compare=False)
    font: int = field(default=0, repr=False, compare=False)

    @classmethod
    def joined(cls, lines: Sequence[Line]) -> Line:
        """These lines as one, in this order."""
        if len(lines) == 1:
            return lines[0]
        return cls(
            " ".join(line.text for line in lines),
            math.prod(line.confidence for line in lines),
            Box.around(line.box for line in lines),
            tuple(word for line in lines for word in line.words),
            tuple(part for line in lines for part in line.parts),
            "pdf" if all(line.source == "pdf" for line in lines) else "ocr",
            max(lines, key=lambda line: (line.source == "ocr", len(line.text))).model,
            max(lines, key=lambda line: len(line.text)).boldness,
        )

    def with_only(self, words: Sequence[Word]) -> Line:
        """The line of some of its words, which stand next to each other."""
        shape = _through([word.shape for word in words])
        return replace(
            self,
            text=" ".join(word.text for word in words),
            confidence=max(self.confidence, math.prod(word.confidence for word in words)),
            box=Box.around(word.box for word in words),
            words=tuple(words),
            parts=(shape._replace(points=shape.points[[0, -1]]),),
        )

    @property
    def shape(self) -> LineShape:
        return self.parts[0] if len(self.parts) == 1 else _through(self.parts)

    def to_json(self) -> dict[str, Any]:
        fields = {"text": self.text, "confidence": round(self.confidence, 6), "box": list(self.box)}
        words = [word.to_json() for word in self.words]
        return {**fields, "source": self.source, "model": self.model, "words": words}

    def moved(self, move: Rescaling) -> Line:
        words = (replace(w, box=move.box(w.box), shape=move.shape(w.shape)) for w in self.words)
        parts = tuple(map(move.shape, self.parts))
        return replace(self, box=move.box(self.box), words=tuple(words), parts=parts)


def _through(shapes: Sequence[LineShape]) -> LineShape:
    longest = max(shapes, key=lambda shape: shape.length)
    along = axes(longest.angle)[0]
    in_order = sorted(shapes, key=lambda shape: shape.points[0] @ along)
    return longest._replace(points=np.concatenate([shape.points for shape in in_order]))


class Rescaling(NamedTuple):
    """From one image's pixels to those of another, of the width and height `size`."""

    size: tuple[int, int]
    scale: tuple[float, float]

    def box(self, box: Box) -> Box:
        return Box.within(np.tile(self.scale, 2)[None] * box, self.size)[0]

    def shape(self, shape: LineShape) -> LineShape:
        height = shape.height * float(np.hypot(*axes(shape.angle)[1] * self.scale))
        return shape._replace(points=shape.points * self.scale, height=height)


@dataclass(frozen=True)
class Cell:
    """One cell of a table. An empty one has no text.

    Attributes:
        row: Its first row, from 0.
        column: Its first column, from 0.
        rows: The number of rows that it spans.
        columns: The number of columns that it spans.
    """

    row: int
    column: int
    rows: int
    columns: int
    text: str
    box: Box

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "box": list(self.box)}


@dataclass(frozen=True)
class Block:
    """A part of a page, such as a paragraph, a heading, an item of a list or a table.

    Attributes:
        kind: One of `KINDS`.
        lines: Its lines in reading order. A table has one for each row.
        cells: Those of a table, row by row.
        printed_lines: Its lines as they stand on the page. Those of a table lie within its cells.
        level: For a heading or an item of a list, its depth from 1. Others have 0.
        area: That of a figure, which may have no lines.
    """

    kind: Kind
    lines: tuple[Line, ...] = field(repr=False)
    printed_lines: tuple[Line, ...] = field(repr=False, compare=False)
    cells: tuple[Cell, ...] = field(default=(), repr=False)
    level: int = 0
    area: Box | None = field(default=None, repr=False)

    @property
    def box(self) -> Box:
        boxes = [*(line.box for line in self.lines), *(cell.box for cell in self.cells)]
        return Box.around([*boxes, self.area] if self.area else boxes)

    @property
    def text(self) -> str:
        """The lines, joined by line breaks."""
        return "\n".join(line.text for line in self.lines)

    @property
    def rows(self) -> list[list[str]]:
        """The text of a table's cells. One that spans several has its text in the first."""
        width = max((cell.column + cell.columns for cell in self.cells), default=0)
        height = max((cell.row + cell.rows for cell in self.cells), default=0)
        rows = [[""] * width for _ in range(height)]
        for cell in self.cells:
            rows[cell.row][cell.column] = cell.text
        return rows

    def to_json(self) -> dict[str, Any]:
        cells = {"cells": [cell.to_json() for cell in self.cells]} if self.cells else {}
        level = {"level": self.level} if self.level else {}
        return {"kind": self.kind, **level, "box": list(self.box), "text": self.text, **cells}

    def moved(self, move: Rescaling) -> Block:
        lines, printed = (
            tuple(line.moved(move) for line in some) for some in (self.lines, self.printed_lines)
        )
        cells = tuple(replace(cell, box=move.box(cell.box)) for cell in self.cells)
        return Block(
            self.kind, lines, printed, cells, self.level, self.area and move.box(self.area)
        )


@dataclass(frozen=True)
class PageWarning:
    """Something on a page that is not in its text, or may be wrong there.

    Attributes:
        code: `unknown_script` for text in letters that the model does not know, `left_out` for
            whatever else looks like text and could not be read, or `text_differs` where a PDF's
            own text and its picture disagree, and neither is sure.
        message: The same in a sentence.
        box: Where it is, as for `Word`.
        words: About how many words it holds.
    """

    code: str
    message: str
    box: Box
    words: float = field(default=0.0, repr=False)

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "box": list(self.box)}

    def moved(self, move: Rescaling) -> PageWarning:
        return replace(self, box=move.box(self.box))


class TextLayer(NamedTuple):
    """What a searchable copy of a page must know.

    Attributes:
        spelt: With `redo`, the page's printed lines in the PDF's spelling.
        is_garbled: Whether some of a PDF's visible text does not say what it shows.

    The others are as for `PdfText`.
    """

    spelt: tuple[Line, ...] = ()
    is_garbled: bool = False
    hidden: tuple[LineShape, ...] = ()
    has_covered_text: bool = False
    has_covered_scan: bool = False


@dataclass(frozen=True)
class Page:
    """One page.

    Attributes:
        path: The file that it comes from; empty for an image that was given in memory.
        page: Its number in that file, from 1.
        width: Its width in pixels. For a PDF, these are the pixels that it was rendered at.
        height: Its height in pixels.
        blocks: Its blocks, in reading order.
        angle: The direction of its text in degrees, clockwise from level.
        warnings: What was seen and not read. An ordinary page has none.
    """

    path: str
    page: int
    width: int
    height: int
    blocks: tuple[Block, ...] = field(repr=False)
    angle: float = 0.0
    warnings: tuple[PageWarning, ...] = ()
    text_layer: TextLayer = field(default_factory=TextLayer, repr=False, compare=False)

    @property
    def lines(self) -> tuple[Line, ...]:
        """The lines of all blocks."""
        return tuple(line for block in self.blocks for line in block.lines)

    @property
    def printed_lines(self) -> tuple[Line, ...]:
        """The lines as they stand on the page, where a table's cells each have their own."""
        return tuple(line for block in self.blocks for line in block.printed_lines)

    @property
    def tables(self) -> tuple[Block, ...]:
        return tuple(block for block in self.blocks if block.kind == "table")

    @property
    def text(self) -> str:
        """The lines, joined by line breaks."""
        return "\n".join(line.text for line in self.lines)

    @property
    def markdown(self) -> str:
        """Its blocks in Markdown, without headers and footers, and with broken words joined."""
        compounds, parts, markers = md.compounds_in(self.text), [], list[str]()
        for block in (block for block in self.blocks if block.kind not in MARGINS):
            text = md.joined([line.text for line in block.lines], compounds)
            del markers[max(0, block.level - 1) * (block.kind == "list") :]
            if block.kind == "table":
                parts.append(md.table(block.rows))
            elif block.kind == "heading":
                parts.append(md.heading(text, block.level))
            elif block.kind == "code":
                parts.append(md.code(typed_rows([line.words for line in block.lines])))
            elif block.kind == "list":
                marker, text = md.item(text)
                parts.append(" " * len("".join(markers)) + marker + text)
                markers += [marker] * bool(marker)
            else:
                parts += [f"<!-- {block.kind} -->"] * (block.kind in ("figure", "formula"))
                parts += [md.paragraph(text)] * bool(text)
        return "\n".join(part + "\n" for part in parts)

    @property
    def confidence(self) -> float:
        """The estimated share of its words that are right. Those that were not read are wrong."""
        confidences = [word.confidence for line in self.lines for word in line.words]
        count = len(confidences) + sum(warning.words for warning in self.warnings)
        return float(sum(confidences) / count) if count else 1.0

    @property
    def needs_a_look(self) -> bool:
        """Whether it has a warning, or a confidence below 0.9."""
        return bool(self.warnings) or self.confidence < TRUSTED

    def resized(self, size: tuple[int, int]) -> Page:
        """The same text, with its places on an image of another width and height."""
        move = Rescaling(size, (size[0] / self.width, size[1] / self.height))
        blocks = tuple(block.moved(move) for block in self.blocks)
        warnings = tuple(warning.moved(move) for warning in self.warnings)
        return Page(self.path, self.page, *size, blocks, self.angle, warnings)

    def to_frame(self) -> Any:
        """Its words as a pandas DataFrame. `block` and `line` count from 0, as the lists do."""
        lines = ((at, line) for at, block in enumerate(self.blocks) for line in block.lines)
        rows = (
            (self.path, self.page, block, number, word.text, word.confidence, *word.box)
            for number, (block, line) in enumerate(lines)
            for word in line.words
        )
        return frame(rows, ("path", "page", "block", "line", "text", "confidence", *Box._fields))

    def to_json(self) -> dict[str, Any]:
        """What `ocrzoo read --json` prints for the page."""
        keys = "path", "page", "width", "height", "angle", "text"
        fields = {key: getattr(self, key) for key in keys}
        lists: dict[str, Sequence[Any]] = {
            "warnings": self.warnings,
            "lines": self.lines,
            "blocks": self.blocks,
        }
        fields["confidence"] = round(self.confidence, 6)
        return fields | {key: [one.to_json() for one in some] for key, some in lists.items()}
