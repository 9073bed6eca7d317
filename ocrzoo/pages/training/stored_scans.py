"""A user's scans, reduced and kept in a temporary file while a run lasts."""

import tempfile
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.pages.data.scans import TruePage, digest
from ocrzoo.text.preprocess.geometry import LineShape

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
