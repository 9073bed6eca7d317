"""Writing a page that was read as ALTO or hOCR."""

from typing import Any

import numpy as np

from ocrzoo._version import __version__
from ocrzoo.formats.templates import render


def page_markup(page: Any, kind: str, image_name: str) -> str:
    """A `Page` as "alto" or "hocr". The templates say what they need of it."""
    values = {"page": page, "image": image_name, "version": __version__}
    return render(
        f"formats/transcriptions/{kind}.xml", points=_points, baseline=_hocr_baseline, **values
    )


def _points(points: np.ndarray, page: Any) -> str:
    inside = np.rint(points).clip(0, (page.width, page.height)).astype(int)
    return " ".join(map(str, inside.ravel().tolist()))


def _hocr_baseline(line: Any) -> str:
    """The baseline's slope, and its height over the bottom left of the box; or the text's angle."""
    if abs(line.shape.angle) > 45:
        return f"textangle {90 * round(-line.shape.angle / 90) % 360}"
    (x0, y0), (x1, y1) = line.shape.baseline()[[0, -1]]
    slope = (y1 - y0) / max(x1 - x0, 1)
    return f"baseline {slope:.4f} {round(y0 + slope * (line.box.left - x0) - line.box.bottom)}"
