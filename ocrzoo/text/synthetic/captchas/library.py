"""Genuine captchas: `captcha.image.ImageCaptcha` itself, made repeatable."""

import importlib.util
import random
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace

import captcha.image
import numpy as np
from PIL import Image

from ocrzoo.seeds import Stream, rng_for
from ocrzoo.text.preprocess.images import Sample
from ocrzoo.text.synthetic.captchas.style import Style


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


def genuine_captchas(
    style: Style, rng: np.random.Generator, count: int
) -> Iterator[tuple[Image.Image, str]]:
    """`count` pairs of a 160x60 RGB image and its text."""
    library = seeded_library(random.Random(int(rng.integers(2**63))))
    painter = library.ImageCaptcha(fonts=style.font_files)
    for _ in range(count):
        text = style.charset.decode(style.draw_labels(rng, 1)[0])
        yield painter.generate_image(text), text


def genuine_samples(style: Style, seed: int, count: int) -> Iterator[Sample]:
    """Test images. They come from a random stream that training and validation do not use."""
    drawn = genuine_captchas(style, rng_for(seed, Stream.TEST), count)
    return (Sample(f"captcha {number}", *pair) for number, pair in enumerate(drawn))
