"""Snippets of screens and forms, drawn by Pillow alone: they owe nothing to ocrzoo's generator."""

import io
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

WORDS = "/usr/share/dict/american-english"
DARK, LIGHT = ("#000", "#222", "#1e2a44", "#444"), ("#fff", "#fff", "#f4f1e8", "#e8eef7")
GROUNDS = ("#000", "#1e1e1e", "#2b3a55", "#0b5394", "#7a1f1f", "#2e7d32")
KINDS = ("plain", "light on dark", "wide margin", "tilted by 5 degrees", "e-mail", "URL")
MORE_KINDS = ("faint", "tilted by 12 degrees", "turned", "framed", "button", "JPEG", "amount")


def write_snippets(folder, kind, fonts, count, seed):
    """Images of this kind, with a text file beside each."""
    rng = random.Random(f"{seed} {kind}")
    words = [w for w in Path(WORDS).read_text().split() if w.isascii() and w.isalpha() and w[2:]]
    words = [word for word in words if word.islower() and len(word) < 10]
    folder.mkdir(parents=True)
    for number in range(count):
        text = _text(rng, kind, words)
        font = ImageFont.truetype(rng.choice(fonts), rng.choice([13, 14, 16, 18, 20, 24, 28, 32]))
        _draw(rng, kind, text, font).save(folder / f"{number}.png")
        (folder / f"{number}.gt.txt").write_text(text)


def _text(rng, kind, words):
    a, b, c, d = rng.sample(words, 4)
    number, top = rng.randint(1, 999), rng.choice(["com", "org", "net", "de", "co.uk", "io"])
    if kind == "e-mail":
        user = rng.choice([a, f"{a}.{b}", f"{a}_{b}", f"{a}{number}", f"{a[0]}.{b}"])
        return f"{user}@{c}.{top}"
    if kind == "URL":
        tail = rng.choice([f"/{b}", f"/{b}/{c}", f"/{b}?id={number}", f"/{b}-{c}.html", ""])
        return f"{rng.choice(['https://', 'https://www.', 'www.', 'http://'])}{a}.{top}{tail}"
    if kind == "amount":
        return f"{rng.choice(['', '', '$'])}{rng.randrange(10 ** rng.randint(3, 6)) / 100:,.2f}"
    a = a.capitalize()
    return rng.choice([f"{a} {b}", f"{a} {b} {c}", f"{a} {b}: {number}", f"{a} {b}, {c} {d}."])


def _draw(rng, kind, text, font):
    ink, paper = rng.choice(DARK), rng.choice(LIGHT)
    if kind in ("light on dark", "button"):
        ink, paper = rng.choice(LIGHT), rng.choice(GROUNDS)
    elif kind == "faint":
        ink, paper = "#aaa", "#d0d0d0"
    left, top, right, bottom = font.getbbox(text)
    least, most = {"wide margin": (1.5, 6), "framed": (0.4, 1), "button": (0.4, 1)}.get(
        kind, (0.1, 0.4)
    )
    x, y, after, below = (round(font.size * rng.uniform(least, most)) for _ in range(4))
    image = Image.new("RGB", (right - left + x + after, bottom - top + y + below), paper)
    ImageDraw.Draw(image).text((x - left, y - top), text, ink, font)
    if kind == "framed":
        ImageDraw.Draw(image).rectangle((1, 1, image.width - 2, image.height - 2), None, ink)
    elif kind == "button":
        button, image = image, Image.new("RGB", (image.width + 30, image.height + 24), "#fff")
        image.paste(button, (rng.randint(4, 26), rng.randint(4, 20)))
    elif kind == "JPEG":
        image.save(file := io.BytesIO(), "jpeg", quality=30)
        image = Image.open(file)
    elif kind == "turned":
        image = image.rotate(rng.choice([90, 180, 270]), expand=True)
    elif kind.startswith("tilted"):
        angle = int(kind.split()[2]) * rng.choice([-1, 1])
        image = image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
    return image
