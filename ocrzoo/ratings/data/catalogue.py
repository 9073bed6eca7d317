"""A catalogue: the table of --item-features, as ids and their sparse features."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, vstack

from ocrzoo.errors import DataError, counted
from ocrzoo.formats.tables.table import Table, Texts, is_total, plain_name
from ocrzoo.io.folders import some_of
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids, plain_id
from ocrzoo.ratings.data.features import Column, Features, column_features
from ocrzoo.ratings.data.items import id_column, open_items

log = logging.getLogger(__name__)


class Catalogue(NamedTuple):
    """`features` have a row for each of `ids`. `id_column` is the name of their column."""

    ids: Ids
    features: Features
    columns: list[Column]
    id_column: str

    def plus(self, later: Catalogue) -> Catalogue:
        """An item that is in both gets the later features."""
        stays = self.ids.rows_in(later.ids) == UNKNOWN
        if lacking := ", ".join(one.name for one in self.columns if one not in later.columns):
            sentence = f"`item_features` has no column {lacking}, which the model learnt from"
            if not stays.all():
                listed = some_of(list(itertools.compress(self.ids, ~stays)))
                raise DataError(f"{sentence}. A row replaces all features of its item: {listed}")
            log.warning(sentence)
        keys = np.union1d(self.features.keys, later.features.keys)
        ids = Ids([*itertools.compress(self.ids, stays), *later.ids])
        rows = self.features.with_keys(keys)[stays], later.features.with_keys(keys)
        columns = {plain_name(one.name): one for one in (*self.columns, *later.columns)}
        features = Features(keys, vstack(rows, "csr"))
        return Catalogue(ids, features, list(columns.values()), later.id_column)


def read_catalogue(
    given: Any, items: Ids, id_names: Sequence[str], skip_bad: bool, earlier: Sequence[Column] = ()
) -> Catalogue:
    """Raises DataError for a faulty row, unless `skip_bad` is set.

    Args:
        items: The ids that are known from elsewhere.
        id_names: Names that the column of ids may have, besides the usual ones.
        earlier: The columns of the catalogue that this one adds to.
    """
    known = {plain_name(one.name): one for one in earlier}
    table = open_items(given, items, 2, {*map(plain_name, id_names), *known})
    if not table.head:
        raise DataError(f"{table.name} holds no items")
    ids_at = _id_column(table, items, id_names, known)
    others = [at for at in range(table.width) if at != ids_at and not _is_index(table, at)]
    if not others:
        raise DataError(f"{table.name} needs a column of features beside the items' ids")
    read = table.read([ids_at, *others])
    ids, of_rows = _items_of_rows(table, read.texts[0], read.too_wide, skip_bad)
    columns, parts = zip(
        *(
            column_features(table, at, cells, known.get(plain_name(table.title(at))))
            for at, cells in zip(others, read.texts[1:], strict=True)
        ),
        strict=True,
    )
    names = [plain_name(one.name) for one in columns]
    if earlier and known.keys().isdisjoint(names):
        old = ", ".join(one.name for one in earlier)
        raise DataError(f"{table.name} has none of the columns that the model learnt from: {old}")
    for one in columns:
        if one.marks and names.count(plain_name(one.name)) > 1:
            raise DataError(f"{table.name} has several columns named {one.name}: rename them")
    keys, matrix = Features.side_by_side(parts)
    matrix = of_rows @ matrix
    matrix.data.clip(0, 1, out=matrix.data)
    if not (has_features := matrix.getnnz(axis=1) > 0).all():
        if not has_features.any():
            raise DataError(f"{table.name}: the columns of features are empty")
        bare = list(itertools.compress(ids, ~has_features))
        log.warning(f"{table.name}: left out for lack of features: {some_of(bare)}")
        ids, matrix = Ids(list(itertools.compress(ids, has_features))), matrix[has_features]
    kinds = "; ".join(f"{one.name} as {one.kind}" for one in columns)
    count = counted(len(ids), "item")
    log.info(f"{table.name}: {count} with their ids in {table.title(ids_at)}; {kinds}")
    return Catalogue(ids, Features(keys, matrix), list(columns), table.title(ids_at))


def _id_column(table: Table, items: Ids, names: Sequence[str], features: Collection[str]) -> int:
    """A column that has held `features` before is never that of the ids."""
    titles = [plain_name(table.title(at)) for at in range(table.width)]
    if named := [at for at, title in enumerate(titles) if title in map(plain_name, names)]:
        return named[0]
    if not (free := [at for at, title in enumerate(titles) if title not in features]):
        raise DataError(f"{table.name} has no column of ids: give it the header 'item'")
    return id_column(table, items, free)


def _is_index(table: Table, at: int) -> bool:
    """Whether it is the unnamed column of row numbers that pandas and R write."""
    name = plain_name(table.title(at))
    return name in ("", "index") or name.startswith("unnamed")


def _items_of_rows(
    table: Table, cells: Texts, too_wide: np.ndarray | bool, skip_bad: bool
) -> tuple[Ids, csr_matrix]:
    """The distinct ids, and a matrix that marks the sound rows of each."""
    names = [plain_id(text) for text in cells.spellings]
    lacks_id = np.array([not name or is_total([name]) for name in names])[cells.codes]
    faulty = np.flatnonzero(lacks_id | too_wide)
    if len(faulty):
        row = next(table.rows(int(faulty[0])))
        cause = "it has no item's id" if lacks_id[faulty[0]] else "it has too many columns"
        cause = "it is a row of totals" if is_total(row.cells) else cause
        first = f"{table.name}, {table.place(row)}: {cause}"
        if not skip_bad or len(faulty) == len(lacks_id):
            raise DataError(f"{first}. Mend it, or leave out such rows with `skip_bad=True`")
        log.warning(f"Skipping {counted(len(faulty), 'faulty row')}; the first is {first}")
    rows = np.setdiff1d(np.arange(len(lacks_id)), faulty, assume_unique=True)
    ids = Ids(sorted({names[code] for code in np.unique(cells.codes[rows]).tolist()}))
    if len(ids) < len(rows):
        log.info(f"{table.name}: an item with several rows gets the features of them all")
    marks = np.ones(len(rows), np.float32), (ids.rows(names)[cells.codes[rows]], rows)
    return ids, csr_matrix(marks, (len(ids), len(lacks_id)))
