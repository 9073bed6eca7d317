"""Displays of segments or of dots, and the drums of a mechanical meter."""

import re
from random import Random
from string import digits

import numpy as np

from ocrzoo.text.synthetic.glyphs import FontGlyphs
from ocrzoo.text.synthetic.photos.scene import GlyphRow, Layer, Scene, dilated, extent, fill, tinted

_READINGS = "9|99|999|9999|99999|999999|99999999|9.9|99.9|99.9|999.9|9.99|99.99|9.999|999.99|"
_READINGS += "99999.9|0.99|0.999|00999|009999.9|-9.9|-99|-99.9|09:39|19:49|9:59|19:29:09|E9|F99"


def reading(rng: Random) -> str:
    """What a meter, a clock or a pair of scales may show."""
    return re.sub("9", lambda _: rng.choice(digits), rng.choice(_READINGS.split("|")))


def segment_display(rng: Random, font: FontGlyphs, text: str) -> Scene:
    """Liquid crystal or diodes, often with the unlit segments faintly visible."""
    tracking = rng.uniform(0, 3)
    row, unlit = (GlyphRow.of(font, one, tracking) for one in (text, re.sub("[^.:]", "8", text)))
    ink = row.draw()
    faint = unlit.draw(np.zeros_like(ink)) if rng.random() < 0.5 else None
    return _display(rng, ink, faint, rng.choice((row, unlit, unlit)).boxes())


def dot_display(rng: Random, font: FontGlyphs, text: str) -> Scene:
    """Text on a grid of round dots, as on a bus or from the ink jet that dates a package."""
    row, pitch = GlyphRow.of(font, text, rng.uniform(2, 6), 18), rng.choice((3, 4))
    ink = row.draw()
    rows, columns = (side // pitch for side in ink.shape)
    cells = ink[: rows * pitch, : columns * pitch].reshape(rows, pitch, columns, pitch)
    is_lit = cells.sum(axis=1, dtype=int).sum(axis=2) > 80 * pitch**2
    offsets = np.arange(pitch) - (pitch - 1) / 2
    dot = np.clip(pitch * rng.uniform(0.4, 0.55) + 0.4 - np.hypot(offsets, offsets[:, None]), 0, 1)
    grid = np.tile((255 * dot).astype(np.uint8), (rows, columns))
    lit = grid * is_lit.repeat(pitch, 0).repeat(pitch, 1)
    return _display(rng, lit, grid if rng.random() < 0.4 else None, row.boxes())


def drums(rng: Random, font: FontGlyphs, text: str) -> Scene:
    """Each digit in a window of its own. The last may have other colours, as decimals have."""
    row, pitch = GlyphRow.of(font, text, 0), rng.uniform(28, 44)
    middles = row.xs[0] + pitch * np.arange(len(text))
    row = row._replace(xs=middles - row.glyphs[:, 1] - row.glyphs[:, 3] / 2)
    row = row.moved(0, np.array([rng.gauss(0, 1.2) for _ in text]))
    ink, (_, top, _, bottom) = row.draw(), extent(row.boxes())
    half, margin = pitch / 2 - rng.uniform(0.5, 3.5), rng.uniform(2, 8)
    boxes = np.array([(x - half, top - margin, x + half, bottom + margin) for x in middles])
    windows, decimals = np.zeros_like(ink), np.zeros_like(ink)
    first_decimal = len(text) - rng.choice((0, 0, 1, 2, 3))
    for number, box in enumerate(boxes):
        fill(windows if number < first_decimal else decimals, *box)
    dark, light = tinted(rng, rng.uniform(0, 60)), tinted(rng, rng.uniform(170, 255))
    drum, paint = (dark, light) if rng.random() < 0.7 else (light, dark)
    layers = [Layer(windows, drum), Layer(decimals, (190, 40, 40)), Layer(ink, paint)]
    return Scene(tinted(rng, rng.uniform(0, 255)), layers, boxes, 110, True)


def _display(rng: Random, lit: np.ndarray, unlit: np.ndarray | None, boxes: np.ndarray) -> Scene:
    shines = rng.random() < 0.5
    ground = rng.uniform(0, 60) if shines else rng.uniform(110, 220)
    grey = rng.uniform(130, 255) if shines else rng.uniform(0, ground - 70)
    colour, layers = tinted(rng, grey), []
    if unlit is not None:
        layers.append(Layer(unlit, colour, rng.uniform(0.03, 0.18)))
    if shines and rng.random() < 0.5:
        layers.append(Layer(dilated(lit, 2), colour, rng.uniform(0.1, 0.35)))
    elif rng.random() < 0.3:  # liquid crystal throws a shadow on its reflector
        layers.append(Layer(lit, (0, 0, 0), 0.2, (rng.uniform(-2, 2), 2)))
    boxes = boxes + np.array([-1, -1, 1, 1]) * rng.uniform(0, 6)
    return Scene(tinted(rng, ground), [*layers, Layer(lit, colour)], boxes, abs(grey - ground))
