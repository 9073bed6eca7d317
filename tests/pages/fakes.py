"""A detector and a recogniser that need no weights, so that training anew breaks no test of files.

They know the lines of `drawing.py`, dark on light. Any other ink is unknown text.
"""

import functools
import string
from itertools import combinations

import numpy as np
from PIL import Image
from scipy import ndimage

import ocrzoo
from ocrzoo.imaging.geometry import LineShape, axes
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.preprocess.prepare import Preprocess
from tests.pages.drawing import FIRST, SECOND, draw, font

CHARSET = Charset(string.ascii_letters + " ,." + UNKNOWN)


class FakeDetector(ocrzoo.LineDetector):
    def find(self, page, angle=None):
        """Lines are the runs of rows with ink, in the direction in which those are sharpest."""
        pixels = np.asarray(page)
        points = np.argwhere(pixels < 0.6 * np.median(pixels))[:, ::-1] + 0.5
        if len(points) < 50:
            return []

        def sharpness(angle):
            rows = points[:: 1 + len(points) // 5000] @ axes(angle)[1]
            return np.square(
                np.histogram(rows, 100, (rows.min(), rows.min() + max(page.size)))[0]
            ).sum()

        frame = axes(max(sorted(np.arange(-100, 11), key=abs), key=sharpness))
        along, down = (points @ frame.T).T
        rows = (down - down.min()).astype(int)
        runs = ndimage.label(np.bincount(rows) > 0)[0][rows]
        lines = []
        for own in (runs == number for number in range(1, runs.max() + 1)):
            middle, height = np.median(down[own]), 2.6 * np.ptp(np.percentile(down[own], [20, 80]))
            ends = np.array([(along[own].min(), middle), (along[own].max(), middle)])
            lines += [LineShape(ends @ frame, height)] if height > 5 else []
        return lines


def profile(pixels):
    """Where the ink begins and ends, and a small picture of it."""
    columns = np.flatnonzero((pixels < 160).any(axis=0))
    left, right = (columns[0], columns[-1] + 1) if len(columns) else (0, 1)
    small = Image.fromarray(pixels[:, left:right]).resize((80, 1), Image.Resampling.BOX)
    return left, right, np.ravel(small) + np.linspace(0, 1e-3, 80)


@functools.cache
def known_texts():
    """The lines, and then all runs of their words."""
    lines, known = [line.split() for line in FIRST + SECOND], ({}, {})
    for words in lines:
        for start, stop in combinations(range(len(words) + 1), 2):
            text = " ".join(words[start:stop])
            picture = np.asarray(draw([(20, 6, text, 26)], (700, 44)))
            known[stop - start < len(words)][text] = profile(picture)[2]
    return known


def most_like(seen):
    for known, least in zip(known_texts(), (0.6, 0.85), strict=True):
        likeness = np.corrcoef([seen, *known.values()])[0, 1:]
        if likeness.max() > least:
            return list(known)[likeness.argmax()]
    return UNKNOWN * 4


def fake_network(batch):
    """The probabilities of CTC for the known line that each image is most like."""
    frames = np.full((len(batch), batch.shape[3] // 4, len(CHARSET) + 1), 1e-7, np.float32)
    for (pixels,), own in zip(batch, frames, strict=True):
        left, right, seen = profile(pixels)
        text = most_like(seen)
        text = text if len(own) > 2 * len(text) else UNKNOWN * 4
        widths = np.array([font(26).getlength(char) for char in text])
        places = (left + (right - left) * (widths.cumsum() - widths / 2) / widths.sum()) // 4
        classes, last = np.full(len(own) + 2 * len(text), len(CHARSET)), -2
        for at, (char, place) in enumerate(zip(text, places.astype(int), strict=True)):
            last = max(place, last + 1 + (text[at - 1] == char))
            classes[last] = CHARSET.classes[char]
        own[range(len(own)), classes[: len(own)]] = 1
    return frames


def fake_reader(**options):
    preprocess = Preprocess(1, 32, None, 1.1, prepare=("polarity", "contrast", "strip"))
    recognizer = ocrzoo.Recognizer(fake_network, CHARSET, preprocess, ctc=True)
    return ocrzoo.PageReader(recognizer, FakeDetector(None), **options)
