"""Finding the lines of a page: choosing its scale and its rotation, and running the network."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.backend.types import Context
from ocrzoo.errors import DataError
from ocrzoo.imaging.geometry import LineShape, axes, main_angle, weighted_quantile
from ocrzoo.imaging.images import ImageLike, open_image
from ocrzoo.imaging.pages import grey_page
from ocrzoo.imaging.tones import Tones
from ocrzoo.inference.networks import image_network
from ocrzoo.inference.pickling import PickledModel, unpickle_model
from ocrzoo.pages.detection.bands import SHORT, STRONG_THRESHOLD, heights_of, trace_bands
from ocrzoo.pages.detection.detail import rows_and_columns_with_detail
from ocrzoo.pages.spec import CELL, SIZE_STEP
from ocrzoo.store.folder import ModelFolder

# A detection pass is one run of the network over the page, at one scale and angle.
_FIRST_PASS_PIXELS = 600_000  # on A4, type of 10 points is then 10 pixels high
_LEAST_FIRST_SCALE = 0.25  # a poster has more pixels than A4 because it has more text
_MAX_PASS_PIXELS = 9_000_000
_MAX_PASSES = 4
_SMALLEST, _BEST, _LARGEST = 7.5, 12.0, 30.0  # heights in pixels that the network sees well
_LINES_OF_A_TABLE = 5  # fewer sideways lines are labels
_MAX_SKEW = 2.0  # degrees: a page with more is deskewed, and gets another pass
_TILE_PIXELS, _OVERLAP = 1_500_000, 128  # the network sees about as many rows around each cell
_NO_TEXT = -9.0  # a logit
_USUAL_RANGE, _WHITE = 180, 240  # grey levels of an ordinary page
_MAX_GAIN = 5  # more would make text of the grain of a blank page


class _Pass(NamedTuple):
    """The maps of one detection pass, and the matrix and shift that lead to the page's pixels."""

    maps: np.ndarray
    to_page: tuple[np.ndarray, np.ndarray]

    def heights(self, sideways: bool) -> np.ndarray:
        """The height at each cell of a band."""
        return heights_of(self.maps[2][self.maps[int(sideways)] > STRONG_THRESHOLD])


@dataclass(frozen=True, repr=False)
class LineDetector:
    """Finds the lines of text on a page. Get one from `ocrzoo.load`; threads may share it.

    Attributes:
        forward: The network, from uint8 (1, 1, H, W) to maps of shape (1, 3, H / 2, W / 2).
        folder: The folder that the model came from.
        threshold: The score that a line needs.
        pixels: How many a page is first reduced to, if its training pages have said so.
    """

    forward: Callable[[np.ndarray], np.ndarray]
    folder: ModelFolder | None = None
    threshold: float = 0.0
    pixels: int = 0

    @classmethod
    def load(cls, folder: ModelFolder, ctx: Context = None) -> LineDetector:
        """The detector of an open model folder or export, on the MXNet context `ctx`."""
        forward = image_network(folder, ctx, softmax=False)
        return cls(forward, folder, folder.spec.threshold, folder.spec.pixels)

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle_model, (PickledModel.of(self.folder),)

    def detect(self, image: ImageLike, angle: float | None = None) -> list[LineShape]:
        """Find the lines of one page.

        Args:
            image: A path, the bytes of a file, an open file, a PIL image or an array.
            angle: The direction of the text in degrees, clockwise from level. By default it is
                found, but only a reader can tell whether the text is then upside down.

        Returns:
            The lines in the image's pixels, in no particular order. Those that stand at a right
            angle to the text are among them.

        Raises:
            DataError: The image cannot be opened, or is past a limit.
        """
        try:
            return self.find(grey_page(open_image(image)), angle)
        except DataError as error:
            name = os.fspath(image) if isinstance(image, str | os.PathLike) else "image"
            raise DataError(f"{name}: {error}") from error

    def find(self, page: Image.Image, angle: float | None = None) -> list[LineShape]:
        """As `detect`, for an image of mode L."""
        area, may_turn, angle = page.width * page.height, angle is None, angle or 0.0
        pixels = self.pixels or max(_FIRST_PASS_PIXELS, _LEAST_FIRST_SCALE**2 * area)
        scale = min(1.0, math.sqrt(pixels / area))
        max_scale = min(2.0, math.sqrt(_MAX_PASS_PIXELS / area))
        for passes_left in range(_MAX_PASSES, 0, -1):
            result = self._run_pass(page, scale, angle)
            heights, sideways = result.heights(sideways=False), result.heights(sideways=True)
            better_scale = min(scale * _zoom(np.append(heights, sideways)), max_scale)
            if passes_left > 1 and not 0.8 < better_scale / scale < 1.15:
                scale = better_scale
                continue
            if may_turn and _character_count(sideways) > max(4, 1.5 * _character_count(heights)):
                may_turn, angle = False, angle - 90
                continue
            lines = trace_bands(result.maps)
            level = [line for line in lines if abs(line.angle) < 45]
            skew = main_angle([line for line in level if line.length > SHORT * line.height])
            if passes_left == 1 or abs(skew) < _MAX_SKEW:
                lines = [line.moved(*result.to_page) for line in lines]
                lines = self._with_turned_part(page, lines, scale, angle)
                return [line for line in lines if line.score >= self.threshold]
            angle += skew
        return self.find(page, angle)

    def evaluate(
        self, data: str | os.PathLike[str] | None = None, **options: Any
    ) -> dict[str, Any]:
        """Score the detector.

        Args:
            data: Labelled pages or photographs, as for training. By default, the detector is
                scored on its run's validation pages, or on new generated ones.
            **options: The flags of `ocrzoo evaluate`, as in `report="pages.html"`.

        Returns:
            What `ocrzoo evaluate --json` prints: the `precision`, `recall` and `f1` of lines.

        Raises:
            DataError: A page is faulty, and `skip_bad` is not set.
        """
        from ocrzoo.pages.evaluation.evaluate import evaluate_detector

        assert self.folder is not None
        return evaluate_detector(self.find, self.folder, data, **options)

    def _with_turned_part(
        self, page: Image.Image, lines: list[LineShape], scale: float, angle: float
    ) -> list[LineShape]:
        """A sideways table gets a pass of its own, as single digits do not show their direction."""

        def is_sideways(line: LineShape) -> bool:
            return 45 < (line.angle - angle) % 180 < 135

        long = [line for line in lines if is_sideways(line) and line.length > 2 * line.height]
        if len(long) < _LINES_OF_A_TABLE:
            return lines
        points = np.concatenate([line.outline() for line in long])
        margin = 2 * np.median([line.height for line in long])
        low = np.maximum(points.min(axis=0) - margin, 0).round()
        high = np.minimum(points.max(axis=0) + margin, page.size).round()
        result = self._run_pass(page.crop((*low, *high)), scale, angle - 90)
        matrix, shift = result.to_page
        found = (line.moved(matrix, shift + low) for line in trace_bands(result.maps))

        def stays(line: LineShape) -> bool:
            middle = line.points.mean(axis=0)
            is_inside = (low < middle).all() and (middle < high).all()
            return not is_inside or (line.length > 3 * line.height and not is_sideways(line))

        return [*filter(stays, lines), *filter(is_sideways, found)]

    def _run_pass(self, page: Image.Image, scale: float, angle: float) -> _Pass:
        size = max(1, round(page.width * scale)), max(1, round(page.height * scale))
        small = _with_usual_contrast(page.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.0))
        paper = int(np.median(np.asarray(small)[::7, ::7]))
        level = small.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
        padded = Image.new("L", [-(-side // SIZE_STEP) * SIZE_STEP for side in level.size], paper)
        padded.paste(level)
        maps = self._maps(np.asarray(padded))
        matrix = axes(angle) * np.divide(page.size, size)
        shift = (page.size - np.array(level.size) @ matrix) / 2
        rows, columns = math.ceil(level.height / CELL), math.ceil(level.width / CELL)
        return _Pass(maps[:, :rows, :columns], (matrix, shift))

    def _maps(self, pixels: np.ndarray) -> np.ndarray:
        """Of a drawn page, the network sees only the rows and columns that may hold text."""
        rows, columns = rows_and_columns_with_detail(pixels)
        if len(rows) * len(columns) > 0.8 * pixels.size:
            return self._tiled_maps(pixels)
        maps = np.full((3, len(pixels) // CELL, pixels.shape[1] // CELL), _NO_TEXT, np.float32)
        if len(rows) and len(columns):
            side = SIZE_STEP // CELL  # whole blocks are far quicker to copy than cells
            blocks = maps.reshape(3, -1, maps.shape[2] // side, side)
            places = rows[::CELL, None] // CELL, columns[::SIZE_STEP] // SIZE_STEP
            own = self._tiled_maps(pixels[rows].take(columns, 1))
            blocks[:, places[0], places[1]] = own.reshape(3, len(places[0]), -1, side)
        return maps

    def _tiled_maps(self, pixels: np.ndarray) -> np.ndarray:
        """A large image goes through the network in tiles, since its memory is never given back."""
        height, width = pixels.shape
        step = max(_TILE_PIXELS // width // SIZE_STEP * SIZE_STEP, 2 * _OVERLAP)
        if height <= step + _OVERLAP:
            return self.forward(pixels[None, None])[0]
        maps = np.empty((3, height // CELL, width // CELL), np.float32)
        for top in range(0, height, step):
            first = max(0, top - _OVERLAP)
            tile = self.forward(pixels[None, None, first : top + step + _OVERLAP])[0]
            start, row, rows = (top - first) // CELL, top // CELL, step // CELL
            maps[:, row : row + rows] = tile[:, start : start + rows]
        return maps


def _with_usual_contrast(page: Image.Image) -> Image.Image:
    """A pale or an underexposed page gets the range of levels of an ordinary one."""
    tones = Tones.of(page)
    gain = min(_MAX_GAIN, _USUAL_RANGE / max(1, tones.brightest - tones.ink))
    if gain <= 1:
        return page
    levels = _WHITE + gain * (np.arange(256) - tones.brightest)
    return page.point(levels.clip(0, 255).astype(int).tolist())


def _character_count(heights: np.ndarray) -> float:
    """About how many characters the cells of bands with these heights cover."""
    return float((5 * CELL**2 / heights**2).sum())


def _zoom(heights: np.ndarray) -> float:
    """By how much to enlarge a page, so that the network sees its smaller text well."""
    if not len(heights):
        return 1.0
    small = weighted_quantile(heights, heights**-2, 0.15)
    return 1.0 if _SMALLEST <= small <= _LARGEST else _BEST / small
