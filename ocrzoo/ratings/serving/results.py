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
    """One recommended item. `new` says that it has no events yet, and is known by its features."""

    item: str
    score: float  # what the items are sorted by
    rating: float | None = None  # the predicted rating; None for implicit feedback
    new = False  # type: ignore[misc]  # it is no field, so that a suggestion unpacks into three


class NewSuggestion(Suggestion):
    new = True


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
        marks_new = any(one.new for one in self.items)
        return frame(ranked_rows(self, marks_new), list_columns(is_rated, marks_new))


class Neighbours(NamedTuple):
    """The items that are most similar to one item. The list is empty if that is unknown."""

    item: str
    known: bool
    items: list[Suggestion]


def list_columns(is_rated: bool, marks_new: bool, first: str = "user") -> list[str]:
    return [first, "rank", "item", "score", *["rating"] * is_rated, "known", *["new"] * marks_new]


def ranked_rows(result: Recommendations | Neighbours, marks_new: bool) -> Iterator[tuple[Any, ...]]:
    for rank, one in enumerate(result.items, 1):
        figures = [one.score] if one.rating is None else [one.score, one.rating]
        yield result[0], rank, one.item, *figures, result.known, *[one.new] * marks_new
