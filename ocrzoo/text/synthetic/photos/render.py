"""Choosing what a generated photograph shows, and in which type."""

import re
from dataclasses import replace
from pathlib import Path
from random import Random
from string import ascii_letters, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.models import STRIDE
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.preprocess.prepare import Preprocess
from ocrzoo.text.synthetic.glyphs import FontGlyphs
from ocrzoo.text.synthetic.photos.camera import photograph
from ocrzoo.text.synthetic.photos.displays import dot_display, drums, reading, segment_display
from ocrzoo.text.synthetic.photos.plates import plate, plate_number
from ocrzoo.text.synthetic.photos.signs import sign
from ocrzoo.text.synthetic.photos.strokes import FACES, plate_face, segment_face
from ocrzoo.text.synthetic.photos.textures import Textures
from ocrzoo.text.synthetic.renderer import Renderer, Sources

_CHAR_ASPECTS = 0.25, 0.68  # the width of a character over the height of its crop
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


class PhotoRenderer(Renderer):
    """Draws words, numbers, codes, licence plates and displays as crops of photographs."""

    longest, widest = 28, 9  # wider batches would be so rare that their texts took long to find

    def __init__(self, sources: Sources, charset: Charset | None = None) -> None:
        super().__init__(sources, charset)
        self._textures, fonts = Textures(sources.textures, sources.channels), self.fonts
        plain = (font for font in fonts if _PLAIN_FAMILY.search(font.family))
        self._plain = [
            font for font in plain if not _NOT_PLAIN.search(Path(font.path).name)
        ] or fonts
        self.files += self._textures.files

    def subject(self, rng: Random) -> Subject:
        """This takes far less time than `draw`, so a caller can afford to be choosy."""
        for _ in range(_TRIES):
            (kind,) = rng.choices(list(_KINDS), list(_KINDS.values()))
            text = self._text(rng, kind)
            if " " not in self.charset.classes:
                text = text.replace(" ", "")
            is_usable = 0 < len(text) <= self.longest and not self.charset.lacks(text)
            if is_usable and (font := self._font(rng, kind, text)):
                return Subject(kind, text, font)
        raise DataError("the fonts cannot draw the words of this text: give another `font`")

    def draw(self, rng: Random, subject: Subject) -> Image.Image:
        scene = _SCENES[subject.kind](rng, subject.font, subject.text)
        return photograph(rng, scene, self._textures)

    def sample(self, rng: Random, short: bool = False) -> tuple[Image.Image, str]:
        subject = self.subject(rng)
        return self.draw(rng, subject), subject.text

    def batch_width(self, rng: Random, preprocess: Preprocess) -> int:
        """A first text decides, so a width is as frequent as the texts that suit it."""
        return self._candidate(rng, preprocess)[0]

    def to_train_on(
        self, rng: Random, preprocess: Preprocess, width: int
    ) -> tuple[np.ndarray, str]:
        wanted = min(width, self.widest * preprocess.height)
        for _ in range(_TRIES):
            suits, subject = self._candidate(rng, preprocess)
            if 0 <= wanted - suits < preprocess.step:
                break
        else:  # no text is narrow enough, or none is wide enough
            fits = max(1, width // STRIDE // 2)
            subject = subject._replace(text=subject.text[:fits].strip())
        return replace(preprocess, width=width)(self.draw(rng, subject)), subject.text

    def _candidate(self, rng: Random, preprocess: Preprocess) -> tuple[int, Subject]:
        """A subject, and the width that its crop would get, with enough frames for its label."""
        subject, step = self.subject(rng), preprocess.step
        least = -(-frames_needed(subject.text) * STRIDE // step) * step
        size = round(100 * rng.uniform(*_CHAR_ASPECTS) * len(subject.text)), 100
        widest = self.widest * preprocess.height // step * step
        return max(least, min(preprocess.width_for(size), widest)), subject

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
            return self.sampler.line(rng, 0, form).strip()
        text = self.sampler.line(rng, 0 if form == "word" else rng.randint(3, 13)).strip()
        return rng.choices((text, text.upper(), text[:1].upper() + text[1:]), (35, 43, 22))[0]

    def _font(self, rng: Random, kind: str, text: str) -> FontGlyphs | None:
        """None if a few tries find no font that has all the characters."""
        if kind == "segments":
            return segment_face(rng.randrange(FACES))
        if kind in ("plate", "drums") and rng.random() < 0.65:
            return plate_face(rng.randrange(FACES))
        groups, chars = self.groups if kind == "sign" else [self._plain], set(text) - {" "}
        fonts = (rng.choice(rng.choice(groups)) for _ in range(_FONT_TRIES))
        return next((font for font in fonts if font.rows.keys() >= chars), None)
