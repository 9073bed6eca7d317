"""Choosing what a generated photograph shows, and in which type."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from string import ascii_letters, ascii_uppercase, digits
from typing import NamedTuple

from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.seeds import Stream, random_for
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.preprocess.prepare import Sample
from ocrzoo.text.synthetic.lines.fonts import FontGlyphs, load_fonts
from ocrzoo.text.synthetic.lines.text_sampler import TextSampler
from ocrzoo.text.synthetic.photos.camera import photograph
from ocrzoo.text.synthetic.photos.displays import dot_display, drums, reading, segment_display
from ocrzoo.text.synthetic.photos.plates import plate, plate_number
from ocrzoo.text.synthetic.photos.signs import sign
from ocrzoo.text.synthetic.photos.strokes import FACES, plate_face, segment_face
from ocrzoo.text.synthetic.photos.textures import Textures

LONGEST = 28  # characters of a label
_KINDS = {"sign": 78, "plate": 16, "segments": 3, "dots": 1.5, "drums": 1.5}
_SCENES = {"sign": sign, "plate": plate, "segments": segment_display, "dots": dot_display}
_SCENES |= {"drums": drums}
_TRIES, _FONT_TRIES = 1000, 12
_PLAIN_FAMILY = re.compile("Sans|DIN|Grotesk|Gothic|Roadgeek|osifont|Roboto|Heros|OCR", re.I)
_NOT_PLAIN = re.compile("Italic|Oblique|Slab|Light|Thin", re.I)


class Subject(NamedTuple):
    """A label, the kind of object that it stands on, and its font."""

    kind: str
    text: str
    font: FontGlyphs


class PhotoRenderer:
    """Draws words, numbers, codes, licence plates and displays as crops of photographs.

    Args:
        font_paths: Font files or folders of them; by default the system's fonts.
        texts: Files of running text or lists of words; by default the system's dictionary.
        textures: Photographs without text, or folders of them. Patterns serve if there are none.
        charset: The characters to use; by default those of the texts.
        all_drawn: Whether it is an error if no font has one of those characters.
        channels: 3 for colour, or 1 for grey images, which take less time.
    """

    def __init__(
        self,
        font_paths: Sequence[str],
        texts: Sequence[str],
        textures: Sequence[str],
        charset: Charset | None,
        all_drawn: bool = True,
        channels: int = 3,
    ) -> None:
        self._sampler, self._textures = TextSampler(texts, charset), Textures(textures, channels)
        self.charset = self._sampler.charset
        self._groups = load_fonts(font_paths, self.charset)
        fonts = list({font.path: font for group in self._groups for font in group}.values())
        missing = set(self.charset.chars).difference(UNKNOWN, *(font.rows for font in fonts))
        if missing and all_drawn:
            raise DataError(
                f"no font has {''.join(sorted(missing))[:20]!r}: add a `font`, or give a `charset`"
            )
        plain = (font for font in fonts if _PLAIN_FAMILY.search(font.family))
        self._plain = [
            font for font in plain if not _NOT_PLAIN.search(Path(font.path).name)
        ] or fonts
        self.files = [*(font.path for font in fonts), *self._sampler.files, *self._textures.files]

    def subject(self, rng: Random) -> Subject:
        """This takes far less time than `draw`, so a caller can afford to be choosy."""
        for _ in range(_TRIES):
            (kind,) = rng.choices(list(_KINDS), list(_KINDS.values()))
            text = self._text(rng, kind)
            if " " not in self.charset.classes:
                text = text.replace(" ", "")
            is_usable = 0 < len(text) <= LONGEST and not self.charset.lacks(text)
            if is_usable and (font := self._font(rng, kind, text)):
                return Subject(kind, text, font)
        raise DataError("the fonts cannot draw the words of this text: give another `font`")

    def draw(self, rng: Random, subject: Subject) -> Image.Image:
        scene = _SCENES[subject.kind](rng, subject.font, subject.text)
        return photograph(rng, scene, self._textures)

    def photos(self, rng: Random, count: int) -> Iterator[tuple[Image.Image, str]]:
        for _ in range(count):
            subject = self.subject(rng)
            yield self.draw(rng, subject), subject.text

    def test_samples(self, seed: int, count: int) -> Iterator[Sample]:
        drawn = self.photos(random_for(seed, Stream.TEST), count)
        return (Sample(f"photo {number}", *pair) for number, pair in enumerate(drawn))

    def _text(self, rng: Random, kind: str) -> str:
        if kind == "plate":
            return plate_number(rng)
        if kind == "drums":
            return "0" * rng.randrange(3) + "".join(rng.choices(digits, k=rng.randint(3, 6)))
        if kind == "segments" or (kind == "dots" and rng.random() < 0.3):
            return reading(rng)
        form = rng.choices(("word", "words", "cell", "field", "random"), (75, 7, 10, 3, 5))[0]
        if form == "random":  # names and codes follow no language
            chars = rng.choice((ascii_uppercase, ascii_uppercase + 2 * digits, ascii_letters))
            return "".join(rng.choices(chars, k=rng.randint(1, 9)))
        if form in ("cell", "field"):
            return self._sampler.line(rng, 0, form).strip()
        text = self._sampler.line(rng, 0 if form == "word" else rng.randint(3, 13)).strip()
        return rng.choices((text, text.upper(), text[:1].upper() + text[1:]), (35, 43, 22))[0]

    def _font(self, rng: Random, kind: str, text: str) -> FontGlyphs | None:
        """None if a few tries find no font that has all the characters."""
        if kind == "segments":
            return segment_face(rng.randrange(FACES))
        if kind in ("plate", "drums") and rng.random() < 0.65:
            return plate_face(rng.randrange(FACES))
        groups, chars = self._groups if kind == "sign" else [self._plain], set(text) - {" "}
        fonts = (rng.choice(rng.choice(groups)) for _ in range(_FONT_TRIES))
        return next((font for font in fonts if font.rows.keys() >= chars), None)
