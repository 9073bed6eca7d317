"""What the text task needs from its data, whether they are generated or read from files."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from ocrzoo.text.charset import Charset
from ocrzoo.text.preprocess.prepare import Preprocess, Sample
from ocrzoo.text.spec import Origin
from ocrzoo.training.deferred import Deferred
from ocrzoo.training.task import Source

EXAMPLES = 2000  # this many images show what is usual in the training data


class Corpus(Protocol):
    """Supplies batches, validation images and test images. It makes no choices."""

    charset: Charset
    preprocess: Preprocess
    right_to_left: bool  # whether labels were reordered from typing order into the image's order
    positions: int  # the length of the longest label
    lengths: tuple[int, int]  # of the shortest and the longest reading that can be trusted
    one_shape: bool  # whether all batches have the same shape
    largest_batch: tuple[int, int]  # its number of images, and their width
    epoch_steps: float
    fingerprint: str  # changes when the data do
    source: Source
    origin: Origin
    scored_on: str  # the test samples, in words
    calibrated_on: int | None = None  # the first so many validation images fit the confidence
    before_resizing: Sequence[Mapping[str, float]] = ()  # of some of a user's images
    later: Sequence[Deferred] = ()  # as in `Task`

    @property
    def validation(self) -> tuple[Iterable[np.ndarray], Sequence[str]]:
        """Prepared images and their labels."""

    def examples(self) -> Iterable[np.ndarray]:
        """Enough prepared images to tell what is usual in the training data."""

    def test(self, count: int) -> Iterable[Sample]:
        """The images for the final score. `count` applies only to generated ones."""
