"""From timings to a change, its interval and a verdict.

The unit of evidence is a repeat, which is a fresh process: timings inside one process agree with
each other far better than with those of the next. Everything is done on logarithms, where a change
is a difference.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05  # the chance of any false alarm in one comparison, however many results it has
DRIFT = 0.0075  # the assumed standard deviation of log time between separate runs
# A comparison that is looked at after every repeat has many chances to err. A fifth of ALPHA for
# each look keeps the whole near ALPHA for the few dozen looks that a run has time for.
REPEATED_LOOK_DIVISOR = 5

Timings = Sequence[float] | np.ndarray


class Change(NamedTuple):
    """A change of time, as a fraction: 0.04 is 4% slower. A single repeat gives no interval."""

    estimate: float
    low: float = -1.0
    high: float = math.inf

    def verdict(self, threshold: float) -> str:
        if self.low > 0 and self.estimate >= threshold:
            return "slower"
        if self.high < 0 and self.estimate <= -threshold:
            return "faster"
        return "same" if -threshold < self.low and self.high < threshold else "inconclusive"


def trimmed_mean(values: Timings) -> float:
    """The mean of the middle three fifths: nearly as precise as a mean, but ignores outliers."""
    return float(stats.trim_mean(values, 0.2))


def unpaired_change(
    old: Timings, new: Timings, alpha: float, drift: float = DRIFT, shift: float = 0
) -> Change:
    """Welch's interval for two separate runs, widened for the machine.

    `drift` is a standard deviation between any two runs. `shift` widens both ends of the interval,
    to allow for a measured change in the machine's speed.
    """
    sides = np.log(old), np.log(new)
    difference = float(sides[1].mean() - sides[0].mean())
    if min(map(len, sides)) < 2:
        return Change(math.expm1(difference))
    shares = [side.var(ddof=1) / len(side) for side in sides]
    variance = sum(shares) + drift**2
    # Welch and Satterthwaite's degrees of freedom. SciPy's own test cannot add the drift.
    spread = sum(share**2 / (len(side) - 1) for share, side in zip(shares, sides, strict=True))
    freedom = min(1e6, variance**2 / spread) if spread else 1e6
    return _with_interval(difference, variance, freedom, alpha, shift)


def paired_change(
    old: Sequence[Sequence[float]], new: Sequence[Sequence[float]], alpha: float
) -> Change:
    """Old and new were timed in alternating short slices. Comparing neighbours cancels drift."""
    differences = []
    for before, after in zip(old, new, strict=True):
        count = min(len(before), len(after))
        differences.append(trimmed_mean(np.log(after[:count]) - np.log(before[:count])))
    mean, count = float(np.mean(differences)), len(differences)
    if count < 2:
        return Change(math.expm1(mean))
    return _with_interval(mean, float(np.var(differences, ddof=1)) / count, count - 1, alpha)


def _with_interval(
    mean: float, variance: float, freedom: float, alpha: float, shift: float = 0
) -> Change:
    reach = float(stats.t.ppf(1 - alpha / 2, freedom)) * math.sqrt(variance) + shift
    return Change(*(math.expm1(min(end, 50.0)) for end in (mean, mean - reach, mean + reach)))
