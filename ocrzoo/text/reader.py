"""From prepared pixels to readings: batching, the network, decoding and confidence."""

import dataclasses
import logging
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.cards import batch_pixels
from ocrzoo.errors import DataError
from ocrzoo.parallel import ordered_map
from ocrzoo.store.folder import ModelFolder
from ocrzoo.text.calibration import Calibration
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.decoder import Decoder
from ocrzoo.text.direction import logical_order
from ocrzoo.text.images import ImageLike, Preprocess, open_image
from ocrzoo.text.usual import UPSIDE_DOWN, Judgement, UsualRanges

log = logging.getLogger(__name__)

_CHUNK_PIXELS = 1 << 23  # this much is gathered before images of one width are batched


class Reading(NamedTuple):
    """What was read from one image.

    Attributes:
        text: The characters, in the order in which they are typed.
        confidence: The estimated probability, from 0 to 1, that the whole text is right.
    """

    text: str
    confidence: float


class Prepared(np.ndarray):
    """The pixels that a network takes, with the logarithms of two measures that resizing hides."""

    height: float  # of the original image
    stretch: float  # how much wider the image was made than its proportions call for


@dataclass(frozen=True, repr=False)
class PixelReader:
    """The part of a `Recognizer` that training and evaluation also use.

    Attributes:
        forward: The network, from uint8 (N, channels, height, W) to probabilities of shape
            (N, frames, classes + 1).
        charset: The characters of its classes.
        preprocess: The rule that resizes an image for it.
        ctc: Whether neighbouring frames of one class are one character.
        calibration: Turns the network's likelihood of a text into a confidence.
        folder: The folder that the model came from.
        usual: What the training images were like. Without it, no image counts as unusual.
        right_to_left: Whether readings are reordered from the image's order into typing order.
        on_gpu: Whether `forward` runs on a GPU, which takes larger batches.
        overflow: See `Architecture.overflow`.
        threads: How many batches `forward` is given at once.
    """

    forward: Callable[[np.ndarray], np.ndarray]
    charset: Charset
    preprocess: Preprocess
    ctc: bool
    calibration: Calibration = dataclasses.field(default_factory=Calibration)
    folder: ModelFolder | None = None
    usual: UsualRanges | None = None
    right_to_left: bool = False
    on_gpu: bool = False
    overflow: float = 0.0
    threads: int = 1

    def prepare(self, image: ImageLike, name: str = "image") -> np.ndarray:
        """Open and resize an image. The result is uint8, of shape (channels, height, W).

        Raises DataError, with the image's path or else `name`, if it cannot be used.
        """
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else name

        def warn(frames: int) -> None:
            log.warning("%s has %d pages or frames, and only the first is read", name, frames)

        try:
            opened = open_image(image, warn)
            pixels = self.preprocess(opened).view(Prepared)
        except DataError as error:
            raise DataError(f"{name}: {error}") from error
        pixels.height = math.log(opened.height)
        if self.preprocess.width is None:
            pixels.stretch = math.log(pixels.shape[2] / self.preprocess.natural_width(opened.size))
        return pixels

    def search(
        self,
        length: int | str | None = None,
        allow: str | None = None,
        words: Any = None,
        beam: int | None = None,
    ) -> Decoder:
        """A decoder for `read_pixels`. `Recognizer.read` explains the arguments."""
        return Decoder(self.charset, self.ctc, self.right_to_left, length, allow, words, beam)

    def read_pixels(
        self, images: Iterable[np.ndarray], search: Decoder | None = None
    ) -> Iterator[Reading]:
        """Read the results of `prepare`, in their order and in bounded memory."""
        return (reading for reading, _ in self.read_with_hints(images, search))

    def read_with_hints(
        self, images: Iterable[np.ndarray], search: Decoder | None = None
    ) -> Iterator[tuple[Reading, str | None]]:
        """As `read_pixels`, with a hint for each image that is unlike the training data."""
        chunk: list[np.ndarray] = []
        held, decoder = 0, search or self.search()
        for image in images:
            chunk.append(image)
            held += image.size
            if held >= _CHUNK_PIXELS:
                yield from self._read_chunk(chunk, decoder)
                chunk, held = [], 0
        yield from self._read_chunk(chunk, decoder)

    def _read_chunk(
        self, images: list[np.ndarray], decoder: Decoder
    ) -> Iterator[tuple[Reading, str | None]]:
        texts, likelihoods = [""] * len(images), [0.0] * len(images)
        judged = [Judgement()] * len(images)
        for row, text, likelihood, overflows in self._decoded(images, decoder):
            texts[row], likelihoods[row] = text, likelihood
            if self.usual:
                hidden = getattr(images[row], "__dict__", {})
                judged[row] = self.usual.judge(images[row], len(text) + overflows, **hidden)
        calibrated = map(self.calibration, likelihoods)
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
        turned = [images[row][:, ::-1, ::-1] for row in again]
        for place, text, other, _ in self._decoded(turned, self.search()) if again else ():
            if text not in ("", texts[row := again[place]]):
                own, evidence = likelihoods[row], judged[row].upright
                confidences[row] *= (
                    chance := self.calibration.chance_upright(own, other, evidence)
                )
                hints[row] = UPSIDE_DOWN if chance < 0.5 else hints[row]
        if self.right_to_left:
            texts = list(map(logical_order, texts))
        return zip(map(Reading, texts, confidences), hints, strict=True)

    def _decoded(
        self, images: list[np.ndarray], decoder: Decoder
    ) -> Iterator[tuple[int, str, float, bool]]:
        """Each image's place in the list, its text, its likelihood, and whether it overflows."""
        batches = list(self._batches(images))
        pixels = (np.array([images[number] for number in batch]) for batch in batches)
        outputs = ordered_map(self.forward, pixels, min(self.threads, len(batches)))
        for batch, output in zip(batches, outputs, strict=True):
            for row, own, (text, score) in zip(batch, output, decoder(output), strict=True):
                yield row, text, math.exp(score), bool(own[-1, -1] < self.overflow)

    def _batches(self, images: list[np.ndarray]) -> Iterator[list[int]]:
        """The places of the images of each batch. A batch has one width."""
        by_width = defaultdict(list)
        for number, image in enumerate(images):
            by_width[image.shape[2]].append(number)
        for width, numbers in by_width.items():
            most = max(1, batch_pixels(self.on_gpu) // (width * self.preprocess.height))
            while numbers:
                size = min(len(numbers), most)
                if not self.on_gpu:  # MKL-DNN keeps kernels for every shape that it meets
                    size = 1 << (size.bit_length() - 1)
                yield numbers[:size]
                numbers = numbers[size:]
