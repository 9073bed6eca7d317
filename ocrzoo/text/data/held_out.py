"""Which of a user's images are set aside for validation, and finding them again."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.text.data.listing import Listing

log = logging.getLogger(__name__)

HELD_OUT = "validation images, which also chose the weights"
_TRAINING_IMAGES = "training images, so the score is too optimistic"
_TOO_FEW_TO_SPLIT = 20


class Split(NamedTuple):
    """Sample numbers, and what to call the validation images."""

    train: np.ndarray
    val: np.ndarray
    title: str


def choose_split(
    hashes: Sequence[int], groups: Sequence[str], val_size: int | None, seed: int
) -> Split:
    """Equal images have equal `hashes`. The first are from --data, and the rest from --val.

    `groups` names the file that each image of --data comes from.
    """
    count, files = len(groups), len(set(groups))
    if count < len(hashes):
        train, val = np.arange(count), np.arange(count, len(hashes))
    elif count < _TOO_FEW_TO_SPLIT and not val_size:
        log.warning("%d images are too few to hold some out: scoring on the training images", count)
        return Split(np.arange(count), np.arange(count), _TRAINING_IMAGES)
    else:
        train, val = split(count, val_size, seed)
        if files == 1:
            log.warning("There is only one page, so validation takes some of its lines")
        elif files < count:
            train, val = _split_pages(groups, len(val), seed)
    copies = np.isin(np.array(hashes)[val], np.array(hashes)[train])
    if copies.all():
        log.warning("Every validation image is a copy of a training image")
        return Split(train, val, _TRAINING_IMAGES)
    if copies.any():
        log.warning("Validation leaves out %d copies of training images", copies.sum())
    return Split(train, val[~copies], HELD_OUT)


def split(count: int, val_size: int | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample numbers to train on and to validate on: a tenth, and at most 1,000."""
    held = val_size or min(1000, max(1, count // 10))
    if held >= count:
        raise SettingsError(f"val_size is {held}, which leaves none of {count} images to train on")
    order = rng_for(seed, Stream.SPLIT).permutation(count)
    return np.sort(order[held:]), np.sort(order[:held])


def _split_pages(groups: Sequence[str], held: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole pages with about `held` lines are for validation, but never all pages."""
    _, pages, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = rng_for(seed, Stream.SPLIT).permutation(len(sizes))
    order = order[np.argsort(sizes[order] > len(groups) / 2, kind="stable")]
    count = 1 + np.abs(np.cumsum(sizes[order][:-1]) - held).argmin()
    is_held = np.isin(pages, order[:count])
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def find_again(listing: Listing, digests: Sequence[str]) -> Listing | None:
    """The images with these digests, under their present labels; None unless all are there."""
    wanted, present = set(digests), {}
    for name in listing.labels:
        with suppress(OSError):
            present[name] = listing.digest(name)
    if not wanted or not wanted.issubset(present.values()):
        return None
    return listing.only(name for name in present if present[name] in wanted)
