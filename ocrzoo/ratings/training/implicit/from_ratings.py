"""The ranking factors of a model of ratings: a second factorization, fitted to who rated what.

That says more about a user's next item than a predicted rating does.
"""

import logging
import math
import time
from collections.abc import Callable

from ocrzoo.ratings.data.arrays import Ratings
from ocrzoo.ratings.data.events import at_random
from ocrzoo.ratings.serving.ranking_factors import RankingFactors
from ocrzoo.ratings.solvers.least_squares import ITERATIONS, iteration_cost
from ocrzoo.ratings.training.implicit.search import Search, first_guess, fit
from ocrzoo.ratings.weighting import Weighting
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.settings import Settings
from ocrzoo.system.parallel import Threads
from ocrzoo.training.tuning import warn_of_short_search

log = logging.getLogger(__name__)

_WORK = 30.0  # of the search, in the seconds of `iteration_cost`
_EXTRA_TIME = 0.25  # of a budget in seconds


def fit_ranking_factors(
    standard: Ratings, settings: Settings, stop: Callable[[], bool]
) -> RankingFactors:
    """From standardised training ratings. The search holds out some of these, and no others."""
    started, seconds = time.perf_counter(), _EXTRA_TIME * (settings.max_seconds or math.inf)

    def is_over(share: float) -> Callable[[], bool]:
        return lambda: stop() or time.perf_counter() - started > share * seconds

    log.info("Learning the ranking factors, which recommendations come from")
    weighting = first_guess(standard, seconds if math.isfinite(seconds) else None)
    threads, seed = Threads(settings.threads), settings.seed
    if 2.5 * ITERATIONS * iteration_cost(standard, weighting.factor_size) < _WORK:
        train, held, _ = at_random(standard, rng_for(seed, Stream.SPLIT, 1))
        liked = held[held.values >= 0]
        if len(liked):
            search = Search(train, liked, True, threads, seed, _WORK, is_over(0.6))
            weighting = search.run(weighting, Weighting._fields).weighting
            if search.was_stopped and not stop():
                warn_of_short_search(len(search.trials), "the settings of the ranking factors")
    return fit(standard, weighting, True, ITERATIONS, threads, seed, is_over(1))
