"""The scores of single pages, and their sums. Ratios are fractions from 0 to 1."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from rapidfuzz.distance import Levenshtein

from ocrzoo.imaging.geometry import LineShape, axes
from ocrzoo.pages.data.scans import TruePage
from ocrzoo.pages.evaluation.drawing import draw_lines
from ocrzoo.pages.layout.order import rows_in_order
from ocrzoo.text.charset import normalise

FindLines = Callable[[Image.Image], list[LineShape]]  # such as `LineDetector.find`

_SPELLINGS = {
    "'": "`\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}",
    '"': "«»„\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}",
    "-": "¬\N{SOFT HYPHEN}\N{HYPHEN}\N{EN DASH}\N{EM DASH}\N{DOUBLE OBLIQUE HYPHEN}",
    "s": "\N{LATIN SMALL LETTER LONG S}",
}
_PLAIN = str.maketrans({form: char for char, forms in _SPELLINGS.items() for form in forms})

_MIN_IOU = 0.7  # intersection over union, along the line
_MAX_OFFSET = 0.5  # across the line, over its height
_THRESHOLDS = [step / 20 for step in range(2, 19)]
_AS_GOOD = 0.01  # of an F1


class PageResult(NamedTuple):
    """`counts` can be added up over pages. The two texts are as they were compared."""

    name: str
    counts: Counter[str]
    picture: Image.Image | None = None
    truth: str = ""
    text: str = ""


def plain_text(text: str) -> str:
    """One spelling of quotes, dashes and spaces, with words joined that a line's end has split."""
    text = re.sub("-+", "-", normalise(text).translate(_PLAIN))
    return " ".join(re.sub(r"(?<=\w)-[ \t]*\n\s*(?=\w)", "", text).split())


def score_page(
    page: TruePage, rows: Sequence[Sequence[LineShape]], picture: bool, text: str | None = None
) -> PageResult:
    """`rows` are the lines that were found, in reading order, each as its parts."""
    found = [part for row in rows for part in row]
    pairs = match_lines(page.lines, found)
    counts = Counter(true=len(page.lines), found=len(found), matched=len(pairs))
    drawn = draw_lines(page, rows, pairs) if picture else None
    if text is None:
        return PageResult(page.name, counts, drawn)
    truth, text = plain_text(page.text), plain_text(text)
    counts.update(characters=len(truth), edits=Levenshtein.distance(truth, text))
    words = truth.split(), text.split()
    counts.update(words=len(words[0]), word_edits=Levenshtein.distance(*words))
    return PageResult(page.name, counts, drawn, truth, text)


def score_detector(
    find_lines: FindLines, pages: Iterable[TruePage], pictures: int = 0
) -> Iterator[PageResult]:
    """The first `pictures` results have a picture."""
    for number, page in enumerate(pages):
        lines, drawn = find_lines(page.image), number < pictures
        yield score_page(page, rows_in_order(lines) if drawn else [lines], drawn)


def best_threshold(find_lines: FindLines, pages: Iterable[TruePage]) -> float:
    """The score from which to keep lines: the middle one of those that give about the best F1."""
    counts: list[list[Counter[str]]] = [[] for _ in _THRESHOLDS]
    for page in pages:
        lines = find_lines(page.image)
        for own, least in zip(counts, _THRESHOLDS, strict=True):
            own.append(
                score_page(page, [[one for one in lines if one.score >= least]], False).counts
            )
    scores = np.array([line_scores(own)["f1"] for own in counts])
    good = np.flatnonzero(scores >= scores.max() - _AS_GOOD)
    return _THRESHOLDS[good[(len(good) - 1) // 2]] if scores.any() else 0.0


def line_scores(pages: Sequence[Counter[str]]) -> dict[str, Any]:
    """The metrics of pages with these counts. Those of text are given if it was read."""
    total: Counter[str] = Counter()
    for counts in pages:
        total.update(counts)
    true, found, matched = total["true"], total["found"], total["matched"]
    scores = {
        "samples": len(pages),
        "lines": true,
        "precision": matched / found if found else float(not true),
        "recall": matched / true if true else 1.0,
        "f1": 2 * matched / (true + found) if true + found else 1.0,
    }
    if "characters" in total:
        scores["cer"] = total["edits"] / max(1, total["characters"])
        scores["wer"] = total["word_edits"] / max(1, total["words"])
    return scores


def match_lines(true: Sequence[LineShape], found: Sequence[LineShape]) -> dict[int, int]:
    """The number of a found line for each true line that has one. No line is used twice."""
    if not found:
        return {}
    ends = np.array([line.points[[0, -1]] for line in found])
    middles = np.array([_middle(line) for line in found])
    pairs: dict[int, int] = {}
    free = np.ones(len(found), bool)
    for number, line in enumerate(true):
        along, down = axes(line.angle)
        # With a margin, so that a pixel more or less does not decide about a single character.
        margin = np.array([-0.5, 0.5]) * line.height
        starts, stops = (np.sort(ends @ along) + margin).T
        start, stop = line.points[[0, -1]] @ along + margin
        overlap = np.minimum(stops, stop) - np.maximum(starts, start)
        overlap /= np.maximum(stops, stop) - np.minimum(starts, start)
        overlap *= free & (np.abs((middles - _middle(line)) @ down) <= _MAX_OFFSET * line.height)
        if overlap.max() >= _MIN_IOU:
            pairs[number] = int(overlap.argmax())
            free[pairs[number]] = False
    return pairs


def _middle(line: LineShape) -> np.ndarray:
    return np.asarray((line.points[1:] + line.points[:-1]).mean(axis=0) / 2)
