"""The fonts, the text and the textures that generated pages are made of."""

import re
from collections.abc import Sequence
from random import Random

import numpy as np

from ocrzoo.pages.synthetic.sheet import TextStyle
from ocrzoo.text.synthetic.glyphs import FontGlyphs, draw_words, load_fonts
from ocrzoo.text.synthetic.photos.textures import Textures
from ocrzoo.text.synthetic.text_sampler import TextSampler

_LENGTH = 60_000  # characters of each kind of text: a detector does not learn their words
_CELLS = 6000
_OTHER_SCRIPTS = 0.08  # the share of styles, if there are such texts


class TextSource:
    """The arguments are as in `Sources`."""

    def __init__(
        self, font_paths: Sequence[str], texts: Sequence[str], textures: Sequence[str] = ()
    ) -> None:
        sampler, rng = TextSampler(texts, None, learns_unknown=True), Random(0)
        charset = sampler.charset
        groups = load_fonts(font_paths, charset)
        self.files = [*sorted({font.path for group in groups for font in group}), *sampler.files]
        self._classes, self.textures = charset.classes, Textures(textures, channels=1)
        self.files += self.textures.files

        def style(font: FontGlyphs) -> TextStyle:
            return TextStyle(font, np.array([font.rows.get(c, -1) for c in charset.chars]), 0)

        self._groups = [
            [one for font in group for one in [style(font)] * (1 + 3 * font.regular)]
            for group in groups
        ]
        monospaced = ([one for one in group if one.font.monospaced] for group in self._groups)
        self._monospaced = list(filter(None, monospaced)) or self._groups
        self._other_scripts = [
            [style(font)._replace(whole_words=True) for font in group]
            for group in draw_words(font_paths, sampler.other_scripts)
        ]
        drawn = {
            kind: " ".join(sampler.line(rng, 200, kind).strip() for _ in range(_LENGTH // 200))
            for kind in ("", "field", "receipt", "form")
        }
        drawn["capitals"] = drawn[""].upper()
        # French print, typists and tills leave a space before punctuation.
        drawn[""] = re.sub(r"(?<=[aelnt])([.,;:!?] )", r" \1", drawn[""])
        self._texts = {kind: self.classes(text) for kind, text in drawn.items()}
        cells = (sampler.line(rng, 0, "cell").strip() for _ in range(_CELLS))
        self._cells = sorted(map(self.classes, cells), key=len)

    def classes(self, text: str) -> np.ndarray:
        return np.array([self._classes[char] for char in text if char in self._classes], int)

    def text_style(self, rng: Random, size: float, monospaced: bool = False) -> TextStyle:
        if self._other_scripts and rng.random() < _OTHER_SCRIPTS:
            return rng.choice(rng.choice(self._other_scripts))._replace(size=size)
        groups = self._monospaced if monospaced else self._groups
        return rng.choice(rng.choice(groups))._replace(size=size)

    def glyphs(self, rng: Random, style: TextStyle, kind: str, count: int) -> np.ndarray:
        """Rows of the font for up to `count` characters, from the start of a word."""
        if style.whole_words:
            return np.array(rng.choices(range(len(style.font.boxes)), k=count // 3 + 1))
        text = self._texts[kind] if len(self._texts[kind]) > _LENGTH / 2 else self._texts[""]
        for _ in range(3):  # many fonts have no Greek or Cyrillic
            start = rng.randrange(max(1, len(text) - count - 20))
            spaces = text[start : start + 20] == self._classes.get(" ", -1)
            rows = style.glyphs[text[start + spaces.argmax() + 1 :][:count]]
            if np.count_nonzero(rows < 0) < len(rows) / 5:
                break
        return rows[rows >= 0]

    def cell(self, rng: Random, style: TextStyle, length: float) -> np.ndarray:
        """Rows of the font for a number, a sign or a word. `length` is from 0 to 1."""
        if style.whole_words:
            return self.glyphs(rng, style, "", 1)
        place = min(max(length + rng.uniform(-0.15, 0.15), rng.uniform(0, 0.2)), 0.99)
        rows = style.glyphs[self._cells[int(place * _CELLS)]]
        return rows[rows >= 0]
