"""Ratings, or events such as clicks, as arrays, with their ids as text."""

from __future__ import annotations

import functools
import hashlib
import itertools
import json
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from ocrzoo.errors import DataError
from ocrzoo.formats.tables.numbers import as_text

UNKNOWN = -1
# A whole number as programs write a float: 7.0, 7.00, 7,0 or R's 1e+05. But 7.000 may be 7000.
_AS_FLOAT = re.compile(
    r"(-?(?:0|[1-9]\d*))(?:,0|\.(?:00?|0{4,}))|\d(?:\.\d\d?)?e\+(?:0[3-9]|1[0-4])"
)
_SPACES = str.maketrans("\xa0\u2007\u2009\u202f", "    ", "\u200b\u2060\ufeff")
_GROUPED = re.compile(r"[1-9]\d?\d?([,. '\u2019])\d{3}(\1\d{3})*")


def id_list(ids: Any) -> list[str]:
    """One id, or any collection of them: a list, an array, a tensor, or a table of one column."""
    if hasattr(ids, "shape"):
        ids = np.asarray(ids.asnumpy() if hasattr(ids, "asnumpy") else ids)
        ids = (ids.ravel() if ids.ndim == 0 or ids.shape[1:] == (1,) else ids).tolist()
    elif isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        ids = [ids]
    # Scalars of NumPy and PyTorch become Python's.
    ids = [one.tolist() if hasattr(one, "tolist") else one for one in ids]
    for one in ids:
        if isinstance(one, list | tuple | dict):
            raise DataError(f"an id is a text or a number, not {reprlib.repr(one)}")
    return list(map(as_text, ids))


def plain_id(text: str) -> str:
    """The id "7" for "7.0", which is how pandas writes a column with a missing value.

    Spaces that look alike are alike, and those of no width are dropped.
    """
    text = text if text.isascii() else text.translate(_SPACES).strip()
    match = _AS_FLOAT.fullmatch(text)
    return text if not match else match[1] or str(int(Decimal(text)))


def grouped_twins(names: Iterable[str], others: Ids) -> Iterator[tuple[str, str]]:
    """Each id such as 1,405 with its 1405, where that is among the `others`."""
    for name in names:
        if not name.isalnum() and (match := _GROUPED.fullmatch(plain_id(name))):
            bare = match[0].replace(match[1], "")
            yield from [(name, bare)] if bare in others else []


@dataclass(frozen=True)
class Ids:
    """The ids of a table's rows, as text. It is a sequence, and `rows` goes the other way."""

    names: list[str]
    # How the file spells those names that `plain_id` has changed.
    written: Mapping[str, str] = field(default_factory=dict, compare=False)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, row: int) -> str:
        return self.names[row]

    def __contains__(self, name: object) -> bool:
        return self._row(as_text(name)) != UNKNOWN

    def __repr__(self) -> str:
        return f"Ids({reprlib.repr(self.names)})"

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    @functools.cached_property
    def _plain_rows(self) -> dict[str, int]:
        return {plain_id(name): row for row, name in enumerate(self.names) if not name.isalnum()}

    def rows(self, ids: Iterable[object]) -> np.ndarray:
        """int32 row numbers, with UNKNOWN for an id that has none."""
        names = map(as_text, ids) if isinstance(ids, list | tuple) else id_list(ids)
        return np.fromiter(map(self._row, names), np.int32)

    def rows_in(self, other: Ids) -> np.ndarray:
        """The row that each of these ids has among the others."""
        return other.rows(self.as_written())

    def as_written(self) -> list[str]:
        return [self.written.get(name, name) for name in self.names]

    def _row(self, name: str) -> int:
        """A stored model may have the id "7.0", and even "7" beside it."""
        if name in self._rows:
            return self._rows[name]
        plain = plain_id(name)
        return self._rows.get(plain, self._plain_rows.get(plain, UNKNOWN))


@dataclass(frozen=True)
class Ratings:
    user_ids: Ids
    item_ids: Ids
    users: np.ndarray  # int32 rows
    items: np.ndarray
    values: np.ndarray  # float32
    times: np.ndarray | None = None  # float64, in any unit

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, which: np.ndarray | slice) -> Ratings:
        times = None if self.times is None else self.times[which]
        arrays = self.users[which], self.items[which], self.values[which], times
        return Ratings(self.user_ids, self.item_ids, *arrays)

    def in_rows_of(self, user_ids: Ids, item_ids: Ids) -> Ratings:
        """The same ratings under other tables' row numbers, some of them UNKNOWN."""
        users = self.user_ids.rows_in(user_ids)[self.users]
        items = self.item_ids.rows_in(item_ids)[self.items]
        return replace(self, user_ids=user_ids, item_ids=item_ids, users=users, items=items)

    def with_items_of(self, item_ids: Ids) -> Ratings:
        """As `in_rows_of`, for the items alone."""
        return replace(self, item_ids=item_ids, items=self.item_ids.rows_in(item_ids)[self.items])

    def known(self) -> Ratings:
        """Only those whose user and item are not UNKNOWN."""
        return self[(self.users != UNKNOWN) & (self.items != UNKNOWN)]

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The number of ratings of each user and of each item."""
        return (
            np.bincount(self.users, minlength=len(self.user_ids)),
            np.bincount(self.items, minlength=len(self.item_ids)),
        )

    def matrix(self, values: np.ndarray | None = None) -> csr_matrix:
        """Users by items, holding `values`, or else True."""
        entries = np.ones(len(self), bool) if values is None else values
        shape = (len(self.user_ids), len(self.item_ids))
        return csr_matrix((entries, (self.users, self.items)), shape)

    def pair_keys(self) -> np.ndarray:
        """A number for each row's pair, which sorts by user and then item."""
        return self.users.astype(np.int64) * len(self.item_ids) + self.items

    def without_repeats(self) -> Ratings:
        """Only the latest rating of each pair, or else its last, in the order that they came."""
        counts = self.matrix(np.ones(len(self), np.int32))
        if counts.nnz == len(self):
            return self
        repeated = np.flatnonzero(self.are_in(counts > 1))
        pairs, times = self[repeated].pair_keys(), self[repeated].times
        order = np.lexsort((pairs,) if times is None else (times, pairs))
        keep = np.ones(len(self), bool)
        keep[repeated[order[:-1][np.diff(pairs[order]) == 0]]] = False
        return self[keep]

    def summed(self) -> Ratings:
        """Each pair once, by user and then item, with the sum of its values and its last time."""
        if not len(self):
            return self
        keys = self.pair_keys()
        order = keys.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        pairs, values = self[order[firsts]], np.add.reduceat(self.values[order], firsts)
        times = None if self.times is None else np.maximum.reduceat(self.times[order], firsts)
        return replace(pairs, values=values, times=times)

    def without_unused_ids(self) -> Ratings:
        user_ids, item_ids = (
            replace(ids, names=list(itertools.compress(ids.names, counts)))
            for ids, counts in zip((self.user_ids, self.item_ids), self.counts(), strict=True)
        )
        return self.in_rows_of(user_ids, item_ids)

    def are_in(self, matrix: csr_matrix) -> np.ndarray:
        """For each rating, whether the matrix is True at its pair. It is not at UNKNOWN rows."""
        is_in = (self.users != UNKNOWN) & (self.items != UNKNOWN)
        if is_in.any():
            is_in[is_in] = np.asarray(matrix[self.users[is_in], self.items[is_in]]).ravel()
        return is_in

    def digest(self) -> str:
        names = [self.user_ids.as_written(), self.item_ids.as_written()]
        digest = hashlib.sha256(json.dumps(names).encode())
        for array in (self.users, self.items, self.values, self.times):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def hold_out(ratings: Ratings, count: int, rng: np.random.Generator) -> tuple[Ratings, int]:
    """Shuffle, with up to `count` held-out ratings at the end. Also gives where those start.

    Every user and every item keeps a rating in the first part, so no row goes untrained.
    """
    order = np.arange(len(ratings), dtype=np.int32)
    rng.shuffle(order)
    tail, rest = order[len(order) - 2 * count :], order[: len(order) - 2 * count]
    covered = np.ones(len(tail), bool)
    for rows, ids in ((ratings.users, ratings.user_ids), (ratings.items, ratings.item_ids)):
        occurs = np.zeros(len(ids), bool)
        occurs[rows[rest]] = True
        covered &= occurs[rows[tail]]
    held = covered & (np.cumsum(covered) <= count)
    tail[:] = np.concatenate([tail[~held], tail[held]])
    return ratings[order], len(ratings) - int(held.sum())
