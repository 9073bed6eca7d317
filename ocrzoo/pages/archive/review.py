"""One HTML page that shows the pages which need a look, with their unsure words marked."""

import bisect
import functools
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ocrzoo.errors import DataError
from ocrzoo.formats.templates import data_url, render
from ocrzoo.io.folders import file_hash
from ocrzoo.pages.input.sources import find_pages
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
    name: str  # of its file, as that was given
    page: int
    path: str
    warnings: int


class Review:
    """Gathers the pages of a run or of a folder. Only the worst are kept whole."""

    def __init__(self) -> None:
        self.to_check: list[_ListedPage] = []
        self.unrecorded_results = 0  # which were taken as done, though their origin is not known
        self.unseen_files = 0  # whose results have no record, and no JSON among them
        self._seen: set[tuple[str, int]] = set()
        self._worst: list[tuple[_ListedPage, PageSummary, str | None]] = []

    def add(
        self, path: str, number: int, page: PageSummary, name: str = "", sha256: str | None = None
    ) -> None:
        """A page that is in several results counts once, as it was added first.

        With `sha256`, the page's picture is shown only if its file still has that content.
        """
        key = os.path.abspath(path), number
        if page.needs_a_look and key not in self._seen:
            listed = _ListedPage(page.confidence, name or path, number, path, len(page.warnings))
            self.to_check.append(listed)
            bisect.insort(self._worst, (listed, page, sha256))
            del self._worst[_MOST_DRAWN:]
        self._seen.add(key)

    def html(self, failures: list[str]) -> str:
        return render(
            "pages/archive/review.html",
            count=len(self._seen),
            to_check=len(self.to_check),
            shown=self._shown(),
            others=sorted(self.to_check)[_MOST_DRAWN:],
            failures=failures,
            unseen_files=self.unseen_files,
        )

    def _shown(self) -> Iterator[dict[str, Any]]:
        digest = functools.cache(file_hash)
        for listed, summary, sha256 in self._worst:
            page = listed._asdict() | msgspec.structs.asdict(summary)
            with suppress(DataError, OSError):  # it has changed since it was read, or is gone
                if sha256 in (None, digest(Path(listed.path))):
                    for source in find_pages(listed.path, listed.page, _ignore, _ignore):
                        (image := source.open()).thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
                        page["image"] = data_url(image, "jpeg", quality=60)
            yield page


def _ignore(*reasons: object) -> None:
    """The run that read the file has reported them."""
