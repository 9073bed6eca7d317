"""From prepared pixels to readings: batching, the network, decoding and confidence."""

import dataclasses
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from ocrzoo.backend.shared_network import GPU_BATCH_PIXELS, GpuNetwork
from ocrzoo.errors import DataError
from ocrzoo.imaging.images import ImageLike, open_image
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.parallel import ordered_map
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.confidence.calibration import Calibration
from ocrzoo.text.confidence.orientation import TALL, Candidate, choose_turn
from ocrzoo.text.confidence.outliers import OutlierCheck, OutlierScore
from ocrzoo.text.decoding.alignment import CtcAlignment, align, peak_probabilities
from ocrzoo.text.decoding.alphabets import in_one_alphabet
from ocrzoo.text.decoding.decoder import Decoder
from ocrzoo.text.decoding.direction import logical_order, typing_order
from ocrzoo.text.preprocess.prepare import Preprocess

log = logging.getLogger(__name__)

_CHUNK_PIXELS = 1 << 23  # this much is gathered before images of one width are batched
_CPU_BATCH_PIXELS = 64 * 32 * 80  # its cache holds no more
_MOST_ALIGNED = 256  # lines at once, as a GPU gives all their outputs together
_UNKNOWN_HINT = "it shows text that the model cannot read, such as that of another script"
_UPSIDE_DOWN_HINT = "it may be upside down"
_LEAST_SIDEWAYS_TALLNESS = 0.6  # flatter ink is never tried turned by 90°

T = TypeVar("T")


class _Pair(NamedTuple):
    text: str
    confidence: float


class Reading(_Pair):
    """What was read from one image. It unpacks as `text, confidence`.

    Attributes:
        text: The characters, in the order in which they are typed.
        confidence: The estimated probability, from 0 to 1, that the whole text is right.
        character_confidences: The network's probability for each character of `text`. It shows
            where the doubt lies, and is not calibrated.
    """

    character_confidences: tuple[float, ...] = ()


class PreparedImage(NamedTuple):
    """The pixels that a network takes, with what they no longer show of the original image.

    Attributes:
        before_resizing: See `Preprocess.before_resizing`.
        tallness: The height of the ink over its width. None if it is known to be upright.
        sideways: The image turned by 90°, if its shape allows that and the model tries turns.
    """

    pixels: np.ndarray
    before_resizing: Mapping[str, float] = {}
    tallness: float | None = None
    sideways: "PreparedImage | None" = None

    def turns(self) -> "list[PreparedImage]":
        """The image upside down and, if it may lie on its side, turned by 90° and by 270°."""
        turned = PreparedImage(self.pixels[:, ::-1, ::-1], self.before_resizing)
        return [turned, *([self.sideways, *self.sideways.turns()] if self.sideways else [])]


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
        outlier_check: Lowers the confidence for images that are unlike the training data.
        right_to_left: Whether readings are reordered from the image's order into typing order.
        on_gpu: Whether `forward` runs on a GPU, which takes larger batches.
        overflow: See `Architecture.overflow`.
        threads: How many batches `forward` is given at once.
        word_calibration: As `calibration`, for a single word of a line.
        rates_characters: Whether readings get their `character_confidences`, which takes time.
        name: That of a pretrained model, or of the model's folder.
    """

    forward: Callable[[np.ndarray], np.ndarray]
    charset: Charset
    preprocess: Preprocess
    ctc: bool
    calibration: Calibration = dataclasses.field(default_factory=Calibration)
    folder: ModelFolder | None = None
    outlier_check: OutlierCheck | None = None
    right_to_left: bool = False
    on_gpu: bool = False
    overflow: float = 0.0
    threads: int = 1
    word_calibration: Calibration = dataclasses.field(default_factory=Calibration)
    rates_characters: bool = False
    name: str | None = None

    @property
    def reads_any_print(self) -> bool:
        """Whether it is lstm_ctc_print or its like, which has a class for what it cannot read."""
        return UNKNOWN in self.charset.classes

    @property
    def _turns_images(self) -> bool:
        return "turn" in self.preprocess.prepare

    @property
    def reads_words(self) -> bool:
        """Whether the words of a line can have confidences of their own."""
        return self.ctc and " " in self.charset.classes and not self.right_to_left

    def prepare(self, image: ImageLike, name: str = "image") -> np.ndarray:
        """Open, prepare and resize an image. The result is uint8, of shape (channels, height, W).

        Raises DataError, with the image's path or else `name`, if it cannot be used.
        """
        return self.prepared_image(image, name).pixels

    def prepared_image(self, image: ImageLike, name: str = "image") -> PreparedImage:
        """As `prepare`, with all that reading it needs."""
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else name

        def warn(frames: int) -> None:
            log.warning("%s has %d pages or frames, and only the first is read", name, frames)

        try:
            opened = open_image(image, warn)
            prepared = self._prepared(opened)
        except DataError as error:
            raise DataError(f"{name}: {error}") from error
        may_be_sideways = (prepared.tallness or 0) > _LEAST_SIDEWAYS_TALLNESS
        if self._turns_images and may_be_sideways:
            with suppress(DataError):  # it would be too long a line
                turned = opened.transpose(Image.Transpose.ROTATE_90)
                return prepared._replace(sideways=self._prepared(turned))
        return prepared

    def _prepared(self, image: Image.Image) -> PreparedImage:
        crop, rule = self.preprocess.crop(image), self.preprocess
        return PreparedImage(rule.resize(crop.image), rule.before_resizing(crop), crop.tallness)

    def decoder(self, **options: Any) -> Decoder:
        """A decoder for `read_pixels`. `options` are the keyword arguments of `Recognizer.read`."""
        return Decoder(self.charset, self.ctc, self.right_to_left, **options)

    def read_pixels(
        self, images: Iterable[PreparedImage | np.ndarray], decoder: Decoder | None = None
    ) -> Iterator[Reading]:
        """Read prepared images, or only their pixels, in their order and in bounded memory."""
        return (reading for reading, _ in self.read_with_hints(images, decoder))

    def read_with_hints(
        self, images: Iterable[PreparedImage | np.ndarray], decoder: Decoder | None = None
    ) -> Iterator[tuple[Reading, str | None]]:
        """As `read_pixels`, with a hint for each image that is unlike the training data."""
        chunk: list[PreparedImage] = []
        pixels, decoder = 0, decoder or self.decoder()
        for given in images:
            chunk.append(image := PreparedImage(given) if isinstance(given, np.ndarray) else given)
            pixels += image.pixels.size + (image.sideways.pixels.size if image.sideways else 0)
            if pixels >= _CHUNK_PIXELS:
                yield from self._read_chunk(chunk, decoder)
                chunk, pixels = [], 0
        yield from self._read_chunk(chunk, decoder)

    def _read_chunk(
        self, images: list[PreparedImage], decoder: Decoder
    ) -> Iterator[tuple[Reading, str | None]]:
        as_given = self._decoded(images, decoder)
        turns = [
            image.turns() if self._may_be_turned(image, candidate) else []
            for image, candidate in zip(images, as_given, strict=True)
        ]
        of_turns = decoder if self._turns_images else self.decoder()
        turned = iter(self._decoded(list(chain.from_iterable(turns)), of_turns))
        for image, candidate, others in zip(images, as_given, turns, strict=True):
            yield self._reading(
                [image, *others], [candidate, *islice(turned, len(others))], decoder
            )

    def _may_be_turned(self, image: PreparedImage, reading: Candidate) -> bool:
        """Only the network can tell that an image is turned: it reads better when turned back."""
        if self._turns_images:
            return image.tallness is not None and (reading.is_unsure or image.tallness > TALL)
        check, likelihood = self.outlier_check, reading.likelihood
        is_confident = self.calibration(likelihood) > 0.5  # or there is nothing to warn of
        return bool(check and is_confident and check.is_unusually_unsure(likelihood))

    def _reading(
        self, images: list[PreparedImage], candidates: list[Candidate], decoder: Decoder
    ) -> tuple[Reading, str | None]:
        """From one image as it was given, and in the turns that were tried.

        A model with the step `turn` takes the best of them. Any other only loses confidence.
        """
        best, chance, hint = 0, 1.0, None
        if len(images) > 1 and self._turns_images:
            best, chance = choose_turn(candidates, images[0].tallness or 0.0)
        elif len(images) > 1 and candidates[1].text not in ("", candidates[0].text):
            chance = self.calibration.chance_upright(*(one.likelihood for one in candidates))
            hint = _UPSIDE_DOWN_HINT if chance < 0.5 else None
        image, candidate, score = images[best], candidates[best], OutlierScore()
        if self.outlier_check:
            length = len(candidate.text) + candidate.overflows
            score = self.outlier_check.score(image.pixels, length, **image.before_resizing)
        confidence = self.calibration(candidate.likelihood) * score.confidence_factor * chance
        text = logical_order(candidate.text) if self.right_to_left else candidate.text
        if self.reads_any_print and not decoder.constraint:
            text = in_one_alphabet(text)
        is_unknown, each = self.reads_any_print and UNKNOWN in text, candidate.characters
        reading = Reading(text, 0.0 if is_unknown else confidence)
        if each:
            order = typing_order(candidate.text) if self.right_to_left else range(len(each))
            reading.character_confidences = tuple(each[at] for at in order)
        return reading, _UNKNOWN_HINT if is_unknown else score.hint or hint

    def align(self, images: Sequence[np.ndarray]) -> list[CtcAlignment]:
        """For a model with CTC: each image's likeliest path, with the place of each character."""

        def decode(batch: np.ndarray) -> list[CtcAlignment]:
            return [align(frames, self.charset.chars) for frames in batch]

        parts = (images[at : at + _MOST_ALIGNED] for at in range(0, len(images), _MOST_ALIGNED))
        return [line for part in parts for line in self._run(part, decode)]

    def _decoded(self, images: Sequence[PreparedImage], decoder: Decoder) -> list[Candidate]:
        def decode(batch: np.ndarray) -> Iterator[Candidate]:
            for frames, (text, score) in zip(batch, decoder(batch), strict=True):
                label = [self.charset.classes[char] for char in text * self.rates_characters]
                each = peak_probabilities(frames, label) if label else ()
                yield Candidate(text, score, bool(frames[-1, -1] < self.overflow), each)

        return self._run([image.pixels for image in images], decode)

    def _run(
        self, images: Sequence[np.ndarray], decode: Callable[[np.ndarray], Iterable[T]]
    ) -> list[T]:
        """For each image, what `decode` makes of the network's probabilities for its batch."""
        batches = list(self._batches(images))
        pixels = (np.array([images[number] for number in batch]) for batch in batches)
        outputs: Iterable[np.ndarray]
        if isinstance(self.forward, GpuNetwork):
            outputs = self.forward.map(list(pixels))
        else:
            outputs = ordered_map(self.forward, pixels, min(self.threads, len(batches)))
        results = dict(zip(chain(*batches), chain.from_iterable(map(decode, outputs)), strict=True))
        return [results[number] for number in range(len(images))]

    def _batches(self, images: Sequence[np.ndarray]) -> Iterator[list[int]]:
        """The indices of the images of each batch. A batch has one width."""
        # MKL-DNN keeps kernels for every shape that it meets.
        powers_of_two = not self.on_gpu and getattr(self.folder, "export", None) != "onnx"
        batch_pixels = GPU_BATCH_PIXELS if self.on_gpu else _CPU_BATCH_PIXELS
        by_width = defaultdict(list)
        for number, image in enumerate(images):
            by_width[image.shape[2]].append(number)
        for width, numbers in by_width.items():
            most = max(1, batch_pixels // (width * self.preprocess.height))
            while numbers:
                size = min(len(numbers), most)
                if powers_of_two:
                    size = 1 << (size.bit_length() - 1)
                yield numbers[:size]
                numbers = numbers[size:]
