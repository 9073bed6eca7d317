import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ocrzoo import reading_order
from ocrzoo.imaging.geometry import LineShape, axes
from ocrzoo.pages.detection.refining import merged
from tests.pages.drawing import FIRST, SECOND, column, draw, shape

pytestmark = pytest.mark.pretrained


def prose(left, top, count, width=200, pitch=13):
    """A paragraph with an indent and a short last line."""
    ends = [
        (left + 10 * (n == 0), left + width / (2 if n == count - 1 else 1)) for n in range(count)
    ]
    return [[shape(*own, top + pitch * n)] for n, own in enumerate(ends)]


def table(top, count, *cells):
    return [
        [shape(a, b - 17 * (n % 3) * (b - a > 60), top + 14 * n) for a, b in cells]
        for n in range(count)
    ]


def around(left, top, count, beside, side):
    """A column whose lines with these numbers make room on one side."""
    ends = {"left": (left + 90, left + 200), "right": (left, left + 110)}[side]
    return [
        [shape(*(ends if n in beside else (left, left + 200)), top + 13 * n)] for n in range(count)
    ]


def centred(top, count, height, pitch):
    return [
        [shape(130 + 9 * (n % 2), 285 - 9 * (n % 2), top + pitch * n, height)] for n in range(count)
    ]


LAYOUTS = {
    "a quote between columns": [
        *around(0, 0, 20, range(6, 13), "right"), *around(215, 0, 20, range(6, 13), "left"),
        *centred(83, 4, 16, 20),
    ],
    "a caption between columns": [
        *around(0, 0, 20, range(4, 14), "right"), *around(215, 0, 20, range(4, 14), "left"),
        *centred(150, 2, 7, 9),
    ],
    "a caption in the columns' own type": [
        *around(0, 0, 20, range(4, 14), "right"), *around(215, 0, 20, range(4, 14), "left"),
        *centred(130, 3, 10, 13),
    ],
    "a tall picture between columns": [
        *around(0, 0, 30, range(4, 26), "right"), *around(215, 0, 30, range(4, 26), "left"),
    ],
    "an introduction between columns": [
        [shape(60, 350, -40, 25)], *centred(2, 3, 14, 18),
        *around(0, 0, 20, range(6), "right"), *around(215, 0, 20, range(6), "left"),
    ],
    "columns with a heading under a wide paragraph": [
        *prose(0, -52, 4, 415), *prose(0, 0, 16), *prose(215, 0, 6), [shape(215, 330, 95, 14)],
        *prose(215, 117, 7), [shape(100, 300, 240, 14)], *prose(0, 265, 4, 415),
    ],
    "a receipt with a large total": [
        *prose(0, -52, 4, 250), *table(0, 8, (0, 150), (215, 250)),
        [shape(0, 140, 115), shape(205, 250, 115, 18)], *prose(0, 135, 3, 250),
    ],
    "one column": prose(0, 0, 6) + prose(0, 100, 5),
    "two columns": prose(0, 0, 12) + prose(210, 0, 12),
    "three columns": prose(0, 0, 9) + prose(215, 4, 9) + prose(430, 0, 5),
    "paragraphs that end together": [
        *prose(0, 0, 5), *prose(0, 95, 5), *prose(215, 0, 5), *prose(215, 95, 5)
    ],
    "headings across columns": [
        [shape(60, 350, -30, 22)], *prose(0, 0, 6), *prose(215, 0, 6),
        [shape(100, 300, 110, 14)], *prose(0, 135, 6), *prose(215, 135, 6),
    ],
    "a heading across two of three": [
        *prose(0, 0, 14), [shape(215, 600, 4, 20)], *prose(215, 39, 11), *prose(430, 39, 11)
    ],
    "a column that begins beside a picture": [
        *prose(0, 90, 10), *prose(215, 0, 2), *prose(215, 50, 13)
    ],
    "a header and a footer": [
        [shape(0, 120, -35), shape(400, 415, -35)], *prose(0, 0, 12), *prose(215, 0, 12),
        [shape(0, 15, 190)],
    ],
    "a receipt": [
        [shape(60, 190, -40, 14)], *table(0, 8, (0, 150), (215, 250)),
        [shape(100, 150, 130), shape(210, 250, 130)],
    ],
    "a table between paragraphs": [
        *prose(0, -70, 4, 400), *table(0, 6, (0, 110), (150, 190), (240, 330), (370, 400)),
        *prose(0, 100, 4, 400),
    ],
    "a table in a column": [
        *prose(0, 0, 8), *table(112, 4, (0, 100), (170, 200)), *prose(215, 0, 13)
    ],
    "a note in the margin": [
        *prose(0, 0, 12, 300), *([shape(315, 360, 30 + 9 * n, 7)] for n in range(5))
    ],
}  # fmt: skip


def rows_of(lines, **options):
    return [row for block in reading_order(lines, **options) for row in block]


@pytest.mark.parametrize("angle", [0, 3, -7, 90, 180])
@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_are_read_in_order_at_any_angle(name, angle):
    lines = [line for row in LAYOUTS[name] for line in row]
    numbers = iter(range(len(lines)))
    expected = [[next(numbers) for _ in row] for row in LAYOUTS[name]]
    shuffled = random.Random(0).sample(range(len(lines)), len(lines))
    found = rows_of([lines[number].moved(3 * axes(angle), 500) for number in shuffled])
    assert [[shuffled[place] for place in row] for row in found] == expected


def as_detected(line, rng, may_break=False):
    """A line as a detector gives it: with ragged ends, a tilt and a height of its own."""
    (left, y), (right, _) = line.points
    height = line.height
    xs = [left + rng.uniform(-0.2, 0.2) * height, right + rng.uniform(-0.4, 0.2) * height]
    if may_break and right - left > 8 * height and rng.random() < 0.1:
        space = rng.uniform(left + 2 * height, right - 2 * height)
        xs[1:1] = space - 0.3 * height, space + 0.3 * height
    return [
        LineShape(
            np.column_stack([ends, y + rng.uniform(-0.08, 0.08, 2) * height]),
            height * rng.uniform(0.9, 1.1),
        )
        for ends in np.reshape(xs, (-1, 2))
    ]


def skewed_page(name, rng):
    """A layout's lines in their true order, and a function that puts a line on a skewed scan."""
    skew = 2 * axes(rng.uniform(-2, 2))
    return [line for row in LAYOUTS[name] for line in row], lambda line: line.moved(skew, 200)


def in_order(lines):
    return [lines[number] for row in rows_of(lines) for number in row]


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_order_does_not_depend_on_exact_boxes(name):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        true, on_scan = skewed_page(name, rng)
        shuffled = rng.permutation(len(true))
        found = [on_scan(*as_detected(true[number], rng)) for number in shuffled]
        order = [shuffled[place] for row in rows_of(found) for place in row]
        assert order == list(range(len(true))), seed


# Beside an inset, or over a gutter, a break can still be taken for the edge of a column.
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "name", ["one column", "two columns", "three columns", "a receipt", "a table in a column"]
)
def test_broken_lines_are_merged_and_keep_their_places(name, seed):
    rng = np.random.default_rng(seed)
    true, on_scan = skewed_page(name, rng)
    found = [on_scan(part) for line in true for part in as_detected(line, rng, may_break=True)]
    ends = [on_scan(line).points for line in true]
    whole = [line.points[[0, -1]] for line in in_order(merged(found))]
    np.testing.assert_allclose(whole, ends, atol=12)


@pytest.mark.parametrize("seed", range(4))
def test_the_real_detectors_lines_come_in_order(seed, reader):
    """A heading, two columns and a table, in type of a random size on a skewed and grainy scan."""
    rng = np.random.default_rng(seed)
    points, skew = int(rng.integers(13, 20)), rng.uniform(-1.8, 1.8)
    items = column(["Herring", "Salt cod", "Mussels", "Plaice"], 2 * points, 19 * points, points)
    prices = column(["12.50", "8.75", "14.20", "6.95"], 28 * points, 19 * points, points)
    placed = [
        (12 * points, points, "News from the coast", 2 * points),
        *column(FIRST * 2, 2 * points, 5 * points, points),
        *column(SECOND * 2, 24 * points, 5 * points, points),
        *column([f"{FIRST[0]} {FIRST[1]}"], 2 * points, 17 * points, points),
        *(cell for row in zip(items, prices, strict=True) for cell in row),
    ]
    page = draw(placed, (47 * points, 27 * points), paper=235)
    page = page.rotate(-skew, Image.Resampling.BICUBIC, center=(0, 0), fillcolor=235)
    scan = (page + rng.normal(0, 5, page.size[::-1])).clip(0, 255).astype("u1")
    starts = [line.points[0] for line in in_order(reader.detector.detect(scan))]
    expected = np.array([(x, y + 0.65 * size) for x, y, _, size in placed]) @ axes(skew)
    np.testing.assert_allclose(starts, expected, atol=0.5 * points)


def test_columns_can_run_from_the_right():
    lines = [line for (line,) in LAYOUTS["two columns"]]
    assert np.ravel(rows_of(lines, right_to_left=True)).tolist() == [*range(12, 24), *range(12)]


def test_space_and_larger_type_begin_new_blocks():
    lines = [shape(0, 150, -22, 20), *(line for (line,) in LAYOUTS["one column"])]
    assert list(map(len, reading_order(lines))) == [1, 6, 5]


@given(st.lists(st.tuples(*[st.integers(0, 300)] * 3, st.integers(4, 40)), max_size=60))
def test_every_line_comes_once(boxes):
    lines = [shape(left, left + 1 + width, y, height) for left, width, y, height in boxes]
    assert sorted(number for row in rows_of(lines) for number in row) == list(range(len(lines)))


def test_a_heading_that_was_found_in_two_halves_still_ends_the_columns():
    above = [line for (line,) in prose(20, 20, 6) + prose(232, 20, 6)]
    below = [line.moved(np.eye(2), (0, 120)) for line in above]
    found = in_order(merged([*above, *below, shape(120, 214, 112, 20), shape(238, 330, 112, 20)]))
    wanted = *above, shape(120, 330, 112), *below
    assert [line.length for line in found] == [line.length for line in wanted]


def test_a_river_of_wide_spaces_does_not_send_half_a_column_to_the_end():
    left = [shape(0, 200, 13 * n) for n in range(40)]
    river = [shape(12, 80, y) for y in (520, 536, 549, 575, 588)]
    rest = [shape(88, 200, y) for y in (536, 549, 575, 588)]
    rest += [shape(0, 200, y) for y in (562, *range(601, 900, 13))]
    right = [shape(220, 420, 13 * n) for n in range(70)]
    blocks = reading_order(lines := left + river + rest + right)
    order = [number for block in blocks for row in block for number in row]
    assert order[-70:] == list(range(len(lines) - 70, len(lines)))


@pytest.mark.parametrize(("space", "order"), [(7, [0, 3, 1, 4, 2, 5]), (20, [0, 1, 2, 3, 4, 5])])
def test_three_narrow_spaces_below_each_other_are_no_gutter(space, order):
    lines = [shape(*ends, 13 * n) for ends in ((0, 100), (100 + space, 220)) for n in range(3)]
    assert [number for block in reading_order(lines) for row in block for number in row] == order
