"""Finding the lines of a page: choosing its scale and its turn, and running the network."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.pages.detection.bands import THRESHOLD, heights_of, trace_bands
from ocrzoo.pages.geometry import LineShape, axes, main_angle, quantile
from ocrzoo.pages.recognition.restoring import with_usual_contrast
from ocrzoo.pages.spec import CELL, SIZE_STEP
from ocrzoo.store.exported import runner
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.machine import default_threads
from ocrzoo.text.preprocess.images import ImageLike, open_image

_FIRST_PIXELS = 700_000  # of the first look: on A4, type of 10 points is then 11 pixels high
_MOST_PIXELS = 9_000_000  # of any look
_SMALLEST, _BEST, _LARGEST = 7.5, 12.0, 30.0  # heights in pixels that the network sees well
_MOST_SKEW = 2.0  # degrees: a page with more is rotated level, and looked at again
_LOOKS = 4
_BAND_PIXELS, _OVERLAP = 1_500_000, 128  # the network sees about as many rows around each cell


class _Look(NamedTuple):
    """The network's maps of a page at one scale and angle. `back` leads to the page's pixels."""

    maps: np.ndarray
    back: tuple[np.ndarray, np.ndarray]

    def heights(self, sideways: bool) -> np.ndarray:
        """The height at each cell of a band."""
        return heights_of(self.maps[2][self.maps[int(sideways)] > THRESHOLD])


@dataclass(frozen=True, repr=False)
class LineDetector:
    """Finds the lines of text on a page. Get one from `ocrzoo.load`; threads may share it.

    Attributes:
        forward: The network, from uint8 (1, 1, H, W) to maps of shape (1, 3, H / 2, W / 2).
        folder: The folder that the model came from.
    """

    forward: Callable[[np.ndarray], np.ndarray]
    folder: ModelFolder | None = None

    @classmethod
    def load(cls, folder: ModelFolder, ctx: Any = None) -> LineDetector:
        """The detector of an open model folder or export, on the MXNet context `ctx`."""
        if folder.export:
            run = runner(folder, ctx)
            return cls(lambda pixels: run({"data": pixels}), folder)
        from ocrzoo.backend.forward import GluonForward

        make = lambda where: folder.net([where])  # noqa: E731
        return cls(GluonForward(make, ctx, default_threads(), softmax=False), folder)

    def detect(self, image: ImageLike, angle: float | None = None) -> list[LineShape]:
        """Find the lines of one page.

        Args:
            image: A path, the bytes of a file, an open file, a PIL image or an array.
            angle: The direction of the text in degrees, clockwise from level. By default it is
                found, but only a reader can tell whether the text is then upside down.

        Returns:
            The lines in the image's pixels, in no particular order.

        Raises:
            DataError: The image cannot be opened, or is past a limit.
        """
        try:
            return self.find(open_image(image).convert("L"), angle)
        except DataError as error:
            name = os.fspath(image) if isinstance(image, str | os.PathLike) else "image"
            raise DataError(f"{name}: {error}") from error

    def find(self, page: Image.Image, angle: float | None = None) -> list[LineShape]:
        """As `detect`, for an image of mode L."""
        area, may_turn, angle = page.width * page.height, angle is None, angle or 0.0
        scale, most = min(1.0, math.sqrt(_FIRST_PIXELS / area)), math.sqrt(_MOST_PIXELS / area)
        for left in range(_LOOKS, 0, -1):
            look = self._look(page, scale, angle)
            heights, sideways = look.heights(False), look.heights(True)
            if may_turn and _characters(sideways) > max(4, 1.5 * _characters(heights)):
                may_turn, angle = False, angle + 90
                continue
            wanted = min(scale * _zoom(heights), most, 2.0)
            if left > 1 and not 0.8 < wanted / scale < 1.15:
                scale = wanted
                continue
            lines = trace_bands(look.maps)
            long = [one for one in lines if one.length > 6 * one.height]
            if left == 1 or abs(skew := main_angle(long)) < _MOST_SKEW:
                return [one.moved(*look.back) for one in lines]
            angle += skew
        return self.find(page, angle)

    def evaluate(
        self, data: str | os.PathLike[str] | None = None, **options: Any
    ) -> dict[str, Any]:
        """Score the detector.

        Args:
            data: A folder of ALTO or PAGE files with their images. By default, the detector is
                scored on its run's validation pages, or on new generated ones.
            **options: The flags of `ocrzoo evaluate`, as in `report="pages.html"`.

        Returns:
            What `ocrzoo evaluate --json` prints: the `precision`, `recall` and `f1` of lines.

        Raises:
            DataError: A page is faulty, and `skip_bad` is not set.
        """
        from ocrzoo.pages.evaluation.evaluate import evaluate_detector

        return evaluate_detector(self, data, **options)

    def _look(self, page: Image.Image, scale: float, angle: float) -> _Look:
        size = max(1, round(page.width * scale)), max(1, round(page.height * scale))
        small = with_usual_contrast(page.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.0))
        paper = int(np.median(np.asarray(small)[::7, ::7]))
        level = small.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
        padded = Image.new("L", [-(-side // SIZE_STEP) * SIZE_STEP for side in level.size], paper)
        padded.paste(level)
        maps = self._maps(np.asarray(padded))
        matrix = axes(angle) * np.divide(page.size, size)
        shift = (page.size - np.array(level.size) @ matrix) / 2
        return _Look(
            maps[:, : -(-level.height // CELL), : -(-level.width // CELL)], (matrix, shift)
        )

    def _maps(self, pixels: np.ndarray) -> np.ndarray:
        """A large image goes through the network in bands, since its memory is never given back."""
        height, width = pixels.shape
        step = max(_BAND_PIXELS // width // SIZE_STEP * SIZE_STEP, 2 * _OVERLAP)
        if height <= step + _OVERLAP:
            return self.forward(pixels[None, None])[0]
        maps = np.empty((3, height // CELL, width // CELL), np.float32)
        for top in range(0, height, step):
            first = max(0, top - _OVERLAP)
            band = self.forward(pixels[None, None, first : top + step + _OVERLAP])[0]
            maps[:, top // CELL :][:, : step // CELL] = band[:, (top - first) // CELL :][
                :, : step // CELL
            ]
        return maps


def _characters(heights: np.ndarray) -> float:
    """About how many characters the cells of bands with these heights cover."""
    return float((5 * CELL**2 / heights**2).sum())


def _zoom(heights: np.ndarray) -> float:
    """By how much to enlarge a page, so that the network sees its smaller text well."""
    if not len(heights):
        return 1.0
    small = quantile(heights, heights**-2, 0.15)
    return 1.0 if _SMALLEST <= small <= _LARGEST else _BEST / small
