"""The text, JSON, Markdown and PDF of some pages, written page by page and put in place whole."""

import functools
import json
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ocrzoo.io.atomic import Writer, writing
from ocrzoo.io.controls import escaped
from ocrzoo.io.results import Claim
from ocrzoo.pages.input.sources import OnError, PageSource
from ocrzoo.pages.output.pdf.searchable import SearchablePdf
from ocrzoo.pages.page import Page


def formatted(page: Page, kind: str, is_first: bool) -> str:
    """Pages are parted by a form feed in text, by a rule in Markdown, and by a line in JSON."""
    if kind == "json":
        return json.dumps(page.to_json()) + "\n"
    if kind == "markdown":
        lines = page.markdown.split("\n")
        return "\n---\n\n" * (not is_first) + "\n".join(map(escaped, lines))
    return "\f\n" * (not is_first) + "".join(escaped(line.text) + "\n" for line in page.lines)


class PageWriter(ExitStack):
    """Call `prepare`, then `add` for each page that was read, and then `finish`.

    `targets` has the file of each format. `options` are the arguments of `SearchablePdf`.
    """

    def __init__(self, claimed: Claim, targets: Mapping[str, Path], *options: Any) -> None:
        super().__init__()
        self._claimed, self._targets, self._count = claimed, dict(targets), 0
        self._pdf = self.enter_context(SearchablePdf(*options)) if "pdf" in targets else None
        self._drafts = {
            kind: claimed.scratch(target) / kind
            for kind, target in targets.items()
            if kind != "pdf"
        }

    def prepare(self, sources: Sequence[PageSource], on_error: OnError) -> Sequence[PageSource]:
        """Gives the pages that are to be read. A PDF that is refused goes to `on_error`."""
        if self._pdf:
            accepted = self._pdf.prepare(sources, on_error)
            if accepted or not self._drafts:
                return accepted
            self._pdf = None  # the other formats change nothing in it
        return sources

    def add(self, source: PageSource, page: Page) -> None:
        """Raises DataError with the page's name."""
        if self._pdf:
            self._pdf.add(source, page)
        for kind, draft in self._drafts.items():
            with writing(self._targets[kind]), draft.open("a", encoding="utf-8") as file:
                file.write(formatted(page, kind, not self._count))
        self._count += 1

    def finish(self) -> dict[Path, Path]:
        """The finished draft of each target, for `Claim.put`. There is none without a page."""
        writers: dict[str, Writer] = {
            kind: functools.partial(shutil.copyfile, draft) for kind, draft in self._drafts.items()
        }
        if self._pdf:
            writers["pdf"] = self._pdf.save
        targets = {self._targets[kind]: write for kind, write in writers.items() if self._count}
        return {target: self._claimed.draft(target, write) for target, write in targets.items()}
