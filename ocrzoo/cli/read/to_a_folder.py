"""Reading each input into results of its own, and only if it lacks some."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from typing import NamedTuple

from ocrzoo.cli.output import print_message
from ocrzoo.cli.read.reporting import Run
from ocrzoo.errors import DataError, SettingsError, StoreError
from ocrzoo.io.drafts import remove_leftovers
from ocrzoo.io.results import claim, identity
from ocrzoo.pages.input.sources import PageSource, find_pages
from ocrzoo.pages.output import markup
from ocrzoo.pages.output.results import SUFFIXES, Results
from ocrzoo.pages.output.tree import result_stems, with_ending
from ocrzoo.pages.page import Page


class _Job(NamedTuple):
    """An input, and the results that it lacks: files of all its pages, and those of single ones."""

    path: str
    sources: Sequence[PageSource]
    files: dict[str, Path]
    markup: dict[int, dict[str, Path]]  # by the number of the page


def read_to_a_folder(run: Run, kinds: list[str]) -> None:
    out = Path(run.args.out)
    stems = list(result_stems(run.args.files, run.files, out))
    is_beside = (
        identity(stem.parent) == identity(os.path.dirname(path) or ".") for path, stem in stems
    )
    if "pdf" in kinds and any(is_beside):
        raise SettingsError(f"the PDFs would lie among the inputs: give another --out than {out}")
    writer = _Writer(run, kinds)
    with run.progress(len(stems), "file") as bar:

        def jobs() -> Iterator[_Job]:
            for path, stem in stems:
                bar.update()
                if job := writer.plan(path, stem):
                    yield job

        # The reader works ahead of the writer, across the ends of files.
        for_reading, for_writing = tee(jobs())
        pages = run.reader.read_sources(chain.from_iterable(job.sources for job in for_reading))
        with closing(pages):
            for job in for_writing:
                writer.write(job, islice(pages, len(job.sources)))
    for folder in {stem.parent for _, stem in stems}:
        remove_leftovers(folder)


class _Writer:
    def __init__(self, run: Run, kinds: list[str]) -> None:
        self._run, self._kinds, self._overwrite = run, kinds, run.args.overwrite
        self._inputs = set(map(identity, run.inputs)) - {None}
        self._printed_as = "json" if run.args.json and kinds != ["json"] else None

    def plan(self, path: str, stem: Path) -> _Job | None:
        """None if the input has all its results, or cannot be opened."""
        run = self._run
        files = {
            kind: with_ending(stem, SUFFIXES[kind]) for kind in self._kinds if kind in SUFFIXES
        }
        lacking, sources = self._lacking(files), list[PageSource]()
        per_page = [kind for kind in self._kinds if kind not in SUFFIXES]
        if lacking or per_page:
            failures = run.failed_files
            sources = find_pages(path, run.args.pages, run.fail_file, run.skip)
            if run.failed_files > failures:
                return None
        pages = {
            source.number: {kind: markup.markup_file(source, stem, kind) for kind in per_page}
            for source in sources
        }
        if not self._overwrite:
            _warn_if_newer(
                path, [one for some in (files, *pages.values()) for one in some.values()]
            )
        pages = {number: self._lacking(some) for number, some in pages.items()}
        sources = [source for source in sources if lacking or pages[source.number]]
        if not sources:
            run.finished += 1
            self._review_earlier(path, with_ending(stem, SUFFIXES["json"]))
        return _Job(path, sources, lacking, pages) if sources else None

    def write(self, job: _Job, pages: Iterator[Page | DataError]) -> None:
        """A file with a page that fails gets no result that would lack it."""
        run = self._run
        try:
            with (
                claim(job.files.values(), self._protected(job.files), self._overwrite) as claimed,
                Results(claimed, job.files, run.pdf_options) as results,
            ):
                if not results.prepare(job.sources, run.fail_file) and not any(job.markup.values()):
                    return

                def store(source: PageSource, page: Page) -> None:
                    results.add(source, page)
                    self._write_markup(source, page, job.markup[source.number])

                pairs = zip(job.sources, pages, strict=True)
                taken = [run.take(*pair, store, self._printed_as) for pair in pairs]
                if all(taken):
                    results.finish()
                elif job.files and len(taken) > 1:
                    print_message(f"{job.path} gets no result; --pages can leave out what fails")
        except (SettingsError, StoreError) as error:  # a result is in the way, or cannot be written
            run.fail_file(error)
        finally:
            for _ in pages:  # the next file's pages come after these
                pass

    def _lacking(self, files: dict[str, Path]) -> dict[str, Path]:
        return {kind: path for kind, path in files.items() if self._overwrite or not path.is_file()}

    def _protected(self, files: dict[str, Path]) -> list[Path]:
        return [path for path in files.values() if identity(path) in self._inputs]

    def _write_markup(self, source: PageSource, page: Page, files: dict[str, Path]) -> None:
        contents = markup.markup_contents(source, page, files) if files else {}
        for path, content in contents.items():
            # The image may be there from another format, or from a run that was stopped.
            if not (path.is_file() and path.read_bytes() == content):
                with claim([path], self._protected({"": path}), self._overwrite) as claimed:
                    claimed.write(path, partial(Path.write_bytes, data=content))

    def _review_earlier(self, path: str, result: Path) -> None:
        review = self._run.review
        if not review:
            return
        try:
            with result.open(encoding="utf-8") as file:
                for line in file:
                    review.add({**json.loads(line), "path": path})
        except (OSError, ValueError, LookupError, TypeError):  # there is none, or it was edited
            review.unseen_files += 1


def _warn_if_newer(path: str, results: list[Path]) -> None:
    try:
        changed = os.path.getmtime(path)
        older = [
            result for result in results if result.is_file() and result.stat().st_mtime < changed
        ]
    except OSError:
        return  # reading it will report that
    if older:
        print_message(
            f"warning: {path} is newer than {older[0]}, which stays; --overwrite replaces it"
        )
