"""Bringing any orientation, bit depth and transparency to plain 8-bit pixels."""

from typing import Any

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from ocrzoo.errors import DataError
from ocrzoo.imaging.strips import IS_STRIP

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
_UNUSED_BITS = 16  # an 8-bit image with no brighter pixel holds a mask, or the top of 12 bits
_OVERSHOOT = 1.1  # resampling and sharpening leave values a little outside their range
_LEAST_CONTRAST = 48
_LEAST_DPI, _MOST_DPI = 50, 9600

# Pillow opens a 16-bit TIFF in which 0 is white in only one of the two byte orders.
TiffImagePlugin.OPEN_INFO.setdefault((b"MM", 0, (1,), 1, (16,), ()), ("I;16B", "I;16B"))


def plain_image(image: Image.Image) -> Image.Image:
    """An upright image of mode L or RGB that shows what `image` shows.

    Of the file's data, its `info` keeps only the resolution, which turns with the pixels.
    """
    tags = getattr(image, "tag_v2", {})
    upright = _upright(image)
    plain = _plain_pixels(upright, tags.get(ExifTags.Base.PhotometricInterpretation) == 0)
    plain.info = {key: upright.info[key] for key in ("dpi", IS_STRIP) if key in upright.info}
    return plain


def orientation(image: Image.Image) -> int:
    """How the stored pixels are to be turned, as EXIF's number. A damaged tag says nothing."""
    try:
        number = image.getexif().get(ExifTags.Base.Orientation)
        return int(number) if number in _TURNS else 1
    except Exception:  # Pillow fails on damaged EXIF with errors of any type
        return 1


def upright_resolution(image: Image.Image) -> tuple[float, float] | None:
    """The dots per inch across and down, once the image is upright, if it states likely ones."""
    across, down = map(float, image.info.get("dpi", (0, 0)))
    if not (_LEAST_DPI <= across <= _MOST_DPI and _LEAST_DPI <= down <= _MOST_DPI):
        return None
    return (down, across) if orientation(image) in _SIDEWAYS else (across, down)


def _plain_pixels(image: Image.Image, white_is_zero: bool) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        if not white_is_zero:  # Pillow applies that tag only up to 8 bits
            grey = eight_bits(values)
        else:
            grey = 255 - eight_bits(values) if image.mode == "F" else eight_bits(65535 - values)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = 255
        return Image.fromarray(grey)
    if image.has_transparency_data:
        image = _on_paper(image.convert("LA") if image.mode == "La" else image)
    if image.mode not in ("L", "RGB"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    corner: Any = image.getpixel((0, 0))  # a quick way past nearly all images
    if (corner if image.mode == "L" else max(corner)) < _UNUSED_BITS:
        extremes = image.getextrema()
        darkest, brightest = np.min(extremes), np.max(extremes)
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
    """Load the image, and turn it as its EXIF tag says."""
    is_tiff_sideways = image.format == "TIFF" and orientation(image) in _SIDEWAYS
    # Given a file's name, Pillow maps an uncompressed TIFF, and scrambles one that is turned.
    if name := getattr(image, "filename", ""):
        vars(image)["filename"] = ""
    try:
        image.load()
    finally:
        if name:
            vars(image)["filename"] = name
    if is_tiff_sideways:  # loading has turned it, and has removed the tag
        _turn_resolution(image)
    number = orientation(image)
    # Closing a file may take its pixels away, so the result is never the image itself.
    upright = image.transpose(_TURNS[number]) if number in _TURNS else image.copy()
    if number in _SIDEWAYS:
        _turn_resolution(upright)
    return upright


def _turn_resolution(image: Image.Image) -> None:
    if "dpi" in image.info:
        image.info["dpi"] = image.info["dpi"][::-1]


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
