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
from ocrzoo.ratings.data.columns import Head, choose_columns, refuse_matrix, roles_of
from ocrzoo.ratings.data.table_format import TableFormat
from ocrzoo.ratings.data.times import read_times
from ocrzoo.store.folder import utf8_name

_BYTES_PER_ROW = 70  # at the peak of reading and shuffling


class Columns(NamedTuple):
    """For users and for items, the ids as they are spelt and each row's number among them."""

    users: tuple[list[str], np.ndarray]
    items: tuple[list[str], np.ndarray]
    values: np.ndarray
    times: np.ndarray | None

    def faulty(self) -> np.ndarray:
        """Which rows have an empty id, no time, or a value that is missing or too large."""
        faulty = ~(np.abs(self.values) < MAX_RATING)
        if self.times is not None:
            faulty |= ~np.isfinite(self.times)
        for spellings, codes in (self.users, self.items):
            faulty |= np.array([not spelling.strip() for spelling in spellings], bool)[codes]
        return np.asarray(faulty)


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
    cells = [f"cells[{i + 1}]" if spaced else f"c{i}" for i in range(form.count)]
    user, item, *rating = (cells[i] for i in form.chosen)
    time = "" if form.time is None else f", {_seconds(cells[form.time])} AS time"
    # A comma before three digits may mark thousands, and DuckDB reads 1_0 as 10.
    value = "".join(
        rf"CASE WHEN NOT contains({cell}, '_') AND NOT (contains({cell}, ',') AND "
        rf"regexp_matches({cell}, ',\d\d\d\s*$')) "
        f"THEN TRY_CAST(replace({cell}, ',', '.') AS FLOAT) END"
        for cell in rating
    )
    try:
        with database() as db, utf8_name(table.path.absolute()) as path:
            # Only numbers go into the query; the user's text goes as parameters.
            db.execute(
                f"""CREATE TABLE rows AS SELECT coalesce({user}, '') AS user,
                coalesce({item}, '') AS item, {value or "0::FLOAT"} AS rating{time}
                FROM {reader}""",
                {
                    "path": glob.escape(path),
                    "columns": {f"c{i}": "VARCHAR" for i in range(1 if spaced else form.count)},
                    "separator": "\x1f" if spaced else table.separator,
                    "skip": form.start - 1,
                    "quote": '"' if table.quoted else "",
                    "compression": "gzip" if table.path.suffix.lower() == ".gz" else "none",
                },
            )
            found = _columns(db, bool(time))
    except duckdb.Error:
        return None
    quotes = table.quoted and any('"' in id_ for id_ in found.users[0] + found.items[0])
    sound = len(found.values) == rows and not found.faulty().any() and not quotes
    return found if sound else None


def typed_head(data: Any, name: str, columns: Sequence[str], roles: Sequence[str]) -> Head:
    """Of a Parquet file or a DataFrame."""
    with typed_table(data, name) as (_, table):
        header = ["" if column.startswith("__index") else column for column in table.columns]
        first = table.limit(HEAD_ROWS).project("coalesce(COLUMNS(*)::VARCHAR, '')").fetchall()
    body = list(map(list, first))
    if not columns and not {"user", "item"} <= set(roles_of(header)):
        refuse_matrix(name, body)
    return Head(name, len(header), header, body, choose_columns(name, header, columns, roles), None)


def read_typed(data: Any, head: Head) -> Columns:
    """All rows of a Parquet file or a DataFrame, also the faulty ones."""
    with typed_table(data, head.name) as (db, table):
        RowLimit(head.name).check(table.count("*").fetchall()[0][0])
        user, item = (as_text(table, column) for column in head.chosen[:2])
        value = "".join(f"TRY_CAST(#{column + 1} AS FLOAT)" for column in head.chosen[2:])
        wanted = f"{user} AS user, {item} AS item, {value or '0::FLOAT'} AS rating"
        if head.time is None:
            table.project(wanted).create("rows")
            return _columns(db, False)
        text, is_stamp = as_text(table, head.time), "TIMESTAMP" in str(table.types[head.time])
        time = f"epoch_ms(#{head.time + 1}) / 1000" if is_stamp else _seconds(text)
        table.project(f"{wanted}, {time} AS time").create("rows")
        if (found := _columns(db, True)).times is None or np.isnan(found.times).any():
            spelt = table.project(f"{text} AS time").fetchnumpy()["time"]
            return found._replace(times=read_times(head.name, spelt))
        return found


@contextmanager
def typed_table(data: Any, name: str) -> Iterator[tuple[Any, Any]]:
    """A database, and a Parquet file or a DataFrame as a relation of it."""
    try:
        with database() as db:
            if isinstance(data, Path):
                with utf8_name(data.absolute()) as path:
                    yield db, db.read_parquet(glob.escape(path))
            elif hasattr(data, "columns"):
                db.register("frame", data)
                yield db, db.table("frame")
            else:
                kind = type(data).__name__
                raise DataError(f"ratings come as a path or a DataFrame, not as {kind}")
    except duckdb.Error as error:
        raise DataError(f"cannot read {name}: {first_line(error)}") from error


@contextmanager
def database() -> Iterator[Any]:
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


def as_text(table: Any, position: int) -> str:
    """An expression that gives a column as a text file would spell it."""
    column = f"#{position + 1}"
    if str(table.types[position]) in ("FLOAT", "DOUBLE"):  # whole numbers that stood beside a NaN
        whole = f"CASE WHEN {column} = floor({column}) THEN {column}::HUGEINT::VARCHAR END"
        spelt = f"coalesce({whole}, {column}::VARCHAR)"
        return f"CASE WHEN isfinite({column}) THEN {spelt} ELSE '' END"
    return f"coalesce({column}::VARCHAR, '')"


def _seconds(text: str) -> str:
    """An expression for the commonest forms of a time. For others, `read_times` is needed."""
    return rf"""CASE WHEN regexp_full_match({text}, '[\d.]+') THEN TRY_CAST({text} AS DOUBLE)
        WHEN regexp_full_match({text}, '\d{{4}}-\d\d-\d\d([ T][\d:.]+Z?)?')
        THEN epoch(TRY_CAST({text} AS TIMESTAMP)) END"""


def _columns(db: Any, timed: bool) -> Columns:
    """The content of the table `rows`."""
    sides = []
    for side in ("user", "item"):
        db.execute(f"CREATE TYPE {side}s AS ENUM (SELECT DISTINCT rows.{side} FROM rows)")
        spellings = db.execute(f"SELECT enum_range(NULL::{side}s)").fetchone()[0]
        query = f"SELECT enum_code(rows.{side}::{side}s)::INTEGER AS code FROM rows"
        sides.append((spellings, db.execute(query).fetchnumpy()["code"]))

    def numbers(column: str) -> Any:
        query = f"SELECT coalesce(rows.{column}, 'nan'::FLOAT) AS number FROM rows"
        return db.execute(query).fetchnumpy()["number"]

    return Columns(sides[0], sides[1], numbers("rating"), numbers("time") if timed else None)
