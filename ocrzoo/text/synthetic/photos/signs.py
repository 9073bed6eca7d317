"""Words as signs, posters and labels show them."""

from random import Random
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

from ocrzoo.text.synthetic.glyphs import EM, FontGlyphs
from ocrzoo.text.synthetic.photos.scene import (
    LEFT,
    GlyphRow,
    Layer,
    Scene,
    dilated,
    extent,
    fill,
    tinted,
)


def sign(rng: Random, font: FontGlyphs, text: str) -> Scene:
    """The text, often with neighbouring lines and words that reach into its crop."""
    spaced = rng.random() < (0.1 if text.isupper() else 0.02)
    tracking = EM * (rng.uniform(0.1, 0.6) if spaced else rng.triangular(-0.06, 0.1, 0))
    bolder = rng.choices((0, 1, 2), (74, 22, 6 * font.regular))[0]
    row = GlyphRow.of(font, text, tracking + bolder, EM * rng.uniform(0.25, 0.5))
    if rng.random() < 0.03:
        row = row.moved(0, np.array([rng.gauss(0, 0.05 * EM) for _ in row.xs]))
    ink, boxes = row.draw(), row.boxes()
    boxes += (-bolder, -bolder, bolder, bolder)
    edges = extent(boxes)
    _add_neighbours(rng, ink, font, edges, tracking)
    ink = dilated(ink, bolder)

    contrast = rng.triangular(35, 255, 150)
    dark = rng.uniform(0, 255 - contrast)
    ground, grey = rng.sample((dark, dark + contrast), 2)
    layers = [*_surroundings(rng, ink, edges), *_lettering(rng, ink, grey, ground)]
    return Scene(tinted(rng, ground), layers, boxes, contrast)


def _add_neighbours(
    rng: Random, ink: np.ndarray, font: FontGlyphs, edges: tuple[float, ...], tracking: float
) -> None:
    left, top, right, bottom = edges
    for side in ("above", "below", "before", "after"):
        if rng.random() > 0.25:
            continue
        chars = rng.choices((ascii_lowercase, ascii_uppercase, digits), (5, 5, 1))[0]
        length = 3 if side in ("before", "after") else rng.randint(3, 16)
        row = GlyphRow.of(font, "".join(rng.choices(chars + "   ", k=length)).strip(), tracking)
        if not len(row.xs):
            continue
        _, other_top, other_right, other_bottom = extent(row.boxes())
        leading, space = EM * rng.uniform(0.06, 0.45), EM * rng.uniform(0.3, 0.6) + 2 * tracking
        offsets = {
            "above": (rng.uniform(-LEFT, EM), top - leading - other_bottom),
            "below": (rng.uniform(-LEFT, EM), bottom + leading - other_top),
            "before": (left - space - other_right, 0),
            "after": (right + space - LEFT, 0),
        }
        row.moved(*offsets[side]).draw(ink)


def _surroundings(rng: Random, ink: np.ndarray, edges: tuple[float, ...]) -> list[Layer]:
    """Now and then, the rim of the sign and what lies beyond it, or rules around the text."""
    if rng.random() > 0.3:
        return []
    mask, (height, width) = np.zeros_like(ink), ink.shape
    left, top, right, bottom = (
        edge + way * EM * rng.uniform(0.08, 0.5)
        for edge, way in zip(edges, (-1.5, -1, 1.5, 1), strict=True)
    )
    depth = rng.choice((2, 4, 8, width, width))
    bands = [
        (0, top - depth, width, top),
        (0, bottom, width, bottom + depth),
        (left - depth, 0, left, height),
        (right, 0, right + depth, height),
    ]
    for band in rng.sample(bands, rng.randint(1, 4)):
        fill(mask, *band)
    return [Layer(mask, tinted(rng, rng.uniform(0, 255)))]


def _lettering(rng: Random, ink: np.ndarray, grey: float, ground: float) -> list[Layer]:
    """The letters, with an outline, a shadow or depth. `grey` and `ground` are luminances."""
    face = Layer(ink, tinted(rng, grey))
    style = rng.choices(("plain", "outline", "hollow", "shadow", "deep"), (72, 9, 3, 10, 6))[0]
    if style == "plain":
        return [face]
    if style == "hollow":
        inside = Layer(ink, tinted(rng, ground + (grey - ground) * rng.uniform(-0.1, 0.3)))
        return [face._replace(mask=dilated(ink, rng.randint(1, 2))), inside]
    # What lies behind a letter must differ from it, or it would only fill the letter's holes.
    behind = tinted(rng, rng.uniform(0, grey - 90) if grey > 125 else rng.uniform(grey + 90, 255))
    if style == "outline":
        return [Layer(dilated(ink, rng.randint(1, 3)), behind), face]
    across, down = rng.uniform(-4, 4), rng.uniform(-2, 4)
    if style == "shadow":
        opacity = rng.uniform(0.3, 1.0 if grey > ground else 0.5)
        return [Layer(ink, (0, 0, 0), opacity, (across, down)), face]
    return [*(Layer(ink, behind, 1.0, (across * n, down * n)) for n in (1, 0.66, 0.33)), face]
