"""Reading a text file row by row, so that each fault can be named with its line."""

import logging
import math
from array import array

import numpy as np

from ocrzoo.errors import DataError, counted
from ocrzoo.limits import MAX_RATING
from ocrzoo.ratings.data.arrays import number
from ocrzoo.ratings.data.tables.bulk import Columns, Texts
from ocrzoo.ratings.data.tables.table_format import TableFormat
from ocrzoo.ratings.data.tables.times import read_times
from ocrzoo.ratings.data.tables.values import ThousandsCheck, plain_value

log = logging.getLogger(__name__)

_SHOWN = 3


class Faults:
    """The faulty rows of one table. Unless they are to be skipped, the first is an error."""

    def __init__(self, name: str, skip: bool) -> None:
        self._name, self._skip, self._count = name, skip, 0
        self._shown: list[str] = []

    def add(self, place: str, cause: str, count: int = 1) -> None:
        if not self._skip:
            hint = "`skip_bad=True` goes on without such rows"
            raise DataError(f"{self._name}, {place}: {cause} ({hint})")
        self._count += count
        if len(self._shown) < _SHOWN:
            self._shown.append(f"\n  {place}: {cause}")

    def report(self) -> None:
        if self._count:
            rows = counted(self._count, "faulty row")
            log.warning(
                "Skipping %s of %s, beginning with:%s", rows, self._name, "".join(self._shown)
            )


def read_rows(form: TableFormat, faults: Faults) -> Columns:
    """The sound rows, and those whose only fault is their time, which is then NaN."""
    (user, item, *rating), time = form.chosen, form.time
    user_codes: dict[str, int] = {}
    item_codes: dict[str, int] = {}
    time_codes: dict[str, int] = {}
    users, items, times, time_lines, values = *(array("i") for _ in range(4)), array("f")
    least, headers = max(*form.chosen, time or 0) + 1, []
    thousands = ThousandsCheck(form.name, form.table.separator)
    for row in form.table.rows(form.start):
        cells = row.cells
        if len(cells) < least or "".join(cells[form.count :]).strip():
            cause = f"{len(cells)} columns where the table has {form.count}: {row.text[:80]!r}"
            faults.add(f"line {row.line}", cause)
            continue
        ids = cells[user].strip(), cells[item].strip()
        if form.header and ids == (form.header[user], form.header[item]):
            headers.append(row)  # where two files were joined
            continue
        if not all(ids):
            faults.add(f"line {row.line}", "the user or the item is empty")
            continue
        text = plain_value(cells[rating[0]]) if rating else "0"
        value = number(text)
        if not math.fabs(value) < MAX_RATING:
            cause = f"the rating {text[:80]!r} is not a number below {MAX_RATING:,} in size"
            faults.add(f"line {row.line}", cause)
            continue
        thousands.see(text, row.line)
        users.append(user_codes.setdefault(ids[0], len(user_codes)))
        items.append(item_codes.setdefault(ids[1], len(item_codes)))
        values.append(value)
        if time is not None:
            times.append(time_codes.setdefault(cells[time], len(time_codes)))
            time_lines.append(row.line)
    thousands.finish()
    form.table.report_unused(headers, "a header")
    sides = Texts(list(user_codes), np.asarray(users)), Texts(list(item_codes), np.asarray(items))
    if time is None:
        return Columns(*sides, np.asarray(values), None)
    spellings = list(time_codes)
    seconds = read_times(form.name, spellings)[np.asarray(times)]
    bad = np.flatnonzero(~np.isfinite(seconds))
    if len(bad):
        cause = f"{spellings[times[bad[0]]][:80]!r} is not a time like the others"
        faults.add(f"line {time_lines[bad[0]]}", cause, len(bad))
    return Columns(*sides, np.asarray(values), seconds)
