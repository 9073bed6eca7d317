"""A line is read however it was cropped."""

import functools
import json
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont, ImageOps

import ocrzoo
from ocrzoo.text.confidence.orientation import Candidate, choose_turn
from ocrzoo.text.preprocess.bounds import find_tilt
from ocrzoo.text.preprocess.prepare import STEPS, prepare_crop
from tests.helpers import ROOT, json_lines, resolved
from tests.pages.drawing import FIRST, draw

TEXTS = "Total due on Friday: 48.20", "jane.doe@example.org", "The quick brown fox"
FILLING, AS_STRIPS = (tuple(s for s in STEPS if s != other) for other in ("strip", "margins"))
load = functools.cache(ocrzoo.load)


def drawn(text, size=24, margin=5):
    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)
    image = Image.new("L", (size * (len(text) + 1), 6 * size))
    ImageDraw.Draw(image).text((size // 2, size), text, 255, font)
    return ImageOps.invert(ImageOps.expand(image.crop(image.getbbox()), margin))


def tilted(image, angle):
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)


def shaded(image):
    return Image.fromarray((image * np.linspace(1, 0.45, image.width)).astype(np.uint8))


def darkened(image, start, stop, light):
    across = np.linspace(0, 1, image.width)
    marked = (start < across) & (across < stop)
    return Image.fromarray((image * np.where(marked, light, 1)).astype(np.uint8))


SIMPLE = {
    "as it is": lambda image: image,
    "light on dark": lambda image: ImageOps.colorize(image, "white", "navy"),
    "a wide margin": lambda image: ImageOps.expand(image, (200, 30, 40, 150), 255),
    "faint": lambda image: ImageOps.colorize(image, "#aaa", "#ccc"),
    "tilted": lambda image: tilted(image, 5),
    "all at once": lambda image: ImageOps.invert(tilted(ImageOps.expand(image, 60, 255), -12)),
}
CHANGES = {
    **SIMPLE,
    "red on green": lambda image: ImageOps.colorize(image, "#f00", "#008200"),
    "in a shadow": shaded,
    "partly in a hard shadow": lambda image: darkened(image, 0.77, 2, 0.4),
    "with a highlighted word": lambda image: darkened(image, 0.2, 0.35, 0.55),
    "framed": lambda image: ImageOps.expand(ImageOps.expand(image, 12, 255), 2),
    "a button": lambda i: ImageOps.expand(ImageOps.expand(ImageOps.invert(i), 8), 20, 255),
    **{f"turned by {a}": lambda i, a=a: i.rotate(a, expand=True) for a in (90, 180, 270)},
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_print_model_reads_a_crop_as_people_make_it(change):
    readings = load("lstm_ctc_print").read([CHANGES[change](drawn(text)) for text in TEXTS])
    assert tuple(one.text for one in readings) == TEXTS
    assert min(one.confidence for one in readings) > 0.5


@pytest.mark.parametrize(
    "text", ["1", "44", "11", "H", "777", "T", "ÉTÉ", "a_b", "jiggy", "6", "9"]
)
def test_no_part_of_a_short_text_is_taken_for_a_rule_or_another_line(text):
    image = drawn(text, margin=30)
    ink = (np.array(image) < 128).sum()
    for steps in FILLING, AS_STRIPS:
        crop = prepare_crop(image, steps)
        assert crop.lines == 1
        assert (np.array(crop.image) < 128).sum() == pytest.approx(ink, 0.05)


@pytest.mark.parametrize(
    "text",
    [
        "6",
        "9",
        "96",
        "606",
        "no",
        pytest.param(
            "up", marks=pytest.mark.xfail(strict=True, reason="lstm_ctc_print takes it for dn")
        ),
    ],
)
def test_text_that_also_reads_upside_down_stays_upright(text):
    assert load("lstm_ctc_print").read([drawn(text)])[0].text == text


@given(st.floats(2, 18), st.sampled_from([-1, 1]))
def test_the_tilt_is_found(angle, sign):
    ink = ImageOps.invert(tilted(drawn(TEXTS[0]), sign * angle))
    assert find_tilt(np.array(ink.crop(ink.getbbox())) > 100) == pytest.approx(
        -sign * angle, abs=0.8
    )


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 999), st.booleans())
def test_any_pixels_give_an_image(width, height, seed, colour):
    rng = np.random.default_rng(seed)
    pixels = (rng.random((height, width, 3)) < rng.random() ** 2) * rng.integers(256)
    image = Image.fromarray(pixels.astype(np.uint8)).convert(rng.choice(["L", "RGB"]))
    for steps in FILLING, AS_STRIPS:
        assert min(prepare_crop(image, steps, colour).image.size) > 0


@pytest.mark.parametrize(
    "text", ["First line here\nand a second line", "One two\nthree four\nfive six"]
)
def test_several_lines_get_a_hint_and_no_confidence(text, cli, tmp_path):
    drawn(text).save(tmp_path / "a.png")
    (found,) = json_lines(cli("predict", "lstm_ctc_print", tmp_path, "--json")[1])
    assert "several lines" in found["hint"]
    assert found["confidence"] < 0.01


@pytest.mark.parametrize("text", ["שלום עולם ומלואו", "მადლობა ყველაფრისთვის"])
def test_another_script_is_marked_as_unknown_with_a_hint_and_no_confidence(text, cli, tmp_path):
    drawn(text).save(tmp_path / "a.png")
    (found,) = json_lines(cli("predict", "lstm_ctc_print", tmp_path, "--json")[1])
    assert (found["text"], found["confidence"]) == ("\N{REPLACEMENT CHARACTER}", 0)
    assert "another script" in found["hint"]


def test_the_confidence_allows_for_the_choice_of_a_turn():
    upright, turned = Candidate("96", -0.474), Candidate("69", -0.001)
    assert choose_turn([upright, turned], 0.5)[1] == pytest.approx(0.5, abs=0.01)
    assert (
        choose_turn([Candidate("hard to raed", -44), Candidate("qeop mamnn j", -36)], 0.1)[0] == 0
    )
    assert choose_turn([upright, upright], 0.5) == (0, 1)
    assert choose_turn([Candidate("x;", -9), turned], 0.5) == (1, pytest.approx(1, abs=0.01))


def test_captchas_and_stored_models_are_only_resized(pictures):
    assert load("lstm_ctc_digits").preprocess.prepare == ()
    assert load(ROOT / "tests/store/samples/v1/lstm_ctc").preprocess.prepare == ()
    assert resolved(glyphs=60)[1].preprocess.prepare == ()
    assert resolved(data=pictures)[1].preprocess.prepare == ()
    drawn("a b").save(pictures / "a b_99.png")
    lines = {"data": pictures, "name_labels": True}
    assert resolved(**lines, pretrained=False)[1].preprocess.prepare == FILLING
    assert resolved(**lines, init="lstm_ctc_print")[1].preprocess.prepare == AS_STRIPS
    assert resolved(data=pictures, prepare="none")[1].preprocess.prepare == ()
    assert resolved(data=pictures, prepare="tilt,polarity")[0].prepare == ("polarity", "tilt")


WITHOUT_HELP = pytest.mark.xfail(
    np.lib.NumpyVersion(np.__version__) >= "1.24.0",
    reason="the script imports plain MXNet, which loads only with an earlier NumPy",
    strict=True,
)


@pytest.mark.parametrize("kind", ["onnx", pytest.param("mxnet", marks=WITHOUT_HELP)])
def test_the_example_scripts_refuse_a_model_that_prepares_its_crops(kind, tmp_path):
    ocrzoo.export_model("lstm_ctc_print", tmp_path / "export", format=kind)
    assert json.loads((tmp_path / "export/model.json").read_bytes())["prepare"] == list(AS_STRIPS)
    drawn(TEXTS[0]).save(path := tmp_path / "line.png")
    command = [sys.executable, ROOT / f"examples/read_{kind}.py", tmp_path / "export", path]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
    assert (done.returncode, done.stdout) == (1, "")
    assert "prepares its crops (polarity, contrast, tilt, strip, turn)" in done.stderr


@pytest.mark.parametrize("pitch", [22, 26])
def test_the_rims_of_close_neighbours_do_not_shrink_a_line(pitch):
    page = draw([(10, 10 + pitch * row, text, 26) for row, text in enumerate(FIRST)], (540, 140))
    crop = page.crop((0, 24, 540, 26 + 2 * pitch))
    assert load("lstm_ctc_print").read(crop)[0].text == FIRST[1]


def test_a_hard_line_is_not_unknown_because_it_is_so_when_upside_down():
    assert choose_turn([Candidate("hard to raed", -44), Candidate("\ufffd", -0.1)], 0.1)[0] == 0
