"""Batches of pieces: crops of scans or of generated pages, at random scales and angles."""

import functools
import math
import tempfile
from collections.abc import Iterable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.imaging.geometry import LineShape, axes
from ocrzoo.pages.data.scans import TruePage, digest
from ocrzoo.pages.spec import CELL, EXAMPLE_SHAPE
from ocrzoo.pages.synthetic.pages import draw_page
from ocrzoo.pages.synthetic.scenes import draw_scene, photographed
from ocrzoo.pages.synthetic.text_source import TextSource
from ocrzoo.pages.training.targets import draw_targets
from ocrzoo.seeds import Stream, random_for
from ocrzoo.training.task import WHOLE, Batch, Shard

_SIZE = EXAMPLE_SHAPE[2], EXAMPLE_SHAPE[1]
# The heights of text in pixels, and how often each range is drawn. Text that is too small to find
# must still be measured, so that the detector knows how much to enlarge its page.
_HEIGHTS = {(3, 7): 7, (7, 16): 70, (16, 32): 18, (32, 110): 5}
# To make a piece takes as long as to train on it. So each run of _WINDOW pieces is used several
# times: as it is, then darker and mirrored, and then lighter. This is data echoing.
_WINDOW, _USES = 128, 3
_GAMMA_CURVES = [
    (255.5 * np.linspace(0, 1, 256) ** power).astype(np.uint8) for power in (1, 1.4, 0.7)
]

_SCENES = 0.3  # of the generated pieces
_HEIGHT = 22.0  # pixels: pages are reduced until most of their lines are about this high


class StoredScan(NamedTuple):
    """`pixels` is mapped from the file, and `height` is that of a typical line."""

    name: str
    digest: str
    pixels: np.ndarray
    lines: list[LineShape]
    height: float

    def page(self) -> TruePage:
        return TruePage(self.name, Image.fromarray(self.pixels), self.lines)


def store_scans(pages: Iterable[TruePage]) -> list[StoredScan]:
    stored = []
    with tempfile.TemporaryFile() as file:
        for page in pages:
            heights = [line.height for line in page.lines] or [max(page.image.size) / 70]
            height = float(np.median(heights))
            scale = min(1.0, _HEIGHT / height)
            size = max(1, round(page.image.width * scale)), max(1, round(page.image.height * scale))
            matrix = np.diag(np.divide(size, page.image.size))
            lines = [line.moved(matrix) for line in page.lines]
            stored.append((page.name, file.tell(), size, lines, height * scale))
            file.write(page.image.resize(size, Image.Resampling.BILINEAR).tobytes())
        file.flush()
        mapped = np.asarray(np.memmap(file, np.uint8, "r"))
    return [
        StoredScan(name, digest(name), mapped[at : at + w * h].reshape(h, w), lines, height)
        for name, at, (w, h), lines, height in stored
    ]


class PageBatches:
    """`share` is the fraction of pieces that come from `scans`; the others are generated."""

    def __init__(
        self,
        texts: TextSource | None,
        scans: Sequence[StoredScan],
        share: float,
        size: int,
        seed: int,
        stream: Stream = Stream.BATCH,
    ) -> None:
        self._texts, self._scans, self._share = texts, scans, share
        self._size, self._seed, self._stream = size, seed, stream
        self._piece = functools.lru_cache(2 * _WINDOW)(self._new_piece)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (
            self._texts,
            self._scans,
            self._share,
            self._size,
            self._seed,
            self._stream,
        )

    def __call__(self, number: int, shard: Shard = WHOLE) -> Batch:
        images = np.zeros((self._size, *EXAMPLE_SHAPE), np.uint8)
        targets = np.zeros((self._size, 4, _SIZE[1] // CELL, _SIZE[0] // CELL), np.float32)
        for row in shard.rows(self._size):
            window, place = divmod(number * self._size + row, _WINDOW)
            window, use = divmod(window, _USES)
            place = place * (2 * use + 1) % _WINDOW  # so that each use forms other batches
            image, maps = self._piece(window * _WINDOW + place)
            mirror = -1 if use == 1 else 1
            images[row, 0] = _GAMMA_CURVES[use][image[:, ::mirror]]
            targets[row] = maps[:, :, ::mirror]
        return images, targets

    def _new_piece(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        rng = random_for(self._seed, self._stream, number)
        low, high = rng.choices(list(_HEIGHTS), list(_HEIGHTS.values()))[0]
        height = low * (high / low) ** rng.random()
        angle = rng.choices([0.0, rng.gauss(0, 3), rng.uniform(-45, 45)], [70, 26, 4])[0]
        angle += rng.choices([0, 180, 90, 270], [81, 5, 7, 7])[0]
        frame = axes(angle)
        columns, rows = (math.ceil(side - 1e-6) for side in np.array(_SIZE) @ np.abs(frame))
        if self._texts and not (self._scans and rng.random() < self._share):
            draw = draw_scene if rng.random() < _SCENES else draw_page
            page = draw(self._texts, rng, (columns, rows), height / 0.9)
        else:
            page = _cut(rng.choice(self._scans), rng, (columns, rows), height)
        start = (np.array([columns, rows]) - np.array(_SIZE) @ frame) / 2
        image = page.image
        if angle:
            coefficients = np.vstack([frame, start]).T.ravel().tolist()
            image = image.transform(
                _SIZE, Image.Transform.AFFINE, coefficients, Image.Resampling.BICUBIC
            )
        lines = (line.moved(frame.T, -start @ frame.T) for line in page.lines)
        return np.asarray(image), draw_targets(lines, _SIZE)


def _cut(scan: StoredScan, rng: Random, size: tuple[int, int], height: float) -> TruePage:
    """A piece of this size, on which a typical line is about `height` high. Most show some text."""
    scale = min(height / scan.height, 2.0) * np.array([rng.uniform(0.85, 1.15), 1])
    span, whole = size / scale, np.array(scan.pixels.shape[::-1])
    corner = (whole - span) * (rng.random(), rng.random())
    if scan.lines and rng.random() < 0.7:
        points = rng.choice(scan.lines).points
        corner = points[rng.randrange(len(points))] - span * (rng.random(), rng.random())
        corner = corner.clip(np.minimum(0, whole - span), np.maximum(0, whole - span))
    left, top, right, bottom = np.rint([*corner, *(corner + span)]).astype(int).tolist()
    shown = scan.pixels[max(0, top) : bottom, max(0, left) : right]
    piece = Image.new("L", (right - left, bottom - top), int(np.median(shown[::9, ::9])))
    piece.paste(Image.fromarray(shown), (max(0, -left), max(0, -top)))
    image = piece.resize(size, Image.Resampling.BILINEAR)
    matrix = np.diag(np.divide(size, piece.size))
    levels = 255.0 * np.linspace(0, 1, 256) ** (2 ** rng.gauss(0, 0.35))
    levels = (levels - 128) * rng.uniform(0.6, 1.3) + 128 + rng.uniform(-25, 40)
    levels = 255 - levels if rng.random() < 0.03 else levels
    shift = -np.array([left, top]) @ matrix
    lines = [line.moved(matrix, shift) for line in scan.lines]
    image = image.point(levels.clip(0, 255).astype(int).tolist())
    image = photographed(image, rng, height) if rng.random() < 0.15 else image
    return TruePage(scan.name, image, lines)
