"""Reading images with a trained model: preprocess, network, decode."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.cards import batch_pixels
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.limits import MAX_BEAM
from ocrzoo.store.exported import runner
from ocrzoo.store.folder import ModelFolder
from ocrzoo.text.beam import DEFAULT_WIDTH, Constraint, beam_search
from ocrzoo.text.calibration import Calibration
from ocrzoo.text.charset import Charset
from ocrzoo.text.decode import greedy, likelihood
from ocrzoo.text.direction import logical_order
from ocrzoo.text.images import ImageLike, Preprocess, open_image
from ocrzoo.text.usual import UPSIDE_DOWN, Judgement, Usual

log = logging.getLogger(__name__)

_CHUNK_PIXELS = 1 << 23  # how much is gathered before images of one width are batched


class Reading(NamedTuple):
    text: str
    confidence: float  # the estimated chance that the whole text is right


class Prepared(np.ndarray):
    """The pixels that a network takes, with what resizing has hidden."""

    stretch = 1.0  # how much wider the image was made than its proportions call for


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
    usual: Usual | None = None  # without it, no image counts as unlike the training data
    right_to_left: bool = False  # whether readings are turned into the order of typing
    on_gpu: bool = False
    overflow: float = 0.0  # as in the architecture's entry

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
            return cls(
                forward,
                charset,
                preprocess,
                folder.architecture.ctc,
                calibration,
                folder,
                Usual.of(described),
                right_to_left=described.get("right_to_left", False),
                on_gpu=ctx is not None and ctx.device_type == "gpu",
                overflow=folder.architecture.overflow,
            )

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
        `allow` or to a list of `words`, or given a `beam` width. An image that is unlike the
        model's training data gets a low confidence, and a warning in the log says why.
        """
        single = isinstance(images, str | bytes | os.PathLike | Image.Image) or hasattr(
            images, "read"
        )
        if shape := getattr(images, "shape", None):
            single = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
        pixels = (
            self.prepare(image, f"image {number}")
            for number, image in enumerate([images] if single else images)
        )
        found = list(self.read_with_hints(pixels, self.search(length, allow, words, beam)))
        if hints := [f"image {n}: {hint}" for n, (_, hint) in enumerate(found) if hint]:
            log.warning("%s%s", hints[0], f" ({len(hints):,} such images)" if hints[1:] else "")
        return [reading for reading, _ in found]

    def evaluate(
        self, data: str | os.PathLike[str] | None = None, **options: Any
    ) -> dict[str, Any]:
        """Metrics on labelled data. `options` are the flags of `ocrzoo evaluate`."""
        from ocrzoo.text.evaluation import evaluate

        return evaluate(self, data, **options)

    def prepare(self, image: ImageLike, name: str = "image") -> np.ndarray:
        """The pixels that the network takes: uint8 (channels, height, W)."""
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else name

        def warn(frames: int) -> None:
            log.warning("%s has %d pages or frames, and only the first is read", name, frames)

        try:
            opened = open_image(image, warn)
            pixels = self.preprocess(opened).view(Prepared)
        except DataError as error:
            raise DataError(f"{name}: {error}") from error
        if self.preprocess.width is None:
            pixels.stretch = pixels.shape[2] / self.preprocess.natural_width(opened.size)
        return pixels

    def search(
        self,
        length: int | str | None = None,
        allow: str | None = None,
        words: Iterable[str] | None = None,
        beam: int | None = None,
    ) -> Search | None:
        if all(option is None for option in (length, allow, words, beam)):
            return None
        if beam is not None and not 1 <= beam <= MAX_BEAM:
            raise SettingsError(f"--beam must be from 1 to {MAX_BEAM}, not {beam}")
        constraint = Constraint(self.charset, length, allow, words, self.right_to_left)
        return Search(constraint, beam or DEFAULT_WIDTH)

    def read_pixels(
        self, images: Iterable[np.ndarray], search: Search | None = None
    ) -> Iterator[Reading]:
        """Readings of prepared images, in their order and in bounded memory."""
        return (reading for reading, _ in self.read_with_hints(images, search))

    def read_with_hints(
        self, images: Iterable[np.ndarray], search: Search | None = None
    ) -> Iterator[tuple[Reading, str | None]]:
        """As `read_pixels`. The hint says how an image is unlike the training data, if it is."""
        chunk: list[np.ndarray] = []
        held = 0
        for image in images:
            chunk.append(image)
            held += image.size
            if held >= _CHUNK_PIXELS:
                yield from self._read_chunk(chunk, search)
                chunk, held = [], 0
        yield from self._read_chunk(chunk, search)

    def _read_chunk(
        self, images: list[np.ndarray], search: Search | None
    ) -> Iterator[tuple[Reading, str | None]]:
        texts, likelihoods = [""] * len(images), np.zeros(len(images))
        judged = [Judgement()] * len(images)
        for row, probabilities in self._probabilities(images):
            texts[row], likelihoods[row] = self._decode(probabilities, search)
            if self.usual:
                length = len(texts[row]) + int(probabilities[-1, -1] < self.overflow)
                stretch = getattr(images[row], "stretch", 1.0)
                judged[row] = self.usual.judge(images[row], length, stretch)
        calibrated = np.where(likelihoods > 0, self.calibration(likelihoods), 0.0).tolist()
        confidences = [own * one.trust for own, one in zip(calibrated, judged, strict=True)]
        hints = [one.hint for one in judged]
        # Only the network can tell an image that is upside down: it reads better when turned.
        again = [
            row
            for row, one in enumerate(judged)
            if self.usual
            and confidences[row] > 0.5
            and self.usual.needs_second_look(likelihoods[row], one.upright)
        ]
        for place, probabilities in self._probabilities([images[i][:, ::-1, ::-1] for i in again]):
            row, (text, turned) = again[place], self._decode(probabilities, None)
            if text not in ("", texts[row]):
                chance = self.calibration.chance_upright(
                    likelihoods[row], turned, judged[row].upright
                )
                confidences[row] *= chance
                hints[row] = UPSIDE_DOWN if chance < 0.5 else hints[row]
        if self.right_to_left:
            texts = list(map(logical_order, texts))
        return zip(map(Reading, texts, confidences), hints, strict=True)

    def _probabilities(self, images: list[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
        """The network's output for each image, with its place in the list."""
        by_width = defaultdict(list)
        for number, image in enumerate(images):
            by_width[image.shape[2]].append(number)
        for width, numbers in by_width.items():
            most = max(1, batch_pixels(self.on_gpu) // (width * self.preprocess.height))
            while numbers:
                size = min(len(numbers), most)
                if not self.on_gpu:  # MKL-DNN keeps kernels for every shape that it meets
                    size = 1 << (size.bit_length() - 1)
                batch, numbers = numbers[:size], numbers[size:]
                pixels = np.array([images[number] for number in batch])
                yield from zip(batch, self.forward(pixels), strict=True)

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
