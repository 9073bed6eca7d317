"""Photographing a scene: its surface and light, then the lens, the sensor and JPEG."""

import io
from random import Random

import numpy as np
from PIL import Image, ImageFilter

from ocrzoo.imaging.images import RESAMPLE
from ocrzoo.text.synthetic.lines.degrade import texture
from ocrzoo.text.synthetic.photos.scene import Scene, in_channels
from ocrzoo.text.synthetic.photos.textures import Textures
from ocrzoo.text.synthetic.photos.view import random_view

_LEAST_LETTER_SIZE = 7  # pixels; below that, nobody could tell what the label is


def photograph(rng: Random, scene: Scene, textures: Textures) -> Image.Image:
    """An image that is cropped around the scene's text, with the channels of the textures."""
    view = random_view(rng, scene)
    height, width = view.xs.shape
    canvas = np.empty((height, width, textures.channels), np.float32)
    canvas[:] = in_channels(scene.ground, textures.channels)
    if rng.random() < 0.45:
        canvas += textures.piece(rng, width, height) * scene.contrast * rng.triangular(0, 0.35, 0)
    for layer in scene.layers:
        view.paint(canvas, layer)
    if rng.random() < 0.25:  # dirt, wear or a reflection, which lie on the letters too
        canvas += textures.piece(rng, width, height) * scene.contrast * rng.uniform(0.03, 0.2)
    exposure = _light(rng, canvas)
    return _recorded(rng, _image(canvas), view.letter_size, scene.contrast * exposure)


def _light(rng: Random, canvas: np.ndarray) -> float:
    """Add uneven light, the edge of a shadow or glare. Gives the factor of the exposure."""
    height, width, _ = canvas.shape
    xs = (np.arange(width, dtype=np.float32) - rng.uniform(0, width)) / height
    ys = (np.arange(height, dtype=np.float32)[:, None] - rng.uniform(0, height)) / height
    kind = rng.choices(("even", "slope", "shadow", "glare"), (55, 27, 9, 9))[0]
    if kind == "glare":
        spot = np.exp(-((xs / rng.uniform(0.3, 2)) ** 2) - (ys / rng.uniform(0.2, 1)) ** 2)
        canvas += (255 - canvas) * (spot * rng.uniform(0.3, 0.8))[:, :, None]
    elif kind != "even":
        slope = xs * (rng.gauss(0, 1) * height / width) + ys * rng.gauss(0, 0.7)
        edge = np.tanh(slope * (1.5 if kind == "slope" else rng.uniform(6, 30)))
        canvas *= (1 - (1 + edge) * rng.uniform(0.05, 0.28))[:, :, None]
    exposure = rng.choices((1.0, rng.uniform(0.35, 1), rng.uniform(1, 1.3)), (60, 32, 8))[0]
    canvas *= exposure
    return exposure


def _recorded(rng: Random, image: Image.Image, letter_size: float, contrast: float) -> Image.Image:
    """Blur and resolution go by the size of the letters, so that most of them stay legible."""
    harm = rng.choices((rng.uniform(0, 0.35), rng.uniform(0.35, 1)), (48, 52))[0]
    blur = harm * letter_size
    if rng.random() < 0.25:  # the camera moved
        lengths = blur * rng.uniform(0.04, 0.14), blur * rng.uniform(0, 0.03)
        image = image.filter(ImageFilter.BoxBlur(lengths if rng.random() < 0.75 else lengths[::-1]))
    elif harm > 0.15:
        image = image.filter(ImageFilter.GaussianBlur(blur * rng.uniform(0.025, 0.09)))
    kept = max(_LEAST_LETTER_SIZE, 28 * 2 ** (-2 * harm * rng.uniform(0.4, 1)))
    if (scale := kept / letter_size) < 0.9:
        size = max(2, round(image.width * scale)), max(2, round(image.height * scale))
        image = image.resize(size, RESAMPLE)
    if rng.random() < 0.5:
        noise = texture(rng, (image.height, image.width), coarse=False)[:, :, None]
        image = _image(
            np.atleast_3d(np.asarray(image)) + noise * (contrast * rng.triangular(0, 0.09, 0.01))
        )
    if rng.random() < 0.1:
        image = image.filter(ImageFilter.SHARPEN)
    if rng.random() < 0.6:
        file = io.BytesIO()
        image.save(file, "JPEG", quality=rng.randint(25 if contrast > 80 else 60, 95))
        image = Image.open(file, formats=["JPEG"]).copy()
    return image


def _image(canvas: np.ndarray) -> Image.Image:
    height, width, channels = canvas.shape
    pixels = np.minimum(np.maximum(canvas, 0), 255).astype(np.uint8)
    return Image.frombytes("RGB" if channels == 3 else "L", (width, height), pixels.tobytes())
