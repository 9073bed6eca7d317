"""What a user can ask of a run of matrix factorization."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ocrzoo.ratings.family import SOLVERS
from ocrzoo.training.request import Request, option


@dataclass(frozen=True)
class RatingRequest(Request):
    solver: str = option("the algorithm that fits the factors", "gluon", choices=tuple(SOLVERS))
    factor_size: int | None = option("number of latent factors", least=1, most=4096)
    use_dense: bool = option("use dense gradients, as a baseline for the gluon solver", False)
    tune: bool = option("search --factor-size and --wd, then train on all ratings", False)
    columns: tuple[str, ...] = option("USER,ITEM,RATING: column names, or numbers from 1", ())
    sep: str | None = option("the column separator, such as ';', '::', tab or space")

    users: int = option("number of users to generate", 2000, least=2, most=10**9, flag=None)
    items: int = option("number of items to generate", 1000, least=2, most=10**9, flag=None)
    planted_rank: int = option("true factors of generated ratings", 5, least=1, most=256, flag=None)
    noise: float = option("noise of generated ratings", 0.5, least=0, most=10**6, flag=None)

    @property
    def uses_openmp(self) -> bool:
        return self.use_dense or self.distributed

    def unused(self) -> Iterator[tuple[str, str]]:
        yield from (one for one in super().unused() if one[0] != "replicas")
        yield "replicas", "it applies only to networks of images"
        if self.data is not None:
            yield "users items planted_rank noise epoch_size", "it describes generated ratings"
        yield from SOLVERS[self.solver](self).unused()
