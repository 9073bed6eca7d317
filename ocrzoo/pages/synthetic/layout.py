"""Filling a sheet with paragraphs, headings, columns, tables, panels and pictures.

Each element takes an area and the style of the text around it. It draws itself at the top of the
area, and gives the y at which it ends.
"""

from itertools import pairwise
from random import Random

import numpy as np

from ocrzoo.pages.synthetic.pictures import ornament, picture
from ocrzoo.pages.synthetic.sheet import Area, Sheet, TextStyle
from ocrzoo.pages.synthetic.stock import Stock

# How often each kind of page has each element.
ELEMENTS = (
    "paragraph", "heading", "columns", "table", "entries", "picture", "panel", "divider", "grid"
)  # fmt: skip
PAGE_KINDS = {
    "book": (48, 12, 22, 2, 3, 7, 0, 7, 0.5),
    "magazine": (26, 14, 36, 2, 2, 14, 7, 2, 0.5),
    "typescript": (50, 12, 3, 14, 12, 1, 1, 7, 5),
    "form": (12, 12, 8, 36, 16, 2, 9, 5, 5),
    "receipt": (3, 22, 0, 38, 18, 3, 0, 16, 9),
    "screen": (14, 14, 14, 12, 16, 8, 20, 2, 1),
}


class Layout:
    def __init__(self, sheet: Sheet, stock: Stock, rng: Random, page_kind: str) -> None:
        self._sheet, self._stock, self._rng, self._page_kind = sheet, stock, rng, page_kind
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

    def _line(
        self,
        area: Area,
        style: TextStyle,
        text_kind: str,
        fill: float = 1.0,
        align: float | None = 0.0,
    ) -> None:
        """Words in `fill` of the width. `align` is 0 for left and 1 for right; None justifies."""
        rng, room = self._rng, area.width * fill
        if not self._sheet.shows(area._replace(bottom=area.top + 1.3 * style.size)):
            return
        enough = int(3.4 * room / style.size / style.widening) + 3
        rows = self._stock.glyphs(rng, style, text_kind, enough)
        advances, spaces = style.advances(rows), rows == style.font.rows.get(" ", -1)
        count = int(advances.cumsum().searchsorted(room))
        breaks = spaces[: count + 1].nonzero()[0]
        if len(breaks) and (align is not None or rng.random() < 0.9):
            count = breaks[-1] if align is not None or count - breaks[-1] < 6 else count
        while count and spaces[count - 1]:
            count -= 1
        if not count or spaces[0]:
            return
        rows, advances, spaces = rows[:count], advances[:count], spaces[:count]
        if align is None:
            spare = (room - advances.sum()) / max(1, spaces.sum())
            advances = advances + spaces * min(spare, 1.1 * style.size)
        left = area.left + (align or 0) * (area.width - advances.sum())
        baseline = area.top + 0.8 * style.size
        self._sheet.write(style, rows, left + advances.cumsum() - advances, baseline)
        if rng.random() < (0.01 if self._justified else 0.05):
            under = baseline + 0.15 * style.size
            self._sheet.rule(Area(left, under, left + advances.sum(), under), style.size / 16)

    def _rows(self, area: Area, style: TextStyle, count: int, leading: float = 0.0) -> list[float]:
        """The tops of up to `count` rows that fit, followed by the end of the last."""
        pitch = style.size * (leading or self._leading)
        count = min(count, int((area.bottom - area.top) / pitch))
        return [area.top + number * pitch for number in range(count + 1)]

    def _vary_font(self, style: TextStyle, chance: float) -> TextStyle:
        is_varied = self._rng.random() < chance
        return self._stock.text_style(self._rng, style.size) if is_varied else style

    def _paragraph(self, area: Area, style: TextStyle) -> float:
        rng = self._rng
        style = self._vary_font(style, 0.1)
        style = style.scaled(rng.choices([1, rng.uniform(0.7, 1.2)], [6, 1])[0])
        *tops, end = self._rows(area, style, rng.choice([2, 3, 4, 6, 8, 12]))
        indent = style.size * rng.choice([0, 0, 1, 1, 2, -1])
        text_kind = rng.choices(["", "capitals", "field"], [90, 4, 6])[0]
        for top in tops:
            left = area.left + max(0, indent if top == tops[0] else -indent)
            fill = rng.uniform(0.08, 1) if top == tops[-1] else 1.0
            align = None if self._justified and fill == 1 else 0.0
            self._line(area._replace(left=left, top=top), style, text_kind, fill, align)
        return end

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
        text_kind = rng.choices([self._text_kind, "capitals", "numbers"], [5, 4, 1.5])[0]
        count, align = rng.choice([1, 1, 1, 2, 3]), rng.choice([0, 0, 0.5, 0.5, 0.5, 1])
        *tops, end = self._rows(area, style, count, rng.uniform(0.8 if factor > 2 else 1.0, 1.4))
        for top in tops:
            fill = rng.uniform(0.6, 3) * style.size / area.width  # as a page's number is
            fill = min(1, fill) if text_kind == "numbers" else rng.uniform(0.25, 1)
            self._line(area._replace(top=top), style, text_kind, fill, align)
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
        rng, ruled = self._rng, self._page_kind != "receipt" and self._rng.random() < 0.5
        count = rng.randint(2, max(2, min(7, int(area.width / style.size / 5))))
        widths = [rng.uniform(1, 4), *(rng.uniform(0.7, 1.5) for _ in range(count - 1))]
        shares = np.cumsum([0, *widths])
        edges, pad = area.left + area.width * shares / shares[-1], style.size * rng.uniform(0.6, 1)
        text_kinds = [rng.choice([self._text_kind, "", "capitals"])]
        text_kinds += rng.choices(["numbers", "numbers", "receipt", "field", ""], k=count - 1)
        aligns = [0, *rng.choices([0, 0.5, 1, 1], k=count - 1)]
        leading = rng.uniform(1.3, 2.2) if ruled else self._leading
        tops, upright = self._rows(area, style, rng.randint(1, 10), leading), rng.random() < 0.6
        for top in tops[:-1]:
            for (left, right), text_kind, align in zip(
                pairwise(edges), text_kinds, aligns, strict=True
            ):
                cell = Area(left + pad, top + (leading - 1) * style.size / 2, right - pad, 0)
                fill = rng.uniform(0.6, 3.5) * style.size / max(1, cell.width)
                fill = min(1, fill) if text_kind == "numbers" else rng.uniform(0.3, 1)
                if rng.random() < 0.88 and cell.width > style.size:
                    self._line(cell, style, text_kind, fill, align)
        weight = style.size * rng.uniform(0.03, 0.1)
        for top in tops if ruled else ():
            self._sheet.rule(Area(area.left, top, area.right, top), weight)
        for x in edges if ruled and upright and tops[1:] else ():
            self._sheet.rule(Area(x, tops[0], x, tops[-1]), weight)
        return tops[-1]

    def _grid(self, area: Area, style: TextStyle) -> float:
        """Close rows of numbers, whose columns are as straight as their rows."""
        rng, leading = self._rng, self._rng.triangular(0.8, 1.3, 0.85)
        style = style._replace(widening=2 ** rng.uniform(-0.3, 0.9))
        digits = style.glyphs[self._stock.classes("0123456789")]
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
        for top in tops:
            self._line(area._replace(top=top), style, text_kind, rng.uniform(0.15, 1), align)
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
            self._line(box.inset(pad), style, self._text_kind, fill, align)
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
        rows = style.glyphs[self._stock.classes(rng.choice("---==**._~"))]
        if len(rows) and rows[0] >= 0 and rng.random() < (0.3 if self._justified else 0.7):
            step = max(1, style.advances(rows)[0]) * rng.choice([1, 1, 2])
            xs = np.arange(area.left, area.right, step)
            self._sheet.write(style, rows.repeat(len(xs)), xs, area.top + 0.7 * style.size, False)
        else:
            thickness = style.size * rng.random() ** 3 / 3 + 0.4
            self._sheet.rule(area._replace(top=middle, bottom=middle), thickness)
        return area.top + style.size
