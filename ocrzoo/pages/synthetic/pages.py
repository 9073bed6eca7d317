"""A whole generated page, or a piece of one: its style, its layout and the marks of its age."""

import math
from collections.abc import Iterator
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ocrzoo.pages.data.scans import TruePage
from ocrzoo.pages.synthetic.layout import PAGE_KINDS, Layout
from ocrzoo.pages.synthetic.pictures import as_image, clouds
from ocrzoo.pages.synthetic.scenes import background, photographed
from ocrzoo.pages.synthetic.sheet import Area, Sheet
from ocrzoo.pages.synthetic.text_source import TextSource
from ocrzoo.seeds import Stream, random_for

_PAGE_SIZE = 608, 832


def whole_pages(texts: TextSource, seed: int, stream: Stream, count: int) -> Iterator[TruePage]:
    for number in range(count):
        rng = random_for(seed, stream, number)
        page = draw_page(texts, rng, _PAGE_SIZE, rng.uniform(9, 20), whole=True)
        yield page._replace(name=f"page {number + 1}")


def draw_page(
    texts: TextSource, rng: Random, size: tuple[int, int], text_size: float, whole: bool = False
) -> TruePage:
    """Unless it is `whole`, the image shows any part of a page. `text_size` is in pixels."""
    (kind,) = rng.choices(list(PAGE_KINDS), [17, 17, 7, 23, 14, 12, 10])
    paper, ink = min(255, rng.uniform(150, 330)), rng.triangular(0, 150, 10)
    ink = min(ink, paper - 55)
    if rng.random() < (0.3 if kind == "screen" else 0.04):
        paper, ink = 255 - paper, 255 - ink
    is_clean = kind == "screen" or (kind == "report" and rng.random() < 0.65)
    sheet, is_typed = Sheet(size, paper, ink, rng, is_clean), kind in ("typescript", "receipt")
    body = texts.text_style(rng, text_size, is_typed and rng.random() < 0.75)._replace(
        widening=rng.triangular(0.55, 1.5, 0.9) if kind == "receipt" else rng.uniform(0.9, 1.1),
        tracking=rng.triangular(-0.03, 0.06, 0),
        space=rng.triangular(0.8, 1.7, 1),
        bounce=rng.uniform(0, 0.04) * (kind == "typescript"),
    )
    margin = rng.uniform(0.02, 0.12) * size[0]
    area = Area(0, 0, *size).inset(margin)
    if not whole:
        width = text_size * rng.uniform(*(14, 28) if kind == "receipt" else (18, 62))
        width = max(width, 0.6 * size[0])
        left = rng.uniform(0.8 * size[0] - width, 0.2 * size[0])
        top = rng.choices([-rng.uniform(0, 5) * text_size, rng.uniform(0, size[1] / 2)], [5, 1])[0]
        area = Area(left, top, left + width, rng.choices([9 * size[1], 0.7 * size[1]], [9, 1])[0])
    if rng.random() < 0.2:
        _draw_surroundings(sheet, texts, area, rng, text_size)
    sheet.has_text = whole or not is_clean or rng.random() > 0.15
    if whole or rng.random() > 0.05:
        Layout(sheet, texts, rng, kind).flow(area, body)
    if text_size > 8 and rng.random() < {"form": 0.4, "typescript": 0.15}.get(kind, 0.02):
        sheet.cover = _faxed(sheet.cover, rng)
    image = as_image(_mixed(sheet, sheet.cover)) if is_clean else _aged(sheet, rng, text_size)
    if rng.random() < (0.14 if sheet.lines else 0.5):
        image = as_image(np.asarray(image) * (1 - _dots(rng, size, text_size)))
    elif not is_clean and rng.random() < 0.2:
        image = photographed(image, rng, text_size)
    return TruePage("", image, sheet.lines)


def _draw_surroundings(
    sheet: Sheet, texts: TextSource, area: Area, rng: Random, text_size: float
) -> None:
    """The scanner's lid or a table, around the paper."""
    paper = sheet.slices(area.inset(-text_size * rng.uniform(0.5, 4)))
    kept, size = sheet.ground[paper].copy(), (sheet.width, sheet.height)
    grey, roughness = rng.uniform(0, 255), rng.uniform(0, 40)
    sheet.ground[:] = grey + roughness * clouds(rng, size, rng.uniform(2, 40))
    if rng.random() < 0.5:
        sheet.ground[:] = background(texts, rng, size, text_size)
    sheet.ground[paper] = kept


def _faxed(cover: np.ndarray, rng: Random) -> np.ndarray:
    """Ragged black dots, twice as fine as the pixels, in which thin strokes break up."""
    size = cover.shape[1], cover.shape[0]
    fine = Image.fromarray(cover).resize((2 * size[0], 2 * size[1]), Image.Resampling.BILINEAR)
    rough = np.asarray(fine) * (1 + rng.uniform(0.1, 0.5) * clouds(rng, fine.size, 1.5))
    dots = Image.fromarray((rough > rng.uniform(0.15, 0.5)).astype(np.float32))
    return np.asarray(dots.reduce(2))


def _aged(sheet: Sheet, rng: Random, text_size: float) -> Image.Image:
    """With uneven ink, the reverse showing through, specks, stains, blur and noise."""
    size, cover = (sheet.width, sheet.height), sheet.cover * rng.triangular(0.55, 2.0, 1.0)
    if rng.random() < 0.25:
        cover *= 1 + rng.uniform(0.1, 0.5) * clouds(rng, size, text_size * rng.uniform(0.3, 8))
    if rng.random() < 0.2:
        reverse = np.roll(sheet.cover[:, ::-1], rng.randrange(sheet.height), 0).clip(0, 1)
        soft = as_image(255 * reverse).filter(ImageFilter.BoxBlur(rng.uniform(0.3, 1.2)))
        cover += np.asarray(soft) * np.float32(rng.uniform(0.04, 0.3) / 255)
    if rng.random() < 0.3:
        cover += np.asarray(_specks(rng, size, text_size)) * np.float32(1 / 255)
    pixels = _mixed(sheet, cover)
    if rng.random() < 0.25:
        stains = clouds(rng, size, rng.uniform(8, 60)) - rng.uniform(0.2, 0.7)
        pixels *= 1 - rng.uniform(0.05, 0.35) * (stains * rng.uniform(2, 9)).clip(0, 1)
    if rng.random() < 0.4:
        pixels *= 0.85 + rng.uniform(0, 0.25) * clouds(rng, size, 200)
    if rng.random() < 0.6:
        noise = rng.choices([14, 45], [9, 1])[0] * rng.random() ** 2
        pixels += noise * clouds(rng, size, rng.uniform(1, 2.5))
    image = as_image(pixels)
    blur = rng.uniform(0, min(1.5, text_size / 20))
    return image.filter(ImageFilter.BoxBlur(blur)) if rng.random() < 0.25 else image


def _specks(rng: Random, size: tuple[int, int], text_size: float) -> Image.Image:
    """Dust, and now and then a crease or the stroke of a pen."""
    image = Image.new("L", size)
    draw = ImageDraw.Draw(image)
    for _ in range(int(200 ** rng.random())):
        x, y = rng.uniform(0, size[0]), rng.uniform(0, size[1])
        across, down = (text_size * 0.35 * rng.random() ** 4 for _ in "xy")
        draw.ellipse((x, y, x + across, y + down), rng.randint(60, 255))
    for _ in range(rng.choice([0, 0, 1, 2])):
        x, y, turn = rng.uniform(0, size[0]), rng.uniform(0, size[1]), rng.gauss(0, 0.2)
        angles = rng.uniform(0, 2 * math.pi) + turn * np.arange(rng.randint(3, 40))
        steps = np.column_stack([np.cos(angles), np.sin(angles)]).cumsum(0) * text_size / 2 + (x, y)
        draw.line(steps.ravel().tolist(), rng.randint(60, 255))
    return image


def _dots(rng: Random, size: tuple[int, int], text_size: float) -> np.ndarray:
    """How much a ground is darkened by a printer's screen, or by a scanner's dithering or noise."""
    finer = rng.uniform(1, 3)  # the scan, than this image
    rows, columns = np.ogrid[: round(size[1] * finer), : round(size[0] * finer)]
    tone, kind = (
        0.3 * rng.uniform(0.1, 1) ** 1.3,
        rng.choice(3 * ["screen"] + ["dithering", "noise"]),
    )
    if kind == "screen":
        angle = math.radians(rng.choice([0, 45, 45, rng.uniform(0, 90)]))
        # Dots that are about two pixels apart give a moiré, which looks like tiny text.
        step = rng.choice([text_size * rng.uniform(0.08, 0.3), 2 ** rng.uniform(0.4, 2.8)])
        pace = 2 * math.pi / max(2.5, finer * step)
        across, down = pace * math.cos(angle), pace * math.sin(angle)
        waves = np.cos(columns * across + rows * down) + np.cos(rows * across - columns * down)
        dots = Image.fromarray(waves > 2 - 5 * tone)
    elif kind == "dithering":
        dots = Image.new("L", (columns.size, rows.size), round(255 * tone)).convert("1")
    else:
        noise = np.random.default_rng(rng.getrandbits(32)).random((rows.size, columns.size))
        dots = Image.fromarray(noise < tone / 3)
    how = rng.choice([Image.Resampling.BOX, Image.Resampling.BILINEAR])
    return np.asarray(dots.convert("L").resize(size, how)) * np.float32(
        min(1, rng.uniform(0.5, 1.4)) / 255
    )


def _mixed(sheet: Sheet, cover: np.ndarray) -> np.ndarray:
    return sheet.ground + (sheet.ink - sheet.ground) * np.minimum(cover, 1)
