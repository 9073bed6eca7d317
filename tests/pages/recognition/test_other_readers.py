"""With made-up readings, each as its text and its NLL."""

import pytest

from ocrzoo.pages.recognition import other_readers
from tests.pages.drawing import reading, shape

LINE = shape(0, 300, 0)._replace(score=0.9)  # too long for the reader of photographs


@pytest.mark.parametrize(
    ("printed", "first", "second", "is_taken"),
    [
        (9, ("\ufffd", 0.1), ("signed", 0.1), True),
        (9, ("\ufffd", 0.1), ("signed", 0.3), False),
        (9, ("ſi9/ed", 0.8), ("signed", 0.3), True),
        (9, ("sighed", 0.4), ("signed", 0.3), False),
        (1, ("\ufffd", 0.1), ("signed", 0.3), True),
        (0, ("\ufffd", 0.1), ("signed", 0.6), False),
        (0, ("\ufffd", 0.1), ("llll", 0.0), False),
    ],
)
def test_which_reading_of_a_handwritten_line_is_kept(printed, first, second, is_taken, monkeypatch):
    monkeypatch.setattr(other_readers, "read_lines", lambda *_: [reading(LINE, *second)])
    lines = [reading(LINE, *first)] + [reading(LINE, "print", 0.01)] * printed
    texts = [line.alignment.text for line in other_readers.with_other_readings(lines)]
    assert texts == [(second if is_taken else first)[0]] + ["print"] * printed
