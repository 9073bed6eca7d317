"""A graph that takes an image gives what `predict` gives."""

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import ocrzoo
from ocrzoo.errors import ExportError
from ocrzoo.text.end_to_end import graph
from tests.helpers import draw_text


def images():
    """Words in many sizes, some of them upside down, and images without any text."""
    rng = np.random.default_rng(0)
    for number in range(30):
        image = draw_text(str(rng.integers(10**3, 10**6))).convert("RGB")
        size = (int(side * rng.uniform(0.7, 4)) for side in image.size)
        yield np.asarray(image.resize(tuple(size)).rotate(180 * (number % 3 == 0)))
    yield np.asarray(Image.new("RGB", (90, 30), "white"))
    yield rng.integers(256, size=(1, 1, 3), dtype=np.uint8)


@pytest.mark.parametrize("model", ["lstm_ctc_photo", "lstm_ctc_digits", "captcha_cnn_digits"])
def test_the_graph_alone_gives_the_text_and_the_confidence(model, tmp_path, cli):
    status, out, _ = cli("export", model, "--format", "onnx", "--end-to-end", "--out", tmp_path)
    assert (status, "of 100 test images as predict does" in out) == (0, True)
    session = onnxruntime.InferenceSession((tmp_path / "model.onnx").read_bytes())
    for image, reading in zip(images(), ocrzoo.load(tmp_path).read(images()), strict=True):
        (text,), (confidence,) = session.run(["text", "confidence"], {"image": image})
        assert (text, confidence) == (reading.text, pytest.approx(reading.confidence, abs=0.02))


@pytest.mark.parametrize(
    ("model", "kind", "message"),
    [
        ("lstm_ctc_print", "onnx", "Train one with --prepare none"),
        ("lstm_ctc_digits", "mxnet", "needs --format onnx"),
        ("line_detector_print", "onnx", "does not apply"),
    ],
)
def test_what_cannot_go_into_the_graph_says_so(model, kind, message, tmp_path, cli):
    status, _, err = cli("export", model, "--format", kind, "--end-to-end", "--out", tmp_path)
    assert (status, message in err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_graph_that_reads_otherwise_is_not_written(tmp_path, monkeypatch):
    usual = graph.decoded
    monkeypatch.setattr(graph, "decoded", lambda a, b, chars, ctc: usual(a, b, chars[::-1], ctc))
    with pytest.raises(ExportError, match="agrees with predict on only"):
        ocrzoo.export_model("lstm_ctc_digits", tmp_path, "onnx", end_to_end=True)
    assert not list(tmp_path.iterdir())
