"""Choosing among the readings of an image as it is, and turned by 90°, 180° and 270°."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_DOUBT = 0.06  # a reading is unsure if its log-likelihood is lower by this for each character
_SHORT = 8  # these first characters do not count: a short text is quick to read again
_UPRIGHT = 2.5  # the log-odds that an image is upright, if it reads as well when turned
_SURE = 3.0  # no reading counts for more log-odds, since a 6 is as good a text as a 9
_HARD = 0.6  # text that is hard to read upright is no reason to take nonsense for it
_FOR_EACH_LETTER = 0.15  # turned text is mostly read as a few stray marks, which are likely enough
_TALL = 1.3  # ink this much higher than wide is one character, or a line that lies on its side


class Candidate(NamedTuple):
    """What a network makes of an image in one position."""

    text: str
    log_likelihood: float
    overflows: bool = False  # whether the text is longer than the network can read

    @property
    def is_unsure(self) -> bool:
        return not self.text or self.log_likelihood < -_DOUBT * max(1, len(self.text) - _SHORT)

    @property
    def log_odds(self) -> float:
        against = max(-math.expm1(min(0.0, self.log_likelihood)), 1e-6)
        return min(_SURE, max(self.log_likelihood, -1e3) - math.log(against))


def is_tall(tallness: float) -> bool:
    return tallness > _TALL


def choose_turn(candidates: Sequence[Candidate], tallness: float) -> tuple[int, float]:
    """The number of the best candidate, and the chance that its text is that of the right turn.

    They are in this order: as given, upside down and, if those were tried, the two on their side.
    """
    letters = [sum(map(str.isalnum, one.text)) for one in candidates]
    priors = [_UPRIGHT, 0.0, 0.0, 0.0]
    if is_tall(tallness) and max(letters[2:], default=0) > 1:
        one_character = letters[0] == 1 and tallness < 2 * _TALL
        priors = [_UPRIGHT / 2 if one_character else -_UPRIGHT, -2 * _UPRIGHT, 0.0, 0.0]
    odds = [one.log_odds for one in candidates]
    odds[0] = max(odds[0], _HARD * odds[0] - 1)
    scores = [
        own + _FOR_EACH_LETTER * count + prior if one.text else -2e3
        for one, own, count, prior in zip(candidates, odds, letters, priors, strict=False)
    ]
    best = scores.index(max(scores))
    weights = [math.exp(score - scores[best]) for score in scores]
    agreeing = [
        w for w, c in zip(weights, candidates, strict=True) if c.text == candidates[best].text
    ]
    return best, sum(agreeing) / sum(weights)
