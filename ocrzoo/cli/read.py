"""ocrzoo read"""

from __future__ import annotations

import argparse
import functools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ocrzoo.cli.common import add_device_arguments, chosen_context, set_threads
from ocrzoo.cli.output import escaped, print_message
from ocrzoo.errors import DataError, SettingsError, counted
from ocrzoo.registry.flags import at_least
from ocrzoo.system.installation import is_runtime
from ocrzoo.user_models import import_models

if TYPE_CHECKING:
    from ocrzoo.pages.input.sources import PageSource
    from ocrzoo.pages.page import Page
    from ocrzoo.pages.reader import PageReader

    StorePage = Callable[[PageSource, Page], None]

FORMATS = ("text", "alto", "hocr", "pdf")
_SHOWN_WARNINGS = 3  # of one page
_MARKUP_ENDINGS = {".alto": "alto", ".xml": "alto", ".hocr": "hocr", ".html": "hocr"}


class _NothingRead(Exception):
    """Every page failed, so there is no result."""


@dataclass
class _Counts:
    """Names what fails or is skipped, and counts it all for the end of the run."""

    pages: int = 0
    files: int = 0
    failed_pages: int = 0
    failed_files: int = 0
    skipped: int = 0

    def fail_file(self, error: DataError) -> None:
        self.failed_files += 1
        print_message(f"error: {error}")

    def fail_page(self, error: DataError) -> None:
        self.failed_pages += 1
        print_message(f"error: {error}")

    def skip(self, name: str, reason: str) -> None:
        self.skipped += 1
        print_message(f"warning: Skipped {name}: {reason}")

    def __str__(self) -> str:
        return (
            f"Read {counted(self.pages, 'page')} of {counted(self.files, 'file')}; "
            f"{counted(self.failed_files, 'file')} and {counted(self.failed_pages, 'page')} "
            f"failed; {self.skipped:,} skipped."
        )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE", nargs="+", help="images, TIFFs, PDFs, or folders of them")
    add("--model", help="the model that reads the lines (default: lstm_ctc_print)")
    add(
        "--detector", metavar="MODEL", help="the one that finds them (default: line_detector_print)"
    )
    add("--pages", metavar="LIST", help="the pages to read of each file, as in 1-5 or 2,7-")
    text = "what to write; by default text, or what the ending of --out says: .pdf or .json"
    add("--format", choices=FORMATS, type=str.lower, help=text)
    text = (
        "the file to write, or for alto and hocr a folder; text goes to standard output without it"
    )
    add("--out", metavar="PATH", type=Path, help=text)
    add("--overwrite", action="store_true", help="replace earlier results, but never an input file")
    text = "the resolution of images, which sets the size of their pages in a PDF"
    add("--dpi", type=at_least(1), metavar="N", help=text)
    text = "let a signed PDF into the result, without its signatures"
    add("--remove-signatures", action="store_true", help=text)
    add_device_arguments(parser)


def open_reader(args: argparse.Namespace) -> PageReader:
    """The reader of the flags `model`, `detector` and those of `add_device_arguments`."""
    threads = set_threads(args.threads)
    import_models(args.imports)
    from ocrzoo.pages.reader import DETECTOR, MODEL, PageReader

    context = chosen_context(args, only_onnx=is_runtime())
    return PageReader(args.model or MODEL, args.detector or DETECTOR, context, threads)


def run(args: argparse.Namespace) -> int:
    ending = args.out.suffix.lower() if args.out and not args.format else ""
    if markup := _MARKUP_ENDINGS.get(ending):
        raise SettingsError(
            f"{markup} has a file for each page: use --format {markup} --out FOLDER"
        )
    args.json |= ending in (".json", ".jsonl")
    kind = args.format or ("pdf" if ending == ".pdf" else "text")
    if kind != "text" and not args.out:
        raise SettingsError(f"--format {kind} needs --out {'FILE' if kind == 'pdf' else 'FOLDER'}")
    if args.dpi and kind != "pdf":
        print_message("warning: --dpi is not used: it only sets the size of pages in a PDF")
    reader, counts = open_reader(args), _Counts()
    from ocrzoo.pages.input.sources import find_files, find_pages

    files = [path for path, _ in find_files(args.files, counts.fail_file, counts.skip)]
    sources = find_pages(files, args.pages, counts.fail_file, counts.skip)
    printed = not args.out or (args.json and kind != "text")

    def read(selected: Sequence[PageSource], store: StorePage | None) -> Iterator[Page]:
        return _read(reader, selected, store, counts, args.json if printed else None)

    if sources and args.out:
        inputs = [
            *files,
            *args.imports,
            *(path for model in reader.folders for path in model.paths()),
        ]
        _write(args, kind, inputs, sources, read, counts)
    else:
        _exhaust(read(sources, None))
    had_pages = counts.pages or counts.failed_pages
    if had_pages or counts.failed_files + counts.skipped > 1:  # one refusal stays one line
        print_message(str(counts))
    return 2 if not had_pages else 1 if counts.failed_files or counts.failed_pages else 0


def _read(
    reader: PageReader,
    sources: Sequence[PageSource],
    store: StorePage | None,
    counts: _Counts,
    as_json: bool | None,
) -> Iterator[Page]:
    """Read and store the pages under a progress bar, and print them unless `as_json` is None."""
    from tqdm import tqdm

    hidden, files = len(sources) < 2 or not sys.stderr.isatty(), set()
    with tqdm(total=len(sources), unit="page", disable=hidden, leave=False) as bar:
        for source, result in zip(sources, reader.read_sources(sources), strict=True):
            bar.update()
            try:
                if isinstance(result, DataError):
                    raise result
                if store:
                    store(source, result)
            except DataError as error:
                counts.fail_page(error)
                continue
            for warning in result.warnings[:_SHOWN_WARNINGS]:
                place = "from ({}, {}) to ({}, {})".format(*warning.box)
                print_message(f"warning: {source.name}: {warning.message} {place}")
            if more := len(result.warnings[_SHOWN_WARNINGS:]):
                print_message(f"warning: {source.name}: --json lists {more} more such places")
            if not result.lines and not result.warnings:
                print_message(f"{source.name}: no text was found")
            if as_json is not None:
                tqdm.write(_as_text(result, as_json, first=not counts.pages), end="")
                sys.stdout.flush()
            files.add(source.path)
            counts.pages, counts.files = counts.pages + 1, len(files)
            yield result


def _exhaust(pages: Iterable[Page]) -> None:
    for _ in pages:
        pass


def _as_text(page: Page, as_json: bool, first: bool) -> str:
    """In plain text, a form feed on a line of its own separates the pages."""
    if as_json:
        return json.dumps(page.to_json()) + "\n"
    return "\f\n" * (not first) + "".join(escaped(line.text) + "\n" for line in page.lines)


def _write(
    args: argparse.Namespace,
    kind: str,
    inputs: Sequence[str | Path],
    sources: Sequence[PageSource],
    read: Callable[[Sequence[PageSource], StorePage | None], Iterator[Page]],
    counts: _Counts,
) -> None:
    from ocrzoo.io.results import claim
    from ocrzoo.pages.output.markup import SUFFIXES, MarkupFolder
    from ocrzoo.pages.output.pdf.searchable import SearchablePdf

    def write_text(draft: Path) -> None:
        with draft.open("w", encoding="utf-8") as file:
            pages = enumerate(read(sources, None))
            file.writelines(_as_text(page, args.json, not at) for at, page in pages)
        if not counts.pages:
            raise _NothingRead

    def write_pdf(draft: Path) -> None:
        with SearchablePdf(args.dpi, args.remove_signatures) as pdf:
            _exhaust(read(pdf.prepare(sources, counts.fail_file), pdf.add))
            if not counts.pages:
                raise _NothingRead
            pdf.save(draft)

    if kind in SUFFIXES:
        folder = MarkupFolder(args.out, kind, sources)
        with claim(folder.targets(), inputs, args.overwrite) as claimed:
            _exhaust(read(sources, functools.partial(folder.write, claimed)))
        return
    try:
        with claim([args.out], inputs, args.overwrite) as claimed:
            claimed.write(args.out, write_pdf if kind == "pdf" else write_text)
    except _NothingRead:
        if counts.failed_pages:
            print_message(f"No page was read, so {args.out} was not written.")
