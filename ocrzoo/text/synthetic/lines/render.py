"""Rendering a line of text, framed as a strip of a page or as a person would crop it."""

import re
from collections.abc import Iterator, Sequence
from operator import itemgetter
from random import Random

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.imaging.geometry import LEAST_HEIGHT, Box
from ocrzoo.imaging.strips import ABOVE, BELOW, BESIDE
from ocrzoo.seeds import Stream, random_for
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.preprocess.prepare import Sample
from ocrzoo.text.synthetic.lines.degrade import stamp
from ocrzoo.text.synthetic.lines.fonts import EM, FontGlyphs, draw_words, load_fonts
from ocrzoo.text.synthetic.lines.marks import add_neighbours, add_rules, add_specks, no_text
from ocrzoo.text.synthetic.lines.media import Medium
from ocrzoo.text.synthetic.lines.text_sampler import TextSampler
from ocrzoo.text.synthetic.lines.typeset import Fonts, TypesetLine, typeset

_TRIES, _FONT_TRIES = 200, 8
_TYPED_HEADINGS = 0.04  # of the lines in a typewriter's font
_SHORT = 3.2  # up to this aspect, a line is mostly the cell of a table
# Aspects, and the share of such lines that are cells. A ring that stands alone is mostly a zero.
_CELLS = (1.6, 2.0, _SHORT, 1.6 * _SHORT), (0.95, 0.75, 0.6, 0.0)
_UNKNOWN_RUN = re.compile(f"{UNKNOWN}( {UNKNOWN})+")


class LineRenderer:
    """Draws random lines of text that look scanned, or cut from a screen.

    Args:
        font_paths: Font files or folders of them; by default the system's fonts.
        texts: Files of running text or lists of words; by default the system's dictionary.
        charset: The characters to use; by default those of the texts.
        all_drawn: Whether it is an error if no font has one of those characters.
        labels: The texts of real lines, which are drawn too.
        strips: The share of lines that are framed as strips. The others fill their images.
    """

    def __init__(
        self,
        font_paths: Sequence[str],
        texts: Sequence[str],
        charset: Charset | None,
        all_drawn: bool = True,
        labels: Sequence[str] = (),
        strips: float = 0.0,
    ) -> None:
        self.sampler, self._strips = TextSampler(texts, charset, labels), strips
        self.charset = self.sampler.charset
        groups = load_fonts(font_paths, self.charset)
        self.fonts = list({font.path: font for group in groups for font in group}.values())
        missing = set(self.charset.chars).difference(UNKNOWN, *(font.rows for font in self.fonts))
        if missing and all_drawn:
            raise DataError(
                f"no font has {''.join(sorted(missing))[:20]!r}: add a `font`, or give a `charset`"
            )
        self._other_scripts = draw_words(font_paths, self.sampler.other_scripts)
        # Most print is upright and of normal weight.
        self._groups = [[f for f in group for _ in range(1 + 5 * f.regular)] for group in groups]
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

    def draw(self, rng: Random, aspect: float, frames: float = np.inf) -> tuple[Image.Image, str]:
        """A line about `aspect` times as wide as high, whose label fits into so many `frames`."""
        ink, label, medium = self._ink(rng, aspect, frames)
        return medium.image(rng, ink), label

    def draw_anything(self, rng: Random, aspect: float, frames: float) -> tuple[Image.Image, str]:
        """As `draw`. For a charset with `UNKNOWN`, it is now and then what cannot be read.

        Other scripts, and text that is upside down, have that label. Mirrored text, which shows
        through from the reverse, and marks that are no text have an empty one.
        """
        is_long = aspect > _SHORT
        weights = [91, 4.5 * bool(self._other_scripts), 2 * is_long, 1.2 * is_long, 9 / aspect]
        kinds = "text", "other script", "upside down", "mirrored", "no text"
        kind = rng.choices(kinds, weights)[0] if UNKNOWN in self.charset.classes else "text"
        ink, label, medium = self._ink(rng, aspect, frames, kind == "other script")
        is_lopsided = sum(map(str.isalpha, label)) >= 4  # a 6 that is turned is as good as a 9
        if kind == "upside down" and is_lopsided:
            ink, label = ink[::-1, ::-1].copy(), UNKNOWN
        elif kind == "mirrored" and is_lopsided:
            ink, label = ink[:, ::-1].copy(), ""
        elif kind == "no text" and not medium.pixels:
            ink, label = no_text(rng, ink.shape), ""
        return medium.image(rng, ink), label

    def lines(self, rng: Random, count: int) -> Iterator[tuple[Image.Image, str]]:
        """Lines with the lengths that pages have: most are long, and some are a word or two."""
        for _ in range(count):
            short = rng.random() < 0.2
            yield self.draw(rng, rng.uniform(2, 12) if short else rng.uniform(12, 32))

    def test_samples(self, seed: int, count: int) -> Iterator[Sample]:
        """Test lines. They come from a random stream that training and validation do not use."""
        drawn = self.lines(random_for(seed, Stream.TEST), count)
        return (Sample(f"line {number}", *pair) for number, pair in enumerate(drawn))

    def _ink(
        self, rng: Random, aspect: float, frames: float, other_script: bool = False
    ) -> tuple[np.ndarray, str, Medium]:
        for _ in range(_TRIES):
            medium = Medium.draw(rng)
            if other_script and medium.pixels:  # its words come in one size
                continue
            if rng.random() < np.interp(aspect, *_CELLS):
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
            line = typeset(rng, fonts, words, medium, self.charset)
            as_strip = rng.random() < self._strips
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
    errors = np.abs((ends + after - start + before) / (lowers - uppers) / aspect - 1)
    # People crop whole words and whole amounts.
    ends_a_word = np.array([*line.pieces[1:], " "]) == " "
    last = int(np.argmin(errors - (0.3 if aspect < _SHORT else 0.12) * ends_a_word))
    while last and (
        line.pieces[last] == " " or frames_needed("".join(line.pieces[: last + 1])) > frames
    ):
        last -= 1
    if last > 5 and not ends_a_word[last] and rng.random() < 0.5:
        _hyphenate(line, last, fonts)
        ends[last] = line.xs[last] + line.boxes[last, 1] + line.boxes[last, 3]
    x, y = round(start - before[last]), round(uppers[last])
    size = max(2, round(lowers[last]) - y), max(2, round(ends[last] + after[last]) - x)
    ink, line = np.zeros(size, np.uint8), line._replace(xs=line.xs - x, ys=line.ys - y)
    for other, font in enumerate(fonts):
        at = np.flatnonzero(line.in_second_font[: last + 1] == other)
        stamp(ink, font.ink, line.boxes[at], line.xs[at], line.ys[at], line.strengths[at])
    text = Box(*map(round, (start - x, tops[last] - y, ends[last] - x, bottoms[last] - y)))
    if rng.random() < (0.75 if strip else 0.5):
        add_neighbours(rng, ink, fonts[0], line, text)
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
        heights = np.minimum(heights, em * rng.uniform(0.95, 1.3)) * 2 ** rng.gauss(0.02, 0.12)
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
