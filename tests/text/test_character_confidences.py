"""A reading says how sure the network is of each character."""

import itertools
import pickle

import numpy as np
import pytest

import ocrzoo
from ocrzoo.text.decoding.alignment import peak_probabilities
from ocrzoo.text.decoding.direction import logical_order, typing_order, visual_order
from tests.helpers import draw_text


def test_a_character_that_a_constraint_forces_is_the_doubtful_one():
    model, image = ocrzoo.load("lstm_ctc_print"), draw_text("garden")
    (free,), (forced,) = model.read(image), model.read(image, words=["garten"])
    assert tuple(free) == ("garden", free.confidence)
    assert [one > 0.5 for one in free.character_confidences] == [True] * 6
    assert [one > 0.5 for one in forced.character_confidences] == [c != "t" for c in "garten"]
    assert pickle.loads(pickle.dumps(free)).character_confidences == free.character_confidences


@pytest.mark.parametrize("seed", range(20))
def test_the_peaks_are_those_of_the_best_frames(seed):
    rng = np.random.default_rng(seed)
    output, label = rng.dirichlet(np.ones(4), 6), rng.integers(3, size=1 + seed % 6).tolist()
    choices = (output[frames, label] for frames in itertools.combinations(range(6), len(label)))
    np.testing.assert_allclose(peak_probabilities(output, label), max(choices, key=np.prod))


@pytest.mark.parametrize("typed", ["שלום עולם", "מחיר 12.50 או 21 שקל", "see אבג now", "plain"])
def test_the_confidences_follow_the_order_of_typing(typed):
    visual = visual_order(typed)
    assert "".join(visual[at] for at in typing_order(visual)) == logical_order(visual) == typed
