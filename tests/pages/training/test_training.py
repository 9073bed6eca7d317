import json
from random import Random

import numpy as np
import pytest
from PIL import ImageOps

import ocrzoo
from ocrzoo.backend.mxnet import autograd, nd
from ocrzoo.errors import DataError
from ocrzoo.imaging.geometry import axes
from ocrzoo.imaging.measure import measure_line
from ocrzoo.pages.data.scans import Scans
from ocrzoo.pages.detection.bands import trace_bands
from ocrzoo.pages.evaluation.scoring import match_lines, plain_text
from ocrzoo.pages.synthetic.pages import draw_page
from ocrzoo.pages.synthetic.text_source import TextSource
from ocrzoo.pages.training.batches import PageBatches, store_scans
from ocrzoo.pages.training.targets import detector_loss, draw_targets, loss_and_gradient
from tests.helpers import DETECTOR
from tests.pages.drawing import FIRST, column, draw, shape

pytestmark = pytest.mark.pretrained


@pytest.fixture
def alto(scans, cli, tmp_path):
    cli("read", scans, "--format", "alto", "--out", tmp_path / "alto")
    return tmp_path / "alto"


@pytest.mark.parametrize("angle", [0, 2, -10])
def test_lines_come_back_from_their_own_maps(angle):
    lines = [
        shape(30, 220, 60, 9),
        shape(30, 120, 70, 9),
        shape(130, 220, 70, 9),
        shape(40, 200, 120, 30),
    ]
    lines = [line.moved(axes(angle), np.array([0, 15])) for line in lines]
    maps = draw_targets(lines, (256, 192))
    chances = maps[0].clip(1e-4, 1 - 1e-4)
    found = trace_bands(np.array([np.log(chances / (1 - chances)), maps[1] - 9, maps[2]]))
    pairs = match_lines(lines, found)
    assert len(pairs) == len(found) == 4
    for true, own in pairs.items():
        np.testing.assert_allclose(
            found[own].points[[0, -1]], lines[true].points, atol=2 + abs(angle) / 5
        )
        assert found[own].height == pytest.approx(lines[true].height, rel=0.01)


def test_the_fast_loss_equals_that_of_the_operators():
    rng, weights = np.random.default_rng(0), np.array([0.7, 0.3])
    maps, targets = rng.normal(0, 4, (2, 3, 6, 8)).astype("f4"), rng.random((2, 4, 6, 8), "f4")
    (output := nd.array(maps)).attach_grad()
    with autograd.record():
        losses = detector_loss(nd, lambda _: output, None, nd.array(targets)) * nd.array(weights)
    losses.backward()
    loss, gradient = loss_and_gradient(maps, targets, weights)
    assert loss == pytest.approx(losses.asnumpy().sum(), rel=1e-5)
    np.testing.assert_allclose(gradient, output.grad.asnumpy(), atol=1e-6)


@pytest.mark.parametrize("margin", [0, 6, 14])
@pytest.mark.parametrize("inverted", [False, True])
def test_a_line_is_measured_alike_in_a_tight_and_in_a_loose_box(margin, inverted):
    image = draw(column(FIRST[2:3]))
    left, top, right, bottom = np.add(
        ImageOps.invert(image).getbbox(), [-margin] * 2 + [margin] * 2
    )
    box = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)
    (line,) = measure_line(np.array(ImageOps.invert(image) if inverted else image), box, box[:0])
    np.testing.assert_allclose(line.points[[0, -1]], [(60, 78), (right - margin, 78)], atol=3)
    assert line.height == pytest.approx(24, abs=4)


def test_the_bands_of_training_pieces_lie_on_their_ink(alto):
    texts = TextSource([DETECTOR["font"]], [DETECTOR["text"]])
    for batches in (
        PageBatches(texts, [], 0, 24, 0),
        PageBatches(None, store_scans(Scans(alto)), 1, 24, 0),
    ):
        images, targets = batches(0)
        strokes = np.hypot(*np.gradient(images[:, 0].astype(float), axis=(1, 2)))[:, ::2, ::2]
        bands = targets[:, :2].max(axis=1)
        assert strokes[bands > 0.9].mean() > 3 * strokes[bands == 0].mean()
    for seed in range(60):  # also at the extremes of size
        page = draw_page(texts, Random(seed), (97, 131), 2 ** (1.5 + seed % 6))
        assert all(np.isfinite(line.points).all() and line.height > 0 for line in page.lines)


def test_the_alto_of_read_trains_both_models_and_scores_whole_pages(alto, cli, tmp_path):
    report = ocrzoo.train(
        init="line_detector_print", data=alto, steps=4, batch_size=4, out=tmp_path / "d"
    )
    assert (report["metrics"]["samples"], report["metrics"]["recall"]) == (1, 1)
    assert ocrzoo.load(tmp_path / "d").evaluate()["samples"] == 1
    ocrzoo.train(init="lstm_ctc_print", data=alto, steps=2, lr=1e-4, out=tmp_path / "m")
    path = alto / "a.xml"
    path.write_text(path.read_text().replace('"harbour"', '"&lt;b&gt;bour"'))
    words = "--data", alto, "--whole-pages", "--report", tmp_path / "r.html", "--json"
    scores = json.loads(cli("evaluate", "lstm_ctc_print", *words)[1])
    assert (scores["samples"], scores["lines"], scores["precision"], scores["recall"]) == (
        5,
        20,
        1,
        1,
    )
    assert scores["pages"][0]["cer"] == pytest.approx(3 / len(" ".join(FIRST)))
    html = (tmp_path / "r.html").read_text()
    assert (html.count("data:image/jpeg"), "<ins>&lt;b&gt;bour</ins>" in html) == (5, True)
    own = json.loads(cli("evaluate", tmp_path / "m", "--detector", tmp_path / "d", *words)[1])
    assert own["cer"] < 0.2


def test_faulty_pages_stop_a_run_unless_they_are_skipped(alto):
    (alto / "a.png").write_bytes(b"lost")
    (alto / "b-0001.xml").write_text("<alto><Page>")
    with pytest.raises(DataError, match=r"(?s)2 samples have faults.*b-0001\.xml.*a\.png"):
        list(Scans(alto))
    assert len(list(Scans(alto, skip_bad=True))) == 3
    with pytest.raises(DataError, match="no ALTO or PAGE file"):
        Scans(alto / "c-0001.png")


def test_texts_are_compared_in_one_spelling():
    assert (
        plain_text("l’an¬\nnée  “ſi”\n— 3")
        == plain_text('l\'année "si" - 3')
        == 'l\'année "si" - 3'
    )
