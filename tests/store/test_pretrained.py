import json
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from captcha.image import ImageCaptcha
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from rapidfuzz.distance import Levenshtein

import ocrzoo
from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.pages.evaluation.scoring import match_lines
from ocrzoo.store.folder import PARAMS
from ocrzoo.store.zoo import HOME, card, pretrained_names
from ocrzoo.training.request import make_request
from tests.helpers import ROOT, draw_text
from tests.pages.drawing import FIRST, letter

READERS = "lstm_ctc_print", "lstm_ctc_photo", "lstm_ctc_handwriting"
CAPTCHA_FLOORS = {"lstm_ctc_digits": 0.98, "captcha_cnn_digits": 0.97, "lstm_ctc_alnum": 0.95}


def test_the_zoo_is_complete():
    assert pretrained_names() == sorted([*CAPTCHA_FLOORS, *READERS, "line_detector_print"])


@pytest.mark.parametrize("name", pretrained_names())
def test_each_is_small_and_has_a_card_a_recipe_and_a_page(name, cli):
    size = (HOME / name / PARAMS).stat().st_size
    assert size == card(name)["bytes"] <= (3e6 if name in READERS else 2e6)
    assert name.startswith(make_request({}, ROOT / f"configs/{name}.yaml").model)
    score = card(name).get("accuracy") or card(name)["recall"]
    assert f"{score:.2%}" in (ROOT / "docs/pretrained.md").read_text()
    assert card(name) in json.loads(cli("models", "--json")[1])["pretrained"]
    assert card(name)["limits"] in cli("models")[1]


@pytest.mark.parametrize(("name", "floor"), CAPTCHA_FLOORS.items())
def test_they_read_genuine_captchas(name, floor):
    assert ocrzoo.load(name).evaluate(count=200, seed=5)["accuracy"] >= floor


def test_the_unchanged_library_is_read_too():
    """It cannot be seeded, so this asks only for most of them."""
    readings = ocrzoo.load("lstm_ctc_digits").read(
        [ImageCaptcha().generate("40715").getvalue() for _ in range(10)]
    )
    assert [reading.text for reading in readings].count("40715") >= 7


def test_print_is_read_as_pillow_sets_it():
    text, images = "The café's 25 offices (Zürich, São Paulo) paid $3.50 each.", []
    for size in (18, 24, 48):
        font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf", size)
        left, top, right, bottom = font.getbbox(text)
        images.append(Image.new("L", (right - left + 8, bottom - top + 6), 255))
        ImageDraw.Draw(images[-1]).text((4 - left, 3 - top), text, 0, font)
    small, *others = ocrzoo.load("lstm_ctc_print").read(images)
    assert [one.text for one in others] == [text, text]
    # At 18 pixels an accent is a close call, which the confidence must show.
    assert Levenshtein.distance(small.text, text) <= (small.confidence < 0.5)


def test_a_sign_is_read_at_a_slant_in_colour_and_out_of_focus():
    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans-Bold.ttf", 40)
    signs = []
    for text in ("Bakery", "EXIT 24", "KT47 XBM"):
        sign = Image.new("RGB", (round(font.getlength(text)) + 16, 64), "darkgreen")
        ImageDraw.Draw(sign).text((8, 8), text, "gold", font)
        slanted = sign.rotate(6, Image.Resampling.BILINEAR, fillcolor="grey")
        signs.append(slanted.resize((sign.width // 3, 28)).filter(ImageFilter.GaussianBlur(0.8)))
    for model in ("lstm_ctc_photo", HOME / "lstm_ctc_photo"):
        assert [one.text for one in ocrzoo.load(model).read(signs)] == [
            "Bakery",
            "EXIT 24",
            "KT47 XBM",
        ]


def test_get_model_gives_the_weights_on_any_context():
    net = ocrzoo.get_model("lstm_ctc_digits", pretrained=True, ctx=mx.cpu(1))
    reader, image = ocrzoo.load("lstm_ctc_digits"), ImageCaptcha().generate_image("123")
    pixels = reader.prepare(image)[None]
    found = nd.softmax(net(nd.array(pixels, mx.cpu(1))), axis=2).asnumpy()
    np.testing.assert_allclose(found, reader.forward(pixels), atol=1e-5)
    assert net.charset == "0123456789"


@pytest.mark.parametrize("name", CAPTCHA_FLOORS)
def test_the_shipped_graph_equals_the_gluon_weights(name):
    gluon, graph = ocrzoo.load(HOME / name), ocrzoo.load(name)
    assert (graph.folder.export, graph.folder.spec) == ("onnx", gluon.folder.spec)
    for inputs in gluon.folder.spec.export_checks():
        pixels, tolerance = inputs["data"], 1e-4 * gluon.folder.spec.output_scale()
        np.testing.assert_allclose(graph.forward(pixels), gluon.forward(pixels), atol=tolerance)


def test_the_shipped_int8_graph_reads_as_the_gluon_weights():
    gluon, graph = ocrzoo.load(HOME / "lstm_ctc_print"), ocrzoo.load("lstm_ctc_print")
    assert (graph.folder.description["quantized"], graph.folder.spec) == ("int8", gluon.folder.spec)
    for reader in gluon, graph:
        assert [one.text for one in reader.read(map(draw_text, FIRST))] == list(FIRST)


def test_the_shipped_int8_detector_finds_the_lines_of_the_gluon_weights():
    gluon, graph = ocrzoo.load(HOME / "line_detector_print"), ocrzoo.load("line_detector_print")
    assert (graph.folder.description["quantized"], graph.folder.spec) == ("int8", gluon.folder.spec)
    exact, rounded = (detector.detect(letter()) for detector in (gluon, graph))
    assert len(match_lines(exact, rounded)) == len(exact) == len(rounded) == len(FIRST)


def test_a_pretrained_model_reads_without_loading_mxnet(tmp_path):
    ImageCaptcha().write("123", tmp_path / "a.png")
    code = "import sys, ocrzoo.cli; ocrzoo.cli.main(sys.argv[1:]); sys.exit('mxnet' in sys.modules)"
    words = "predict", "lstm_ctc_digits", tmp_path
    run = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert (run.returncode, "a.png" in run.stdout) == (0, True)
