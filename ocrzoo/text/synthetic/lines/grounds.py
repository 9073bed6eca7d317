"""What lies under or over a line: shadows, highlighter, tints, fading, and the reverse page."""

from random import Random

import numpy as np
from PIL import Image, ImageFilter

from ocrzoo.text.synthetic.lines.degrade import texture

_SHARE = 0.24  # of all lines


def on_a_ground(rng: Random, line: np.ndarray) -> np.ndarray:
    """`line` is uint8, with dark ink. Most lines stay as they are."""
    if rng.random() > _SHARE:
        return line
    effects = _shaded, _marked, _faded, _shown_through, _tinted, _dithered, _grainy, _beside_a_bar
    effect = rng.choices(effects, [3, 3, 4, 4, 3, 1, 3, 3])[0]
    return effect(rng, line.astype(np.float32)).clip(0, 255).astype(np.uint8)


def _along(rng: Random, line: np.ndarray, least: float) -> np.ndarray:
    """A factor for each column, which changes slowly between `least` and 1."""
    knots = [
        rng.choice([1, rng.uniform(least, 1)]) for _ in range(2 + line.shape[1] // len(line) // 2)
    ]
    places = np.linspace(0, len(knots) - 1, line.shape[1])
    return np.interp(places, range(len(knots)), knots).astype(np.float32)


def _shaded(rng: Random, line: np.ndarray) -> np.ndarray:
    return line * _along(rng, line, 0.3)


def _marked(rng: Random, line: np.ndarray) -> np.ndarray:
    """Highlighter, a shaded cell or a shadow with a sharp edge."""
    height, width = line.shape
    left, right = sorted(rng.randint(0, width) for _ in "lr")
    top, bottom = (max(0, round(height * rng.uniform(-0.2, 0.25))) for _ in "tb")
    line[top : height - bottom, left : rng.choice([right, width])] *= rng.uniform(0.4, 0.9)
    return line


def _faded(rng: Random, line: np.ndarray) -> np.ndarray:
    paper = np.float32(np.median(line[::3, ::3]))
    return paper + (line - paper) * _along(rng, line, 0.18)


def _shown_through(rng: Random, line: np.ndarray) -> np.ndarray:
    reverse = np.roll(line[:, ::-1], rng.randrange(len(line)), axis=0).astype(np.uint8)
    soft = Image.fromarray(reverse).filter(ImageFilter.BoxBlur(len(line) * rng.uniform(0.01, 0.04)))
    return line * (1 - np.float32(rng.uniform(0.1, 0.4) / 255) * (255 - np.asarray(soft)))


def _tinted(rng: Random, line: np.ndarray) -> np.ndarray:
    """The dots of a printer's screen, or those that a fax makes of a grey ground."""
    if rng.random() < 0.5:
        dots = texture(rng, line.shape, coarse=False) > rng.uniform(1.1, 2.3)
    else:
        rows, columns = np.ogrid[: line.shape[0], : line.shape[1]]
        pace = np.float32(2 * np.pi / max(3, len(line) * rng.uniform(0.08, 0.2)))
        dots = np.cos(rows * pace) * np.cos(columns * pace) > rng.uniform(0.4, 0.85)
    return line * (1 - dots * np.float32(rng.uniform(0.5, 1) * min(1, len(line) / 36)))


def _dithered(rng: Random, line: np.ndarray) -> np.ndarray:
    if len(line) < 34:
        return line
    grey = Image.fromarray((line * rng.uniform(0.7, 1)).astype(np.uint8))
    return np.asarray(grey.convert("1").convert("L"))


def _grainy(rng: Random, line: np.ndarray) -> np.ndarray:
    """Stained or coarse paper."""
    grain = texture(rng, line.shape, coarse=rng.random() < 0.5)
    return line * (0.85 + np.float32(rng.uniform(0.03, 0.12)) * grain)


def _beside_a_bar(rng: Random, line: np.ndarray) -> np.ndarray:
    """The edge of a dark cell or of the scan, or the inverted paper around light text."""
    for edge in line, line[::-1], line.T, line.T[::-1]:
        if rng.random() < 0.4:
            edge[: round(len(line) * rng.uniform(0.02, 0.09))] = rng.uniform(0, 120)
    return line
