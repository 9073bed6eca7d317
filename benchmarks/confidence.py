"""How often the captcha readers are wrong and sure, on input unlike their data (3 minutes)."""

from dataclasses import replace

import numpy as np
from common import main
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import ocrzoo
from ocrzoo.store.zoo import pretrained_names
from ocrzoo.text.charset import parse_length
from ocrzoo.text.evaluation.metrics import calibration_error
from ocrzoo.text.synthetic.captchas.library import genuine_captchas
from ocrzoo.text.synthetic.captchas.style import CaptchaStyle

COUNT, SEED, SURE = 300, 2, 0.9


def paper(image):
    return image.getpixel((0, 0)) if image.mode == "RGB" else int(np.percentile(image, 80))


def turned(degrees):
    return lambda image: image.rotate(degrees, Image.BILINEAR, True, fillcolor=paper(image))


def padded(*border, white=True):
    return lambda image: ImageOps.expand(image, border, "white" if white else paper(image))


CHANGES = {
    "inverted": ImageOps.invert,
    "mirrored": ImageOps.mirror,
    **{f"turned by {degrees}": turned(degrees) for degrees in (20, 45, 90, 180, 270)},
    **{f"padded by {pixels}": padded(*[pixels] * 4) for pixels in (8, 15, 30, 60, 200)},
    "padded by 15, in its own colour": padded(15, 15, 15, 15, white=False),
    "padded by 40 above and below": padded(0, 40, 0, 40),
    "padded by 40 below": padded(0, 0, 0, 40),
    "padded by 100 at the sides": padded(100, 0, 100, 0),
    "framed in black": lambda image: ImageOps.expand(image, 15, "black"),
}


def without_text(rng, size):
    """One image of each kind, about this size."""
    width, height = (max(8, round(side * rng.uniform(0.7, 1.4))) for side in size)
    shape, (y, x) = (height, width), np.mgrid[:height, :width]
    shapes = Image.new("L", (width, height), 255)
    for _ in range(rng.integers(1, 6)):
        corners = np.sort(rng.uniform(0, (width, height), (2, 2)), axis=0).ravel().tolist()
        draw = getattr(ImageDraw.Draw(shapes), rng.choice(["ellipse", "rectangle"]))
        draw(corners, fill=int(rng.integers(200)))
    noise = Image.fromarray(rng.integers(256, size=shape, dtype=np.uint8))
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    along = x * np.cos(angle) + y * np.sin(angle)
    arrays = {
        "blank": np.full(shape, rng.choice([0, 255, rng.integers(256)])),
        "blank paper": rng.normal(rng.uniform(180, 245), rng.uniform(1, 8), shape),
        "noise": noise,
        "specks": 255 * (rng.random(shape) > rng.uniform(0.002, 0.2)),
        "clouds": ImageOps.autocontrast(noise.filter(ImageFilter.GaussianBlur(rng.uniform(2, 8)))),
        "gradient": 255 * (along - along.min()) / np.ptp(along),
        "stripes": 255 * (np.sin(along / rng.uniform(1, 6)) > rng.uniform(-0.8, 0.5)),
        "shapes": shapes,
    }
    return {kind: np.clip(array, 0, 255).astype(np.uint8) for kind, array in arrays.items()}


def unusual(samples, pages, rng):
    """(kind, image, label). The label of an image without a line of text is None."""
    for image, label in samples:
        yield "as it is", image, label
        yield from ((kind, change(image), label) for kind, change in CHANGES.items())
        yield from ((kind, array, None) for kind, array in without_text(rng, image.size).items())
    for path in pages:
        with Image.open(path) as page:
            yield "a whole page", page, None


def captchas(reader, lengths, rng):
    return genuine_captchas(CaptchaStyle(reader.charset, *lengths), rng, COUNT)


def score(reader, cases):
    """For each kind, the share that is wrong and sure, with and without the check of the input."""
    prepared = {}
    for kind, image, label in cases:
        prepared.setdefault(kind, []).append((reader.prepared_image(image), label))
    found = {}
    for kind, pairs in prepared.items():
        hints = [hint for _, hint in reader.read_with_hints(pixels for pixels, _ in pairs)]
        found[kind] = {"samples": len(pairs), "hinted": np.mean(list(map(bool, hints)))}
        for name, one in (("", reader), ("unchecked_", replace(reader, outlier_check=None))):
            texts, confidences = zip(*one.read_pixels(pixels for pixels, _ in pairs), strict=True)
            right = np.array([text == label for text, (_, label) in zip(texts, pairs, strict=True)])
            found[kind] |= {
                "accuracy": right.mean(),
                f"{name}wrong_and_sure": (~right & (np.array(confidences) >= SURE)).mean(),
                f"{name}ece": calibration_error(np.array(confidences), right),
            }
    return found


def cases_of(reader, data, part="test", seed=SEED):
    rng, origin = np.random.default_rng(seed), reader.folder.description["data"]
    pages = sorted(data.glob(f"*/{part}/*.jpg"))
    shortest, longest = parse_length(origin["length"])
    yield from unusual(captchas(reader, (shortest, longest), rng), pages, rng)
    for kind, lengths in (("shorter", (1, shortest - 1)), ("longer", (longest + 1, longest + 4))):
        yield from ((kind, *sample) for sample in captchas(reader, lengths, rng))


def pretrained(scratch, data):
    readers = {name: ocrzoo.load(name) for name in pretrained_names() if "print" not in name}
    return {name: score(reader, cases_of(reader, data)) for name, reader in readers.items()}


if __name__ == "__main__":
    main("confidence", __doc__, [pretrained], "a folder of SET/test/PAGE.jpg")
