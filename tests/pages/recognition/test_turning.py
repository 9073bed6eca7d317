"""With made-up readings: each line has one for each way round, as its text and its NLL."""

import pytest

from ocrzoo.pages.recognition.turning import read_right_side_up
from tests.pages.drawing import reading, shape

GOOD, BAD = ("the harbour", 0.01), ("rnoqreq aqi", 1.5)


def read_page(first, second=(), scores=None):
    """The lines' texts, and how many lines the other reader was given."""
    scores, asked = scores or [1.0] * len(first), []
    shapes = [shape(0, 100, 20 * n)._replace(score=score) for n, score in enumerate(scores)]

    def look_up(table, place):
        return reading(place, *table[int(place.points[0, 1]) // 20][abs(place.angle) > 90])

    def improved(line):
        if line.alignment.mean_nll < 0.1:
            return line
        asked.append(line)
        other = look_up(second or first, line.shape)
        return other._replace(is_second_reading=True) if other.alignment.mean_nll < 0.5 else line

    lines = read_right_side_up(
        shapes,
        lambda places: [look_up(first, place) for place in places],
        lambda lines: list(map(improved, lines)),
    )
    return [line.alignment.text for line in lines], len(asked)


def test_print_that_is_upside_down_costs_no_second_readings():
    assert read_page([(BAD, GOOD)] * 20) == (["the harbour"] * 20, 0)


def test_a_line_that_is_turned_with_its_page_gets_a_second_reading():
    first, note = [(BAD, GOOD)] * 3 + [(BAD, BAD)], (BAD, ("signed", 0.1))
    assert read_page(first, [note] * 4) == (["the harbour"] * 3 + ["signed"], 1)


@pytest.mark.parametrize("way", [1, -1])
def test_other_readers_decide_where_the_first_cannot(way):
    second = [(("dear friend", 0.3), BAD)[::way]] * 20
    assert read_page([(BAD, BAD)] * 20, second)[0] == ["dear friend"] * 20


def test_a_plate_decides_for_itself_whatever_the_specks_around_it_give():
    first = [(BAD, ("NYM-7544", 0.02))] + [(("-", 0.5), ("*=", 9.0))] * 8
    second = [(("VWSL WAN", 0.1), BAD)] + [(BAD, BAD)] * 8
    assert read_page(first, second, [0.9] + [0.4] * 8)[0][0] == "NYM-7544"


def test_digits_that_read_both_ways_follow_their_page():
    first = [(GOOD, BAD)] * 3 + [(("1986", 0.9), ("9861", 0.0))]
    assert read_page(first)[0][-1] == "1986"
