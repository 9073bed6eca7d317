"""Writing top-k recommendations as a table, with a row for each recommended item."""

import csv
import glob
import itertools
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import duckdb

from ocrzoo.errors import DataError, SettingsError, first_line
from ocrzoo.formats.tables import PARQUET
from ocrzoo.formats.tables.database import database
from ocrzoo.io.names import utf8_name
from ocrzoo.io.results import PathLike, claim
from ocrzoo.ratings.data.arrays import UNKNOWN
from ocrzoo.ratings.serving.factorization import Factorization, Selection
from ocrzoo.ratings.serving.results import list_columns

log = logging.getLogger(__name__)

_TYPES = {"rank": "INTEGER", "score": "DOUBLE", "rating": "DOUBLE", "known": "BOOLEAN"}
_PARQUET_MARK = b"ocrzoo lists"
_MARK = rb"^user,rank,item,score,(\w+,)*known|" + _PARQUET_MARK  # tells our lists from other files
_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]\d+([.,]\d+)?", re.ASCII)

Row = tuple[object, ...]


def write_top_k(
    path: Path,
    model: Factorization,
    selection: Selection,
    users: Sequence[str],
    titles: Sequence[str] | None,
    inputs: Sequence[PathLike],
) -> int:
    """Gives the number of rows. It replaces only a file that it wrote, and none of `inputs`."""
    is_parquet = path.suffix.lower() in PARQUET
    if not is_parquet and path.suffix.lower() != ".csv":
        raise SettingsError(f"lists are written to a .csv or a .parquet file, not to {path}")
    header, count = list_columns(model.is_rated), 0
    header += ["title"] * (titles is not None)

    texts = itertools.chain(users, model.items.names, titles or ())
    formulas = set() if is_parquet else set(filter(_is_like_a_formula, texts))
    changed: set[str] = set()

    def write_csv(draft: Path) -> None:
        nonlocal count
        with draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(header)
            for rows in _rows(model, selection, users, titles):
                writer.writerows(_as_text(rows, formulas, changed) if formulas else rows)
                count += len(rows)
        if not count and path.exists() and path.stat().st_size:
            raise DataError(f"there is no item to list for any user, so {path} was left as it is")

    def write_parquet(draft: Path) -> None:
        text = claimed.scratch(path) / "top_k.csv"
        write_csv(text)
        _convert(text, header, draft)

    with claim([path], inputs, mark=_MARK) as claimed:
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
    changed.update(str(cell) for row in rows for cell in row if cell in formulas)
    return [tuple(f"'{cell}" if cell in formulas else cell for cell in row) for row in rows]


def _rows(
    model: Factorization, selection: Selection, users: Sequence[str], titles: Sequence[str] | None
) -> Iterator[list[Row]]:
    """The rows of one user after the other."""
    items, user_rows = model.items.names, model.users.rows(users)
    waiting = zip(users, user_rows, strict=True)
    endings = [()] * len(items) if titles is None else [(title,) for title in titles]
    for best, *all_figures in model.top_k_in_parts(user_rows, selection):
        rounded = (array.astype(float).round(6) for array in all_figures)
        for arrays in zip(best, *rounded, strict=True):
            user, row = next(waiting)
            known = "false" if row == UNKNOWN else "true"
            ranked = zip(*(array.tolist() for array in arrays), strict=True)
            yield [
                (user, rank, items[item], *figures, known, *endings[item])
                for rank, (item, *figures) in enumerate(ranked, 1)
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
