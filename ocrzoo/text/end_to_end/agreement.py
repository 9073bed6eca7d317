"""Verifying an export from images to text: it must read drawn words as `predict` does."""

import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocrzoo.errors import ExportError
from ocrzoo.store.folder import ModelFolder
from ocrzoo.text.recognizer import Recognizer

_IMAGES, _LEAST_AGREEING, _CONFIDENCE_GAP = 100, 0.9, 0.05

Read = Callable[[list[np.ndarray]], Iterable[tuple[str, float]]]  # texts and their confidences


def verify_readings(model: ModelFolder, exported: ModelFolder) -> dict[str, int]:
    return agreement(model, partial(_predict, exported))


def agreement(model: ModelFolder, read: Read) -> dict[str, int]:
    """Raises ExportError if more readings differ than rounding can explain."""
    images = list(_images(model.spec.charset.chars))
    pairs = zip(_predict(model, images), read(images), strict=True)
    agreeing = sum(a[0] == b[0] and abs(a[1] - b[1]) <= _CONFIDENCE_GAP for a, b in pairs)
    if agreeing < _LEAST_AGREEING * len(images):
        raise ExportError(
            f"the export agrees with predict on only {agreeing} of {len(images)} images, "
            "so nothing was written"
        )
    return {"images": len(images), "agreeing": agreeing}


def _predict(model: ModelFolder, images: list[np.ndarray]) -> Iterable[tuple[str, float]]:
    reader = Recognizer.load(model)
    return reader.read_pixels(map(reader.prepared_image, images))


def _images(chars: str) -> Iterator[np.ndarray]:
    """Words of the model's characters, in several sizes and colours."""
    rng, usual = random.Random(0), [char for char in chars if char.isascii()] or list(chars)
    for _ in range(_IMAGES):
        font = ImageFont.load_default(size := rng.randint(12, 90))
        word = "".join(rng.choices(usual, k=rng.randint(1, 8)))
        paper, ink = (tuple(rng.randint(low, low + 80) for _ in "rgb") for low in (175, 0))
        image = Image.new("RGB", (int(font.getlength(word)) + size, size * 3 // 2), paper)
        ImageDraw.Draw(image).text((size // 2, size // 8), word, ink, font)
        yield np.asarray(image)
