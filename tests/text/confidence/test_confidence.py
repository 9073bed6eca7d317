"""A reading of an image that is unlike the training data is not sure."""

import dataclasses
import functools

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy.stats import skew

import ocrzoo
from ocrzoo.text.charset import Charset
from ocrzoo.text.confidence.outliers import measure
from ocrzoo.text.preprocess.prepare import Preprocess
from ocrzoo.text.spec import TextSpec
from ocrzoo.text.synthetic.captchas.library import genuine_samples
from ocrzoo.text.synthetic.captchas.style import CaptchaStyle
from tests.helpers import NET, json_lines

load = functools.cache(ocrzoo.load)
CHANGES = {
    "inverted": ImageOps.invert,
    "turned left": lambda image: image.rotate(90, expand=True),
    "turned right": lambda image: image.rotate(270, expand=True),
    "upside down": lambda image: image.rotate(180),
    "padded": lambda image: ImageOps.expand(image, 15, "white"),
    "in a wide margin": lambda image: ImageOps.expand(image, 200, "white"),
    "black": lambda image: Image.new("L", image.size),
    "white": lambda image: Image.new("L", image.size, 255),
    "a gradient": lambda image: Image.linear_gradient("L").resize(image.size),
}


@functools.cache
def captchas(shortest, longest, count=100):
    samples = genuine_samples(CaptchaStyle(Charset("0123456789"), shortest, longest), 3, count)
    return [(sample.image, sample.label) for sample in samples]


@functools.cache
def lines():
    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf", 28)
    words, found = (
        [
            "the",
            "old",
            "harbour",
            "lay",
            "25",
            "miles",
            "North",
            "of",
            "Paris",
            "and",
            "was",
            "quiet",
        ],
        [],
    )
    for start in range(len(words) - 1):
        for count in (2, 3, 5):
            text = " ".join((words * 2)[start : start + count])
            image = Image.new("L", (round(font.getlength(text)) + 8, 36), 255)
            ImageDraw.Draw(image).text((4, -3), text, 0, font)  # with room for the descenders
            found.append((image, text))
    return found


def wrong_and_sure(reader, samples, change=lambda image: image):
    readings = reader.read([change(image) for image, _ in samples])
    pairs = zip(readings, samples, strict=True)
    return np.mean([one.text != label and one.confidence >= 0.9 for one, (_, label) in pairs])


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", ["lstm_ctc_digits", "captcha_cnn_digits", "lstm_ctc_print"])
def test_few_readings_of_changed_images_are_wrong_and_sure(name, change):
    samples = lines() if name == "lstm_ctc_print" else captchas(4, 8)
    assert wrong_and_sure(load(name), samples, CHANGES[change]) <= 0.02


@pytest.mark.parametrize("change", ["inverted", "upside down", "padded", "black"])
def test_the_network_alone_would_be_sure(change):
    unchecked = dataclasses.replace(load("lstm_ctc_digits"), outlier_check=None)
    assert wrong_and_sure(unchecked, captchas(4, 8), CHANGES[change]) > 0.05


@pytest.mark.parametrize("name", ["lstm_ctc_digits", "captcha_cnn_digits", "lstm_ctc_print"])
def test_ordinary_images_keep_their_confidence(name, caplog):
    images = [image for image, _ in (lines() if name == "lstm_ctc_print" else captchas(4, 8))]
    checked, unchecked = (
        np.mean([one.confidence for one in reader.read(images)])
        for reader in (load(name), dataclasses.replace(load(name), outlier_check=None))
    )
    assert checked == pytest.approx(unchecked, abs=0.01)
    assert not caplog.text


@pytest.mark.parametrize("lengths", [(1, 2), (12, 13)])
@pytest.mark.parametrize("name", ["lstm_ctc_digits", "captcha_cnn_digits"])
def test_a_length_that_the_model_never_saw_is_never_sure(name, lengths):
    readings = load(name).read([image for image, _ in captchas(*lengths, 20)])
    assert max(one.confidence for one in readings) < 0.5


def test_a_page_is_not_taken_for_one_character():
    page = Image.new("L", (1300, 2000), 255)
    for top in (600, 1100):  # two paragraphs
        ImageDraw.Draw(page).rectangle((200, top, 1100, top + 200), 60)
    reader = load("lstm_ctc_print")
    ((reading, hint),) = reader.read_with_hints([reader.prepared_image(page)])
    assert (reading.confidence < 0.01, "too high to be one line" in hint) == (True, True)


def test_a_run_learns_what_is_usual_in_its_own_data(pictures, tmp_path):
    dark = [Image.open(path).convert("L") for path in sorted(pictures.iterdir())]
    for image, path in zip(dark, sorted(pictures.iterdir()), strict=True):
        ImageOps.invert(image).save(path)
    ocrzoo.train("lstm_ctc", data=pictures, steps=1, out=tmp_path / "run", **NET)
    ocrzoo.export_model(tmp_path / "run", tmp_path / "export", "onnx")
    reader = ocrzoo.load(tmp_path / "export")
    pixels = reader.prepare(dark[0])
    inverted, usual = (reader.outlier_check.score(one, length=2) for one in (pixels, 255 - pixels))
    assert (inverted.confidence_factor, usual.confidence_factor) == pytest.approx([0, 1], abs=1e-3)
    assert ("if the text is dark, invert it" in inverted.hint, usual.hint) == (True, None)


def test_the_measures_match_numpy():
    pixels = Preprocess(3, 32, None)(captchas(4, 8)[0][0])
    planes = pixels.astype(float)
    rows = (np.diff(planes, axis=2) ** 2).sum(axis=(0, 2))
    columns = (np.diff(planes, axis=1) ** 2).sum(axis=(0, 1))
    centred = (planes - planes.mean(axis=(1, 2), keepdims=True)).ravel()
    y, x = (np.linspace(-0.5, 0.5, len(sums)) for sums in (rows, columns))
    assert measure(pixels) == pytest.approx(
        {
            "contrast": np.log1p(centred.std()),
            "lightness of ink": np.arcsinh(skew(centred)),
            "height of ink": np.log(np.cov(y, aweights=rows, bias=True)) / 2,
            "width of ink": np.log(np.cov(x, aweights=columns, bias=True)) / 2,
            "direction of strokes": np.log(rows.sum() / columns.sum()) / 2,
        },
        abs=1e-3,
    )


@pytest.mark.parametrize("change", ["inverted", "black", "turned left"])
def test_a_folder_of_version_1_gets_the_checks_that_need_no_ranges(change):
    reader = load("lstm_ctc_digits")
    stored = {key: own for key, own in reader.folder.description.items() if key != "usual"}
    older = dataclasses.replace(reader, outlier_check=TextSpec.from_json(stored).usual)
    assert wrong_and_sure(older, captchas(4, 8), CHANGES[change]) == 0


@pytest.mark.parametrize(
    ("change", "hint"),
    [
        ("inverted", "invert it"),
        ("turned left", "upright"),
        ("in a wide margin", "crop it"),
        ("black", "blank"),
    ],
)
def test_predict_gives_a_hint(change, hint, tmp_path, cli):
    CHANGES[change](image := captchas(4, 8)[0][0]).save(tmp_path / "a.png")
    image.save(tmp_path / "b.png")
    status, out, err = cli("predict", "lstm_ctc_digits", tmp_path, "--json")
    changed, ordinary = json_lines(out)
    assert (status, hint in changed["hint"], "hint" in ordinary) == (0, True, False)
    assert err.splitlines()[:-1] == [f"warning: {changed['path']}: {changed['hint']}"]
