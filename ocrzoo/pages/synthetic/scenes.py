"""Pieces of photographs: signs, licence plates and displays in a cluttered scene, and a camera."""

import io
import math
from random import Random
from string import ascii_uppercase

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ocrzoo.imaging.geometry import LineShape, axes, meet
from ocrzoo.pages.data.scans import TruePage
from ocrzoo.pages.synthetic.pictures import as_image, clouds, picture
from ocrzoo.pages.synthetic.sheet import Area, Sheet, TextStyle
from ocrzoo.pages.synthetic.text_source import TextSource
from ocrzoo.pages.synthetic.writer import Typesetter
from ocrzoo.text.synthetic.glyphs import FontGlyphs
from ocrzoo.text.synthetic.photos.displays import reading
from ocrzoo.text.synthetic.photos.plates import plate_number
from ocrzoo.text.synthetic.photos.strokes import FACES, plate_face, segment_face

_TRIES = 4  # to find a free place for an object


def draw_scene(texts: TextSource, rng: Random, size: tuple[int, int], text_size: float) -> TruePage:
    """`text_size` is in pixels."""
    image, lines, taken = as_image(background(texts, rng, size, text_size)), [], list[Area]()
    room = size[0] * size[1] / (40 * text_size**2)
    for _ in range(rng.choice([0, 1, 2, 3, 5, 9]) if room > 3 else rng.random() < 0.8):
        draw = rng.choices([_sign, _plate, _display], [70, 24, 6])[0]
        sheet = draw(texts, rng, text_size * 2 ** rng.gauss(0, 0.3))
        lines += _place(
            sheet, image, taken, rng, has_ground=draw is not _sign or rng.random() < 0.6
        )
    return TruePage("", photographed(image, rng, text_size), lines)


def background(texts: TextSource, rng: Random, size: tuple[int, int], unit: float) -> np.ndarray:
    """Grey levels of what lies behind text: a picture or a fibrous surface, and clutter."""
    kind = rng.random()
    if kind < 0.55:
        pixels = texts.textures.piece(rng, *size)[:, :, 0] * rng.uniform(5, 70)
    elif kind < 0.75:
        pixels = (picture(rng, size) - 0.5) * rng.uniform(60, 255)
    else:  # cardboard, cloth or wood
        ys, xs = np.ogrid[: size[1], : size[0]]
        angle, pitch = rng.choice([0, math.pi / 2]) + rng.gauss(0, 0.1), 2 ** rng.uniform(1.5, 6)
        waves = np.cos((xs * math.sin(angle) + ys * math.cos(angle)) * (2 * math.pi / pitch))
        pixels = waves * rng.uniform(0, 18) + clouds(rng, size, 30) * rng.uniform(0, 15)
        for _ in range(2):
            pixels += clouds(rng, size, 2 ** rng.uniform(0, 2.5)) * rng.uniform(0, 45)
    image = as_image(pixels + rng.uniform(40, 215))
    for _ in range(rng.choice([0, 0, 2, 5, 12])):
        _add_clutter(ImageDraw.Draw(image), rng, size, unit)
    return np.asarray(image, np.float32)


def _add_clutter(
    draw: ImageDraw.ImageDraw, rng: Random, size: tuple[int, int], unit: float
) -> None:
    """A wall, a lamp, a cable, or a row of like shapes, as windows, railings and grilles are."""
    x, y, grey = rng.uniform(-20, size[0]), rng.uniform(-20, size[1]), rng.randrange(256)
    width, height = (unit * 2 ** rng.uniform(-1, 3.5) for _ in "xy")
    kind, slope = rng.random(), rng.gauss(0, 0.15)
    if kind < 0.3:
        rise = slope * width
        draw.polygon([x, y, x + width, y + rise, x + width, y + height + rise, x, y + height], grey)
    elif kind < 0.45:
        box = x, y, x + width, y + height
        draw.ellipse(box, rng.choice([grey, None]), rng.randrange(256), rng.randint(1, 4))
    elif kind < 0.65:
        draw.line((x, y, *(rng.uniform(0, side) for side in size)), grey, rng.randint(1, 4))
    else:
        step, filled = unit * rng.uniform(0.3, 1.6), rng.uniform(0.15, 0.8)
        height, shape = (
            unit * rng.uniform(0.2, 2),
            rng.choice([draw.rectangle] * 3 + [draw.ellipse]),
        )
        pitch = height * rng.uniform(1.15, 2)
        for row, column in np.ndindex(rng.choice([1, 1, 3, 6]), rng.randint(3, 14)):
            left, top = x + column * step, y + row * pitch + slope * column * step
            shape((left, top, left + filled * step, top + height), grey)


def _sheet(rng: Random, width: float, height: float, is_light: bool) -> Sheet:
    contrast = rng.triangular(45, 255, 140)
    dark = rng.uniform(0, 255 - contrast)
    paper, ink = (dark + contrast, dark) if is_light else (dark, dark + contrast)
    return Sheet((math.ceil(width) + 2, math.ceil(height) + 2), paper, ink, rng, flat=True)


def _sign(texts: TextSource, rng: Random, size: float) -> Sheet:
    sizes = [
        size * rng.choice([1, 1, rng.uniform(0.5, 1)]) for _ in range(rng.choice([1, 1, 2, 3]))
    ]
    pad, width = size * rng.uniform(0.15, 1), size * 2 ** rng.uniform(1.4, 3.4)
    leading = rng.uniform(1, 1.5)
    sheet = _sheet(rng, width + 2 * pad, sum(sizes) * leading + 2 * pad, rng.random() < 0.45)
    style = texts.text_style(rng, size)._replace(
        widening=2 ** rng.gauss(-0.15, 0.3),
        tracking=rng.choices([0, rng.uniform(0, 0.5)], [8, 1])[0],
        weight=rng.choice([0, rng.uniform(0, 0.1)]),
    )
    kind, top = rng.choices(["capitals", "", "field"], [5, 4, 1])[0], pad
    for own in sizes:
        area = Area(pad, top, pad + width, top + own)
        Typesetter(sheet, texts, rng).line(area, style._replace(size=own), kind, 1.0, 0.5)
        top += own * leading
    if rng.random() < 0.3:
        sheet.frame(Area(0, 0, sheet.width - 2, sheet.height - 2).inset(pad / 4), size / 12)
    return sheet


def _row(font: FontGlyphs, text: str, size: float, rng: Random) -> tuple[TextStyle, np.ndarray]:
    """The style, and where each character begins and the last one ends."""
    style = TextStyle(font, np.empty(0), size, 2 ** rng.gauss(-0.1, 0.2), rng.uniform(0, 0.08))
    advances = style.advances(np.array([font.rows.get(char, 0) for char in text]))
    advances[[char not in font.rows or char == " " for char in text]] = size * rng.uniform(0.2, 0.5)
    return style, np.append(0, advances.cumsum())


def _write(sheet: Sheet, style: TextStyle, text: str, xs: np.ndarray, baseline: float) -> None:
    shown = [at for at, char in enumerate(text) if char != " " and char in style.font.rows]
    if shown:
        sheet.write(
            style, np.array([style.font.rows[text[at]] for at in shown]), xs[shown], baseline
        )


def _plate(texts: TextSource, rng: Random, size: float) -> Sheet:
    font, text = plate_face(rng.randrange(FACES)), plate_number(rng)
    style, xs = _row(font, text, size, rng)
    is_long, side = rng.random() < 0.55, size * rng.uniform(0.1, 0.4)
    band = size * 0.45 * (is_long and rng.random() < 0.8)
    above, below = (
        size * (0.15 if is_long else rng.uniform(0.35, 0.6)),
        size * rng.uniform(0.12, 0.3),
    )
    sheet = _sheet(rng, xs[-1] + 2 * side + band, above + 0.8 * size + below, rng.random() < 0.9)
    sheet.ground[:, : round(band)] *= rng.uniform(0.2, 0.6)
    _write(sheet, style, text, xs + side + band, above + 0.8 * size)
    if not is_long:
        name = "".join(rng.choices(ascii_uppercase, k=rng.randint(5, 12)))
        small, places = _row(font, name, 0.55 * above, rng)
        _write(sheet, small, name, places + (sheet.width - places[-1]) / 2, 0.7 * above)
        del sheet.lines[1 + (small.size > 6) :]  # smaller print is a mere texture
    sheet.frame(Area(0, 0, sheet.width - 2, sheet.height - 2), size * rng.uniform(0.02, 0.08))
    return sheet


def _display(texts: TextSource, rng: Random, size: float) -> Sheet:
    text, pad = reading(rng), size * rng.uniform(0.15, 0.8)
    style, xs = _row(segment_face(rng.randrange(FACES)), text, size, rng)
    sheet = _sheet(rng, xs[-1] + 2 * pad, 0.8 * size + 2 * pad, rng.random() < 0.6)
    _write(sheet, style, text, xs + pad, pad + 0.8 * size)
    return sheet


def _place(
    sheet: Sheet, image: Image.Image, taken: list[Area], rng: Random, has_ground: bool
) -> list[LineShape]:
    """Lay the sheet on a free part of the image, as if seen from the side. Gives its lines."""
    oblique = rng.choice([0.02, 0.08, 0.22])
    matrix = np.array([(1, rng.gauss(0, oblique)), (0, 1)]) @ axes(rng.gauss(0, 20 * oblique))
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (sheet.width, sheet.height) @ matrix
    low, (width, height) = (
        corners.min(axis=0),
        np.ceil(np.ptp(corners, axis=0)).astype(int).tolist(),
    )
    for _ in range(_TRIES):
        left, top = (
            round(rng.uniform(0.1, 0.9) * a - b / 2)
            for a, b in zip(image.size, (width, height), strict=True)
        )
        area = Area(left, top, left + width, top + height)
        if not any(meet(area, other) for other in taken):
            break
    else:
        return []
    taken.append(area)
    back, cover = np.linalg.inv(matrix), np.minimum(sheet.cover, 1)

    def warped(pixels: np.ndarray) -> Image.Image:
        numbers = np.vstack([back, low @ back]).T.ravel().tolist()
        return as_image(pixels).transform(
            (width, height), Image.Transform.AFFINE, numbers, Image.Resampling.BILINEAR
        )

    if has_ground:
        image.paste(
            warped(sheet.ground + (sheet.ink - sheet.ground) * cover),
            (left, top),
            warped(255 + 0 * cover),
        )
    else:
        behind = np.asarray(image)[max(0, top) : top + height, max(0, left) : left + width].mean()
        ink = (
            rng.uniform(0, behind - 70)
            if behind > rng.uniform(90, 170)
            else rng.uniform(behind + 70, 255)
        )
        image.paste(round(ink), (left, top), warped(255 * cover))
    return [line.moved(matrix, (left, top) - low) for line in sheet.lines]


def photographed(image: Image.Image, rng: Random, text_size: float) -> Image.Image:
    """With uneven light, the edge of a shadow, blur, noise and JPEG."""
    light = 1 + rng.uniform(0, 0.35) * clouds(rng, image.size, 150)
    if rng.random() < 0.2:
        light *= 1 - rng.uniform(0.1, 0.5) * (
            clouds(rng, image.size, 200) * rng.uniform(3, 40)
        ).clip(0, 1)
    image = as_image(np.asarray(image) * light * rng.choice([1, rng.uniform(0.5, 1.1)]))
    blur = min(text_size, 30) * rng.uniform(0, 0.11)
    lengths = blur * rng.uniform(0.5, 1.6), blur * rng.uniform(0, 0.8)
    image = image.filter(
        rng.choice([ImageFilter.GaussianBlur(blur * 0.8), ImageFilter.BoxBlur(lengths)])
    )
    image = as_image(
        np.asarray(image) + 14 * rng.random() ** 2 * clouds(rng, image.size, rng.uniform(1, 2))
    )
    image.save(file := io.BytesIO(), "JPEG", quality=rng.randint(35, 95))
    return Image.open(file, formats=["JPEG"]).copy()
