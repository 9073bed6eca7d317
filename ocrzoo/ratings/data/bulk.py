"""Reading with DuckDB: Parquet, DataFrames, and simple text files."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from ocrzoo.delimited import HEAD_ROWS
from ocrzoo.errors import DataError, first_line
from ocrzoo.limits import MAX_RATING, MAX_RATINGS
from ocrzoo.machine import available_memory, default_threads
from ocrzoo.ratings.data.columns import choose_columns, refuse_matrix, role_of
from ocrzoo.ratings.data.table_format import TableFormat
from ocrzoo.store.folder import utf8_name

_BYTES_PER_ROW = 70  # at the peak of reading and shuffling


class Columns(NamedTuple):
    """For users and for items, the ids as they are spelt and each row's number among them."""

    users: tuple[list[str], np.ndarray]
    items: tuple[list[str], np.ndarray]
    values: np.ndarray

    def first_fault(self) -> int | None:
        """The first row with an empty id, or with a rating that is missing or too large."""
        faulty = ~(np.abs(self.values) < MAX_RATING)
        for spellings, codes in (self.users, self.items):
            faulty |= np.array([not spelling.strip() for spelling in spellings], bool)[codes]
        return int(faulty.argmax()) if faulty.any() else None


class RowLimit:
    """How many rows can be read: the fixed limit, or fewer if the free memory holds fewer."""

    def __init__(self, name: str) -> None:
        self._name, self._free = name, available_memory()

    def check(self, rows: int) -> None:
        if rows > MAX_RATINGS:
            raise DataError(f"{self._name} has more than the limit of {MAX_RATINGS:,} rows")
        if rows > (most := self._free // _BYTES_PER_ROW):
            raise DataError(
                f"{self._name} has more than {most:,} rows, which is the limit with "
                f"{self._free / 1e9:.1f} GB of memory free"
            )


def read_plain_text(form: TableFormat, rows: int) -> Columns | None:
    """Read the rows that `Table.rows` would give, but faster. None if they might differ.

    `rows` is the number of lines from the first row on that are not empty. DuckDB skips, joins and
    unquotes by rules of its own, so its result is taken only if each such line made one valid row.
    """
    table, spaced = form.table, form.table.separator == " "
    reader = """read_csv($path, columns = $columns, delim = $separator, skip = $skip,
        quote = $quote, escape = $quote, compression = $compression,
        header = false, auto_detect = false, hive_partitioning = false, strict_mode = true)"""
    if spaced:
        reader = rf"""(SELECT regexp_split_to_array(trim(c0), '\s+') AS cells FROM {reader}
            WHERE len(cells) = {form.count})"""
    user, item, *rating = (f"cells[{i + 1}]" if spaced else f"c{i}" for i in form.chosen)
    # A comma before three digits may mark thousands, and DuckDB reads 1_0 as 10.
    value = "".join(
        rf"CASE WHEN NOT contains({cell}, '_') AND NOT (contains({cell}, ',') AND "
        rf"regexp_matches({cell}, ',\d\d\d\s*$')) "
        f"THEN TRY_CAST(replace({cell}, ',', '.') AS FLOAT) END"
        for cell in rating
    )
    try:
        with _database() as db, utf8_name(table.path.absolute()) as path:
            # Only numbers go into the query; the user's text goes as parameters.
            db.execute(
                f"""CREATE TABLE rows AS SELECT coalesce({user}, '') AS user,
                coalesce({item}, '') AS item, {value or "0::FLOAT"} AS rating FROM {reader}""",
                {
                    "path": glob.escape(path),
                    "columns": {f"c{i}": "VARCHAR" for i in range(1 if spaced else form.count)},
                    "separator": "\x1f" if spaced else table.separator,
                    "skip": form.start - 1,
                    "quote": '"' if table.quoted else "",
                    "compression": "gzip" if table.path.suffix.lower() == ".gz" else "none",
                },
            )
            found = _columns(db)
    except duckdb.Error:
        return None
    quotes = table.quoted and any('"' in id_ for id_ in found.users[0] + found.items[0])
    sound = len(found.values) == rows and found.first_fault() is None and not quotes
    return found if sound else None


def read_typed(
    data: Any, name: str, columns: Sequence[str], roles: Sequence[str]
) -> tuple[Columns, list[str]]:
    """A Parquet file or a DataFrame, and the names of the columns that were taken."""
    try:
        with _database() as db:
            if isinstance(data, Path):
                with utf8_name(data.absolute()) as path:
                    taken = _copy_rows(db.read_parquet(glob.escape(path)), name, columns, roles)
            elif hasattr(data, "columns"):
                db.register("frame", data)
                taken = _copy_rows(db.table("frame"), name, columns, roles)
            else:
                kind = type(data).__name__
                raise DataError(f"ratings come as a path or a DataFrame, not as {kind}")
            found = _columns(db)
    except duckdb.Error as error:
        raise DataError(f"cannot read {name}: {first_line(error)}") from error
    if (row := found.first_fault()) is not None:
        raise DataError(f"{name}, row {row + 1}: an id or the rating is missing or not finite")
    return found, taken


@contextmanager
def _database() -> Iterator[Any]:
    config: dict[str, Any] = {
        "threads": default_threads(),
        "autoinstall_known_extensions": False,
        "temp_directory": "",
    }
    with duckdb.connect(config=config) as db:
        try:
            db.execute("SET enable_progress_bar = false")
            yield db
        except (RuntimeError, duckdb.InterruptException) as error:
            if "interrupted" in str(error).lower():  # DuckDB's form of Ctrl-C
                raise KeyboardInterrupt from error
            raise


def _copy_rows(table: Any, name: str, columns: Sequence[str], roles: Sequence[str]) -> list[str]:
    RowLimit(name).check(table.count("*").fetchall()[0][0])
    header = ["" if column.startswith("__index") else column for column in table.columns]
    if not columns and not {"user", "item"} <= set(map(role_of, header)):
        head = table.limit(HEAD_ROWS).fetchall()
        refuse_matrix(name, [["" if cell is None else str(cell) for cell in row] for row in head])
    chosen = choose_columns(name, header, columns, roles)

    def text(i: int) -> str:
        column = f"#{i + 1}"
        if str(table.types[i]) in ("FLOAT", "DOUBLE"):  # whole numbers that once stood beside a NaN
            whole = f"CASE WHEN {column} = floor({column}) THEN {column}::HUGEINT::VARCHAR END"
            spelt = f"coalesce({whole}, {column}::VARCHAR)"
            return f"CASE WHEN isfinite({column}) THEN {spelt} ELSE '' END"
        return f"coalesce({column}::VARCHAR, '')"

    value = f"TRY_CAST(#{chosen[2] + 1} AS FLOAT)" if len(chosen) > 2 else "0::FLOAT"
    table.project(
        f"{text(chosen[0])} AS user, {text(chosen[1])} AS item, {value} AS rating"
    ).create("rows")
    return [header[i] for i in chosen]


def _columns(db: Any) -> Columns:
    """The content of the table `rows`."""
    sides = []
    for side in ("user", "item"):
        db.execute(f"CREATE TYPE {side}s AS ENUM (SELECT DISTINCT rows.{side} FROM rows)")
        spellings = db.execute(f"SELECT enum_range(NULL::{side}s)").fetchone()[0]
        query = f"SELECT enum_code(rows.{side}::{side}s)::INTEGER AS code FROM rows"
        sides.append((spellings, db.execute(query).fetchnumpy()["code"]))
    query = "SELECT coalesce(rating, 'nan'::FLOAT) AS rating FROM rows"
    return Columns(sides[0], sides[1], db.execute(query).fetchnumpy()["rating"])
