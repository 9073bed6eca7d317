"""What a run of `ocrzoo read` tells its user: what goes wrong, the counts, and the report."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ocrzoo.cli.output import print_message
from ocrzoo.cli.read.flags import Flags
from ocrzoo.errors import DataError, OcrzooError, counted
from ocrzoo.io.results import claim
from ocrzoo.pages.input.sources import PageSource, find_files
from ocrzoo.pages.output.results import PdfOptions, formatted
from ocrzoo.pages.output.review import MARK, PageSummary, Review
from ocrzoo.pages.page import Page
from ocrzoo.pages.reader import PageReader, warn_about


class Run(ExitStack):
    """It ends with the counts and, if nothing was raised, writes the report.

    Attributes:
        files: The inputs. Those in the folder `out` are results, unless that is an input too.
        inputs: Every file that the run reads, and so must not write.
        finished: How many inputs were skipped because they have their results.
    """

    def __init__(self, args: Flags, reader: PageReader, out: Path | None) -> None:
        super().__init__()
        self.args, self.reader = args, reader
        self.pdf_options = PdfOptions(args.dpi, args.remove_signatures, args.redo)
        self.review = Review()
        self._to_a_folder, self._is_unwritten = out is not None, False
        self.pages = self.failed_pages = self.failed_files = self.skipped = self.finished = 0
        self._read_files = 0
        self._last: PageSource | None = None
        ignored = [path for path in (out, args.report) if path]
        self.files = [
            path for path, _ in find_files(args.files, self.fail_file, self.skip, ignored)
        ]
        models = (path for folder in reader.folders for path in folder.paths())
        self.inputs: list[str | Path] = [*self.files, *args.imports, *models]

    def __enter__(self) -> "Run":
        if self.args.report:
            self._shown: list[str] = []
            options: dict[str, Any] = {"mark": MARK, "flag": "--report", "made_from": self._shown}
            claiming = claim([self.args.report], self.inputs, self.args.overwrite, **options)
            self._report = self.enter_context(claiming)
        return self

    def __exit__(self, *error: Any) -> Any:
        try:
            if not error[0]:
                self._finish()
        finally:
            super().__exit__(*error)

    @property
    def status(self) -> int:
        if self._is_unwritten or not (self.pages or self.failed_pages or self.finished):
            return 2
        return 1 if self.failed_files or self.failed_pages else 0

    def progress(self, total: int, unit: str) -> tqdm:
        return tqdm(
            total=total, unit=unit, disable=total < 2 or not sys.stderr.isatty(), leave=False
        )

    def take(
        self,
        source: PageSource,
        result: Page | DataError,
        store: Callable[[PageSource, Page], None],
        printed_as: str | None,
    ) -> bool:
        """Store a page, print it in a format if one is given, and count it. False if it failed."""
        try:
            if isinstance(result, DataError):
                raise result
            store(source, result)
        except DataError as error:
            self.failed_pages += 1
            self._fail(error)
            return False
        warn_about(source.name, result)
        if printed_as:
            tqdm.write(formatted(result, printed_as, not self.pages), end="")
            sys.stdout.flush()
        if not self._to_a_folder:  # a folder's record gives its pages
            self.review.add(source.path, source.number, PageSummary.of(result.to_json()))
        self._read_files += not self._last or self._last.path != source.path
        self.pages, self._last = self.pages + 1, source
        return True

    def fail_file(self, error: OcrzooError) -> None:
        self.failed_files += 1
        self._fail(error)

    def fail_result(self, error: OcrzooError) -> None:
        """The one file for all pages could not be written."""
        self._is_unwritten = True
        self.fail_file(error)

    def skip(self, name: str, reason: str) -> None:
        self.skipped += 1
        print_message(f"warning: Skipped {name}: {reason}")

    def _fail(self, error: OcrzooError) -> None:
        print_message(f"error: {error}")
        self.review.failures.append(str(error))

    def _finish(self) -> None:
        if self.args.report and self.status != 2:
            self._shown += {page.path for page in self.review.to_check}
            content = self.review.html().encode(errors="replace")  # a name need not be Unicode
            self._report.write(self.args.report, partial(Path.write_bytes, data=content))
        if self.status == 2 and not self.pages and self.failed_files + self.skipped < 2:
            return  # one refusal stays one line
        finished = f", {self.finished:,} of them as already read" if self.finished else ""
        report = f" (see {self.args.report})" if self.args.report and self.status != 2 else ""
        print_message(
            f"Read {counted(self.pages, 'page')} of {counted(self._read_files, 'file')}; "
            f"{counted(self.failed_files, 'file')} and {counted(self.failed_pages, 'page')} "
            f"failed; {self.skipped + self.finished:,} skipped{finished}; "
            f"{counted(len(self.review.to_check), 'page')} to check{report}."
        )
