"""Reading ratings with DuckDB: delimited text, gzip, Parquet or a DataFrame."""

from __future__ import annotations

import glob
import logging
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from ocrzoo.errors import DataError, first_line
from ocrzoo.machine import usable_cores
from ocrzoo.ratings.columns import ROLES, choose_columns
from ocrzoo.ratings.layout import Layout, cells, find_layout, number, read_lines
from ocrzoo.ratings.table import Ids, Ratings, id_text

log = logging.getLogger(__name__)

MAX_RATING = 1e9
_USUAL_FILES = ("ratings.csv", "ratings.dat", "u.data")


def read_ratings(source: Any, columns: Sequence[str] = (), sep: str | None = None) -> Ratings:
    """The ratings of a file or DataFrame. Of a pair that is rated twice, the last row counts."""
    ratings, taken = _read(source, columns, sep, ROLES)
    log.info(
        "Read %s ratings from %g to %g, by %s users of %s items (%s)",
        f"{len(ratings):,}",
        ratings.values.min(),
        ratings.values.max(),
        f"{len(ratings.user_ids):,}",
        f"{len(ratings.item_ids):,}",
        ", ".join(f"{role}: {name}" for role, name in zip(ROLES, taken, strict=True)),
    )
    distinct = ratings.without_repeats()
    if len(distinct) < len(ratings):
        repeats = len(ratings) - len(distinct)
        log.warning("%d rows repeat a user and item; the last rating of each pair counts", repeats)
    return distinct


def read_pairs(source: Any, columns: Sequence[str] = (), sep: str | None = None) -> Ratings:
    """The users and items of a table, row for row. The values are zero."""
    return _read(source, columns, sep, ROLES[:2])[0]


def _read(
    source: Any, columns: Sequence[str], sep: str | None, roles: Sequence[str]
) -> tuple[Ratings, list[str]]:
    path = _file(Path(source)) if isinstance(source, str | os.PathLike) else None
    name = str(path or "the DataFrame")
    columns = (
        columns.split(",") if isinstance(columns, str) else [str(column) for column in columns]
    )
    layout = None
    if path and path.suffix.lower() not in (".parquet", ".pq"):
        layout = find_layout(path, sep, columns, roles)
    config: dict[str, Any] = {
        "threads": min(usable_cores(), 8),
        "autoinstall_known_extensions": False,
        "temp_directory": "",
    }
    with duckdb.connect(config=config) as db:
        db.execute("SET enable_progress_bar = false")
        try:
            if path and layout:
                _load_text(db, path, layout)
                taken = layout.describe()
            else:
                taken = _load_typed(db, path or source, name, columns, roles)
            arrays = _index(db)
        except duckdb.Error as error:
            if path and layout:
                _raise_at_line(path, layout)
            raise DataError(f"cannot read {name}: {first_line(error)}") from error
    user_ids, users = _merged(name, *arrays["user"])
    item_ids, items = _merged(name, *arrays["item"])
    ratings = Ratings(user_ids, item_ids, users, items, arrays["rating"])
    if not len(ratings):
        raise DataError(f"{name} holds no rows")
    faulty = ~(np.abs(ratings.values) < MAX_RATING)
    for rows, ids in ((users, user_ids), (items, item_ids)):
        if ids.names[0] == "":
            faulty |= rows == 0
    if faulty.any():
        if path and layout:
            _raise_at_line(path, layout)
        raise DataError(
            f"{name}, row {faulty.argmax() + 1}: an id or the rating is missing or not finite"
        )
    return ratings, taken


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


def _load_text(db: Any, path: Path, layout: Layout) -> None:
    """Fill the table `rows`. Only numbers go into the query; the user's text goes as parameters."""
    spaced = layout.separator == " "
    # One column more than the layout has shows up the rows that are too long.
    names = [f"c{i}" for i in range(1 if spaced else layout.count + 1)]
    table = """read_csv($path, columns = $columns, delim = $separator, skip = $skip,
        quote = $quote, escape = $quote, encoding = $encoding, compression = $compression,
        header = false, auto_detect = false, hive_partitioning = false,
        null_padding = true, strict_mode = false)"""
    if spaced:
        table = rf"(SELECT regexp_split_to_array(trim(c0), '\s+') AS cells FROM {table})"
    cell = [f"cells[{i + 1}]" if spaced else f"c{i}" for i in range(layout.count + 1)]
    user, item, *rating = (cell[i] for i in layout.chosen)
    value = f"TRY_CAST(replace({rating[0]}, ',', '.') AS FLOAT)" if rating else "0::FLOAT"
    # 1 for a comma that could as well mark thousands, 2 for one that cannot.
    comma = (
        rf"CASE WHEN NOT contains({rating[0]}, ',') THEN 0"
        rf" WHEN regexp_matches({rating[0]}, '^\s*-?[1-9]\d?\d?,\d\d\d\s*$') THEN 1 ELSE 2 END"
        if rating
        else "0"
    )
    db.execute(
        f"""CREATE TABLE rows AS SELECT coalesce({user}, '') AS user, coalesce({item}, '') AS item,
            CASE WHEN trim({cell[-1]}) <> '' THEN NULL ELSE {value} END AS rating,
            ({comma})::TINYINT AS comma
        FROM {table} WHERE {cell[0]} > '!' OR trim(concat({", ".join(cell)})) <> ''""",
        {
            "path": glob.escape(str(path.absolute())),
            "columns": dict.fromkeys(names, "VARCHAR"),
            "separator": "\x1f" if spaced else layout.separator,
            "skip": layout.skip,
            "quote": "" if spaced else '"',
            "encoding": layout.encoding.removesuffix("le"),
            "compression": "gzip" if path.suffix.lower() == ".gz" else "none",
        },
    )
    if db.execute("SELECT max(comma) FROM rows").fetchone()[0] == 1:
        raise DataError(
            f"{path}: a rating like 1,234 could hold a decimal comma or a thousands mark: "
            "save the ratings with a decimal point and no marks"
        )


def _load_typed(
    db: Any, source: Any, name: str, columns: Sequence[str], roles: Sequence[str]
) -> list[str]:
    if isinstance(source, Path):
        table = db.read_parquet(glob.escape(str(source.absolute())))
    elif hasattr(source, "columns"):
        db.register("frame", source)
        table = db.table("frame")
    else:
        raise DataError(f"ratings come as a path or a DataFrame, not as {type(source).__name__}")
    header = ["" if column.startswith("__index") else column for column in table.columns]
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


def _index(db: Any) -> dict[str, Any]:
    """The ratings, and for users and items their spellings and each row's number among them."""
    arrays = {}
    for side in ("user", "item"):
        db.execute(f"CREATE TYPE {side}s AS ENUM (SELECT DISTINCT rows.{side} FROM rows)")
        spellings = db.execute(f"SELECT enum_range(NULL::{side}s)").fetchone()[0]
        query = f"SELECT enum_code(rows.{side}::{side}s)::INTEGER AS code FROM rows"
        arrays[side] = (spellings, db.execute(query).fetchnumpy()["code"])
    query = "SELECT coalesce(rating, 'nan'::FLOAT) AS rating FROM rows"
    return {**arrays, **db.execute(query).fetchnumpy()}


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


def _raise_at_line(path: Path, layout: Layout) -> None:
    """Read again, slowly, to name the first faulty line: DuckDB's rows do not know theirs."""
    for line_number, line in enumerate(read_lines(path)[0], 1):
        row = cells(line, layout.separator)
        if line_number <= layout.skip or not any(row):
            continue
        if "\N{REPLACEMENT CHARACTER}" in line:
            cause = "not UTF-8 text; save the file as UTF-8"
        elif len(row) <= max(layout.chosen) or any(row[layout.count :]):
            cause = f"{len(row)} columns where the table has {layout.count}: {line[:80]!r}"
        elif not all(row[i] for i in layout.chosen[:2]):
            cause = "the user or the item is empty"
        elif bad := [
            row[i] for i in layout.chosen[2:] if not math.fabs(number(row[i])) < MAX_RATING
        ]:
            cause = f"the rating {bad[0]!r} is not a number below {MAX_RATING:g} in size"
        else:
            continue
        raise DataError(f"{path}, line {line_number}: {cause}")
