"""Ink that is no part of a line's text: its neighbours, the rules of a table or a form, specks."""

from random import Random

import numpy as np
from PIL import Image, ImageDraw

from ocrzoo.imaging.geometry import Box
from ocrzoo.text.synthetic.glyphs import FontGlyphs
from ocrzoo.text.synthetic.lines.degrade import stamp, texture
from ocrzoo.text.synthetic.lines.typeset import TypesetLine


def add_neighbours(
    rng: Random, ink: np.ndarray, font: FontGlyphs, line: TypesetLine, text: Box, spread: float
) -> None:
    """The lines above and below, and the next column, as far as they reach into the image."""
    boxes, em = line.boxes[~line.in_second_font][::-1].copy(), font.em
    leading = spread * em * rng.triangular(0.85, 1.35, 1.1)
    for side in (-1, 1):
        if rng.random() < 0.5:
            xs, ys = line.xs + rng.uniform(-em, em), line.ys + side * leading
            stamp(ink, font.ink, boxes, xs, ys, line.strengths)
    if len(boxes) and rng.random() < 0.12:
        gap, (_, left, _, width, _) = em * rng.uniform(0.45, 0.8), boxes[-1]
        # Only a sliver of a letter may show, or it would have to be read.
        before = min(text.left - gap, 0.15 * em) - left - width
        after = max(text.right + gap, ink.shape[1] - 0.15 * em) - left
        xs = np.array([rng.choice([before, after])])
        stamp(ink, font.ink, boxes[-1:].copy(), xs, line.ys, line.strengths)


def add_rules(
    rng: Random, ink: np.ndarray, em: int, line: TypesetLine, text: Box, cell: bool
) -> None:
    """A cell has rules close to its text. A form has one under it, and links are underlined."""
    weight, strength = max(1, round(em * rng.uniform(0.02, 0.08))), rng.choice([255, 255, 150])

    def draw(plane: np.ndarray, at: float) -> None:
        rule = plane[max(0, round(at)) : max(0, round(at) + weight)]
        np.maximum(rule, strength, out=rule)

    if rng.random() < (0.5 if cell else 0.08):
        gaps = [em * (0.04 + 0.45 * rng.random() ** 1.5) for _ in range(4)]
        places = [text.top - gaps[0] - weight, text.bottom + gaps[1]]
        places += [text.left - gaps[2] - weight, text.right + gaps[3]]
        for plane, at in zip((ink, ink, ink.T, ink.T), places, strict=True):
            if rng.random() < 0.6:
                draw(plane, at)
    if rng.random() < 0.08 and "_" not in line.pieces:  # which it would hide
        start, stop = sorted(rng.randrange(ink.shape[1]) for _ in "ab")
        start, stop = rng.choice(
            [(0, ink.shape[1]), (max(0, text.left), text.right), (start, stop)]
        )
        under = ink[:, start:stop]
        dotted = under[:, :: rng.choice([1, 1, 1, 2 * weight + 1])]
        draw(dotted, line.ys[0] + rng.uniform(0, 0.25) * em)


def add_boxes(rng: Random, ink: np.ndarray, em: int, line: TypesetLine, count: int) -> None:
    """The boxes of a form around the first `count` glyphs: joined, apart, or only as a comb."""
    centres = line.xs + line.boxes[:, 1] + line.boxes[:, 3] / 2
    is_ink = np.flatnonzero(line.boxes[:, 3])
    if len(is_ink) < 2:
        return
    pitch, start = np.polyfit(is_ink, centres[is_ink], 1)
    reach, weight = (
        pitch * rng.choice([0.5, 0.5, 0.43]),
        max(1, round(em * rng.uniform(0.03, 0.08))),
    )
    half, is_comb = em * rng.uniform(0.55, 1.1), rng.random() < 0.2
    top, bottom = (line.ys[0] - 0.36 * em + side * half for side in (-1, 1))
    draw = ImageDraw.Draw(boxes := Image.new("L", (ink.shape[1], len(ink))))
    for centre in start + pitch * np.arange(count + rng.choice([0, 0, 1])):
        corners = centre - reach, top, centre + reach + weight - 1, bottom
        draw.rectangle(corners, outline=255, width=weight)
    if is_comb:
        draw.rectangle((0, top - em, ink.shape[1], bottom - half * rng.uniform(0.4, 1.6)), 0)
    np.maximum(ink, np.asarray(boxes) * rng.choice([1, 1, 0.6]), out=ink, casting="unsafe")


def add_specks(rng: Random, ink: np.ndarray, em: int, count: int) -> None:
    for _ in range(count):
        y, x = rng.randrange(ink.shape[0]), rng.randrange(ink.shape[1])
        height, width = (1 + int(0.1 * em * rng.random() ** 2) for _ in "hw")
        ink[y : y + height, x : x + width] = 255


def no_text(rng: Random, shape: tuple[int, ...]) -> np.ndarray:
    """What a detector may take for a line: dirt, or a piece of a picture or of a frame."""
    ink, (height, width), kind = np.zeros(shape, np.uint8), shape, rng.random()
    if kind < 0.35:
        noise = texture(rng, shape, coarse=True) + rng.uniform(0, 1) * texture(rng, shape, False)
        ink[noise > rng.uniform(0, 3)] = 255
    elif kind < 0.55:
        add_specks(rng, ink, 2 * height, rng.randint(1, 5 * width // height + 1))
    elif kind < 0.65:  # a bar code, or hatching
        ink[:, np.repeat(rng.choices([True, False], k=width), rng.randint(1, 4))[:width]] = 255
    else:
        rows, columns = np.ogrid[:height, :width]
        for _ in range(rng.randint(1, 4)):
            angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
            across, down = columns - rng.uniform(0, width), rows - rng.uniform(0, height)
            bend = rng.choice([0, rng.gauss(0, 0.3)]) / height * across**2
            distances = down * np.cos(angle) + across * np.sin(angle) + bend
            ink[np.abs(distances) < rng.uniform(0.6, 0.06 * height + 1)] = 255
    return ink
