"""Which results an input lacks in a folder, by the folder's record."""

import json
import logging
import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ocrzoo.errors import DataError, SettingsError, failures_of
from ocrzoo.imaging.images import image_errors
from ocrzoo.pages.archive.record import FolderRecord, InputRecord, read_record, record_path
from ocrzoo.pages.archive.review import PageSummary
from ocrzoo.pages.archive.run import ArchiveRun
from ocrzoo.pages.input.sources import PageSource, Stamp, find_pages, is_pdf, parse_selection
from ocrzoo.pages.output.formats import FORMATS, with_ending
from ocrzoo.pages.output.markup import markup_file

log = logging.getLogger(__name__)


class FileJob(NamedTuple):
    """An input, and the results that it lacks: files of all its pages, and those of single ones."""

    path: str
    stem: Path
    sources: Sequence[PageSource]
    files: dict[str, Path]
    selected: list[int]  # the pages that `files` are to hold
    markup: dict[int, dict[str, Path]]  # by the number of the page
    record: FolderRecord
    made_from: InputRecord

    def stale(self) -> list[Path]:
        """The results that were made from earlier files of its name."""
        others = (one for one in self.record.inputs if one is not self.made_from)
        return [self.stem.with_name(name) for one in others for name in one.results]


def plan(run: ArchiveRun, path: str, stem: Path) -> FileJob | None:
    """None if the input has all its results, or cannot be opened.

    Raises:
        SettingsError: One of its results was made from something else.
    """
    if not os.path.isfile(path):
        find_pages(path, run.pages, run.fail_file, run.skip)  # it names the cause
        return None
    record, stamp = read_record(record_path(stem)), Stamp.of(path)
    with failures_of(path), image_errors():
        made_from = record.identify(path)
    lacking = partial(_lacking, run, path, record, made_from)
    per_page = [kind for kind in run.kinds if FORMATS[kind].is_per_page]
    whole = [kind for kind in run.kinds if kind not in per_page]
    wanted = {kind: with_ending(stem, FORMATS[kind].ending) for kind in whole}
    files, sources = lacking(wanted, _selected(run, made_from)), list[PageSource]()
    if files or per_page:
        failures = run.summary.failed_files
        sources = find_pages(path, run.pages, run.fail_file, run.skip)
        if run.summary.failed_files > failures:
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
        return FileJob(
            path, stem, sources, files, _selected(run, made_from), markup, record, made_from
        )
    run.summary.already_read += 1
    if not made_from.results:
        _review_unrecorded(run, path, with_ending(stem, FORMATS["json"].ending))
    return None


def _selected(run: ArchiveRun, made_from: InputRecord) -> list[int]:
    numbers, selection = range(1, made_from.page_count + 1), parse_selection(run.pages)
    return [number for number in numbers if any(number in part for part in selection)]


def _lacking(
    run: ArchiveRun,
    path: str,
    record: FolderRecord,
    made_from: InputRecord,
    files: dict[str, Path],
    pages: list[int],
) -> dict[str, Path]:
    """Those of the `files` that are to be written with these pages of the input."""
    there = {} if run.overwrite else files
    present = [result for kind, result in there.items() if _holds_a_result(kind, result)]
    for result in present:
        earlier = record.input_of(result.name) or _in_a_neighbours_record(result)
        if earlier is None:  # then only the times can hint that it is from another input
            run.review.unrecorded_results += 1
            if result.stat().st_mtime < os.path.getmtime(path):
                log.warning(
                    f"{path} is newer than {result}, which stays; `overwrite=True` replaces it"
                )
            continue
        if earlier is not made_from:
            origin = f"from another file, which was {earlier.path}"
        elif earlier.results[result.name] != pages:
            origin = "from other pages of it"
        elif run.reader.redo and result.name not in earlier.redone and is_pdf(path):
            origin = "without `redo=True`"
        else:
            continue
        raise SettingsError(
            f"{path}: {result} was made {origin}; "
            "choose another `out`, or replace it with `overwrite=True`"
        )
    return {kind: result for kind, result in files.items() if result not in present}


def _holds_a_result(kind: str, path: Path) -> bool:
    """Only the text of a blank page is empty."""
    return path.is_file() and (kind in ("text", "markdown") or path.stat().st_size > 0)


def _in_a_neighbours_record(result: Path) -> InputRecord | None:
    """d-0002.xml may be from the second page of d.pdf, or from d-0002.png."""
    stems = {result.stem, re.sub(r"-\d{4,5}$", "", result.stem)}
    records = (read_record(record_path(result.with_name(stem))) for stem in stems if stem)
    return next(filter(None, (record.input_of(result.name) for record in records)), None)


def _review_unrecorded(run: ArchiveRun, path: str, result: Path) -> None:
    """Results without a record tell of their pages only if one of them is JSON."""
    try:
        with result.open(encoding="utf-8") as file:
            for page in map(json.loads, file):
                run.review.add(path, page["page"], PageSummary.of(page))
    except (OSError, ValueError, LookupError, TypeError):  # there is none, or it was edited
        run.review.unseen_files += 1
