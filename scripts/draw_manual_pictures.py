"""Draw the pictures of the manual into docs/images/, from generated content alone.

`run` and `plates` train their models first, `review` needs Firefox for its screenshot, and `zoo`
needs Debian's fonts-dkg-handwriting.
With --keep DIR, the inputs stay there, so that the manual's commands can be tried on them.
"""

import argparse
import string
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

import ocrzoo
from ocrzoo.text.data.discovery import find_labels

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
HAND = Path("/usr/share/fonts/truetype/fifthhorseman/dkg.ttf")
FACES = ("DejaVuSerif", "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "STIXGeneral")
COLOURS = {"heading": "#d55e00", "text": "#0072b2", "table": "#009e73"}

COLUMNS = (
    "The harbour was quiet when the first boats came in, and the men who had waited since dawn "
    "carried the baskets up to the market.",
    "By noon nothing was left but some ice and a few gulls, which stayed on the roof until the "
    "last cart had gone for the evening.",
)
TABLE = (
    ("Catch", "Boats", "Tonnes"),
    ("Herring", "14", "212.5"),
    ("Cod", "9", "87.0"),
    ("Mackerel", "6", "41.3"),
)


def command(folder, *words):
    subprocess.run([sys.executable, "-m", "ocrzoo", *map(str, words)], cwd=folder, check=True)


def font(size, name="DejaVuSerif"):
    return ImageFont.truetype(FONTS / f"{name}.ttf", size)


def save(image, name):
    image.convert("RGB").save(IMAGES / f"{name}.webp", quality=85, method=6)


def scanned(image, angle):
    """The image as a scanner gives it: askew, soft and noisy, on grey paper."""
    image = image.rotate(angle, Image.Resampling.BICUBIC, fillcolor=255)
    pixels = np.array(image.filter(ImageFilter.GaussianBlur(0.6))) * 0.85 + 25
    pixels += np.random.default_rng(0).normal(0, 3, pixels.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def report_page():
    """A heading, two columns and a ruled table."""
    image = Image.new("L", (1100, 760), 255)
    draw = ImageDraw.Draw(image)
    draw.text((70, 50), "Harbour Report, March", 0, font(48, "DejaVuSerif-Bold"))
    for left, text in zip((70, 590), COLUMNS, strict=True):
        for row, line in enumerate(textwrap.wrap(text, 30)):
            draw.text((left, 160 + 40 * row), line, 0, font(27))
    for row, cells in enumerate(TABLE):
        for column, cell in enumerate(cells):
            left, top = 70 + 320 * column, 430 + 64 * row
            draw.rectangle((left, top, left + 320, top + 64), outline=0, width=2)
            draw.text((left + 20, top + 16), cell, 0, font(27))
    return scanned(image, 0.5)


def poor_page():
    """A paragraph whose ink breaks up towards the right, above a line in Hebrew."""
    image = Image.new("L", (900, 340), 255)
    draw = ImageDraw.Draw(image)
    for row, line in enumerate(textwrap.wrap(" ".join(COLUMNS), 56)):
        draw.text((50, 30 + 42 * row), line, 0, font(27))
    draw.text((50, 270), "הנמל היה שקט בבוקר", 0, font(30, "DejaVuSans"))
    pixels = np.array(image.filter(ImageFilter.GaussianBlur(1.1)), float)
    grain = np.random.default_rng(0).normal(size=(image.height // 3, image.width // 3))
    grain = np.array(Image.fromarray(grain.astype(np.float32)).resize(image.size))
    pixels += np.linspace(0, 30, image.width) * grain * (pixels < 250)
    is_paper = pixels > np.linspace(175, 135, image.width)
    return scanned(Image.fromarray(is_paper).convert("L"), -0.4)


def page(folder):
    """The lines and numbered blocks of a page, beside its Markdown."""
    image = report_page()
    image.save(folder / "scan.pdf", resolution=200, quality=90)
    image.save(folder / "page.png")
    (result,) = ocrzoo.PageReader().read(folder / "scan.pdf")
    picture = Image.new("RGB", (image.width + 800, image.height), "#24292f")
    picture.paste(image)
    draw = ImageDraw.Draw(picture, "RGBA")
    for line in result.lines:
        draw.rectangle(line.box, "#f0e44250")
    for number, block in enumerate(result.blocks, 1):
        left, top, right, bottom = np.add(block.box, (-10, -8, 10, 8))
        colour = COLOURS.get(block.kind, "#cc79a7")
        draw.rectangle((left, top, right, bottom), outline=colour, width=3)
        draw.text((left, top - 4), f"{number} {block.kind}", colour, font(24, FACES[2]), "lb")
    rows = [row for line in result.markdown.splitlines() for row in textwrap.wrap(line, 46) or [""]]
    place = image.width + 40, image.height / 2
    draw.text(place, "\n".join(rows), "#f6f8fa", font(26, "DejaVuSansMono"), "lm", spacing=14)
    save(picture.resize((1425, 570), Image.Resampling.LANCZOS), "page")


def review(folder):
    """The top of the report of `read --report`."""
    (folder / "in/1952").mkdir(parents=True, exist_ok=True)
    report_page().save(folder / "in/report.pdf", resolution=200, quality=90)
    poor_page().save(folder / "in/1952/letter.png")
    command(folder, "read", "in", "--report", "review.html")
    with tempfile.TemporaryDirectory() as profile:
        shot = Path(profile, "shot.png")
        browser = "firefox", "--headless", "--offline", "--profile", profile
        options = "--window-size=1000,900", "--screenshot", shot
        subprocess.run([*browser, *options, (folder / "review.html").as_uri()], check=True)
        image = Image.open(shot).convert("RGB")
    bottom = ImageChops.invert(image).getbbox()[3]
    save(image.crop((0, 0, image.width, min(bottom + 20, image.height))), "review")


def generated(folder):
    """Rows of images from each generator."""
    (folder / "my_text.txt").write_text(" ".join(COLUMNS))
    sources = ["--text", "my_text.txt", "--charset", f"{string.ascii_letters}{string.digits} .,-:"]
    sources += [word for name in FACES for word in ("--font", FONTS / f"{name}.ttf")]
    for name, generator, height, rows in (
        ("captchas", "library", 60, 1),
        ("lines", "lines", 36, 4),
        ("photos", "photo", 56, 3),
    ):
        with tempfile.TemporaryDirectory() as out:
            flags = ["--generator", generator, *sources * (name != "captchas")]
            command(folder, "generate", "--out", out, "--count", 60, *flags)
            images = [Image.open(path).convert("RGB") for path in sorted(Path(out).glob("*.*g"))]
        save(contact_sheet(images, height, rows), name)


def zoo(folder):
    """For each pretrained reader, an image of its kind that it reads right."""
    (folder / "my_text.txt").write_text(" ".join(COLUMNS))
    words = ["--text", "my_text.txt", "--charset", f"{string.ascii_letters}{string.digits} .,-"]
    typed = [*words, "--font", FONTS / "DejaVuSerif.ttf", "--font", FONTS / "DejaVuSans-Bold.ttf"]
    for name, flags, (narrowest, widest) in (
        ("lstm_ctc_print", ["lines", *typed], (5, 8)),
        ("lstm_ctc_handwriting", ["handwriting", *words, "--font", HAND], (4, 8)),
        ("lstm_ctc_photo", ["photo", *typed], (3, 5)),
        ("lstm_ctc_digits", ["library", "--length", 5], (0, 9)),
        ("captcha_cnn_digits", ["library", "--length", 7], (0, 9)),
        ("lstm_ctc_alnum", ["library", "--length", 5, "--charset", "0-9A-Z"], (0, 9)),
    ):
        with tempfile.TemporaryDirectory() as out:
            command(folder, "generate", "--out", out, "--count", 200, "--generator", *flags)
            labels = find_labels(Path(out)).labels
            readings = ocrzoo.load(name).read(list(labels))
            right = (p for p, one in zip(labels, readings, strict=True) if one.text == labels[p])
            images = (Image.open(path).convert("RGB") for path in right)
            image = next(one for one in images if narrowest < one.width / one.height < widest)
        save(image.resize((image.width * 40 // image.height, 40), Image.Resampling.LANCZOS), name)


def contact_sheet(images, height, rows, width=1000, gap=8):
    """Each image goes into the first row that has room for it."""
    sheet, ends = Image.new("RGB", (width, rows * (height + gap) - gap), "white"), [0] * rows
    for image in images:
        image = image.resize((image.width * height // image.height, height))
        for row, end in enumerate(ends):
            if end + image.width <= width:
                sheet.paste(image, (end, row * (height + gap)))
                ends[row] += image.width + gap
                break
    return sheet


def run(folder):
    """The two pictures that a run writes."""
    out = folder / "runs/digits"
    if not (out / "samples.png").exists():
        command(folder, "train", "--model", "lstm_ctc", "--out", out)
    for name in ("samples", "curves"):
        save(Image.open(out / f"{name}.png"), name)


def plates(folder):
    """The tutorial's detector at work, and the first rows of what its reader sees."""
    if not (folder / "cars").exists():
        drawing = IMAGES.parents[1] / "examples/draw_cars.py"
        subprocess.run([sys.executable, drawing, folder / "cars"], check=True)
    for name, *flags in ("finder", "line_detector"), ("plates", "lstm_ctc", "--max-seconds", 90):
        if not (folder / "runs" / name).exists():
            command(
                folder, "train", "--data", "cars/train", "--out", f"runs/{name}", "--model", *flags
            )
    reader, photos = ocrzoo.PageReader(folder / "runs/plates", folder / "runs/finder"), []
    for path in sorted(folder.glob("cars/test/*.jpg"))[:3]:
        photos.append(Image.open(path).convert("RGB"))
        draw = ImageDraw.Draw(photos[-1])
        for line in next(reader.read(path)).lines:
            draw.rectangle(line.box, outline="#f0e442", width=4)
            place, look = (line.box.left, line.box.bottom + 8), font(34, FACES[2])
            draw.text(place, line.text, "#f0e442", look, stroke_width=3, stroke_fill="black")
    save(contact_sheet(photos, 215, 1), "cars")
    save(Image.open(folder / "runs/plates/samples.png"), "plates")


def main():
    parts = {part.__name__: part for part in (page, review, generated, zoo, run, plates)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this folder")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in args.only:
            parts[name](folder)


if __name__ == "__main__":
    main()
