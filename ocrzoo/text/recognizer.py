"""Reading images with a trained model: preprocess, network, decode."""

from __future__ import annotations

import dataclasses
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.store.exported import runner
from ocrzoo.store.folder import ModelFolder
from ocrzoo.text.beam import DEFAULT_WIDTH, Constraint, beam_search
from ocrzoo.text.calibration import Calibration
from ocrzoo.text.charset import Charset
from ocrzoo.text.decode import greedy, likelihood
from ocrzoo.text.images import ImageLike, Preprocess, open_image

_BATCH_PIXELS = 64 * 32 * 80  # larger batches fall out of a CPU's cache
_CHUNK_PIXELS = 1 << 23  # how much is gathered before images of one width are batched


class Reading(NamedTuple):
    text: str
    confidence: float  # the estimated chance that the whole text is right


class Search(NamedTuple):
    constraint: Constraint
    width: int


@dataclass(frozen=True, repr=False)
class Recognizer:
    """Get one from `ocrzoo.load`. Several threads may share it."""

    forward: Callable[[np.ndarray], np.ndarray]
    charset: Charset
    preprocess: Preprocess
    ctc: bool
    calibration: Calibration = dataclasses.field(default_factory=Calibration)
    folder: ModelFolder | None = None

    @classmethod
    def load(cls, folder: ModelFolder, ctx: Any = None) -> Recognizer:
        forward = _forward(folder, ctx)
        with folder.reading() as described:
            rule = {field.name: described[field.name] for field in dataclasses.fields(Preprocess)}
            charset, preprocess = Charset(described["charset"]), Preprocess(**rule)
            calibration = Calibration(**described["calibration"])
            for name, value in {"classes": len(charset), **rule}.items():
                if described["arguments"].get(name, value) != value:
                    raise ValueError(f"it gives two values for {name}")
            preprocess(Image.new("L", (1, 1)))
        return cls(forward, charset, preprocess, folder.architecture.ctc, calibration, folder)

    def __repr__(self) -> str:
        return f"Recognizer({self.charset.chars!r}, {self.preprocess})"

    def read(
        self,
        images: Iterable[ImageLike],
        *,
        length: int | str | None = None,
        allow: str | None = None,
        words: Iterable[str] | None = None,
        beam: int | None = None,
    ) -> list[Reading]:
        """One reading for each path, file content, PIL image or (height, width[, channels]) array.

        Decoding is greedy unless it is held to a `length` (4 or "4-6"), to the characters of
        `allow` or to a list of `words`, or given a `beam` width.
        """
        single = isinstance(images, str | bytes | os.PathLike | Image.Image) or hasattr(
            images, "read"
        )
        if isinstance(images, np.ndarray):
            single = images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4)
        pixels = (
            self.prepare(image, f"image {number}")
            for number, image in enumerate([images] if single else images)
        )
        return list(self.read_pixels(pixels, self.search(length, allow, words, beam)))

    def evaluate(
        self, data: str | os.PathLike[str] | None = None, **options: Any
    ) -> dict[str, Any]:
        """Metrics on labelled data. `options` are the flags of `ocrzoo evaluate`."""
        from ocrzoo.text.evaluation import evaluate

        return evaluate(self, data, **options)

    def prepare(self, image: ImageLike, name: str = "image") -> np.ndarray:
        """The pixels that the network takes: uint8 (channels, height, W)."""
        try:
            return self.preprocess(open_image(image))
        except DataError as error:
            name = os.fspath(image) if isinstance(image, str | os.PathLike) else name
            raise DataError(f"{name}: {error}") from error

    def search(
        self,
        length: int | str | None = None,
        allow: str | None = None,
        words: Iterable[str] | None = None,
        beam: int | None = None,
    ) -> Search | None:
        if all(option is None for option in (length, allow, words, beam)):
            return None
        if beam is not None and not 1 <= beam <= 10_000:
            raise SettingsError(f"--beam must be from 1 to 10000, not {beam}")
        return Search(Constraint(self.charset, length, allow, words), beam or DEFAULT_WIDTH)

    def read_pixels(
        self, images: Iterable[np.ndarray], search: Search | None = None
    ) -> Iterator[Reading]:
        """Readings of prepared images, in their order and in bounded memory."""
        chunk: list[np.ndarray] = []
        held = 0
        for image in images:
            chunk.append(image)
            held += image.size
            if held >= _CHUNK_PIXELS:
                yield from self._read_chunk(chunk, search)
                chunk, held = [], 0
        yield from self._read_chunk(chunk, search)

    def _read_chunk(self, images: list[np.ndarray], search: Search | None) -> list[Reading]:
        by_width = defaultdict(list)
        for number, image in enumerate(images):
            by_width[image.shape[2]].append(number)
        texts, likelihoods = [""] * len(images), np.zeros(len(images))
        for width, numbers in by_width.items():
            while numbers:
                # MKL-DNN keeps kernels for every shape that it meets, so sizes are powers of two.
                most = min(len(numbers), max(1, _BATCH_PIXELS // (width * self.preprocess.height)))
                size = 1 << (most.bit_length() - 1)
                batch, numbers = numbers[:size], numbers[size:]
                results = self.forward(np.stack([images[number] for number in batch]))
                for number, probabilities in zip(batch, results, strict=True):
                    texts[number], likelihoods[number] = self._decode(probabilities, search)
        confidences = np.where(likelihoods > 0, self.calibration(likelihoods), 0.0)
        return list(map(Reading, texts, confidences.tolist()))

    def _decode(self, probabilities: np.ndarray, search: Search | None) -> tuple[str, float]:
        if search is None:
            label = greedy(probabilities, self.ctc)
        elif (found := beam_search(probabilities, self.ctc, *search)) is None:
            return "", 0.0
        else:
            label = np.array(found, dtype=np.int64)
        return self.charset.decode(label), likelihood(probabilities, label, self.ctc)


def _forward(folder: ModelFolder, context: Any) -> Callable[[np.ndarray], np.ndarray]:
    if folder.export:
        run = runner(folder, context)
        return lambda pixels: run({"data": pixels})
    from ocrzoo._mxnet import mx
    from ocrzoo.text.network import GluonForward

    context = context or mx.cpu()
    return GluonForward(folder.net([context]), context)
