"""One HTML page that shows the pages which need a look, with their unsure words marked."""

import base64
import heapq
import io
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jinja2

from ocrzoo.errors import DataError, counted
from ocrzoo.pages.input.sources import PageSource, find_pages
from ocrzoo.pages.page import TRUSTED

MARK = b"<title>Pages to check</title>"  # tells our own reports from other files
_MOST_DRAWN = 200  # pages; each takes some 150 kB
_LONGEST_SIDE = 1400  # pixels


class _Listed(NamedTuple):
    confidence: float
    path: str
    page: int
    warnings: int


class Review:
    """Gathers pages as `Page.to_json` gives them. Only the worst are kept whole."""

    def __init__(self) -> None:
        self._count = 0
        self._listed: list[_Listed] = []
        self._worst: list[tuple[float, int, dict[str, Any]]] = []
        self.failures: list[str] = []
        self.unseen_files = 0  # that an earlier run has read, without JSON among their results

    def add(self, page: Mapping[str, Any]) -> None:
        self._count += 1
        if page["confidence"] >= TRUSTED and not page["warnings"]:
            return
        self._listed.append(
            _Listed(page["confidence"], page["path"], page["page"], len(page["warnings"]))
        )
        words = [word for line in page["lines"] for word in line["words"]]
        kept = {
            key: page[key] for key in ("path", "page", "width", "height", "confidence", "warnings")
        }
        kept |= {
            "unsure": [word for word in words if word["confidence"] < TRUSTED],
            "words": len(words),
        }
        heapq.heappush(self._worst, (-page["confidence"], -self._count, kept))
        if len(self._worst) > _MOST_DRAWN:
            heapq.heappop(self._worst)

    def html(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
        )
        templates.filters |= {"percent": "{:.0%}".format, "counted": counted}
        return templates.get_template("review.html").render(
            count=self._count,
            to_check=len(self._listed),
            shown=self._shown(),
            others=sorted(self._listed, key=lambda page: page.confidence)[len(self._worst) :],
            failures=self.failures,
            unseen_files=self.unseen_files,
        )

    def _shown(self) -> Iterator[dict[str, Any]]:
        for *_, page in sorted(self._worst, reverse=True):
            errors: list[DataError] = []
            sources = find_pages(page["path"], page["page"], errors.append, lambda *_: None)
            try:
                yield {**page, "image": _picture(sources[0]) if sources else None}
            except DataError:  # it has changed since it was read
                yield page


def _picture(source: PageSource) -> str:
    image, file = source.open(), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "jpeg", quality=60)
    return base64.b64encode(file.getvalue()).decode()
