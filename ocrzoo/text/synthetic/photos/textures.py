"""Pictures to put behind and over text: pieces of photographs, and generated patterns."""

import math
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw

from ocrzoo.errors import DataError
from ocrzoo.imaging.images import RESAMPLE, is_image_name, open_image
from ocrzoo.io.folders import walk

_SIDE = 768  # photographs are held in memory at this size
_PATTERNS, _PATTERN_SIDE = 24, 256


class Textures:
    """Pieces of the images in these files or folders, if there are any, and of patterns."""

    def __init__(self, locations: Sequence[str], channels: int) -> None:
        self.channels, mode = channels, "RGB" if channels == 3 else "L"
        self.files = [name for location in locations for name in _image_files(Path(location))]
        self._photos = [_load(name).convert(mode) for name in self.files]
        self._patterns = [_pattern(number).convert(mode) for number in range(_PATTERNS)]

    def piece(self, rng: Random, width: int, height: int) -> np.ndarray:
        """Floats of shape (height, width, channels), around 0, with a deviation of about 1."""
        image = rng.choice(self._photos if self._photos and rng.random() < 0.75 else self._patterns)
        zoom = 2 ** rng.uniform(-2, 0.8)
        across, down = min(image.width, width * zoom), min(image.height, height * zoom)
        left, top = rng.uniform(0, image.width - across), rng.uniform(0, image.height - down)
        box = left, top, min(image.width, left + across), min(image.height, top + down)
        piece = np.asarray(image.resize((width, height), RESAMPLE, box), np.float32)
        pixels = piece.reshape(-1, self.channels)
        pixels -= pixels[::7].mean(axis=0)
        deviation = math.sqrt(np.vdot(pixels, pixels) / pixels.size)
        return pixels.reshape(height, width, -1) / max(6.0, deviation)  # a clear sky stays smooth


def _image_files(location: Path) -> list[str]:
    if not location.exists():
        raise DataError(f"{location}: there is no such file or folder")
    names = [str(location)] if location.is_file() else list(filter(is_image_name, walk(location)))
    if not names:
        raise DataError(f"{location} holds no images: give `texture` a folder of photographs")
    return names


def _load(name: str) -> Image.Image:
    try:
        image = open_image(name)
    except DataError as error:
        raise DataError(f"{name}: {error}") from error
    image.thumbnail((_SIDE, _SIDE))
    return image


def _pattern(number: int) -> Image.Image:
    """Noise at several scales, as in stone, wood or cloth; in some, with lines and blocks."""
    rng, side = np.random.default_rng(number), _PATTERN_SIDE
    roughness, grain, total = rng.uniform(0.2, 1), rng.choice([1, 1, 8]), np.zeros((side, side))
    for cells in (4, 8, 16, 32, 64, 128):
        noise = rng.standard_normal((cells, max(1, cells // grain))).astype(np.float32)
        total += np.asarray(Image.fromarray(noise).resize((side, side))) / cells**roughness
    pixels = 128 + 40 * total[:, :, None] / total.std() * rng.uniform(0.6, 1.2, 3)
    image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    for _ in range(30 * (number % 2)):
        (left, right), (top, bottom) = np.sort(rng.integers(side, size=(2, 2))).tolist()
        colour = tuple(rng.integers(256, size=3).tolist())
        draw.rectangle((left, top, right, bottom), outline=colour, width=int(rng.integers(1, 9)))
    return image.rotate(90) if number % 3 else image
