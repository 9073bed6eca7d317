"""The reader of text that users get from `ocrzoo.load`."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ocrzoo.backend.types import Context
from ocrzoo.imaging.images import ImageLike, is_one_image
from ocrzoo.inference.networks import image_network
from ocrzoo.inference.pickling import PickledModel, unpickle_model
from ocrzoo.io.frames import ResultList
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.machine import default_threads
from ocrzoo.text.reader import PixelReader, Reading
from ocrzoo.text.spec import TextSpec

log = logging.getLogger(__name__)


class Recognizer(PixelReader):
    """Reads one line of text, or one captcha, from each image.

    Get one from `ocrzoo.load`. Several threads may share it. `charset.chars` holds the characters
    that it can read.
    """

    @classmethod
    def load(cls, folder: ModelFolder, ctx: Context = None) -> Recognizer:
        """The recognizer of an open model folder or export, on the MXNet context `ctx`."""
        spec: TextSpec = folder.spec
        architecture = ARCHITECTURES.get(spec.architecture)  # an export runs without its class
        return cls(
            image_network(folder, ctx, softmax=True),
            spec.charset,
            spec.preprocess,
            spec.ctc,
            spec.calibration,
            folder,
            outlier_check=spec.usual,
            right_to_left=spec.right_to_left,
            on_gpu=bool(ctx and ctx.device_type == "gpu"),
            overflow=architecture.overflow if architecture else 0.0,
            threads=default_threads(),
            word_calibration=spec.word_calibration or spec.calibration,
            name=folder.name,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle_model, (PickledModel.of(self.folder),)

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
        pattern: str | None = None,
    ) -> ResultList[Reading]:
        """Read images. One that is unlike the training data gets a low confidence and a warning.

        Args:
            images: One image or several. Each is a path, the bytes of a file, an open file, a PIL
                image, or an array of shape (height, width) or (height, width, channels).
            length: The allowed number of characters, as in 4 or "4-6".
            allow: A string of the characters that may occur.
            words: A list of the words that may occur.
            beam: The width of a beam search. Decoding is greedy unless this or one of the four
                other options is given; the width is then 8 by default.
            pattern: A regular expression that the whole text matches.

        Returns:
            A `Reading` for each image, in the same order. The list has `to_frame()`.

        Raises:
            DataError: An image cannot be opened, or is past a limit.
            SettingsError: A decoding option allows nothing that the model can read.
        """
        numbered = enumerate([images] if is_one_image(images) else images)
        pixels = (self.prepared_image(image, f"image {number}") for number, image in numbered)
        decoder = self.decoder(length=length, allow=allow, words=words, beam=beam, pattern=pattern)
        results = list(replace(self, rates_characters=True).read_with_hints(pixels, decoder))
        if hints := [f"image {n}: {hint}" for n, (_, hint) in enumerate(results) if hint]:
            log.warning("%s%s", hints[0], f" ({len(hints):,} such images)" if hints[1:] else "")
        return ResultList((reading for reading, _ in results), Reading._fields)

    def evaluate(self, data: Any = None, **options: Any) -> dict[str, Any]:
        """Score the model.

        Args:
            data: Labelled images, in any form that `ocrzoo.train` takes. By default, a model of
                generated data is scored on new images, and any other on its validation images.
            **options: The flags of `ocrzoo evaluate`, as in `count=500` or `report="page.html"`.

        Returns:
            What `ocrzoo evaluate --json` prints: `accuracy`, `cer`, `wer`, `ece` and more.

        Raises:
            DataError: An image or a label is faulty, and `skip_bad` is not set.
            SettingsError: The options do not suit the data, or the validation images are gone.
        """
        from ocrzoo.text.evaluation.evaluate import evaluate

        return evaluate(self, data, **options)
