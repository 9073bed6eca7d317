"""The bank of the fast generator: distorted glyphs and layers of noise, drawn once.

Everything is stored column by column, each column padded to ROWS, so that placing a glyph
or mixing two columns is one run of adjacent values.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from captcha.image import ImageCaptcha
from PIL import Image, ImageDraw, ImageFont

from ocrzoo.text.synthetic.captchas.library import seeded_library
from ocrzoo.text.synthetic.captchas.style import HEIGHT, WIDTH, CaptchaStyle

ROWS = 64
NOISE_LAYERS = 1000  # of dots, and as many of arcs; each image takes one of each
MIN_POSES = 24  # for each character, however large the charset
_OPACITY = 238  # the middle of the library's range


class Ragged(NamedTuple):
    """Item i is `values[starts[i]:starts[i + 1]]`."""

    values: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, items: Sequence[np.ndarray]) -> Ragged:
        return cls(np.concatenate(items), np.cumsum([0, *map(len, items)]))


class Bank(NamedTuple):
    glyphs: Ragged  # uint8 coverage; the poses of class c are c * poses to (c + 1) * poses
    poses: int
    gaps: np.ndarray  # the widths of a space, one for each font and size
    noise: Ragged  # inked pixels as x * ROWS + y; layers of dots, then layers of arcs


def draw_bank(style: CaptchaStyle, rng: np.random.Generator, glyphs: int) -> Bank:
    """A bank of about `glyphs` glyphs, shared evenly between the characters."""
    python_rng = random.Random(int(rng.integers(2**63)))
    painter = seeded_library(python_rng).ImageCaptcha(fonts=style.font_files)
    fonts = painter.truefonts
    poses_per_font = math.ceil(max(MIN_POSES, glyphs // len(style.charset)) / len(fonts))
    drawn = []
    for char in style.charset.chars:
        for font in fonts:
            upright, cell = _upright(char, font), _cell(char, font)
            drawn += [_columns(distort(upright, cell, python_rng)) for _ in range(poses_per_font)]
    kinds = painter.create_noise_dots, painter.create_noise_curve
    noise = [_inked(draw) for draw in kinds for _ in range(NOISE_LAYERS)]
    gaps = np.array([_cell(" ", font)[0] for font in fonts])
    return Bank(Ragged.of(drawn), poses_per_font * len(fonts), gaps, Ragged.of(noise))


def distort(upright: Image.Image, cell: tuple[int, int], python_rng: random.Random) -> Image.Image:
    """Rotate a glyph at random and pull at its corners, with the library's distributions.

    The library renders the text anew and transforms four channels; its result depends on the
    coverage alone, which is several times quicker to transform.
    """
    turned = upright.rotate(
        python_rng.uniform(*ImageCaptcha.character_rotate), Image.Resampling.BILINEAR, expand=True
    )
    ranges = (ImageCaptcha.character_warp_dx, ImageCaptcha.character_warp_dy)
    reach = [
        low + side * python_rng.uniform(0, high - low)
        for side, (low, high) in zip(cell, ranges, strict=True)
    ]
    left, top, right, bottom = (int(python_rng.uniform(-most, most)) for most in reach * 2)
    width, height = cell[0] + abs(left) + abs(right), cell[1] + abs(top) + abs(bottom)
    corners = (left, top, -left, height - bottom)
    corners_right = (width + right, height + bottom, width - right, -top)
    stretched = turned.resize((width, height))
    return stretched.transform(cell, Image.Transform.QUAD, corners + corners_right)


def _cell(char: str, font: ImageFont.FreeTypeFont) -> tuple[int, int]:
    """The width and height that the library gives to a character, whatever its pose."""
    _, _, right, bottom = font.getbbox(char)
    return int(right) + 1, int(bottom) + 1


def _upright(char: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    width, height = _cell(char, font)
    margin = (ImageCaptcha.character_offset_dx[1] // 2, ImageCaptcha.character_offset_dy[1] // 2)
    image = Image.new("L", (width + margin[0], height + margin[1]))
    ImageDraw.Draw(image).text(margin, char, font=font, fill=_OPACITY)
    return image.crop(image.getbbox())


def _columns(glyph: Image.Image) -> np.ndarray:
    """The glyph centred in the captcha's height, as whole columns."""
    top = int((HEIGHT - glyph.height) / 2)
    return np.asarray(glyph.crop((0, -top, glyph.width, ROWS - top))).T.ravel()


def _inked(draw: Callable[[Image.Image, int], Image.Image]) -> np.ndarray:
    layer = draw(Image.new("L", (WIDTH, HEIGHT)), 255)
    y, x = np.divmod(np.flatnonzero(np.asarray(layer) > 0), WIDTH)
    return (x * ROWS + y).astype(np.uint16)
