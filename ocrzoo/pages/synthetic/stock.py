"""The fonts and the text that generated pages are made of."""

import re
from collections.abc import Sequence
from random import Random

import numpy as np

from ocrzoo.pages.synthetic.sheet import TextStyle
from ocrzoo.text.synthetic.lines.fonts import load_fonts
from ocrzoo.text.synthetic.lines.text_sampler import TextSampler

_LENGTH = 30_000  # characters of each kind of text: a detector does not learn their words


class Stock:
    """`font_paths` and `texts` are as for `LineRenderer`."""

    def __init__(self, font_paths: Sequence[str], texts: Sequence[str]) -> None:
        sampler, rng = TextSampler(texts, None), Random(0)
        charset = sampler.charset
        groups = load_fonts(font_paths, charset)
        self.files = [*sorted({font.path for group in groups for font in group}), *sampler.files]
        self._classes = charset.classes
        self._groups = [
            [
                TextStyle(font, np.array([font.rows.get(char, -1) for char in charset.chars]), 0)
                for font in group
                for _ in range(1 + 2 * font.regular)
            ]
            for group in groups
        ]
        monospaced = ([one for one in group if one.font.monospaced] for group in self._groups)
        self._monospaced = list(filter(None, monospaced)) or self._groups
        drawn = {
            kind: " ".join(sampler.line(rng, 300, kind).strip() for _ in range(_LENGTH // 300))
            for kind in ("", "field", "receipt")
        }
        numbers = (f"{10 ** rng.uniform(0, 3.2):.{rng.choice([0, 0, 2])}f}" for _ in range(5000))
        drawn |= {"capitals": drawn[""].upper(), "numbers": " ".join(numbers)}
        # French print, typists and tills leave a space before punctuation.
        drawn[""] = re.sub(r"(?<=[aelnt])([.,;:!?] )", r" \1", drawn[""])
        self._texts = {kind: self.classes(text) for kind, text in drawn.items()}

    def classes(self, text: str) -> np.ndarray:
        return np.array([self._classes[char] for char in text if char in self._classes], int)

    def text_style(self, rng: Random, size: float, monospaced: bool = False) -> TextStyle:
        groups = self._monospaced if monospaced else self._groups
        return rng.choice(rng.choice(groups))._replace(size=size)

    def glyphs(self, rng: Random, style: TextStyle, kind: str, count: int) -> np.ndarray:
        """Rows of the font for up to `count` characters, from the start of a word."""
        text = self._texts[kind] if len(self._texts[kind]) > _LENGTH / 2 else self._texts[""]
        start = rng.randrange(max(1, len(text) - count - 20))
        spaces = text[start : start + 20] == self._classes.get(" ", -1)
        rows = style.glyphs[text[start + spaces.argmax() + 1 :][:count]]
        return rows[rows >= 0]
