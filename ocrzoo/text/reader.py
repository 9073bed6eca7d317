"""From prepared pixels to readings: batching, the network, decoding and confidence."""

import dataclasses
import logging
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.backend.cards import batch_pixels
from ocrzoo.errors import DataError
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.parallel import ordered_map
from ocrzoo.text.charset import Charset
from ocrzoo.text.confidence.calibration import Calibration
from ocrzoo.text.confidence.orientation import Candidate, choose_turn, is_tall
from ocrzoo.text.confidence.outliers import UPSIDE_DOWN, Judgement, UsualRanges
from ocrzoo.text.decoding.decoder import Decoder
from ocrzoo.text.decoding.direction import logical_order
from ocrzoo.text.preprocess.images import ImageLike, Preprocess, open_image

log = logging.getLogger(__name__)

_CHUNK_PIXELS = 1 << 23  # this much is gathered before images of one width are batched
_FLATTEST_ON_ITS_SIDE = 0.6  # the height of ink over its width


class Reading(NamedTuple):
    """What was read from one image.

    Attributes:
        text: The characters, in the order in which they are typed.
        confidence: The estimated probability, from 0 to 1, that the whole text is right.
    """

    text: str
    confidence: float


class Prepared(np.ndarray):
    """The pixels that a network takes, with what they no longer show of the original image.

    Attributes:
        hidden: Measures for `UsualRanges.judge`: the number of `lines`, and the logarithms of the
            `height` in pixels and of the `stretch` that rounding the width has added.
        tallness: The height of the ink over its width.
        sideways: The image turned by 90°, if its shape allows that and the model tries turns.
    """

    hidden: dict[str, float]
    tallness: float
    sideways: "Prepared | None" = None

    def turns(self) -> "list[Prepared]":
        """The image upside down and, if it may lie on its side, turned by 90° and by 270°."""
        turned = self[:, ::-1, ::-1].view(Prepared)
        turned.hidden = self.hidden
        return [turned, *([] if self.sideways is None else [self.sideways, *self.sideways.turns()])]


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
        """Open, prepare and resize an image. The result is uint8, of shape (channels, height, W).

        Raises DataError, with the image's path or else `name`, if it cannot be used.
        """
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else name

        def warn(frames: int) -> None:
            log.warning("%s has %d pages or frames, and only the first is read", name, frames)

        try:
            pixels = self._prepared(opened := open_image(image, warn))
        except DataError as error:
            raise DataError(f"{name}: {error}") from error
        if "turn" in self.preprocess.prepare and pixels.tallness > _FLATTEST_ON_ITS_SIDE:
            with suppress(DataError):  # it would be too long a line
                pixels.sideways = self._prepared(opened.transpose(Image.Transpose.ROTATE_90))
        return pixels

    def _prepared(self, image: Image.Image) -> Prepared:
        rule = self.preprocess
        pixels = rule.resize((crop := rule.crop(image)).image).view(Prepared)
        pixels.hidden = {"lines": crop.lines, "height": math.log(crop.image.height)}
        pixels.tallness = crop.tallness
        if rule.width is None:
            natural = rule.natural_width(crop.image.size)
            pixels.hidden["stretch"] = math.log(pixels.shape[2] / natural)
        return pixels

    def search(
        self,
        length: int | str | None = None,
        allow: str | None = None,
        words: Any = None,
        beam: int | None = None,
        pattern: str | None = None,
    ) -> Decoder:
        """A decoder for `read_pixels`. `Recognizer.read` explains the arguments."""
        options = length, allow, words, beam, pattern
        return Decoder(self.charset, self.ctc, self.right_to_left, *options)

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
            held += image.size + getattr(getattr(image, "sideways", None), "size", 0)
            if held >= _CHUNK_PIXELS:
                yield from self._read_chunk(chunk, decoder)
                chunk, held = [], 0
        yield from self._read_chunk(chunk, decoder)

    def _read_chunk(
        self, images: list[np.ndarray], decoder: Decoder
    ) -> Iterator[tuple[Reading, str | None]]:
        found, chances = self._decoded(images, decoder), [1.0] * len(images)
        if turning := "turn" in self.preprocess.prepare:
            for row, *best in self._best_turns(images, found, decoder):
                images[row], found[row], chances[row] = best
        judged = [
            self.usual.judge(image, len(one.text) + one.overflows, **getattr(image, "hidden", {}))
            if self.usual
            else Judgement()
            for image, one in zip(images, found, strict=True)
        ]
        confidences = [
            self.calibration(math.exp(one.log_likelihood)) * verdict.trust * chance
            for one, verdict, chance in zip(found, judged, chances, strict=True)
        ]
        texts, hints = [one.text for one in found], [one.hint for one in judged]
        sure = [] if turning else [row for row, own in enumerate(confidences) if own > 0.5]
        for row, chance in self._chances_upright(sure, images, found, judged):
            confidences[row] *= chance
            hints[row] = UPSIDE_DOWN if chance < 0.5 else hints[row]
        if self.right_to_left:
            texts = list(map(logical_order, texts))
        return zip(map(Reading, texts, confidences), hints, strict=True)

    def _best_turns(
        self, images: list[np.ndarray], found: list[Candidate], decoder: Decoder
    ) -> list[tuple[Any, ...]]:
        """For each unsure image: its place, its best turn, that one's reading, and its chance."""
        turns = {
            row: (image, image.turns())
            for row, image in enumerate(images)
            if isinstance(image, Prepared) and (found[row].is_unsure or is_tall(image.tallness))
        }
        others = iter(self._decoded([one for _, own in turns.values() for one in own], decoder))
        chosen = []
        for row, (image, own) in turns.items():
            candidates = [found[row], *(next(others) for _ in own)]
            best, chance = choose_turn(candidates, image.tallness)
            chosen.append((row, [image, *own][best], candidates[best], chance))
        return chosen

    def _chances_upright(
        self, rows: list[int], images: list[Any], found: list[Candidate], judged: list[Judgement]
    ) -> Iterator[tuple[int, float]]:
        """Only the network can tell an image that is upside down: it reads better when turned."""
        own = {row: (math.exp(found[row].log_likelihood), judged[row].upright) for row in rows}
        again = [row for row in rows if self.usual and self.usual.needs_second_look(*own[row])]
        turned = [images[row][:, ::-1, ::-1] for row in again]
        others = self._decoded(turned, self.search()) if again else []
        for row, other in zip(again, others, strict=True):
            if other.text not in ("", found[row].text):
                (standing, evidence), likelihood = own[row], math.exp(other.log_likelihood)
                yield row, self.calibration.chance_upright(standing, likelihood, evidence)

    def outputs(self, images: Sequence[np.ndarray]) -> Iterator[tuple[list[int], np.ndarray]]:
        """For each batch: the places of its images, and the network's probabilities for them."""
        batches = list(self._batches(images))
        pixels = (np.array([images[number] for number in batch]) for batch in batches)
        outputs = ordered_map(self.forward, pixels, min(self.threads, len(batches)))
        return zip(batches, outputs, strict=True)

    def _decoded(self, images: Sequence[np.ndarray], decoder: Decoder) -> list[Candidate]:
        found = {}
        for batch, output in self.outputs(images):
            for row, own, (text, score) in zip(batch, output, decoder(output), strict=True):
                found[row] = Candidate(text, score, bool(own[-1, -1] < self.overflow))
        return [found[row] for row in range(len(images))]

    def _batches(self, images: Sequence[np.ndarray]) -> Iterator[list[int]]:
        """The places of the images of each batch. A batch has one width."""
        # MKL-DNN keeps kernels for every shape that it meets.
        few_sizes = not self.on_gpu and getattr(self.folder, "export", None) != "onnx"
        by_width = defaultdict(list)
        for number, image in enumerate(images):
            by_width[image.shape[2]].append(number)
        for width, numbers in by_width.items():
            most = max(1, batch_pixels(self.on_gpu) // (width * self.preprocess.height))
            while numbers:
                size = min(len(numbers), most)
                if few_sizes:
                    size = 1 << (size.bit_length() - 1)
                yield numbers[:size]
                numbers = numbers[size:]
