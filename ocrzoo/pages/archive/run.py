"""What a run over many files is asked to do, and what it tells: the failures and the counts."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from ocrzoo.errors import DataError, OcrzooError, counted
from ocrzoo.io.results import Claim
from ocrzoo.pages.archive.review import Review
from ocrzoo.pages.input.sources import PageSource, Selection, find_files, warn_of_skip
from ocrzoo.pages.output.formats import writes_a_folder
from ocrzoo.pages.output.results import PageWriter
from ocrzoo.pages.page import Page
from ocrzoo.pages.reader import PageReader, warn_about

log = logging.getLogger(__name__)


@dataclass
class ArchiveSummary:
    """What `read_archive` has done.

    Attributes:
        pages: The number of pages that were read.
        files: The number of files that they are from.
        already_read: The number of files that had all their results.
        skipped: The number of things that are no pages, such as files of other kinds.
        failed_files: The number of files that could not be opened, or got no result.
        failed_pages: The number of pages that could not be read.
        errors: The message of each of those failures.
        to_check: The path and the number of each page that needs a look, in all of a folder.
        is_unwritten: Whether the one file for all pages could not be written.
    """

    pages: int = 0
    files: int = 0
    already_read: int = 0
    skipped: int = 0
    failed_files: int = 0
    failed_pages: int = 0
    errors: list[str] = field(default_factory=list)
    to_check: list[tuple[str, int]] = field(default_factory=list)
    is_unwritten: bool = False

    @property
    def came_to_nothing(self) -> bool:
        return self.is_unwritten or not (self.pages or self.failed_pages or self.already_read)

    def __str__(self) -> str:
        done = f", {self.already_read:,} of them as already read" if self.already_read else ""
        return (
            f"Read {counted(self.pages, 'page')} of {counted(self.files, 'file')}; "
            f"{counted(self.failed_files, 'file')} and {counted(self.failed_pages, 'page')} "
            f"failed; {self.skipped + self.already_read:,} skipped{done}; "
            f"{counted(len(self.to_check), 'page')} to check"
        )


@dataclass
class ArchiveRun:
    """The arguments of `read_archive`, and what has come of them so far.

    Attributes:
        imports: Further files that must not be written.
        paths: The files that were found at `files`. Those in a folder `out` are results, unless
            that is an input too.
        inputs: Every file that the run reads, and so must not write.
    """

    reader: PageReader
    files: Sequence[str]
    out: str
    kinds: list[str]
    pages: Selection = None
    overwrite: bool = False
    report: Path | None = None
    dpi: float | None = None
    remove_signatures: bool = False
    on_page: Callable[[Page], object] | None = None
    bar: bool = False
    imports: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.summary, self.review, self._last_path = ArchiveSummary(), Review(), ""
        self.to_a_folder = writes_a_folder(self.kinds, self.out)
        ignored = [Path(path) for path in (self.to_a_folder and self.out, self.report) if path]
        found = find_files(self.files, self.fail_file, self.skip, ignored)
        self.paths = [path for path, _ in found]
        models = (path for folder in self.reader.folders for path in folder.paths())
        self.inputs: list[str | Path] = [*self.paths, *self.imports, *models]

    def progress(self, total: int, unit: str) -> tqdm:
        return tqdm(total=total, unit=unit, disable=total < 2 or not self.bar, leave=False)

    def writer(self, claimed: Claim, targets: dict[str, Path]) -> PageWriter:
        return PageWriter(claimed, targets, self.dpi, self.remove_signatures, self.reader.redo)

    def take(
        self,
        source: PageSource,
        result: Page | DataError,
        store: Callable[[PageSource, Page], None],
    ) -> bool:
        """Store a page, and count it. False if it failed."""
        try:
            if isinstance(result, DataError):
                raise result
            store(source, result)
        except DataError as error:
            self.summary.failed_pages += 1
            self._fail(error)
            return False
        warn_about(source.name, result)
        if self.on_page:
            self.on_page(result)
        self.summary.pages += 1
        self.summary.files += source.path != self._last_path
        self._last_path = source.path
        return True

    def fail_file(self, error: OcrzooError) -> None:
        self.summary.failed_files += 1
        self._fail(error)

    def skip(self, name: str, reason: str) -> None:
        self.summary.skipped += 1
        warn_of_skip(name, reason)

    def _fail(self, error: OcrzooError) -> None:
        log.error("%s", error)
        self.summary.errors.append(str(error))
