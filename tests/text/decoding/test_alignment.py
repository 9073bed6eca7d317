import math

import numpy as np
import pytest

from ocrzoo.text.decoding.alignment import align


def test_a_clear_letter_has_its_probability_and_a_smudge_has_no_text():
    clear, smudge = np.array([[0.9, 0, 0.1], [0, 0, 1]]), np.tile([0.3, 0.3, 0.4], (50, 1))
    line, nothing = align(clear, "ab"), align(smudge, "ab")
    assert (line.text, nothing.text) == ("a", "")
    assert line.log_probs == pytest.approx([math.log(0.9)])
