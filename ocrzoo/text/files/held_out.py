"""Which of a user's images are set aside for validation, and finding them again."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import file_hash
from ocrzoo.text.files.listing import Listing

log = logging.getLogger(__name__)

HELD_OUT = "validation images, which also chose the weights"
_FLATTERING = "training images, so the score is too optimistic"
_TOO_FEW_TO_SPLIT = 20
_DIGEST_LENGTH = 14


class Split(NamedTuple):
    """Sample numbers, and what to call the validation images."""

    train: np.ndarray
    val: np.ndarray
    title: str


def choose_split(hashes: Sequence[int], own: int, val_size: int | None, seed: int) -> Split:
    """Equal images have equal `hashes`. The first `own` are from --data, the rest from --val."""
    if own < len(hashes):
        train, val = np.arange(own), np.arange(own, len(hashes))
    elif own < _TOO_FEW_TO_SPLIT and not val_size:
        log.warning("%d images are too few to set some aside: scoring on the training images", own)
        return Split(np.arange(own), np.arange(own), _FLATTERING)
    else:
        train, val = split(own, val_size, seed)
    copies = np.isin(np.array(hashes)[val], np.array(hashes)[train])
    if copies.all():
        log.warning("Every validation image is a copy of a training image")
        return Split(train, val, _FLATTERING)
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


def digest(image: str) -> str:
    """Identifies a file even after its name or its label has changed."""
    return file_hash(Path(image))[:_DIGEST_LENGTH]


def find_again(listing: Listing, digests: Sequence[str]) -> Listing | None:
    """The images with these digests, under their present labels; None unless all are there."""
    wanted, found = set(digests), {}
    for name in listing.labels:
        with suppress(OSError):
            if (own := digest(name)) in wanted:
                found[name] = own
    if not wanted or set(found.values()) != wanted:
        return None
    return listing.only(found)
