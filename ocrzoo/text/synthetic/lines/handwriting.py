"""Lines in fonts that imitate handwriting, made uneven as a hand is."""

from random import Random

import numpy as np
from PIL import Image, ImageFilter

from ocrzoo.text.synthetic.lines.degrade import Degradation, scan, texture
from ocrzoo.text.synthetic.lines.media import Medium, resized
from ocrzoo.text.synthetic.lines.render import LineRenderer
from ocrzoo.text.synthetic.warping import warp

_KNOT_ROWS = 5
_KNOTS = 4  # along one height of the line: about two for each letter


class HandwritingRenderer(LineRenderer):
    """Draws random lines that look written with a pen or a pencil."""

    # Such fonts differ widely in how much of their size the small letters take.
    x_height = 0.46

    def _medium(self, rng: Random) -> Medium:
        shape = rng.choices(["", "form", "field"], [92, 6, 2])[0]
        widening, bounce = 2 ** rng.triangular(-0.3, 0.9, 0.25), rng.uniform(0, 0.03)
        medium = Medium(_written, shape, widening=widening, spacing=0.5, bounce=bounce)
        return medium._replace(faintest=rng.uniform(0.7, 1), by_hand=True)


def _written(rng: Random, ink: np.ndarray, medium: Medium) -> np.ndarray:
    ink = _uneven(rng, ink, medium.widening)
    if np.count_nonzero(ink > 127) > 0.17 * ink.size and rng.random() < 0.6:  # a brush
        thinner = np.asarray(Image.fromarray(ink).filter(ImageFilter.MinFilter(3)))
        ink = thinner // 4 * 3 + ink // 4
    if rng.random() < 0.2:
        _rule_the_paper(rng, ink)
    uniform, scale = rng.uniform, min(1.0, rng.uniform(0.5, 1.5))
    strokes = scale * uniform(0.4, 1.2), uniform(0.2, 0.6), rng.choice([1, 1, 1, 1.5, 2.5, 1000])
    flaws, tones = (uniform(0, 0.1), uniform(0, 0.22)), (uniform(0, 130), uniform(190, 255))
    return scan(resized(ink, scale), Degradation(*strokes, *flaws, *tones, uniform(0, 7)), rng)


def _uneven(rng: Random, ink: np.ndarray, widening: float) -> np.ndarray:
    """The letters slant, swell and shrink, so that no two are alike, and the baseline wanders."""
    height, width = ink.shape
    columns, noise = 2 + _KNOTS * width // height, np.random.default_rng(rng.getrandbits(32))
    down = np.linspace(-0.5, 0.5, _KNOT_ROWS)[:, None]
    moves = noise.normal(0, rng.uniform(0.012, 0.038), (2, _KNOT_ROWS, columns))
    moves[0] += noise.normal(0, rng.uniform(0, 0.035), columns)
    moves[0] += down * (rng.gauss(0.05, 0.22) + noise.normal(0, 0.04, columns))
    slow = texture(rng, (2, columns), coarse=True)
    moves[1] += slow[0] * rng.uniform(0, 0.04) + down * noise.normal(
        0, rng.uniform(0, 0.16), columns
    )
    moves[0] *= widening
    out = np.empty((height, max(2, round(width * widening))), np.float32)
    warp(np.pad(ink, ((0, 0), (1, 1))), (moves * height).astype(np.float32), out)
    return out.astype(np.uint8)


def _rule_the_paper(rng: Random, ink: np.ndarray) -> None:
    pitch, strength = max(4, round(len(ink) * rng.uniform(0.25, 1.1))), rng.randint(50, 170)
    for plane in (ink, ink.T) if rng.random() < 0.4 else (ink,):
        rules = plane[rng.randrange(pitch) :: pitch]
        np.maximum(rules, strength, out=rules)
