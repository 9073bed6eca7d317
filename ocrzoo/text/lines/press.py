"""Setting a line in type, cropping it as a page segmenter would, and scanning it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.text.charset import Charset
from ocrzoo.text.decode import frames_needed
from ocrzoo.text.lines.fonts import EM, LIGATURES, LOOKALIKES, Face, load_faces
from ocrzoo.text.lines.prose import Prose
from ocrzoo.text.lines.wear import Wear, scan, stamp

_TRIES = 200
_TYPOGRAPHIC = re.compile("|".join([*LIGATURES, *LOOKALIKES]))
_JOINED = re.compile("|".join([*LIGATURES, "."]))


class Line(NamedTuple):
    """Glyphs in a row, with their origins; the baseline starts at zero."""

    pieces: list[str]  # what each glyph says
    boxes: np.ndarray
    xs: np.ndarray
    ys: np.ndarray
    second: np.ndarray  # which glyphs are in the second font


class Press:
    def __init__(
        self,
        fonts: Sequence[str],
        texts: Sequence[str],
        charset: Charset | None,
        all_drawn: bool = True,
    ) -> None:
        """Without a `charset`, the texts give it. `all_drawn`: each character must be in a font."""
        self.prose = Prose(texts, charset)
        self.charset = self.prose.charset
        groups = load_faces(fonts, self.charset)
        self.faces = list({face.path: face for group in groups for face in group}.values())
        missing = set(self.charset.chars).difference(*(face.rows for face in self.faces))
        if missing and all_drawn:
            raise DataError(
                f"no font has {''.join(sorted(missing))[:20]!r}: add a --font, or give a --charset"
            )
        # Most print is upright and of normal weight.
        self._groups = [[f for f in group for _ in range(1 + 3 * f.regular)] for group in groups]
        self._families: dict[str, list[Face]] = {}
        for face in self.faces:
            self._families.setdefault(face.family, []).append(face)

    def draw(self, source: Random, aspect: float, most: float = np.inf) -> tuple[Image.Image, str]:
        """A line about `aspect` times as wide as high, which needs at most `most` CTC frames."""
        for _ in range(_TRIES):
            face = source.choice(source.choice(self._groups))
            faces = face, source.choice(self._families[face.family])
            words = self.prose.line(source, int(3.5 * aspect) + 2).split(" ")
            lacking = {c for c in set("".join(words)) for f in faces if c not in f.rows}
            words = [word for word in words if word and lacking.isdisjoint(word)]
            # A line that lost most of its words would be stretched out of shape.
            if sum(map(len, words)) >= 2 * aspect:
                return self._print(source, faces, self._set(source, faces, words), aspect, most)
        raise DataError("the fonts cannot draw the words of this text: give another --font")

    def lines(self, source: Random, count: int) -> Iterator[tuple[Image.Image, str]]:
        """Lines as pages have them: most of them long, some a word or two."""
        for _ in range(count):
            short = source.random() < 0.2
            yield self.draw(source, source.uniform(2, 12) if short else source.uniform(12, 32))

    def _set(self, source: Random, faces: tuple[Face, Face], words: list[str]) -> Line:
        ligatures, curly = source.random() < 0.6, source.random() < 0.8
        mixed = source.choices([0.0, 0.3], [85, 15])[0]
        pieces: list[str] = []
        rows, second = [], []
        for word in words:
            other = source.random() < mixed
            index, said, shown = faces[other].rows, list(word), word
            if _TYPOGRAPHIC.search(word):
                said, shown = self._glyphs(source, index, word, ligatures, curly)
            pieces += [*said, " "]
            rows += [*map(index.__getitem__, shown), 0]
            second += [other] * (len(said) + 1)
        glyph, other_font, gap = np.array(rows), np.array(second), np.array(pieces) == " "
        boxes, advances = np.zeros((len(rows), 5), np.int32), np.zeros(len(rows))
        for face, mine in zip(faces, (~other_font & ~gap, other_font & ~gap), strict=True):
            boxes[mine], advances[mine] = face.boxes[glyph[mine]], face.advances[glyph[mine]]
        tracking = EM * source.triangular(-0.045, 0.08, 0.0)
        space = max(0.2 * EM, faces[0].advances[faces[0].rows.get(" ", 0)])
        space = space * source.triangular(0.85, 2.0, 1.0) + abs(tracking)
        advances[gap] = [space * (1 + 3 * max(0, 30 * source.random() - 29)) for _ in words]
        advances += tracking
        jitter = np.frombuffer(source.randbytes(len(rows)), np.int8) * (0.015 * EM / 128)
        xs = np.cumsum(advances) - advances + jitter
        rise = source.gauss(0, 0.07 * EM) / max(xs[-1], 4 * EM)
        return Line(pieces, boxes, xs, xs * rise, other_font)

    def _glyphs(
        self, source: Random, index: dict[str, int], word: str, ligatures: bool, curly: bool
    ) -> tuple[list[str], str]:
        """What each glyph of a word says, and the characters that show them."""
        said, glyphs = [], ""
        for at, piece in enumerate(_JOINED.findall(word) if ligatures else word):
            shown = LIGATURES.get(piece, piece)
            if piece == "-" and source.random() < 0.2:
                shown = source.choice(LOOKALIKES[piece])
            elif piece in ("'", '"') and curly:
                shown = LOOKALIKES[piece][at > 0]
            fancy = shown in index and shown not in self.charset.classes
            said += [piece] if fancy else list(piece)
            glyphs += shown if fancy else piece
        return said, glyphs

    def _print(
        self, source: Random, faces: tuple[Face, Face], line: Line, aspect: float, most: float
    ) -> tuple[Image.Image, str]:
        loose = source.choices([0.05, 0.18, 0.4], [50, 35, 15])[0]
        above, below, before, after = (EM * source.uniform(-0.02, loose) + 1 for _ in range(4))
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
        for other, face in enumerate(faces):
            mine = np.flatnonzero(line.second[: last + 1] == other)
            stamp(page, face.ink, line.boxes[mine], xs[mine], ys[mine])
        _stray_marks(source, page, faces[0], line, xs, ys)
        scale = min(1.0, source.uniform(0.45, 1.5))
        if scale < 1:
            smaller = max(1, round(size[1] * scale)), round(size[0] * scale)
            page = np.array(Image.fromarray(page).resize(smaller, Image.Resampling.BILINEAR))
        image = Image.fromarray(scan(page, Wear.draw(source, scale), source))
        return image, "".join(line.pieces[: last + 1])


def _stray_marks(
    source: Random, page: np.ndarray, face: Face, line: Line, xs: np.ndarray, ys: np.ndarray
) -> None:
    """The lines above and below, as far as they reach into the crop; specks; an underline."""
    boxes = line.boxes[~line.second][::-1].copy()
    for side in (-1, 1):
        if source.random() < 0.3:
            moved = xs[: len(boxes)] + source.uniform(-EM, EM)
            stamp(page, face.ink, boxes, moved, ys + side * EM * source.uniform(1.0, 1.25))
    if source.random() < 0.2:
        for _ in range(source.randint(1, 2 + page.shape[1] // (3 * EM))):
            y, x = source.randrange(page.shape[0]), source.randrange(page.shape[1])
            page[y : y + source.randint(1, 3), x : x + source.randint(1, 3)] = 255
    if source.random() < 0.01:
        under = round(ys[0] + 0.12 * EM)
        page[under : under + 2] = 255
