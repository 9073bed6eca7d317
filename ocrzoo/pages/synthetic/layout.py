"""Filling a sheet with paragraphs, headings, columns, tables, panels and pictures.

Each element takes an area and the style of the text around it. It draws itself at the top of the
area, and gives the y at which it ends.
"""

from itertools import pairwise
from random import Random
from string import ascii_uppercase

import numpy as np

from ocrzoo.pages.synthetic.charts import chart
from ocrzoo.pages.synthetic.pictures import ornament, picture
from ocrzoo.pages.synthetic.sheet import Area, Sheet, TextStyle
from ocrzoo.pages.synthetic.tables import choices, form, table
from ocrzoo.pages.synthetic.text_source import TextSource
from ocrzoo.pages.synthetic.writer import Typesetter

# How often each kind of page has each element.
ELEMENTS = (
    "paragraph", "heading", "columns", "table", "entries", "picture", "panel", "divider", "grid",
    "form", "sideways", "choices", "chart",
)  # fmt: skip
PAGE_KINDS = {
    "book": (48, 14, 22, 3, 3, 7, 0, 7, 0.5, 2, 1, 0, 2),
    "magazine": (26, 14, 36, 3, 2, 14, 7, 2, 0.5, 1, 2, 1, 3),
    "typescript": (50, 14, 3, 12, 12, 1, 1, 7, 4, 5, 1, 2, 0),
    "report": (16, 12, 4, 45, 10, 4, 2, 1, 2, 2, 12, 7, 14),
    "form": (10, 12, 5, 22, 10, 2, 6, 4, 3, 35, 6, 35, 0),
    "receipt": (3, 22, 0, 38, 18, 3, 0, 16, 9, 2, 0, 0, 0),
    "screen": (14, 14, 14, 12, 16, 8, 20, 2, 1, 2, 0, 8, 6),
}


class Layout:
    def __init__(self, sheet: Sheet, texts: TextSource, rng: Random, page_kind: str) -> None:
        self._sheet, self._texts, self._rng, self._page_kind = sheet, texts, rng, page_kind
        self._writer = Typesetter(sheet, texts, rng)
        loose = 2.2 if page_kind == "typescript" else 1.6
        usual = 1.15 if page_kind in ("book", "magazine") else 1.25
        self._leading = rng.triangular(0.95, loose, usual)
        if page_kind == "receipt" and rng.random() < 0.2:  # some tills leave no space between lines
            self._leading = rng.uniform(0.82, 0.95)
        self._justified = rng.random() < {"book": 0.9, "magazine": 0.6}.get(page_kind, 0.05)
        self._text_kind = {"receipt": "receipt", "screen": "field"}.get(page_kind, "")

    def flow(self, area: Area, style: TextStyle) -> float:
        """Fill an area with elements."""
        rng, y = self._rng, area.top
        while y < min(area.bottom - style.size, self._sheet.height):
            (name,) = rng.choices(ELEMENTS, PAGE_KINDS[self._page_kind])
            y = max(y + 1, getattr(self, f"_{name}")(area._replace(top=y), style))
            y += style.size * rng.choices([0, rng.random(), rng.uniform(1, 5)], [4, 5, 1])[0]
        return y

    def _rows(self, area: Area, style: TextStyle, count: int, leading: float = 0.0) -> list[float]:
        """The tops of up to `count` rows that fit, followed by the end of the last."""
        pitch = style.size * (leading or self._leading)
        count = min(count, int((area.bottom - area.top) / pitch))
        return [area.top + number * pitch for number in range(count + 1)]

    def _vary_font(self, style: TextStyle, chance: float) -> TextStyle:
        is_varied = self._rng.random() < chance
        return self._texts.text_style(self._rng, style.size) if is_varied else style

    def _paragraph(self, area: Area, style: TextStyle) -> float:
        rng = self._rng
        style = self._vary_font(style, 0.1)
        style = style.scaled(rng.choices([1, rng.uniform(0.7, 1.2)], [6, 1])[0])
        *tops, end = self._rows(area, style, rng.choice([2, 3, 4, 6, 8, 12]))
        indent = style.size * rng.choice([0, 0, 1, 1, 2, -1])
        text_kind = rng.choices(["", "capitals", "field"], [90, 4, 6])[0]
        lefts = [area.left + max(0, indent if top == tops[0] else -indent) for top in tops]
        if len(tops) > 2 and self._page_kind in ("book", "magazine") and rng.random() < 0.4:
            count = min(rng.choice([2, 2, 3, 3, 4]), len(tops))
            lefts[:count] = [self._drop_cap(area, style, tops[count - 1])] * count
        for top, left in zip(tops, lefts, strict=True):
            fill = rng.uniform(0.08, 1) if top == tops[-1] else 1.0
            align = None if self._justified and fill == 1 else 0.0
            self._writer.line(area._replace(left=left, top=top), style, text_kind, fill, align)
        return end

    def _drop_cap(self, area: Area, style: TextStyle, last_top: float) -> float:
        """A capital that stands on the baseline of a later row. Gives the x at which it ends."""
        baseline = last_top + 0.8 * style.size
        large = style._replace(size=(baseline - area.top - 0.1 * style.size) / 0.68)
        place = area._replace(top=baseline - 0.8 * large.size)
        end = self._writer.text(place, large, self._rng.choice(ascii_uppercase))
        return end + style.size * self._rng.uniform(0, 0.4)

    def _heading(self, area: Area, style: TextStyle) -> float:
        rng, plain = self._rng, self._page_kind in ("typescript", "receipt")
        factors = 1, rng.uniform(1, 2), 2 ** rng.uniform(1, 3)
        (factor,) = rng.choices(factors, [16, 4, 0.2] if plain else [6, 10, 4])
        style = self._vary_font(style, 0.1 if plain else 0.6).scaled(min(factor, 110 / style.size))
        if rng.random() < 0.12:
            style = style._replace(tracking=rng.uniform(0.05, 0.45), space=1.5)
        if factor > 1 and rng.random() < 0.4:  # display type, or a till's double width or height
            style = style._replace(widening=2 ** rng.uniform(-0.9, 0.9 if plain else 0.3))
            style = style._replace(weight=rng.choice([0, rng.uniform(0.02, 0.1)]))
        text_kind = rng.choices([self._text_kind, "capitals", "number"], [5, 4, 2.5])[0]
        count, align = rng.choice([1, 1, 1, 2, 3]), rng.choice([0, 0, 0.5, 0.5, 0.5, 1])
        *tops, end = self._rows(area, style, count, rng.uniform(0.8 if factor > 2 else 1.0, 1.4))
        for top in tops:
            row = area._replace(top=top)
            if text_kind == "number":  # as of a page
                self._writer.cell(row, style, rng.uniform(0, 0.35), align)
            else:
                self._writer.line(row, style, text_kind, rng.uniform(0.25, 1), align)
        return end + 0.2 * style.size

    def _columns(self, area: Area, style: TextStyle) -> float:
        rng, most = self._rng, int(area.width / style.size / 9)
        if most < 2:
            return self._paragraph(area, style)
        count, gutter = rng.randint(2, min(most, 4)), style.size * rng.triangular(0.7, 3.2, 1)
        gutter += 0.8 * style.size * style.font.monospaced
        shares = np.cumsum([0, *(rng.choice([1, 1, 1, 1, 0.45, 2]) for _ in range(count))])
        edges = area.left + (area.width + gutter) * shares / shares[-1]
        bottom = min(area.bottom, area.top + style.size * rng.uniform(6, 50))
        ruled, ends = rng.random() < 0.25, [area.top]
        for left, right in pairwise(edges):
            column = Area(left, area.top, right - gutter, bottom)
            if column.width > 2 * style.size and self._sheet.shows(column):
                ends.append(self.flow(column, style.scaled(rng.choice([1, 1, 1, 1, 1, 0.75]))))
            if ruled and left > area.left:
                x = left - gutter / 2
                self._sheet.rule(Area(x, area.top, x, bottom), style.size / 16)
        return max(ends) if len(ends) > 1 else bottom

    def _table(self, area: Area, style: TextStyle) -> float:
        rng = self._rng
        plain = self._page_kind == "receipt" or rng.random() < 0.25
        text_kind = rng.choice([self._text_kind, self._text_kind, "", "capitals"])
        return table(self._writer, area, style.scaled(rng.uniform(0.8, 1)), text_kind, plain)

    def _form(self, area: Area, style: TextStyle) -> float:
        typed = self._texts.text_style(self._rng, style.size, self._rng.random() < 0.6)
        return form(self._writer, area, style, typed)

    def _choices(self, area: Area, style: TextStyle) -> float:
        return choices(self._writer, area, style)

    def _chart(self, area: Area, style: TextStyle) -> float:
        return chart(self._writer, area, style.scaled(self._rng.uniform(0.7, 1)))

    def _sideways(self, area: Area, style: TextStyle) -> float:
        """A table or some text that runs up or down, beside a paragraph."""
        rng = self._rng
        height = int(min(area.bottom - area.top, style.size * rng.uniform(3, 18)))
        width = int(min(area.width, style.size * rng.choice([1.6, rng.uniform(3, 20)])))
        if min(width, height) < 1.5 * style.size or area.top + height < 0:
            return area.top
        turned = Sheet((height, width), 255, 0, rng, flat=True)
        Layout(turned, self._texts, rng, "report").flow(Area(1, 1, height - 1, width - 1), style)
        self._sheet.add_turned(turned, round(area.left), round(area.top), rng.random() < 0.3)
        beside = Area(area.left + width + style.size, area.top, area.right, area.top + height)
        if beside.width > 4 * style.size:
            self._paragraph(beside, style)
        return beside.bottom + 0.3 * style.size

    def _grid(self, area: Area, style: TextStyle) -> float:
        """Close rows of numbers, whose columns are as straight as their rows."""
        rng, leading = self._rng, self._rng.triangular(0.8, 1.3, 0.85)
        style = style._replace(widening=2 ** rng.uniform(-0.3, 0.9))
        digits = style.glyphs[self._texts.classes("0123456789")]
        if len(digits) < 10 or digits.min() < 0:
            return area.top
        step, count = style.advances(digits).max(), rng.randint(2, 4)
        gap = step * rng.choice([1, 1, 2, 3, 4])
        lefts = np.arange(area.left, area.right - count * step, count * step + gap)
        # Numbers that are no further apart than words form one line.
        cells = lefts[: rng.randint(2, 9), None] + step * np.arange(count)
        parts = cells.reshape(1, -1) if gap < 1.5 * style.size else cells
        *tops, end = self._rows(area, style, rng.randint(3, 14), leading)
        for top in tops if cells.size else ():
            for xs in parts:
                rows = digits[rng.choices(range(10), k=len(xs))]
                self._sheet.write(style, rows, xs, top + 0.8 * style.size)
        return end + 0.2 * style.size

    def _entries(self, area: Area, style: TextStyle) -> float:
        """A list of short lines, as of addresses, verses or a menu."""
        rng = self._rng
        *tops, end = self._rows(area, style, rng.randint(1, 8))
        text_kind = rng.choice([self._text_kind, self._text_kind, "field", "capitals"])
        align = rng.choice([0, 0, 0, 0.5, 1])
        marks = rng.choice(["•", "-", "123456789"]) * 9 if rng.random() < 0.35 and not align else ""
        suffix, indent = rng.choice([".", ")", ""]), style.size * rng.uniform(2, 3.5)
        for number, top in enumerate(tops):
            row = area._replace(top=top)
            if marks:
                self._writer.text(row, style, marks[number] + suffix * marks.isdigit())
                row = row._replace(left=row.left + indent)
            self._writer.line(row, style, text_kind, rng.uniform(0.15, 1), align)
        return end

    def _picture(self, area: Area, style: TextStyle) -> float:
        rng, sheet = self._rng, self._sheet
        height = min(area.bottom - area.top, style.size * rng.uniform(1.5, 16))
        box = area._replace(bottom=area.top + height)
        if rng.random() < 0.5:  # with text beside it
            middle = area.left + min(0.7 * area.width, height * rng.uniform(0.7, 2))
            beside, box = box._replace(left=middle + style.size), box._replace(right=middle)
            if beside.width > 4 * style.size:
                self._paragraph(beside, style)
        ground, ink = sheet.ground[sheet.slices(box)], sheet.ink[sheet.slices(box)]
        if ground.size:
            white = picture(rng, (ground.shape[1], ground.shape[0]))
            if rng.random() < 0.2 and self._page_kind in ("magazine", "screen"):  # with text on it
                light = rng.random() < 0.7
                sheet.fill(box, 130 * white + (0 if light else 125), 255 if light else 0)
                self._heading(box.inset(0.5 * style.size), style)
            else:
                ground[:] = ink + (ground - ink) * white
        return box.bottom + 0.3 * style.size

    def _panel(self, area: Area, style: TextStyle) -> float:
        """A box or a button, with a frame or a ground of its own."""
        rng, pad = self._rng, style.size * self._rng.uniform(0.2, 1.2)
        lines = rng.choice([1, 1, rng.uniform(3, 14)])
        if lines == 1 and self._page_kind == "magazine":  # a banner, which its text nearly fills
            style = self._vary_font(style, 0.7).scaled(min(rng.uniform(1, 3.5), 110 / style.size))
            style, pad = style._replace(weight=rng.uniform(0, 0.07)), pad * rng.random()
        bottom = area.top + 2 * pad + lines * style.size * 1.05
        right = area.left + area.width * rng.choice([1, 1, rng.uniform(0.2, 1)])
        box = area._replace(right=right, bottom=bottom)
        if bottom > area.bottom or box.width < 2 * pad + 3 * style.size:
            return area.top
        if rng.random() < 0.75:
            ground = rng.choice([rng.uniform(0, 255), rng.uniform(200, 255)])
            light = ground < rng.uniform(110, 170)
            self._sheet.fill(box, ground, rng.uniform(225, 255) if light else rng.uniform(0, 45))
        else:
            self._sheet.frame(box, style.size * rng.uniform(0.03, 0.15))
        if lines == 1:
            fill, align = rng.uniform(0.3, 1), rng.choice([0, 0.5])
            self._writer.line(box.inset(pad), style, self._text_kind, fill, align)
        else:
            self.flow(box.inset(pad), self._vary_font(style, 0.4))
        return bottom + 0.3 * style.size

    def _divider(self, area: Area, style: TextStyle) -> float:
        """A rule, an ornament, or a row of dashes, dots or stars."""
        rng, middle = self._rng, area.top + 0.5 * style.size
        if self._page_kind == "book" and rng.random() < 0.5:
            side = style.size * rng.uniform(0.8, 2.5)
            box = area._replace(bottom=min(area.bottom, area.top + side * rng.randint(1, 2)))
            cover = self._sheet.cover[self._sheet.slices(box)]
            cover[:] = ornament(rng, (cover.shape[1], cover.shape[0]), side)
            return box.bottom + 0.3 * style.size
        if rng.random() < (0.3 if self._justified else 0.7):
            mark = rng.choice("---==**._~") + rng.choice(["", "", " "])
            self._writer.text(area, style, mark * 300, is_text=False)
        else:
            thickness = style.size * rng.random() ** 3 / 3 + 0.4
            self._sheet.rule(area._replace(top=middle, bottom=middle), thickness)
        return area.top + style.size
