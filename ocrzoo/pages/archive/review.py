"""One HTML page that shows the pages which need a look, with their unsure words marked."""

import base64
import functools
import heapq
import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import msgspec

from ocrzoo.errors import DataError, counted
from ocrzoo.io.folders import file_hash
from ocrzoo.pages.input.sources import PageSource, find_pages
from ocrzoo.pages.page import TRUSTED

MARK = b"<title>Pages to check</title>"  # tells our own reports from other files
_MOST_DRAWN = 200  # pages; each takes some 150 kB
_LONGEST_SIDE = 1400  # pixels


class _Mark(msgspec.Struct):
    """An unsure word."""

    text: str
    confidence: float
    box: list[float]


class _Warning(msgspec.Struct):
    message: str
    box: list[float]


class PageSummary(msgspec.Struct, omit_defaults=True):
    """What the report needs of a page. The unsure words are kept only if it needs a look."""

    confidence: float
    width: float
    height: float
    words: int
    warnings: list[_Warning] = []
    unsure: list[_Mark] = []

    @classmethod
    def of(cls, page: Mapping[str, Any]) -> "PageSummary":
        """From what `Page.to_json` gives."""
        words = [word for line in page["lines"] for word in line["words"]]
        unsure = [word for word in words if word["confidence"] < TRUSTED]
        summary = msgspec.convert({**page, "words": len(words), "unsure": unsure}, cls)
        return summary if summary.needs_a_look else msgspec.structs.replace(summary, unsure=[])

    @property
    def needs_a_look(self) -> bool:
        return self.confidence < TRUSTED or bool(self.warnings)


class _ListedPage(NamedTuple):
    confidence: float
    path: str
    page: int
    warnings: int


class Review:
    """Gathers the pages of a run or of a folder. Only the worst are kept whole."""

    def __init__(self) -> None:
        self._count = 0
        self.to_check: list[_ListedPage] = []
        self._worst: list[tuple[float, int, _ListedPage, PageSummary, str | None]] = []
        self.unrecorded_results = 0  # which were taken as done, though their origin is not known
        self.unseen_files = 0  # whose results have no record, and no JSON among them

    def add(self, path: str, number: int, page: PageSummary, sha256: str | None = None) -> None:
        """With `sha256`, the page's picture is shown only if its file still has that content."""
        self._count += 1
        if not page.needs_a_look:
            return
        self.to_check.append(
            listed := _ListedPage(page.confidence, path, number, len(page.warnings))
        )
        heapq.heappush(self._worst, (-page.confidence, -self._count, listed, page, sha256))
        if len(self._worst) > _MOST_DRAWN:
            heapq.heappop(self._worst)

    def html(self, failures: list[str]) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
        )
        templates.filters |= {"percent": "{:.0%}".format, "counted": counted}
        return templates.get_template("review.html").render(
            count=self._count,
            to_check=len(self.to_check),
            shown=self._shown(),
            others=sorted(self.to_check, key=lambda page: page.confidence)[len(self._worst) :],
            failures=failures,
            unseen_files=self.unseen_files,
        )

    def _shown(self) -> Iterator[dict[str, Any]]:
        digest = functools.cache(file_hash)
        for *_, listed, summary, sha256 in sorted(self._worst, reverse=True):
            page = {**msgspec.structs.asdict(summary), "path": listed.path, "page": listed.page}
            with suppress(DataError, OSError):  # it has changed since it was read, or is gone
                if sha256 in (None, digest(Path(listed.path))):
                    for source in find_pages(listed.path, listed.page, _ignore, _ignore):
                        page["image"] = _picture(source)
            yield page


def _ignore(*reasons: object) -> None:
    """The run that read the file has reported them."""


def _picture(source: PageSource) -> str:
    image, file = source.open(), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "jpeg", quality=60)
    return base64.b64encode(file.getvalue()).decode()
