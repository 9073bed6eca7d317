"""From a PDF's characters to words, by their places alone. Lengths are in ems."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

import numpy as np

from ocrzoo.imaging.geometry import Box, LineShape
from ocrzoo.pages.input.pdf.characters import SHAPED, SOFT_HYPHEN, Character, TextObject
from ocrzoo.pages.page import Word
from ocrzoo.text.decoding.direction import has_right_to_left

_MIDDLE, _HEIGHT, _BELOW, _ABOVE = 0.25, 0.92, 0.22, 0.8  # of a line, from its baseline
_WORD_GAPS = 0.19, 0.095, 0.03, -1  # the least that parts words, by `Character.space`
_WIDEST_TRACKING, _WIDEST_SPACE = 0.7, 0.85
_OFF_THE_LINE, _RAISED, _LOWERED = 0.55, 0.2, 0.08
_OTHER_SIZE = 2.2  # text that is so much larger or smaller is another line, as a watermark is
_SCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"
_SUPERSCRIPTS, _SUBSCRIPTS = (
    {ord(unicodedata.normalize("NFKC", char)): char for char in chars} for chars in _SCRIPTS
)
_MINUS = str.maketrans("-\N{EN DASH}", "\N{MINUS SIGN}" * 2)
_ORDINALS = ("st", "nd", "rd", "th", "e", "er", "re", "ère", "ème", "o")
# The accents that TeX and others draw as glyphs of their own, and their combining forms.
_ACCENTS = {char: unicodedata.normalize("NFKD", char)[1] for char in "\xb4\u02dc¯˘˙¨˚˝\xb8\u02db"}
_ACCENTS |= {"`": "\u0300", "\u02c6": "\u0302", "^": "\u0302", "~": "\u0303", "ˇ": "\u030c"}
_DOTTED = str.maketrans("\u0131\u0237", "ij")
_CJK = "\u2e80"  # the first of their characters
_LAM = "\N{ARABIC LETTER LAM}"


@dataclass(eq=False)
class PdfWord:
    """The text of `word` is as the page shows it, from left to right."""

    word: Word
    characters: list[Character]


def find_runs(characters: Sequence[Character], size: tuple[int, int]) -> list[list[PdfWord]]:
    """Words that stand close together on one baseline, on a page of this width and height."""
    _turn_columns(characters)
    runs = (_with_accents_joined(run) for run in _joined(list(_fragments(characters))))
    return [list(_words(run, size)) for run in runs if run]


def _turn_columns(characters: Sequence[Character]) -> None:
    """Chinese and Japanese characters that follow each other downwards get that direction.

    A few digits or letters may share one cell of such a column.
    """
    if not any(one.text >= _CJK for one in characters):
        return
    cells, in_columns = list(_fragments(characters)), set[int]()
    for number, (above, below) in enumerate(pairwise(cells)):
        size, step = above[0].owner.size, below[0].baseline - above[0].baseline
        (left, right), (other_left, other_right) = (
            (c[0].start, c[-1].stop) for c in (above, below)
        )
        is_narrow = max(right - left, other_right - other_left) < 1.4 * size
        is_below = (
            abs(left + right - other_left - other_right) < 0.6 * size and 0.7 < step / size < 1.25
        )
        if (
            is_narrow
            and is_below
            and (number in in_columns or max(above[0].text, below[0].text) >= _CJK)
        ):
            in_columns |= {number, number + 1}
    for cell in map(cells.__getitem__, in_columns):
        size, (cos, sin), middle = (
            cell[0].owner.size,
            cell[0].along,
            (cell[0].start + cell[-1].stop) / 2,
        )
        for at, one in enumerate(cell):
            one.start = one.baseline + size * (at / len(cell) - 0.88)
            one.stop = one.start + size / len(cell)
            one.along, one.baseline, one.space = (-sin, cos), _MIDDLE * size - middle, 0


def _fragments(characters: Sequence[Character]) -> Iterator[list[Character]]:
    """Characters that follow each other closely, in the file and on the page."""
    fragment: list[Character] = []
    for one in characters:
        if fragment:
            last, size = fragment[-1], one.owner.size
            is_close = max(one.start - last.stop, last.start - one.stop) < _WORD_GAPS[0] * size
            is_level = abs(one.baseline - last.baseline) < _LOWERED * size
            if not (is_close and is_level and one.along == last.along):
                yield fragment
                fragment = []
        fragment.append(one)
    yield from [fragment] * bool(fragment)


def _joined(fragments: list[list[Character]]) -> Iterator[list[Character]]:
    """Each fragment goes to the nearest baseline that it continues."""
    spans = sorted(
        (own[0].along, min(c.start for c in own), max(c.stop for c in own), number)
        for number, own in enumerate(fragments)
    )
    for _, group in groupby(spans, lambda span: span[0]):
        runs: list[tuple[float, Character, list[Character]]] = []  # each end, largest, and all
        for _, start, stop, number in group:
            own = fragments[number]
            size, baseline, offsets = own[0].owner.size, own[0].baseline, {}
            reach = _OFF_THE_LINE * _OTHER_SIZE * size
            near = (at for at, run in enumerate(runs) if abs(run[1].baseline - baseline) < reach)
            for at in near:
                end, main, _ = runs[at]
                small, large = sorted((size, main.owner.size))
                offset, gap = abs(baseline - main.baseline) / large, (start - end) / large
                is_inside = gap < -0.5 and not (len(own) == 1 and stop < end + large)
                is_near = offset < _OFF_THE_LINE and gap < _WIDEST_SPACE and not is_inside
                if is_near and large < _OTHER_SIZE * small:
                    offsets[at] = offset
            if offsets:
                end, main, run = runs[at := min(offsets, key=offsets.__getitem__)]
                is_main = size > 0.95 * main.owner.size and own[0].text not in _ACCENTS
                runs[at] = max(end, stop), own[0] if is_main else main, run + own
            else:
                yield from (run for end, main, run in runs if start > end + 3 * main.owner.size)
                runs = [one for one in runs if start <= one[0] + 3 * one[1].owner.size]
                runs.append((stop, own[0], own))
        yield from (run for *_, run in runs)


def _with_accents_joined(run: list[Character]) -> list[Character]:
    """From left to right. An accent joins the letter that it stands on."""
    run = sorted(run, key=lambda one: one.start + one.stop)
    marks = [c for c in run if c.text in _ACCENTS or unicodedata.category(c.text[0]) == "Mn"]
    for mark in marks:
        middle = (np.add(mark.box[:2], mark.box[2:]) @ mark.along) / 2
        letters = (one for one in run if one.text[-1].isalpha() or len(one.text) > 1)
        slack = 0.15 * mark.owner.size * (SHAPED < mark.text < "\u0700")  # Hebrew and Arabic vowels
        bases = [
            c for c in letters if c.start - slack <= middle <= c.stop + slack and c not in marks
        ]
        for base in sorted(bases, key=lambda one: abs(one.start + one.stop - 2 * middle))[:1]:
            base.text = base.text.translate(_DOTTED) + _ACCENTS.get(mark.text, mark.text)
            run.remove(mark)
    # A soft hyphen that is not used has no room of its own.
    unused = {
        a for a, b in pairwise(run) if a.text == SOFT_HYPHEN and b.start < (a.start + a.stop) / 2
    }
    return [one for one in run if one not in unused]


def _words(run: list[Character], size: tuple[int, int]) -> Iterator[PdfWord]:
    largest = max(one.owner.size for one in run)
    baseline = median(one.baseline for one in run if one.owner.size > 0.9 * largest)
    em, tracking = median(one.owner.size for one in run), _tracking(run)
    words = [[run[0]]]
    for before, after in pairwise(run):
        gap = (after.start - before.stop) / max(before.owner.size, after.owner.size)
        is_plain = not (after.space or tracking or before.is_cut)
        if is_plain and gap < _WORD_GAPS[1]:  # as for most characters
            words[-1].append(after)
            continue
        # Among letters that run from right to left, PDFium may put a space on either side.
        space = after.space * (not has_right_to_left(before.text + after.text))
        space += space == 2 and (before.is_spread or after.is_spread)  # their ends are not known
        least = _WORD_GAPS[max(space, before.owner is not after.owner)]
        usual = tracking.get(before.owner, 0.0) if before.owner is after.owner else 0.0
        usual = usual or tracking.get(before.owner.font, 0.0)
        if before.is_cut or gap > least + (usual / 2 if usual < 0 else usual * (space < 2)):
            words.append([])
        words[-1].append(after)
    (cos, sin), (width, height) = run[0].along, size
    for own in words:
        ends = own[0].start, max(own[-1].stop, own[0].start + 0.1)
        xs, ys = zip(
            *(
                (x * cos - y * sin, x * sin + y * cos)
                for y in (baseline - _MIDDLE * em, baseline + _BELOW * em, baseline - _ABOVE * em)
                for x in ends
            ),
            strict=True,
        )
        left, top = (int(min(max(min(v), 0), side - 1)) for v, side in ((xs, width), (ys, height)))
        right, bottom = min(math.ceil(max(xs)), width), min(math.ceil(max(ys)), height)
        box = Box(left, top, max(right, left + 1), max(bottom, top + 1))
        shape = LineShape(np.array([(xs[0], ys[0]), (xs[1], ys[1])]), _HEIGHT * em)
        yield PdfWord(Word(_text(own, baseline, largest), 1.0, box, shape, is_own=True), own)


def _tracking(run: list[Character]) -> dict[int | TextObject, float]:
    """For each font and object, how far apart a word's letters stand in spaced or squeezed type."""
    gaps = defaultdict[int | TextObject, list[float]](list)
    for left, right in pairwise(run):
        gap, pair = (right.start - left.stop) / left.owner.size, left.text + right.text
        is_joined = (
            right.space < 2 and max(pair) < SHAPED and not (left.is_spread or right.is_spread)
        )
        if is_joined and (pair.isalpha() or (left.owner is right.owner and gap < 0.3)):
            gaps[left.owner.font].append(gap)
            gaps[left.owner] += [gap] * (left.owner is right.owner)
    least = {key: sorted(own)[len(own) // 4] for key, own in gaps.items() if len(own) > 2}
    return {key: gap for key, gap in least.items() if 0.05 < abs(gap) < _WIDEST_TRACKING}


def _text(word: list[Character], baseline: float, size: float) -> str:
    """Raised and lowered digits get their own forms, so that they fuse with no number."""
    text = "".join([one.text for one in word])
    if text.isascii() and text.isalpha():
        return text
    # A whole word may be out of line, as a correction is.
    full = (one.baseline for one in word if one.owner.size >= 0.9 * size)
    own_baseline = min(full, key=lambda own: abs(own - baseline), default=baseline)

    def level(one: Character) -> int:
        is_small = one.owner.size < 0.9 * size
        rise = ((baseline if is_small else own_baseline) - one.baseline) / size
        if abs(rise) < _LOWERED and one.along == one.owner.along and not one.text.isalpha():
            return _level_of_glyph(one)
        return 1 if rise > _RAISED else -1 if rise < -(_LOWERED if is_small else _RAISED) else 0

    text = ""
    for shift, group in groupby(word, level):
        part = "".join(_as_shown(one.text) for one in group)
        follows_a_number = text[-1:].isdecimal() and part.lower() not in _ORDINALS
        if shift and (follows_a_number or any(map(str.isdecimal, part))):
            part = part.translate(_MINUS).translate(_SUPERSCRIPTS if shift > 0 else _SUBSCRIPTS)
        text += part
    return text


def _level_of_glyph(one: Character) -> int:
    """A font may have raised and lowered digits of its own, which stand on the usual baseline."""
    bottom, top = (0.0, 0.0) if one.is_spread else one.rises
    if one.text in "-+\N{MINUS SIGN}":
        return int(bottom + top > 1)
    is_small = one.text.isascii() and one.text.isdigit() and 0.25 < top - bottom < 0.55
    return is_small * (1 if bottom > _RAISED else -1 if top < 0.38 else 0)


def _as_shown(glyph: str) -> str:
    """Plain letters for ligatures and presentation forms, in their order from left to right."""
    if glyph.isascii():
        return glyph
    if "\ufb00" <= glyph[0] <= "\ufefc" and glyph[0].isalpha():
        glyph = unicodedata.normalize("NFKC", glyph)
        return glyph[::-1] if has_right_to_left(glyph) else glyph
    # PDFium turns most Arabic ligatures round, but not the one that it takes apart itself.
    is_lam_alef = len(glyph) == 2 and glyph[0] == _LAM and "ALEF" in unicodedata.name(glyph[1], "")
    return glyph[::-1] if is_lam_alef else glyph.replace(SOFT_HYPHEN, "-")
