"""Counting the frames of an image file, including those that turn out to be damaged."""

import io
import os
from contextlib import suppress
from typing import BinaryIO, Literal

from PIL import ExifTags, Image

from ocrzoo.limits import MAX_PAGES

_COMPRESSED = ("WEBP", "AVIF", "HEIF", "JPEG2000")
_LEAST_ZEROS, _BLOCK = 512, 4096  # bytes
_GIF_FRAME = b",\0\0\0\0\1\0\1\0\0\2\2D\1\0;"  # of one pixel, with the end mark


def count_frames(image: Image.Image, file: BinaryIO) -> int:
    """`file` is the image's own, opened once more. Counting stops just past the limit of pages."""
    if image.format == "TIFF":
        return _count_tiff_frames(file)
    if image.format in ("MPO", "PSD"):  # one picture, with its previews or its layers
        return 1
    for count in range(1, MAX_PAGES + 1):
        try:
            image.seek(count)
        except EOFError:
            return count + (image.format == "GIF" and _is_cut_gif(file, count))
        except Exception:  # reading this frame will report the damage
            return count + 1
    return MAX_PAGES + 1


def ends_in_zeros(image: Image.Image, file: BinaryIO) -> bool:
    """Whether zeros stand where compressed pixels should. A JPEG has its own test."""
    is_tiff = image.format == "TIFF" and image.info.get("compression") != "raw"
    if not (is_tiff or image.format in _COMPRESSED):
        return False
    # Metadata may end in zeros, and some programs fill a TIFF up to a whole block.
    size, spare = file.seek(0, os.SEEK_END), len(image.info.get("exif") or b"") + _LEAST_ZEROS
    length = max(spare, size % _BLOCK == 0 and _BLOCK)
    file.seek(max(0, size - length))
    is_zero = not file.read().strip(b"\0")
    file.seek(0)
    return is_zero


def thumbnails(image: Image.Image, count: int) -> list[int]:
    """The numbers, from 1, of the frames that a TIFF marks as small copies of its other frames."""
    numbers = []
    for index in range(count if image.format == "TIFF" else 0):
        with suppress(Exception):  # reading this frame will report the damage
            image.seek(index)
            if image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
                numbers.append(index + 1)
    return numbers if len(numbers) < count else []


def _is_cut_gif(file: BinaryIO, frames: int) -> bool:
    """Pillow stops quietly where the data end. Only a GIF without an end takes more frames."""
    data = file.read()
    if data.endswith(b"\0;"):
        return False
    with suppress(Exception), Image.open(io.BytesIO(data + _GIF_FRAME)) as longer:
        return bool(getattr(longer, "n_frames", 1) > frames)
    return True


def _count_tiff_frames(file: BinaryIO) -> int:
    """Each frame's tags end in a link to the next. Pillow stops quietly at tags that are cut."""
    header = file.read(16)
    order: Literal["little", "big"] = "little" if header.startswith(b"II") else "big"
    is_big_tiff = b"+" in header[:4]
    count_size, tag_size, link_size = (8, 20, 8) if is_big_tiff else (2, 12, 4)
    link, end = header[link_size : 2 * link_size], file.seek(0, os.SEEK_END)
    starts: set[int] = set()
    while len(link) == link_size and len(starts) <= MAX_PAGES:
        start = int.from_bytes(link, order)
        if not start or start in starts:
            return len(starts)
        starts.add(start)
        if start >= end:
            return len(starts)
        file.seek(start)
        tags = int.from_bytes(file.read(count_size), order)
        file.seek(min(end, start + count_size + tags * tag_size))
        link = file.read(link_size)
    return len(starts) + 1  # the link is cut off, and what it led to is lost
