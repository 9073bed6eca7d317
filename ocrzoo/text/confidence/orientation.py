"""Choosing among the readings of an image as it is, and turned by 90°, 180° and 270°."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from ocrzoo.text.charset import UNKNOWN

_UNSURE_NLL = 0.06  # above this negative log-likelihood for each character, a reading is unsure
_UNCOUNTED_CHARS = 8  # left out of that count, because a short text is quick to read again
_UPRIGHT = 2.5  # the log-odds that an image is upright, if it reads as well when turned
_MOST_LOG_ODDS = 3.0  # no reading counts for more, since a 6 is as good a text as a 9
_UPRIGHT_PENALTY = 0.6  # scales low log-odds of the upright reading: its text may just be hard
_FOR_EACH_LETTER = 0.15  # turned text is mostly read as a few stray marks, which are likely enough
_UNKNOWN_SCORE = -2.0  # unknown text loses to a turn that reads well, but not to gibberish
TALL = 1.3  # ink this much higher than wide is one character, or a line that lies on its side


class Candidate(NamedTuple):
    """What a network makes of an image in one position."""

    text: str
    log_likelihood: float
    overflows: bool = False  # whether the text is longer than the network can read
    characters: tuple[float, ...] = ()  # the probability of each, if that was asked for

    @property
    def likelihood(self) -> float:
        return math.exp(self.log_likelihood)

    @property
    def is_unsure(self) -> bool:
        counted = max(1, len(self.text) - _UNCOUNTED_CHARS)
        return not self.text or UNKNOWN in self.text or self.log_likelihood < -_UNSURE_NLL * counted

    @property
    def log_odds(self) -> float:
        against = max(-math.expm1(min(0.0, self.log_likelihood)), 1e-6)
        return min(_MOST_LOG_ODDS, max(self.log_likelihood, -1e3) - math.log(against))


def choose_turn(candidates: Sequence[Candidate], tallness: float) -> tuple[int, float]:
    """The number of the best candidate, and the chance that its text is that of the right turn.

    They are in this order: as given, upside down and, if those were tried, the two on their side.
    """
    letters = [sum(map(str.isalnum, candidate.text)) for candidate in candidates]
    priors = [_UPRIGHT, 0.0, 0.0, 0.0]
    if tallness > TALL and max(letters[2:], default=0) > 1:
        one_character = letters[0] == 1 and tallness < 2 * TALL
        priors = [_UPRIGHT / 2 if one_character else -_UPRIGHT, -2 * _UPRIGHT, 0.0, 0.0]
    odds = [candidate.log_odds for candidate in candidates]
    odds[0] = max(odds[0], _UPRIGHT_PENALTY * odds[0] - 1)
    scores = [
        odds[n] + _FOR_EACH_LETTER * letters[n] + priors[n] if candidate.text else -2e3
        for n, candidate in enumerate(candidates)
    ]
    for n, candidate in enumerate(candidates):
        if UNKNOWN in candidate.text and letters[n] < 4:
            # Any upright text is unknown once it is upside down, so that says nothing against it.
            scores[n] = -2e3 if n == 1 and candidates[0].text else _UNKNOWN_SCORE
    best = scores.index(max(scores))
    weights = [math.exp(score - scores[best]) for score in scores]
    agrees = [candidate.text == candidates[best].text for candidate in candidates]
    return best, sum(compress(weights, agrees)) / sum(weights)
