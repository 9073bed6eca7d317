"""What a `Recommender` answers with."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ocrzoo.io.frames import frame


class Prediction(NamedTuple):
    """The predicted rating of one pair."""

    user: str
    item: str
    rating: float
    known: bool  # False: the user or the item is new, and the rating comes from the biases


class Suggestion(NamedTuple):
    """One recommended item."""

    item: str
    score: float  # what the items are sorted by
    rating: float | None = None  # the predicted rating; None for implicit feedback


class Recommendations(NamedTuple):
    """The top-k recommendations for one user, best item first. `user` is None for a new user.

    Where `known` is False, they are not personal: they are the most popular items.
    """

    user: str | None
    known: bool
    items: list[Suggestion]

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each item, and the columns of `write_lists`."""
        is_rated = any(one.rating is not None for one in self.items)
        return frame(ranked_rows(self), list_columns(is_rated))


class Neighbours(NamedTuple):
    """The items that are most similar to one item. The list is empty if that is unknown."""

    item: str
    known: bool
    items: list[Suggestion]


NEIGHBOUR_COLUMNS = "similar_to", "rank", "item", "score", "known"


def list_columns(is_rated: bool) -> list[str]:
    return ["user", "rank", "item", "score", *["rating"] * is_rated, "known"]


def ranked_rows(result: Recommendations | Neighbours) -> Iterator[tuple[Any, ...]]:
    for rank, (item, score, rating) in enumerate(result.items, 1):
        yield result[0], rank, item, score, *([] if rating is None else [rating]), result.known
