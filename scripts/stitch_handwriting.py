"""Write new lines in real hands, by joining pieces of each page's own lines into other words.

python scripts/stitch_handwriting.py runs/print/handwriting/first runs/print

The real pages are all French, and fonts are a poor likeness of a hand. These lines show real
strokes in other languages. The reader that is given tells where each letter begins.
"""

import argparse
import difflib
import itertools
import shutil
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image
from print_data.counts import read_counts
from print_data.pages import write_as_page
from scipy import ndimage

import ocrzoo
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.preprocess.prepare import Preprocess

LANGUAGES = {"en": 8, "fr": 6, "de": 2, "es": 1, "it": 1, "nl": 1, "pt": 1}
SETS = {"copyists": 6, "letters": 4, "handwriting": 1}  # the weight of each of a set's pages
_HEIGHT = 48
_LONGEST_PIECE = 6  # characters
_LEAST_PIECES = 400  # different ones; a page with fewer can spell few words
_LEAD = 0.35  # of a letter's usual width: how far it begins before the frame that gives it


class Hand(NamedTuple):
    """The pieces of one page by their text. They are sheared upright, so that cuts are straight."""

    slant: float
    pieces: dict[str, list[np.ndarray]]


def sheared(pixels, slant):
    matrix, paper = (1, -slant, slant * _HEIGHT / 2, 0, 1, 0), int(np.median(pixels))
    filters = Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC
    image = Image.fromarray(pixels).transform(pixels.shape[::-1], *filters, fillcolor=paper)
    return np.asarray(image)


def ink_of_columns(pixels):
    return (1 - pixels / 255).mean(axis=0)


def slant_of(lines):
    """Upright strokes gather their ink in the fewest columns."""

    def sharpness(slant):
        return sum((ink_of_columns(sheared(line, slant)) ** 2).sum() for line in lines[:8])

    return max(np.arange(-0.4, 1.01, 0.1), key=sharpness)


def starts_of_characters(pixels, places):
    """For each, the column with the least ink near where it should begin."""
    ink, peaks = ndimage.gaussian_filter1d(ink_of_columns(pixels), 1.2), places * pixels.shape[1]
    pitch = np.median(np.diff(peaks))
    for before, peak in itertools.pairwise([-1, *peaks]):
        first = int(max(peak - 0.8 * pitch, before + 1))
        columns = np.arange(first, max(first + 1, int(peak)))
        yield columns[(ink[columns] + 0.3 * ((columns - peak) / pitch + _LEAD) ** 2).argmin()]


def pieces_of(pixels, label, reading):
    """Only what was read right is cut out. A space stays with the letter before it."""
    starts = list(starts_of_characters(pixels, np.array(reading.places)))
    for at, _, size in difflib.SequenceMatcher(None, reading.text, label).get_matching_blocks():
        for first, end in itertools.combinations(range(at, at + size), 2):
            is_whole = " " not in (reading.text[first], reading.text[end])
            if is_whole and end - first <= _LONGEST_PIECE and starts[end] - starts[first] > 3:
                yield reading.text[first:end], pixels[:, starts[first] : starts[end]]


def pages_of(listing):
    by_page = itertools.groupby(listing.samples(), lambda sample: listing.group(sample.name))
    return (list(samples) for _, samples in by_page)


def hand_of(reader, samples):
    readings = reader.align([reader.preprocess(sample.image) for sample in samples])
    enlarged = Preprocess(1, _HEIGHT, None, prepare=reader.preprocess.prepare)
    lines = [enlarged(sample.image)[0] for sample in samples]
    hand = Hand(slant_of(lines), defaultdict(list))
    for line, sample, reading in zip(lines, samples, readings, strict=True):
        if len(reading.text) > 2:
            for text, piece in pieces_of(sheared(line, hand.slant), sample.label, reading):
                hand.pieces[text].append(piece)
    return hand


def spelt(word, hand, rng):
    """Pieces that spell the word, rather long ones than short; none if the page lacks a letter."""
    pieces = []
    while word:
        heads = {word[:size] for size in range(1, _LONGEST_PIECE + 1) if word[size:] != " "}
        if not (known := sorted(heads & hand.pieces.keys())):
            return []
        (head,) = rng.choices(known, [len(one) ** 3 for one in known])
        pieces.append(rng.choice(hand.pieces[head]))
        word = word[len(head) :]
    return pieces


def stitched_line(hand, words, rng):
    text, pieces, length = "", [], rng.randint(20, 50)
    while len(text) < length:
        (word,) = rng.choices(words[0], cum_weights=words[1])
        word = word.capitalize() if rng.random() < 0.15 else word
        word += rng.choices([" ", ", ", ". "], [88, 7, 5])[0]
        if more := spelt(word, hand, rng):
            text, pieces = text + word, pieces + more
    pixels = np.hstack(pieces)
    pixels = np.pad(pixels, ((0, 0), (_HEIGHT // 2,) * 2), constant_values=int(np.median(pixels)))
    return Image.fromarray(sheared(pixels, -hand.slant)), text.strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader")
    parser.add_argument("data", type=Path, help="the folder of gather_print_data.py")
    parser.add_argument("--lines", type=int, default=12000, help="they replace any earlier ones")
    args = parser.parse_args()
    reader, rng, hands, weights = ocrzoo.load(args.reader), Random(0), [], []
    for name, weight in SETS.items():
        for page in pages_of(find_labels(args.data / "handwriting/train" / name)):
            if len((hand := hand_of(reader, page)).pieces) >= _LEAST_PIECES:
                hands.append(hand)
                weights.append(weight)
    lists = (read_counts(args.data / f"words/{language}.txt") for language in LANGUAGES)
    words = [(list(counts), list(itertools.accumulate(counts.values()))) for counts in lists]
    shutil.rmtree(out := args.data / "handwriting/train/stitched", ignore_errors=True)
    out.mkdir()
    for number, hand in enumerate(rng.choices(hands, weights, k=args.lines)):
        image, text = stitched_line(hand, rng.choices(words, LANGUAGES.values())[0], rng)
        image.save(path := out / f"{number}.png")
        write_as_page(path, text)


if __name__ == "__main__":
    main()
