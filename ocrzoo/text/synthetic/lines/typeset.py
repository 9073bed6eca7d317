"""Setting words in a row of glyphs, with the spacing and the ligatures of their medium."""

import re
from random import Random
from typing import NamedTuple

import numpy as np

from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.synthetic.glyphs import LIGATURES, LONG_S, LOOKALIKES, FontGlyphs
from ocrzoo.text.synthetic.lines.media import Medium

Fonts = tuple[FontGlyphs, FontGlyphs]  # the second is for single words: in italics, or unknown

_TYPOGRAPHIC = re.compile("|".join([*LIGATURES, *LOOKALIKES]))
# The first character of the pairs that most fonts set closer together.
_KERNED = re.compile(r"[rvwyFPTVWY7](?=[.,])|[TVWY](?=[acegmnorsuyA])|[AL](?=[TVWY])|/(?=/)")
_KERNED_SPACE = re.compile(r"(?<=[ALPTY]) | (?=[ATVWY])")
_NUMBER = re.compile(r"[\W\d]+")
_JOINED = re.compile("|".join([*LIGATURES, "."]))


class TypesetLine(NamedTuple):
    """Glyphs in a row, with their origins; the baseline starts at zero."""

    pieces: list[str]  # the label of each glyph
    boxes: np.ndarray
    xs: np.ndarray
    ys: np.ndarray
    strengths: np.ndarray
    in_second_font: np.ndarray


def typeset(
    rng: Random, fonts: Fonts, words: list[str], medium: Medium, charset: Charset
) -> TypesetLine:
    fixed, em, uneven = fonts[0].monospaced, fonts[0].em, medium.spacing
    ligatures, curly = not fixed and rng.random() < 0.6 * uneven, rng.random() < 0.8 * uneven
    mixed = rng.choices([0.0, 0.3], [85, 15])[0] * (uneven == 1)
    long_s = rng.random() < 0.9 if fonts[0].blackletter else medium.long_s and not fixed
    mixed *= UNKNOWN not in words
    pieces: list[str] = []
    rows, second = [], []
    for word in words:
        if word == UNKNOWN:
            pieces += [UNKNOWN, " "]
            rows += [rng.randrange(len(fonts[1].boxes)), 0]
            second += [True, True]
            continue
        other = rng.random() < mixed and all(map(fonts[1].rows.__contains__, word))
        index, labels, shown = fonts[other].rows, list(word), word
        if medium.letters_for_digits and "l" in index and "O" in index:
            shown = word.translate(medium.letters_for_digits) if _NUMBER.fullmatch(word) else word
        elif _TYPOGRAPHIC.search(word):
            labels, shown = _glyphs(rng, index, word, ligatures, curly, charset)
        if long_s and LONG_S in index and LONG_S not in charset.classes:
            shown = re.sub(r"s(?=[a-z])", LONG_S, shown)
        pieces += [*labels, " "]
        rows += [*map(index.__getitem__, shown), 0]
        second += [other] * (len(labels) + 1)
    glyph, other_font, gap = np.array(rows), np.array(second), np.array(pieces) == " "
    boxes, advances = np.zeros((len(rows), 5), np.int32), np.zeros(len(rows))
    for font, chosen in zip(fonts, (~other_font & ~gap, other_font & ~gap), strict=True):
        boxes[chosen], advances[chosen] = font.boxes[glyph[chosen]], font.advances[glyph[chosen]]
    tracking = em * uneven * rng.triangular(-0.045, 0.08, 0.0)
    if not medium.smooth:  # a receipt printer spaces its letters by whole dots
        tracking = em * rng.choices([0, rng.uniform(0, 0.16)], [6, 4])[0]
    in_capitals = "".join(words).isupper()
    if rng.random() < (0.15 if in_capitals else 0.02):  # a heading with spaced letters
        tracking = em * rng.uniform(0.08, 0.6 if in_capitals else 0.3) * (not fixed)
    if medium.by_hand:  # the letters of a word stay joined
        tracking = em * rng.choices([0, rng.uniform(-0.03, 0.12)], [7, 3])[0]
    if medium.pixels:
        tracking = round(tracking)
    space = max(0.2 * em, fonts[0].advances[fonts[0].rows.get(" ", 0)] * rng.uniform(0.85, 1.05))
    space = space * (1 + uneven * rng.triangular(-0.15, 1.0, 0.0) * (not fixed)) + abs(tracking)
    space = em * rng.uniform(0.3, 0.9) if medium.by_hand else space
    space *= set(words) != {UNKNOWN} or rng.random() < 0.6  # as Chinese and Thai have none
    # One space in so many is that of a table.
    wide = 4 if medium.shape in ("receipt", "form", "choice") else 30
    advances[gap] = [space * (1 + 3 * max(0, wide * (rng.random() - 1) + 1)) for _ in words]
    if medium.by_hand:
        advances[gap] *= [rng.uniform(0.6, 1.3) for _ in words]
    advances += tracking
    if not fixed and medium.smooth and rng.random() < 0.7:
        text = "".join(piece[-1] for piece in pieces)
        for pairs, most in (_KERNED, 0.12), (_KERNED_SPACE, 0.06):
            for pair in pairs.finditer(text):
                advances[pair.start()] -= em * rng.uniform(0.02, most)
    across, down, fading = np.frombuffer(rng.randbytes(3 * len(rows)), np.int8).reshape(3, -1) / 128
    shake = 0 if medium.pixels else max(0.015 * uneven, medium.bounce)
    xs = np.cumsum(advances) - advances + across * shake * em
    if medium.boxed:  # each glyph is in the middle of its box
        centres = np.arange(len(rows)) * em * rng.uniform(0.95, 2.0)
        xs = centres - boxes[:, 1] - boxes[:, 3] / 2 + across * rng.choice([0.01, 0.08]) * em
    strengths = 1 - (1 - medium.faintest) * fading**2
    return TypesetLine(pieces, boxes, xs, down * medium.bounce * em, strengths, other_font)


def _glyphs(
    rng: Random, index: dict[str, int], word: str, ligatures: bool, curly: bool, charset: Charset
) -> tuple[list[str], str]:
    """The label of each glyph of a word, and the characters that draw those glyphs."""
    labels, glyphs = [], ""
    for at, piece in enumerate(_JOINED.findall(word) if ligatures else word):
        shown = LIGATURES.get(piece, piece)
        if piece == "-" and curly and rng.random() < 0.25:
            shown = rng.choice(LOOKALIKES[piece])
        elif piece in ("'", '"') and curly:
            shown = LOOKALIKES[piece][at > 0]
        is_typographic = shown in index and shown not in charset.classes
        labels += [piece] if is_typographic else list(piece)
        glyphs += shown if is_typographic else piece
    return labels, glyphs
