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
if model.get("prepare"):
    sys.exit(
        f"This model prepares its crops ({', '.join(model['prepare'])}), and this script cannot. "
        "Read with ocrzoo-runtime, or train with --prepare none and export with --end-to-end."
    )

for path in sys.argv[2:]:
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")  # 8-bit images
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    image = image.convert("L" if model["channels"] == 1 else "RGB")
    scaled = image.width * model["stretch"] * height / image.height
    width = model["width"] or step * max(1, int(scaled / step + 0.5))
    pixels = np.atleast_3d(image.resize((width, height), Image.Resampling.BILINEAR))
    data = pixels.transpose(2, 0, 1)[None].astype(np.float32)

    best = session.run(None, {"data": data})[0][0].argmax(axis=1)
    if model.get("ctc", model["width"] is None):  # CTC: a run of one class is one character
        best = best[np.diff(best, prepend=-1) != 0]
    print(path, "".join(charset[i] for i in best if i < len(charset)), sep="\t")
