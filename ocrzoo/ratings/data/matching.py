"""Noticing that a table's ids are not those of the model, as when one side has lost its zeros."""

import re

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids, Ratings

FEW = 10  # fewer ids than this may well all be new
_LEAST_SHARE = 0.05  # of the ids of the smaller side


def mismatch(given: Ids, model_ids: Ids, kind: str, source: str) -> str | None:
    """A sentence with an example of each side, if hardly any of the ids are among `model_ids`.

    `kind` is "users" or "items", and `source` is where the given ids come from.
    """
    rows = given.rows_in(model_ids)
    known = np.count_nonzero(rows != UNKNOWN)
    if known >= _LEAST_SHARE * min(len(given), len(model_ids)):
        return None
    unknown = np.flatnonzero(rows == UNKNOWN)
    theirs = given.names[unknown[len(unknown) // 2]]  # the first may be a header
    ours = model_ids.names[np.setdiff1d(np.arange(len(model_ids)), rows)[0]]
    return (
        f"the model knows {f'only {known:,}' if known else 'none'} of the {len(given):,} {kind} "
        f"in {source}, which has ids like {theirs!r} where the model has ids like {ours!r}"
    )


def require_match(given: Ids, model_ids: Ids, kind: str, source: str) -> None:
    sentence = mismatch(given, model_ids, kind, source)
    if sentence and kind == "items" and _seem_new(given, model_ids):
        raise DataError(
            f"the items in {source}, such as {given.names[-1]!r}, have no history: the model has "
            "neither events nor features for them. To recommend new items, train with their "
            "catalogue as `item_features`"
        )
    if sentence:
        raise DataError(f"{sentence}: check the columns, and how the ids are written")


def _seem_new(given: Ids, model_ids: Ids) -> bool:
    """Whether they are formed as the model's ids are, and are no other spellings of those."""

    def form(name: str) -> str:
        return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", name))

    def core(name: str) -> str:
        return re.sub(r"[\W_]", "", name).casefold().lstrip("0")

    forms, cores = set(map(form, model_ids)), set(map(core, model_ids))
    return 2 * sum(form(name) in forms and core(name) not in cores for name in given) > len(given)


def in_model_rows(ratings: Ratings, users: Ids, items: Ids, source: str) -> Ratings:
    """Ratings to score a model on, under its row numbers."""
    require_match(ratings.user_ids, users, "users", source)
    require_match(ratings.item_ids, items, "items", source)
    return ratings.in_rows_of(users, items)
