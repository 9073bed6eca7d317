"""Draw cars with plates, labelled as PPOCRLabel does, to try the tutorial without photographs.

python examples/draw_cars.py cars

It writes cars/train, cars/test and one cropped plate, cars/plate.png. Three of the training labels
are wrong on purpose.
"""

import json
import string
import sys
from pathlib import Path
from random import Random

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
SIZE = 640, 420
WORDS = "BAKERY", "HOTEL", "PARKING", "TAXI", "DIESEL", "OPEN", "MARKET", "HYBRID", "4x4", "EXIT"


def write(draw, place, text, size, colour, font="DejaVuSans-Bold"):
    draw.text(place, text, colour, ImageFont.truetype(FONTS / f"{font}.ttf", size), "mm")


def draw_car(rng, number):
    """The picture, and the corners of the plate."""

    def colour(least=0, most=255):
        return tuple(rng.randint(least, most) for _ in "rgb")

    image = Image.new("RGB", SIZE, colour(150, 230))
    draw = ImageDraw.Draw(image)
    for left in range(rng.randint(-90, 0), SIZE[0], 170):  # houses with signs
        top = rng.randint(0, 90)
        draw.rectangle((left, top, left + 160, 240), colour(70, 190))
        write(draw, (left + 80, top + 25), rng.choice(WORDS), rng.randint(16, 28), colour(200))
    draw.rectangle((0, 240, *SIZE), (rng.randint(60, 120),) * 3)
    x, y, unit = rng.uniform(220, 420), rng.uniform(280, 330), rng.uniform(15, 25)

    def part(left, top, right, bottom, fill):
        box = x + left * unit, y + top * unit, x + right * unit, y + bottom * unit
        draw.rounded_rectangle(box, 0.3 * unit, fill)
        return box

    paint = colour(20, 170)
    for side in -7, 4.5:
        part(side, 1, side + 2.5, 4, "#151515")
    part(-6, -9, 6, -3, paint)
    part(-5.3, -8.3, 5.3, -4.6, colour(25, 60))
    part(-7.5, -4.2, 7.5, 2.2, paint)
    for side in -7.2, 5:
        part(side, -3.4, side + 2.2, -2, "#c02018")
    write(draw, (x, y - 2.6 * unit), rng.choice(WORDS), round(0.9 * unit), "#d8d8d8")
    left, top, right, bottom = part(-3, -0.75, 3, 0.75, colour(205))
    write(draw, (x, y), number, round(1.25 * unit), colour(0, 50), "DejaVuSansMono-Bold")
    pixels = np.array(image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.6))), float)
    noise = np.random.default_rng(rng.randrange(10**9)).normal(0, 7, pixels.shape)
    pixels = (pixels * rng.uniform(0.55, 1.1) + noise).clip(0, 255).astype(np.uint8)
    corners = (left, top), (right, top), (right, bottom), (left, bottom)
    return Image.fromarray(pixels), np.rint(corners).astype(int).tolist()


def main(out):
    rng = Random(0)

    def plate_number():
        return "".join(rng.choices(string.ascii_uppercase, k=3) + rng.choices(string.digits, k=4))

    for name, count, wrong in ("train", 200, (17, 80, 151)), ("test", 50, ()):
        (out / name).mkdir(parents=True)
        rows = []
        for index in range(count):
            image, points = draw_car(rng, number := plate_number())
            image.save(out / name / f"{index:03}.jpg")
            label = number[:4] + plate_number()[4:] if index in wrong else number
            boxes = json.dumps([{"transcription": label, "points": points}])
            rows.append(f"{index:03}.jpg\t{boxes}\n")
        (out / name / "Label.txt").write_text("".join(rows))
    image.crop((*points[0], *points[2])).save(out / "plate.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
