"""Reading ratings or events from delimited text, gzip, Parquet, a DataFrame or a sparse matrix."""

from __future__ import annotations

import functools
import itertools
import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.io.text_files import read_blocks
from ocrzoo.ratings.data.arrays import Ids, Ratings, grouped_twins, id_text, plain_id
from ocrzoo.ratings.data.returns import cancel_returns
from ocrzoo.ratings.data.tables.bulk import RowLimit, Texts, read_plain_text
from ocrzoo.ratings.data.tables.columns import PARQUET, ROLES, Head
from ocrzoo.ratings.data.tables.feedback import (
    event_columns,
    has_ratings,
    time_of,
    unread_times,
)
from ocrzoo.ratings.data.tables.guesses import check_guessed_users, checked_guess
from ocrzoo.ratings.data.tables.rows import Faults, read_rows
from ocrzoo.ratings.data.tables.table_format import IsKnown, TableFormat, find_format
from ocrzoo.ratings.data.tables.times import in_another_unit
from ocrzoo.ratings.data.tables.typed import read_typed, typed_head

log = logging.getLogger(__name__)

_USUAL_FILES = ("ratings.csv", "ratings.dat", "u.data")
_MISSING = ("NA", "NaN", "nan", "NULL", "null", "None", "\\N", "<NA>", "#N/A")  # an empty cell
_ROUNDED = re.compile(r"-?\d([.,]\d+)?[eE]\+\d\d")


@dataclass
class TableReader:
    """A file or a DataFrame, and the settings that say how to read it."""

    data: Any
    columns: Sequence[str] = ()
    sep: str | None = None
    skip_bad: bool = False
    time_column: str | None = None
    timed: bool = False  # whether the times are read too, if the table has any
    is_known: IsKnown | None = None  # helps to tell a header from a pair

    def __post_init__(self) -> None:
        is_path, columns = isinstance(self.data, str | os.PathLike), self.columns
        self._source = _file(Path(self.data)) if is_path else self.data
        self.columns = columns.split(",") if isinstance(columns, str) else list(map(str, columns))
        self._head = functools.cache(self._find_head)

    def feedback(self) -> str:
        """Tell from the first rows if the table holds "ratings" or "implicit" feedback."""
        return "ratings" if has_ratings(self._head, self.columns, self.time_column) else "implicit"

    def ratings(self) -> Ratings:
        """Of a pair that is rated twice, the latest rating counts or, without times, the last."""
        head = self._head(ROLES)
        time = time_of(head, self.time_column)
        head = replace(head, time=time if self.timed else None)
        ratings = self._read(head)
        span = f"ratings from {ratings.values.min():g} to {ratings.values.max():g},"
        _say_what_was_read(ratings, span, head, ROLES)
        distinct = ratings.without_repeats()
        if repeats := len(ratings) - len(distinct):
            if time is not None and not self.timed:  # only now are the times of any use
                timed = self._read(replace(head, time=time))
                distinct = replace(timed.without_repeats(), times=None)
            which = "last rating of each pair" if time is None else "rating with the latest time"
            log.warning("%d rows repeat a user and item; the %s counts", repeats, which)
        return distinct

    def pairs(self) -> Ratings:
        """The users and items, row for row. The values are zero."""
        return self._read(self._head(ROLES[:2]))

    def events(self) -> Ratings:
        """The events that no return has cancelled, repeats included."""
        return cancel_returns(self.events_and_returns())

    def events_and_returns(self) -> Ratings:
        """The rows whose value is not 0. Without a value column, each is 1."""
        head = event_columns(self._head, self.columns, self.time_column)
        time = time_of(head, self.time_column)
        for at in unread_times(head) if self.timed and time is None else ():
            log.warning(
                f"The column {head.title(at)} is not used, as {head.cells(at)[0][:80]!r} is no "
                "time in a known form: save the times as YYYY-MM-DD HH:MM"
            )
        head = replace(head, time=time if self.timed else None)
        events = self._read(head)
        if len(head.chosen) < len(ROLES):
            events.values[:] = 1
        elif not events.values.all():
            if not events.values.any():
                raise DataError(f"{head.name}: every value of {head.title(head.chosen[2])} is 0")
            log.warning(f"{np.sum(events.values == 0):,} rows with a value of 0 are left out")
            events = events[events.values != 0].without_unused_ids()
        _say_what_was_read(events, "events", head, ("user", "item", "value"))
        for name, row in zip(_MISSING, events.user_ids.rows(_MISSING), strict=True):
            if count := np.count_nonzero(events.users == row):
                log.warning(f"{count:,} events have the user {name!r}, who counts as one person")
        return events

    def column_names(self) -> tuple[tuple[str, ...], str | None]:
        """`columns` and `time_column` for a table of events, with names in place of numbers."""
        head = event_columns(self._head, self.columns, self.time_column)
        time = time_of(head, self.time_column)

        def name(at: int) -> str:
            is_named = head.header and head.header[at] and head.header.count(head.header[at]) == 1
            return head.header[at] if is_named else str(at + 1)

        names = tuple(map(name, head.chosen)) if self.columns else ()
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

    def _find_head(self, roles: Sequence[str]) -> Head:
        source, columns = self._source, self.columns
        if isinstance(source, Path) and source.suffix.lower() not in PARQUET:
            head: Head = find_format(source, self.sep, columns, roles, self.is_known)
        else:
            kind = "DataFrame" if hasattr(source, "columns") else "matrix"
            name = str(source) if isinstance(source, Path) else f"the {kind}"
            head = typed_head(source, name, columns, roles)
        return head if columns else checked_guess(head)

    def _read(self, head: Head) -> Ratings:
        source, faults = self._source, Faults(head.name, self.skip_bad)
        if isinstance(head, TableFormat):
            rows = _count_filled_lines(source) - _count_filled_lines(source, before=head.start)
            head = replace(head, table=head.table.judge_quotes(head.start))
            head.table.report_unused(head.above, "a title or a header")
            table = read_plain_text(head, rows) or read_rows(head, faults)
            faulty = table.faulty()
        else:
            if self.sep is not None:
                log.warning("`sep` is not used, because %s is not a text file", head.name)
            table = read_typed(source, head)
            faulty = table.faulty()
            if faulty.any():
                cause = "an id, the value or the time is missing or not finite"
                faults.add(f"row {faulty.argmax() + 1}", cause, int(faulty.sum()))
        for role, texts in (("user", table.users), ("item", table.items)):
            missing = _written_as_missing(texts) & ~faulty
            if missing.any():
                word = texts.spellings[texts.codes[missing.argmax()]]
                cause = f"the {role} is missing: it is {word!r}, where all others are numbers"
                faults.add(f"row {missing.argmax() + 1} of the data", cause, int(missing.sum()))
                faulty |= missing
        if table.times is not None and (odd := in_another_unit(table.times) & ~faulty).any():
            cause = f"the time {table.times[odd.argmax()]:.0f} is in another unit than the others"
            faults.add(f"row {odd.argmax() + 1} of the data", cause, int(odd.sum()))
            faulty |= odd
        faults.report()
        if faulty.all():
            raise DataError(f"{head.name} holds no rows" + " without a fault" * self.skip_bad)
        user_ids, users = _numbered_ids(head, *table.users)
        item_ids, items = _numbered_ids(head, *table.items)
        if not self.columns:
            check_guessed_users(head, user_ids.names, len(users))
        ratings = Ratings(user_ids, item_ids, users, items, table.values, table.times)
        return ratings[~faulty].without_unused_ids() if faulty.any() else ratings


def _say_what_was_read(ratings: Ratings, what: str, head: Head, roles: Sequence[str]) -> None:
    taken = [*zip(roles, head.chosen, strict=False), ("time", head.time)]
    named = ", ".join(f"{role}: {head.title(at)}" for role, at in taken if at is not None)
    log.info(
        f"Read {len(ratings):,} {what} by {len(ratings.user_ids):,} users "
        f"of {len(ratings.item_ids):,} items ({named})"
    )


def _count_filled_lines(path: Path, before: int | None = None) -> int:
    """The lines that are not empty. This pass also refuses a file that is past a limit."""
    count, limit = 0, RowLimit(str(path))
    for first, block in read_blocks(path):
        lines = block.count("\n")
        limit.check(first + lines - 1)
        if before and first + lines >= before:
            return count + sum(map(bool, block.split("\n")[: before - first]))
        has_empty = block[0] == "\n" or "\n\n" in block
        count += sum(map(bool, block.split("\n"))) if has_empty else lines
    return count


def _file(path: Path) -> Path:
    if path.is_dir():
        files = [path / name for name in _USUAL_FILES if (path / name).is_file()]
        if len(files) != 1:
            raise DataError(f"{path} is a folder: give the file of ratings in it")
        return files[0]
    if not path.is_file():
        raise DataError(f"{path}: there is no such file")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise DataError(f"{path}: unpack it, or save it as CSV (UTF-8)")
    return path


def _written_as_missing(texts: Texts) -> np.ndarray:
    """The rows with a word such as NA in a column of numbers. Among names, it is one too."""
    is_word = np.array([text.strip() in _MISSING for text in texts.spellings], bool)
    others = (plain_id(text.strip()) for text in itertools.compress(texts.spellings, ~is_word))
    if is_word.any() and not is_word.all() and all(text.isdecimal() for text in others if text):
        return np.asarray(is_word[texts.codes])
    return np.zeros(len(texts.codes), bool)


def _numbered_ids(head: Head, spellings: list[str], codes: np.ndarray) -> tuple[Ids, np.ndarray]:
    """Sorted ids, each in its plain spelling, and each row's number among those."""
    plain = {text: plain_id(text) for text in sorted(map(id_text, spellings))}
    for text, name in plain.items():
        if _ROUNDED.fullmatch(name) or (
            name != text
            and name.lstrip("-").isdecimal()
            and text.isascii()
            and abs(int(name)) >= 2**53
        ):
            raise DataError(
                f"{head.name}: a spreadsheet or a column of floats has rounded the id {text}; "
                "export the ids as text or as integers"
            )
    written = {name: text for text, name in plain.items() if name not in plain}
    twice = [text for text, name in plain.items() if written.get(name, name) != text]
    if twice:
        log.info(f"{head.name}: ids such as {twice[0]} and {plain[twice[0]]} are taken as the same")
    ids = Ids(sorted(set(plain.values())), written)
    for grouped, bare in itertools.islice(grouped_twins(ids, ids), 1):
        log.warning(
            f"{head.name}: ids such as {grouped!r} and {bare!r} count as two; "
            "if they are one, save the ids without thousands marks"
        )
    return ids, ids.rows(spellings)[codes]
