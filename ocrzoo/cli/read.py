"""ocrzoo read"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ocrzoo.cli.common import add_device_arguments, chosen_context, set_threads
from ocrzoo.cli.output import escaped, print_message
from ocrzoo.errors import SettingsError
from ocrzoo.installation import is_runtime
from ocrzoo.user_models import import_models

if TYPE_CHECKING:
    from ocrzoo.pages.inputs import PageSource
    from ocrzoo.pages.page import Page
    from ocrzoo.pages.reader import PageReader

    Results = Iterable[tuple[PageSource, Page]]

FORMATS = ("text", "alto", "hocr", "pdf")
_MARKUP_ENDINGS = {".alto": "alto", ".xml": "alto", ".hocr": "hocr", ".html": "hocr"}


class _NothingRead(Exception):
    """Every page failed, so there is no result."""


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
    if (kind := args.format or ("pdf" if ending == ".pdf" else "text")) != "text" and not args.out:
        raise SettingsError(f"--format {kind} needs --out {'FILE' if kind == 'pdf' else 'FOLDER'}")
    reader, failures = open_reader(args), []
    from ocrzoo.pages.inputs import find_files, find_pages

    def fail(message: object) -> None:
        failures.append(True)
        print_message(f"error: {message}")

    files = [path for path, _ in find_files(args.files, fail)]
    if not (sources := find_pages(files, args.pages, fail)):
        return 2
    printed = not args.out or (args.json and kind != "text")
    results = _results(reader, sources, fail, args.json if printed else None)
    if args.out:
        models = filter(None, (reader.recognizer.folder, reader.detector.folder))
        inputs = [*files, *args.imports, *(path for one in models for path in one.paths())]
        _write(args, kind, inputs, sources, results)
    else:
        for _ in results:
            pass
    return 1 if failures else 0


def _results(
    reader: PageReader,
    sources: Sequence[PageSource],
    fail: Callable[[Any], None],
    as_json: bool | None,
) -> Iterator[tuple[PageSource, Page]]:
    """Read the pages under a progress bar, and print them unless `as_json` is None."""
    from tqdm import tqdm

    hidden, first = len(sources) < 2 or not sys.stderr.isatty(), True
    with tqdm(total=len(sources), unit="page", disable=hidden, leave=False) as bar:
        for source, result in zip(sources, reader.read_sources(sources), strict=True):
            bar.update()
            if isinstance(result, Exception):
                fail(result)
                continue
            if not result.lines:
                print_message(f"{source.name}: no text was found")
            if as_json is not None:
                tqdm.write(_as_text(result, as_json, first), end="")
                sys.stdout.flush()
            first = False
            yield source, result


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
    results: Results,
) -> None:
    from ocrzoo.pages.output.markup import SUFFIXES, MarkupFolder
    from ocrzoo.store.results import claim

    def write(draft: Path) -> None:
        pages = _at_least_one(results)
        if kind == "pdf":
            from ocrzoo.pages.output.searchable import write_pdf

            write_pdf(draft, sources, pages)
            return
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(_as_text(page, args.json, not at) for at, (_, page) in enumerate(pages))

    if kind in SUFFIXES:
        folder = MarkupFolder(args.out, kind, sources)
        with claim(folder.targets(), inputs, args.overwrite) as claimed:
            folder.write(claimed, results)
        return
    try:
        with claim([args.out], inputs, args.overwrite) as claimed:
            claimed.write(args.out, write)
    except _NothingRead:
        print_message(f"No page was read, so {args.out} was not written.")


def _at_least_one(results: Results) -> Results:
    result = None
    for result in results:
        yield result
    if result is None:
        raise _NothingRead
