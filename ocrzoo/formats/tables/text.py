"""A table in a text file, once its layout is known."""

import itertools
import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ocrzoo.formats.tables.dialect import Dialect
from ocrzoo.formats.tables.table import Columns, Row, Table, row_limit
from ocrzoo.io.folders import some_of
from ocrzoo.io.text_files import lines_of, read_blocks

log = logging.getLogger(__name__)

_JUDGED_BLOCKS = 200


class TextTable(Table):
    """`above` holds the title and the header, and the data begin on line `start`."""

    separator: str

    def __init__(
        self,
        path: Path,
        separator: str,
        header: list[str],
        width: int,
        above: list[Row],
        start: int,
        is_row: Callable[[list[str]], bool],
    ) -> None:
        self.path, self.separator, self._above, self._start = path, separator, above, start
        self._header_text = above[-1].text if header else None
        self._repeated_headers: set[int] = set()
        self._check_rows = row_limit(str(path))
        with_quotes = (block for block in self._blocks() if '"' in block[1])
        lines = lines_of(itertools.islice(with_quotes, _JUDGED_BLOCKS))
        self.dialect = Dialect(separator, True).judged(lines, width, is_row)
        super().__init__(str(path), header, width)

    def rows(self, start: int = 0) -> Iterator[Row]:
        return itertools.islice(self.dialect.rows(lines_of(self._blocks())), start, None)

    def read(
        self, texts: Sequence[int], value: int | None = None, time: int | None = None
    ) -> Columns:
        from ocrzoo.formats.tables.database import read_csv  # DuckDB is slow to load

        with tempfile.TemporaryDirectory(prefix="ocrzoo-") as folder:
            quoted = self._copy(copy := Path(folder, "table")) and self.dialect.quoted
            columns = read_csv(copy, Dialect(self.separator, quoted), self, texts, value, time)
        self.report_unused()
        return columns

    def report_unused(self, comments: Sequence[Row] = ()) -> None:
        """Say which lines were not read as data."""
        repeated = (Row(line, [], self._header_text or "") for line in self._repeated_headers)
        rows = sorted([*self._above, *repeated, *comments])
        for row in rows[:3]:
            text = row.text[:80]
            role = "the header" if row.text == self._header_text else "a title or a comment"
            log.info("%s, line %d is %s: %r", self.path, row.number, role, text)
        if rest := [str(row.number) for row in rows[3:]]:
            log.info("%s: the lines %s are no data either", self.path, some_of(rest, 20))

    def _blocks(self) -> Iterator[tuple[int, str]]:
        """The lines of data. Where two files were joined the header comes again, and is blanked."""
        header = self._header_text
        for first, block in read_blocks(self.path):
            self._check_rows(first - self._start)
            if first < self._start:
                block, first = "".join(block.split("\n", self._start - first)[-1:]), self._start
            if header and header in block:
                lines = block.split("\n")
                for at in (at for at, line in enumerate(lines) if line.lstrip("\ufeff") == header):
                    lines[at] = ""
                    self._repeated_headers.add(first + at)
                block = "\n".join(lines)
            yield first, block

    def _copy(self, path: Path) -> bool:
        """Write the data as plain UTF-8, for DuckDB. Gives whether they hold a quote."""
        has_quotes, separator = False, self.separator
        with path.open("w", encoding="utf-8", newline="") as file:
            for _, block in self._blocks():
                has_quotes |= '"' in block
                if separator == " " and re.search(r"\t|  |^ |\n ", block):
                    block = "\n".join(" ".join(line.split()) for line in block.split("\n"))
                elif has_quotes and '  "' in block:  # DuckDB allows only one space before a quote
                    block = re.sub(rf'(?m)(^|{re.escape(separator)}) +"', r'\1"', block)
                file.write(block)
        return has_quotes
