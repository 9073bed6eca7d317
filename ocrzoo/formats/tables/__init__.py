"""The one reader of tables: ratings, events, items and lists of labels."""

import os
from pathlib import Path
from typing import Any

from ocrzoo.errors import DataError
from ocrzoo.formats.tables.probe import Hints, probe
from ocrzoo.formats.tables.table import Table

PARQUET = (".parquet", ".pq")


def is_table(data: Any) -> bool:
    """Whether it is a path or a DataFrame."""
    return isinstance(data, str | os.PathLike) or hasattr(data, "columns")


def open_table(data: Any, hints: Hints, separator: str | None = None) -> Table:
    """Delimited text, which may be gzipped, Parquet, a DataFrame or a sparse matrix of SciPy."""
    from ocrzoo.formats.tables.typed import ArrayTable, DuckTable  # DuckDB is slow to load

    if hasattr(data, "tocsr"):
        return ArrayTable.of_matrix(data)
    if not is_table(data):
        raise DataError(
            f"a table is a path, a DataFrame or a SciPy sparse matrix, not {type(data).__name__}"
        )
    if hasattr(data, "columns"):
        return ArrayTable.of_frame(data) if hasattr(data, "iloc") else DuckTable(data)
    path = Path(data)
    if not path.is_file():
        raise DataError(f"{path}: there is no such file")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise DataError(f"{path}: unpack it, or save it as CSV (UTF-8)")
    return DuckTable(path) if path.suffix.lower() in PARQUET else probe(path, hints, separator)
