"""The settings of matrix factorization."""

from __future__ import annotations

from dataclasses import dataclass

from ocrzoo.training.settings import Settings, setting


@dataclass(frozen=True)
class RatingSettings(Settings):
    solver: str = setting("gluon", "what fits the factors", choices=("gluon", "sgd", "bayes"))
    factor_size: int | None = setting(None, "the rank", least=1, most=4096)
    use_dense: bool = setting(False, "dense gradients, as a baseline for the gluon solver")
    tune: bool = setting(False, "search the rank and --wd on held-out ratings, then fit on all")
    columns: tuple[str, ...] = setting((), "USER,ITEM,RATING: names, or numbers from 1")
    sep: str | None = setting(None, "the separator, such as ';', '::', tab or space")

    users: int = setting(2000, "users in generated ratings", least=2, most=10**9, flag=None)
    items: int = setting(1000, "items in generated ratings", least=2, most=10**9, flag=None)
    planted_rank: int = setting(5, "the rank of generated ratings", least=1, most=256, flag=None)
    noise: float = setting(0.5, "the noise floor of generated ratings", least=0, flag=None)
