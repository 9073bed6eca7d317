"""The reader of whole pages: a detector, a recogniser and the reading order."""

import dataclasses
import functools
import importlib.util
import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any, TypeVar

from PIL import Image

from ocrzoo.backend.types import Context
from ocrzoo.errors import DataError, SettingsError, failures_of
from ocrzoo.limits import MAX_PAGE_LINES
from ocrzoo.pages.detection.detector import LineDetector
from ocrzoo.pages.input.fax import with_square_pixels
from ocrzoo.pages.input.grey import grey_page
from ocrzoo.pages.input.sources import OnError, PageSource, Selection, find_pages
from ocrzoo.pages.layout.order import reading_order
from ocrzoo.pages.page import Line, Page
from ocrzoo.pages.recognition.drop_caps import with_drop_caps
from ocrzoo.pages.recognition.facing_page import split_off_facing_page
from ocrzoo.pages.recognition.lines import ReadLine, place_words, read_lines
from ocrzoo.pages.recognition.sifting import sift
from ocrzoo.pages.recognition.split_and_merge import split_and_merge
from ocrzoo.pages.recognition.turning import with_right_side_up
from ocrzoo.store.exported import context_for
from ocrzoo.store.folder import ModelFolder
from ocrzoo.store.zoo import HOME, ONNX_HOME
from ocrzoo.system.machine import default_threads
from ocrzoo.system.parallel import ignore_ctrl_c, ordered_map
from ocrzoo.text.decoding.alphabets import in_one_alphabet, main_alphabet
from ocrzoo.text.decoding.direction import logical_order
from ocrzoo.text.preprocess.geometry import Box, by_direction, main_angle
from ocrzoo.text.preprocess.strips import StripCutter
from ocrzoo.text.recognizer import Recognizer

MODEL, DETECTOR = "lstm_ctc_print", "line_detector_print"
_MIN_PAGES_PER_PROCESS = 6  # with fewer, starting it costs more than it gains over a thread

Model = TypeVar("Model")


class PageReader:
    """Reads images of pages, TIFFs and PDFs. Several threads may share it.

    Args:
        model: The recogniser of lines: a pretrained name, a model folder, an export, or what
            `ocrzoo.load` gave for one.
        detector: The detector of lines, likewise.
        ctx: The device to run on, as for `ocrzoo.load`. By default the pretrained models run on
            ONNX Runtime, if it is installed.
        threads: How many pages are read at once; by default one for each core, up to 8.

    Raises:
        SettingsError: A model is of the wrong kind.
        StoreError: A model's folder is missing or damaged.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Recognizer = MODEL,
        detector: str | os.PathLike[str] | LineDetector = DETECTOR,
        ctx: Context = None,
        threads: int | None = None,
    ) -> None:
        ctx = context_for(ctx)
        self.recognizer = _load(model, Recognizer, ctx, "a reader of lines")
        self.detector = _load(detector, LineDetector, ctx, "a line detector")
        if not self.recognizer.ctc:
            raise SettingsError("pages need a model with CTC, which reads lines of any length")
        self.threads = threads or default_threads()

    def read(
        self, files: Any, pages: Selection = None, on_error: OnError | None = None
    ) -> Iterator[Page]:
        """Read page after page, in bounded memory.

        What is not a page, such as another kind of file in a folder, is named in a logged warning.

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
        sources = find_pages(files, pages, report)

        def successes() -> Iterator[Page]:
            for result in self.read_sources(sources):
                if isinstance(result, Page):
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

        names = " with ".join(folder.path.resolve().name for folder in self.folders)
        return evaluate_reader(self.read_image, names, self.threads, data, **options)

    @property
    def folders(self) -> list[ModelFolder]:
        """Those that the recogniser and the detector came from."""
        return [model.folder for model in (self.recognizer, self.detector) if model.folder]

    def read_sources(self, sources: Sequence[PageSource]) -> Iterator[Page | DataError]:
        """For each of these pages, what was read from it or why it failed."""
        workers = min(self.threads, len(sources))
        paths = [str(folder.path.absolute()) for folder in self.folders if folder.export == "onnx"]
        if len(paths) < 2 or workers < 2 or len(sources) < _MIN_PAGES_PER_PROCESS * min(workers, 3):
            read = functools.partial(self.read_source, threads=self.threads // max(1, workers))
            yield from ordered_map(read, sources, workers)
            return
        done = 0
        while done < len(sources):
            try:
                for result in _read_in_processes(paths, sources[done:], workers):
                    done += 1
                    yield result
            except BrokenExecutor:  # any of the pages that were being read may have caused it
                for source in sources[done : done + workers]:
                    done += 1
                    yield _read_alone(paths, source)

    def read_source(self, source: PageSource, threads: int = 1) -> Page | DataError:
        try:
            image = source.open()
            with failures_of(source.name):
                page = self.read_image(image, threads)
        except DataError as error:
            return DataError(str(error))  # without the traceback, which would hold the pixels
        return dataclasses.replace(page, path=source.path, page=source.number)

    def read_image(self, image: Image.Image, threads: int = 1) -> Page:
        """Read an image of mode L or RGB."""
        reader = dataclasses.replace(self.recognizer, threads=threads)
        if square := with_square_pixels(image):
            return self._page(reader, square).resized(image.size)
        return self._page(reader, image)

    def _page(self, reader: Recognizer, image: Image.Image) -> Page:
        lines, warnings = sift(self._lines(reader, image), image.size)
        lines = with_drop_caps(lines)
        if reader.reads_any_print:
            alphabet = main_alphabet("".join(line.alignment.text for line in lines))
            lines = [_respelt(line, alphabet) for line in lines]
        parts = split_off_facing_page(lines, image.size)
        blocks = [
            [[part[number] for number in row] for row in block]
            for part in parts
            for block in reading_order([line.shape for line in part], reader.right_to_left)
        ]
        rows = [self._row(row, n, image.size) for n, block in enumerate(blocks) for row in block]
        shapes = [line.shape for line in parts[0]]
        angle = main_angle([shapes[n] for group in by_direction(shapes)[:1] for n in group])
        angle = round((angle + 135) % 360 - 135, 1) + 0.0
        return Page("", 1, *image.size, tuple(rows), angle, tuple(warnings))

    def _lines(self, reader: Recognizer, image: Image.Image) -> list[ReadLine]:
        """Find the lines, and read each the right way up."""
        grey = grey_page(image)
        shapes = self.detector.find(grey)
        if len(shapes) > MAX_PAGE_LINES:
            raise DataError(f"it has more than the limit of {MAX_PAGE_LINES:,} lines")
        page = StripCutter(grey if reader.preprocess.channels == 1 else image)
        read, lines = functools.partial(read_lines, reader, page), []
        for group in by_direction(shapes):
            mended = split_and_merge(grey, [shapes[number] for number in group])
            lines += with_right_side_up(read(mended), read)
        return lines

    def _row(self, cells: list[ReadLine], block: int, size: tuple[int, int]) -> Line:
        reader = self.recognizer
        cells = cells[::-1] if reader.right_to_left else cells
        words = [word for cell in cells for word in place_words(reader, cell, size)]
        text = " ".join(word for cell in cells for word in cell.alignment.text.split())
        if reader.right_to_left:
            text = logical_order(text)
            places = {word: at for at, word in enumerate(text.split())}
            words.sort(key=lambda word: places.get(word.text, 0))
        likelihood = math.exp(sum(sum(cell.alignment.log_probs) for cell in cells))
        box = Box.around(word.box for word in words)
        parts = tuple(cell.shape for cell in cells)
        return Line(text, reader.calibration(likelihood), box, tuple(words), block, parts)


def _respelt(line: ReadLine, alphabet: str | None) -> ReadLine:
    text = in_one_alphabet(line.alignment.text, alphabet)
    return line._replace(alignment=line.alignment._replace(text=text))


def _load(model: object, kind: type[Model], ctx: Context, role: str) -> Model:
    if isinstance(model, str | os.PathLike):
        folder = ModelFolder.open(model)
        on_cpu = ctx is None or ctx.device_type == "cpu"
        if folder.path.parent == HOME and on_cpu and importlib.util.find_spec("onnxruntime"):
            folder = ModelFolder.open(ONNX_HOME / folder.path.name)
        name, model = os.fspath(model), folder.family.load(folder, ctx)
    else:
        name = type(model).__name__
    if not isinstance(model, kind):
        raise SettingsError(f"{name} is not {role}")
    return model


def _raise(error: DataError) -> None:
    raise error


def _read_in_processes(
    paths: list[str], sources: Sequence[PageSource], workers: int
) -> Iterator[Page | DataError]:
    """Much of a page's time goes to Python, which threads would share."""
    # loky's processes start without running the user's script again.
    from loky import ProcessPoolExecutor

    single = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pool = ProcessPoolExecutor(workers, timeout=30, initializer=ignore_ctrl_c, env=single)
    return ordered_map(functools.partial(_read_in_a_worker, paths), sources, max(2, workers), pool)


def _read_alone(paths: list[str], source: PageSource) -> Page | DataError:
    try:
        (result,) = _read_in_processes(paths, [source], workers=1)
    except BrokenExecutor:
        return DataError(f"{source.name}: the process that read it died; memory may have run out")
    return result


def _read_in_a_worker(paths: list[str], source: PageSource) -> Page | DataError:
    return _reader_of_a_worker(*paths).read_source(source)


_reader_of_a_worker = functools.lru_cache(1)(PageReader)
