"""A graph that takes an image gives what `predict` gives."""

import json
import os
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import ocrzoo
from ocrzoo.errors import ExportError
from ocrzoo.text.end_to_end import graph
from ocrzoo.text.spec import TextSpec
from tests.helpers import ROOT, draw_text

NODE_MODULES = Path(sys.prefix, "node/node_modules")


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


def test_a_plain_export_is_verified_from_images_to_text_too(tmp_path, monkeypatch):
    result = ocrzoo.export_model("lstm_ctc_digits", tmp_path / "right", "onnx")
    assert result["readings"] == {"images": 100, "agreeing": 100}
    usual = TextSpec.to_json
    monkeypatch.setattr(TextSpec, "to_json", lambda spec: usual(spec) | {"charset": "9876543210"})
    with pytest.raises(ExportError, match="agrees with predict on only"):
        ocrzoo.export_model("lstm_ctc_digits", tmp_path / "wrong", "onnx")


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    """A graph, and two files with their texts."""
    home = tmp_path_factory.mktemp("photo")
    ocrzoo.export_model("lstm_ctc_photo", home / "export", "onnx", end_to_end=True)
    draw_text("Garden").convert("L").save(home / "grey.png")
    draw_text("4711").convert("RGB").save(home / "colour.jpg")
    return home / "export/model.onnx", {home / "grey.png": "Garden", home / "colour.jpg": "4711"}


def test_bench_times_the_network_of_such_an_export(photo, cli):
    briefly = "--batch-size", "1", "--seconds", "0.05", "--repeats", "3"
    status, out, _ = cli("bench", "infer", "--model", photo[0].parent, "--part", "onnx", *briefly)
    assert (status, "onnx" in out) == (0, True)


@pytest.mark.skipif(not NODE_MODULES.is_dir(), reason="it needs npm, and then make test")
def test_node_reads_with_the_graph_alone(photo):
    model, texts = photo
    command = ["node", ROOT / "examples/read_image.js", model, *texts]
    variables = os.environ | {"NODE_PATH": str(NODE_MODULES)}
    rows = subprocess.check_output(command, env=variables, text=True, timeout=120).splitlines()
    assert [row.split("\t")[:2] for row in rows] == [[str(path), texts[path]] for path in texts]


def test_the_service_reads_an_image_and_refuses_other_bytes(photo):
    model, texts = photo
    command = [sys.executable, ROOT / "examples/serve.py", model, "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            port, answers = int(service.stdout.readline().rpartition(":")[2]), []
            for body in (b"no image", *(path.read_bytes() for path in texts)):
                connection = HTTPConnection("127.0.0.1", port, timeout=60)
                connection.request("POST", "/", body)
                with connection.getresponse() as response:
                    answers.append((response.status, json.load(response).get("text")))
        finally:
            service.kill()
    assert answers == [(400, None), *((200, text) for text in texts.values())]
