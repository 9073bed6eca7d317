"""Writing single lines and cells of random text on a sheet."""

from random import Random

import numpy as np

from ocrzoo.pages.synthetic.sheet import Area, Sheet, TextStyle
from ocrzoo.pages.synthetic.text_source import TextSource


class Typesetter:
    """Each method writes at the top of an area, and gives the x at which its text ends."""

    def __init__(self, sheet: Sheet, texts: TextSource, rng: Random) -> None:
        self.sheet, self.texts, self.rng = sheet, texts, rng

    def line(
        self,
        area: Area,
        style: TextStyle,
        text_kind: str,
        fill: float = 1.0,
        align: float | None = 0.0,
    ) -> float:
        """Words in `fill` of the width. `align` is 0 for left and 1 for right; None justifies."""
        rng, room = self.rng, area.width * fill
        if room < style.size or not self._shows(area, style):
            return area.left + room
        enough = int(3.4 * room / style.size / style.widening) + 3
        rows = self.texts.glyphs(rng, style, text_kind, enough)
        advances, spaces = style.advances(rows), rows == style.font.rows.get(" ", -1)
        count = int(advances.cumsum().searchsorted(room))
        breaks = spaces[: count + 1].nonzero()[0]
        if len(breaks) and (align is not None or rng.random() < 0.9):
            count = breaks[-1] if align is not None or count - breaks[-1] < 6 else count
        while count and spaces[count - 1]:
            count -= 1
        if not count or spaces[0]:
            return area.left
        rows, advances, spaces = rows[:count], advances[:count], spaces[:count]
        if align is None:
            spare = (room - advances.sum()) / max(1, spaces.sum())
            advances = advances + spaces * min(spare, 1.1 * style.size)
        end = self._write(area, style, rows, advances, align or 0)
        if rng.random() < (0.01 if align is None else 0.05):
            under = area.top + 0.95 * style.size
            self.sheet.rule(Area(end - advances.sum(), under, end, under), style.size / 16)
        return end

    def cell(self, area: Area, style: TextStyle, length: float, align: float) -> float:
        """A number, a sign or a word. `length` is 0 for one character, and 1 for the longest."""
        if not self._shows(area, style):
            return area.left
        rows = self.texts.cell(self.rng, style, length)
        advances = style.advances(rows)
        count = int(advances.cumsum().searchsorted(area.width))
        return self._write(area, style, rows[:count], advances[:count], align)

    def text(self, area: Area, style: TextStyle, text: str, is_text: bool = True) -> float:
        """This very text, as far as the font has it. Leaders and ornaments are no text."""
        rows = style.glyphs[self.texts.classes(text)]
        rows = rows[rows >= 0]
        advances = style.advances(rows)
        count = int(advances.cumsum().searchsorted(area.width))
        return self._write(area, style, rows[:count], advances[:count], 0, is_text)

    def _shows(self, area: Area, style: TextStyle) -> bool:
        return self.sheet.shows(area._replace(bottom=area.top + 1.3 * style.size))

    def _write(
        self,
        area: Area,
        style: TextStyle,
        rows: np.ndarray,
        advances: np.ndarray,
        align: float,
        is_text: bool = True,
    ) -> float:
        if not style.font.boxes[rows, 3].any():
            return area.left
        left = area.left + align * (area.width - advances.sum())
        xs, baseline = left + advances.cumsum() - advances, area.top + 0.8 * style.size
        self.sheet.write(style, rows, xs, baseline, is_text)
        return float(left + advances.sum())
