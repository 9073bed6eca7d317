"""Comparing a PDF's own characters with what was read from its picture.

A font's map to Unicode is right or wrong for each glyph, wherever that stands. So the readings of a
page vote on its glyphs, and a word keeps the PDF's spelling unless one of its glyphs has lost.
"""

import functools
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
from rapidfuzz.distance import Levenshtein

from ocrzoo.imaging.geometry import Box, LineShape, axes
from ocrzoo.pages.input.pdf.characters import Character
from ocrzoo.pages.input.pdf.own_text import PdfText
from ocrzoo.pages.input.pdf.words import PdfWord
from ocrzoo.pages.page import Word
from ocrzoo.pages.recognition.lines import ReadLine
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.decoding.alphabets import in_latin_shape

Glyph = tuple[int, str]  # a font, and what it says that one of its glyphs stands for

_SIGHTINGS = 2  # so often a glyph is read, before further lines go unread for its sake
_SURE_WORD, _SURE_ALONE = 0.9, 0.999  # the likelihood of a reading that outvotes a glyph
_ALL_OF_IT = 0.97  # of a line, that must lie on the PDF's words for it to hold nothing else
_LEGIBLE = 14  # pixels of an em
_OTHER_SIZE = 2.2  # text that is so much larger or smaller is not the same, as a watermark is not
_CELL = 4  # pixels
_ALIKE = ("l1i|!/\u0131", "o0°", "x\xd7", "uμ", "([{", ")]}")
_SMALL_SIGNS = ("Po", "Pd", "Pi", "Pf", "Pc", "Sk")  # Unicode's categories
_FIRST_ALIKE = {char: group[0] for group in _ALIKE for char in group}


class Coverage:
    """Where some words lie on a page, and some boxes that may hold text of any size."""

    def __init__(self, words: Iterable[Word], boxes: Iterable[Box], size: tuple[int, int]) -> None:
        self._heights = np.full((size[1] // _CELL + 1, size[0] // _CELL + 1), np.nan, np.float32)
        areas = [(word.box, word.shape.height) for word in words] + [(box, 0.0) for box in boxes]
        self._is_empty = not areas
        for box, height in sorted(areas, key=lambda area: -area[1]):
            left, top, right, bottom = (edge // _CELL for edge in box.grown(height / 3, 0, size))
            self._heights[top : bottom + 1, left : right + 1] = height

    def share(self, shape: LineShape) -> float:
        """The part of a line or a word that lies on it."""
        if self._is_empty:
            return 0.0
        count, places = 3 + int(2 * shape.length / shape.height), np.arange(len(shape.points))
        steps = np.arange(count) * (places[-1] / (count - 1))
        xs, ys = (np.interp(steps, places, axis).astype(int) for axis in shape.points.T / _CELL)
        heights = self._heights.take(ys * self._heights.shape[1] + xs, mode="clip")
        return np.count_nonzero(heights < _OTHER_SIZE * shape.height) / count


class Spelling:
    """The votes on the glyphs of one page. `charset` is what the recogniser can read.

    Attributes:
        wrong: The words with a glyph that stands for no character, or surely for another.
        covered: Where the other words and the filled fields lie.
    """

    def __init__(self, own: PdfText, charset: Charset, size: tuple[int, int]) -> None:
        self.own, self._size = own, size
        self._characters = [one for run in own.runs for word in run for one in word.characters]
        self._known = set(map(_shape, charset.chars)) - {UNKNOWN}
        self._scripts = set(map(_script, filter(str.isalpha, self._known)))
        self._seen, self._agreed, self._outvoted = (Counter[Glyph]() for _ in range(3))
        self._misread: set[Character] = set()
        places = [(c.start, c.stop, c.baseline, c.owner.size, *c.along) for c in self._characters]
        start, stop, baseline, self._sizes, cos, sin = np.reshape(places, (-1, 6)).T
        x, y = (start + stop) / 2, baseline - self._sizes / 4
        self._middles = np.column_stack([x * cos - y * sin, x * sin + y * cos])
        self._directions = np.column_stack([cos, sin])
        self._lost: set[Glyph] = set()
        self._judge()

    def spells(self, line: LineShape) -> bool:
        """Whether any of the characters lie on a line, whichever way up it is."""
        return bool(self._characters and (self._on(line) or self._on(line.reversed())))

    def needs(self, line: LineShape) -> bool:
        """Whether a line has other text, or glyphs that the lines asked about before hardly had."""
        if self.covered.share(line) < _ALL_OF_IT:
            return True
        glyphs = [_glyph(one) for one in self._on(line) if one.text.isalnum()]
        is_new = any(self._seen[glyph] < _SIGHTINGS for glyph in glyphs)
        self._seen.update(glyphs if is_new else ())
        return is_new

    def vote(self, lines: Iterable[ReadLine]) -> None:
        for line in lines if self._characters else ():
            self._compare(line)
        lost = {glyph for glyph, votes in self._outvoted.items() if votes > self._agreed[glyph]}
        if lost != self._lost:
            self._lost = lost
            self._judge()

    def is_in_doubt(self, word: PdfWord) -> bool:
        """Whether most of it reads differently, in glyphs that no other reading has confirmed."""
        misread = (one for one in word.characters if one in self._misread)
        count = sum(not self._agreed[_glyph(one)] for one in misread)
        return count >= max(2, len(word.characters) / 2)

    def _judge(self) -> None:
        def is_wrong(word: PdfWord) -> bool:
            is_outvoted = self._lost and not self._lost.isdisjoint(map(_glyph, word.characters))
            return (
                bool(is_outvoted) or UNKNOWN in word.word.text or not word.word.text.isprintable()
            )

        words = [word for run in self.own.runs for word in run]
        self.wrong = set(filter(is_wrong, words))
        right = [one.word for one in words if one not in self.wrong]
        self.covered = Coverage(right, [box for box, _ in self.own.fields], self._size)

    def _compare(self, line: ReadLine) -> None:
        own = [(one, _shape(char)) for one in self._on(line.shape) for char in _letters(one.text)]
        text = line.alignment.text
        read = [
            (_shape(text[at]), likelihood, start)
            for start, stop, likelihood in line.alignment.words()
            for at in range(start, stop)
        ]
        edits = Levenshtein.opcodes([char for _, char in own], [char for char, *_ in read])
        pairs = [
            (*own[edit.src_start + at], *read[edit.dest_start + at])
            for edit in edits
            if edit.tag in ("equal", "replace")
            for at in range(edit.src_end - edit.src_start)
        ]
        differences = Counter(word for _, char, other, _, word in pairs if char != other)
        for character, char, other, likelihood, word in pairs:
            if char == other:
                self._agreed[_glyph(character)] += 1
            elif character.owner.size >= _LEGIBLE and (char.isalnum() or other.isalnum()):
                is_known = char in self._known
                self._misread.update([character] * (is_known or _script(char) in self._scripts))
                # The recogniser takes a sign that it lacks for the most similar one that it has.
                least = (
                    _SURE_WORD if differences[word] > 2 else _SURE_ALONE if is_known else math.inf
                )
                self._outvoted[_glyph(character)] += other != UNKNOWN and likelihood >= least

    def _on(self, line: LineShape) -> list[Character]:
        """The characters of about this line's size and direction that lie on it, in its order."""
        along, down = axes(line.angle)
        own_xs, own_ys = line.points @ along, line.points @ down
        offsets = np.abs(self._middles @ down - own_ys[0])
        near = np.flatnonzero(offsets < np.ptp(own_ys) + line.height / 2)
        xs, ys = self._middles[near] @ along, self._middles[near] @ down
        is_on = np.abs(ys - np.interp(xs, own_xs, own_ys)) < line.height / 2
        is_on &= (xs > own_xs[0] - line.height / 2) & (xs < own_xs[-1] + line.height / 2)
        is_on &= self._directions[near] @ along > 0.9
        is_on &= self._sizes[near] < _OTHER_SIZE * line.height
        return [
            self._characters[at] for at in near[is_on][xs[is_on].argsort(kind="stable")].tolist()
        ]


def _glyph(character: Character) -> Glyph:
    return character.owner.font, character.text


@functools.lru_cache(4096)
def _script(char: str) -> str:
    return unicodedata.name(char, "").partition(" ")[0]


@functools.lru_cache(4096)
def _letters(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


@functools.lru_cache(4096)
def _shape(char: str) -> str:
    """The same for characters that differ only in accents or case, or that look alike."""
    plain = in_latin_shape((_letters(char) or char)[0]).lower()[0]
    return _FIRST_ALIKE.get(plain, "." if unicodedata.category(plain) in _SMALL_SIGNS else plain)
