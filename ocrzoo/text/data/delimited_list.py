"""Which cells of a delimited list hold each image's name and its label."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ocrzoo.errors import DataError
from ocrzoo.formats.tables.probe import Hints, probe
from ocrzoo.formats.tables.table import Row, is_total, plain_name
from ocrzoo.formats.tables.text import TextTable
from ocrzoo.imaging.images import is_image_name

LABEL_HEADS = {"words", "word", "label", "labels", "text", "transcription", "gt", "groundtruth"}


class ListEntry(NamedTuple):
    """One row of a list."""

    place: str  # its file and line, for messages
    name: str  # or what the row holds, if it cannot be understood
    label: str | None  # None: missing


def table_entries(path: Path) -> Iterator[ListEntry]:
    """An entry for every row, but for titles, headers and comments, which are logged."""
    table = probe(path, Hints(_count_names, _has_image, least=1))
    body = [cells for cells in table.head if _has_image(cells)]
    if not body:
        raise DataError(f"{path}: no line has an image's name (such as a.png) and then its label")
    name = next(at for at, cell in enumerate(body[0]) if is_image_name(cell))
    label, width = _find_label(table, body, name)
    # In an unquoted list, a label in the last column runs to the end of the line.
    most = label if label == width - 1 and table.separator != "\t" else -1
    comments = []
    for row in table.rows():
        cells, place = table.dialect.split(row.text, most), f"{path}, line {row.number}"
        if _is_comment(row, table):
            comments.append(row)
        elif is_total(cells) and not _has_image(cells):
            yield ListEntry(place, "a row of totals", None)
        elif len(cells) <= max(name, label) or any(cells[width:]):
            yield ListEntry(place, repr(row.text[:80]), None)
        else:
            yield ListEntry(place, cells[name].strip('"'), cells[label])
    table.report_unused(comments)


def _has_image(cells: list[str]) -> bool:
    return len(cells) > 1 and any(is_image_name(cell.strip('"')) for cell in cells)


def _count_names(cells: list[str]) -> int:
    """A row is a header if it names the label's column, and has nothing like a file's name."""
    is_named = len(cells) > 1 and any(plain_name(cell) in LABEL_HEADS for cell in cells)
    return 2 * (is_named and not any(re.search(r"\.\w+$|^\d", cell) for cell in cells))


def _is_comment(row: Row, table: TextTable) -> bool:
    """A label or a file's name may begin with "# " too."""
    if not re.match(r"#\s", row.text):
        return False
    if table.separator == " " or not _has_image(row.cells):
        return True
    first = row.cells[0]
    return is_image_name(first) and not table.path.with_name(first.replace("/", "_")).is_file()


def _find_label(table: TextTable, body: list[list[str]], name: int) -> tuple[int, int]:
    """The label's column, and the number of columns."""
    header = table.header
    named = [at for at, head in enumerate(header) if plain_name(head) in LABEL_HEADS and at != name]
    if len(named) == 1 and len(header) > name:
        return named[0], len(header)
    if table.separator == " ":
        return name + 1, name + 2
    width = min(map(len, body))
    filled = [at for at in range(width) if at != name and any(cells[at] for cells in body)]
    if len(filled) > 1:
        raise DataError(
            f"{table.path} has {len(filled)} columns that could be the label: "
            "add a header that names one of them 'label'"
        )
    label = filled[0] if filled else name + 1
    return label, max(width, label + 1)
