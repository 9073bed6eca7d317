"""What the generators of lines, handwriting and photographs have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from random import Random
from typing import ClassVar, NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.limits import MAX_LABEL
from ocrzoo.seeds import Stream, random_for
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.preprocess.prepare import Preprocess, Sample
from ocrzoo.text.synthetic.glyphs import load_fonts
from ocrzoo.text.synthetic.text_sampler import TextSampler


class Sources(NamedTuple):
    """What a generator draws from.

    Attributes:
        fonts: Font files or folders of them; by default the system's fonts.
        texts: Files of running text or lists of words; by default the system's dictionary.
        textures: Photographs without text, or folders of them. Patterns serve if there are none.
        labels: The texts of real lines, which are drawn too.
        channels: 3 for photographs in colour, or 1 for grey ones, which take less time.
    """

    fonts: Sequence[str] = ()
    texts: Sequence[str] = ()
    textures: Sequence[str] = ()
    labels: Sequence[str] = ()
    channels: int = 3


class Renderer(ABC):
    """Draws images of random text, in the characters of `charset` or else in those of the texts."""

    longest: ClassVar[int] = MAX_LABEL  # characters of a label
    x_height: ClassVar[float | None] = None  # as for `load_fonts`
    widest: ClassVar[int]  # the width of a batch, over its height

    def __init__(self, sources: Sources, charset: Charset | None = None) -> None:
        self.sampler = TextSampler(sources.texts, charset, sources.labels)
        self.charset = self.sampler.charset
        self.groups = load_fonts(sources.fonts, self.charset, self.x_height)
        self.fonts = list({font.path: font for group in self.groups for font in group}.values())
        self.files = [*(font.path for font in self.fonts), *self.sampler.files]

    def check_fonts(self) -> None:
        """Raises DataError if no font has one of the characters."""
        if missing := set(self.charset.chars).difference(UNKNOWN, *(f.rows for f in self.fonts)):
            raise DataError(
                f"no font has {''.join(sorted(missing))[:20]!r}: add a `font`, or give a `charset`"
            )

    @abstractmethod
    def sample(self, rng: Random, short: bool = False) -> tuple[Image.Image, str]:
        """An image as a user would bring it, and its label. A `short` one has a word at most."""

    @abstractmethod
    def batch_width(self, rng: Random, preprocess: Preprocess) -> int:
        """A random width for a batch."""

    @abstractmethod
    def to_train_on(
        self, rng: Random, preprocess: Preprocess, width: int
    ) -> tuple[np.ndarray, str]:
        """Prepared pixels of this width, and a label that fits into their frames."""

    def samples(self, rng: Random, count: int) -> Iterator[tuple[Image.Image, str]]:
        return (self.sample(rng) for _ in range(count))

    def test_samples(self, seed: int, count: int) -> Iterator[Sample]:
        """They come from a random stream that training and validation do not use."""
        drawn = self.samples(random_for(seed, Stream.TEST), count)
        return (Sample(f"image {number}", *pair) for number, pair in enumerate(drawn))
