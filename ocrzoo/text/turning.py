"""Choosing among the readings of an image as it is, and turned by 90°, 180° and 270°."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_DOUBT = 0.08  # a reading is unsure if its log-likelihood is lower by this for each character
_UPRIGHT = 2.5  # the log-odds that an image is upright, if it reads as well when turned
_FOR_EACH_LETTER = 0.15  # turned text is mostly read as a few stray marks, which are likely enough
_TALL = 1.3  # ink this much higher than wide is one character, or a line that lies on its side


class Candidate(NamedTuple):
    """What a network makes of an image in one position."""

    text: str
    log_likelihood: float
    overflows: bool = False  # whether the text is longer than the network can read

    @property
    def is_unsure(self) -> bool:
        return not self.text or self.log_likelihood < -_DOUBT * len(self.text)


def is_tall(tallness: float) -> bool:
    return tallness > _TALL


def choose_turn(candidates: Sequence[Candidate], tallness: float) -> tuple[int, float]:
    """The number of the best candidate, and the chance that its text is that of the right turn.

    They are in this order: as given, upside down and, if those were tried, the two on their side.
    """
    letters = [sum(map(str.isalnum, one.text)) for one in candidates]
    priors = [_UPRIGHT, 0.0, 0.0, 0.0]
    if is_tall(tallness) and max(letters[2:], default=0) > 1:
        priors = [-_UPRIGHT, -2 * _UPRIGHT, 0.0, 0.0]
    scores = [
        max(one.log_likelihood, -1e3) + _FOR_EACH_LETTER * count + prior if one.text else -2e3
        for one, count, prior in zip(candidates, letters, priors, strict=False)
    ]
    best = scores.index(max(scores))
    weights = [math.exp(score - scores[best]) for score in scores]
    agreeing = [
        w for w, c in zip(weights, candidates, strict=True) if c.text == candidates[best].text
    ]
    return best, sum(agreeing) / sum(weights)
