"""ocrzoo read"""

from __future__ import annotations

import sys
from dataclasses import dataclass, fields
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ocrzoo.cli.common import DeviceFlags, set_threads
from ocrzoo.errors import SettingsError
from ocrzoo.options import option
from ocrzoo.pages.output.formats import FORMATS, choose_formats, names_a_folder, writes_a_folder
from ocrzoo.system.installation import is_runtime
from ocrzoo.user_models import import_models

if TYPE_CHECKING:
    from ocrzoo.pages.page import Page
    from ocrzoo.pages.reader import PageReader


@dataclass(frozen=True)
class Flags(DeviceFlags):
    files: tuple[str, ...] = option(
        "images, TIFFs, PDFs, or folders of them", positional=True, required=True, metavar="FILE"
    )
    model: str | None = option(
        "the one model that reads the lines; by default lstm_ctc_print, "
        "and the other pretrained readers where that fails",
        metavar="MODEL",
    )
    detector: str | None = option(
        "the one that finds them (default: line_detector_print)", metavar="MODEL"
    )
    pages: str | None = option("the pages to read of each file, as in 1-5 or 2,7-", metavar="LIST")
    format: str | None = option(
        f"what to write: {', '.join(FORMATS)}; several, as in pdf,text, into a folder; "
        "by default text, or what the ending of --out says",
        metavar="LIST",
    )
    out: str = option(
        "one file for all pages; or a folder, as in out/, for a result of each input; "
        "by default standard output",
        "",
        metavar="PATH",
    )
    overwrite: bool = option("replace earlier results, but never an input file", False)
    redo: bool = option(
        "read a PDF's pictures even where it has text, and replace a hidden text layer", False
    )
    report: Path | None = option(
        "write an HTML page that shows the pages which need a look", metavar="FILE"
    )
    dpi: int | None = option(
        "the resolution of images, which sets the size of their pages in a PDF", least=1
    )
    remove_signatures: bool = option(
        "let a signed PDF into the result, without its signatures", False
    )


def open_reader(
    args: DeviceFlags, model: str | None, detector: str | None, redo: bool = False
) -> PageReader:
    threads = set_threads(args.threads)
    import_models(args.imports)
    from ocrzoo.pages.reader import PageReader

    context = args.context(only_onnx=is_runtime())
    return PageReader(model, detector, context, threads, redo)


def run(args: Flags) -> int:
    kinds = choose_formats(args.format, args.out)
    if args.json and kinds == ["text"] and not (args.format and names_a_folder(args.out)):
        kinds = ["json"]
    writes_a_folder(kinds, args.out)  # this refuses what does not fit, before the models load
    if not args.out and args.json and kinds != ["json"]:
        raise SettingsError(f"--json and --format {kinds[0]} would both print: add --out")
    printed_as = kinds[0] if not args.out else "json" if args.json and kinds != ["json"] else None
    reader, numbers = open_reader(args, args.model, args.detector, args.redo), count()
    from tqdm import tqdm

    from ocrzoo.pages.archive.reading import read_files
    from ocrzoo.pages.archive.run import ArchiveRun
    from ocrzoo.pages.output.results import formatted

    def show(page: Page) -> None:
        if printed_as:
            tqdm.write(formatted(page, printed_as, is_first=not next(numbers)), end="")
            sys.stdout.flush()

    own = {one.name: vars(args)[one.name] for one in fields(ArchiveRun) if one.name in vars(args)}
    summary = read_files(
        ArchiveRun(reader, **own, kinds=kinds, on_page=show, bar=sys.stderr.isatty())
    )
    return 2 if summary.came_to_nothing else 1 if summary.errors else 0
