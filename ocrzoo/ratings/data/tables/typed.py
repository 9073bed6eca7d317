"""Tables whose columns have types: Parquet files, DataFrames and sparse matrices.

Each cell is given the meaning that it would have in a CSV file of the same table.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from glob import escape
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from scipy.sparse import issparse

from ocrzoo.errors import DataError, first_line
from ocrzoo.io.delimited import HEAD_ROWS
from ocrzoo.io.names import utf8_name
from ocrzoo.ratings.data.arrays import id_text, number
from ocrzoo.ratings.data.tables.bulk import (
    Columns,
    RowLimit,
    Texts,
    database,
    fetch_numbers,
    fetch_texts,
)
from ocrzoo.ratings.data.tables.columns import (
    MAYBE_TIMES,
    Head,
    choose_columns,
    plain_name,
    refuse_matrix,
    role_of,
    roles_of,
)
from ocrzoo.ratings.data.tables.times import read_times
from ocrzoo.ratings.data.tables.values import ThousandsCheck, plain_value

_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}  # from there on, these types round whole numbers


class PandasTable:
    """DuckDB would guess the type of a column of objects from a sample, so pandas is asked."""

    def __init__(self, frame: Any) -> None:
        columns = [(str(name), column) for name, column in frame.items()]
        index = _index_columns(frame)
        # A single index goes last, so that the columns keep their numbers.
        named = index + columns if frame.index.nlevels > 1 else columns + index
        self.header, self._columns = [name for name, _ in named], [column for _, column in named]
        self.length = len(frame)

    def texts(self, at: int, limit: int | None = None) -> Texts:
        cells = self._columns[at].array[:limit]
        try:
            codes, distinct = cells.factorize()
        except (TypeError, NotImplementedError):  # the cells are lists or the like
            codes, distinct = np.arange(len(cells)), cells
        missing = [""] if (codes < 0).any() else []  # their code is -1
        return Texts([*map(_cell_text, distinct), *missing], codes)

    def numbers(self, at: int) -> np.ndarray | None:
        column = self._columns[at]
        if column.dtype.kind not in "biuf":
            return None
        return np.asarray(column.to_numpy(float, na_value=np.nan))

    def seconds(self, at: int) -> np.ndarray | None:
        column = self._columns[at]
        if column.dtype.kind != "M" or column.dtype.type is date:  # Arrow's days are read as text
            return None
        moments = column.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us"))
        return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


class DuckTable:
    """A Parquet file, or a DataFrame of another library than pandas."""

    def __init__(self, db: duckdb.DuckDBPyConnection, relation: duckdb.DuckDBPyRelation) -> None:
        self._db, self._relation = db, relation
        self._types = [str(kind) for kind in relation.types]
        self.header = ["" if name.startswith("__index") else name for name in relation.columns]
        self.length = relation.count("*").fetchall()[0][0]

    def texts(self, at: int, limit: int | None = None) -> Texts:
        text = self._as_text(f"#{at + 1}", self._types[at])
        cells = self._relation.limit(limit or self.length).project(f"coalesce({text}, '') AS cell")
        if limit:
            spellings = [cell for (cell,) in cells.fetchall()]
            return Texts(spellings, np.arange(len(spellings)))
        self._db.execute("DROP TABLE IF EXISTS rows")
        cells.create("rows")
        return fetch_texts(self._db, "cell")

    def numbers(self, at: int) -> np.ndarray | None:
        if self._types[at].startswith(("VARCHAR", "ENUM", "BLOB")):
            return None
        return fetch_numbers(self._relation, f"TRY_CAST(#{at + 1} AS DOUBLE)")

    def seconds(self, at: int) -> np.ndarray | None:
        if not self._types[at].startswith(("TIMESTAMP", "DATE")):
            return None
        return fetch_numbers(self._relation, f"epoch(#{at + 1})")

    def _as_text(self, column: str, kind: str) -> str:
        text = f"{column}::VARCHAR"
        if kind in _EXACT_BELOW:
            return f"""CASE WHEN NOT isfinite({column}) THEN ''
                WHEN abs({column}) >= {_EXACT_BELOW[kind]} THEN printf('%e', {column})
                WHEN {column} = floor({column}) THEN {column}::BIGINT::VARCHAR ELSE {text} END"""
        return rf"regexp_replace({text}, '\.0+$', '')" if kind.startswith("DECIMAL") else text


class SparseTable:
    """The entries of a SciPy matrix that are not zero. The ids are its row and column numbers."""

    def __init__(self, matrix: Any) -> None:
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise DataError("a sparse matrix must have real numbers, for users by items")
        entries = matrix.tocsr(copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        entries = entries.tocoo()
        has_values = not (entries.data == 1).all()
        self._columns, self.length = [entries.row, entries.col, entries.data], entries.nnz
        self.header = ["user", "item", "rating"][: 2 + has_values]

    def texts(self, at: int, limit: int | None = None) -> Texts:
        distinct, codes = np.unique(self._columns[at][:limit], return_inverse=True)
        return Texts(list(map(id_text, distinct.tolist())), codes)

    def numbers(self, at: int) -> np.ndarray:
        return np.asarray(self._columns[at], float)

    def seconds(self, at: int) -> None:
        return None


TypedTable = PandasTable | DuckTable | SparseTable


@contextmanager
def typed_table(data: Any, name: str) -> Iterator[TypedTable]:
    if issparse(data):
        yield SparseTable(data)
        return
    if not (isinstance(data, Path) or hasattr(data, "columns")):
        raise DataError(
            "ratings come as a path, a DataFrame or a SciPy sparse matrix, "
            f"not as {type(data).__name__}"
        )
    if hasattr(data, "iloc"):
        yield PandasTable(data)
        return
    try:
        with database() as db:
            if isinstance(data, Path):
                with utf8_name(data.absolute()) as path:
                    yield DuckTable(db, db.read_parquet(escape(path), hive_partitioning=False))
            else:
                yield DuckTable(db, _relation(db, data))
    except duckdb.Error as error:
        raise DataError(f"cannot read {name}: {first_line(error)}") from error


def _relation(db: duckdb.DuckDBPyConnection, frame: Any) -> duckdb.DuckDBPyRelation:
    """DuckDB would take a Polars frame through pyarrow. Arrow's C interface needs no library."""
    if hasattr(frame, "__arrow_c_stream__"):
        frame = _ArrowStream(frame)
    return db.register("frame", frame).table("frame")


class _ArrowStream:
    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self._frame.__arrow_c_stream__(requested_schema)


def text_rows(table: TypedTable, limit: int | None = None) -> Iterator[list[str]]:
    columns = (table.texts(at, limit).cells() for at in range(len(table.header)))
    return map(list, zip(*columns, strict=True))


def typed_head(data: Any, name: str, columns: Sequence[str], roles: Sequence[str]) -> Head:
    with typed_table(data, name) as table:
        header, body = table.header, list(text_rows(table, HEAD_ROWS))
    if not columns and not {"user", "item"} <= set(roles_of(header)):
        refuse_matrix(name, body)
    chosen = choose_columns(name, header, columns, roles)
    return Head(name, len(header), header, body, chosen, None)


def read_typed(data: Any, head: Head) -> Columns:
    """All rows, also the faulty ones."""
    user, item, *value = head.chosen
    with typed_table(data, head.name) as table:
        RowLimit(head.name).check(table.length)
        values = _values(table, value[0], head) if value else np.zeros(table.length)
        with np.errstate(over="ignore"):  # what is too large is reported as a faulty row
            values = values.astype(np.float32)
        times = None if head.time is None else _times(table, head.time, head.name)
        return Columns(table.texts(user), table.texts(item), values, times)


def _values(table: TypedTable, at: int, head: Head) -> np.ndarray:
    numbers = table.numbers(at)
    if numbers is not None:
        return numbers
    spellings, codes = table.texts(at)
    spellings, check = list(map(plain_value, spellings)), ThousandsCheck(head.name)
    for text in spellings:
        check.see(text)
    check.finish()
    return np.array([number(text.strip()) for text in spellings])[codes]


def _times(table: TypedTable, at: int, name: str) -> np.ndarray:
    for read in (table.seconds, table.numbers):
        times = read(at)
        if times is not None:
            return times
    spellings, codes = table.texts(at)
    return read_times(name, spellings)[codes]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        if not np.isfinite(cell):
            return ""
        if math.fabs(cell) >= _EXACT_BELOW["FLOAT" if isinstance(cell, np.float32) else "DOUBLE"]:
            return f"{cell:e}"
    return id_text(cell)


def _index_columns(frame: Any) -> list[tuple[str, Any]]:
    """The levels of the index that hold data, as after `set_index`, and not labels of rows."""
    levels = []
    for level, name in enumerate(frame.index.names):
        cells = frame.index.get_level_values(level)
        if name is None:
            levels += [("time", cells)] if cells.dtype.kind == "M" else []
        elif name not in frame.columns:
            has_role = role_of(str(name)) in ("user", "item") or len(frame.columns) < 2
            is_time = cells.dtype.kind == "M" or MAYBE_TIMES.fullmatch(plain_name(str(name)))
            if has_role or is_time or not cells.is_unique:
                levels.append((str(name), cells))
    return levels
