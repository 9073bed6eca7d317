"""Reading tables of items: those that may or may not be recommended, and their titles.

The model knows the ids, so the column that has most of them is that of the ids.
"""

import itertools
import logging
import math
import os
import re
import reprlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.io.delimited import HEAD_ROWS, Table
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids, id_list, id_text, number
from ocrzoo.ratings.data.matching import FEW, require_match
from ocrzoo.ratings.data.tables.columns import PARQUET, plain_name, roles_of

log = logging.getLogger(__name__)

_TITLES = re.compile(r".*(title|name)"), re.compile(r"description|label|text")


def mark_items(given: Any, items: Ids, argument: str) -> np.ndarray:
    """For each item, whether it is among these ids or in this table."""
    is_table, source = _is_table(given), f"`{argument}`"
    if is_table:
        given = [name for name, _ in _ids_and_titles(given, items, False)]
    named = Ids(list(dict.fromkeys(id_list(given))))
    if is_table and not named:
        log.warning("%s holds no items", source)
    # A program may well pass a few items that are newer than its model.
    if is_table or len(named) >= FEW or argument == "only":
        require_match(named, items, "items", source)
    rows = named.rows_in(items)
    unknown = list(itertools.compress(named.names, rows == UNKNOWN))
    if unknown:
        log.warning(f"{source} has {len(unknown):,} unknown items: {reprlib.repr(unknown)}")
    marks = np.zeros(len(items), bool)
    marks[rows[rows != UNKNOWN]] = True
    return marks


def read_titles(given: Any, items: Ids) -> list[str]:
    """The title of each item, from a mapping or a table. Of several, the first counts."""
    titles: dict[str, str] = {}
    for name, title in _ids_and_titles(given, items, True) if _is_table(given) else given.items():
        if title:
            titles.setdefault(id_text(name), str(title))
    if not titles:
        raise DataError("`names` holds no titles")
    named, texts = Ids(list(titles)), [*titles.values(), ""]  # the last is that of UNKNOWN
    require_match(named, items, "items", "`names`")
    by_row = [texts[row] for row in items.rows_in(named)]
    if missing := by_row.count(""):
        log.info(f"`names` has no title for {missing:,} of the {len(items):,} items")
    return by_row


def _is_table(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) or hasattr(given, "columns")


def _ids_and_titles(given: Any, items: Ids, titled: bool) -> Iterator[tuple[str, str]]:
    """From a file or a DataFrame."""
    path = Path(given) if isinstance(given, str | os.PathLike) else None
    if path and not path.is_file():
        raise DataError(f"{path}: there is no such file; ids themselves are given as a list")
    is_text = path is not None and path.suffix.lower() not in PARQUET
    rows = _text_rows(path, items, titled) if path and is_text else _typed_rows(path or given)
    head, name = list(itertools.islice(rows, HEAD_ROWS)), str(path or "the DataFrame")
    is_one_line = len(head) == 1 and is_text and not titled
    if is_one_line and not (_named_ids(head[0]) and (items.rows(head[0]) == UNKNOWN).all()):
        head = [[cell] for cell in head[0]]  # ids side by side, and no header
    columns = list(itertools.zip_longest(*head, fillvalue=""))
    known = np.array([items.rows(column) != UNKNOWN for column in columns] or [[]], bool)
    first = int(known.any(axis=0).argmax()) if known.any() else len(head)
    named = next((n for n in range(first) if _named_ids(head[n]) or not is_text), None)
    at = (_named_ids(head[named]) if named is not None else []) or _likely_ids(name, columns, known)
    title = _title_column(name, head, at[0], first, named) if titled else at[0]
    if len(columns) > 1 + titled:
        log.info(
            f"{name}: the ids are in column {at[0] + 1}"
            + f", and the titles in {title + 1}" * titled
        )
    for row in itertools.chain(head[0 if named is None else named + 1 :], rows):
        if len(row) > at[0] and row[at[0]]:
            yield row[at[0]], row[title] if len(row) > title else ""


def _named_ids(header: list[str]) -> list[int]:
    roles = roles_of([*header, "user"] if "user" not in roles_of(header) else header)
    plain = [at for at, name in enumerate(header) if plain_name(name) == "id"]
    return [at for at, role in enumerate(roles) if role == "item"] or plain


def _likely_ids(table: str, columns: list[tuple[str, ...]], known: np.ndarray) -> list[int]:
    """The column with the most known ids. Row numbers or prices may look like ids as well."""
    counts = [
        len({*itertools.compress(column, marks)})
        for column, marks in zip(columns, known, strict=False)
    ]
    likely = [at for at, count in enumerate(counts) if count > 0.7 * max(counts)]
    if likely[1:]:
        raise DataError(
            f"{table}: the ids could be in column {likely[0] + 1} or {likely[1] + 1}: "
            "give their column the header 'item'"
        )
    return likely or [0]


def _title_column(
    table: str, head: list[list[str]], ids: int, first: int, named: int | None
) -> int:
    header = head[max(0, first - 1) if named is None else named] if first else []
    for names in _TITLES:
        for at, name in enumerate(header):
            if at != ids and names.fullmatch(plain_name(name)):
                return at
    body = head[first:] or head
    others = [at for at in range(max(map(len, body), default=0)) if at != ids]
    if not others:
        raise DataError(f"{table} needs two columns: the items' ids, and their titles")

    def is_numbers(at: int) -> bool:
        return all(not math.isnan(number(row[at] or "0")) for row in body if len(row) > at)

    return min(others, key=is_numbers)


def _text_rows(path: Path, items: Ids, titled: bool) -> Iterator[list[str]]:
    def has_id(cells: Iterable[str]) -> bool:
        return bool((items.rows(cells) != UNKNOWN).any())

    table = Table.open(path, lambda cells: len(cells) > 1 and has_id(cells))
    split = sum(has_id(row.cells) for row in table.head())
    whole = Table(path, "\x1f", has_id)  # an id on each line, whatever it holds
    if not titled and sum(has_id(row.cells) for row in whole.head()) >= max(1, 0.6 * split):
        table = whole
    elif not split:
        table = Table.open(path, lambda cells: len(cells) > 1)
    for row in table.judge_quotes(1).rows():
        cells = row.text.split(None, 1) if table.separator == " " and titled else row.cells
        yield [cell.strip() for cell in cells]


def _typed_rows(data: Any) -> Iterator[list[str]]:
    from ocrzoo.ratings.data.tables.bulk import RowLimit  # DuckDB is slow to load
    from ocrzoo.ratings.data.tables.typed import text_rows, typed_table

    name = str(data) if isinstance(data, Path) else "the DataFrame"
    with typed_table(data, name) as table:
        RowLimit(name).check(table.length)
        yield table.header
        yield from text_rows(table)
