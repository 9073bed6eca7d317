"""Rendering a line of text, and cropping it as a person or a page segmenter would."""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.seeds import Stream, random_for
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.preprocess.images import Sample
from ocrzoo.text.synthetic.lines.degrade import stamp
from ocrzoo.text.synthetic.lines.fonts import FontGlyphs, load_fonts
from ocrzoo.text.synthetic.lines.media import Medium
from ocrzoo.text.synthetic.lines.text_sampler import TextSampler
from ocrzoo.text.synthetic.lines.typeset import Fonts, Line, typeset

_TRIES = 200


class LineRenderer:
    """Draws random lines of text that look scanned, or cut from a screen.

    Args:
        font_paths: Font files or folders of them; by default the system's fonts.
        texts: Files of running text or lists of words; by default the system's dictionary.
        charset: The characters to use; by default those of the texts.
        all_drawn: Whether it is an error if no font has one of those characters.
        labels: The texts of real lines, which are drawn too.
    """

    def __init__(
        self,
        font_paths: Sequence[str],
        texts: Sequence[str],
        charset: Charset | None,
        all_drawn: bool = True,
        labels: Sequence[str] = (),
    ) -> None:
        self.sampler = TextSampler(texts, charset, labels)
        self.charset = self.sampler.charset
        groups = load_fonts(font_paths, self.charset)
        self.fonts = list({font.path: font for group in groups for font in group}.values())
        missing = set(self.charset.chars).difference(*(font.rows for font in self.fonts))
        if missing and all_drawn:
            raise DataError(
                f"no font has {''.join(sorted(missing))[:20]!r}: add a --font, or give a --charset"
            )
        # Most print is upright and of normal weight.
        self._groups = [[f for f in group for _ in range(1 + 3 * f.regular)] for group in groups]
        fixed = ([font for font in group if font.monospaced] for group in self._groups)
        self._monospaced = list(filter(None, fixed))
        self._families: dict[str, list[FontGlyphs]] = {}
        for font in self.fonts:
            self._families.setdefault(font.family, []).append(font)

    def draw(self, rng: Random, aspect: float, frames: float = np.inf) -> tuple[Image.Image, str]:
        """A line about `aspect` times as wide as high, whose label fits into so many `frames`."""
        for _ in range(_TRIES):
            medium = Medium.draw(rng)
            fonts, font_aspect = self._fonts(rng, medium), aspect / medium.widening
            words = self.sampler.line(rng, int(3.5 * font_aspect) + 2, medium.shape).split(" ")
            lacking = {c for c in set("".join(words)) for f in fonts if c not in f.rows}
            words = [word for word in words if word and lacking.isdisjoint(word)]
            # A line that lost most of its words would be stretched out of shape.
            if sum(map(len, words)) >= 2 * font_aspect:
                line = typeset(rng, fonts, words, medium, self.charset)
                return _render(rng, fonts, line, medium, font_aspect, frames)
        raise DataError("the fonts cannot draw the words of this text: give another --font")

    def lines(self, rng: Random, count: int) -> Iterator[tuple[Image.Image, str]]:
        """Lines with the lengths that pages have: most are long, and some are a word or two."""
        for _ in range(count):
            short = rng.random() < 0.2
            yield self.draw(rng, rng.uniform(2, 12) if short else rng.uniform(12, 32))

    def test_samples(self, seed: int, count: int) -> Iterator[Sample]:
        """Test lines. They come from a random stream that training and validation do not use."""
        drawn = self.lines(random_for(seed, Stream.TEST), count)
        return (Sample(f"line {number}", *pair) for number, pair in enumerate(drawn))

    def _fonts(self, rng: Random, medium: Medium) -> Fonts:
        groups = self._monospaced if medium.monospaced and self._monospaced else self._groups
        font = rng.choice(rng.choice(groups))
        if medium.pixels:
            font = font.at_size(medium.pixels, medium.smooth)
            return font, font
        return font, rng.choice(self._families[font.family])


def _render(
    rng: Random, fonts: Fonts, line: Line, medium: Medium, aspect: float, frames: float
) -> tuple[Image.Image, str]:
    """Crop the line where it has this aspect, and draw it."""
    em, loose = fonts[0].em, rng.choices([0.05, 0.18, 0.4], [45, 43, 12])[0]
    above, below = (em * (rng.uniform(-0.02, loose) + 0.025) for _ in range(2))
    before, after = (em * (rng.uniform(-0.02, rng.choice([loose, 0.35])) + 0.025) for _ in range(2))
    # The text rises or falls a little. Preparing a crop corrects only more than that.
    rise = rng.gauss(0, rng.choices([0.05, 0.17], [85, 15])[0]) * (not medium.pixels)
    line = line._replace(ys=line.ys + line.xs * rise / max(aspect, 3))
    _, left, top, width, height = line.boxes.T
    # The crop as it would be if the line ended at each glyph.
    tops = np.minimum.accumulate(np.minimum(line.ys + top, -0.45 * em)) - above
    bottoms = np.maximum.accumulate(np.maximum(line.ys + top + height, 0)) + below
    start = line.xs[0] + left[0] - before
    rights = np.maximum.accumulate(line.xs + left + width) + after
    aspect_error = np.abs((rights - start) / (bottoms - tops) / aspect - 1)
    # People crop whole words and whole amounts.
    last = int(np.argmin(aspect_error - 0.15 * (np.array([*line.pieces[1:], " "]) == " ")))
    while last and (
        line.pieces[last] == " " or frames_needed("".join(line.pieces[: last + 1])) > frames
    ):
        last -= 1
    size = round(bottoms[last]) - round(tops[last]), max(2, round(rights[last] - start))
    page = np.zeros(size, np.uint8)
    line = line._replace(xs=line.xs - round(start), ys=line.ys - round(tops[last]))
    for other, font in enumerate(fonts):
        at = np.flatnonzero(line.in_second_font[: last + 1] == other)
        stamp(page, font.ink, line.boxes[at], line.xs[at], line.ys[at], line.strengths[at])
    _stray_marks(rng, page, fonts[0], line, medium)
    return medium.image(rng, page), "".join(line.pieces[: last + 1])


def _stray_marks(
    rng: Random, page: np.ndarray, font: FontGlyphs, line: Line, medium: Medium
) -> None:
    """The lines above and below, as far as they reach into the crop; specks; an underline."""
    boxes, em = line.boxes[~line.in_second_font][::-1].copy(), font.em
    for side in (-1, 1):
        if rng.random() < 0.3 * medium.spacing:
            xs, ys = line.xs + rng.uniform(-em, em), line.ys + side * em * rng.uniform(1.0, 1.25)
            stamp(page, font.ink, boxes, xs, ys, line.strengths)
    if rng.random() < 0.2 and not medium.pixels and medium.spacing > 0.3:
        for _ in range(rng.randint(1, 2 + page.shape[1] // (3 * em))):
            y, x = rng.randrange(page.shape[0]), rng.randrange(page.shape[1])
            page[y : y + rng.randint(1, 3), x : x + rng.randint(1, 3)] = 255
    # Links are underlined, and forms have rules. Either would hide an underscore.
    if rng.random() < 0.04 and "_" not in line.pieces:
        under = round(line.ys[0] + rng.uniform(0.08, 0.2) * em)
        row = rng.choice([under, under, 0, len(page) - max(1, em // 20)])
        page[row : row + max(1, em // 20)] = 255
