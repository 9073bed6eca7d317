"""The pretrained digit reader beside ddddocr, from PNG bytes to text (1 minute)."""

import time

import numpy as np
from common import main, peer
from common import ocrzoo as command

import ocrzoo
from ocrzoo.store.zoo import HOME

MODEL = "lstm_ctc_digits"


def speed(model, folder):
    paths = sorted(folder.glob("*.png"))
    files, reader, result = [path.read_bytes() for path in paths], ocrzoo.load(model), {}
    ways = {
        "one_by_one": lambda: [reader.read([one])[0] for one in files],
        "batched": lambda: reader.read(files),
    }
    for way, read in ways.items():
        read()
        started = time.perf_counter()
        readings = read()
        result[way] = len(files) / (time.perf_counter() - started)
    right = [
        one.text == path.name.partition("_")[0] for one, path in zip(readings, paths, strict=True)
    ]
    return {**result, "accuracy": np.mean(right)}


def reading(scratch):
    """Images a second, each library with its default threads."""
    export = command("export", MODEL, "--format", "onnx", "--out", scratch / "onnx").out
    results = {"max_abs_error": export["max_abs_error"]}
    for length in ("3-4", "4-10"):
        command("generate", "--out", scratch / length, "--count", 500, "--length", length)
        results[length] = {
            "ddddocr": peer("ddddocr_speed", scratch / length),
            "onnx": speed(scratch / "onnx", scratch / length),
            "mxnet": speed(HOME / MODEL, scratch / length),
        }
    return results


if __name__ == "__main__":
    main("deploy", __doc__, [reading])
