"""Predict ratings with an ONNX export of mf. Needs onnxruntime and numpy, and nothing else.

python rate_onnx.py EXPORT_FOLDER USER ITEM...
"""

import json
import os
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads this as it is imported

import numpy as np
import onnxruntime

folder, user, *items = sys.argv[1:]
model = json.loads(Path(folder, "model.json").read_text(encoding="utf-8"))
# The graph takes row numbers. An id that is not in these tables has no row: a KeyError here.
user_rows, item_rows = (
    {name: row for row, name in enumerate(model[key])} for key in ("users", "items")
)
inputs = {
    "user": np.array([user_rows[user]] * len(items), np.int64),
    "item": np.array([item_rows[item] for item in items], np.int64),
}
(ratings,) = onnxruntime.InferenceSession(Path(folder, "model.onnx")).run(None, inputs)
for item, rating in zip(items, ratings, strict=True):
    print(user, item, f"{rating:.4f}", sep="\t")
