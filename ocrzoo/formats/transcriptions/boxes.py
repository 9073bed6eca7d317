"""The boxes that PPOCRLabel writes for an image: PaddleOCR's labels for detection."""

import json
import re

import numpy as np

from ocrzoo.errors import DataError
from ocrzoo.formats.transcriptions.transcription import (
    LARGEST_COORDINATE,
    TextLine,
    Transcription,
    box_around,
)

FORMAT = "PPOCRLabel"
# PaddleOCR's two marks for illegible text, and what PPOCRLabel puts into a new box.
_NO_TEXT = ("###", "*", "TEMPORARY", "待识别")
_TALL = 1.5  # PaddleOCR takes a box as a vertical line from this ratio on


def holds_boxes(label: str) -> bool:
    return label.lstrip(' "').startswith(("[", "{")) and bool(re.search(r"points\W+\[", label))


def read_boxes(image: str, label: str) -> Transcription:
    """A box that is marked as difficult or illegible has no text. Raises DataError."""
    try:
        boxes = json.loads(label, parse_int=str, parse_float=str)  # a number may be the text
        if not isinstance(boxes, list):
            raise TypeError
        lines = [_line(str(number), box) for number, box in enumerate(boxes, 1)]
    except json.JSONDecodeError as error:
        raise DataError(f"its boxes are not JSON: {error.msg}") from error
    except (TypeError, ValueError, KeyError, RecursionError) as error:
        example = '[{"transcription": "text", "points": [[x, y], ...]}]'
        raise DataError(f"expected a list of boxes, as in {example}") from error
    return Transcription(image, FORMAT, image, None, lines)


def _line(name: str, box: dict[str, object]) -> TextLine:
    text, points = box["transcription"], np.array(box["points"], float).reshape(-1, 2)
    if not isinstance(text, str) or not (np.abs(points) < LARGEST_COORDINATE).all():
        raise ValueError
    text = "" if text in _NO_TEXT or box.get("difficult") is True else text
    outline = points if len(points) > 2 else box_around(points)
    return TextLine(name, text, outline, _lower_edge(outline, len(text)))


def _lower_edge(corners: np.ndarray, characters: int) -> np.ndarray:
    """The edge under the text of a box with four corners, which may be drawn from any of them."""
    if len(corners) != 4:
        return corners[:0]
    sides = np.array([corners[[1, 2]] - corners[[0, 3]], corners[[3, 2]] - corners[[0, 1]]])
    first, second = sides.mean(axis=1)
    level, upright = sorted([first, second], key=lambda side: abs(side[1]) - abs(side[0]))
    along = level * np.sign(level[0])
    if characters > 2 and np.hypot(*upright) >= _TALL * np.hypot(*level):
        # A vertical line runs down, unless its first edge says otherwise.
        along = first if upright is first else upright * np.sign(upright[1])
    if not along.any():
        return corners[:0]
    lowest: np.ndarray = corners[np.argsort(corners @ (-along[1], along[0]))[2:]]
    return lowest[np.argsort(lowest @ along)]
