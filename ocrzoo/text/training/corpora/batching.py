"""Making batches of prepared images whose widths differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ocrzoo.models import STRIDE
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.preprocess.images import WIDTH_STEP, Preprocess
from ocrzoo.text.training.corpora.augment import CAPTCHAS, LINES, augment
from ocrzoo.training.task import Batch


def by_width(widths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each batch, in a random order: every row once, among those of about its width."""
    ordered = np.argsort(widths * rng.uniform(0.9, 1.1, len(widths)), kind="stable")
    batches = rng.permutation(math.ceil(len(widths) / size))
    return [ordered[number * size : (number + 1) * size] for number in batches]


@dataclass(frozen=True)
class Batcher:
    """Stretches images to one width, without padding them, and distorts them.

    Attributes:
        positions: The length of the longest label.
        distortion: As the setting `augment`.
        captchas: Whether the images are distorted as captchas are, or as lines.
    """

    preprocess: Preprocess
    charset: Charset
    positions: int
    distortion: float
    captchas: bool

    def __call__(
        self,
        images: Mapping[int, np.ndarray],
        labels: Sequence[str],
        mean_width: float,
        rng: np.random.Generator,
    ) -> Batch:
        """`images` are by their rows. A row without one, which is another worker's, stays empty."""
        width, columns = self.preprocess.width, self.positions
        if width is None:
            wanted = mean_width * (1 + 0.1 * self.distortion * rng.uniform(-1, 1))
            # Few widths keep MKL-DNN's store of kernels small.
            step = WIDTH_STEP * 2 ** max(0, int(math.log2(wanted / 160)))
            least = STRIDE * max(map(frames_needed, labels))
            width = step * max(1, round(wanted / step), math.ceil(least / step))
            columns = max(1, min(width // STRIDE, columns))
        strength = (CAPTCHAS if self.captchas else LINES).scaled(self.distortion)
        pixels = augment(images, (len(labels), *self.preprocess.shape(width)), strength, rng)
        return pixels, self.charset.encode(labels, columns)
