"""Comparing a PDF's own characters with what was read from its picture.

A font's map to Unicode is right or wrong for each glyph, wherever that stands. So the readings of a
page vote on its glyphs, and a word keeps the PDF's spelling unless one of its glyphs has lost.
"""

import functools
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from rapidfuzz.distance import Levenshtein

from ocrzoo.imaging.geometry import Box, LineShape, axes
from ocrzoo.pages.input.pdf.characters import Character
from ocrzoo.pages.input.pdf.own_text import PdfText
from ocrzoo.pages.input.pdf.words import PdfWord
from ocrzoo.pages.page import Word
from ocrzoo.pages.recognition.lines import ReadLine
from ocrzoo.pages.recognition.marks import Spans, marks_on
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.decoding.alphabets import in_latin_shape

# A font, what it says that one of its glyphs stands for, and the size of that glyph's ink.
Glyph = tuple[int, str, int, int]

_PHRASE = 12  # characters: a run is read in parts of at least so many
_INSET = 0.3  # line heights, which keep the neighbouring words out of such a part's strip
_SURE_WORD, _SURE_ALONE = 0.9, 0.97  # the likelihood of a reading that outvotes a glyph
_LIKELY = 0.5  # in a font that has other wrong glyphs
_POSSIBLE = 0.25  # where a mark shows that a character is missing; a minus may be any dash
_LEGIBLE = 14  # pixels of an em
_OTHER_SIZE = 2.2  # text that is so much larger or smaller is not the same, as a watermark is not
_TELLING = 8  # characters, of a line that is taken for another script
_CELL = 4  # pixels
_UNITS = 333  # of an em, in which the ink of glyphs is compared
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
        self._glyphs = {one: _glyph(one) for one in self._characters}
        self._claims = Counter(glyph[:2] for glyph in set(self._glyphs.values()))
        self._known = set(map(_shape, charset.chars)) - {UNKNOWN}
        self._scripts = set(map(_script, filter(str.isalpha, self._known)))
        self._seen, self._agreed = Counter[Glyph](), Counter[Glyph]()
        self._outvoted, self._unlike = Counter[Glyph](), Counter[Glyph]()  # surely, and probably
        self._misread, self._incomplete = set[Character](), set[Character]()
        bare = np.asarray(own.background)
        self._marks = [marks_on(_place_of(run), bare) for run in own.runs]
        self._run_of = {c: n for n, run in enumerate(own.runs) for w in run for c in w.characters}
        places = [(c.start, c.stop, c.baseline, c.owner.size, *c.along) for c in self._characters]
        start, stop, baseline, self._sizes, cos, sin = np.reshape(places, (-1, 6)).T
        x, y = (start + stop) / 2, baseline - self._sizes / 4
        self._middles = np.column_stack([x * cos - y * sin, x * sin + y * cos])
        self._directions = np.column_stack([cos, sin])
        self._unread = [
            (shape, {self._glyphs[one] for one in characters if _counts(one.text)}, has_mark)
            for run, own_marks in zip(own.runs, self._marks, strict=True)
            for shape, characters, has_mark in _phrases(run, own_marks)
        ]
        # The phrases with rare glyphs must be read anyway, and then show most common ones too.
        counts = Counter(self._glyphs.values())
        self._unread.sort(key=lambda phrase: min(map(counts.__getitem__, phrase[1]), default=0))
        self._lost: set[Glyph] = set()
        self._judge()

    def samples(self, sightings: int) -> list[LineShape]:
        """New phrases to read, so that each glyph is confirmed or has been seen so many times.

        A phrase with a mark is read too, as that may be a character which the PDF lacks.
        """
        chosen, unread = [], self._unread[:0]
        for shape, glyphs, has_mark in self._unread:
            is_new = any(self._seen[g] < sightings and not self._agreed[g] for g in glyphs)
            if is_new or has_mark:
                self._seen.update(glyphs)
                chosen.append(shape)
            else:
                unread.append((shape, glyphs, has_mark))
        self._unread = unread
        return chosen

    def wrong_runs(self) -> dict[int, LineShape]:
        """The places of the runs that have a wrong word, by their numbers."""
        runs = enumerate(self.own.runs if self.wrong else ())
        return {n: _place_of(run, self._marks[n]) for n, run in runs if self.wrong & {*run}}

    def vote(self, lines: Iterable[ReadLine]) -> None:
        for line in lines if self._characters else ():
            self._compare(line)
        lost = set(self._outvoted - self._agreed)
        fonts = {glyph[0] for glyph in lost}  # in such a font, less sure readings count too
        lost |= {glyph for glyph in self._unlike - self._agreed if glyph[0] in fonts}
        if lost != self._lost or self._incomplete:
            self._lost = lost
            self._judge()

    @property
    def is_garbled(self) -> bool:
        """Whether whole words do not say what they show."""
        return any(len(word.characters) > 2 for word in self.wrong)

    def is_in_doubt(self, word: PdfWord) -> bool:
        """Whether most of it reads differently, in glyphs that no other reading has confirmed."""
        misread = (one for one in word.characters if one in self._misread)
        count = sum(not self._agreed[self._glyphs[one]] for one in misread)
        return count >= max(2, len(word.characters) / 2)

    def _judge(self) -> None:
        def is_wrong(word: PdfWord) -> bool:
            if UNKNOWN in word.word.text or not word.word.text.isprintable():
                return True
            return any(
                self._glyphs[c] in self._lost or c in self._incomplete for c in word.characters
            )

        words = [word for run in self.own.runs for word in run]
        self.wrong = set(filter(is_wrong, words))
        right = [one.word for one in words if one not in self.wrong]
        self.covered = Coverage(right, [box for box, _ in self.own.fields], self._size)

    def _compare(self, line: ReadLine) -> None:
        own = [(one, _shape(char)) for one in self._on(line.shape) for char in _letters(one.text)]
        text = line.alignment.text
        if not own:
            return
        if len(own) > _TELLING and set(text) - {" "} == {UNKNOWN}:  # it is in another script
            known = (one for one, char in own if char.isalpha() and char in self._known)
            self._misread.update(one for one in known if one.owner.size >= _LEGIBLE)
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
            glyph, is_known = self._glyphs[character], char in self._known
            if char == other:
                self._agreed[glyph] += 1
            elif character.owner.size >= _LEGIBLE and (_counts(char) or _counts(other)):
                self._misread.update([character] * (is_known or _script(char) in self._scripts))
                # Two glyphs seldom stand for one character. And the recogniser takes a sign that
                # it lacks for the most similar one that it has.
                is_suspect = differences[word] > 2 or (is_known and self._claims[glyph[:2]] > 1)
                least = _SURE_WORD if is_suspect else _SURE_ALONE if is_known else math.inf
                self._outvoted[glyph] += other != UNKNOWN and likelihood >= least
                self._unlike[glyph] += other != UNKNOWN and likelihood >= _LIKELY
        for edit in (edit for edit in edits if edit.tag == "insert"):
            for char, likelihood, _ in read[edit.dest_start : edit.dest_end]:
                self._note_missing(char, likelihood, [one for one, _ in own], edit.src_start)

    def _note_missing(self, char: str, likelihood: float, own: list[Character], at: int) -> None:
        """`char` was read before `own[at]`, and the PDF has no character for it."""
        before, after = own[max(0, at - 1)], own[min(at, len(own) - 1)]
        start = before.stop if at else after.start - after.owner.size
        stop = after.start if at < len(own) else before.stop + before.owner.size
        is_drawn = any(start < (a + b) / 2 < stop for a, b in self._marks[self._run_of[after]])
        is_ligature = at and self._claims[self._glyphs[before][:2]] > 1  # with only one letter
        if is_drawn and likelihood >= _POSSIBLE and char != UNKNOWN:
            self._incomplete |= {before, after}
        elif is_ligature and likelihood >= _SURE_WORD:
            self._incomplete.add(before)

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


def _place_of(words: list[PdfWord], marks: Spans | None = None) -> LineShape:
    first, last = words[0].word.shape, words[-1].word.shape
    shape = LineShape(np.array([first.points[0], last.points[-1]]), first.height)
    if marks:
        along = axes(shape.angle)[0]
        start, stop = shape.points @ along
        shape.points[0] += along * min(0, np.min(marks) - start)
        shape.points[1] += along * max(0, np.max(marks) - stop)
    return shape


def _phrases(run: list[PdfWord], marks: Spans) -> Iterator[tuple[LineShape, list[Character], bool]]:
    """Also says whether each has a mark. A run that has one is not divided."""
    start, characters = 0, []
    left = sum(len(word.characters) for word in run)
    for stop, word in enumerate(run, 1):
        characters += word.characters
        left -= len(word.characters)
        if not left or (min(len(characters), left) >= _PHRASE and not marks):
            shape = _place_of(run[start:stop], marks)
            if start or left:
                inset = (shape.points[1] - shape.points[0]) * (_INSET * shape.height / shape.length)
                shape.points[:] += inset * bool(start), -inset * bool(left)
            yield shape, characters, bool(marks)
            start, characters = stop, []


def _glyph(character: Character) -> Glyph:
    (left, top, right, bottom), owner = character.box, character.owner
    units = _UNITS / owner.size * (0 in owner.along and not character.is_spread)
    width, height = round(units * (right - left)), round(units * (bottom - top))
    return owner.font, character.text, min(width, height), max(width, height)


@functools.lru_cache(4096)
def _counts(text: str) -> bool:
    """Whether it is read well enough to be checked, as punctuation is not."""
    return text.isalnum() or unicodedata.category(text[0]) == "Sc"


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
