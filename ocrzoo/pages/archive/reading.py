"""Reading files into a folder of results, or into one file."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ocrzoo.errors import SettingsError, StoreError
from ocrzoo.formats.templates import report_file
from ocrzoo.io.results import PathLike, claim
from ocrzoo.pages.archive.folder import read_to_a_folder
from ocrzoo.pages.archive.review import MARK, PageSummary
from ocrzoo.pages.archive.run import ArchiveRun, ArchiveSummary
from ocrzoo.pages.input.sources import PageSource, Selection, find_pages
from ocrzoo.pages.output.formats import choose_formats
from ocrzoo.pages.page import Page
from ocrzoo.pages.reader import PageReader

log = logging.getLogger(__name__)


def read_archive(
    files: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    format: str | Sequence[str] | None = None,
    pages: Selection = None,
    overwrite: bool = False,
    report: PathLike | None = None,
    dpi: float | None = None,
    remove_signatures: bool = False,
    reader: PageReader | None = None,
    on_page: Callable[[Page], object] | None = None,
    bar: bool = False,
) -> ArchiveSummary:
    """Read files and write their results, as `ocrzoo read --out` does.

    A file or a page that fails is logged and listed in the summary, and the others are still read.

    Args:
        files: The paths of images, TIFFs, PDFs, or folders of them.
        out: A folder, in which each input gets the results that it lacks. Or, if it has an ending
            such as .pdf, one file for all pages.
        format: One or several of text, json, markdown, pdf, alto and hocr; by default text, or
            what the ending of `out` says.
        pages: The pages to read of each file, from 1, as in 3, "1-5" or [2, 7].
        overwrite: Whether to replace earlier results. An input is never replaced.
        report: An HTML file to write, which shows the pages that need a look.
        dpi: The resolution of images, which sets the size of their pages in a PDF.
        remove_signatures: Whether a signed PDF gets a result, without its signatures.
        reader: By default one with the pretrained models.
        on_page: Is given each `Page` that was read.
        bar: Whether to show a progress bar.

    Raises:
        SettingsError: The arguments do not go together, or `out` is in the way.
    """
    given = [files] if isinstance(files, str | os.PathLike) else list(files)
    if not (given and all(isinstance(path, str | os.PathLike) and path for path in (*given, out))):
        raise SettingsError("give the paths of files and of `out`; PageReader.read takes images")
    # A Path drops the slash at its end, by which the command tells a new folder.
    target = os.fspath(out) + os.sep * (not Path(out).suffix and not os.path.isfile(out))
    selection = pages if pages is None or isinstance(pages, str | int) else list(pages)
    options = overwrite, Path(report) if report else None, dpi, remove_signatures, on_page, bar
    kinds, paths = choose_formats(format, target), [os.fspath(path) for path in given]
    return read_files(ArchiveRun(reader or PageReader(), paths, target, kinds, selection, *options))


def read_files(run: ArchiveRun) -> ArchiveSummary:
    """Ends with the report and the counts. Without `out`, the pages go only to `on_page`."""
    if run.dpi and "pdf" not in run.kinds:
        log.warning("`dpi` is not used: it only sets the size of pages in a PDF")
    summary, shown = run.summary, set[str]()
    with report_file(run.report, MARK, run.inputs, shown, run.overwrite) as write_report:
        (read_to_a_folder if run.to_a_folder else _read_to_one_file)(run)
        summary.to_check = [(page.path, page.page) for page in run.review.to_check]
        shown.update(path for path, _ in summary.to_check)
        if report := not summary.came_to_nothing and run.report:
            write_report(run.review.html(summary.errors))
    is_one_refusal = not summary.pages and summary.failed_files + summary.skipped < 2
    if not (summary.came_to_nothing and is_one_refusal):  # which stays one line
        log.info("%s%s.", summary, f" (see {report})" if report else "")
    return summary


def _read_to_one_file(run: ArchiveRun) -> None:
    found = find_pages(run.paths, run.pages, run.fail_file, run.skip)
    if not found:
        return
    targets = {run.kinds[0]: Path(run.out)} if run.out else {}
    with (
        claim(targets.values(), run.inputs, run.overwrite, made_from=run.paths) as claimed,
        run.writer(claimed, targets) as writer,
    ):

        def store(source: PageSource, page: Page) -> None:
            writer.add(source, page)
            run.review.add(source.path, source.number, PageSummary.of(page.to_json()))

        sources = writer.prepare(found, run.fail_file)
        with run.progress(len(sources), "page") as bar:
            for source, result in zip(sources, run.reader.read_sources(sources), strict=True):
                bar.update()
                run.take(source, result, store)
        try:
            drafts = writer.finish()
            for source in {one.path: one for one in sources if targets}.values():
                if source.has_changed:
                    raise StoreError(f"{run.out} is not written, as {source.path} has changed")
            for target, draft in drafts.items():
                claimed.put(target, draft)
        except StoreError as error:
            run.summary.is_unwritten = True
            run.fail_file(error)
            return
        if not drafts and run.out and run.summary.failed_pages:
            log.info("No page was read, so %s was not written.", run.out)
