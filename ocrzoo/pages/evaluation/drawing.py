"""Pictures of pages with the lines that were found on them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from ocrzoo.imaging.geometry import LineShape
from ocrzoo.pages.data.scans import TruePage
from ocrzoo.store.ownership import PICTURE_MARK

_SIDE, _TILE, _GAP = 1100, (520, 720), 10
_RIGHT, _EXTRA, _MISSED, _ORDER = (0, 140, 60), (230, 120, 0), (215, 25, 30), (20, 70, 210)
LEGEND = "Green lines were found, red ones were missed, and orange ones match no true line."


def draw_lines(
    page: TruePage, rows: Sequence[Sequence[LineShape]], pairs: Mapping[int, int]
) -> Image.Image:
    """The page, with each line's outline and its number in the reading order."""
    scale = _SIDE / max(page.image.size)
    size = max(1, round(page.image.width * scale)), max(1, round(page.image.height * scale))
    image = page.image.resize(size, Image.Resampling.BILINEAR).convert("RGB")
    draw, font = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(11)
    matched = set(pairs.values())
    found = enumerate(part for row in rows for part in row)
    shapes = [(line, _RIGHT if number in matched else _EXTRA) for number, line in found]
    shapes += [(line, _MISSED) for number, line in enumerate(page.lines) if number not in pairs]
    for line, colour in shapes:
        outline = line._replace(height=0.8 * line.height).outline() * scale
        draw.polygon(outline.ravel().tolist(), (*colour, 40), colour)
    starts = [scale * row[0].points[0] - (5, 0) for row in rows]
    if len(starts) > 1:
        draw.line(np.ravel(starts).tolist(), (*_ORDER, 110))
    for number, (x, y) in enumerate(starts, 1):
        draw.text(
            (max(x, 14), y), str(number), _ORDER, font, "rm", stroke_width=1, stroke_fill="white"
        )
    return image


def draw_samples(path: Path, pictures: Sequence[Image.Image]) -> None:
    """Save the pictures on one sheet, three in a row."""
    width, height = _TILE
    size = 3 * (width + _GAP) + _GAP, -(-len(pictures) // 3) * (height + _GAP) + 4 * _GAP
    sheet = Image.new("RGB", size, "white")
    ImageDraw.Draw(sheet).text((_GAP, _GAP), LEGEND, "black", ImageFont.load_default(16))
    for number, picture in enumerate(pictures):
        picture.thumbnail(_TILE)
        row, column = divmod(number, 3)
        sheet.paste(picture, (_GAP + column * (width + _GAP), 4 * _GAP + row * (height + _GAP)))
    mark = PngImagePlugin.PngInfo()
    for key, value in PICTURE_MARK.items():
        mark.add_text(key, value)
    sheet.save(path, format="png", pnginfo=mark)
