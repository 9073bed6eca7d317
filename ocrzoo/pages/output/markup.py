"""A folder with an ALTO or hOCR file for each page, beside the page's image."""

import functools
import itertools
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import jinja2
import numpy as np

from ocrzoo import __version__
from ocrzoo.errors import SettingsError
from ocrzoo.pages.geometry import Box
from ocrzoo.pages.inputs import PageSource
from ocrzoo.pages.page import Line, Page
from ocrzoo.store.results import Claim

SUFFIXES = {"alto": ".xml", "hocr": ".hocr"}
_LONGEST_STEM = 200  # bytes


class MarkupFolder:
    """Images are copied into the folder, so that it can be corrected and trained on as it is."""

    def __init__(self, out: Path, kind: str, sources: Sequence[PageSource]) -> None:
        if out.exists() and not out.is_dir():
            raise SettingsError(f"{out} is a file: --format {kind} needs a folder as --out")
        self._out, self._kind, self._files = out, kind, {}
        taken: set[str] = set()
        # An image that is in the folder already keeps its name.
        for source in sorted(dict.fromkeys(sources), key=lambda one: not self._is_there(one)):
            stem = _stem(source)
            stems = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            taken.add((stem := next(one for one in stems if one.lower() not in taken)).lower())
            image = out / (stem + (Path(source.path).suffix if _is_whole_file(source) else ".png"))
            image = Path(source.path) if self._is_there(source) else image
            self._files[source] = out / (stem + SUFFIXES[kind]), image

    def targets(self) -> list[Path]:
        """The files that `write` may write."""
        images = (image for source, (_, image) in self._files.items() if not self._is_there(source))
        return [*(markup for markup, _ in self._files.values()), *images]

    def write(self, claimed: Claim, pages: Iterable[tuple[PageSource, Page]]) -> None:
        for source, page in pages:
            markup, image = self._files[source]
            if not _is_whole_file(source):
                claimed.write(
                    image, functools.partial(source.open(True).save, format="png", compress_level=3)
                )
            elif not self._is_there(source):
                claimed.write(image, functools.partial(shutil.copyfile, source.path))
            content = page_markup(page, self._kind, image.name).encode()
            claimed.write(markup, functools.partial(Path.write_bytes, data=content))

    def _is_there(self, source: PageSource) -> bool:
        home = Path(source.path).absolute().parent
        is_home = self._out.exists() and os.path.samefile(home, self._out)
        return is_home and _is_whole_file(source) and _stem(source) == Path(source.path).stem


def page_markup(page: Page, kind: str, image_name: str) -> str:
    """The page as "alto" or "hocr"."""
    return (
        _templates()
        .get_template(f"{kind}.xml")
        .render(page=page, image=image_name, version=__version__)
    )


def _is_whole_file(source: PageSource) -> bool:
    return source.pages == 1 and not source.is_pdf


def _stem(source: PageSource) -> str:
    """A name that XML can hold, and whose pages sort in their order."""
    stem = "".join(char if char.isprintable() else "_" for char in Path(source.path).stem)
    stem = stem.encode()[:_LONGEST_STEM].decode(errors="ignore")
    return stem if _is_whole_file(source) else f"{stem}-{source.number:04}"


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, ".")
    templates = jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"points": _points, "around": _around, "hocr_baseline": _hocr_baseline}
    return templates


def _points(points: np.ndarray, page: Page) -> str:
    inside = np.rint(points).clip(0, (page.width, page.height)).astype(int)
    return " ".join(map(str, inside.ravel().tolist()))


def _around(lines: Sequence[Line]) -> Box:
    return Box.around(line.box for line in lines)


def _hocr_baseline(line: Line) -> str:
    """The baseline's slope, and its height over the bottom left of the box; or the text's angle."""
    if abs(line.shape.angle) > 45:
        return f"textangle {90 * round(-line.shape.angle / 90) % 360}"
    (x0, y0), (x1, y1) = line.shape.baseline()[[0, -1]]
    slope = (y1 - y0) / max(x1 - x0, 1)
    return f"baseline {slope:.4f} {round(y0 + slope * (line.box.left - x0) - line.box.bottom)}"
