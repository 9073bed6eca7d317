"""Read images with a symbol and params export. Needs mxnet and pillow, and nothing else.

python read_mxnet.py EXPORT_FOLDER IMAGE...
"""

import itertools
import json
import sys

import mxnet as mx
import numpy as np
from PIL import Image

folder, *paths = sys.argv[1:]
with open(f"{folder}/model.json", encoding="utf-8") as file:
    model = json.load(file)
net = mx.gluon.SymbolBlock.imports(
    f"{folder}/model-symbol.json", ["data"], f"{folder}/model-0000.params"
)
if model.get("prepare"):
    sys.exit(
        f"This model prepares its crops ({', '.join(model['prepare'])}), and this script cannot. "
        "Read with ocrzoo-runtime, or train with --prepare none and export with --end-to-end."
    )


def as_batch(image):
    """An upright, opaque 8-bit image as a batch of one. read_onnx.py takes more kinds."""
    image = image.convert("L" if model["channels"] == 1 else "RGB")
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
