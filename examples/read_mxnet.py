"""Read images with a symbol and params export. Needs mxnet and pillow, and nothing else.

python read_mxnet.py EXPORT_FOLDER IMAGE...
"""

import itertools
import json
import sys

import mxnet as mx
import numpy as np
from PIL import Image, ImageOps

folder, *paths = sys.argv[1:]
with open(f"{folder}/model.json", encoding="utf-8") as file:
    model = json.load(file)
net = mx.gluon.SymbolBlock.imports(
    f"{folder}/model-symbol.json", ["data"], f"{folder}/model-0000.params"
)


def prepare(image, steps):
    """A short form of ocrzoo's preparation of a crop. It leaves frames and turned text alone."""
    grey = image.convert("L")
    paper, (darkest, lightest) = np.median(grey), grey.getextrema()
    if "polarity" in steps and paper - darkest < lightest - paper:
        return prepare(ImageOps.invert(image), {*steps} - {"polarity"})
    if not steps or paper - darkest < 10:
        return image
    ink = grey.point(lambda level: 255 * (level < paper - 0.3 * (paper - darkest)))

    def sharpness(angle):
        rows = np.asarray(ink.rotate(angle, expand=True)).sum(axis=1, dtype=float)
        return rows @ rows / (1.1 if angle else 1)

    if "tilt" in steps and (angle := max(np.arange(-15, 15.5, 0.5), key=sharpness)):
        fill = (int(paper),) * len(image.getbands())
        image = image.resize((2 * image.width, 2 * image.height), Image.Resampling.BICUBIC)
        image = image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=fill)
        return prepare(image, {*steps} - {"tilt"})
    if "margins" in steps:
        left, top, right, bottom = ink.getbbox()
        x, y = round(0.3 * (bottom - top)), round(0.15 * (bottom - top))
        box = left - x, top - y, right + x, bottom + y
        image = image.crop(np.clip(box, 0, image.size * 2).tolist())
    if "strip" in steps:  # the line's ink, with a margin of paper that goes by its height
        image = image.crop(ink.getbbox())
        margins = round(0.5 * image.height), round(0.17 * image.height)
        image = ImageOps.expand(image, margins, (int(paper),) * len(image.getbands()))
    if "contrast" in steps:
        image = image.point(lambda level: round(np.interp(level, [darkest, paper], [0, 255])))
    return image


def as_batch(image):
    """An upright, opaque 8-bit image as a batch of one. read_onnx.py takes more kinds."""
    image = image.convert("L" if model["channels"] == 1 else "RGB")
    image = prepare(image, model.get("prepare", []))
    steps = image.width * model["stretch"] * model["height"] / image.height / model["step"]
    size = (model["width"] or model["step"] * max(1, int(steps + 0.5)), model["height"])
    pixels = np.atleast_3d(image.resize(size, Image.Resampling.BILINEAR))
    return mx.nd.array(pixels.transpose(2, 0, 1)[None])


for path in paths:
    classes = net(as_batch(Image.open(path))).asnumpy()[0].argmax(axis=1)
    if model.get("ctc", model["width"] is None):  # CTC: a run of one class is one character
        classes = [number for number, _ in itertools.groupby(classes)]
    letters = [*model["charset"], ""]  # the last class is no character
    print(path, "".join(letters[number] for number in classes), sep="\t")
