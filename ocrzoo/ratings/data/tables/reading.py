"""Reading ratings or events from delimited text, gzip, Parquet or a DataFrame."""

import functools
import itertools
import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.io.text_files import read_blocks
from ocrzoo.ratings.data.arrays import Ids, Ratings, id_text, plain_id
from ocrzoo.ratings.data.returns import cancel_returns
from ocrzoo.ratings.data.tables.bulk import RowLimit, Texts, read_plain_text
from ocrzoo.ratings.data.tables.columns import PARQUET, ROLES, Head
from ocrzoo.ratings.data.tables.feedback import (
    FindHead,
    event_columns,
    has_ratings,
    time_of,
    unread_times,
)
from ocrzoo.ratings.data.tables.guesses import check_guessed_users, checked_guess
from ocrzoo.ratings.data.tables.rows import Faults, read_rows
from ocrzoo.ratings.data.tables.table_format import IsKnown, TableFormat, find_format
from ocrzoo.ratings.data.tables.typed import read_typed, typed_head

log = logging.getLogger(__name__)

_USUAL_FILES = ("ratings.csv", "ratings.dat", "u.data")
_NOBODY = ("NA", "NaN", "nan", "NULL", "null", "None", "\\N", "<NA>", "#N/A")  # an empty cell
_ROUNDED = re.compile(r"-?\d([.,]\d+)?[eE]\+\d\d")


def find_feedback(
    data: Any, columns: Sequence[str] = (), sep: str | None = None, time_column: str | None = None
) -> str:
    """Tell from a table's first rows if it holds "ratings" or "implicit" feedback."""
    find = _finder(_source(data), columns := _listed(columns), sep)
    return "ratings" if has_ratings(find, columns, time_column) else "implicit"


class Layout(NamedTuple):
    """The --columns and the --time-column of a table of events."""

    columns: Sequence[str] = ()
    time_column: str | None = None

    def by_names(self, data: Any, sep: str | None, old_rules: bool = False) -> "Layout":
        """With the names that this table gives its columns, in place of their numbers."""
        find = _finder(_source(data), columns := _listed(self.columns), sep, old_rules=old_rules)
        head = event_columns(find, columns, self.time_column)
        time = time_of(head, self.time_column)

        def name(at: int) -> str:
            is_named = head.header and head.header[at] and head.header.count(head.header[at]) == 1
            return head.header[at] if is_named else str(at + 1)

        names = tuple(map(name, head.chosen)) if columns else ()
        return Layout(names, name(time) if self.time_column and time is not None else None)

    def filled_from(self, earlier: "Layout", data: Any, sep: str | None) -> "Layout":
        """What is open is taken from an earlier table's layout, as far as this table fits it."""
        for time_column in (self.time_column or earlier.time_column, self.time_column):
            tried = Layout(self.columns or earlier.columns, time_column)
            with suppress(DataError, SettingsError):
                found = [name.lower() for name in tried.by_names(data, sep).columns]
                if self.columns or found == [name.lower() for name in tried.columns]:
                    return tried
        return self


def read_ratings(
    data: Any,
    columns: Sequence[str] = (),
    sep: str | None = None,
    skip_bad: bool = False,
    time_column: str | None = None,
    timed: bool = False,
    old_rules: bool = False,
) -> Ratings:
    """The ratings of a file or DataFrame. Of a pair that is rated twice, the last row counts.

    With `timed` their times are read too, if the table has any.
    """
    head = _finder(data := _source(data), _listed(columns), sep, old_rules=old_rules)(ROLES)
    head = replace(head, time=time_of(head, time_column) if timed else None)
    ratings = _read(data, head, columns, sep, skip_bad)
    span = f"ratings from {ratings.values.min():g} to {ratings.values.max():g},"
    _say_what_was_read(ratings, span, head, ROLES)
    distinct = ratings.without_repeats()
    if len(distinct) < len(ratings):
        repeats = len(ratings) - len(distinct)
        log.warning("%d rows repeat a user and item; the last rating of each pair counts", repeats)
    return distinct


def read_events(
    data: Any,
    columns: Sequence[str] = (),
    sep: str | None = None,
    skip_bad: bool = False,
    time_column: str | None = None,
    timed: bool = False,
    old_rules: bool = False,
) -> Ratings:
    """The events that no return has cancelled, repeats included."""
    options = columns, sep, skip_bad, time_column, timed, old_rules
    return cancel_returns(read_events_and_returns(data, *options))


def read_events_and_returns(
    data: Any,
    columns: Sequence[str] = (),
    sep: str | None = None,
    skip_bad: bool = False,
    time_column: str | None = None,
    timed: bool = False,
    old_rules: bool = False,
) -> Ratings:
    """The rows whose value is not 0. Without a value column, each is 1."""
    find = _finder(data := _source(data), columns := _listed(columns), sep, old_rules=old_rules)
    head = event_columns(find, columns, time_column)
    time = time_of(head, time_column)
    for at in unread_times(head) if timed and time is None else ():
        log.warning(
            f"The column {head.title(at)} is not used, as {head.cells(at)[0][:80]!r} is no time "
            "in a known form: save the times as YYYY-MM-DD HH:MM"
        )
    head = replace(head, time=time if timed else None)
    events = _read(data, head, columns, sep, skip_bad)
    if old_rules:  # returns are left out, and cancel nothing
        events.values[events.values < 0] = 0
    if len(head.chosen) < len(ROLES):
        events.values[:] = 1
    elif not events.values.all():
        if not events.values.any():
            raise DataError(f"{head.name}: every value of {head.title(head.chosen[2])} is 0")
        log.warning(f"{np.sum(events.values == 0):,} rows with a value of 0 are left out")
        events = events[events.values != 0].without_unused_ids()
    _say_what_was_read(events, "events", head, ("user", "item", "value"))
    for name, row in zip(_NOBODY, events.user_ids.rows(_NOBODY), strict=True):
        if count := np.count_nonzero(events.users == row):
            log.warning(f"{count:,} events have the user {name!r}, who counts as one person")
    return events


def read_pairs(
    data: Any,
    columns: Sequence[str] = (),
    sep: str | None = None,
    is_known: IsKnown | None = None,
    skip_bad: bool = False,
) -> Ratings:
    """The users and items of a table, row for row. The values are zero."""
    find = _finder(data := _source(data), _listed(columns), sep, is_known)
    return _read(data, find(ROLES[:2]), columns, sep, skip_bad)


def _source(data: Any) -> Any:
    return _file(Path(data)) if isinstance(data, str | os.PathLike) else data


def _listed(columns: Sequence[str]) -> list[str]:
    return columns.split(",") if isinstance(columns, str) else list(map(str, columns))


def _finder(
    data: Any,
    columns: Sequence[str],
    sep: str | None,
    is_known: IsKnown | None = None,
    old_rules: bool = False,
) -> FindHead:
    @functools.cache
    def find(roles: Sequence[str]) -> Head:
        if isinstance(data, Path) and data.suffix.lower() not in PARQUET:
            head: Head = find_format(data, sep, columns, roles, is_known, old_rules)
        else:
            name = str(data) if isinstance(data, Path) else "the DataFrame"
            head = typed_head(data, name, columns, roles, old_rules)
        return head if columns or old_rules else checked_guess(head)

    return find


def _read(
    data: Any, head: Head, columns: Sequence[str], sep: str | None, skip_bad: bool
) -> Ratings:
    faults = Faults(name := head.name, skip_bad)
    if isinstance(head, TableFormat):
        rows = _count_filled_lines(data) - _count_filled_lines(data, before=head.start)
        head = replace(head, table=head.table.judge_quotes(head.start))
        head.table.report_unused(head.above, "a title or a header")
        found = read_plain_text(head, rows) or read_rows(head, faults)
        faulty = found.faulty()
    else:
        if sep is not None:
            log.warning("--sep is not used, because %s is not a text file", name)
        if (faulty := (found := read_typed(data, head)).faulty()).any():
            cause = "an id, the value or the time is missing or not finite"
            faults.add(f"row {faulty.argmax() + 1}", cause, int(faulty.sum()))
    for role, texts in (("user", found.users), ("item", found.items)):
        is_missing = _written_as_missing(texts) & ~faulty
        if is_missing.any() and not head.old_rules:
            word = texts.spellings[texts.codes[is_missing.argmax()]]
            cause = f"the {role} is missing: it is {word!r}, where all others are numbers"
            faults.add(f"row {is_missing.argmax() + 1} of the data", cause, int(is_missing.sum()))
            faulty |= is_missing
    faults.report()
    if faulty.all():
        raise DataError(f"{name} holds no rows" + " without a fault" * skip_bad)
    (user_ids, users), (item_ids, items) = _merged(head, *found.users), _merged(head, *found.items)
    if not (columns or head.old_rules):
        check_guessed_users(head, user_ids.names, len(users))
    ratings = Ratings(user_ids, item_ids, users, items, found.values, found.times)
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
        found = [path / name for name in _USUAL_FILES if (path / name).is_file()]
        if len(found) != 1:
            raise DataError(f"{path} is a folder: give the file of ratings in it")
        return found[0]
    if not path.is_file():
        raise DataError(f"{path}: there is no such file")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise DataError(f"{path}: unpack it, or save it as CSV (UTF-8)")
    return path


def _written_as_missing(texts: Texts) -> np.ndarray:
    """The rows with a word such as NA in a column of numbers. Among names, it is one too."""
    is_word = np.array([text.strip() in _NOBODY for text in texts.spellings], bool)
    others = (plain_id(text.strip()) for text in itertools.compress(texts.spellings, ~is_word))
    if is_word.any() and not is_word.all() and all(text.isdecimal() for text in others if text):
        return np.asarray(is_word[texts.codes])
    return np.zeros(len(texts.codes), bool)


def _merged(head: Head, spellings: list[str], codes: np.ndarray) -> tuple[Ids, np.ndarray]:
    """Sorted ids, each in its plain spelling, and each row's number among those."""
    if head.old_rules:
        ids = Ids(sorted(set(map(id_text, spellings))), is_literal=True)
        return ids, ids.rows(spellings)[codes]
    plain = {text: plain_id(text) for text in sorted(map(id_text, spellings))}
    for text, own in plain.items():
        if _ROUNDED.fullmatch(own) or (own != text and abs(int(own)) >= 2**53):
            raise DataError(
                f"{head.name}: a spreadsheet or a column of floats has rounded the id {text}; "
                "export the ids as text or as integers"
            )
    written = {own: text for text, own in plain.items() if own not in plain}
    twice = [text for text, own in plain.items() if written.get(own, own) != text]
    if twice:
        log.info(f"{head.name}: ids such as {twice[0]} and {plain[twice[0]]} are taken as the same")
    ids = Ids(sorted(set(plain.values())), written)
    return ids, ids.rows(spellings)[codes]
