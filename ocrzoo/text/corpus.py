"""What the text task needs from its data, generated or read from files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_GENERATED_VALIDATION
from ocrzoo.models.registry import architecture
from ocrzoo.text.charset import Charset
from ocrzoo.text.images import WIDTH_STEP, ImageLike, Preprocess
from ocrzoo.text.settings import TextSettings
from ocrzoo.training.task import Source

# Network sizes. Ten digits in one font need little; letters and real print need more.
SMALL = {"widths": (16, 32, 48, 64), "hidden": 32, "layers": 1}
MEDIUM = {"widths": (16, 32, 64, 96), "hidden": 48, "layers": 1}
LARGE = {"widths": (16, 32, 64, 96), "hidden": 64, "layers": 2}

EXAMPLES = 2000  # images that tell what is usual in the training data


class Sample(NamedTuple):
    name: str
    image: ImageLike
    label: str


class Corpus(Protocol):
    settings: TextSettings  # with what the data decide filled in
    charset: Charset
    preprocess: Preprocess
    right_to_left: bool  # whether labels were turned from the typed order into the shown one
    positions: int  # the longest label
    lengths: tuple[int, int]  # of the shortest and the longest reading that can be trusted
    one_shape: bool  # whether all batches have the same shape
    largest_batch: tuple[int, int]  # its number of images, and their width
    epoch_steps: float
    fingerprint: str
    source: Source
    origin: dict[str, Any]  # what model.json says of the data
    scored_on: str  # the test samples, in words

    def validation(self) -> tuple[Iterable[np.ndarray], Sequence[str]]:
        """Prepared images and their labels."""

    def examples(self) -> Iterable[np.ndarray]:
        """Enough prepared images to tell what is usual in the training data."""

    def test(self, quick: bool) -> Iterable[Sample]: ...


def check_validation_size(settings: TextSettings) -> None:
    if (settings.val_size or 0) > MAX_GENERATED_VALIDATION:
        raise SettingsError(f"val_size is over the limit of {MAX_GENERATED_VALIDATION:,} images")


def preprocess_for(settings: TextSettings, size: tuple[float, float]) -> Preprocess:
    """The resizing rule for images of this typical size. Without CTC the width is fixed."""
    assert settings.channels and settings.height and settings.stretch
    free = Preprocess(settings.channels, settings.height, None, settings.stretch)
    if architecture(settings.model).ctc:
        return free
    width = free.width_for((round(size[0]), round(size[1])))
    return Preprocess(settings.channels, settings.height, width, settings.stretch)


def stretch_to(width: float, height: int, size: tuple[float, float]) -> float:
    """The stretch that makes an image of this size about `width` wide at this height."""
    width = WIDTH_STEP * max(1, round(width / WIDTH_STEP))
    return round(min(16.0, max(0.1, width * size[1] / (size[0] * height))), 4)
