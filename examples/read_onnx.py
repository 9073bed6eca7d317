"""Read images with an ONNX export. Needs onnxruntime, numpy and pillow, and nothing else.

python read_onnx.py EXPORT_FOLDER IMAGE...
"""

import json
import os
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads this as it is imported

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

folder = Path(sys.argv[1])
model = json.loads((folder / "model.json").read_text(encoding="utf-8"))
session = onnxruntime.InferenceSession(folder / "model.onnx")
charset, height, step = model["charset"], model["height"], model["step"]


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


for path in sys.argv[2:]:
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")  # 8-bit images
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    image = image.convert("L" if model["channels"] == 1 else "RGB")
    image = prepare(image, model.get("prepare", []))
    scaled = image.width * model["stretch"] * height / image.height
    width = model["width"] or step * max(1, int(scaled / step + 0.5))
    pixels = np.atleast_3d(image.resize((width, height), Image.Resampling.BILINEAR))
    data = pixels.transpose(2, 0, 1)[None].astype(np.float32)

    best = session.run(None, {"data": data})[0][0].argmax(axis=1)
    if model.get("ctc", model["width"] is None):  # CTC: a run of one class is one character
        best = best[np.diff(best, prepend=-1) != 0]
    print(path, "".join(charset[i] for i in best if i < len(charset)), sep="\t")
