"""Keeping prepared images whose widths differ, and making batches of them."""

import hashlib
import math
import mmap
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ocrzoo.errors import StoreError
from ocrzoo.models import STRIDE
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.preprocess.prepare import WIDTH_STEP, Preprocess
from ocrzoo.text.training.corpora.augment import CAPTCHAS, LINES, augment
from ocrzoo.training.task import Batch

_RESIDENT_BYTES = 1 << 25


class PixelCache:
    """Holds uint8 images of one height and any width. Past `memory_bytes` they go to `folder`."""

    def __init__(self, images: Iterable[np.ndarray], memory_bytes: int, folder: str | None) -> None:
        self.shapes: list[tuple[int, ...]] = []
        self.hashes: list[int] = []  # equal for equal images, within this process
        self._starts = [0]
        self._touched = 0
        self._data: bytes | mmap.mmap
        digest = hashlib.sha256()
        try:
            # The file has no name, so it is gone however the process ends.
            with tempfile.SpooledTemporaryFile(max(1, memory_bytes), dir=folder) as file:
                for image in images:
                    self.shapes.append(image.shape)
                    self._starts.append(self._starts[-1] + image.size)
                    self.hashes.append(hash(image.tobytes()))
                    digest.update(image.data)
                    file.write(image.data)
                file.seek(0)
                self.on_disk = self._starts[-1] > max(1, memory_bytes)
                if self.on_disk:
                    self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                    self._data.madvise(mmap.MADV_RANDOM)
                else:
                    self._data = file.read()
        except OSError as error:
            raise StoreError(f"cannot cache the images in {folder}: {error.strerror}") from error
        self.digest, self.widths = digest.hexdigest(), np.array([one[2] for one in self.shapes])

    def __getstate__(self) -> dict[str, object]:
        """As an array, the pixels are shared by the processes that they are handed to."""
        return {**vars(self), "_data": np.frombuffer(self._data, np.uint8)}

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, number: int) -> np.ndarray:
        pixels = self._data[self._starts[number] : self._starts[number + 1]]
        self._touched += len(pixels)
        if isinstance(self._data, mmap.mmap) and self._touched > _RESIDENT_BYTES:
            # Leave the pages to the system's file cache, so this process does not grow.
            self._data.madvise(mmap.MADV_DONTNEED)
            self._touched = 0
        return np.frombuffer(pixels, np.uint8).reshape(self.shapes[number])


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
