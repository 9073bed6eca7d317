"""Genuine captchas: `captcha.image.ImageCaptcha` itself, made repeatable."""

from __future__ import annotations

import importlib.util
import random
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace

import captcha.image
import numpy as np
from PIL import Image

from ocrzoo.text.captchas.style import HEIGHT, WIDTH, Style
from ocrzoo.text.images import Preprocess
from ocrzoo.training.seeds import Stream, rng_for
from ocrzoo.training.task import WHOLE, Shard


def seeded_library(source: random.Random) -> ModuleType:
    """A private copy of `captcha.image` that draws from `source` instead of `secrets`.

    Patching the shared module would make the captchas of the host program predictable.
    """
    spec = captcha.image.__spec__
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    vars(module)["secrets"] = SimpleNamespace(
        randbelow=source.randrange, randbits=source.getrandbits, choice=source.choice
    )
    return module


def genuine_captchas(
    style: Style, rng: np.random.Generator, count: int
) -> Iterator[tuple[Image.Image, str]]:
    """`count` pairs of a 160x60 RGB image and its text."""
    library = seeded_library(random.Random(int(rng.integers(2**63))))
    painter = library.ImageCaptcha(fonts=style.font_files)
    for _ in range(count):
        text = style.charset.decode(style.draw_labels(rng, 1)[0])
        yield painter.generate_image(text), text


def genuine_batch(
    style: Style, preprocess: Preprocess, seed: int, size: int, number: int, shard: Shard = WHOLE
) -> tuple[np.ndarray, np.ndarray]:
    """Training batch `number`: uint8 images (size, C, H, W) and their padded labels."""
    rng, source = rng_for(seed, Stream.BATCH, number), random.Random()
    labels, seeds = style.draw_labels(rng, size), rng.integers(2**63, size=size).tolist()
    painter = seeded_library(source).ImageCaptcha(fonts=style.font_files)
    width = preprocess.width_for((WIDTH, HEIGHT))
    images = np.zeros((size, preprocess.channels, preprocess.height, width), np.uint8)
    for row in shard.rows(size):
        source.seed(seeds[row])
        images[row] = preprocess(painter.generate_image(style.charset.decode(labels[row])))
    return images, labels
