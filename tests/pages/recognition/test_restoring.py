"""Pages as they come from a drawer, a phone or a fax machine."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from ocrzoo.imaging.geometry import axes
from tests.pages.drawing import FIRST, column, draw, least_confidence, letter, shape

pytestmark = pytest.mark.pretrained

TEXT = "\n".join(FIRST)
ROWS, COLUMNS = np.mgrid[:360, :700]


def scanned(reader, pixels):
    grain = np.random.default_rng(0).normal(0, 1, pixels.shape)
    (page,) = reader.read((pixels + grain).clip(0, 255).astype("u1"))
    return page


def read(reader, pixels):
    return scanned(reader, pixels).text


def ink():
    return 1 - np.array(letter()) / 255


@pytest.mark.parametrize("paper", [45, 240])
def test_a_page_with_hardly_any_contrast_is_read(reader, paper):
    assert read(reader, paper - 20 * ink()) == TEXT


@pytest.mark.parametrize(
    "faded",
    [
        COLUMNS < 200,
        COLUMNS > 400,
        pytest.param(
            abs(COLUMNS - 300) < 90,
            marks=pytest.mark.xfail(strict=True, reason="lstm_ctc_print adds a letter at the edge"),
        ),
    ],
)
def test_the_faded_part_of_a_line_is_not_lost(reader, faded):
    assert read(reader, 240 - ink() * np.where(faded, 45, 200)) == TEXT


@pytest.mark.parametrize(
    "edge",
    [
        170,
        330,
        pytest.param(
            520, marks=pytest.mark.xfail(strict=True, reason="the o at the edge may be ø")
        ),
    ],
)
def test_a_shadow_across_the_lines_loses_nothing(reader, edge):
    light = np.interp(COLUMNS + 0.4 * ROWS - edge, [-8, 8], [1, 0.3])
    page = scanned(reader, (240 - 220 * ink()) * light)
    assert page.text == TEXT
    assert least_confidence(page) > 0.6


def test_light_text_is_read_where_its_ground_changes(reader):
    ground = np.interp(COLUMNS, [290, 310], [10, 90])
    assert read(reader, ground + (250 - ground) * ink()) == TEXT


def test_a_dithered_scan_is_read(reader):
    (page,) = reader.read(draw(column(FIRST, points=42), (1700, 2300), paper=215).convert("1"))
    assert page.text == TEXT


@pytest.mark.parametrize("angle", [0, 45])
def test_text_on_a_printed_tint_is_read(reader, angle):
    rows, columns = np.mgrid[:2300, :1700]
    along, down = np.tensordot(axes(angle), [columns, rows], 1) * (2 * np.pi / 4.6)
    sheet = np.array(draw(column(FIRST, points=42), (1700, 2300)))
    (page,) = reader.read((sheet > 128) & (np.cos(along) + np.cos(down) < 1.4))
    assert page.text == TEXT


def test_what_shows_through_a_title_page_is_left_out(reader, monkeypatch):
    """Far more letters show through than are printed, and the detector marks them all."""
    behind = draw(column(FIRST * 2, y=140), (700, 460), ink=225).filter(ImageFilter.BoxBlur(3))
    pixels = np.minimum(behind, draw([(60, 50, "The harbour at dawn", 26)], behind.size)) * 0.9
    shapes = [shape(60, 335, 68, 25), *(shape(60, 540, 158 + 36.4 * n, 25) for n in range(8))]
    monkeypatch.setattr(type(reader.detector), "find", lambda *_: shapes)
    assert read(reader, pixels) == "The harbour at dawn"


@pytest.mark.parametrize("turn", [0, 90])
def test_a_fax_is_read_in_its_true_proportions_with_boxes_in_its_pixels(reader, tmp_path, turn):
    sheet = letter().rotate(turn, expand=True)
    fax = sheet.resize((sheet.width, sheet.height // 2), Image.Resampling.BOX)
    fax = fax.point(lambda level: 255 * (level > 175), "1")
    fax.save(tmp_path / "fax.tif", dpi=(200, 100), compression="group3")
    page, whole = reader.read([tmp_path / "fax.tif", sheet])
    assert (page.text, page.width, page.height) == (TEXT, *fax.size)
    for line, true in zip(page.lines, whole.lines, strict=True):
        assert line.box == pytest.approx(np.divide(true.box, (1, 2, 1, 2)), abs=4)
        assert line.words[1].box == pytest.approx(np.divide(true.words[1].box, (1, 2, 1, 2)), abs=4)
        assert line.shape.height == pytest.approx(true.shape.height / (1 if turn else 2), rel=0.2)
