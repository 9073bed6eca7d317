"""Genuine captchas: `captcha.image.ImageCaptcha` itself, made repeatable."""

import functools
import importlib.util
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from types import ModuleType, SimpleNamespace
from typing import Any, cast

import captcha.image
import numpy as np
from PIL import Image, ImageFont

from ocrzoo.seeds import Stream, rng_for
from ocrzoo.text.preprocess.prepare import Sample
from ocrzoo.text.synthetic.captchas.style import CaptchaStyle

PART_SIZE = 50

Part = list[tuple[Image.Image, str]]


def seeded_library(python_rng: random.Random) -> ModuleType:
    """A private copy of `captcha.image` that draws from `python_rng` instead of `secrets`.

    Patching the shared module would make the captchas of the host program predictable.
    """
    spec = captcha.image.__spec__
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    vars(module)["secrets"] = SimpleNamespace(
        randbelow=python_rng.randrange, randbits=python_rng.getrandbits, choice=python_rng.choice
    )
    return module


def quick_painter(style: CaptchaStyle, python_rng: random.Random) -> Any:
    """The library's `ImageCaptcha`. It draws the same pixels, without repeating some work."""
    painter = seeded_library(python_rng).ImageCaptcha(fonts=style.font_files)
    painter.truefonts[:] = (_remembering_font(font.path, font.size) for font in painter.truefonts)
    painter.lookup_table = _Levels(painter.lookup_table)
    return painter


@functools.lru_cache(30)
def _remembering_font(path: str, size: int) -> ImageFont.FreeTypeFont:
    font: Any = ImageFont.truetype(path, size)
    render, remembered = font.getmask2, {}

    def getmask2(text: str, *arguments: Any, ink: int = 0, **options: Any) -> Any:
        if text not in remembered:  # only the colour of the ink varies, which a mask does not have
            remembered[text] = render(text, *arguments, **options)
        return remembered[text]

    font.getmask2, font.getbbox = getmask2, functools.cache(font.getbbox)
    return cast(ImageFont.FreeTypeFont, font)


class _Levels(Image.ImagePointHandler):
    """A table for `Image.point`, which would go through a list's 256 entries for each glyph."""

    def __init__(self, table: list[int]) -> None:
        self._table = bytes(min(level, 255) for level in table)

    def point(self, im: Image.Image) -> Image.Image:
        return Image.frombytes("L", im.size, im.tobytes().translate(self._table))


def genuine_captchas(
    style: CaptchaStyle, rng: np.random.Generator, count: int
) -> Iterator[tuple[Image.Image, str]]:
    """`count` pairs of a 160x60 RGB image and its text."""
    painter = quick_painter(style, random.Random(int(rng.integers(2**63))))
    for _ in range(count):
        text = style.charset.decode(style.draw_labels(rng, 1)[0])
        yield painter.generate_image(text), text


def genuine_parts(
    style: CaptchaStyle, seed: int, stream: Stream, count: int
) -> list[Callable[[], Part]]:
    """Calls that draw `count` genuine captchas between them, in any order and in any process."""
    return [
        functools.partial(_draw_part, style, seed, stream, number, min(PART_SIZE, count - start))
        for number, start in enumerate(range(0, count, PART_SIZE))
    ]


def _draw_part(style: CaptchaStyle, seed: int, stream: Stream, number: int, count: int) -> Part:
    return list(genuine_captchas(style, rng_for(seed, stream, number), count))


def genuine_samples(
    style: CaptchaStyle, seed: int, count: int, first: Sequence[Part] = ()
) -> Iterator[Sample]:
    """Test images, from a random stream that training and validation do not use.

    `first` holds those of their parts that are drawn already.
    """
    rest = (draw() for draw in genuine_parts(style, seed, Stream.TEST, count)[len(first) :])
    drawn = islice(chain.from_iterable(chain(first, rest)), count)
    return (Sample(f"captcha {number}", *pair) for number, pair in enumerate(drawn))
