"""From a typeset PDF to the nodes of its pages, each with the number of its block."""

import ctypes
import functools
import io
from statistics import mode
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from layout_data.blocks import block_of
from PIL import Image, ImageFilter

import ocrzoo
from ocrzoo.imaging.geometry import by_direction
from ocrzoo.pages.input.pdf.characters import read_characters
from ocrzoo.pages.input.pdf.own_text import PdfText
from ocrzoo.pages.input.pdf.rendering import ShownPage, render
from ocrzoo.pages.input.pdf.words import find_runs
from ocrzoo.pages.layout.graph import Nodes
from ocrzoo.pages.layout.view import View
from ocrzoo.pages.recognition.page_text import own_line, page_text
from ocrzoo.pages.recognition.picture import read_picture
from ocrzoo.pages.recognition.spelling import Spelling

_DPI, _MOST_PAGES, _TALLEST = 100, 4, 4


class Labelled(NamedTuple):
    """`blocks` has 0 for a node whose block is not known. `kinds` has the names of the blocks."""

    nodes: Nodes
    blocks: np.ndarray
    kinds: list


@functools.cache
def _reader():
    return ocrzoo.PageReader(threads=1)


def _read(grey):
    """Its runs of words, before they are laid out."""
    reader, detector = _reader().recognizer, _reader().detector
    unspelt = Spelling(PdfText(), reader.charset, grey.size)
    return page_text(reader, grey, read_picture(detector, reader, grey, grey), unspelt).lines


def _block(owner):
    values = [ctypes.c_uint() for _ in range(4)]
    pdfium.raw.FPDFPageObj_GetFillColor(owner.handle, *values)
    return block_of(*(value.value for value in values[:3]))


def _view(lines, grey):
    level, *others = by_direction([line.shape for line in lines])
    order = [*level, *(number for group in others for number in group)]
    ordered = [lines[number] for number in order]
    return View.of(ordered[: len(level)], ordered[len(level) :], grey), order


def labelled_pages(pdf, kinds, rng, share_read):
    """That share of the pages is scanned and read, so that it has the faults of real reading."""
    for page in list(pdfium.PdfDocument(pdf))[:_MOST_PAGES]:
        shown = ShownPage(page, _DPI / 72, _DPI, False, None)
        runs = find_runs(read_characters(shown, page.get_textpage()), shown.size)
        if not runs or shown.size[1] > _TALLEST * shown.size[0]:
            continue
        blocks = np.array([mode(_block(one.characters[-1].owner) for one in run) for run in runs])
        lines = [own_line([one.word for one in run], run) for run in runs]
        if rng.random() < share_read:
            zoom = rng.uniform(1.1, 2.2)
            grey = _scanned(render(page, zoom * _DPI / 72, grey=True), rng)
            boxes = zoom * np.array([line.box for line in lines])
            lines = _read(grey)
            blocks = np.array([_block_under(line.box, boxes, blocks) for line in lines])
        else:
            grey = render(page, _DPI / 72, grey=True)
        if lines:
            view, order = _view(lines, grey)
            yield Labelled(view.nodes, blocks[order], kinds)


def _scanned(image, rng):
    image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8)))
    if rng.random() < 0.3:
        threshold = rng.randint(130, 200)
        image = image.point(lambda level: 255 * (level > threshold))
    image.save(file := io.BytesIO(), "jpeg", quality=rng.randint(40, 90))
    return Image.open(file).copy()


def _block_under(box, boxes, blocks):
    sides = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])
    areas = sides.clip(0).prod(axis=1)
    return blocks[areas.argmax()] if areas.max() > 0.2 * box.height**2 else 0
