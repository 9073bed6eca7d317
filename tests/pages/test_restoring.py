"""Pages as they come from a drawer, a phone or a fax machine."""

import numpy as np
import pytest
from PIL import Image

from tests.pages.drawing import FIRST, column, draw, letter

TEXT = "\n".join(FIRST)
ROWS, COLUMNS = np.mgrid[:360, :700]


def read(reader, pixels):
    grain = np.random.default_rng(0).normal(0, 1, pixels.shape)
    (page,) = reader.read((pixels + grain).clip(0, 255).astype("u1"))
    return page.text


def ink():
    return 1 - np.array(letter()) / 255


@pytest.mark.parametrize("paper", [45, 240])
def test_a_page_with_hardly_any_contrast_is_read(reader, paper):
    assert read(reader, paper - 20 * ink()) == TEXT


@pytest.mark.parametrize("faded", [COLUMNS < 200, COLUMNS > 400, abs(COLUMNS - 300) < 90])
def test_the_faded_part_of_a_line_is_not_lost(reader, faded):
    assert read(reader, 240 - ink() * np.where(faded, 45, 200)) == TEXT


@pytest.mark.parametrize("edge", [170, 330, 520])
def test_a_shadow_across_the_lines_loses_nothing(reader, edge):
    light = np.interp(COLUMNS + 0.4 * ROWS - edge, [-8, 8], [1, 0.3])
    assert read(reader, (240 - 220 * ink()) * light) == TEXT


def test_light_text_is_read_where_its_ground_changes(reader):
    ground = np.interp(COLUMNS, [290, 310], [10, 90])
    assert read(reader, ground + (250 - ground) * ink()) == TEXT


def test_a_dithered_scan_is_read(reader):
    (page,) = reader.read(draw(column(FIRST, points=42), (1700, 2300), paper=215).convert("1"))
    assert page.text == TEXT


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
