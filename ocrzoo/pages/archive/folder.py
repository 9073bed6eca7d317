"""Reading each input into results of its own, and only if it lacks some."""

import itertools
import logging
import os
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing
from functools import partial
from itertools import chain, islice, takewhile, tee
from pathlib import Path

from ocrzoo.errors import DataError, SettingsError, StoreError, counted
from ocrzoo.io.atomic import writing
from ocrzoo.io.drafts import HIDDEN, remove_leftovers
from ocrzoo.io.folders import some_of
from ocrzoo.io.results import Claim, claim, identity
from ocrzoo.pages.archive.names import result_stems
from ocrzoo.pages.archive.planning import FileJob
from ocrzoo.pages.archive.record import all_records, record_path, recorded_pages
from ocrzoo.pages.archive.review import PageSummary
from ocrzoo.pages.archive.run import ArchiveRun
from ocrzoo.pages.input.sources import PageSource, parse_selection
from ocrzoo.pages.output import markup
from ocrzoo.pages.output.formats import FORMATS, PAGE_ENDINGS, with_ending
from ocrzoo.pages.page import Page

log = logging.getLogger(__name__)


def read_to_a_folder(run: ArchiveRun) -> None:
    out = Path(run.out)
    parse_selection(run.pages)  # a malformed one is refused once, and not for each file
    stems = list(result_stems(run.files, run.paths, out))
    is_beside = (
        identity(stem.parent) == identity(os.path.dirname(path) or ".") for path, stem in stems
    )
    if "pdf" in run.kinds and any(is_beside):
        raise SettingsError(f"the PDFs would lie among the inputs: give another `out` than {out}")
    inputs = {one for one in map(identity, run.inputs) if one}
    with run.progress(len(stems), "file") as bar:

        def jobs() -> Iterator[FileJob]:
            for path, stem in stems:
                bar.update()
                try:
                    job = FileJob(run, path, stem)
                except (DataError, SettingsError, StoreError) as error:
                    run.fail_file(error)
                else:
                    yield from [job] if job.sources else []

        # The reader works ahead of the writer, across the ends of files.
        for_reading, for_writing = tee(jobs())
        pages = run.reader.read_sources(chain.from_iterable(job.sources for job in for_reading))
        with closing(pages):
            for job in for_writing:
                own_pages = islice(pages, len(job.sources))
                try:
                    _ResultWriter(run, job, inputs).write(own_pages)
                except (SettingsError, StoreError) as error:
                    run.fail_file(error)  # a result is in the way, or cannot be written
                for _ in own_pages:  # the next file's pages come after these
                    pass
    for folder in {stem.parent for _, stem in stems}:
        remove_leftovers(folder)
        remove_leftovers(folder / HIDDEN)
    _review_folder(run, out)
    if count := run.review.unrecorded_results:
        log.warning(
            f"{out} has no record of {counted(count, 'result')} that stayed, as in a folder from "
            "an earlier release, so they may be from other files of the same names"
        )


def _review_folder(run: ArchiveRun, out: Path) -> None:
    given = {os.path.abspath(path): path for path in run.paths}
    for path in all_records(out):
        try:
            for number, one in recorded_pages(path).items():
                name = given.get(one.path, one.given)
                run.review.add(one.path, number, one.pages[number], name, one.sha256)
        except StoreError:
            run.review.unseen_files += 1
    run.review.to_check.sort(key=lambda page: (page.path, page.page))


class _ResultWriter:
    """Writes the results of one input, so that the record is true of them at any moment."""

    def __init__(self, run: ArchiveRun, job: FileJob, inputs: Collection[tuple[int, int]]) -> None:
        self._run, self._job, self._inputs = run, job, inputs
        self._overwrite, self._record = run.overwrite, record_path(job.stem)
        formats = (FORMATS[kind] for kind in run.kinds)
        self._endings = [one.ending for one in formats if one.is_per_page]
        self._of_pages = {
            path: [number] for number, files in job.markup.items() for path in files.values()
        }

    def write(self, pages: Iterator[Page | DataError]) -> None:
        """A file with a page that fails gets no result that would lack it."""
        run, job = self._run, self._job
        with (
            self._claim(job.files.values(), self._overwrite) as claimed,
            self._claim([self._record], overwrite=True) as self._record_claim,
            run.writer(claimed, job.files) as results,
        ):
            if not results.prepare(job.sources, run.fail_file) and not self._of_pages:
                return

            def store(source: PageSource, page: Page) -> None:
                results.add(source, page)
                self._write_markup(source, page)
                job.made_from.pages[source.number] = PageSummary.of(page.to_json())

            pairs = zip(job.sources, pages, strict=True)
            taken = [run.take(*pair, store) for pair in pairs]
            drafts = results.finish() if all(taken) else {}
            if drafts and job.sources[0].has_changed:
                raise StoreError(f"{job.path}: it has changed while it was being read")
            if drafts or (any(taken) and job.made_from.results):
                self._note(dict.fromkeys(drafts, job.selected))
            for path, draft in drafts.items():
                claimed.put(path, draft)
            if not all(taken) and job.files and len(taken) > 1:
                log.info("%s gets no result; `pages` can leave out what fails", job.path)
        self._warn_of_stale_results()

    def _warn_of_stale_results(self) -> None:
        job = self._job
        if self._overwrite and (names := [str(path) for path in job.stale() if path.exists()]):
            log.warning(
                f"Results in other formats are still those of the file before {job.path}; "
                f"name their `format` too, or delete them: {some_of(names, 3)}"
            )

    def _claim(self, files: Collection[Path], overwrite: bool) -> AbstractContextManager[Claim]:
        protected = [path for path in files if identity(path) in self._inputs]
        return claim(files, protected, overwrite, made_from=[self._job.path], tidy=False)

    def _note(self, results: dict[Path, list[int]], surplus: Collection[Path] = ()) -> None:
        """Record results before they are written. What has their names from other pages goes."""
        job = self._job
        replaced = [
            path for path in results if job.made_from.results.get(path.name) != results[path]
        ]
        job.record.assign(
            {path.name: pages for path, pages in results.items()},
            job.made_from,
            self._run.reader.redo,
        )
        draft = self._record_claim.draft(self._record, job.record.write)
        for path in [*replaced, *surplus] if self._overwrite else []:
            if identity(path) not in self._inputs and path.is_file():
                with writing(path):
                    path.resolve().unlink()
        self._record_claim.put(self._record, draft)

    def _write_markup(self, source: PageSource, page: Page) -> None:
        files = self._job.markup[source.number]
        contents = markup.markup_contents(source, page, files) if files else {}
        if contents and self._of_pages:  # once, as the record grows with the pages
            self._note(self._of_pages, self._surplus() if self._overwrite else [])
            self._of_pages = {}
        for path, content in contents.items():
            # The image may be there from another format, or from a run that was stopped.
            if not (path.is_file() and path.read_bytes() == content):
                with self._claim([path], self._overwrite) as claimed:
                    claimed.write(path, partial(Path.write_bytes, data=content))

    def _surplus(self) -> list[Path]:
        """An earlier input's files of single pages in these formats, and their copied images."""
        job = self._job
        found = [path for path in job.stale() if path.suffix in self._endings]
        first = 1 if markup.is_single_image(job.sources[0]) else job.made_from.page_count + 1
        for ending in self._endings:  # those of a folder without a record
            later = (
                with_ending(job.stem, f"-{number:04}{ending}") for number in itertools.count(first)
            )
            found += takewhile(_is_no_inputs_own, later)
        kept = set(PAGE_ENDINGS) - set(self._endings)
        numbered = (path for path in found if path.stem != job.stem.name)
        alone = (path for path in numbered if not any(path.with_suffix(e).exists() for e in kept))
        return found + [path.with_suffix(".png") for path in alone]


def _is_no_inputs_own(path: Path) -> bool:
    """Whether the file is there, and is not the result of an input such as b-0003.png."""
    return path.exists() and not record_path(path.with_suffix("")).exists()
