"""Rendering a line of text, framed as a strip of a page or as a person would crop it."""

import re
from dataclasses import replace
from operator import itemgetter
from random import Random

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.imaging.geometry import LEAST_HEIGHT, Box
from ocrzoo.imaging.strips import ABOVE, BELOW, BESIDE
from ocrzoo.models import STRIDE
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.preprocess.prepare import WIDTH_STEP, Preprocess
from ocrzoo.text.synthetic.glyphs import EM, FontGlyphs, draw_words
from ocrzoo.text.synthetic.lines.degrade import stamp
from ocrzoo.text.synthetic.lines.marks import (
    add_boxes,
    add_neighbours,
    add_rules,
    add_specks,
    no_text,
)
from ocrzoo.text.synthetic.lines.media import Medium
from ocrzoo.text.synthetic.lines.typeset import Fonts, TypesetLine, typeset
from ocrzoo.text.synthetic.renderer import Renderer, Sources

_TRIES, _FONT_TRIES = 200, 8
# Widths of batches, over the height. Short lines teach as much for each pixel as long ones.
_ASPECTS = (1, 1.5, 2, 3, 4, 6, 6, 8, 8, 8, 10, 10, 10, 10, 16)
_TYPED_HEADINGS = 0.04  # of the lines in a typewriter's font
_SHORT = 3.2  # up to this aspect, a line is mostly the cell of a table
# Aspects, and the share of such lines that are cells. A ring that stands alone is mostly a zero.
_CELLS = (1.6, 2.0, _SHORT, 1.6 * _SHORT), (0.95, 0.75, 0.6, 0.0)
_UNKNOWN_RUN = re.compile(f"{UNKNOWN}( {UNKNOWN})+")


class LineRenderer(Renderer):
    """Draws random lines of text that look scanned, photographed, or cut from a screen."""

    widest = 16

    def __init__(self, sources: Sources, charset: Charset | None = None) -> None:
        super().__init__(sources, charset)
        self._other_scripts = draw_words(sources.fonts, self.sampler.other_scripts)
        # Most print is upright and of normal weight.
        self._groups = [
            [f for f in group for _ in range(1 + 5 * f.regular)] for group in self.groups
        ]
        fixed = ([font for font in group if font.monospaced] for group in self._groups)
        # A folder in which such fonts are an exception would give those few too much weight.
        pairs = zip(fixed, self._groups, strict=True)
        by_share = sorted(
            ((len(some) / len(group), some) for some, group in pairs), key=itemgetter(0)
        )
        self._monospaced = [some for share, some in by_share if share > by_share[-1][0] / 4]
        self._families: dict[str, list[FontGlyphs]] = {}
        for font in self.fonts:
            self._families.setdefault(font.family, []).append(font)

    def sample(self, rng: Random, short: bool = False) -> tuple[Image.Image, str]:
        """Of the lengths that pages have: most lines are long, and some are a word or two."""
        aspects = (0.6, 4) if short else (2, 12) if rng.random() < 0.2 else (12, 32)
        ink, label, medium = self._ink(rng, rng.uniform(*aspects), np.inf)
        return medium.image(rng, ink), label

    def batch_width(self, rng: Random, preprocess: Preprocess) -> int:
        return WIDTH_STEP * max(1, round(rng.choice(_ASPECTS) * preprocess.height / WIDTH_STEP))

    def to_train_on(
        self, rng: Random, preprocess: Preprocess, width: int
    ) -> tuple[np.ndarray, str]:
        aspect = width / preprocess.height / preprocess.stretch * rng.uniform(0.82, 1.22)
        # A model of strips also sees tight crops, as it gets them from code that only resizes.
        as_strip = "strip" in preprocess.prepare and rng.random() < 0.92
        image, label = self._anything(rng, aspect, width // STRIDE, as_strip)
        # Some keep their grey levels, for the same reason.
        steps = preprocess.prepare if rng.random() < 0.85 else ()
        return replace(preprocess, width=width, prepare=steps).resize(image), label

    def _anything(
        self, rng: Random, aspect: float, frames: float, as_strip: bool
    ) -> tuple[Image.Image, str]:
        """A line, or for a charset with `UNKNOWN` now and then what cannot be read.

        Other scripts, and text that is upside down, have that label. Mirrored text, which shows
        through from the reverse, and marks that are no text have an empty one.
        """
        is_long = aspect > _SHORT
        weights = [91, 4.5 * bool(self._other_scripts), 2 * is_long, 1.2 * is_long, 9 / aspect]
        kinds = "text", "other script", "upside down", "mirrored", "no text"
        kind = rng.choices(kinds, weights)[0] if UNKNOWN in self.charset.classes else "text"
        ink, label, medium = self._ink(rng, aspect, frames, as_strip, kind == "other script")
        is_lopsided = sum(map(str.isalpha, label)) >= 4  # a 6 that is turned is as good as a 9
        if kind == "upside down" and is_lopsided:
            ink, label = ink[::-1, ::-1].copy(), UNKNOWN
        elif kind == "mirrored" and is_lopsided:
            ink, label = ink[:, ::-1].copy(), ""
        elif kind == "no text" and not medium.pixels:
            ink, label = no_text(rng, ink.shape), ""
        return medium.image(rng, ink), label

    def _medium(self, rng: Random) -> Medium:
        return Medium.draw(rng)

    def _ink(
        self,
        rng: Random,
        aspect: float,
        frames: float,
        as_strip: bool = False,
        other_script: bool = False,
    ) -> tuple[np.ndarray, str, Medium]:
        """A line about `aspect` times as wide as high, whose label fits into so many `frames`."""
        for _ in range(_TRIES):
            medium = self._medium(rng)
            if other_script and (
                medium.pixels or medium.boxed
            ):  # its words come whole, in one size
                continue
            if medium.shape != "choice" and rng.random() < np.interp(aspect, *_CELLS):
                medium = medium._replace(shape="cell")
            font_aspect = aspect / medium.widening
            text = self.sampler.line(rng, int(4 * font_aspect) + 2, medium.shape)
            if medium.monospaced and " " in text and rng.random() < _TYPED_HEADINGS:
                text = self._typed_heading(rng, text)
            fonts = self._fonts(rng, medium, set(text) - {" "})
            words = [word for word in text.split() if all(map(fonts[0].rows.__contains__, word))]
            # A line that lost most of its words would be stretched out of shape.
            if sum(map(len, words)) < 2 * font_aspect:
                continue
            if other_script:
                fonts = fonts[0], rng.choice(rng.choice(self._other_scripts))
                share = rng.choice([1, 1, 1, 0.85, 0.3])
                words = [UNKNOWN if rng.random() < share else word for word in 3 * words]
                words[rng.randrange(2)] = UNKNOWN
            words = ["".join(words)] if medium.boxed and rng.random() < 0.85 else words
            line = typeset(rng, fonts, words, medium, self.charset)
            ink, label = _render(rng, fonts, line, medium, font_aspect, frames, as_strip)
            return ink, _UNKNOWN_RUN.sub(UNKNOWN, label), medium
        raise DataError("the fonts cannot draw the words of this text: give another `font`")

    def _typed_heading(self, rng: Random, text: str) -> str:
        """Typists put a space after each letter, and underline with a row of signs."""
        ornament = rng.choice(["-:", "-:", "=", "*", "-=", "x", "-o"]) * len(text)
        typed = rng.choices([" ".join(text.upper()), " ".join(text), ornament], [5, 2, 2])[0]
        return text if self.charset.lacks(typed) else typed

    def _fonts(self, rng: Random, medium: Medium, chars: set[str]) -> Fonts:
        """If one of a few tries finds it, a font that has all these characters."""
        groups = self._monospaced if medium.monospaced and self._monospaced else self._groups
        for _ in range(_FONT_TRIES):
            font = rng.choice(rng.choice(groups))
            if font.rows.keys() >= chars:
                break
        if medium.pixels:
            font = font.at_size(medium.pixels, medium.smooth, chars)
            return font, font
        return font, rng.choice(self._families[font.family])


def _render(
    rng: Random,
    fonts: Fonts,
    line: TypesetLine,
    medium: Medium,
    aspect: float,
    frames: float,
    strip: bool,
) -> tuple[np.ndarray, str]:
    """End the line where its frame has this aspect, and draw its ink."""
    em = fonts[0].em
    # The text rises or falls a little. Preparing a crop corrects only more than that.
    rise = rng.gauss(0, rng.choices([0.04, 0.14], [88, 12])[0]) * (not medium.pixels)
    line = line._replace(ys=line.ys + line.xs * rise / max(aspect, 3))
    _, left, top, width, height = line.boxes.T
    # The box of the ink, and its frame, as they would be if the line ended at each glyph.
    is_ink = height > 0
    tops = np.minimum.accumulate(np.where(is_ink, line.ys + top, em))
    bottoms = np.maximum.accumulate(np.where(is_ink, line.ys + top + height, -em))
    start, ends = line.xs[0] + left[0], np.maximum.accumulate(line.xs + left + width)
    uppers, lowers, before, after = (_strip if strip else _crop)(rng, em, line, tops, bottoms)
    if strip and medium.by_hand and rng.random() < 0.75:  # long loops leave the strip
        uppers = np.maximum(uppers, line.ys - em * rng.uniform(0.85, 1.2))
        lowers = np.minimum(lowers, line.ys + em * rng.uniform(0.3, 0.6))
    if medium.boxed and rng.random() < 0.5:  # the frame takes in the boxes
        more = em * rng.uniform(0.1, 0.6)
        uppers, lowers, before, after = uppers - more, lowers + more, before + more, after + more
    errors = np.abs((ends + after - start + before) / (lowers - uppers) / aspect - 1)
    # People crop whole words and whole amounts.
    ends_a_word = np.array([*line.pieces[1:], " "]) == " "
    last = int(np.argmin(errors - (0.3 if aspect < _SHORT else 0.12) * ends_a_word))
    while last and (
        line.pieces[last] == " " or frames_needed("".join(line.pieces[: last + 1])) > frames
    ):
        last -= 1
    if last > 5 and not (ends_a_word[last] or medium.boxed) and rng.random() < 0.5:
        _hyphenate(line, last, fonts)
        ends[last] = line.xs[last] + line.boxes[last, 1] + line.boxes[last, 3]
    x, y = round(start - before[last]), round(uppers[last])
    size = max(2, round(lowers[last]) - y), max(2, round(ends[last] + after[last]) - x)
    ink, line = np.zeros(size, np.uint8), line._replace(xs=line.xs - x, ys=line.ys - y)
    for other, font in enumerate(fonts):
        at = np.flatnonzero(line.in_second_font[: last + 1] == other)
        stamp(ink, font.ink, line.boxes[at], line.xs[at], line.ys[at], line.strengths[at])
    text = Box(*map(round, (start - x, tops[last] - y, ends[last] - x, bottoms[last] - y)))
    if medium.boxed:
        add_boxes(rng, ink, em, line, last + 1)
    elif rng.random() < (0.75 if strip else 0.5):
        add_neighbours(rng, ink, fonts[0], line, text, 1.3 if medium.by_hand else 1.0)
    add_rules(rng, ink, em, line, text, medium.shape in ("cell", "form"))
    if rng.random() < 0.2 and em == EM and medium.spacing > 0.3:
        add_specks(rng, ink, em, rng.randint(1, 2 + size[1] // (2 * em)))
    return ink, "".join(line.pieces[: last + 1])


def _hyphenate(line: TypesetLine, last: int, fonts: Fonts) -> None:
    """Put a hyphen in the place of a letter that follows a letter."""
    font = fonts[int(line.in_second_font[last])]
    if "-" in font.rows and "".join(line.pieces[last - 1 : last + 1]).isalpha():
        line.pieces[last], line.boxes[last] = "-", font.boxes[font.rows["-"]]


def _strip(
    rng: Random, em: int, line: TypesetLine, tops: np.ndarray, bottoms: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The upper and the lower edge of the frame, and its margins before and after the ink.

    The middle and the height are those of the ink's box, as in a crop, or those of a detector.
    """
    heights = np.maximum(bottoms - tops, LEAST_HEIGHT * em)
    if rng.random() < 0.25:
        heights = np.where(bottoms - tops > 0.4 * em, bottoms - tops, heights)
        middles = (tops + bottoms + (ABOVE - BELOW) * heights) / 2
    else:
        glyph_tops = line.boxes[:, 2].clip(-0.75 * em, -0.45 * em)
        usual = np.cumsum(glyph_tops) / np.arange(1, len(tops) + 1)
        middles = (line.ys[0] + line.ys + usual) / 2 + heights * rng.gauss(0, 0.04)
        heights = np.minimum(heights, em * rng.uniform(0.95, 1.3)) * 2 ** rng.gauss(-0.02, 0.15)
    before, after = (heights * max(0.05, rng.gauss(BESIDE, 0.17)) for _ in range(2))
    # A frame cuts off at most the tip of an accent or of a descender.
    uppers = np.minimum(middles - ABOVE * heights, tops + 0.1 * em)
    return uppers, np.maximum(middles + BELOW * heights, bottoms - 0.07 * em), before, after


def _crop(
    rng: Random, em: int, line: TypesetLine, tops: np.ndarray, bottoms: np.ndarray
) -> tuple[np.ndarray, ...]:
    """As `_strip`, for a frame close around the ink."""
    loose, each = rng.choices([0.05, 0.18, 0.4], [45, 43, 12])[0], np.full(len(tops), em)
    above, below = (em * (rng.uniform(-0.02, loose) + 0.025) for _ in range(2))
    before, after = (each * (rng.uniform(0, rng.choice([loose, 0.35])) + 0.01) for _ in range(2))
    return np.minimum(tops, -0.45 * em) - above, np.maximum(bottoms, 0) + below, before, after
