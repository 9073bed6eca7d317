"""Charts, whose ticks, curves and bars look much like small text."""

import numpy as np
from PIL import Image, ImageDraw

from ocrzoo.pages.synthetic.sheet import Area, TextStyle
from ocrzoo.pages.synthetic.writer import Typesetter

_FINER = 2  # than the sheet, that the curves are drawn


def chart(writer: Typesetter, area: Area, style: TextStyle) -> float:
    """Two axes with ticks and numbers, around some series. Gives the y at which it ends."""
    rng, sheet, size = writer.rng, writer.sheet, style.size
    right = min(area.right, area.left + size * rng.uniform(12, 35))
    bottom = min(area.bottom - 2 * size, area.top + size * rng.uniform(6, 16))
    plot = Area(area.left + 3.5 * size, area.top + size, right, bottom)
    if min(plot.width, bottom - plot.top) < 4 * size:
        return area.top
    weight, tick = size * rng.uniform(0.04, 0.1), size * rng.uniform(0.2, 0.6)
    outside, minor, length = tick * (rng.random() < 0.7), rng.choice([1, 1, 2, 5]), rng.random() / 2
    sheet.frame(plot if rng.random() < 0.5 else plot._replace(right=plot.left), weight)
    sheet.rule(plot._replace(top=bottom), weight)
    rows, columns = (
        int(side / size / rng.uniform(1.8, 4)) + 1 for side in (bottom - plot.top, plot.width)
    )
    for number, y in enumerate(np.linspace(plot.top, bottom, rows * minor + 1).tolist()):
        share, left = 0.55 if number % minor else 1, plot.left
        sheet.rule(Area(left - share * outside, y, left + share * (tick - outside), y), weight)
        if not number % minor:
            label = Area(area.left, y - size / 2, left - outside - 0.35 * size, y + size)
            writer.cell(label, style, length, 1)
    for x in np.linspace(plot.left, right, columns + 1).tolist():
        sheet.rule(Area(x, bottom + outside - tick, x, bottom + outside), weight)
        label = Area(x - size, bottom + outside + 0.2 * size, x + size, bottom + 2 * size)
        writer.cell(label, style, length / 2, 0.5)
    cover = sheet.cover[sheet.slices(plot)]
    if cover.size:
        cover += _series(writer, (cover.shape[1], cover.shape[0]), size)
    return bottom + 2 * size


def _series(writer: Typesetter, size: tuple[int, int], unit: float) -> np.ndarray:
    """Ink from 0 to 1: curves, markers or bars."""
    rng, (width, height) = writer.rng, (_FINER * side for side in size)
    draw = ImageDraw.Draw(image := Image.new("L", (width, height)))
    for _ in range(rng.randint(1, 3)):
        count, ink = rng.choice([2, 5, 12, 40]), rng.randint(90, 255)
        xs, radius = np.linspace(0.05, 0.95, count) * width, _FINER * unit * rng.uniform(0.1, 0.35)
        ys = height * (rng.random() + np.cumsum([rng.gauss(0, 0.4) / count**0.5 for _ in xs]))
        points, kind = np.column_stack([xs, ys.clip(0, height)]).tolist(), rng.random()
        if kind < 0.7:
            draw.line([tuple(point) for point in points], ink, max(1, round(radius / 2)))
        for x, y in points if kind > 0.85 else ():
            draw.rectangle((x, y, x + 0.5 * width / count, height), ink)
        for x, y in points if 0.4 < kind < 0.85 else ():
            draw.ellipse((x - radius, y - radius, x + radius, y + radius), ink)
    return np.asarray(image.reduce(_FINER), np.float32) / 255
