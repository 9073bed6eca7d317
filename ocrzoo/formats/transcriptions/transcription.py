"""Reading an ALTO or a PAGE file, of any version. Entities and the network are off."""

import math
import re
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from ocrzoo.errors import DataError
from ocrzoo.formats.transcriptions.order import index_of, line_ranks
from ocrzoo.io.text_files import check_size
from ocrzoo.limits import MAX_XML_BYTES

_ROOT = re.compile(rb"<(\w+:)?(alto|PcGts)[\s>]")
_ANY_TAG = re.compile(rb"<\w[^<>]*>")
LARGEST_COORDINATE = 1e7
FRACTIONS = "YOLO"  # the format whose coordinates are fractions of the image as it is shown


class TextLine(NamedTuple):
    """One line of a page. Its points are arrays of shape (N, 2), in the file's coordinates."""

    id: str
    text: str
    outline: np.ndarray  # a polygon, or the corners of a box; empty if the file gives neither
    baseline: np.ndarray  # empty if the file gives none


class Transcription(NamedTuple):
    path: str
    format: str  # "ALTO", "PAGE", "PPOCRLabel", "COCO" or "YOLO"
    image_name: str  # as the file gives it, if it does
    size: tuple[float, float] | None  # of the page; None if the coordinates are the image's own
    lines: list[TextLine]  # in reading order


def is_transcription(name: str) -> bool:
    """Whether an XML file begins as ALTO or PAGE does, or is too broken to tell."""
    if not name.lower().endswith(".xml"):
        return False
    try:
        with open(name, "rb") as file:
            head = file.read(1 << 16).replace(b"\0", b"")
    except OSError:
        return True  # reading it will name the fault
    return bool(_ROOT.search(head) or not _ANY_TAG.search(head))


def read_transcription(name: str) -> Transcription:
    """Raises DataError with the file's name and its fault."""
    check_size(Path(name), MAX_XML_BYTES)
    try:
        root = ElementTree.parse(name).getroot()
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        if root.tag not in ("alto", "PcGts"):
            raise ValueError(f"it is neither ALTO nor PAGE: its root is <{root.tag}>")
        pages = list(root.iter("Page"))
        if len(pages) != 1:
            raise ValueError(f"it describes {len(pages)} pages, and one for each file is expected")
        return (_alto if root.tag == "alto" else _page)(name, root, pages[0])
    except DefusedXmlException as error:
        raise DataError(f"{name}: it declares XML entities, which are not read") from error
    except ParseError as error:
        raise DataError(f"{name}: it is not well-formed XML: {error}") from error
    except (ValueError, LookupError) as error:  # also for an encoding that XML parsers lack
        raise DataError(f"{name}: {error}") from error
    except OSError as error:
        raise DataError(f"{name}: {error.strerror}") from error


def _alto(name: str, root: Element, page: Element) -> Transcription:
    size, unit = _size(page, "WIDTH", "HEIGHT"), (root.findtext(".//MeasurementUnit") or "").strip()
    if not size and unit.lower() not in ("", "pixel"):
        raise ValueError(f"its unit is {unit}, and its <Page> has no WIDTH and HEIGHT to scale by")
    lines = []
    for line_id, line in _lines(root, page, "ID"):
        polygon = line.find("Shape/Polygon")
        outline = _points("" if polygon is None else polygon.get("POINTS", ""), line_id)
        if len(outline) < 3:
            boxes = _corners(line, line_id) or [x for w in line for x in _corners(w, line_id)]
            outline = box_around(np.reshape(boxes, (-1, 2)))
        # Before ALTO 4.2 a baseline was one height, which says nothing about the line's direction.
        baseline = line.get("BASELINE", "")
        points = _points(baseline if len(_numbers(baseline, line_id)) > 1 else "", line_id)
        lines.append(TextLine(line_id, _alto_text(line), outline, points))
    image_name = root.findtext(".//sourceImageInformation/fileName") or ""
    return Transcription(name, "ALTO", image_name.strip(), size, lines)


def _alto_text(line: Element) -> str:
    """Words have a space between them. Only a line with <SP> elements can say otherwise."""
    gap, text = " " if line.find("SP") is None else "", ""
    for part in line:
        lead = {"String": gap, "SP": " "}.get(part.tag, "")
        if part.tag in ("String", "SP", "HYP"):
            text += ("" if text.endswith(" ") else lead) + part.get("CONTENT", "")
    return text


def _page(name: str, root: Element, page: Element) -> Transcription:
    lines = []
    for line_id, line in _lines(root, page, "id"):
        outline = _page_points(line.find("Coords"), line_id)
        baseline = _page_points(line.find("Baseline"), line_id)
        text = _page_text(line) or " ".join(filter(None, map(_page_text, line.findall("Word"))))
        outline = outline if len(outline) > 2 else box_around(outline)
        lines.append(TextLine(line_id, text, outline, baseline))
    size = _size(page, "imageWidth", "imageHeight")
    return Transcription(name, "PAGE", page.get("imageFilename", "").strip(), size, lines)


def _page_text(element: Element) -> str:
    """Of several versions, the one with the lowest index is the truth."""
    best = min(element.findall("TextEquiv"), key=index_of, default=Element("TextEquiv"))
    return best.findtext("Unicode") or best.findtext("PlainText") or ""


def _page_points(element: Element | None, line_id: str) -> np.ndarray:
    """Old versions of PAGE have a <Point> for each point."""
    if element is None:
        return _points("", line_id)
    older = " ".join(f"{point.get('x')},{point.get('y')}" for point in element.findall("Point"))
    return _points(element.get("points", older), line_id)


def _lines(root: Element, page: Element, key: str) -> list[tuple[str, Element]]:
    """The lines in reading order, each with a name that no other line of the page has."""
    lines: dict[str, Element] = {}
    for number, line in enumerate(page.iter("TextLine"), 1):
        line_id = line.get(key) or str(number)
        while line_id in lines:
            line_id += f"-{number}"
        lines[line_id] = line
    ranks = line_ranks(root, page)
    return sorted(lines.items(), key=lambda named: ranks[named[1]])


def _size(page: Element, *keys: str) -> tuple[float, float] | None:
    size = _numbers(" ".join(page.get(key, "") for key in keys), "the page's size")
    return (size[0], size[1]) if len(size) == 2 and min(size) >= 1 else None


def _corners(element: Element, line_id: str) -> list[float]:
    keys = "HPOS", "VPOS", "WIDTH", "HEIGHT"
    box = _numbers(" ".join(element.get(key, "") for key in keys), line_id)
    return [box[0], box[1], box[0] + box[2], box[1] + box[3]] if len(box) == 4 else []


def box_around(points: np.ndarray) -> np.ndarray:
    if not len(points):
        return points
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _points(text: str, line_id: str) -> np.ndarray:
    numbers = _numbers(text, line_id)
    if len(numbers) % 2:
        raise ValueError(f"the points of {line_id} are an odd count of numbers")
    return np.array(numbers, float).reshape(-1, 2)


def _numbers(text: str, owner: str) -> list[float]:
    try:
        numbers = [float(word) for word in re.sub(r"[,()]", " ", text).split()]
    except ValueError:
        numbers = [math.nan]
    if not all(abs(number) < LARGEST_COORDINATE for number in numbers):
        raise ValueError(f"{owner} has {text[:60]!r} where numbers are expected")
    return numbers
