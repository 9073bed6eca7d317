"""Pictures without text: photographs, drawings, charts and bar codes."""

import functools
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_SIDE, _BASE_PICTURES = 384, 96


def picture(rng: Random, size: tuple[int, int]) -> np.ndarray:
    """Values from 0 for black to 1 for white, of this width and height."""
    whole = _base_picture(rng.randrange(_BASE_PICTURES))
    if rng.random() < 0.7:
        whole = whole.transpose(rng.choice(list(Image.Transpose)))
    zoom = min(rng.uniform(0.7, 2.2), _SIDE / max(size))
    left, top = (rng.uniform(0, _SIDE - 1e-3 - zoom * side) for side in size)
    box = max(0, left), max(0, top), left + zoom * size[0], top + zoom * size[1]
    return np.asarray(whole.resize(size, Image.Resampling.BILINEAR, box), np.float32) / 255


def clouds(rng: Random, size: tuple[int, int], grain: float) -> np.ndarray:
    """Smooth noise from -1 to 1, whose features are about `grain` pixels large."""
    columns, rows = (int(side / grain) + 2 for side in size)
    noise = Image.frombytes("L", (columns, rows), rng.randbytes(columns * rows))
    return np.asarray(noise.resize(size, Image.Resampling.BILINEAR), np.float32) / 127.5 - 1


def ornament(rng: Random, size: tuple[int, int], side: float) -> np.ndarray:
    """Ink from 0 to 1: a symmetric motif of `side` pixels, repeated as a printer's border is."""
    half = max(2, round(side / 2))
    quarter = (clouds(rng, (half, half), rng.uniform(1.2, 1.2 + half / 4)) * 4 + 0.3).clip(0, 1)
    motif = np.pad(quarter, ((0, half), (0, half)), "symmetric")
    tiled = np.tile(motif, (size[1] // len(motif) + 1, size[0] // len(motif) + 1))
    return tiled[: size[1], : size[0]]


@functools.cache
def _base_picture(number: int) -> Image.Image:
    rng, image = Random(number), Image.new("L", (_SIDE, _SIDE), 255)
    kinds = [_dead_leaves] * 3 + [_landscape] * 2 + [_engraving, _drawing, _bar_code]
    return kinds[number % len(kinds)](rng, image)


def _dead_leaves(rng: Random, image: Image.Image) -> Image.Image:
    """The dead leaves model: overlapping shapes of all sizes have a photograph's statistics."""
    draw, flat, least = ImageDraw.Draw(image), rng.uniform(0, 1), rng.uniform(1.5, 8)
    radii = (min(150, least / rng.random() ** 0.6) for _ in range(int(6000 / least)))
    for radius in [300, *radii]:
        x, y = rng.uniform(0, _SIDE), rng.uniform(0, _SIDE)
        wide = 3 ** rng.uniform(-flat, flat)
        box = x - radius * wide, y - radius / wide, x + radius * wide, y + radius / wide
        rng.choice([draw.ellipse, draw.ellipse, draw.rectangle])(box, rng.randrange(256))
    soft = np.asarray(image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.5))), np.float32)
    shaded = 0.6 * soft + 50 + 70 * clouds(rng, image.size, 90) + 12 * clouds(rng, image.size, 2)
    return Image.fromarray(shaded.clip(0, 255).astype(np.uint8))


def _landscape(rng: Random, image: Image.Image) -> Image.Image:
    rough = rng.uniform(0.2, 0.9)
    layers = [sum(clouds(rng, image.size, 2**n) * 2 ** (n * rough) for n in range(8)) for _ in "ab"]
    first, second = (layer / np.std(layer) for layer in layers)
    tones = 128 + 35 * first + 60 * np.tanh(rng.uniform(1, 12) * second)
    return Image.fromarray(tones.clip(0, 255).astype(np.uint8))


def _engraving(rng: Random, image: Image.Image) -> Image.Image:
    ys, xs = np.mgrid[:_SIDE, :_SIDE]
    phase = ys * rng.uniform(0.6, 2) + xs * rng.uniform(-1, 1) + 25 * clouds(rng, image.size, 50)
    tones = np.asarray(_landscape(rng, image)) + 110 * np.sin(phase)
    return Image.fromarray((tones > 110).astype(np.uint8) * 255)


def _drawing(rng: Random, image: Image.Image) -> Image.Image:
    draw = ImageDraw.Draw(image)
    for _ in range(rng.randint(15, 90)):
        x, y, reach = rng.uniform(0, _SIDE), rng.uniform(0, _SIDE), rng.uniform(8, 90)
        box, width = (x, y, x + reach, y + reach * rng.uniform(0.3, 2)), rng.randint(1, 3)
        steps = np.cumsum([rng.gauss(0, reach / 4) for _ in range(24)]).reshape(2, -1).T
        steps += x, y
        chance = rng.random()
        if chance < 0.5:
            draw.line(steps.ravel().tolist(), 0, width)
        elif chance < 0.75:
            draw.arc(box, rng.uniform(0, 360), rng.uniform(0, 360), 0, width)
        else:
            draw.rectangle(box, rng.choice([None, 255, rng.randrange(256)]), 0, width)
    return image


def _bar_code(rng: Random, image: Image.Image) -> Image.Image:
    """A bar code, or a code of squares."""
    count = rng.randint(70, 200)
    rows = rng.choice([1, count])
    bits = Image.frombytes("L", (count, rows), bytes(rng.choices(b"\0\xff", k=count * rows)))
    return bits.resize(image.size, Image.Resampling.NEAREST)


def as_image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
