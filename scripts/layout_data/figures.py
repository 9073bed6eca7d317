"""Figures in Typst's code: photographs, charts and diagrams."""

from random import Random

from layout_data.blocks import SANS, call, joined
from PIL import Image

from ocrzoo.pages.synthetic.pictures import picture

_PICTURES = 24


def write_pictures(folder):
    for number in range(_PICTURES):
        pixels = (255 * picture(Random(number), (240, 180))).astype("u1")
        Image.fromarray(pixels).save(folder / f"{number}.jpg")


def photograph(blocks, width, height):
    name = f'"/{blocks.rng.randrange(_PICTURES)}.jpg"'
    return call("image", name, width=f"{width:.1f}em", height=f"{height:.1f}em")


def _at(x, y, body):
    return call("place", "top + left", body, dx=f"{x:.2f}em", dy=f"{y:.2f}em")


def _rectangle(x, y, width, height, **look):
    return _at(x, y, call("rect", width=f"{width:.2f}em", height=f"{height:.2f}em", **look))


def _line(*ends, stroke="0.5pt"):
    start, end = (f"({x:.2f}em, {y:.2f}em)" for x, y in ends)
    return _at(0, 0, call("line", start=start, end=end, stroke=stroke))


def _chart(blocks, write, width, height):
    rng, prose, parts = blocks.rng, blocks.prose, []
    left, top, right, bottom = 3.5, 1.8, width - rng.choice([0.5, 0.25 * width]), height - 3
    parts += [_line((left, top), (left, bottom)), _line((left, bottom), (right, bottom))]
    ticks, step = rng.randint(3, max(3, int(height / 2))), rng.choice([1, 5, 20, 0.2, 1000])
    unit, has_grid = rng.choice(["", "", "%"]), blocks.chance(0.5)
    for tick in range(ticks + 1):
        y = bottom - tick * (bottom - top) / ticks
        parts.append(_at(1.3, y - 0.3, write(f"{tick * step:g}{unit}")))
        parts += [_line((left, y), (right, y), stroke="0.4pt + gray")] * has_grid
    count = rng.randint(2, max(3, int((right - left) / 2.6)))
    pitch, has_bars, has_values = (right - left) / count, blocks.chance(0.55), blocks.chance(0.3)
    names, last = blocks.chance(0.35), None
    for number in range(count):
        x, y = left + pitch * (number + 0.2), rng.uniform(top + 1, bottom - 0.5)
        label = write(prose.name(1, 1) if names else str(2000 + number))
        is_turned = names and pitch < 4
        parts.append(
            _at(x, bottom + 0.4, f"rotate(-90deg, reflow: true, {label})" if is_turned else label)
        )
        parts += [_at(x, y - 1, write(prose.number(1)))] * has_values
        if has_bars:
            parts.append(_rectangle(x, y, 0.6 * pitch, bottom - y, fill="luma(120)"))
        elif last:
            parts.append(_line(last, (x, y), stroke="1pt"))
        last = x, y
    for number in range(rng.randint(1, 4) * (right < width - 1)):
        parts.append(_rectangle(right + 0.5, top + 1.3 * number, 0.6, 0.6, fill="gray"))
        parts.append(_at(right + 1.4, top + 1.3 * number, write(prose.phrase(1, 2))))
    parts += [_at(width / 3, 0.2, write(prose.phrase(2, 4)))] * blocks.chance(0.3)
    parts += [_at(width / 2.5, height - 1.2, write(prose.phrase(1, 3)))] * (not names)
    return [*parts, _at(0, top + 1, f"rotate(-90deg, reflow: true, {write(prose.phrase(1, 3))})")]


def _diagram(blocks, write, width, height):
    rng, parts, last = blocks.rng, [], None
    has_photograph = blocks.chance(0.4)
    parts += [_at(0.15 * width, 0, photograph(blocks, 0.7 * width, height))] * has_photograph
    places = [(x, y) for x in range(0, int(width) - 5, 7) for y in range(0, int(height) - 2, 4)]
    for x, y in rng.sample(places, min(len(places), rng.randint(2, 14))):
        x, y = x + rng.random(), y + rng.random()
        parts += [_line(last, (x + 2.5, y))] if last else []
        look = {"fill": "white", "stroke": "none" if has_photograph else "0.6pt"}
        parts.append(_rectangle(x, y, 5.6, 2.6, radius=blocks.em(0, 0.8), **look))
        label = "\n".join(blocks.prose.phrase(1, 2)[:12] for _ in range(rng.randint(1, 2)))
        parts.append(_at(x + 0.4, y + 0.5, write(label)))
        last = x + 2.5, y + 2.6
    return parts


def figure(blocks, photographs=0.4):
    rng = blocks.rng
    width = blocks.columns * rng.uniform(0.55, 1)
    height = min(22, max(8, width * rng.uniform(0.35, 0.8)))
    if blocks.chance(photographs) or width < 12:
        body = photograph(blocks, width, height)
    else:
        new, style = (
            blocks.new("figure"),
            {"size": blocks.em(0.55, 0.95), "font": blocks.any_font(SANS)},
        )
        parts = rng.choice([_chart, _chart, _diagram])(
            blocks, lambda t: new(t, **style), width, height
        )
        box = {"width": f"{width:.1f}em", "height": f"{height:.1f}em"}
        parts.insert(0, "set par(leading: 0.4em, justify: false)")
        body = call("box", joined(parts), stroke=rng.choice(["none", "none", "0.5pt"]), **box)
    parts = [call("align", rng.choice(["center", "center", "left"]), body)]
    if blocks.chance(0.8):
        names = "Figure Figure Fig. FIGURE Abbildung Chart"
        parts.insert(rng.choice([0, 1, 1, 1]), blocks.caption(names))
    return call("block", joined(parts), width="100%", breakable="false", spacing=blocks.em(1, 2))
