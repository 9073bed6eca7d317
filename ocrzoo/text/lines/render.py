"""Rendering a line of text, cropping it as a page segmenter would, and degrading it."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.seeds import Stream, random_for
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.paths import frames_needed
from ocrzoo.text.images import Sample
from ocrzoo.text.lines.degrade import Degradation, scan, stamp
from ocrzoo.text.lines.fonts import EM, LIGATURES, LOOKALIKES, FontGlyphs, load_fonts
from ocrzoo.text.lines.text_sampler import TextSampler

_TRIES = 200
_TYPOGRAPHIC = re.compile("|".join([*LIGATURES, *LOOKALIKES]))
_JOINED = re.compile("|".join([*LIGATURES, "."]))


class Line(NamedTuple):
    """Glyphs in a row, with their origins; the baseline starts at zero."""

    pieces: list[str]  # the label of each glyph
    boxes: np.ndarray
    xs: np.ndarray
    ys: np.ndarray
    second: np.ndarray  # which glyphs are in the second font


class LineRenderer:
    """Draws random lines of text that look scanned.

    Args:
        font_paths: Font files or folders of them; by default the system's fonts.
        texts: Files of running text or lists of words; by default the system's dictionary.
        charset: The characters to use; by default those of the texts.
        all_drawn: Whether it is an error if no font has one of those characters.
    """

    def __init__(
        self,
        font_paths: Sequence[str],
        texts: Sequence[str],
        charset: Charset | None,
        all_drawn: bool = True,
    ) -> None:
        self.sampler = TextSampler(texts, charset)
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
        self._families: dict[str, list[FontGlyphs]] = {}
        for font in self.fonts:
            self._families.setdefault(font.family, []).append(font)

    def draw(self, rng: Random, aspect: float, most: float = np.inf) -> tuple[Image.Image, str]:
        """A line about `aspect` times as wide as high, which needs at most `most` CTC frames."""
        for _ in range(_TRIES):
            font = rng.choice(rng.choice(self._groups))
            fonts = font, rng.choice(self._families[font.family])
            words = self.sampler.line(rng, int(3.5 * aspect) + 2).split(" ")
            lacking = {c for c in set("".join(words)) for f in fonts if c not in f.rows}
            words = [word for word in words if word and lacking.isdisjoint(word)]
            # A line that lost most of its words would be stretched out of shape.
            if sum(map(len, words)) >= 2 * aspect:
                return self._render(rng, fonts, self._typeset(rng, fonts, words), aspect, most)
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

    def _typeset(self, rng: Random, fonts: tuple[FontGlyphs, FontGlyphs], words: list[str]) -> Line:
        ligatures, curly = rng.random() < 0.6, rng.random() < 0.8
        mixed = rng.choices([0.0, 0.3], [85, 15])[0]
        pieces: list[str] = []
        rows, second = [], []
        for word in words:
            other = rng.random() < mixed
            index, said, shown = fonts[other].rows, list(word), word
            if _TYPOGRAPHIC.search(word):
                said, shown = self._glyphs(rng, index, word, ligatures, curly)
            pieces += [*said, " "]
            rows += [*map(index.__getitem__, shown), 0]
            second += [other] * (len(said) + 1)
        glyph, other_font, gap = np.array(rows), np.array(second), np.array(pieces) == " "
        boxes, advances = np.zeros((len(rows), 5), np.int32), np.zeros(len(rows))
        for font, mine in zip(fonts, (~other_font & ~gap, other_font & ~gap), strict=True):
            boxes[mine], advances[mine] = font.boxes[glyph[mine]], font.advances[glyph[mine]]
        tracking = EM * rng.triangular(-0.045, 0.08, 0.0)
        space = max(0.2 * EM, fonts[0].advances[fonts[0].rows.get(" ", 0)])
        space = space * rng.triangular(0.85, 2.0, 1.0) + abs(tracking)
        advances[gap] = [space * (1 + 3 * max(0, 30 * rng.random() - 29)) for _ in words]
        advances += tracking
        jitter = np.frombuffer(rng.randbytes(len(rows)), np.int8) * (0.015 * EM / 128)
        xs = np.cumsum(advances) - advances + jitter
        rise = rng.gauss(0, 0.07 * EM) / max(xs[-1], 4 * EM)
        return Line(pieces, boxes, xs, xs * rise, other_font)

    def _glyphs(
        self, rng: Random, index: dict[str, int], word: str, ligatures: bool, curly: bool
    ) -> tuple[list[str], str]:
        """The label of each glyph of a word, and the characters that draw those glyphs."""
        said, glyphs = [], ""
        for at, piece in enumerate(_JOINED.findall(word) if ligatures else word):
            shown = LIGATURES.get(piece, piece)
            if piece == "-" and rng.random() < 0.2:
                shown = rng.choice(LOOKALIKES[piece])
            elif piece in ("'", '"') and curly:
                shown = LOOKALIKES[piece][at > 0]
            fancy = shown in index and shown not in self.charset.classes
            said += [piece] if fancy else list(piece)
            glyphs += shown if fancy else piece
        return said, glyphs

    def _render(
        self,
        rng: Random,
        fonts: tuple[FontGlyphs, FontGlyphs],
        line: Line,
        aspect: float,
        most: float,
    ) -> tuple[Image.Image, str]:
        loose = rng.choices([0.05, 0.18, 0.4], [50, 35, 15])[0]
        above, below, before, after = (EM * rng.uniform(-0.02, loose) + 1 for _ in range(4))
        _, left, top, width, height = line.boxes.T
        # The crop as it would be if the line ended at each glyph.
        tops = np.minimum.accumulate(np.minimum(line.ys + top, -0.45 * EM)) - above
        bottoms = np.maximum.accumulate(np.maximum(line.ys + top + height, 0)) + below
        start = line.xs[0] + left[0] - before
        rights = np.maximum.accumulate(line.xs + left + width) + after
        last = int(np.argmin(np.abs((rights - start) / (bottoms - tops) - aspect)))
        while last and (
            line.pieces[last] == " " or frames_needed("".join(line.pieces[: last + 1])) > most
        ):
            last -= 1
        size = round(bottoms[last] - tops[last]), max(2, round(rights[last] - start))
        page, xs, ys = np.zeros(size, np.uint8), line.xs - start, line.ys - tops[last]
        for other, font in enumerate(fonts):
            mine = np.flatnonzero(line.second[: last + 1] == other)
            stamp(page, font.ink, line.boxes[mine], xs[mine], ys[mine])
        _stray_marks(rng, page, fonts[0], line, xs, ys)
        scale = min(1.0, rng.uniform(0.45, 1.5))
        if scale < 1:
            smaller = max(1, round(size[1] * scale)), round(size[0] * scale)
            page = np.array(Image.fromarray(page).resize(smaller, Image.Resampling.BILINEAR))
        image = Image.fromarray(scan(page, Degradation.draw(rng, scale), rng))
        return image, "".join(line.pieces[: last + 1])


def _stray_marks(
    rng: Random, page: np.ndarray, font: FontGlyphs, line: Line, xs: np.ndarray, ys: np.ndarray
) -> None:
    """The lines above and below, as far as they reach into the crop; specks; an underline."""
    boxes = line.boxes[~line.second][::-1].copy()
    for side in (-1, 1):
        if rng.random() < 0.3:
            moved = xs[: len(boxes)] + rng.uniform(-EM, EM)
            stamp(page, font.ink, boxes, moved, ys + side * EM * rng.uniform(1.0, 1.25))
    if rng.random() < 0.2:
        for _ in range(rng.randint(1, 2 + page.shape[1] // (3 * EM))):
            y, x = rng.randrange(page.shape[0]), rng.randrange(page.shape[1])
            page[y : y + rng.randint(1, 3), x : x + rng.randint(1, 3)] = 255
    if rng.random() < 0.01:
        under = round(ys[0] + 0.12 * EM)
        page[under : under + 2] = 255
