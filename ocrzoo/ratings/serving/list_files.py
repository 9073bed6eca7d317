"""Writing lists as a table, with a row for each listed item."""

import csv
import glob
import itertools
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb

from ocrzoo.errors import DataError, SettingsError, first_line
from ocrzoo.io.names import utf8_name
from ocrzoo.io.results import PathLike, claim
from ocrzoo.ratings.data.arrays import UNKNOWN
from ocrzoo.ratings.data.tables.bulk import database
from ocrzoo.ratings.data.tables.columns import PARQUET
from ocrzoo.ratings.serving.lists import ListMaker

log = logging.getLogger(__name__)

_TYPES = {"rank": "INTEGER", "score": "DOUBLE", "rating": "DOUBLE", "known": "BOOLEAN"}
_CSV_MARK, _PARQUET_MARK = b"user,rank,item,score,", b"ocrzoo lists"
_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]\d+([.,]\d+)?", re.ASCII)

Row = tuple[Any, ...]


def write_lists(
    path: Path,
    maker: ListMaker,
    users: Sequence[str],
    titles: Sequence[str] | None,
    inputs: Sequence[PathLike],
) -> int:
    """Gives the number of rows. It replaces only a file of such lists, and none of `inputs`."""
    is_parquet = path.suffix.lower() in PARQUET
    if not is_parquet and path.suffix.lower() != ".csv":
        raise SettingsError(f"--out takes a .csv or a .parquet file, not {path}")
    is_rated, count = maker.model.spec.feedback == "ratings", 0
    header = ["user", "rank", "item", "score", *["rating"] * is_rated, "known"]
    header += ["title"] * (titles is not None)

    texts = itertools.chain(users, maker.model.items.names, titles or ())
    formulas = set() if is_parquet else set(filter(_is_like_a_formula, texts))
    changed: set[str] = set()

    def write_csv(draft: Path) -> None:
        nonlocal count
        with draft.open("w", encoding="utf-8", newline="") as file:
            (writer := csv.writer(file)).writerow(header)
            for rows in _rows(maker, users, titles):
                writer.writerows(_as_text(rows, formulas, changed) if formulas else rows)
                count += len(rows)
        if not count and path.exists() and path.stat().st_size:
            raise DataError(f"there is no item to list for any user, so {path} was left as it is")

    def write_parquet(draft: Path) -> None:
        write_csv(text := claimed.scratch(path) / "lists.csv")
        _convert(text, header, draft)

    with claim([path], inputs, is_own=_is_own) as claimed:
        claimed.write(path, write_parquet if is_parquet else write_csv)
    if changed:
        log.warning(
            f"{len(changed):,} ids or titles, such as {min(changed)!r}, have an apostrophe before "
            f"them in {path}, so that no spreadsheet takes them for formulas. "
            "A .parquet file holds them as they are"
        )
    return count


def _is_like_a_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _SIGNED_NUMBER.fullmatch(text)


def _as_text(rows: list[Row], formulas: Collection[str], changed: set[str]) -> list[Row]:
    """The rows with an apostrophe before each of the `formulas`, which is added to `changed`."""
    changed.update(cell for row in rows for cell in row if cell in formulas)
    return [tuple(f"'{cell}" if cell in formulas else cell for cell in row) for row in rows]


def _rows(
    maker: ListMaker, users: Sequence[str], titles: Sequence[str] | None
) -> Iterator[list[Row]]:
    """The rows of one user after the other."""
    model, names = maker.model, iter(users)
    items = model.items.names
    endings = [()] * len(items) if titles is None else [(title,) for title in titles]
    for lists in maker.for_users(model.users.rows(users)):
        numbers = [own.astype(float).round(6) for own in lists[2:] if own is not None]
        for at, row in enumerate(lists.users):
            user, known = next(names), "false" if row == UNKNOWN else "true"
            own = zip(lists.items[at].tolist(), *(one[at].tolist() for one in numbers), strict=True)
            yield [
                (user, rank, items[item], *figures, known, *endings[item])
                for rank, (item, *figures) in enumerate(own, 1)
                if item >= 0
            ]


def _convert(text: Path, header: list[str], parquet: Path) -> None:
    """DuckDB converts a file in bounded memory, which it does not promise for rows from Python."""
    columns = {name: _TYPES.get(name, "VARCHAR") for name in header}
    query = f"""COPY (FROM read_csv($source, columns = $columns, header = true, delim = ',',
        quote = '"', escape = '"', auto_detect = false, hive_partitioning = false))
        TO $target (FORMAT parquet, USE_TMP_FILE false,
        KV_METADATA {{content: '{_PARQUET_MARK.decode()}'}})"""
    try:
        with database() as db, utf8_name(text) as source, utf8_name(parquet) as target:
            db.execute(query, {"source": glob.escape(source), "columns": columns, "target": target})
    except duckdb.Error as error:
        raise OSError(first_line(error)) from error


def _is_own(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(100)
        file.seek(max(0, path.stat().st_size - 4096))
        is_own_csv = head.startswith(_CSV_MARK) and b",known" in head
        return is_own_csv or _PARQUET_MARK in file.read()
