"""The characters in a recogniser's output, each with its place and its probability."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ocrzoo.text.reader import PixelReader

_AT_ONCE = 128  # lines


class Spelling(NamedTuple):
    """The likeliest path through one line's output. The lists have an entry for each character."""

    text: str
    places: list[float]  # as a fraction of the image's width
    logs: list[float]  # the log-probability that it is right, and that none is missing after it

    @property
    def letters(self) -> int:
        return sum(map(str.isalnum, self.text))

    @property
    def doubt(self) -> float:
        """The mean negative log-probability of the characters."""
        return -sum(self.logs) / max(1, len(self.text))


def spell(reader: PixelReader, images: Sequence[np.ndarray]) -> list[Spelling]:
    found: dict[int, Spelling] = {}
    by_width = sorted(range(len(images)), key=lambda number: images[number].shape[2])
    for start in range(0, len(images), _AT_ONCE):
        numbers = by_width[start : start + _AT_ONCE]
        batches = reader.outputs([images[number] for number in numbers])
        outputs = {
            numbers[n]: own for batch, all_ in batches for n, own in zip(batch, all_, strict=True)
        }
        found |= zip(outputs, _spellings(list(outputs.values()), reader.charset.chars), strict=True)
    return [found[number] for number in range(len(images))]


def _spellings(outputs: list[np.ndarray], chars: str) -> list[Spelling]:
    """Each output has the shape (frames, classes + 1), with the blank last. All go as one."""
    output, ends = np.concatenate(outputs), np.cumsum([0, *map(len, outputs)])
    path, blanks, frames = output.argmax(axis=1), output[:, -1], np.arange(len(output))
    is_char, is_new = path < len(chars), path != np.roll(path, 1)
    is_new[ends[:-1]] = True
    if not len(starts := np.flatnonzero(is_char & is_new)):
        return [Spelling("", [], [])] * len(outputs)
    # A frame that hesitates between the blank and a character next to it spells the same text.
    following = starts.searchsorted(frames, "right")
    before, after = (path[starts.take(at, mode="clip")] for at in (following - 1, following))
    agreeing = blanks + output[frames, before] + output[frames, after] * (after != before)
    # So each character owns the frames up to the next, and needs only one of them.
    present = 1 - np.multiply.reduceat(np.where(is_char, blanks, 1), starts)
    logs = np.add.reduceat(np.log(agreeing.clip(1e-9, 1)), starts) + np.log(present.clip(1e-9))
    lines = ends.searchsorted(starts, "right") - 1
    places = ((starts - ends[lines] + 0.5) / np.diff(ends)[lines]).tolist()
    text, own = "".join([chars[number] for number in path[starts].tolist()]), logs.tolist()
    bounds = pairwise(starts.searchsorted(ends).tolist())
    return [Spelling(text[a:b], places[a:b], own[a:b]) for a, b in bounds]
