"""Opening an image from a path, bytes, a file, a PIL image or an array."""

import functools
import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pi_heif
from PIL import Image, UnidentifiedImageError

from ocrzoo.errors import DataError, first_line
from ocrzoo.imaging.pixels import eight_bits, plain_image
from ocrzoo.limits import MAX_PIXELS

pi_heif.register_heif_opener()  # for the HEIC files of phones

RESAMPLE = Image.Resampling.BILINEAR

ImageLike = Any  # a path, the bytes of a file, an open file, a PIL image or an array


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


def is_one_image(given: Any) -> bool:
    """Whether it is one image or file, and no collection of them."""
    shape: Any = getattr(given, "shape", ())
    is_array = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    is_file = isinstance(given, str | bytes | bytearray | memoryview) or hasattr(given, "read")
    return is_array or is_file or not (isinstance(given, Iterable) or hasattr(given, "__getitem__"))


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
