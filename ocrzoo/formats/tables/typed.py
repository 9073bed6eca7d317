"""Tables whose columns have types: Parquet files, DataFrames and sparse matrices.

Each cell is given the meaning that it would have in a CSV file of the same table.
"""

from __future__ import annotations

import glob
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import duckdb
import numpy as np

from ocrzoo.errors import DataError, first_line
from ocrzoo.formats.tables.database import EXACT_BELOW, database, read_columns, text_of
from ocrzoo.formats.tables.numbers import as_text
from ocrzoo.formats.tables.table import HEAD_ROWS, Columns, Numbers, Row, Table, Texts, row_limit
from ocrzoo.io.names import utf8_name

_NAME_OF_DATA = re.compile(r"user|item|customer|product|sku|movie|time|date|_at$", re.IGNORECASE)


class DuckTable(Table):
    """A Parquet file, or a DataFrame of another library than pandas."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self.name = str(source) if isinstance(source, Path) else "the DataFrame"
        with self._opened() as (_, rows):
            header = ["" if name.startswith("__index") else name for name in rows.columns]
        super().__init__(self.name, header)

    def rows(self, start: int = 0) -> Iterator[Row]:
        with self._opened() as (db, rows):
            cells = ", ".join(f"trim({text_of(rows, at)})" for at in range(self.width))
            rows.create_view("source")
            result = db.execute(f"SELECT {cells} FROM source OFFSET {start}")
            for number, row in enumerate(iter(result.fetchone, None), start + 1):
                yield Row(number, list(row))

    def read(
        self, texts: Sequence[int], value: int | None = None, time: int | None = None
    ) -> Columns:
        with self._opened() as (db, rows):
            row_limit(self.name)(rows.count("*").fetchall()[0][0])
            return read_columns(db, rows, self, texts, value, time)

    @contextmanager
    def _opened(self) -> Iterator[tuple[duckdb.DuckDBPyConnection, duckdb.DuckDBPyRelation]]:
        source = self._source
        # DuckDB would take a Polars frame through pyarrow. Arrow's C interface needs no library.
        if hasattr(source, "__arrow_c_stream__"):
            if hasattr(source, "collect_schema"):  # DuckDB refuses Polars' type of an empty column
                types = source.collect_schema().items()
                source = source.cast({name: str for name, kind in types if str(kind) == "Null"})
            source = SimpleNamespace(__arrow_c_stream__=source.__arrow_c_stream__)
        try:
            with database() as db:
                if isinstance(source, Path):
                    with utf8_name(source.absolute()) as path:
                        yield db, db.read_parquet(glob.escape(path), hive_partitioning=False)
                else:
                    yield db, db.register("frame", source).table("frame")
        except duckdb.Error as error:
            raise DataError(f"cannot read {self.name}: {first_line(error)}") from error


class ArrayTable(Table):
    """Arrays of NumPy or pandas. DuckDB would guess the type of objects from a sample."""

    def __init__(self, name: str, columns: Sequence[tuple[str, Any]]) -> None:
        self._columns = [column for _, column in columns]
        self._length = len(self._columns[0]) if columns else 0
        super().__init__(name, [title for title, _ in columns])

    @classmethod
    def of_frame(cls, frame: Any) -> ArrayTable:
        columns = [(str(name), column.array) for name, column in frame.items()]
        index = [(name, level.array) for name, level in _index_columns(frame)]
        # A single index goes last, so that the columns keep their numbers.
        return cls("the DataFrame", index + columns if frame.index.nlevels > 1 else columns + index)

    @classmethod
    def of_matrix(cls, matrix: Any) -> ArrayTable:
        """The entries that are not zero. The ids are their row and column numbers."""
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise DataError("a sparse matrix must have real numbers, for users by items")
        entries = matrix.tocsr(copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        entries = entries.tocoo()
        columns = [("user", entries.row), ("item", entries.col), ("rating", entries.data)]
        return cls("the matrix", columns[:2] if (entries.data == 1).all() else columns)

    def rows(self, start: int = 0) -> Iterator[Row]:
        for first in range(start, self._length, HEAD_ROWS):
            parts = (_texts(column[first : first + HEAD_ROWS]).cells() for column in self._columns)
            for number, cells in enumerate(zip(*parts, strict=True), first + 1):
                yield Row(number, list(cells))

    def read(
        self, texts: Sequence[int], value: int | None = None, time: int | None = None
    ) -> Columns:
        row_limit(self.name)(self._length)
        return Columns(
            [_texts(self._columns[at]) for at in texts],
            None if value is None else _numbers(self._columns[value], np.float32),
            None if time is None else _numbers(self._columns[time], np.float64),
        )


def _texts(cells: Any) -> Texts:
    if isinstance(cells, np.ndarray):
        distinct, codes = np.unique(cells, return_inverse=True)
    else:
        try:
            codes, distinct = cells.factorize()
        except (TypeError, NotImplementedError):  # the cells are lists or the like
            codes, distinct = np.arange(len(cells)), cells
    missing = [""] if (codes < 0).any() else []  # their code is -1
    return Texts([*map(_cell_text, distinct), *missing], codes)


def _numbers(cells: Any, kind: type) -> Numbers:
    if cells.dtype.kind in "biuf":
        plain = cells if isinstance(cells, np.ndarray) else cells.to_numpy(float, na_value=np.nan)
        with np.errstate(over="ignore"):  # what is too large becomes infinite, and so a fault
            return Numbers(plain.astype(kind))
    if cells.dtype.kind == "M" and cells.dtype.type is not date:  # Arrow's days are read as text
        moments = cells.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us"))
        return Numbers(((moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")).astype(kind))
    return Numbers(np.full(len(cells), np.nan, kind), _texts(cells))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        if not np.isfinite(cell):
            return ""
        if math.fabs(cell) >= EXACT_BELOW["FLOAT" if isinstance(cell, np.float32) else "DOUBLE"]:
            return f"{cell:e}"
    return as_text(cell)


def _index_columns(frame: Any) -> Iterator[tuple[str, Any]]:
    """The levels of the index that hold data, as after `set_index`, and not labels of rows."""
    for level, name in enumerate(frame.index.names):
        cells = frame.index.get_level_values(level)
        if name in frame.columns:
            continue
        if cells.dtype.kind == "M":
            yield "time" if name is None else str(name), cells
        elif name is not None:
            is_needed = len(frame.columns) < 2 or _NAME_OF_DATA.search(str(name))
            if is_needed or not cells.is_unique:
                yield str(name), cells
