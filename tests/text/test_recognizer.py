import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.text.charset import Charset
from ocrzoo.text.synthetic.captchas.library import genuine_samples
from ocrzoo.text.synthetic.captchas.style import CaptchaStyle
from tests.helpers import json_lines, user_environment

SAMPLES = list(genuine_samples(CaptchaStyle(Charset("0123456789"), 2, 2), 7, 12))
IMAGES = [sample.image for sample in SAMPLES]


def assert_same(first, second):
    assert [one.text for one in first] == [one.text for one in second]
    np.testing.assert_allclose(
        *([one.confidence for one in side] for side in (first, second)), atol=1e-4
    )


def test_paths_bytes_images_and_arrays_read_alike(learned, tmp_path):
    reader, path = ocrzoo.load(learned), tmp_path / "a.png"
    IMAGES[0].save(path)
    forms = [path, str(path), path.read_bytes(), IMAGES[0], np.asarray(IMAGES[0])]
    assert_same(reader.read([*forms, io.BytesIO(forms[2])]), reader.read([path]) * 6)
    assert all(reader.read(form) == reader.read([path]) for form in forms)
    assert reader.read([]) == []
    with pytest.raises(DataError, match="image 1: not an image"):
        reader.read([path, b"text"])


def test_a_reading_does_not_depend_on_its_batch(learned):
    reader, wide = ocrzoo.load(learned), Image.new("RGB", (4000, 60), "black")
    together = reader.read([wide, *IMAGES, wide])[1:-1]
    assert_same(together, [reader.read([image])[0] for image in IMAGES])


def test_threads_share_a_model(learned):
    reader = ocrzoo.load(learned)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: reader.read(IMAGES[:n]), [1, 5, 12, 3] * 4))
    for result in results:
        assert_same(result, reader.read(IMAGES[: len(result)]))


def test_several_cores_read_as_one_does(learned, monkeypatch):
    images = [image.resize((100 + 30 * n, 60)) for n, image in enumerate(IMAGES)]
    expected = ocrzoo.load(learned).read(images)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    reader = ocrzoo.load(learned)
    assert_same(reader.read(images), expected)
    assert len(reader.forward.pool.copies) > 1


def test_a_forked_process_can_read_with_its_parents_model():
    script = """
import multiprocessing, ocrzoo, numpy
model = ocrzoo.load("lstm_ctc_digits")
def read(width):
    return model.read([numpy.eye(60, own) for own in (width, 2 * width, 3 * width)])
expected = read(100)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(read, [100]) == [expected])
"""
    out = subprocess.check_output(
        [sys.executable, "-c", script], env=user_environment(), timeout=90
    )
    assert out == b"True\n"


def test_another_process_with_another_hash_seed_reads_the_same(learned, tmp_path):
    for number, image in enumerate(IMAGES):
        image.save(tmp_path / f"{number:02}.png")
    command = [sys.executable, "-m", "ocrzoo", "predict", learned, tmp_path, "--json"]
    out = subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": "123"}, text=True)
    theirs = [ocrzoo.Reading(row["text"], row["confidence"]) for row in json_lines(out)]
    assert_same(theirs, ocrzoo.load(learned).read(IMAGES))


def test_constraints_reach_the_decoder(learned):
    reader = ocrzoo.load(learned)
    assert {len(one.text) for one in reader.read(IMAGES, length=3)} == {3}
    assert set("".join(one.text for one in reader.read(IMAGES, allow="12"))) <= set("12")
    assert {one.text for one in reader.read(IMAGES, words=["12", "999"])} <= {"12", "999"}
    assert reader.read(IMAGES[0], length=50) == [("", 0.0)]


def test_unknown_characters_count_as_errors_and_labels_stay_text_in_the_page(learned, tmp_path):
    reader, label = ocrzoo.load(learned), '<script>alert("x")</script>&amp;'
    for name, text in (("a", reader.read(IMAGES[0])[0].text), ("<b>", label)):
        IMAGES[0].save(tmp_path / f"{name}.png")
        (tmp_path / f"{name}.txt").write_text(text)
    metrics = reader.evaluate(tmp_path, report=tmp_path / "page.html")
    assert (metrics["samples"], metrics["accuracy"]) == (2, 0.5)

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "page.html").read_text())
    assert label in "".join(texts)
    assert "<b>.png" in "".join(texts)
    assert "script" not in [tag for tag, _ in tags]
    assert [found["src"][:5] for _, found in tags if "src" in found] == ["data:"]
    # One image is right and one wrong, with equal confidence: a single point, at 0% and 50%.
    assert [found["points"] for tag, found in tags if tag == "polyline"] == ["0.0,100.0 "]


def test_of_many_unknown_characters_in_the_labels_a_few_are_named(caplog):
    label = "".join(map(chr, range(0x4E00, 0x4E00 + 396)))
    ocrzoo.load("lstm_ctc_digits").evaluate([(Image.new("L", (160, 60), 255), label)])
    (warning,) = [one for one in caplog.messages if "cannot read" in one]
    assert ("396 characters" in warning, label[0] in warning, len(warning) < 200) == (True,) * 3
