"""Which cells of a delimited list hold each image's name and its label."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ocrzoo.errors import DataError
from ocrzoo.io.delimited import Row, Table
from ocrzoo.text.preprocess.images import is_image_name

LABEL_HEADS = {"words", "word", "label", "labels", "text", "transcription", "gt", "groundtruth"}


class Entry(NamedTuple):
    """One row of a list."""

    place: str  # its file and line, for messages
    name: str  # the whole line, if it cannot be understood
    label: str | None  # None: missing


class _Columns(NamedTuple):
    total: int
    name: int
    label: int


def table_entries(path: Path) -> Iterator[Entry]:
    """An entry for every row, but for titles, headers and comments, which are logged."""
    table = Table.open(path, lambda cells: len(cells) > 1 and _name_column(cells) >= 0)
    head = table.head()
    body = [row for row in head if table.is_data(row.cells) and not _is_comment(row, table)]
    if not body:
        raise DataError(f"{path}: no line has an image's name (such as a.png) and then its label")
    first, name = body[0], _name_column(body[0].cells)
    above = [row for row in head if row.line < first.line]
    faulty = [row for row in above if _is_like_data(row, name) and not _is_comment(row, table)]
    titles = [row for row in above if row not in faulty]
    yield from (Entry(f"{path}, line {row.line}", row.text, None) for row in faulty)
    header = titles[-1].cells if titles else []
    columns = _find_columns(table, header, body, name)
    # In an unquoted list, a label in the last column runs to the end of the line.
    open_ended = columns.label == columns.total - 1 and table.separator != "\t"
    table = table.judge_quotes(first.line, columns.total if open_ended else None)
    for row in table.rows(first.line):
        cells, place = row.cells, f"{path}, line {row.line}"
        if open_ended and not (table.quoted and '"' in row.text):
            separator = None if table.separator == " " else table.separator
            cells = row.text.split(separator, columns.total - 1)
        # The header comes again where two lists were joined.
        if _is_comment(row, table) or _stripped(row.cells) == _stripped(header):
            titles.append(row)
        elif len(cells) <= max(name, columns.label) or any(_stripped(cells[columns.total :])):
            yield Entry(place, row.text, None)
        else:
            yield Entry(place, cells[name].strip().strip('"'), cells[columns.label])
    table.report_unused(titles, "a title, a header or a comment")


def _stripped(cells: list[str]) -> list[str]:
    return [cell.strip().strip('"') for cell in cells]


def _name_column(cells: list[str]) -> int:
    return next((i for i, cell in enumerate(cells) if is_image_name(cell.strip())), -1)


def _is_comment(row: Row, table: Table) -> bool:
    """A label or a file's name may begin with "# " too."""
    if not re.match(r"#\s", row.text):
        return False
    if table.separator == " " or not table.is_data(row.cells):
        return True
    return (
        _name_column(row.cells) == 0
        and not table.path.with_name(row.cells[0].strip().replace("/", "_")).is_file()
    )


def _is_like_data(row: Row, name: int) -> bool:
    """Whether a row above the first good one is a faulty sample, and not a title or a header."""
    cell = row.cells[name].strip() if name < len(row.cells) else ""
    filled = sum(map(bool, _stripped(row.cells)))
    if any(_plain(other) in LABEL_HEADS for other in row.cells[1:]) and not re.search(r"\d", cell):
        return is_image_name(cell)
    like_a_file = re.search(r"\.[A-Za-z]\w{1,4}$", cell) or re.fullmatch(r"\S*[\d/\\]\S*", cell)
    pandas_header = _stripped(row.cells)[-2:] == [str(filled - 2), str(filled - 1)]
    return is_image_name(cell) or bool(like_a_file and filled > 1 and not pandas_header)


def _plain(head: str) -> str:
    return re.sub(r"[\W_]", "", head.lower())


def _find_columns(table: Table, header: list[str], body: list[Row], name: int) -> _Columns:
    named = [i for i, head in enumerate(header) if _plain(head) in LABEL_HEADS and i != name]
    if len(named) == 1 and len(header) > name:
        return _Columns(len(header), name, named[0])
    if table.separator == " ":
        return _Columns(name + 2, name, name + 1)
    count = min(len(row.cells) for row in body)
    filled = [i for i in range(count) if i != name and any(row.cells[i].strip() for row in body)]
    if len(filled) > 1:
        raise DataError(
            f"{table.path} has {len(filled)} columns that could be the label: "
            "add a header that names one of them 'label'"
        )
    label = filled[0] if filled else name + 1
    return _Columns(max(count, label + 1), name, label)
