"""The family of models of ratings: its parts, its flags, its architecture and its solvers."""

from dataclasses import dataclass

from ocrzoo.options import option
from ocrzoo.registry import Architecture, Family, Lazy


@dataclass(frozen=True)
class _Table:
    columns: str = option(
        "columns to read, by name or by number from 1", metavar="USER,ITEM[,VALUE]"
    )
    sep: str = option("the column separator, such as ';', '::', tab or space")
    skip_bad: bool = option("leave out faulty rows, and list them", False)


@dataclass(frozen=True)
class _Ranking:
    top: int = option("number of items to recommend (default: 10)", least=1)
    popularity: float = option(
        "rank by the predicted rating, with this weight for popularity, such as 0.4"
    )
    only: str = option("recommend only the items in this file", metavar="FILE")
    exclude: str = option("never recommend the items in this file", metavar="FILE")
    include_seen: bool = option("also recommend what the user has already", False)


@dataclass(frozen=True)
class _Evaluating(_Ranking, _Table):
    liked: float = option("lowest rating that is a hit (default: the mean)")
    time_column: str = option("the column of times, so that it is not read as values")


RATINGS = Family(
    name="ratings",
    spec=Lazy("ocrzoo.ratings.spec:RatingSpec"),
    load=Lazy("ocrzoo.ratings.serving.recommender:Recommender"),
    predict=Lazy("ocrzoo.ratings.commands:predict"),
    summary=Lazy("ocrzoo.ratings.commands:summary"),
    settings=Lazy("ocrzoo.ratings.settings:RatingSettings"),
    make_task=Lazy("ocrzoo.ratings.training.task:make_task"),
    flags={"predict": _Table, "evaluate": _Evaluating, "recommend": _Ranking},
    predicts_on_gpu=False,
)

ARCHITECTURES = {
    "mf": Architecture(
        Lazy("ocrzoo.models.mf:MatrixFactorization"),
        RATINGS,
        "Matrix factorization on sparse embeddings: recommendations from ratings or clicks",
    ),
}
