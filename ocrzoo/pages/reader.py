"""The reader of whole pages: a detector, a recogniser and the reading order."""

import dataclasses
import functools
import logging
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from itertools import chain, filterfalse, islice, tee
from typing import Any, TypeVar

from PIL import Image

from ocrzoo.backend.shared_network import SharedNetwork
from ocrzoo.backend.types import Context
from ocrzoo.errors import DataError, SettingsError, failures_of
from ocrzoo.imaging.geometry import by_direction, main_angle, meet
from ocrzoo.imaging.images import image_errors
from ocrzoo.imaging.pages import grey_page, with_square_pixels
from ocrzoo.inference.networks import context_for, is_cpu
from ocrzoo.inference.pickling import PickledModel
from ocrzoo.pages.detection.detector import LineDetector
from ocrzoo.pages.input.open_files import close_files
from ocrzoo.pages.input.pdf.own_text import PdfText, picture_and_text
from ocrzoo.pages.input.sources import (
    OnError,
    PageSource,
    Selection,
    is_lazy,
    lazy_pages,
    parse_selection,
)
from ocrzoo.pages.layout.blocks import find_blocks
from ocrzoo.pages.page import Block, Page, TextLayer
from ocrzoo.pages.recognition.lines import ReadLine
from ocrzoo.pages.recognition.other_readers import with_other_readings
from ocrzoo.pages.recognition.page_text import PageText, page_text
from ocrzoo.pages.recognition.picture import read_own_text, read_picture
from ocrzoo.pages.recognition.spelling import Coverage, Spelling
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.machine import default_threads
from ocrzoo.system.parallel import ordered_map, work_ahead
from ocrzoo.text.recognizer import Recognizer

log = logging.getLogger(__name__)

MODEL, DETECTOR = "lstm_ctc_print", "line_detector_print"
_SHOWN_WARNINGS = 3  # of one page
_MIN_PAGES_PER_PROCESS = 6  # with fewer, starting it costs more than it gains over a thread

Model = TypeVar("Model")

Read = Callable[[PageSource], Page | DataError]


class PageReader:
    """Reads images of pages, TIFFs and PDFs. Several threads may share it.

    It can be pickled, and takes models of your own with it.

    Args:
        model: The recogniser of lines: a pretrained name, a model folder, an export, or what
            `ocrzoo.load` gave for one. By default it is lstm_ctc_print, and a line that this
            cannot read goes to the other pretrained readers.
        detector: The detector of lines, likewise.
        ctx: The device to run on, as for `ocrzoo.load`.
        threads: How many pages are read at once; by default one for each core, up to 8.
        redo: Whether to read the picture of a PDF's page even where it has text of its own.

    Raises:
        SettingsError: A model is of the wrong kind.
        StoreError: A model's folder is missing or damaged.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Recognizer | None = None,
        detector: str | os.PathLike[str] | LineDetector | None = None,
        ctx: Context = None,
        threads: int | None = None,
        redo: bool = False,
    ) -> None:
        self._given, self.redo = (ctx, threads), redo
        ctx = context_for(ctx)
        self.recognizer = _load(model or MODEL, Recognizer, ctx, "a reader of lines")
        self.detector = _load(detector or DETECTOR, LineDetector, ctx, "a line detector")
        if not self.recognizer.ctc:
            raise SettingsError("pages need a model with CTC, which reads lines of any length")
        self._asks_others = not model
        self.threads = threads or default_threads()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (*self._pickled_models, self._asks_others, *self._given, self.redo)

    @functools.cached_property
    def _pickled_models(self) -> list[PickledModel]:
        return [PickledModel.of(model.folder) for model in (self.recognizer, self.detector)]

    def read(
        self, files: Any, pages: Selection = None, on_error: OnError | None = None
    ) -> Iterator[Page]:
        """Read page after page, in bounded memory.

        A page's `warnings` are logged too, as is what is not a page, such as another kind of file.

        Args:
            files: One input or several. Each is the path of an image, a TIFF, a PDF or a folder
                of them; the bytes of such a file; an open file; a PIL image; or an array.
            pages: The pages to read of each file, from 1, as in 3, "1-5" or [2, 7].
            on_error: Is given the DataError of each file or page that fails, while the others are
                still read. By default the error is raised.

        Returns:
            An iterator with a `Page` for each page, in the order of the input.

        Raises:
            DataError: A file or a page is damaged, encrypted or past a limit.
            SettingsError: `pages` is malformed.
        """
        report = on_error or _raise
        sources: Iterable[PageSource] = lazy_pages(files, parse_selection(pages), report)
        if not is_lazy(files):
            sources = list(sources)

        def successes() -> Iterator[Page]:
            to_read, to_name = tee(sources)
            for result, source in zip(self.read_sources(to_read), to_name, strict=True):
                if isinstance(result, Page):
                    warn_about(source.name, result)
                    yield result
                else:
                    report(result)

        return successes()

    def evaluate(self, data: str | os.PathLike[str], **options: Any) -> dict[str, Any]:
        """Score the reader on a folder of ALTO or PAGE files with their images.

        `options` are `report` and `skip_bad`, as for `ocrzoo evaluate --whole-pages`. The result
        has the pages' `cer` and `wer`, and the `precision` and `recall` of their lines.
        """
        from ocrzoo.pages.evaluation.evaluate import evaluate_reader

        names = " with ".join(folder.name for folder in self.folders)
        return evaluate_reader(self.read_image, names, self.threads, data, **options)

    @property
    def folders(self) -> list[ModelFolder]:
        """Those that the recogniser and the detector came from."""
        return [model.folder for model in (self.recognizer, self.detector) if model.folder]

    def read_sources(
        self, sources: Iterable[PageSource]
    ) -> Generator[Page | DataError, None, None]:
        """For each of these pages, what was read from it or why it failed."""
        try:
            yield from self._read_side_by_side(iter(sources))
        finally:
            close_files()

    def _read_side_by_side(self, rest: Iterator[PageSource]) -> Iterator[Page | DataError]:
        first = list(islice(rest, _MIN_PAGES_PER_PROCESS * self.threads))
        workers, rest = min(self.threads, len(first)), chain(first, rest)
        is_exported = [folder.export for folder in self.folders] == ["onnx", "onnx"]
        has_many = workers > 1 and len(first) >= _MIN_PAGES_PER_PROCESS * min(workers, 3)
        lines, maps = self.recognizer.forward, self.detector.forward
        if has_many and is_exported:
            yield from read_in_processes(self.read_source, rest, workers)
        elif has_many and isinstance(lines, SharedNetwork) and isinstance(maps, SharedNetwork):
            with lines.served() as remote_lines, maps.served() as remote_maps:
                fields = vars(self.recognizer) | {"forward": remote_lines, "folder": None}
                others = vars(self.detector) | {"forward": remote_maps, "folder": None}
                read = functools.partial(
                    _read_remotely, fields, others, self._asks_others, self.redo
                )
                # While some pages wait for the card, the others keep the cores at work.
                yield from read_in_processes(read, rest, workers + workers // 2)
        else:
            read = functools.partial(self.read_source, threads=self.threads // max(1, workers))
            yield from ordered_map(read, rest, workers)

    def read_source(self, source: PageSource, threads: int = 1) -> Page | DataError:
        try:
            with failures_of(source.name):
                if source.is_pdf:
                    with image_errors(), source.shown() as shown:
                        image, own = picture_and_text(shown)
                    page = self._read(image, own, threads)
                else:
                    page = self.read_image(source.open(), threads)
        except DataError as error:
            return DataError(str(error))  # without the traceback, which would hold the pixels
        return dataclasses.replace(page, path=source.path, page=source.number)

    def read_image(self, image: Image.Image, threads: int = 1) -> Page:
        """Read an image of mode L or RGB."""
        square = with_square_pixels(image) or image
        page = self._read(square, PdfText(), threads)
        return page if square is image else page.resized(image.size)

    def _read(self, image: Image.Image, own: PdfText, threads: int) -> Page:
        """The PDF's `own` text accounts for a part of the picture, and the rest is detected."""
        reader = dataclasses.replace(self.recognizer, threads=threads)
        rest, spelling = (
            own.background or grey_page(image),
            Spelling(own, reader.charset, image.size),
        )
        misspelt = read_own_text(reader, image, spelling) if own.runs else []
        readings = self._read_picture(reader, image, rest, own.angle)
        if misspelt:
            taken = Coverage((), (line.shape.box(image.size) for line in misspelt), image.size)
            readings = misspelt + [line for line in readings if taken.share(line.shape) < 0.5]
        page = _laid_out(page_text(reader, rest, readings, spelling), rest)
        spelt = page.printed_lines if self.redo and (own.runs or own.fields) else ()
        if spelt:
            grey, unspelt = grey_page(image), Spelling(PdfText(), reader.charset, image.size)
            readings = self._read_picture(reader, image, grey)
            page = _laid_out(page_text(reader, grey, readings, unspelt), grey)
        is_garbled = spelling.is_garbled
        hidden = own.hidden, own.has_covered_text, own.has_covered_scan
        return dataclasses.replace(page, text_layer=TextLayer(spelt, is_garbled, *hidden))

    def _read_picture(
        self, reader: Recognizer, image: Image.Image, grey: Image.Image, angle: float | None = None
    ) -> list[ReadLine]:
        improve = with_other_readings if self._asks_others else list
        return read_picture(self.detector, reader, image, grey, angle, improve)


def _laid_out(text: PageText, grey: Image.Image) -> Page:
    def is_unread_text(block: Block) -> bool:
        return not block.lines and any(meet(block.box, one.box) for one in text.warnings)

    blocks = tuple(filterfalse(is_unread_text, find_blocks(text.lines, grey, text.right_to_left)))
    shapes = [line.shape for line in text.lines]
    angle = main_angle([shapes[n] for group in by_direction(shapes)[:1] for n in group])
    angle = round((angle + 135) % 360 - 135, 1) + 0.0
    return Page("", 1, *grey.size, blocks, angle, tuple(text.warnings))


def _read_remotely(
    recognizer: dict[str, Any],
    detector: dict[str, Any],
    asks_others: bool,
    redo: bool,
    source: PageSource,
) -> Page | DataError:
    """Read a page in a worker, whose networks run on its parent's GPU."""
    reader = PageReader(Recognizer(**recognizer), LineDetector(**detector), redo=redo)
    reader._asks_others = asks_others
    return reader.read_source(source)


def warn_about(name: str, page: Page) -> None:
    """Log what is missing from a page's text."""
    for warning in page.warnings[:_SHOWN_WARNINGS]:
        place = "from ({}, {}) to ({}, {})".format(*warning.box)
        log.warning("%s: %s %s", name, warning.message, place)
    if more := len(page.warnings[_SHOWN_WARNINGS:]):
        log.warning("%s: the page's warnings, as in its JSON, list %d more such places", name, more)
    if not page.lines and not page.warnings:
        log.warning("%s: no text was found", name)


@functools.lru_cache(2)
def _unpickled(
    model: PickledModel, detector: PickledModel, asks_others: bool, ctx: Context, *options: Any
) -> PageReader:
    """A worker gets the same reader with each of its tasks, and loads the networks once."""
    context = context_for(ctx)
    reader = PageReader(model.load(context), detector.load(context), ctx, *options)
    reader._asks_others = asks_others
    return reader


def _load(model: object, kind: type[Model], ctx: Context, role: str) -> Model:
    if isinstance(model, str | os.PathLike):
        folder = ModelFolder.open_to_run(model, is_cpu(ctx))
        name, model = os.fspath(model), folder.family.load.get()(folder, ctx)
    else:
        name = type(model).__name__
    if not isinstance(model, kind):
        raise SettingsError(f"{name} is not {role}")
    return model


def _raise(error: DataError) -> None:
    raise error


def read_in_processes(
    read: Read, sources: Iterator[PageSource], workers: int
) -> Iterator[Page | DataError]:
    """As `map`. A page that kills its process fails, and the others are still read."""
    unfinished: deque[PageSource] = deque()

    def noted() -> Iterator[PageSource]:
        for source in sources:
            unfinished.append(source)
            yield source

    while True:
        try:
            for result in work_ahead(read, noted(), workers, processes=True):
                unfinished.popleft()
                yield result
            return
        except BrokenExecutor:  # any of the pages that were being read may have caused it
            while unfinished:
                yield _read_alone(read, unfinished.popleft())


def _read_alone(read: Read, source: PageSource) -> Page | DataError:
    try:
        (result,) = work_ahead(read, [source], 1, processes=True)
    except BrokenExecutor:
        return DataError(f"{source.name}: the process that read it died; memory may have run out")
    return result
