"""The statistics of a user's labelled images, from which the defaults are chosen."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ocrzoo.text.charset import Charset
from ocrzoo.text.data.listing import Listing

_MOST_IMAGES, _MOST_PIXELS, _LINES_OF_A_PAGE = 200, 50_000_000, 12
_LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class ImageStats:
    """What a sample of the images shows."""

    captchas: bool  # one size and short labels; otherwise lines of text
    may_be_captchas: bool  # one height and short labels without spaces; the widths may differ
    size: tuple[float, float]  # the typical width and height
    char_aspect: float  # the typical width for each character, over the height
    length: float  # of a typical label
    long: float  # 99% of all labels are no longer than this
    colour: bool  # whether grey would lose information
    pages: bool = False  # whether the images were cut from transcribed pages

    @classmethod
    def of(
        cls, images: Mapping[str, Image.Image], labels: Mapping[str, str], pages: bool = False
    ) -> ImageStats:
        sizes = [image.size for image in images.values()]
        short = not pages and max(len(labels[name]) for name in images) <= 20
        captchas = short and _are_alike(sizes)
        words = short and not any(" " in labels[name] for name in images)
        aspects = [
            w / h / max(1, len(labels[name])) for name, (w, h) in zip(images, sizes, strict=True)
        ]
        width, height = np.median(sizes, axis=0)
        return cls(
            captchas,
            captchas or (words and _are_alike([height for _, height in sizes])),
            (float(width), float(height)),
            float(np.median(aspects)),
            max(1.0, float(np.median([len(labels[name]) for name in images]))),
            float(np.percentile([len(label) for label in labels.values()], 99)),
            float(np.mean([needs_colour(image) for image in images.values()])) > 0.05,
            pages,
        )


@dataclass(frozen=True)
class DatasetStats:
    """What is known once all images are loaded."""

    images: ImageStats
    charset: Charset
    samples: int  # the number of training images, with those that have no label


def decode_sample(listing: Listing) -> dict[str, Image.Image]:
    """Images from all over the listing. Broken ones are dropped from it."""
    groups = defaultdict(list)
    for name in listing.labels:
        groups[listing.group(name)].append(name)
    files, images, pixels = list(groups.values()), {}, 0
    chosen = (files[number] for number in np.random.default_rng(0).permutation(len(files)))
    names = (name for own in chosen for name in own[:: 1 + len(own) // _LINES_OF_A_PAGE])
    for name, image, _ in listing.opened(names):
        images[name] = image
        pixels += image.width * image.height
        if len(images) >= _MOST_IMAGES or pixels >= _MOST_PIXELS:
            break
    return images


def _are_alike(values: Sequence[object]) -> bool:
    return Counter(values).most_common(1)[0][1] >= 0.9 * len(values)


def needs_colour(image: Image.Image) -> bool:
    """Whether grey would lose a real part of the picture.

    Ink of one colour on paper of another lies on a line in colour space, and grey keeps all of
    it unless the two are equally bright.
    """
    if image.mode != "RGB":
        return False
    stride = 1 + image.width * image.height // 20_000
    pixels = np.asarray(image, np.float64).reshape(-1, 3)[::stride]
    pixels = pixels - pixels.mean(axis=0)
    grey = pixels @ _LUMA
    total = np.mean(pixels**2)
    explained = np.mean((grey @ pixels / len(grey)) ** 2) / (np.mean(grey**2) + 1e-9)
    return bool(total > 25 and (explained < 0.9 * total or np.mean(grey**2) < 0.1 * total))
