"""Whole columns from DuckDB. Only numbers go into a query, and never a user's text."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from ocrzoo.errors import DataError, first_line
from ocrzoo.formats.tables.dialect import BLANK, Dialect
from ocrzoo.formats.tables.table import Columns, Numbers, Table, Texts
from ocrzoo.io.names import utf8_name
from ocrzoo.system.machine import default_threads

EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}  # from there on, these types round whole numbers
_TEXT_TYPES = ("VARCHAR", "ENUM", "BLOB")
_SPARE_COLUMNS = 4  # in which a row that is too wide shows


@contextmanager
def database() -> Iterator[DuckDBPyConnection]:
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


def read_csv(
    path: Path,
    dialect: Dialect,
    table: Table,
    texts: Sequence[int],
    value: int | None,
    time: int | None,
) -> Columns:
    """`Table.read` for a UTF-8 file that has neither a title nor a header."""
    cells, quote = [f"c{at}" for at in range(table.width + _SPARE_COLUMNS)], '"' * dialect.quoted
    try:
        with database() as db, utf8_name(path) as name:
            rows = db.read_csv(
                glob.escape(name),
                columns=dict.fromkeys(cells, "VARCHAR"),
                delimiter=dialect.separator,
                quotechar=quote,
                escapechar=quote,
                header=False,
                auto_detect=False,
                hive_partitioning=False,
                null_padding=True,
                parallel=not dialect.quoted,  # as a quoted cell may span lines
                strict_mode=dialect.quoted,  # or a stray quote would swallow rows
            )
            is_filled = f"trim(concat({', '.join(cells)}), '{BLANK}') > ''"
            rows = rows.filter(f"CASE WHEN c{texts[0]} >= '!' THEN true ELSE {is_filled} END")
            too_wide = f"trim(coalesce({', '.join(cells[table.width :])}, '')) > ''"
            return read_columns(db, rows, table, texts, value, time, too_wide)
    except duckdb.Error as error:
        line = re.search("Original Line: (.*)", str(error))
        cause = line and f"the row {line[1][:80]!r} has a stray quote, or too many columns"
        raise DataError(f"{table.name}: {cause or first_line(error)}") from error


def read_columns(
    db: DuckDBPyConnection,
    rows: DuckDBPyRelation,
    table: Table,
    texts: Sequence[int],
    value: int | None,
    time: int | None,
    too_wide: str = "false",
) -> Columns:
    """`Table.read` for a relation. DuckDB converts only plain numbers and times."""
    selected = [f"{text_of(rows, at)} AS text{n}" for n, at in enumerate(texts)]
    for name, at in (("value", value), ("time", time)):
        if at is not None:
            plain = _value(rows, at) if name == "value" else _time(rows, at, table)
            rest = text_of(rows, at) if _is_text(rows, at) else "''"
            selected += [f"{plain} AS plain_{name}"]
            selected += [f"CASE WHEN plain_{name} IS NULL THEN {rest} ELSE '' END AS rest_{name}"]
    rows.project(", ".join([*selected, f"{too_wide} AS too_wide"])).create("rows")

    def fetch(expression: str) -> np.ndarray:
        return np.asarray(db.execute(f"SELECT {expression} AS x FROM rows").fetchnumpy()["x"])

    def fetch_texts(column: str) -> Texts:
        db.execute(f"CREATE OR REPLACE TYPE texts AS ENUM (SELECT DISTINCT {column} FROM rows)")
        spellings = db.execute("SELECT enum_range(NULL::texts)").fetchall()[0][0]
        return Texts(spellings, fetch(f"enum_code({column}::texts)::INTEGER"))

    def fetch_numbers(name: str) -> Numbers:
        has_rest = fetch(f"count(*) FILTER (rest_{name} > '')")[0]
        plain = fetch(f"coalesce(plain_{name}, 'nan'::FLOAT)")
        return Numbers(plain, fetch_texts(f"rest_{name}") if has_rest else None)

    return Columns(
        [fetch_texts(f"text{n}") for n in range(len(texts))],
        None if value is None else fetch_numbers("value"),
        None if time is None else fetch_numbers("time"),
        fetch("too_wide"),
    )


def text_of(rows: DuckDBPyRelation, at: int) -> str:
    """An expression for a cell as a CSV file of the same table would have it."""
    column, kind = f"#{at + 1}", str(rows.types[at])
    text = f"{column}::VARCHAR"
    if kind in EXACT_BELOW:
        text = f"""CASE WHEN NOT isfinite({column}) THEN ''
            WHEN abs({column}) >= {EXACT_BELOW[kind]} THEN printf('%e', {column})
            WHEN {column} = floor({column}) THEN {column}::BIGINT::VARCHAR ELSE {text} END"""
    elif kind.startswith("DECIMAL"):
        text = rf"regexp_replace({text}, '\.0+$', '')"
    return f"coalesce({text}, '')"


def _is_text(rows: DuckDBPyRelation, at: int) -> bool:
    return str(rows.types[at]).startswith(_TEXT_TYPES)


def _value(rows: DuckDBPyRelation, at: int) -> str:
    """NULL where a mark could stand between thousands, and for 1_0, which DuckDB takes for 10."""
    if not _is_text(rows, at):
        return f"TRY_CAST(#{at + 1} AS FLOAT)"
    text = f"#{at + 1}::VARCHAR"
    return rf"""CASE WHEN NOT regexp_matches({text}, '_|(\.\d\d\d|,\d\d?\d?)\s*$')
        THEN TRY_CAST(replace({text}, ',', '.') AS FLOAT) END"""


def _time(rows: DuckDBPyRelation, at: int, table: Table) -> str:
    cell = f"#{at + 1}::VARCHAR" if _is_text(rows, at) else f"#{at + 1}"
    if str(rows.types[at]).startswith(("TIMESTAMP", "DATE")):
        return f"epoch({cell})"
    if table.holds_numbers(at) or not _is_text(rows, at):
        return f"TRY_CAST({cell} AS DOUBLE)"
    return rf"""CASE WHEN regexp_full_match({cell}, '\d{{4}}-\d\d-\d\d([ T][\d:.]+Z?)?')
        THEN epoch(TRY_CAST({cell} AS TIMESTAMP)) END"""
