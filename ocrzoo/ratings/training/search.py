"""Ranking factors with a good `Weighting`: a first guess by the data's size, then a search."""

import logging
import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.ratings.data.arrays import Ratings
from ocrzoo.ratings.data.events import at_random
from ocrzoo.ratings.serving.top_k import Hits, best_columns, in_parts
from ocrzoo.ratings.solvers.least_squares import ITERATIONS, PairOrder, iterate, iteration_cost
from ocrzoo.ratings.solvers.problem import start_factors
from ocrzoo.ratings.weighting import RankingFactors, Weighting, weigh
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.settings import Settings
from ocrzoo.system.parallel import Threads
from ocrzoo.training.tuning import coordinate_search, warn_of_short_search

log = logging.getLogger(__name__)

TOP = 20  # trials are judged by the NDCG of this many top items, which varies less than at 10
_TRIAL_ITERATIONS, _QUICK_ITERATIONS = 6, 2
_FIRST_USERS = 1200  # of a quick look
_CHEAP_TRIAL = 0.5  # one that costs less gets no quick look before it
_QUICK_FACTORS = 128  # most trials have no more
_JUDGED_USERS = 5000
_RANKING_WORK = 30.0  # of the search for ranking factors, in the seconds of `iteration_cost`
_RANKING_SHARE = 0.25  # of a budget in seconds, which the ranking factors take on top
_TABLE_NUMBERS = 32_000_000  # by default the tables hold no more, or else 16 for each pair
_GRIDS: dict[str, tuple[Any, ...]] = {  # a setting moves up or down its grid while that helps
    "recency": (0, 1, 2, 4, 6, 9),
    "confidence": (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000),
    "wd": (0.03, 0.06, 0.11, 0.17, 0.24, 0.33, 0.45, 0.6, 0.8, 1.05, 1.4),
    "penalty_power": (0, 0.25, 0.5, 0.75, 1),
    "count_power": (0.1, 0.25, 0.5, 1, 2),
}


def first_guess(pairs: Ratings, seconds: float | None = None) -> Weighting:
    """Sparser data need more factors and more confidence. `seconds` is the budget of the run."""
    users, items = len(pairs.user_ids), len(pairs.item_ids)
    density = len(pairs) / users / items
    most = max(_TABLE_NUMBERS, 16 * len(pairs)) / (users + items)
    wanted = min(512, max(128, 14 / math.sqrt(density)), most, min(users, items) / 2)
    factors = max(1, int(wanted)) if wanted < 32 else 32 * int(wanted / 32)
    while factors > 32 and seconds and 30 * iteration_cost(pairs, factors) > seconds:
        factors -= 32
    confidence = min(
        _GRIDS["confidence"][2:-2], key=lambda value: abs(math.log(value * density / 0.03))
    )
    return Weighting(factors, 0.45, confidence, 0.5, 0.25, 0 if pairs.times is None else 2)


def fit(
    pairs: Ratings,
    weighting: Weighting,
    rated: bool,
    iterations: int,
    threads: Threads,
    seed: int,
    stop: Callable[[], bool],
    order: PairOrder | None = None,
    start: RankingFactors | None = None,
) -> RankingFactors:
    """After two iterations, `stop` can cut it short."""
    weighted = weigh(pairs, weighting, rated)
    sides = (order or PairOrder(pairs)).rows(weighted)
    if start:
        tables = [start.users.copy(), start.items.copy()]
    else:
        tables = start_factors(pairs, weighting.factor_size, rng_for(seed, Stream.WEIGHTS))
    for done in range(iterations):
        if done > 1 and stop():
            break
        iterate(tables, sides, threads)
    return RankingFactors(tables[0], tables[1], weighting, weighted.rule)


class Trial(NamedTuple):
    factors: RankingFactors
    scores: np.ndarray  # of each judged user

    def beats(self, other: "Trial") -> bool:
        """By more than the standard error, so that the search does not follow noise."""
        gains = self.scores - other.scores
        return bool(gains.mean() > gains.std() / math.sqrt(len(gains)))


@dataclass
class Search:
    """Fits on `train`, and counts the pairs of `held` as hits.

    It ends when `stop` says so, or when it has used `work`, in the seconds of `iteration_cost`.
    """

    train: Ratings
    held: Ratings
    rated: bool
    threads: Threads
    seed: int
    work: float
    stop: Callable[[], bool]
    trials: list[dict[str, Any]] = field(default_factory=list)
    was_stopped: bool = False  # whether `stop` cut a trial short or prevented one

    def __post_init__(self) -> None:
        self._order, self._seen = PairOrder(self.train), self.train.matrix()
        self._hits = Hits(self.held, _JUDGED_USERS)
        self._tried: set[Weighting] = set()

    def cost(self, factors: int) -> float:
        """Of one trial."""
        scores = len(self._hits.users) * len(self.train.item_ids)
        return _TRIAL_ITERATIONS * iteration_cost(self.train, factors) + scores * (
            2e-11 * factors + 2e-9
        )

    def run(self, start: Weighting, keys: Collection[str]) -> RankingFactors:
        """The best trial. Only `keys` change, and there is always one trial."""
        varies = {"recency": self.train.times is not None}
        varies["count_power"] = not self.rated and np.ptp(self.train.values) > 0
        free = [key for key in _GRIDS if key in keys and varies.get(key, True)]
        again: list[str] = [key for key in ("wd", "confidence") if key in free]
        size, quick = start.factor_size, min(start.factor_size, _QUICK_FACTORS)
        if size == quick or not free or self.work < self.cost(size) + 3 * self.cost(quick):
            return self._climb(self._try(start), 3 * free, 0).factors
        reserve = max(self.cost(size), min(3 * self.cost(size), self.work / 2))
        small = self._climb(self._try(start._replace(factor_size=quick)), 3 * free, reserve)
        if "factor_size" in keys and self._must_stop():
            return small.factors
        large = self._climb(self._try(small.factors.weighting._replace(factor_size=size)), again, 0)
        return (small if "factor_size" in keys and not large.beats(small) else large).factors

    def _climb(self, best: Trial, keys: list[str], reserve: float) -> Trial:
        def improves(moved: Weighting, is_first: bool) -> bool:
            nonlocal best
            cost = self.cost(moved.factor_size)
            if self.work - cost < reserve or moved in self._tried or self._must_stop():
                return False
            if cost > _CHEAP_TRIAL and is_first and not self._is_promising(moved, best):
                self._note(moved, None)
                return False
            trial = self._try(moved)
            best = trial if trial.beats(best) else best
            return best is trial

        coordinate_search(best.factors.weighting, [(key, _GRIDS[key]) for key in keys], improves)
        return best

    def _must_stop(self) -> bool:
        self.was_stopped = self.was_stopped or self.stop()
        return self.was_stopped

    def _is_promising(self, weighting: Weighting, best: Trial) -> bool:
        """A quick look, from the best trial's factors and at first for a part of the users.

        It cannot stand for a trial: factors on their way to other settings score too well.
        """
        factors, users = self._fit(weighting, _QUICK_ITERATIONS, best.factors), self._hits.users
        is_first = np.arange(len(users)) % max(1, len(users) // _FIRST_USERS) == 0
        scores = np.zeros(len(users))
        scores[is_first] = self._judge(factors, users[is_first])
        if scores.sum() < best.scores[is_first].sum():
            return False
        scores[~is_first] = self._judge(factors, users[~is_first])
        return Trial(factors, scores).beats(best)

    def _try(self, weighting: Weighting) -> Trial:
        factors = self._fit(weighting, _TRIAL_ITERATIONS)
        scores = self._judge(factors, self._hits.users)
        self._note(weighting, float(scores.mean()))
        return Trial(factors, scores)

    def _fit(
        self, weighting: Weighting, iterations: int, start: RankingFactors | None = None
    ) -> RankingFactors:
        arguments = self.threads, self.seed, self._must_stop, self._order, start
        return fit(self.train, weighting, self.rated, iterations, *arguments)

    def _judge(self, factors: RankingFactors, users: np.ndarray) -> np.ndarray:
        def judge(some: np.ndarray) -> np.ndarray:
            best = best_columns(factors.users[some] @ factors.items.T, self._seen[some], TOP)
            return self._hits.scores(some, best, TOP)[:, 2]

        parts = in_parts(users, len(self.train.item_ids))
        return np.concatenate([[], *self.threads.each(judge, parts)])

    def _note(self, weighting: Weighting, ndcg: float | None) -> None:
        self.work -= self.cost(weighting.factor_size)
        self._tried.add(weighting)
        self.trials.append({**weighting._asdict(), "ndcg": ndcg})
        shown = ", ".join(f"{key} {value:g}" for key, value in weighting._asdict().items())
        result = "no better, so dropped" if ndcg is None else f"NDCG@{TOP} {ndcg:.4f}"
        log.log(logging.DEBUG if self.rated else logging.INFO, "Trying %s: %s", shown, result)


def fit_ranking_factors(
    standard: Ratings, settings: Settings, stop: Callable[[], bool]
) -> RankingFactors:
    """From standardised training ratings. The search holds out some of these, and no others."""
    started, seconds = time.perf_counter(), _RANKING_SHARE * (settings.max_seconds or math.inf)

    def is_over(share: float) -> Callable[[], bool]:
        return lambda: stop() or time.perf_counter() - started > share * seconds

    log.info("Learning the ranking factors, which recommendations come from")
    weighting = first_guess(standard, seconds if math.isfinite(seconds) else None)
    threads, seed = Threads(settings.threads), settings.seed
    if 2.5 * ITERATIONS * iteration_cost(standard, weighting.factor_size) < _RANKING_WORK:
        train, held, _ = at_random(standard, rng_for(seed, Stream.SPLIT, 1))
        liked = held[held.values >= 0]
        if len(liked):
            search = Search(train, liked, True, threads, seed, _RANKING_WORK, is_over(0.6))
            weighting = search.run(weighting, Weighting._fields).weighting
            if search.was_stopped and not stop():
                warn_of_short_search(len(search.trials), "the settings of the ranking factors")
    return fit(standard, weighting, True, ITERATIONS, threads, seed, is_over(1))
