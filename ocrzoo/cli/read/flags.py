"""The flags of `ocrzoo read`."""

from dataclasses import dataclass
from pathlib import Path

from ocrzoo.cli.common import DeviceFlags
from ocrzoo.options import option

FORMATS = ("text", "json", "markdown", "pdf", "alto", "hocr")


@dataclass(frozen=True)
class Flags(DeviceFlags):
    files: tuple[str, ...] = option(
        "images, TIFFs, PDFs, or folders of them", positional=True, required=True, metavar="FILE"
    )
    model: str | None = option(
        "the model that reads the lines (default: lstm_ctc_print)", metavar="MODEL"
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
