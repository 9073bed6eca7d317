"""From any image to the pixels that a network takes. Training and reading share this path."""

import functools
import io
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pi_heif
from PIL import Image, UnidentifiedImageError

from ocrzoo.errors import DataError, first_line
from ocrzoo.limits import MAX_PIXELS, MAX_WIDTH
from ocrzoo.text.preprocess.pixels import eight_bits, plain_image
from ocrzoo.text.preprocess.prepare import Crop, prepare_crop, with_dark_ink
from ocrzoo.text.preprocess.tones import to_grey

pi_heif.register_heif_opener()  # for the HEIC files of phones

RESAMPLE = Image.Resampling.BILINEAR
WIDTH_STEP = 16

ImageLike = Any  # a path, the bytes of a file, an open file, a PIL image or an array


class Sample(NamedTuple):
    """An image with its true text, and a name for reports."""

    name: str
    image: ImageLike
    label: str


@dataclass(frozen=True)
class Preprocess:
    """The rule that brings an image to a network's size.

    With `width` None, the image keeps its proportions (times `stretch`), to the nearest multiple
    of `step`. Nothing is padded: only images of one width share a batch, so a result can never
    depend on the rest of its batch. `prepare` names those of `prepare.STEPS` that come first.
    """

    channels: int
    height: int
    width: int | None
    stretch: float = 1.0
    step: int = WIDTH_STEP
    prepare: tuple[str, ...] = ()

    def shape(self, free_width: int) -> tuple[int, int, int]:
        """The shape of a prepared image. `free_width` counts only if the width is not fixed."""
        return self.channels, self.height, self.width or free_width

    def natural_width(self, size: tuple[int, int]) -> float:
        """The width of an image of `size`, (width, height), once it is scaled but not rounded."""
        return size[0] * self.stretch * self.height / size[1]

    def width_for(self, size: tuple[int, int]) -> int:
        return self.width or self.step * max(1, int(self.natural_width(size) / self.step + 0.5))

    def __call__(self, image: Image.Image) -> np.ndarray:
        """uint8 (channels, height, W) from what `open_image` gives, or from a strip."""
        return self.resize(self.crop(image).image)

    def crop(self, image: Image.Image) -> Crop:
        return prepare_crop(image, self.prepare, colour=self.channels == 3)

    def before_resizing(self, crop: Crop) -> dict[str, float]:
        """The measures of a crop that its resized pixels no longer show.

        They are the number of `lines`, and the logarithms of the `height` in pixels and of the
        `stretch` that rounding the width adds.
        """
        measures, size = (
            {"lines": crop.lines, "height": math.log(crop.image.height)},
            crop.image.size,
        )
        if self.width is None:
            measures["stretch"] = math.log(self.width_for(size) / self.natural_width(size))
        return measures

    def resize(self, image: Image.Image) -> np.ndarray:
        width = self.width_for(image.size)
        if width > MAX_WIDTH:
            raise DataError(
                f"{image.width}x{image.height} is {width} pixels wide at the model's height, "
                f"and the limit is {MAX_WIDTH}: cut it into shorter lines"
            )
        mode, is_strip = "L" if self.channels == 1 else "RGB", "strip" in self.prepare
        if image.mode != mode:
            image = to_grey(image) if is_strip and mode == "L" else image.convert(mode)
        image = image.resize((width, self.height), RESAMPLE)
        image = with_dark_ink(image, self.prepare) if is_strip else image
        pixels = np.frombuffer(image.tobytes(), np.uint8)
        return pixels.reshape(self.height, width, -1).transpose(2, 0, 1).copy()


def open_image(
    given: ImageLike, on_more_frames: Callable[[int], None] | None = None
) -> Image.Image:
    """An upright 8-bit grey or RGB image, with white where it was transparent.

    Of several pages or frames it takes the first, and gives their number to `on_more_frames`.
    """
    with image_errors():
        if isinstance(given, Image.Image):
            return _first_frame(given, on_more_frames)
        if isinstance(given, bytes | bytearray | memoryview):
            given = io.BytesIO(given)
        if isinstance(given, str | os.PathLike) or hasattr(given, "read"):
            with Image.open(given) as image:
                return _first_frame(image, on_more_frames)
        return plain_image(_from_array(given))


@contextmanager
def image_errors() -> Iterator[None]:
    """Turn the errors of opening an image into a DataError."""
    try:
        yield
    except (DataError, MemoryError):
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
    readable = Image.OPEN.keys() - stubs
    return frozenset(end for end, name in formats.items() if name in readable)


def is_image_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in image_suffixes()


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise DataError(f"{width}x{height} is not within 1 to {MAX_PIXELS:,} pixels")


def _first_frame(image: Image.Image, on_more_frames: Callable[[int], None] | None) -> Image.Image:
    _check_size(*image.size)
    plain = plain_image(image)
    # A phone's MPO and Photoshop's PSD hold one picture, with its depth map or its layers.
    if on_more_frames and image.format not in ("MPO", "PSD") and not image.tell():
        with suppress(Exception):  # the file is closed, or damaged after its first frame
            frames = getattr(image, "n_frames", 1)
            if frames > 1:
                on_more_frames(frames)
    return plain


def _from_array(given: ImageLike) -> Image.Image:
    given = given.detach() if hasattr(given, "requires_grad") else given
    array = np.asarray(given.asnumpy() if hasattr(given, "asnumpy") else given)
    if array.ndim == 3 and array.shape[0] in (1, 3) and array.shape[2] > 4:  # as PyTorch has it
        array = array.transpose(1, 2, 0)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (2, 3, 4))
    if array.dtype.kind not in "buif" or not shaped or not array.size:
        raise DataError(
            "expected a path, bytes, a PIL image or an array of (height, width[, channels]), "
            f"not {type(given).__name__} of shape {array.shape}"
        )
    _check_size(array.shape[1], array.shape[0])
    if array.dtype != np.uint8:
        if array.ndim == 3 and array.shape[2] != 3:  # opacity may have a range of its own
            array = np.dstack([eight_bits(array[:, :, :-1]), eight_bits(array[:, :, -1])])
        else:
            array = eight_bits(array)
    return Image.fromarray(array)
