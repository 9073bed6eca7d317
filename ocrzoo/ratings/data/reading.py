"""Reading ratings from delimited text, gzip, Parquet or a DataFrame."""

import logging
import math
import os
import re
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.limits import MAX_RATING
from ocrzoo.ratings.data.arrays import Ids, Ratings, id_text, number
from ocrzoo.ratings.data.bulk import Columns, RowLimit, read_plain_text, read_typed
from ocrzoo.ratings.data.columns import ROLES
from ocrzoo.ratings.data.table_format import IsKnown, TableFormat, find_format
from ocrzoo.textfile import read_blocks

log = logging.getLogger(__name__)

_USUAL_FILES = ("ratings.csv", "ratings.dat", "u.data")
_THOUSANDS = re.compile(r"-?[1-9]\d?\d?,\d\d\d")  # or a decimal comma


def read_ratings(data: Any, columns: Sequence[str] = (), sep: str | None = None) -> Ratings:
    """The ratings of a file or DataFrame. Of a pair that is rated twice, the last row counts."""
    ratings, taken = _read(data, columns, sep, ROLES)
    named = ", ".join(f"{role}: {name}" for role, name in zip(ROLES, taken, strict=True))
    log.info(
        f"Read {len(ratings):,} ratings from {ratings.values.min():g} to {ratings.values.max():g}, "
        f"by {len(ratings.user_ids):,} users of {len(ratings.item_ids):,} items ({named})"
    )
    distinct = ratings.without_repeats()
    if len(distinct) < len(ratings):
        repeats = len(ratings) - len(distinct)
        log.warning("%d rows repeat a user and item; the last rating of each pair counts", repeats)
    return distinct


def read_pairs(
    data: Any,
    columns: Sequence[str] = (),
    sep: str | None = None,
    is_known: IsKnown | None = None,
) -> Ratings:
    """The users and items of a table, row for row. The values are zero."""
    return _read(data, columns, sep, ROLES[:2], is_known)[0]


def _read(
    data: Any,
    columns: Sequence[str],
    sep: str | None,
    roles: Sequence[str],
    is_known: IsKnown | None = None,
) -> tuple[Ratings, list[str]]:
    path = _file(Path(data)) if isinstance(data, str | os.PathLike) else None
    name = str(path or "the DataFrame")
    columns = (
        columns.split(",") if isinstance(columns, str) else [str(column) for column in columns]
    )
    if path and path.suffix.lower() not in (".parquet", ".pq"):
        filled_lines = _count_filled_lines(path)
        form = find_format(path, sep, columns, roles, is_known)
        rows = filled_lines - _count_filled_lines(path, before=form.start)
        found, taken = read_plain_text(form, rows) or read_rows(form), form.describe()
    else:
        if sep is not None:
            log.warning("--sep is not used, because %s is not a text file", name)
        found, taken = read_typed(path or data, name, columns, roles)
    if not len(found.values):
        raise DataError(f"{name} holds no rows")
    (user_ids, users), (item_ids, items) = _merged(name, *found.users), _merged(name, *found.items)
    return Ratings(user_ids, item_ids, users, items, found.values), taken


def read_rows(form: TableFormat) -> Columns:
    """Read a text file row by row. A faulty row is an error that gives its line."""
    path, (user, item, *rating) = form.table.path, form.chosen
    user_codes: dict[str, int] = {}
    item_codes: dict[str, int] = {}
    users, items, values = array("i"), array("i"), array("f")
    least, doubtful, decimal_commas, headers = max(form.chosen) + 1, None, False, []
    for row in form.table.rows(form.start):
        cells = row.cells
        if len(cells) < least or "".join(cells[form.count :]).strip():
            cause = f"{len(cells)} columns where the table has {form.count}: {row.text[:80]!r}"
            raise DataError(f"{path}, line {row.line}: {cause}")
        ids = cells[user].strip(), cells[item].strip()
        if form.header and ids == (form.header[user], form.header[item]):
            headers.append(row)  # where two files were joined
            continue
        if not all(ids):
            raise DataError(f"{path}, line {row.line}: the user or the item is empty")
        text = cells[rating[0]].strip() if rating else "0"
        if not math.fabs(value := number(text)) < MAX_RATING:
            cause = f"the rating {text[:80]!r} is not a number below {MAX_RATING:,} in size"
            raise DataError(f"{path}, line {row.line}: {cause}")
        if "," in text:
            either = _THOUSANDS.fullmatch(text)
            doubtful = doubtful or (either and f"line {row.line}: the rating {text}")
            decimal_commas |= not either
        users.append(user_codes.setdefault(ids[0], len(user_codes)))
        items.append(item_codes.setdefault(ids[1], len(item_codes)))
        values.append(value)
    if doubtful and not decimal_commas:
        raise DataError(
            f"{path}, {doubtful} could hold a decimal comma or a thousands mark: "
            "save the ratings with a decimal point and no marks"
        )
    form.table.report_unused(headers, "a header")
    sides = (list(user_codes), np.asarray(users)), (list(item_codes), np.asarray(items))
    return Columns(*sides, np.asarray(values))


def _count_filled_lines(path: Path, before: int | None = None) -> int:
    """The lines that are not empty. This pass also refuses a file that is past a limit."""
    count, limit = 0, RowLimit(str(path))
    for first, block in read_blocks(path):
        lines = block.count("\n")
        limit.check(first + lines - 1)
        if before and first + lines >= before:
            return count + sum(map(bool, block.split("\n")[: before - first]))
        has_empty = block[0] == "\n" or "\n\n" in block
        count += sum(map(bool, block.split("\n"))) if has_empty else lines
    return count


def _file(path: Path) -> Path:
    if path.is_dir():
        found = [path / name for name in _USUAL_FILES if (path / name).is_file()]
        if len(found) != 1:
            raise DataError(f"{path} is a folder: give the file of ratings in it")
        return found[0]
    if not path.is_file():
        raise DataError(f"{path}: there is no such file")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise DataError(f"{path}: unpack it, or save it as CSV (UTF-8)")
    return path


def _merged(name: str, spellings: list[str], codes: np.ndarray) -> tuple[Ids, np.ndarray]:
    """Sorted ids without the spaces around them, and each row's number among those."""
    ids = Ids(sorted(set(map(id_text, spellings))))
    if rounded := next(
        (one for one in ids.names if re.fullmatch(r"\d([.,]\d+)?E\+\d\d", one)), None
    ):
        raise DataError(
            f"{name}: a spreadsheet has rounded the id {rounded}; export the ids as text"
        )
    return ids, ids.rows(spellings)[codes]
