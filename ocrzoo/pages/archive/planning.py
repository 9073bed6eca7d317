"""Which results an input lacks in a folder, by the folder's record."""

import json
import logging
import os
import re
from pathlib import Path

from ocrzoo.errors import DataError, SettingsError, failures_of
from ocrzoo.imaging.images import image_errors
from ocrzoo.pages.archive.record import InputRecord, read_record, record_path
from ocrzoo.pages.archive.review import PageSummary
from ocrzoo.pages.archive.run import ArchiveRun
from ocrzoo.pages.input.sources import PageSource, Stamp, find_pages, is_pdf, parse_selection
from ocrzoo.pages.output.formats import FORMATS, with_ending
from ocrzoo.pages.output.markup import markup_file

log = logging.getLogger(__name__)


class FileJob:
    """An input, and the results that it lacks.

    Attributes:
        sources: The pages to read. There are none if it has all its results, or cannot be opened.
        files: The results of all its `selected` pages, by their format.
        markup: Those of single pages, by the number of the page.

    Raises:
        SettingsError: One of its results was made from something else.
    """

    def __init__(self, run: ArchiveRun, path: str, stem: Path) -> None:
        self.path, self.stem, self.sources, self._run = path, stem, list[PageSource](), run
        if not os.path.isfile(path):
            find_pages(path, run.pages, run.fail_file, run.skip)  # it names the cause
            return
        self.record, stamp = read_record(record_path(stem)), Stamp.of(path)
        with failures_of(path), image_errors():
            self.made_from = made_from = self.record.identify(path)
        per_page = [kind for kind in run.kinds if FORMATS[kind].is_per_page]
        whole = [kind for kind in run.kinds if kind not in per_page]
        wanted = {kind: with_ending(stem, FORMATS[kind].ending) for kind in whole}
        self.files, sources = self._lacking(wanted, self.selected), list[PageSource]()
        if self.files or per_page:
            failures = run.summary.failed_files
            sources = find_pages(path, run.pages, run.fail_file, run.skip)
            if run.summary.failed_files > failures:
                return
            if sources[0].stamp != stamp:
                raise DataError(f"{path}: it has changed while it was being read")
            made_from.page_count = sources[0].pages
        self.markup: dict[int, dict[str, Path]] = {}
        # A run that was killed may have written a page's file, but not yet what it found there.
        unknown = set().union(*made_from.results.values()) - made_from.pages.keys()
        for one in sources:
            wanted = {kind: markup_file(one, stem, kind) for kind in per_page}
            self.markup[one.number] = self._lacking(wanted, [one.number])
            if self.files or self.markup[one.number] or one.number in unknown:
                self.sources.append(one)
        run.summary.already_read += not self.sources
        if not self.sources and not made_from.results:
            _review_unrecorded(run, path, with_ending(stem, FORMATS["json"].ending))

    @property
    def selected(self) -> list[int]:
        numbers, wanted = range(1, self.made_from.page_count + 1), parse_selection(self._run.pages)
        return [number for number in numbers if any(number in part for part in wanted)]

    def stale(self) -> list[Path]:
        """The results that were made from earlier files of its name."""
        others = (one for one in self.record.inputs if one is not self.made_from)
        return [self.stem.with_name(name) for one in others for name in one.results]

    def _lacking(self, files: dict[str, Path], pages: list[int]) -> dict[str, Path]:
        """Those of the `files` that are to be written with these pages of the input."""
        run, path = self._run, self.path
        there = {} if run.overwrite else files
        present = [result for kind, result in there.items() if _holds_a_result(kind, result)]
        for result in present:
            earlier = self.record.input_of(result.name) or _in_a_neighbours_record(result)
            if earlier is None:  # then only the times can hint that it is from another input
                run.review.unrecorded_results += 1
                if result.stat().st_mtime < os.path.getmtime(path):
                    log.warning(
                        f"{path} is newer than {result}, which stays; `overwrite=True` replaces it"
                    )
                continue
            if earlier is not self.made_from:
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
