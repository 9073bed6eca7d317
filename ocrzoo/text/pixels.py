"""Bringing any orientation, bit depth and transparency to plain 8-bit pixels."""

from typing import Any

import numpy as np
from PIL import ExifTags, Image

from ocrzoo.errors import DataError

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_UNUSED_BITS = 16  # an 8-bit image with no brighter pixel holds a mask, or the top of 12 bits
_OVERSHOOT = 1.1  # resampling and sharpening leave values a little outside their range
_LEAST_CONTRAST = 48


def plain_image(image: Image.Image) -> Image.Image:
    """An upright image of mode L or RGB that shows what `image` shows."""
    image = _upright(image)
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        grey = eight_bits(values)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = 255
        return Image.fromarray(grey)
    if image.has_transparency_data:
        image = _on_paper(image.convert("LA") if image.mode == "La" else image)
    if image.mode not in ("L", "RGB"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    corner: Any = image.getpixel((0, 0))  # a quick way past nearly all images
    if (corner if image.mode == "L" else max(corner)) < _UNUSED_BITS:
        darkest, brightest = np.min(extremes := image.getextrema()), np.max(extremes)
        if darkest < brightest < _UNUSED_BITS:
            return image.point(lambda value: min(255, round(value * 255 / brightest)))
    return image


def eight_bits(values: np.ndarray) -> np.ndarray:
    """uint8 from wider numbers, which state no range.

    White is 1, 255 or 65,535 if the values make good use of that range. Otherwise it is their own
    brightest, as for a scanner of 12 bits. A few stray pixels decide nothing.
    """
    values = values.astype(np.float32)
    if not np.isfinite(values).all():
        raise DataError("pixel values must be finite numbers")
    low, high = np.percentile(values, [0.1, 99.9])
    if low == high:  # very little ink
        low, high = values.min(), values.max()
    black = low if low < -0.25 * abs(high) else 0.0  # as from -1 to 1
    usual = {1: 1 / 16, 255: _UNUSED_BITS, 65535: 16384}  # each with the least that it suits
    fits = (white for white, least in usual.items() if least <= high <= white * _OVERSHOOT)
    white = high if black else next(fits, high)
    scale = 255 / (white - black) if white > black else 0.0
    eight: np.ndarray = np.clip((values - black) * scale + 0.5, 0, 255).astype(np.uint8)
    return eight


def _upright(image: Image.Image) -> Image.Image:
    """Load the image, and turn it as its EXIF tag says. A damaged tag says nothing."""
    # Given a file's name, Pillow maps an uncompressed TIFF, and scrambles one that is turned.
    if name := getattr(image, "filename", ""):
        vars(image)["filename"] = ""
    try:
        image.load()
    finally:
        if name:
            vars(image)["filename"] = name
    try:
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Pillow fails on damaged EXIF with errors of any type
        turn = None
    # Closing a file may take its pixels away, so the result is never the image itself.
    return image.copy() if turn is None else image.transpose(turn)


def _on_paper(image: Image.Image) -> Image.Image:
    """White where the image is transparent. Ink that would vanish on white becomes black."""
    image = image.convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    opacity = image.getchannel("A")
    vanishes = np.ptp(on_white.convert("L").getextrema()) < _LEAST_CONTRAST
    # Faint ink on a light sheet has only its edges or corners transparent.
    only_ink = np.ptp(opacity.getextrema()) >= _LEAST_CONTRAST and np.asarray(opacity).mean() < 128
    if vanishes and only_ink:
        return opacity.point(lambda value: 255 - value)
    return on_white
