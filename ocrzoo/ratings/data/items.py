"""Reading tables of items: those that may or may not be recommended, and their titles.

The model knows the ids, so the column that has most of them is that of the ids.
"""

import itertools
import logging
import re
import reprlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.formats.tables import Hints, is_table, open_table
from ocrzoo.formats.tables.numbers import as_text
from ocrzoo.formats.tables.table import Table, plain_name
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids, id_list
from ocrzoo.ratings.data.columns import roles_of
from ocrzoo.ratings.data.matching import FEW, require_match

log = logging.getLogger(__name__)

_TITLES = re.compile(r".*(title|name)"), re.compile(r"description|label|text")


def mark_items(given: Any, items: Ids, argument: str) -> np.ndarray:
    """For each item, whether it is among these ids or in this table."""
    in_table, source = is_table(given), f"`{argument}`"
    if in_table:
        given = [name for name, _ in _ids_and_titles(given, items, False)]
    named = Ids(list(dict.fromkeys(id_list(given))))
    if in_table and not named:
        log.warning("%s holds no items", source)
    # A program may well pass a few items that are newer than its model.
    if in_table or len(named) >= FEW or argument == "only":
        require_match(named, items, "items", source)
    rows = named.rows_in(items)
    unknown = list(itertools.compress(named.names, rows == UNKNOWN))
    if unknown:
        log.warning(f"{len(unknown):,} items of {source} have no history: {reprlib.repr(unknown)}")
    marks = np.zeros(len(items), bool)
    marks[rows[rows != UNKNOWN]] = True
    return marks


def read_titles(given: Any, items: Ids) -> list[str]:
    """The title of each item, from a mapping or a table. Of several, the first counts."""
    titles: dict[str, str] = {}
    for name, title in _ids_and_titles(given, items, True) if is_table(given) else given.items():
        if title:
            titles.setdefault(as_text(name), str(title))
    if not titles:
        raise DataError("`names` holds no titles")
    named, texts = Ids(list(titles)), [*titles.values(), ""]  # the last is that of UNKNOWN
    require_match(named, items, "items", "`names`")
    by_row = [texts[row] for row in items.rows_in(named)]
    if missing := by_row.count(""):
        log.info(f"`names` has no title for {missing:,} of the {len(items):,} items")
    return by_row


def open_items(given: Any, items: Ids, least: int, names: Collection[str] = ()) -> Table:
    """A file or a DataFrame with at least so many columns. `names` are plain, and of columns."""

    def has_id(cells: list[str]) -> bool:
        return bool((items.rows(cells) != UNKNOWN).any())

    def count_names(cells: list[str]) -> int:
        is_named = _named_ids(cells) or any(plain_name(cell) in names for cell in cells)
        return (
            2
            if is_named and not has_id(cells)
            else int(least > 1 and _named_title(cells) is not None)
        )

    return open_table(given, Hints(count_names, has_id, least))


def _ids_and_titles(given: Any, items: Ids, titled: bool) -> Iterator[tuple[str, str]]:
    if not hasattr(given, "columns") and not Path(given).is_file():
        raise DataError(f"{given}: there is no such file; ids themselves are given as a list")
    table = open_items(given, items, 1 + titled)
    if len(table.head) <= 1 and not (table.header or titled):  # ids side by side
        yield from ((cell, "") for cells in table.head for cell in cells if cell)
        return
    ids = id_column(table, items, range(table.width))
    title = _title_column(table, ids) if titled else ids
    if table.width > 1 + titled:
        titles = f", and the titles in {table.title(title)}" * titled
        log.info(f"{table.name}: the ids are in {table.title(ids)}{titles}")
    for row in table.rows():
        cells = row.text.split(None, 1) if table.separator == " " and titled else row.cells
        if any(cells[ids : ids + 1]):
            yield cells[ids], cells[title].strip() if title < len(cells) else ""


def id_column(table: Table, items: Ids, among: Sequence[int]) -> int:
    """By its name, or else the one with the most known ids. Row numbers may look like ids too."""
    if named := _named_ids(table.header):
        return named[0]
    counts = {at: sum(cell in items for cell in set(table.cells(at))) for at in among}
    likely = [at for at, count in counts.items() if count > 0.7 * max(counts.values())]
    if likely[1:]:
        raise DataError(
            f"{table.name}: the ids could be in column {likely[0] + 1} or {likely[1] + 1}: "
            "give their column the header 'item'"
        )
    return likely[0] if likely else among[0]


def _named_ids(header: list[str]) -> list[int]:
    roles = roles_of([*header, "user"] if "user" not in roles_of(header) else header)
    plain = [at for at, name in enumerate(header) if plain_name(name) == "id"]
    return [at for at, role in enumerate(roles) if role == "item"] or plain


def _named_title(header: list[str], ids: int | None = None) -> int | None:
    plain = [(at, plain_name(name)) for at, name in enumerate(header) if at != ids]
    return next((at for names in _TITLES for at, name in plain if names.fullmatch(name)), None)


def _title_column(table: Table, ids: int) -> int:
    if (named := _named_title(table.header, ids)) is not None:
        return named
    others = [at for at in table.filled_columns() if at != ids]
    if not others:
        raise DataError(f"{table.name} needs two columns: the items' ids, and their titles")
    return min(others, key=table.holds_numbers)
