"""Opening a transcription's image, and finding where on it the file's coordinates lie.

Coordinates may be scaled. And where an EXIF tag turns the image, some tools measure in the pixels
as they are stored and others in the image as it is shown, and no format says which.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ocrzoo.errors import DataError
from ocrzoo.formats.transcriptions.transcription import FRACTIONS, TextLine, Transcription
from ocrzoo.imaging.images import image_errors, open_image
from ocrzoo.imaging.pixels import orientation

_TOLERANCE = 0.03  # between the proportions of a page and of its image
_MEASURED_SIZE, _RIM = 1000, 4  # pixels
_LEAST_GAP = 0.12  # between two values of `_ink_agreement`, however many lines there are


class PlacedPage(NamedTuple):
    image: Image.Image
    lines: list[TextLine]  # those of the transcription, in the pixels of `image`


class _Turn(NamedTuple):
    """An EXIF orientation, as the steps from the stored pixels to the image that is shown."""

    swaps_axes: bool
    flips_x: bool
    flips_y: bool

    @classmethod
    def of(cls, number: int) -> "_Turn":
        steps = (5, 6, 7, 8), (2, 3, 6, 7), (3, 4, 7, 8)
        return cls(*(number in numbers for numbers in steps))

    def stored(self, shown: Image.Image) -> Image.Image:
        image = shown.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self.flips_x else shown
        image = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM) if self.flips_y else image
        return image.transpose(Image.Transpose.TRANSPOSE) if self.swaps_axes else image

    def shown(self, points: np.ndarray, shown_size: tuple[int, int]) -> np.ndarray:
        points = points[:, ::-1] if self.swaps_axes else points
        return np.where((self.flips_x, self.flips_y), np.subtract(shown_size, points), points)


def place_page(scan: str, page: Transcription) -> PlacedPage:
    """Raises DataError if the image cannot be read, or it is not clear where the lines are."""
    image, turn = open_image(scan), _turn_of(scan, page)
    if page.format == FRACTIONS:
        return PlacedPage(image, _moved(page.lines, lambda points: points * image.size))
    as_shown = _scaled(page, image, image.info.get("dpi"))
    as_stored = _scaled(page, turn.stored(image)) if any(turn) else None
    if as_shown and as_stored and _drawn(as_shown):
        gap = _ink_agreement(as_shown) - _ink_agreement(as_stored)
        if abs(gap) < max(_LEAST_GAP, len(_drawn(as_shown)) ** -0.5):  # few lines may fit by chance
            raise DataError(
                f"{page.path}: an EXIF tag turns {scan}, and it is not clear whether the lines "
                "were drawn with or without that turn: save the image as they fit it, with no tag"
            )
        as_shown = as_shown if gap >= 0 else None
    if as_shown:
        return as_shown
    if not as_stored:
        assert page.size
        shapes = "the page is {:g}x{:g}, and its image {}x{}".format(*page.size, *image.size)
        is_turned = _has_shape(page.size[::-1], image.size)
        cause = "turned" if is_turned else "cropped, or they do not belong together"
        raise DataError(f"{page.path}: {shapes}; one of them was {cause}")
    turned = PlacedPage(image, _moved(as_stored.lines, lambda xy: turn.shown(xy, image.size)))
    # A camera that looks down at a page often gives a tag to pixels that are upright already.
    is_mirrored = sum(turn) % 2 == 1
    return turned if is_mirrored else max(turned, as_stored, key=_uprightness)


def _turn_of(scan: str, page: Transcription) -> _Turn:
    """Also refuses an image of several pages. Its smaller frames are previews of the first."""
    with image_errors(), Image.open(scan) as image:
        turn, area, has_more = _Turn.of(orientation(image)), image.width * image.height, False
        with suppress(Exception):  # there is no second frame, or it is damaged
            image.seek(1)
            has_more = image.format not in ("MPO", "PSD") and 3 * image.width * image.height > area
    if has_more:
        raise DataError(f"{page.path}: {scan} has several pages; save each as a file of its own")
    return turn


def _scaled(
    page: Transcription, image: Image.Image, dpi: Sequence[float] | None = None
) -> PlacedPage | None:
    """None if the page has another shape than the image, in pixels and on paper, as for a fax."""
    if page.size is None:
        return PlacedPage(image, page.lines)
    on_paper = (
        np.divide(image.size, np.array(dpi, float)).tolist() if dpi and min(dpi) > 0 else image.size
    )
    if not any(_has_shape(page.size, size) for size in (image.size, on_paper)):
        return None
    scale = np.divide(image.size, page.size)
    return PlacedPage(image, _moved(page.lines, lambda points: points * scale))


def _has_shape(size: Sequence[float], other: Sequence[float]) -> bool:
    return bool(abs(np.log(size[0] / size[1] * other[1] / other[0])) <= _TOLERANCE)


def _moved(lines: Sequence[TextLine], move: Callable[[np.ndarray], np.ndarray]) -> list[TextLine]:
    return [TextLine(line.id, line.text, move(line.outline), move(line.baseline)) for line in lines]


def _ink_agreement(page: PlacedPage) -> float:
    """The logarithm of how much more the grey changes inside the outlines than just around them."""
    grey = page.image.convert("L")
    grey.thumbnail((_MEASURED_SIZE, _MEASURED_SIZE))
    mask, scale = Image.new("L", grey.size), np.divide(grey.size, page.image.size)
    for line in _drawn(page):
        ImageDraw.Draw(mask).polygon((line.outline * scale).ravel().tolist(), fill=1)
    pixels, inside = np.asarray(grey, np.float32), np.asarray(mask) > 0
    around = (np.asarray(mask.filter(ImageFilter.MaxFilter(_RIM * 2 + 1))) > 0) & ~inside
    change = np.abs(np.diff(pixels, axis=0, append=pixels[-1:]))
    change += np.abs(np.diff(pixels, axis=1, append=pixels[:, -1:]))
    inner, outer = (1 + change[part].sum() / max(1, part.sum()) for part in (inside, around))
    return float(np.log(inner / outer))


def _drawn(page: PlacedPage) -> list[TextLine]:
    return [line for line in page.lines if len(line.outline) > 2]


def _uprightness(page: PlacedPage) -> float:
    """Upright lines are wide, each lies below the one before, and baselines are low in them."""
    lines = _drawn(page)
    middles = [(line.outline[:, 1].min() + line.outline[:, 1].max()) / 2 for line in lines]
    is_wide = [np.subtract(*np.ptp(line.outline, axis=0)) for line in lines]
    is_low = [
        line.baseline[:, 1].mean() - middle
        for line, middle in zip(lines, middles, strict=True)
        if len(line.baseline)
    ]
    return float(3 * np.sign(is_wide).sum() + np.sign([*np.diff(middles), *is_low]).sum())
