"""The resolved settings of matrix factorization."""

from dataclasses import dataclass

from ocrzoo.ratings.request import RatingRequest
from ocrzoo.ratings.solvers.problem import Problem
from ocrzoo.training.settings.resolved import Hardware, Settings


@dataclass(frozen=True, kw_only=True)
class RatingSettings(Settings):
    """`RatingRequest` explains the fields."""

    factor_size: int
    use_dense: bool


def resolve(request: RatingRequest, problem: Problem, hardware: Hardware) -> RatingSettings:
    """Make every choice that the request leaves open. Most defaults are the solver's."""
    defaults = {"workers": 0, "threads": min(hardware.cores, 8), "momentum": 0.9, "decay": 0.7}
    defaults["adapt_threads"] = request.threads is None
    defaults |= request.make_solver().defaults(problem, hardware)
    if request.has_budget:
        del defaults["epochs"]
    return RatingSettings.of(request, defaults)
