import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrzoo.text.decoding.alignment import best_paths


@given(st.integers(0, 10**6), st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_a_line_is_decoded_the_same_whatever_lines_are_read_with_it(seed, lengths):
    rng = np.random.default_rng(seed)
    outputs = [rng.dirichlet([0.4, 0.4, 0.4, 1], frames) for frames in lengths]
    for output, together in zip(outputs, best_paths(outputs, "abc"), strict=True):
        (alone,) = best_paths([output], "abc")
        assert together[:2] == alone[:2]
        assert together.log_probs == pytest.approx(alone.log_probs)


def test_a_smudge_does_not_lower_the_confidence_of_the_line_before_it():
    clear, smudge = np.array([[0.9, 0, 0.1], [0, 0, 1]]), np.tile([0.3, 0.3, 0.4], (50, 1))
    line, nothing = best_paths([clear, smudge], "ab")
    assert (line.text, nothing.text) == ("a", "")
    assert line.log_probs == pytest.approx([math.log(0.9)])
