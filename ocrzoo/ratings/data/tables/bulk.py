"""Reading simple text files with DuckDB, and what all readers of tables share."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import duckdb
import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.io.names import utf8_name
from ocrzoo.limits import MAX_RATING, MAX_RATINGS
from ocrzoo.ratings.data.tables.table_format import TableFormat
from ocrzoo.ratings.data.tables.values import AMBIGUOUS
from ocrzoo.system.machine import available_memory, default_threads

_BYTES_PER_ROW = 70  # at the peak of reading and shuffling


class Texts(NamedTuple):
    """A column as the texts that occur in it, and each row's number among them."""

    spellings: list[str]
    codes: np.ndarray

    def cells(self) -> list[str]:
        return [self.spellings[code] for code in self.codes.tolist()]


class Columns(NamedTuple):
    """The chosen columns of a table."""

    users: Texts
    items: Texts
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
        most = self._free // _BYTES_PER_ROW
        if rows > most:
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
    user, item, rating = cells[form.chosen[0]], cells[form.chosen[1]], form.chosen[2:]
    time = "" if form.time is None else f", {_seconds(cells[form.time])} AS time"
    value = "".join(_value(cells[at], form.cells(at)) for at in rating)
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
            users, items = fetch_texts(db, "user"), fetch_texts(db, "item")
            times = fetch_numbers(db.table("rows"), "rows.time") if time else None
            read = Columns(users, items, fetch_numbers(db.table("rows"), "rating"), times)
    except duckdb.Error:
        return None
    quotes = table.quoted and any('"' in id_ for id_ in users.spellings + items.spellings)
    sound = len(read.values) == rows and not read.faulty().any() and not quotes
    return read if sound else None


@contextmanager
def database() -> Iterator[duckdb.DuckDBPyConnection]:
    """One in memory, which neither fetches or loads extensions nor spills into a folder."""
    config: dict[str, Any] = {
        "threads": default_threads(),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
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


def fetch_texts(db: duckdb.DuckDBPyConnection, column: str) -> Texts:
    """A column of the table `rows`."""
    db.execute(f"CREATE OR REPLACE TYPE texts AS ENUM (SELECT DISTINCT rows.{column} FROM rows)")
    spellings = db.execute("SELECT enum_range(NULL::texts)").fetchall()[0][0]
    query = f"SELECT enum_code(rows.{column}::texts)::INTEGER AS code FROM rows"
    return Texts(spellings, np.asarray(db.execute(query).fetchnumpy()["code"]))


def fetch_numbers(relation: duckdb.DuckDBPyRelation, expression: str) -> np.ndarray:
    """With NaN for NULL."""
    numbers = relation.project(f"coalesce({expression}, 'nan'::FLOAT) AS number")
    return np.asarray(numbers.fetchnumpy()["number"])


def _value(text: str, firsts: list[str]) -> str:
    """An expression for a value, or NULL where `read_rows` must judge a mark between thousands."""
    has_decimal_point = any("." in cell and not AMBIGUOUS.fullmatch(cell) for cell in firsts)
    marks = "," if has_decimal_point else ",."
    # DuckDB would read 1_0 as 10.
    return rf"""CASE WHEN NOT regexp_matches({text}, '_|[{marks}]\d\d\d\s*$')
        THEN TRY_CAST(replace({text}, ',', '.') AS FLOAT) END"""


def _seconds(text: str) -> str:
    """An expression for the commonest forms of a time. For others, `read_times` is needed."""
    return rf"""CASE WHEN regexp_full_match({text}, '[\d.]+') THEN TRY_CAST({text} AS DOUBLE)
        WHEN regexp_full_match({text}, '\d{{4}}-\d\d-\d\d([ T][\d:.]+Z?)?')
        THEN epoch(TRY_CAST({text} AS TIMESTAMP)) END"""
