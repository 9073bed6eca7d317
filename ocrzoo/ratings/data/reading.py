"""Reading ratings or events from a table."""

from __future__ import annotations

import functools
import itertools
import logging
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import DataError, SettingsError, counted
from ocrzoo.formats.tables import Hints, open_table
from ocrzoo.formats.tables.numbers import as_text, number
from ocrzoo.formats.tables.table import Table, Texts, is_total, plain_name
from ocrzoo.formats.tables.times import in_another_unit
from ocrzoo.limits import MAX_RATING
from ocrzoo.ratings.data import columns as chosen
from ocrzoo.ratings.data.arrays import Ids, Ratings, grouped_twins, plain_id
from ocrzoo.ratings.data.columns import QUANTITIES, ROW_NUMBERS, TIMES, Roles
from ocrzoo.ratings.data.returns import cancel_returns

log = logging.getLogger(__name__)

_USUAL_FILES = ("ratings.csv", "ratings.dat", "u.data")
_MISSING = (  # how programs write an empty cell, and spreadsheets a formula that failed
    *("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "\\N", "<NA>"),
    *("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"),
)
_ROUNDED = re.compile(r"-?\d([.,]\d+)?[eE]\+\d\d")
_ENOUGH_ROWS = 20  # fewer may have different users by chance
_FAULTS_SHOWN = 3

# Marks the rows that have a fault; the column that it is in; and its cause, with {} for the cell.
_Check = tuple[Any, int, str]


@dataclass
class TableReader:
    """A file or a DataFrame, and the settings that say how to read it."""

    data: Any
    columns: Sequence[str] = ()
    sep: str | None = None
    skip_bad: bool = False
    time_column: str | None = None
    timed: bool = False  # whether the times are needed, if the table has any
    is_known: Callable[[str, str], bool] | None = None  # helps to tell a header from a pair

    def __post_init__(self) -> None:
        columns = self.columns
        self.columns = columns.split(",") if isinstance(columns, str) else list(map(str, columns))

    @functools.cached_property
    def _table(self) -> Table:
        def is_data(cells: list[str]) -> bool:
            return bool(self.is_known and len(cells) > 1 and self.is_known(*cells[:2]))

        hints = Hints(functools.partial(chosen.count_names, given=self.columns), is_data)
        table = open_table(_usual_file(self.data), hints, self.sep)
        if not table.width:
            raise DataError(f"{table.name} is empty")
        return table

    @functools.cached_property
    def _roles(self) -> Roles:
        return chosen.find_roles(self._table, self.columns, self.time_column)

    def feedback(self) -> str:
        """Tell from the first rows if the table holds "ratings" or "implicit" feedback."""
        if self._roles.value is None and not self.columns:
            chosen.check_no_value(self._table, self._roles)
        return "implicit" if self._roles.value is None else "ratings"

    def ratings(self) -> Ratings:
        """Of a pair that is rated twice, the latest rating counts or, without times, the last."""
        table, roles = self._table, self._roles
        if roles.value is None and self.columns:
            raise SettingsError("`columns` takes USER,ITEM,RATING")
        if roles.value is None:
            raise chosen.no_rating(table)
        is_quantity = QUANTITIES.fullmatch(plain_name(table.title(roles.value)))
        noun = "quantity" if is_quantity else "rating"
        ratings = self._read(roles, noun, self.timed)
        distinct = ratings.without_repeats()
        if len(distinct) < len(ratings) and roles.time is not None and ratings.times is None:
            ratings = self._read(roles, noun, needs_times=True)
            distinct = ratings.without_repeats()
        span = f"ratings from {ratings.values.min():g} to {ratings.values.max():g},"
        self._say_what_was_read(ratings, span, roles, noun)
        if repeats := len(ratings) - len(distinct):
            which = (
                "last rating of each pair" if roles.time is None else "rating with the latest time"
            )
            log.warning("%d rows repeat a user and item; the %s counts", repeats, which)
        return distinct

    def pairs(self) -> Ratings:
        """The users and items, row for row. The values are 1."""
        return self._read(Roles(*self._roles[:2]))

    def events(self) -> Ratings:
        """The events that no return has cancelled, repeats included."""
        return cancel_returns(self.events_and_returns())

    def events_and_returns(self) -> Ratings:
        """The rows whose quantity is not 0. Without such a column, each is 1."""
        table, roles = self._table, self._event_roles()
        for at in table.filled_columns() if self.timed and roles.time is None else ():
            if TIMES.fullmatch(plain_name(table.title(at))) and at not in roles:
                log.warning(
                    f"The column {table.title(at)} is not used, as {table.cells(at)[0][:80]!r} is "
                    "no time in a known form: save the times as YYYY-MM-DD HH:MM"
                )
        roles = roles if self.timed else roles._replace(time=None)
        events = self._read(roles)
        if not events.values.any():
            raise DataError(f"{table.name}: every quantity is 0")
        if not events.values.all():
            log.warning(f"{np.sum(events.values == 0):,} rows with a quantity of 0 are left out")
            events = events[events.values != 0].without_unused_ids()
        self._say_what_was_read(events, "events", roles, "quantity")
        for name, row in zip(_MISSING, events.user_ids.rows(_MISSING), strict=True):
            if count := np.count_nonzero(events.users == row):
                log.warning(f"{count:,} events have the user {name!r}, who counts as one person")
        return events

    def column_names(self) -> tuple[tuple[str, ...], str | None]:
        """`columns` and `time_column` for a table of events, with names in place of numbers."""
        header, (*columns, time) = self._table.header, self._event_roles()

        def name(at: int) -> str:
            is_named = header and header[at] and header.count(header[at]) == 1
            return header[at] if is_named else str(at + 1)

        names = tuple(name(at) for at in columns if at is not None) if self.columns else ()
        return names, name(time) if self.time_column and time is not None else None

    def with_columns_of(self, columns: Sequence[str], time_column: str | None) -> TableReader:
        """Take the columns of an earlier table of events, where none are given and they fit."""
        for time in (self.time_column or time_column, self.time_column):
            tried = replace(self, columns=self.columns or columns, time_column=time)
            with suppress(DataError, SettingsError):
                names = [name.lower() for name in tried.column_names()[0]]
                if self.columns or names == [name.lower() for name in columns]:
                    return tried
        return self

    def _event_roles(self) -> Roles:
        if self.columns:
            return self._roles
        return self._roles._replace(value=chosen.quantity_column(self._table, self._roles))

    def _read(self, roles: Roles, noun: str = "quantity", needs_times: bool = True) -> Ratings:
        """Times that are not needed are given only if all of them can be read."""
        table = self._table
        if self.sep is not None and table.separator is None:
            log.warning("`sep` is not used, because %s is not a text file", table.name)
        read = table.read(roles[:2], roles.value, roles.time)
        (users, items), times = read.texts, None
        values = np.ones(len(users.codes), np.float32)
        checks = [*_id_checks("user", roles.user, users), *_id_checks("item", roles.item, items)]
        if roles.value is not None and read.values:
            values = table.values(roles.value, read.values)
            cause = f"the {noun} {{}} is not a number below {MAX_RATING:,} in size"
            checks.append((~(np.abs(values) < MAX_RATING), roles.value, cause))
        if roles.time is not None and read.times:
            with suppress(*() if needs_times else (DataError,)):
                times = table.times(roles.time, read.times)
                own = [
                    (~np.isfinite(times), roles.time, "{} is not a time like the others"),
                    (in_another_unit(times), roles.time, "the time {} is in another unit"),
                ]
                if needs_times:
                    checks += own
                elif any(marks.any() for marks, *_ in own):
                    times = None
        faulty = self._faulty_rows(checks, read.too_wide, len(values))
        if faulty.all():
            raise DataError(f"{table.name} holds no rows" + " without a fault" * self.skip_bad)
        (user_ids, user_rows), (item_ids, item_rows) = (
            _numbered_ids(table, *t) for t in read.texts
        )
        # Once a table is shuffled, only the whole of a column shows that it numbers the rows.
        if not self.columns and len(user_ids) == len(values) >= _ENOUGH_ROWS:
            are_low = all(number(user) < 2 * len(values) for user in user_ids)
            if are_low and chosen.may_count_rows(table, "user", roles.user):
                raise chosen.bad_guess(table, "user", roles.user, ROW_NUMBERS)
        ratings = Ratings(user_ids, item_ids, user_rows, item_rows, values, times)
        return ratings[~faulty].without_unused_ids() if faulty.any() else ratings

    def _faulty_rows(self, checks: list[_Check], too_wide: Any, count: int) -> np.ndarray:
        """Unless they are to be skipped, the first is an error."""
        table, faulty, shown = self._table, np.zeros(count, bool) | too_wide, []
        for marks, *_ in checks:
            faulty |= marks
        for index in np.flatnonzero(faulty)[:_FAULTS_SHOWN].tolist():
            row = next(table.rows(index))
            _, column, cause = next((one for one in checks if one[0][index]), checks[0])
            if is_total(row.cells):
                cause = "it is a row of totals"
            elif column >= len(row.cells) or any(row.cells[table.width :]):
                cause = f"{len(row.cells)} columns where the table has {table.width}: "
                cause += repr(row.text[:80])
            else:
                cause = cause.format(repr(row.cells[column][:80]))
            shown.append(f"{table.place(row)}: {cause}")
            if not self.skip_bad:
                hint = "`skip_bad=True` goes on without such rows"
                raise DataError(f"{table.name}, {shown[0]} ({hint})")
        if shown:
            rows, lines = counted(int(faulty.sum()), "faulty row"), "\n  ".join(shown)
            log.warning("Skipping %s of %s, beginning with:\n  %s", rows, table.name, lines)
        return faulty

    def _say_what_was_read(self, ratings: Ratings, what: str, roles: Roles, noun: str) -> None:
        taken = zip(("user", "item", noun, "time"), roles, strict=True)
        named = ", ".join(
            f"{role}: {self._table.title(at)}" for role, at in taken if at is not None
        )
        log.info(
            f"Read {len(ratings):,} {what} by {len(ratings.user_ids):,} users "
            f"of {len(ratings.item_ids):,} items ({named})"
        )


def _usual_file(data: Any) -> Any:
    """In a folder, the one file that is named as MovieLens's are."""
    if not (isinstance(data, str | os.PathLike) and Path(data).is_dir()):
        return data
    files = [Path(data, name) for name in _USUAL_FILES if Path(data, name).is_file()]
    if len(files) != 1:
        raise DataError(f"{data} is a folder: give the file of ratings in it")
    return files[0]


def _id_checks(role: str, column: int, texts: Texts) -> list[_Check]:
    """A word such as NA is missing in a column of numbers, and a name among names."""
    spellings, codes = [text.strip() for text in texts.spellings], texts.codes
    is_word = np.array([text in _MISSING for text in spellings], bool)
    others = map(plain_id, itertools.compress(spellings, ~is_word))
    is_empty = np.array([not text for text in spellings], bool)
    checks = [(is_empty[codes], column, f"the {role} is empty")]
    if is_word.any() and not is_word.all() and all(text.isdecimal() for text in others if text):
        cause = f"the {role} is missing: it is {{}}, where all others are numbers"
        checks.append((is_word[codes], column, cause))
    if role == "user" and len(codes) > 1 and is_total([spellings[codes[-1]]]):
        is_own = codes == codes[-1]
        checks.append((is_own & (is_own.sum() == 1), column, "it is a row of totals"))
    return checks


def _numbered_ids(table: Table, spellings: list[str], codes: np.ndarray) -> tuple[Ids, np.ndarray]:
    """Sorted ids, each in its plain spelling, and each row's number among those."""
    plain = {text: plain_id(text) for text in sorted(map(as_text, spellings))}
    for text, name in plain.items():
        if _ROUNDED.fullmatch(name) or (
            name != text
            and name.lstrip("-").isdecimal()
            and text.isascii()
            and abs(int(name)) >= 2**53
        ):
            raise DataError(
                f"{table.name}: a spreadsheet or a column of floats has rounded the id {text}; "
                "export the ids as text or as integers"
            )
    written = {name: text for text, name in plain.items() if name not in plain}
    twice = [text for text, name in plain.items() if written.get(name, name) != text]
    if twice:
        log.info(
            f"{table.name}: ids such as {twice[0]} and {plain[twice[0]]} are taken as the same"
        )
    ids = Ids(sorted(set(plain.values())), written)
    for grouped, bare in itertools.islice(grouped_twins(ids, ids), 1):
        log.warning(
            f"{table.name}: ids such as {grouped!r} and {bare!r} count as two; "
            "if they are one, save the ids without thousands marks"
        )
    return ids, ids.rows(spellings)[codes]
