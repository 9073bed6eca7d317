"""Rows of image name and label from delimited text.

OCR tools write a label as it is, commas and quotes included. Spreadsheets quote it. A CSV reader
alone would spoil the first kind, so the whole file is looked at to tell which it is.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ocrzoo.errors import DataError
from ocrzoo.text.images import is_image_name
from ocrzoo.textfile import split_lines

_SEPARATORS = "\t,;| "
_LABEL_HEADS = {"words", "word", "label", "labels", "text", "transcription", "gt", "groundtruth"}


class Row(NamedTuple):
    place: str
    name: str  # the whole line, if it cannot be understood
    label: str | None  # None: missing


class _Columns(NamedTuple):
    total: int
    name: int
    label: int


def table_rows(path: Path, text: str) -> Iterator[Row]:
    lines = {
        number: line
        for number, line in enumerate(split_lines(text), 1)
        if line.strip(_SEPARATORS + '"\x1a') and not re.match(r"#\s", line)
    }
    opening = list(lines.values())[:200]
    separator = max(
        _SEPARATORS, key=lambda sep: sum(_name_column(line, sep) >= 0 for line in opening)
    )
    first = next((n for n, line in lines.items() if _name_column(line, separator) >= 0), None)
    if first is None:
        raise DataError(f"{path}: no line has an image's name (such as a.png) and then its label")
    above = [_cells(line, separator) for number, line in lines.items() if number < first]
    body = {number: line for number, line in lines.items() if number >= first}
    _join_broken_cells(body, separator)
    for number, line in lines.items():
        if number < first and is_image_name(line.strip()):
            yield Row(f"{path}, line {number}", line, None)
    if separator == " ":
        body = {number: " ".join(line.split(None, 1)) for number, line in body.items()}
    columns = _find_columns(path, above[-1] if above else [], list(body.values()), separator)
    quoted = _is_quoted(list(body.values()), separator, columns)
    for number, line in body.items():
        # In an unquoted list, a label in the last column runs to the end of the line.
        open_ended = columns.label == columns.total - 1 and separator != "\t"
        most = columns.total - 1 if open_ended else -1
        cells = _cells(line, separator) if quoted else line.split(separator, most)
        if above and [cell.strip() for cell in cells] == [cell.strip() for cell in above[-1]]:
            continue  # the header again, where two lists were joined
        place = f"{path}, line {number}"
        if (
            len(cells) <= max(columns.name, columns.label)
            or "".join(cells[columns.total :]).strip()
        ):
            yield Row(place, line, None)
        else:
            yield Row(place, cells[columns.name].strip().strip('"'), cells[columns.label])


def _join_broken_cells(lines: dict[int, str], separator: str) -> None:
    """Rejoin a quoted cell that holds line breaks, so that its first part is not taken for all."""
    opened = None
    for number, line in list(lines.items()):
        if opened is not None and _name_column(line, separator) < 0:
            lines[opened] += "\n" + lines.pop(number)
        else:
            opened = number
        if not (f'{separator}"' in lines[opened] and lines[opened].count('"') % 2):
            opened = None


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))
    except csv.Error:
        return [line]


def _name_column(line: str, separator: str) -> int:
    cells = _cells(line, separator)
    names = [i for i, cell in enumerate(cells) if is_image_name(cell.strip())]
    return names[0] if names and len(cells) > 1 else -1


def _find_columns(path: Path, header: list[str], lines: list[str], separator: str) -> _Columns:
    name = _name_column(lines[0], separator)
    heads = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    named = [i for i, head in enumerate(heads) if head in _LABEL_HEADS and i != name]
    if len(named) == 1 and len(heads) > name:
        return _Columns(len(heads), name, named[0])
    if separator == " ":
        return _Columns(name + 2, name, name + 1)
    rows = [_cells(line, separator) for line in lines]
    count = min(len(row) for row in rows if len(row) > 1)
    filled = [
        i
        for i in range(count)
        if i != name and any("".join(row[i : i + 1]).strip() for row in rows)
    ]
    if len(filled) > 1:
        raise DataError(
            f"{path} has {len(filled)} columns that could be the label: "
            "add a header that names one of them 'label'"
        )
    return _Columns(
        max(count, name + 2) if not filled else count, name, filled[0] if filled else name + 1
    )


def _is_quoted(lines: list[str], separator: str, columns: _Columns) -> bool:
    """Whether quotes in the file are CSV's, and not part of the labels."""
    if separator == " ":
        return False
    sep = re.escape(separator)
    cell = rf'(?: *"(?:[^"]|"")*" *|[^"{sep}]*)'
    well_formed = re.compile(rf"{cell}(?:{sep}{cell}){{0,{columns.total - 1}}}{sep}*")
    with_quotes = [line for line in lines if '"' in line]
    if not with_quotes:
        return False
    sound = [line for line in with_quotes if well_formed.fullmatch(line)]
    if separator != "\t":
        bare_separator = any(not well_formed.fullmatch(line) for line in lines if '"' not in line)
        return len(sound) == len(with_quotes) and not (bare_separator and not _needs_quotes(sound))
    # Tab-separated lists are seldom quoted, so a label like "Stop" keeps its quotes.
    bare_comma = any("," in line for line in lines if '"' not in line)
    evidence = len(sound) == len(lines) or (_needs_quotes(sound) and not bare_comma)
    return len(sound) == len(with_quotes) and (evidence or any('""' in line for line in sound))


def _needs_quotes(lines: list[str]) -> bool:
    return all(re.search(r'"[^"]*[,;"][^"]*"', line) for line in lines)
