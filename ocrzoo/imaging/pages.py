"""A page as the models take it: with square pixels, and in a grey that still shows all its text."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from ocrzoo.limits import MAX_PIXELS

_MOST_PIXELS = 1_000_000  # of the copy that is searched for edges
_EDGE = 48  # levels between two neighbouring pixels, in one colour channel
_HIDDEN = 0.25  # the brightness hides an edge if it has less than this share of it
_BLOCK = 16  # pixels along the side of a square
_LEAST_EDGES = 8  # hidden ones, for such a square to count


def grey_page(page: Image.Image) -> Image.Image:
    """The brightness. Where that hides edges, as of red on green, one colour channel stands in."""
    if page.mode == "L":
        return page
    grey, factor = page.convert("L"), math.ceil(math.sqrt(page.width * page.height / _MOST_PIXELS))
    sample = np.asarray(_sampled(page, 4 * factor))[:, :, :3].T.astype(np.int16, order="C")
    if np.ptp(sample, axis=0).max() < _EDGE / 2:  # it has no strong colour
        return grey
    small = _sampled(page, factor)
    brightness, *channels = (
        np.abs(np.diff(np.asarray(plane, np.int16)))
        for plane in (small.convert("L"), *small.split()[:3])
    )
    least = np.maximum(_EDGE, brightness * round(1 / _HIDDEN))
    hidden = [channel > least for channel in channels]
    if not any(edges.any() for edges in hidden):
        return grey
    counts = np.array([_in_blocks(edges) for edges in hidden])
    regions, _ = ndimage.label(ndimage.binary_dilation(counts.max(axis=0) >= _LEAST_EDGES))
    for rows, columns in ndimage.find_objects(regions):
        box = np.array([columns.start, rows.start, columns.stop, rows.stop]) * _BLOCK * factor
        best = int(counts[:, rows, columns].sum(axis=(1, 2)).argmax())
        grey.paste(page.crop(box.tolist()).getchannel(best), box[:2].tolist())
    return grey


def _sampled(page: Image.Image, step: int) -> Image.Image:
    return page.resize([-(-side // step) for side in page.size], Image.Resampling.NEAREST)


def _in_blocks(edges: np.ndarray) -> np.ndarray:
    counts = np.zeros([-(-side // _BLOCK) for side in edges.shape], int)
    rows, columns = np.divmod(np.flatnonzero(edges), edges.shape[1])
    np.add.at(counts, (rows // _BLOCK, columns // _BLOCK), 1)
    return counts


def with_square_pixels(page: Image.Image) -> Image.Image | None:
    """A fax has half as many rows as columns in an inch, and its file says so."""
    dpi = [float(value) for value in page.info.get("dpi", (0, 0))]
    if not all(value >= 50 for value in dpi) or not 1.3 < max(dpi) / min(dpi) < 4.5:
        return None
    width, height = round(page.width * max(dpi) / dpi[0]), round(page.height * max(dpi) / dpi[1])
    if width * height > MAX_PIXELS:
        return None
    return page.resize((width, height), Image.Resampling.BICUBIC)
