"""Writing top-k recommendations as a table, with a row for each recommended item."""

import csv
import functools
import glob
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import duckdb

from ocrzoo.errors import DataError, SettingsError, first_line
from ocrzoo.formats.formulas import as_plain_cell
from ocrzoo.formats.tables import PARQUET
from ocrzoo.formats.tables.database import database
from ocrzoo.io.names import utf8_name
from ocrzoo.io.results import PathLike, claim
from ocrzoo.ratings.serving.results import Recommendations

log = logging.getLogger(__name__)

_TYPES = {
    "rank": "INTEGER",
    "score": "DOUBLE",
    "rating": "DOUBLE",
    "known": "BOOLEAN",
    "new": "BOOLEAN",
}
_PARQUET_MARK = b"ocrzoo lists"
_MARK = rb"^user,rank,item,score,(\w+,)*known|" + _PARQUET_MARK  # tells our lists from other files


def write_top_k(
    path: Path,
    results: Iterable[Recommendations],
    header: list[str],
    titles: Mapping[str, str] | None,
    inputs: Sequence[PathLike],
) -> int:
    """Gives the number of rows. It replaces only a file that it wrote, and none of `inputs`."""
    is_parquet = path.suffix.lower() in PARQUET
    if not is_parquet and path.suffix.lower() != ".csv":
        raise SettingsError(f"lists are written to a .csv or a .parquet file, not to {path}")
    header, count, changed = [*header, "title"] if titles else header, 0, []
    marks = 1 + ("new" in header)

    @functools.cache
    def cell(text: str) -> str:
        if is_parquet or as_plain_cell(text) == text:
            return text
        changed.append(text)
        return as_plain_cell(text)

    def write_csv(draft: Path) -> None:
        nonlocal count
        with draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(header)
            for user, known, items in results:
                count += len(items)
                for rank, one in enumerate(items, 1):
                    row = [cell(user), rank, cell(one.item), round(one.score, 6)]
                    row += [] if one.rating is None else [round(one.rating, 6)]
                    row += ["true" if mark else "false" for mark in (known, one.new)[:marks]]
                    writer.writerow([*row, cell(titles[one.item])] if titles else row)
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
