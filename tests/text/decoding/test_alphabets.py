import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrzoo.text.decoding.alphabets import in_one_alphabet, main_alphabet

LOOKALIKES = "AАΑBВΒOОΟPРΡoоοpрρ"


def alphabets(text):
    """A letter for each word's alphabets: L, C or G."""
    return ["".join(sorted({unicodedata.name(c)[0] for c in word})) for word in text.split()]


@pytest.mark.parametrize(
    ("line", "of_the_page", "expected"),
    [
        ("Mocквa", None, "C"),
        ("Lоndоn", "CYRILLIC", "L"),
        ("λόγoς", None, "G"),
        ("она и он", None, "C C C"),
        ("take а seat", None, "L L L"),
        ("в XIX веке", "CYRILLIC", "C L C"),
        ("принтер HP", "CYRILLIC", "C L"),
        ("Α", "LATIN", "L"),
        ("TAKT", "CYRILLIC", "C"),
        ("XII", "CYRILLIC", "L"),
        ("ТАКТ", None, "C"),
    ],
)
def test_a_word_follows_its_own_letters_then_its_line_and_then_its_page(
    line, of_the_page, expected
):
    assert alphabets(in_one_alphabet(line, of_the_page)) == expected.split()


@pytest.mark.parametrize("line", ["IT-компания", "Δt = 5 µs", "α-helix", "naïve café"])
def test_what_only_stands_side_by_side_stays(line):
    assert in_one_alphabet(line) == line


@given(st.text(LOOKALIKES + " ", max_size=12), st.sampled_from(["", "d", "ж", "λ"]))
def test_no_word_mixes_look_alikes_and_the_length_stays(text, telling):
    mended = in_one_alphabet(text + telling)
    assert len(mended) == len(text + telling)
    assert all(len(own) == 1 for own in alphabets(mended))


def test_letters_that_two_alphabets_share_decide_nothing():
    assert (main_alphabet("ТАКТ 12"), main_alphabet("ТАКТ ТАКТ and")) == (None, "LATIN")
