"""Which results an input lacks in a folder, by the folder's record."""

import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ocrzoo.cli.output import print_message
from ocrzoo.cli.read.reporting import Run
from ocrzoo.errors import DataError, SettingsError, failures_of
from ocrzoo.pages.input.sources import PageSource, Stamp, find_pages, parse_selection
from ocrzoo.pages.output.markup import markup_file
from ocrzoo.pages.output.record import Input, Record, read_record, record_path
from ocrzoo.pages.output.results import SUFFIXES
from ocrzoo.pages.output.review import PageSummary
from ocrzoo.pages.output.tree import with_ending
from ocrzoo.text.preprocess.images import image_errors


class Job(NamedTuple):
    """An input, and the results that it lacks: files of all its pages, and those of single ones."""

    path: str
    stem: Path
    sources: Sequence[PageSource]
    files: dict[str, Path]
    selected: list[int]  # the pages that `files` are to hold
    markup: dict[int, dict[str, Path]]  # by the number of the page
    record: Record
    made_from: Input


def plan(run: Run, kinds: list[str], path: str, stem: Path) -> Job | None:
    """None if the input has all its results, or cannot be opened.

    Raises:
        SettingsError: One of its results was made from something else.
    """
    if not os.path.isfile(path):
        find_pages(path, run.args.pages, run.fail_file, run.skip)  # it names the cause
        return None
    record, stamp = read_record(record_path(stem)), Stamp.of(path)
    with failures_of(path), image_errors():
        made_from = record.identify(path)
    lacking = partial(_lacking, run.args.overwrite, path, record, made_from)
    wanted = {kind: with_ending(stem, SUFFIXES[kind]) for kind in kinds if kind in SUFFIXES}
    files, sources = lacking(wanted, _selected(run, made_from)), list[PageSource]()
    per_page = [kind for kind in kinds if kind not in SUFFIXES]
    if files or per_page:
        failures = run.failed_files
        sources = find_pages(path, run.args.pages, run.fail_file, run.skip)
        if run.failed_files > failures:
            return None
        if sources[0].stamp != stamp:
            raise DataError(f"{path}: it has changed while it was being read")
        made_from.page_count = sources[0].pages
    markup = {
        one.number: lacking({kind: markup_file(one, stem, kind) for kind in per_page}, [one.number])
        for one in sources
    }
    # A run that was killed may have written a page's file, but not yet what it found there.
    unknown = {page for pages in made_from.results.values() for page in pages} - {*made_from.pages}
    if sources := [one for one in sources if files or markup[one.number] or one.number in unknown]:
        return Job(path, stem, sources, files, _selected(run, made_from), markup, record, made_from)
    run.finished += 1
    if not made_from.results:
        _review_unrecorded(run, path, with_ending(stem, SUFFIXES["json"]))
    return None


def _selected(run: Run, made_from: Input) -> list[int]:
    numbers, selection = range(1, made_from.page_count + 1), parse_selection(run.args.pages)
    return [number for number in numbers if any(number in part for part in selection)]


def _lacking(
    overwrite: bool,
    path: str,
    record: Record,
    made_from: Input,
    files: dict[str, Path],
    pages: list[int],
) -> dict[str, Path]:
    """Those of the `files` that are to be written with these pages of the input."""
    present = [] if overwrite else [result for result in files.values() if result.is_file()]
    for result in present:
        earlier = record.input_of(result.name)
        if earlier is None:  # then only the times can hint that it is from another input
            if result.stat().st_mtime < os.path.getmtime(path):
                print_message(
                    f"warning: {path} is newer than {result}, which stays; --overwrite replaces it"
                )
        elif earlier is not made_from or earlier.results[result.name] != pages:
            other = f"another file, which was {earlier.path}"
            origin = "other pages of it" if earlier is made_from else other
            raise SettingsError(
                f"{path}: {result} was made from {origin}; "
                "choose another --out, or replace it with --overwrite"
            )
    return {kind: result for kind, result in files.items() if result not in present}


def _review_unrecorded(run: Run, path: str, result: Path) -> None:
    """Results without a record tell of their pages only if one of them is JSON."""
    try:
        with result.open(encoding="utf-8") as file:
            for page in map(json.loads, file):
                run.review.add(path, page["page"], PageSummary.of(page))
    except (OSError, ValueError, LookupError, TypeError):  # there is none, or it was edited
        run.review.unseen_files += 1
