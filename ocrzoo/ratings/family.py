"""The family of models of ratings: its parts, its flags, its architecture and its solvers."""

from ocrzoo.registry.family import Architecture, Family, Lazy
from ocrzoo.registry.flags import Flag, at_least

_TABLE = (
    Flag("--columns", "columns to read, by name or by number from 1", metavar="USER,ITEM[,VALUE]"),
    Flag("--sep", "the column separator, such as ';', '::', tab or space", metavar="S"),
    Flag("--skip-bad", "leave out faulty rows, and list them", action="store_true"),
)
_RANKING = (
    Flag("--top", "number of items to recommend (default: 10)", metavar="N", type=at_least(1)),
    Flag(
        "--popularity",
        "rank by the predicted rating, with this weight for popularity, such as 0.4",
        metavar="W",
        type=float,
    ),
)
_SCORING = (
    Flag("--liked", "lowest rating that is a hit (default: the mean)", metavar="R", type=float),
    Flag("--time-column", "the column of times, so that it is not read as values", metavar="NAME"),
)
_CANDIDATES = (
    Flag("--only", "recommend only the items in this file", metavar="FILE"),
    Flag("--exclude", "never recommend the items in this file", metavar="FILE"),
    Flag("--include-seen", "also recommend what the user has already", action="store_true"),
)

RATINGS = Family(
    name="ratings",
    spec=Lazy("ocrzoo.ratings.spec:RatingSpec"),
    load=Lazy("ocrzoo.ratings.serving.recommender:Recommender"),
    predict=Lazy("ocrzoo.ratings.commands:predict"),
    summary=Lazy("ocrzoo.ratings.commands:summary"),
    request=Lazy("ocrzoo.ratings.request:RatingRequest"),
    make_task=Lazy("ocrzoo.ratings.training.task:make_task"),
    flags={
        "predict": _TABLE,
        "evaluate": (*_TABLE, *_RANKING, *_SCORING, *_CANDIDATES),
        "recommend": (*_RANKING, *_CANDIDATES),
    },
    predicts_on_gpu=False,
)

ARCHITECTURES = {
    "mf": Architecture(
        Lazy("ocrzoo.models.mf:MatrixFactorization"),
        RATINGS,
        "Matrix factorization on sparse embeddings: recommendations from ratings or clicks",
    ),
}
