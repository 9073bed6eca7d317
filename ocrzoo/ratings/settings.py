"""The settings of matrix factorization."""

from __future__ import annotations

from collections.abc import Iterator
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
    noise: float = setting(
        0.5, "the noise floor of generated ratings", least=0, most=10**6, flag=None
    )

    def idle(self) -> Iterator[tuple[str, str]]:
        yield from super().idle()
        if self.data is not None:
            yield "users items planted_rank noise epoch_size", "it describes generated ratings"
        if self.solver != "gluon":
            yield "momentum hybridize", f"--solver {self.solver} has no such thing"
        elif self.optimizer in (None, "adagrad", "rmsprop"):
            yield "momentum", f"{self.optimizer or 'adagrad'} has none"
        if self.solver == "bayes":
            yield "warmup decay", "--solver bayes has no learning rate"
            if self.wd == 0:  # any other value is refused
                yield "wd", "--solver bayes learns its own penalty"
