"""Writing a page that was read as ALTO or hOCR."""

import functools
from typing import Any

import jinja2
import numpy as np

from ocrzoo._version import __version__


def page_markup(page: Any, kind: str, image_name: str) -> str:
    """A `Page` as "alto" or "hocr". The templates say what they need of it."""
    template = _templates().get_template(f"{kind}.xml")
    return template.render(page=page, image=image_name, version=__version__)


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, ".")
    templates = jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"points": _points, "hocr_baseline": _hocr_baseline}
    return templates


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
