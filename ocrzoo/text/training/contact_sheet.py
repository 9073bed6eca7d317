"""A contact sheet: test images as the network sees them, each above what was read from it."""

import itertools
import logging
from pathlib import Path

from PIL import Image, ImageDraw, PngImagePlugin

from ocrzoo.imaging.images import open_image
from ocrzoo.store.ownership import PICTURE_MARK
from ocrzoo.text.decoding.direction import visual_order
from ocrzoo.text.evaluation.scoring import ScoredSample, ScoredSamples
from ocrzoo.text.preprocess.prepare import Preprocess
from ocrzoo.text.synthetic.fonts import font_for

log = logging.getLogger(__name__)

_WIDTH, _IMAGE_HEIGHT, _LINE, _GAP = 1080, 56, 19, 12
_RIGHT, _WRONG = "#14632d", "#b3261e"


def draw_contact_sheet(path: Path, results: ScoredSamples, preprocess: Preprocess) -> None:
    """The first images of the test, and below them its worst mistakes."""
    parts = {"The first images": (results.first, 4), "The worst mistakes": (results.worst, 3)}
    captions = (text for result in results.first + results.worst for text, _ in _captions(result))
    font, lacking = font_for({*"".join([*parts, *captions])}, 14)
    sheet = Image.new("RGB", (_WIDTH, 2000), "white")
    draw, top = ImageDraw.Draw(sheet), _GAP
    if lacking:
        note = f"No installed font has {len(lacking)} of these characters, so they show as boxes"
        log.warning("%s in samples.png; ocrzoo evaluate --report shows them", note)
        draw.text((_GAP, top), note, _WRONG, font)
        top += _LINE + _GAP
    for title, (shown, rows) in parts.items():
        if not shown:
            continue
        draw.text((_GAP, top), title, "black", font)
        top, left, row = top + _LINE + _GAP // 2, _GAP, 0
        pitch = _IMAGE_HEIGHT + 2 * _LINE + _GAP
        for result in shown:
            image, lines = _thumbnail(result, preprocess), _captions(result)
            width = max(image.width, *(int(font.getlength(text)) for text, _ in lines))
            if left > _GAP and left + width > _WIDTH - _GAP:
                if row + 1 == rows:
                    break
                left, row = _GAP, row + 1
            y = top + row * pitch
            sheet.paste(image, (left, y))
            for (text, colour), down in zip(lines, itertools.count(_IMAGE_HEIGHT + 2, _LINE)):
                draw.text((left, y + down), text, colour, font)
            left += width + 2 * _GAP
        top += (row + 1) * pitch
    mark = PngImagePlugin.PngInfo()
    for key, value in PICTURE_MARK.items():
        mark.add_text(key, value)
    sheet.crop((0, 0, _WIDTH, top)).save(path, format="png", pnginfo=mark)


def _thumbnail(result: ScoredSample, preprocess: Preprocess) -> Image.Image:
    pixels = preprocess(open_image(result.sample.image)).transpose(1, 2, 0)
    image = Image.fromarray(pixels[..., 0] if preprocess.channels == 1 else pixels)
    scale = min(_IMAGE_HEIGHT / image.height, (_WIDTH - 2 * _GAP) / image.width)
    return image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))


def _captions(result: ScoredSample) -> list[tuple[str, str]]:
    read = f"{visual_order(result.reading.text)}  ({result.reading.confidence:.0%})"
    if result.reading.text == result.sample.label:
        return [(read, _RIGHT)]
    return [(read, _WRONG), (f"{visual_order(result.sample.label)}  (label)", "black")]
