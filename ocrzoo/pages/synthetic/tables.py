"""The tables and forms of generated pages. Each function gives the y at which it ends."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ocrzoo.imaging.geometry import LineShape
from ocrzoo.pages.synthetic.sheet import Area, TextStyle
from ocrzoo.pages.synthetic.writer import Typesetter


class _Column(NamedTuple):
    left: float
    right: float
    length: float | None  # of its numbers, as for `Typesetter.cell`; None for words
    align: float


def table(writer: Typesetter, area: Area, style: TextStyle, text_kind: str, plain: bool) -> float:
    """Columns of words and of numbers, with a header. A `plain` one has no rules and no shading."""
    rng, sheet, size = writer.rng, writer.sheet, style.size
    across, upright = (not plain and rng.random() < chance for chance in (0.7, 0.55))
    # Without a rule between them, the texts of two cells are further apart than words.
    pad = size * (rng.triangular(0.12, 0.8, 0.3) if upright else rng.uniform(0.55, 1))
    columns, leading = _columns(writer, area, size, pad), rng.triangular(1.05, 2.4, 1.25)
    shaded, striped = (not plain and rng.random() < chance for chance in (0.4, 0.2))
    stripe, filled = rng.uniform(0.7, 0.95), rng.choice([1, 1, 0.9, 0.5])
    tops, left, right = [area.top], columns[0].left, columns[-1].right
    for row in range(rng.randint(2, 16)):
        count = rng.choices([1, 2, 3], [3, 2, 1] if row == 0 else [12, 1, 0.4])[0]
        top, bottom = tops[-1], tops[-1] + size * (leading + 1.15 * (count - 1))
        if bottom > area.bottom or top > sheet.height:
            break
        if row == 0 and shaded:
            ground = rng.uniform(0, 230)
            sheet.fill(
                Area(left, top, right, bottom), ground, 255 * (ground < rng.uniform(120, 180))
            )
        elif striped and row % 2:
            sheet.ground[sheet.slices(Area(left, top, right, bottom))] *= stripe
        first = top + (leading - 1) * size / 2
        for column in columns:
            cell = Area(column.left + pad, first, column.right - pad, bottom)
            if column.length is None or (row == 0 and rng.random() < 0.7):
                for line in range(rng.randint(1, count)):
                    lower = cell._replace(top=first + 1.15 * size * line)
                    writer.line(lower, style, text_kind, rng.uniform(0.4, 1), column.align)
            elif rng.random() < filled:
                middle = cell._replace(top=first + 0.57 * size * (count - 1))
                writer.cell(middle, style, column.length, column.align)
        tops.append(bottom)
    weight = size * rng.uniform(0.03, 0.12)
    for top in tops if across else tops[:2] if not plain and rng.random() < 0.5 else ():
        sheet.rule(Area(left, top, right, top), weight)
    for x in [left, *(column.right for column in columns)] if upright and tops[1:] else ():
        sheet.rule(Area(x - weight / 2, tops[0], x - weight / 2, tops[-1]), weight)
    return tops[-1]


def _columns(writer: Typesetter, area: Area, size: float, pad: float) -> list[_Column]:
    rng, columns, left = writer.rng, list[_Column](), area.left
    usual, align = rng.random() ** 1.5, rng.choice([0, 0.5, 1, 1])
    spare = rng.choice([0.3, 1, 1, 3, 6])  # in a sparse table, a digit stands all alone
    while not columns or (left + 2 * size < area.right and len(columns) < 16):
        if rng.random() < (0.12 if columns else 0.75):
            length, width = None, size * rng.uniform(4, 14)
        else:
            length = rng.choice([usual, usual, 0, rng.random()])
            width = size * (1.2 + 4 * length + spare * rng.random())
        right = min(area.right, left + width + 2 * pad)
        columns.append(_Column(left, right, length, 0 if length is None else align))
        left = right
    return columns


def form(writer: Typesetter, area: Area, style: TextStyle, typed: TextStyle) -> float:
    """Labels with rules, leaders or boxes, some of which are filled in, in the style `typed`."""
    rng, sheet, size, top = writer.rng, writer.sheet, style.size, area.top
    pitch = size * rng.uniform(1.3, 2.8)
    for _ in range(min(rng.randint(1, 7), int((area.bottom - top) / pitch))):
        count = rng.randint(1, max(1, min(4, int(area.width / size / 11))))
        for left, right in pairwise(np.linspace(area.left, area.right + 2 * size, count + 1)):
            field, kind = Area(left, top, right - 2 * size, top + pitch), rng.random()
            if kind < 0.15:
                _box_to_tick(writer, field, style)
                continue
            end = writer.line(field, style, "form", rng.uniform(0.2, 0.55))
            blank = field._replace(left=end + 0.3 * size)
            if kind < 0.35:  # as in a table of contents
                leaders = blank._replace(right=blank.right - 2 * size)
                writer.text(leaders, style, rng.choice([".", ". "]) * 200, is_text=False)
                writer.cell(blank._replace(left=blank.right - 1.8 * size), style, 0.15, 1)
                continue
            if kind < 0.85:
                under = top + size * rng.uniform(0.8, 1.1)
                sheet.rule(blank._replace(top=under, bottom=under), size * rng.uniform(0.04, 0.1))
            value = blank._replace(left=blank.left + size * rng.uniform(1.2, 3))
            value = value._replace(top=top - size * rng.uniform(-0.05, 0.3))
            if rng.random() < 0.3:
                writer.cell(value, typed, rng.random(), 0)
            elif rng.random() < 0.8:
                writer.line(value, typed, "form", rng.uniform(0.3, 1))
        top += pitch
    return top


def choices(writer: Typesetter, area: Area, style: TextStyle) -> float:
    """Rows of boxes to tick, often after a question."""
    rng, size, top = writer.rng, style.size, area.top
    pitch, step = size * rng.uniform(1.35, 3.5), size * rng.uniform(5, 14)
    first = area.left + area.width * rng.choice([0, rng.uniform(0.25, 0.6)])
    for _ in range(min(rng.randint(2, 6), int((area.bottom - top) / pitch))):
        if first > area.left + 5 * size:
            question = Area(area.left, top, first - 2 * size, top + pitch)
            writer.line(question, style, "form", rng.uniform(0.4, 1))
        for left in np.arange(first, area.right - step, step).tolist():
            _box_to_tick(writer, Area(left, top, left + step - 1.6 * size, top + pitch), style)
        top += pitch
    return top


def _box_to_tick(writer: Typesetter, area: Area, style: TextStyle) -> None:
    """An empty or a crossed box. It is a character of the line whose words follow it."""
    rng, sheet, size = writer.rng, writer.sheet, style.size
    side, middle, count = size * rng.uniform(0.65, 1.2), area.top + 0.5 * size, len(sheet.lines)
    box = Area(area.left, middle - side / 2, area.left + side, middle + side / 2)
    if not (sheet.has_text and sheet.shows(box)):
        return
    sheet.frame(box, size * rng.uniform(0.04, 0.1))
    if rng.random() < 0.3 and (inside := sheet.cover[sheet.slices(box)]).size:
        ys, xs = (np.abs(np.linspace(-1, 1, length)) for length in inside.shape)
        inside += np.abs(ys[:, None] - xs) < 0.2
    words = area._replace(left=box.right + size * rng.uniform(0.25, 0.8))
    writer.line(words, style, "form", min(1, size * rng.uniform(2, 12) / max(words.width, 1)))
    if sheet.lines[count:]:
        sheet.lines[-1].points[0, 0] = box.left
    else:
        sheet.lines.append(LineShape(np.array([(box.left, middle), (box.right, middle)]), side))
