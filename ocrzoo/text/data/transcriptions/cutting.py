"""Cutting a line out of its page, and straightening it along its baseline."""

from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageStat

from ocrzoo.errors import DataError
from ocrzoo.limits import MAX_PIXELS


def cut_line(page: Image.Image, outline: np.ndarray, baseline: np.ndarray) -> Image.Image:
    """The inside of `outline`, on the colour of its paper. Both are points (N, 2) in pixels."""
    if len(outline) < 3:
        raise DataError("the line has neither a polygon nor a box")
    corner = np.floor(outline.min(axis=0)).clip(0, page.size)
    end = np.ceil(outline.max(axis=0)).clip(0, page.size)
    if (end - corner).min() < 2:
        raise DataError("the line has no area, or lies outside its image")
    if np.ptp(outline, axis=0).prod() > 4 * (end - corner).prod():
        raise DataError("most of the line lies outside its image")
    image, outline = page.crop((*corner.tolist(), *end.tolist())), outline - corner
    inside = Image.new("1", image.size)
    ImageDraw.Draw(inside).polygon(outline.ravel().tolist(), fill=1, outline=1)
    paper = tuple(ImageStat.Stat(image, inside).median)
    image = Image.composite(image, Image.new(image.mode, image.size, paper), inside)
    if len(baseline) < 2 or np.hypot(*(baseline[-1] - baseline[0])) < 2:
        return image
    return _straightened(image, outline, baseline - corner, paper)


def _straightened(
    image: Image.Image, outline: np.ndarray, baseline: np.ndarray, paper: tuple[int, ...]
) -> Image.Image:
    """Rotate the baseline's ends level, and then shift each column up or down onto it."""
    chord = baseline[-1] - baseline[0]
    along = chord / np.hypot(*chord)
    axes = np.array([along, (-along[1], along[0])])  # along the line, and down from it
    # Some tools draw a baseline from right to left. The text is then still on its upper side.
    middle = (outline @ axes[1]).min() + np.ptp(outline @ axes[1]) / 2
    if along[0] < 0.5 and middle > (baseline @ axes[1]).mean():
        axes = -axes
    if np.ptp(outline @ axes[0]) > 3 * np.hypot(*chord) + np.ptp(outline @ axes[1]):
        return image  # so short a baseline does not give the line's direction
    outline, baseline = outline @ axes.T, baseline @ axes.T
    baseline = baseline[baseline[:, 0].argsort(kind="stable")]
    first, last = outline[:, 0].min(), outline[:, 0].max()
    depths = outline[:, 1] - np.interp(outline[:, 0], *baseline.T)
    width, height = max(1, round(last - first)), max(1, round(np.ptp(depths)))
    if width * height > MAX_PIXELS:
        raise DataError("the baseline lies far outside the line")
    columns = np.unique(np.rint([0, *(baseline[:, 0] - first), width]).clip(0, width).astype(int))
    tops = np.column_stack(
        [columns + first, np.interp(columns + first, *baseline.T) + depths.min()]
    )
    bottoms = tops + np.array([0, height])
    edges = zip(columns.tolist(), (tops @ axes).tolist(), (bottoms @ axes).tolist(), strict=True)
    mesh = [
        ((left, 0, right, height), (*top_left, *bottom_left, *bottom_right, *top_right))
        for (left, top_left, bottom_left), (right, top_right, bottom_right) in pairwise(edges)
    ]
    bicubic = Image.Resampling.BICUBIC
    return image.transform((width, height), Image.Transform.MESH, mesh, bicubic, fillcolor=paper)
