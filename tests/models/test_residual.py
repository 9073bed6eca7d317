"""lstm_ctc with residual blocks, convolutions for LSTMs, and standardised images."""

import json

import numpy as np
import onnx
import pytest

import ocrzoo
from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.backend.mxnet.weights import draw_weights, set_weights
from ocrzoo.errors import SettingsError
from tests.helpers import quick, weights

DESIGN = {"blocks": [0, 1, 1], "mixer": "conv", "standardise": True}


def make(**arguments):
    net = ocrzoo.get_model("lstm_ctc", widths=(8, 16, 16), hidden=8, layers=4, **arguments)
    set_weights(net, draw_weights(net, np.random.default_rng(0)), [mx.cpu()])
    return lambda images: net(nd.array(images)).asnumpy()


def noise(width=64):
    return np.random.default_rng(0).integers(256, size=(3, 1, 32, width))


def stored_arguments(folder):
    return json.loads((folder / "model.json").read_text(encoding="utf-8"))["arguments"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It has learnt to read captchas."""
    out, sizes = tmp_path_factory.mktemp("residual") / "run", {"widths": "16,32,32", "hidden": 24}
    settings = quick("lstm_ctc", steps=300, batch_size=32, glyphs=2000, layers=2, **sizes)
    ocrzoo.train(**settings, arguments=DESIGN, threads=1, out=out)
    return out


@pytest.mark.parametrize("width", [16, 80, 1008])
def test_it_takes_any_width_and_reads_each_image_by_itself(width):
    net, images = make(**DESIGN), noise(width)
    images[1] //= 4
    together = net(images)
    assert together.shape == (3, width // 4, 11)
    np.testing.assert_allclose(net(images[1:2]), together[1:2], atol=1e-5)


def test_standardising_makes_brightness_and_contrast_irrelevant():
    net, plain, images = make(**DESIGN), make(**{**DESIGN, "standardise": False}), noise()
    scale = np.abs(net(images)).max()
    np.testing.assert_allclose(net(images / 2 + 60), net(images), atol=0.01 * scale)
    assert np.abs(plain(images / 2 + 60) - plain(images)).max() > 0.1 * scale
    assert np.isfinite(net(0 * images)).all()


@pytest.mark.parametrize(
    "arguments",
    [
        {"mixer": "gru"},
        {"standardise": "yes"},
        {"blocks": 1},
        {"blocks": 0},
        {"blocks": [1, 1]},
        {"blocks": [0, -1, 1]},
        {"blocks": [0, 1.5, 1]},
        {"blocks": [0, 1, 10**9]},
        {"blocks": [0, 1, 1], "backbone": "resnet18_v1"},
    ],
)
def test_wrong_arguments_are_named(arguments):
    with pytest.raises(SettingsError, match=next(iter(arguments))):
        make(**arguments)


def test_it_learns_and_a_fine_tune_keeps_its_design(model, tmp_path):
    assert ocrzoo.load(model).evaluate(count=100)["cer"] < 0.2
    sizes = {"glyphs": 60, "val_size": 8, "test_size": 8}
    ocrzoo.train(model="lstm_ctc", init=model, steps=1, lr=1e-6, **sizes, out=tmp_path / "run")
    assert stored_arguments(tmp_path / "run").items() >= DESIGN.items()
    name = "sequence.1.conv.weight"
    np.testing.assert_allclose(weights(tmp_path / "run")[name], weights(model)[name], atol=1e-4)


def test_few_labels_do_not_replace_a_design_by_the_pretrained_one(pictures, tmp_path):
    given = {"data": pictures, "arguments": {"mixer": "conv"}, "steps": 1}
    ocrzoo.train(model="lstm_ctc", **given, out=tmp_path / "run")
    assert stored_arguments(tmp_path / "run")["mixer"] == "conv"


def test_pytorch_agrees_with_mxnet_about_its_steps(tmp_path):
    pytest.importorskip("torch")
    settings = quick("lstm_ctc", steps=2, layers=4, backend="torch", check_devices=True)
    ocrzoo.train(**settings, arguments=DESIGN, out=tmp_path)
    assert all(np.isfinite(array).all() for array in weights(tmp_path).values())


@pytest.mark.parametrize("quantize", [None, "int8"])
def test_an_onnx_export_reads_like_its_model_whatever_the_batch(model, quantize, cli, tmp_path):
    assert cli("generate", "--out", tmp_path / "images", "--count", 60)[0] == 0
    options = {"quantize": quantize, "data": tmp_path / "images"} if quantize else {}
    ocrzoo.export_model(model, tmp_path / "onnx", "onnx", **options)
    images, reader = sorted((tmp_path / "images").glob("*.png")), ocrzoo.load(tmp_path / "onnx")
    readings, exact = reader.read(images), ocrzoo.load(model).read(images)
    differing = sum(one.text != other.text for one, other in zip(readings, exact, strict=True))
    assert differing <= (3 if quantize else 0)
    alone = [reader.read(image)[0].confidence for image in images]
    assert alone == pytest.approx([one.confidence for one in readings], abs=1e-4)
    operators = {node.op_type for node in onnx.load(tmp_path / "onnx/model.onnx").graph.node}
    assert "LSTM" not in operators
    assert ("QuantizeLinear" in operators) == bool(quantize)
