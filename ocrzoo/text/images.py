"""From any image to the pixels that a network takes. Training and reading share this path."""

from __future__ import annotations

import functools
import io
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ocrzoo.errors import DataError, first_line

RESAMPLE = Image.Resampling.BILINEAR
MAX_PIXELS = 50_000_000  # of a file: an A4 page at 600 dpi has 35 million
MAX_WIDTH = 8192  # after resizing: some 700 characters of print
WIDTH_STEP = 16
STRIDE = 4  # columns of an image for each frame of a network

ImageLike = Any  # a path, the bytes of a file, an open file, a PIL image or an array


@dataclass(frozen=True)
class Preprocess:
    """The rule that brings an image to a network's size.

    With `width` None, the image keeps its proportions (times `stretch`), to the nearest multiple
    of `step`. Nothing is padded: only images of one width share a batch, so a result can never
    depend on the rest of its batch.
    """

    channels: int
    height: int
    width: int | None
    stretch: float = 1.0
    step: int = WIDTH_STEP

    def width_for(self, size: tuple[int, int]) -> int:
        scaled = size[0] * self.stretch * self.height / size[1]
        return self.width or self.step * max(1, int(scaled / self.step + 0.5))

    def __call__(self, image: Image.Image) -> np.ndarray:
        """uint8 (channels, height, W) from what `open_image` gives."""
        width = self.width_for(image.size)
        if width > MAX_WIDTH:
            raise DataError(
                f"{image.width}x{image.height} is {width} pixels wide at the model's height, "
                f"and the limit is {MAX_WIDTH}: cut it into shorter lines"
            )
        image = image.convert("L" if self.channels == 1 else "RGB")
        pixels = np.asarray(image.resize((width, self.height), RESAMPLE))
        return np.ascontiguousarray(np.atleast_3d(pixels).transpose(2, 0, 1))


def open_image(source: ImageLike) -> Image.Image:
    """An upright 8-bit grey or RGB image, with white where it was transparent."""
    try:
        if isinstance(source, Image.Image):
            return _plain(source)
        if isinstance(source, bytes | bytearray | memoryview):
            source = io.BytesIO(source)
        if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
            with Image.open(source) as image:
                return _plain(image)
        return _plain(_from_array(source))
    except DataError:
        raise
    except UnidentifiedImageError as error:
        raise DataError("not an image that Pillow can read") from error
    except Image.DecompressionBombError as error:
        raise DataError(f"more than the limit of {MAX_PIXELS:,} pixels") from error
    except Exception as error:  # Pillow's decoders fail on damaged files with errors of any type
        raise DataError(getattr(error, "strerror", None) or first_line(error)) from error


@functools.cache
def image_suffixes() -> frozenset[str]:
    """The endings of the formats that Pillow reads, less those it merely recognises."""
    stubs = {"BUFR", "GRIB", "HDF5", "MPEG", "WMF", "EPS", "IPTC"}
    formats = Image.registered_extensions()
    return frozenset(
        end for end, name in formats.items() if name in Image.OPEN and name not in stubs
    )


def is_image_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in image_suffixes()


def _plain(image: Image.Image) -> Image.Image:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise DataError(f"{image.width}x{image.height} is not within 1 to {MAX_PIXELS:,} pixels")
    image = ImageOps.exif_transpose(image)
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        grey = _eight_bits(values)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = 255
        return Image.fromarray(grey)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return (
        image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")
    )


def _from_array(source: Any) -> Image.Image:
    array = np.asarray(source.asnumpy() if hasattr(source, "asnumpy") else source)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if array.dtype.kind not in "buif" or not shaped or not array.size:
        raise DataError(
            "expected a path, bytes, a PIL image or an array of (height, width[, channels]), "
            f"not {type(source).__name__} of shape {array.shape}"
        )
    return Image.fromarray(array if array.dtype == np.uint8 else _eight_bits(array))


def _eight_bits(values: np.ndarray) -> np.ndarray:
    """Wide pixel types state no range, so white is the first usual one that holds them all."""
    brightest = values.max()
    if not 0 <= values.min() <= brightest <= 65535:
        raise DataError("pixel values must be from 0 to 1, to 255 or to 65535")
    white = next(top for top in (1, 255, 65535) if brightest <= top)
    eight: np.ndarray = (values * np.float32(255 / white) + 0.5).astype(np.uint8)
    return eight
