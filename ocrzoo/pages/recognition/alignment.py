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
    # Each frame lies between two characters of its own line, or beside its first or its last.
    lines, bounds = ends.searchsorted(starts, "right") - 1, starts.searchsorted(ends)
    first, stop = (own.repeat(np.diff(ends)) for own in (bounds[:-1], bounds[1:]))
    following = starts.searchsorted(frames, "right")
    owners = np.maximum(following - 1, first)
    before, after = (
        path[starts.take(at, mode="clip")] for at in (owners, np.minimum(following, stop - 1))
    )
    # A frame that hesitates between the blank and a character next to it spells the same text.
    agreeing = blanks + output[frames, before] + output[frames, after] * (after != before)
    # So each character owns the frames up to the next, and needs only one of them.
    present = 1 - np.multiply.reduceat(np.where(is_char, blanks, 1), starts)
    has_text = first < stop
    logs = np.bincount(owners[has_text], np.log(agreeing[has_text].clip(1e-9, 1)))
    logs += np.log(present.clip(1e-9))
    places = ((starts - ends[lines] + 0.5) / np.diff(ends)[lines]).tolist()
    text, own = "".join([chars[number] for number in path[starts].tolist()]), logs.tolist()
    return [Spelling(text[a:b], places[a:b], own[a:b]) for a, b in pairwise(bounds.tolist())]
