"""ocrzoo read"""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from ocrzoo.cli.common import add_device_arguments, chosen_context, set_threads
from ocrzoo.cli.output import print_message
from ocrzoo.errors import SettingsError
from ocrzoo.registry.flags import at_least
from ocrzoo.system.installation import is_runtime
from ocrzoo.user_models import import_models

if TYPE_CHECKING:
    from ocrzoo.pages.reader import PageReader

FORMATS = ("text", "json", "markdown", "pdf", "alto", "hocr")
_BY_ENDING = {".json": "json", ".jsonl": "json", ".md": "markdown", ".pdf": "pdf"}
_MARKUP_ENDINGS = {".alto": "alto", ".xml": "alto", ".hocr": "hocr", ".html": "hocr"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE", nargs="+", help="images, TIFFs, PDFs, or folders of them")
    add("--model", help="the model that reads the lines (default: lstm_ctc_print)")
    text = "the one that finds them (default: line_detector_print)"
    add("--detector", metavar="MODEL", help=text)
    add("--pages", metavar="LIST", help="the pages to read of each file, as in 1-5 or 2,7-")
    text = f"what to write: {', '.join(FORMATS)}; several, as in pdf,text, into a folder; "
    text += "by default text, or what the ending of --out says"
    add("--format", metavar="LIST", type=_formats, help=text)
    text = "one file for all pages; or a folder, as in out/, for a result of each input; "
    text += "by default standard output"
    add("--out", metavar="PATH", help=text)
    add("--overwrite", action="store_true", help="replace earlier results, but never an input file")
    text = "read a PDF's pictures even where it has text, and replace a hidden text layer"
    add("--redo", action="store_true", help=text)
    text = "write an HTML page that shows the pages which need a look"
    add("--report", metavar="FILE", type=Path, help=text)
    text = "the resolution of images, which sets the size of their pages in a PDF"
    add("--dpi", type=at_least(1), metavar="N", help=text)
    text = "let a signed PDF into the result, without its signatures"
    add("--remove-signatures", action="store_true", help=text)
    add_device_arguments(parser)


def _formats(text: str) -> list[str]:
    names = [name.strip() for name in text.lower().split(",") if name.strip()]
    names = [{"txt": "text", "md": "markdown"}.get(name, name) for name in names]
    if not names or not set(names) <= set(FORMATS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(FORMATS)}, not {text!r}")
    return list(dict.fromkeys(names))


def open_reader(args: argparse.Namespace, redo: bool = False) -> PageReader:
    """The reader of the flags `model`, `detector` and those of `add_device_arguments`."""
    threads = set_threads(args.threads)
    import_models(args.imports)
    from ocrzoo.pages.reader import DETECTOR, MODEL, PageReader

    context = chosen_context(args, only_onnx=is_runtime())
    return PageReader(args.model or MODEL, args.detector or DETECTOR, context, threads, redo)


def run(args: argparse.Namespace) -> int:
    kinds, to_a_folder = _what_to_write(args)
    if args.dpi and "pdf" not in kinds:
        print_message("warning: --dpi is not used: it only sets the size of pages in a PDF")
    reader = open_reader(args, args.redo)
    from ocrzoo.cli.read.reporting import Run
    from ocrzoo.cli.read.to_a_folder import read_to_a_folder
    from ocrzoo.cli.read.to_one_place import read_to_one_place

    with Run(args, reader, Path(args.out) if to_a_folder else None) as current:
        (read_to_a_folder if to_a_folder else read_to_one_place)(current, kinds)
    return current.status


def _what_to_write(args: argparse.Namespace) -> tuple[list[str], bool]:
    """The formats, and whether each input gets results of its own in a folder."""
    out = args.out or ""
    to_a_folder = out.endswith(("/", os.sep)) or os.path.isdir(out)
    ending = "" if to_a_folder or args.format else Path(out).suffix.lower()
    if markup := _MARKUP_ENDINGS.get(ending):
        raise SettingsError(
            f"{markup} has a file for each page: use --format {markup} --out FOLDER"
        )
    kinds = args.format or [_BY_ENDING.get(ending, "text")]
    if args.json and kinds == ["text"] and not (to_a_folder and args.format):
        kinds = ["json"]
    needs_a_folder = len(kinds) > 1 or kinds[0] in _MARKUP_ENDINGS.values()
    if not out and (needs_a_folder or kinds == ["pdf"]):
        place = "FOLDER/" if needs_a_folder else "FILE"
        raise SettingsError(f"--format {','.join(kinds)} needs --out {place}")
    if not out and args.json and kinds == ["markdown"]:
        raise SettingsError("--json and --format markdown would both print: add --out")
    if len(kinds) > 1 and not to_a_folder and Path(out).suffix:
        raise SettingsError(f"several formats need a folder, as in --out {Path(out).stem}/")
    if (to_a_folder or needs_a_folder) and os.path.lexists(Path(out)) and not os.path.isdir(out):
        raise SettingsError(
            f"{Path(out)} is a file: --format {','.join(kinds)} needs a folder as --out"
        )
    return kinds, to_a_folder or needs_a_folder
