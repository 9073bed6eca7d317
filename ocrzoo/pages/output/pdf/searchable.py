"""One PDF whose pages look as they did, and whose text can be searched and selected."""

import io
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pikepdf

from ocrzoo.errors import DataError, counted, failures_of
from ocrzoo.pages.input.pdf.files import open_objects, set_page_tree
from ocrzoo.pages.input.pdf.pictures import remove_camera_data
from ocrzoo.pages.input.pdf.rendering import to_the_page
from ocrzoo.pages.input.sources import OnError, PageSource
from ocrzoo.pages.output.pdf import guarantees
from ocrzoo.pages.output.pdf.copying import Copier, left_behind
from ocrzoo.pages.output.pdf.excerpt import pictured_page
from ocrzoo.pages.output.pdf.image_pages import image_page, turn_page
from ocrzoo.pages.output.pdf.old_text import TextRemover
from ocrzoo.pages.output.pdf.placing import lies_in_an_annotation, lies_on, without
from ocrzoo.pages.output.pdf.text_layer import MOST_SKEW, TextLayers
from ocrzoo.pages.page import Line, Page

log = logging.getLogger(__name__)

_OPEN_FILES = 100  # further PDFs are held in memory, as a process may open only so many files
_LEAST_TO_TURN = 30  # characters: a few words on a sign do not say how a photograph stands
_MIN_VERSION = "1.5"  # for pictures in JPEG 2000


@dataclass
class _File:
    """The selected pages of one input. For a whole PDF, `targets` are those of the result."""

    sources: list[PageSource]
    original: pikepdf.Pdf | None = None
    targets: Sequence[pikepdf.Page] = ()

    @property
    def name(self) -> str:
        return self.sources[0].path

    @property
    def is_whole(self) -> bool:
        return len(self.sources) == self.sources[0].pages


class SearchablePdf(ExitStack):
    """Call `prepare`, then `add` for the pages that were read, in their order, and then `save`.

    A whole PDF's page that is not added goes in without text, and a single such PDF keeps all that
    it holds. The pages of an excerpt go in as pictures.

    Args:
        dpi: The resolution of images, in place of the one that they state.
        remove_signatures: Whether a signed PDF is copied without its signatures, or is refused.
        redo: Whether a page's hidden text, as of an earlier OCR, is replaced, or is kept.
    """

    def __init__(
        self, dpi: float | None = None, remove_signatures: bool = False, redo: bool = False
    ) -> None:
        super().__init__()
        self._dpi, self._remove_signatures, self._redo = dpi, remove_signatures, redo
        self._document = self.enter_context(pikepdf.new())
        self._layers, self._remover = TextLayers(self._document), TextRemover(self._document)
        self._kept_layers: Counter[str] = Counter()  # pages that keep hidden text, by their file
        self._covered: Counter[str] = Counter()  # pages whose hidden text was made to be seen
        self._encryption: pikepdf.Encryption | bool | None = None
        self._version = ""
        self._is_in_place = False  # whether the result is a changed copy of one whole PDF
        self._waiting: Iterator[tuple[_File, int, PageSource]] = iter(())
        self._position = 0  # how many pages of the result lie before the one that comes next

    def prepare(self, sources: Sequence[PageSource], on_error: OnError) -> list[PageSource]:
        """Take in the PDFs, and warn of what they will lose. Gives the pages that are to be read.

        A file that is refused, or cannot be copied, goes to `on_error`.
        """
        files: list[_File] = []
        for file in _by_file(sources):
            with _reported(file.name, on_error):
                if file.sources[0].is_pdf:
                    file.original = self._open(file, in_memory=len(files) >= _OPEN_FILES)
                files.append(file)
        if len(files) == 1 and files[0].original is not None and files[0].is_whole:
            self._edit_in_place(files[0], files[0].original)
        else:
            files = self._join(files, on_error)
        self._waiting = ((file, *one) for file in files for one in enumerate(file.sources))
        return [source for file in files for source in file.sources]

    def add(self, source: PageSource, page: Page) -> None:
        """Raises DataError with the page's name."""
        for file, index, waiting in self._waiting:
            self._position += bool(file.targets)
            if waiting is source:
                with failures_of(source.name):
                    had_text = self._layers.has_text
                    self._add(file, index, page)
                    # A PDF that needs no text keeps its claims, so the first text decides.
                    if self._is_in_place and self._layers.has_text and not had_text:
                        guarantees.check_claims(file.name, self._document, has_untagged_text=True)
                return

    def save(self, path: Path) -> None:
        self._layers.finish()
        for name, count in self._covered.items():
            log.warning(
                f"{name}: on {counted(count, 'page')}, words that cannot be seen, as under a black "
                "bar, are still in the PDF and can be copied from it"
            )
        for name, count in self._kept_layers.items():
            pages = counted(count, "page")
            log.warning(
                f"{name}: the hidden text of {pages} is kept as it is; `redo=True` replaces it"
            )
        cleaned = remove_camera_data(self._document)
        if cleaned:
            log.info("Camera data and comments were taken out of %d of the pictures.", cleaned)
        # Without encryption, streams are copied as they are, one at a time.
        level = None if self._encryption else pikepdf.StreamDecodeLevel.none
        with _ErrorKeepingFile(path, "wb") as file:
            self._document.save(
                file,
                encryption=self._encryption or None,
                stream_decode_level=level,
                min_version=self._version,
                fix_metadata_version=False,
                deterministic_id=not self._encryption,
            )

    def _open(self, file: _File, in_memory: bool) -> pikepdf.Pdf:
        first = file.sources[0]
        content = first.file_bytes() if in_memory else first.content
        with first.unchanged():
            original = self.enter_context(open_objects(content))
        guarantees.check_signatures(file.name, original, self._remove_signatures)
        return original

    def _edit_in_place(self, file: _File, original: pikepdf.Pdf) -> None:
        self._document, self._layers, self._is_in_place = original, TextLayers(original), True
        self._remover = TextRemover(original)
        guarantees.check_claims(file.name, original, has_untagged_text=False)
        # An encrypted PDF that opens without a password has restrictions, which stay.
        self._encryption = original.is_encrypted
        file.targets = list(original.pages)
        if original.Root.Pages.get("/Count") != len(file.targets):
            set_page_tree(original, file.targets)

    def _join(self, files: Sequence[_File], on_error: OnError) -> list[_File]:
        """Gives the files that could be copied."""
        copier, joined = Copier(self._document), []
        for file in files:
            with _reported(file.name, on_error):
                if file.original is not None:
                    self._copy(file, file.original, copier, is_alone=len(files) == 1)
                joined.append(file)
        copier.finish()
        originals = {file.name: file.original for file in joined if file.original is not None}
        self._encryption = guarantees.joint_restrictions(originals)
        versions = [original.pdf_version for original in originals.values()]
        has_pictures = not all(file.targets for file in joined)
        self._version = max(versions + [_MIN_VERSION] * has_pictures, default="")
        return joined

    def _copy(self, file: _File, original: pikepdf.Pdf, copier: Copier, is_alone: bool) -> None:
        if is_alone:
            guarantees.describe_excerpt(file.name, self._document, original)
        else:
            guarantees.report_lost_claims(file.name, original)
        if not file.is_whole:
            log.info(
                f"{file.name}: the selected pages go in as pictures, without links, fields and "
                "bookmarks, so that nothing of the others comes along"
            )
        if lost := left_behind(original):
            log.warning("%s: only a single, whole PDF keeps its %s", file.name, ", ".join(lost))
        if file.is_whole:
            file.targets = copier.copy(file.name, original)

    def _add(self, file: _File, index: int, page: Page) -> None:
        source, size = file.sources[index], (page.width, page.height)
        if file.targets:
            target = file.targets[index]
            with source.pdf() as pdf, pdf.page(source.number) as shown:
                matrix = to_the_page(shown, size)
            lines = self._new_lines(file, page, target)
            self._layers.add(target, without(lines, lies_in_an_annotation(target, matrix)), matrix)
            return
        if source.is_pdf:
            target = pictured_page(self._document, source)
        else:
            target = image_page(self._document, source, size, self._dpi)
        width, height = map(float, list(target.MediaBox)[2:])
        matrix = np.array([(width / page.width, 0), (0, -height / page.height), (0, height)])
        square = 90 * round(page.angle / 90)
        turn = square if abs(page.angle - square) <= MOST_SKEW else page.angle
        turn *= not source.is_pdf and len(page.text) >= _LEAST_TO_TURN
        if turn:
            matrix = np.column_stack([matrix, (0, 0, 1)]) @ turn_page(target, turn)[:, :2]
        self._layers.add(target, page.text_layer.spelt or page.printed_lines, matrix, turn)
        self._document.pages.insert(self._position, target)
        self._position += 1

    def _new_lines(self, file: _File, page: Page, target: pikepdf.Page) -> list[Line]:
        """What a PDF's page lacks, once any text that is to go has been taken from it."""
        own, lines = page.text_layer, list(page.text_layer.spelt or page.printed_lines)
        replaces = self._redo and bool(own.hidden)
        self._covered.update([file.name] * (own.has_covered_text or own.has_covered_scan))
        if own.is_garbled or (replaces and own.has_covered_text):
            self._remover.remove(target, all_text=True)
            return lines
        lines = without(lines, lambda word: word.is_own)
        if replaces:
            self._remover.remove(target, all_text=False)
            return lines
        rest = without(lines, lies_on(own.hidden))
        words, lacking = (sum(len(line.words) for line in some) for some in (lines, rest))
        self._kept_layers.update([file.name] * (lacking < words))
        # The boxes of another program's text are rough, so the words beside them may be its own.
        return rest if 2 * lacking > words else []


def _by_file(sources: Iterable[PageSource]) -> list[_File]:
    """A file that is given twice counts as two."""
    files: list[_File] = []
    for source in sources:
        last = files[-1].sources[-1] if files else None
        if not last or last.path != source.path or last.number >= source.number:
            files.append(_File([]))
        files[-1].sources.append(source)
    return files


@contextmanager
def _reported(name: str, on_error: OnError) -> Iterator[None]:
    try:
        with failures_of(name):
            yield
    except DataError as error:
        on_error(error)


class _ErrorKeepingFile(io.FileIO):
    """Raises an error of writing only when it is closed. qpdf would abort the process on one."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        try:
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error
        return memoryview(data).nbytes

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        if self._error:
            raise self._error
