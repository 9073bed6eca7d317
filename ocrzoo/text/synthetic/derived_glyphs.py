"""Glyphs that documents make for themselves, and that few fonts have: raised digits and boxes."""

from collections.abc import Set
from random import Random
from string import digits

from PIL import Image, ImageDraw, ImageFont

RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", digits + "-", strict=True))
LOWERED = dict(zip("₀₁₂₃₄₅₆₇₈₉", digits, strict=True))
EMPTY_BOX, TICKED_BOX = "☐", "☒"
DERIVED = {*RAISED, *LOWERED, EMPTY_BOX, TICKED_BOX}
_FINER = 4  # a box is drawn so much larger, and then reduced


def with_derived(covered: Set[str]) -> set[str]:
    """A font's characters, and those that can be derived for it."""
    return {*covered, *(DERIVED if covered >= {*digits, "-"} else ())}


def smaller(font: ImageFont.FreeTypeFont, char: str) -> tuple[ImageFont.FreeTypeFont, str, int]:
    """The font and the plain character for a raised or lowered one, and its rise in pixels."""
    rng = Random(" ".join(map(str, font.getname())))
    scale, rise, drop = rng.uniform(0.56, 0.76), rng.uniform(0.3, 0.45), rng.uniform(0.1, 0.22)
    small = font.font_variant(size=max(1, round(scale * font.size)))
    return small, (RAISED | LOWERED)[char], round(font.size * (rise if char in RAISED else -drop))


def box(font: ImageFont.FreeTypeFont, char: str) -> tuple[Image.Image, tuple[int, int], float]:
    """The ink of a box, its corner from the origin, and its advance. Each font gets its own."""
    rng, em = Random(" ".join(map(str, font.getname()))), font.size * _FINER
    side, margin = em * rng.triangular(0.55, 1.3, 0.8), 0.25 * em
    size = _FINER * round((side + 2 * margin) / _FINER)
    ink, pen = Image.new("L", (size, size)), round(em * rng.uniform(0.035, 0.09))
    draw, corners = ImageDraw.Draw(ink), (margin, margin, margin + side, margin + side)
    draw.rounded_rectangle(corners, side * rng.choice([0, 0, 0, 0.15]), outline=255, width=pen)
    if char == TICKED_BOX:
        inset, shake = rng.uniform(-0.1, 0.25), rng.choice([0, 0, 0.07])
        near, far = inset, 1 - inset
        cross = [[(near, near), (far, far)], [(near, far), (far, near)]]
        tick = [[(0.2, 0.5), (0.42, 0.8), (far + 0.1, near - 0.05)]]
        for stroke in rng.choice([cross, cross, tick]):
            points = [margin + side * rng.gauss(value, shake) for xy in stroke for value in xy]
            draw.line(points, 255, round(em * rng.uniform(0.05, 0.13)), "curve")
    ink, sink = ink.reduce(_FINER), rng.uniform(0, 0.5) * max(0.1 * em, side - 0.6 * em)
    left, top, _, _ = bounds = ink.getbbox() or (0, 0, 1, 1)
    corner = left + (0.06 * em - margin) / _FINER, top + (sink - side - margin) / _FINER
    return ink.crop(bounds), (round(corner[0]), round(corner[1])), (side + 0.12 * em) / _FINER
