"""ocrzoo read"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ocrzoo.cli.common import DeviceFlags, set_threads
from ocrzoo.cli.output import print_message
from ocrzoo.cli.read.flags import FORMATS, Flags
from ocrzoo.errors import SettingsError
from ocrzoo.system.installation import is_runtime
from ocrzoo.user_models import import_models

if TYPE_CHECKING:
    from ocrzoo.pages.reader import PageReader

_BY_ENDING = {".json": "json", ".jsonl": "json", ".md": "markdown", ".pdf": "pdf"}
_MARKUP_ENDINGS = {".alto": "alto", ".xml": "alto", ".hocr": "hocr", ".html": "hocr"}


def _formats(text: str) -> list[str]:
    names = [name.strip() for name in text.lower().split(",") if name.strip()]
    names = [{"txt": "text", "md": "markdown"}.get(name, name) for name in names]
    if not names or not set(names) <= set(FORMATS):
        raise SettingsError(f"--format: choose from {', '.join(FORMATS)}, not {text!r}")
    return list(dict.fromkeys(names))


def open_reader(
    args: DeviceFlags, model: str | None, detector: str | None, redo: bool = False
) -> PageReader:
    threads = set_threads(args.threads)
    import_models(args.imports)
    from ocrzoo.pages.reader import DETECTOR, MODEL, PageReader

    context = args.context(only_onnx=is_runtime())
    return PageReader(model or MODEL, detector or DETECTOR, context, threads, redo)


def run(args: Flags) -> int:
    kinds, to_a_folder = _what_to_write(args)
    if args.dpi and "pdf" not in kinds:
        print_message("warning: --dpi is not used: it only sets the size of pages in a PDF")
    reader = open_reader(args, args.model, args.detector, args.redo)
    from ocrzoo.cli.read.reporting import Run
    from ocrzoo.cli.read.to_a_folder import read_to_a_folder
    from ocrzoo.cli.read.to_one_place import read_to_one_place

    with Run(args, reader, Path(args.out) if to_a_folder else None) as current:
        (read_to_a_folder if to_a_folder else read_to_one_place)(current, kinds)
    return current.status


def _what_to_write(args: Flags) -> tuple[list[str], bool]:
    """The formats, and whether each input gets results of its own in a folder."""
    out = args.out
    to_a_folder = out.endswith(("/", os.sep)) or os.path.isdir(out)
    ending = "" if to_a_folder or args.format else Path(out).suffix.lower()
    if markup := _MARKUP_ENDINGS.get(ending):
        raise SettingsError(
            f"{markup} has a file for each page: use --format {markup} --out FOLDER"
        )
    kinds = [_BY_ENDING.get(ending, "text")] if args.format is None else _formats(args.format)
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
