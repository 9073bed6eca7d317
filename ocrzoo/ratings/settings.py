"""The settings of a run of matrix factorization."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ocrzoo.options import option
from ocrzoo.settings import Settings, changeable


@dataclass(frozen=True)
class RatingSettings(Settings):
    feedback: str | None = option(
        "what the rows are; by default implicit if the table has no column of values",
        choices=("ratings", "implicit"),
    )
    solver: str | None = option(
        "the algorithm that fits the factors; by default gluon, or als for implicit feedback",
        choices=("gluon", "sgd", "bayes", "als"),
    )
    update: str | None = option("add the ratings or events of --data to this model", path=True)
    as_new: bool = option("let --update add all rows, even if few ids match or they repeat", False)
    item_features: Any = changeable(
        "a table of the items' ids and features, so that new items can be recommended", path=True
    )
    factor_size: int = option("number of latent factors", least=1, most=4096)
    use_dense: bool = option("use dense gradients, as a baseline for the gluon solver", False)
    tune: bool = option("search --factor-size and --wd, then train on all ratings", False)
    columns: tuple[str, ...] = option("USER,ITEM[,VALUE]: column names, or numbers from 1", ())
    sep: str | None = option("the column separator, such as ';', '::', tab or space")
    time_column: str | None = option("the column of times; by default it is found by its name")
    split: str | None = option(
        "how validation data are held out; by default by time for implicit feedback with times",
        choices=("random", "time"),
    )
    skip_bad: bool = option("leave out faulty rows, and list them", False)
    ranking: bool = option(
        "let a model of ratings also learn factors to recommend by", True, flag=None
    )

    confidence: float | None = option(
        "mean extra weight of a pair that occurred", above=0, most=10**6, flag=None
    )
    count_power: float | None = option(
        "power of log(1 + value / median) in a pair's weight", least=0, most=4, flag=None
    )
    penalty_power: float | None = option(
        "power of a row's number of pairs in its penalty", least=0, most=2, flag=None
    )
    recency: float | None = option(
        "the oldest pair counts exp(-recency) of the newest", least=0, most=30, flag=None
    )

    users: int = option("number of users to generate", 2000, least=2, most=10**9, flag=None)
    items: int = option("number of items to generate", 1000, least=2, most=10**9, flag=None)
    planted_rank: int = option("true factors of generated ratings", 5, least=1, most=256, flag=None)
    noise: float = option("noise of generated ratings", 0.5, least=0, most=10**6, flag=None)

    @classmethod
    def upgraded(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        return {"feedback": "ratings", **stored}

    def unused(self) -> Iterator[tuple[str, str]]:
        yield from (one for one in super().unused() if one[0] not in ("replicas", "precision"))
        yield "replicas precision", "it applies only to networks of images"
        if not self.update:
            yield "as_new", "it applies only to `update`"
        if self.data is not None:
            yield "users items planted_rank noise epoch_size", "it describes generated ratings"
        else:
            yield (
                "time_column" if self.update else "skip_bad time_column",
                "it applies only to `data`",
            )
