"""Which characters of a PDF's page can be seen: those whose own ink shows in its picture.

The page is drawn again without them, and must then look different where they stood. So white,
clipped and covered text is hidden. Texts that overlap are each drawn without the others.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np
from PIL import Image
from pypdfium2 import raw
from scipy.spatial import KDTree

from ocrzoo.pages.input.pdf.characters import Character, TextObject, address
from ocrzoo.pages.input.pdf.rendering import ShownPage, placed_parts, render

_DIFFERENCE, _ON_BLACK = 10, 16  # levels of a colour channel by which ink shows; and further ones
_SAMPLES = 8, 48  # along each side of a character's box: first, and for thin strokes
_LEAST_INK = 0.02  # of the samples in each half of that box
_TWIN = 0.12  # ems, between the two prints of a character that is to look bold or to cast a shadow
_CELL, _MOST_LAYERS = 4, 16  # pixels of the grid in which overlaps are sought
_BLOCK, _LEAST_BLOCKS = 8, 4  # pixels of a square of a scan, and so many covered ones hide a word


def split_by_visibility(
    page: ShownPage, picture: np.ndarray, characters: Sequence[Character]
) -> tuple[list[Character], list[Character], np.ndarray]:
    """Those that show, those that do not, and the picture without them.

    A character that is printed twice counts once.
    """
    drawn = [one for one in characters if one.owner.mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE]
    if not drawn:
        return [], list(characters), picture
    bare = _drawn_without(page, {one.owner for one in drawn})
    if all(map(np.array_equal, np.array_split(picture, 32), np.array_split(bare, 32))):
        return [], list(characters), picture  # as where the text of an OCR lies under its scan
    layers = _layers(drawn, page.size)
    shown = set(compress(drawn, _have_ink(drawn, picture, bare)))
    doubtful = chain((one for one in drawn if one not in shown), *layers[1:])
    twins = _twins(page, drawn, {one.owner for one in doubtful})
    if twins or layers[1:]:
        firsts = [one for one in drawn if twins.get(one.owner, [one.owner])[0] is one.owner]
        shown = _showing_alone(page, firsts, twins, None if twins else bare)
        shown |= _written_again(firsts, shown, picture, bare)
    reprints = {one for one in drawn if twins.get(one.owner, [one.owner])[0] is not one.owner}
    hidden = [one for one in characters if one not in shown and one not in reprints]
    drawn = [one for one in drawn if one in shown]
    _mark_cuts(drawn, hidden)
    return _each_once(drawn) if layers[1:] else drawn, hidden, bare


def _written_again(
    characters: list[Character], shown: set[Character], picture: np.ndarray, bare: np.ndarray
) -> set[Character]:
    """Of a text that is written over its like, as 1930 over 1980, PDFium lists only what differs.

    The rest has the places of hidden characters, with ink that no other character explains.
    """
    rows = defaultdict[tuple[int, int], list[Character]](list)
    for one in characters:
        rows[one.owner.font, round(one.baseline)] += [one] * (one in shown and not one.is_spread)
    boxes, found = np.reshape([one.box for one in shown], (-1, 4)), set[Character]()
    for one in (one for one in characters if one not in shown):
        over = [c for c in rows[one.owner.font, round(one.baseline)] if c.owner is not one.owner]
        core = np.add(one.box, 0.15 * (np.roll(one.box, 2) - one.box))
        is_free = over and not ((boxes[:, :2] < core[2:]) & (core[:2] < boxes[:, 2:])).all(1).any()
        if is_free and _differ(core[None], picture, bare, _SAMPLES[1])[0]:
            one.owner = min(over, key=lambda other: abs(other.start - one.start)).owner
            found.add(one)
    return found


def _mark_cuts(shown: list[Character], hidden: list[Character]) -> None:
    """Where a text runs on unseen, as beyond its cell, its last word ends."""
    lasts = {one.owner: one for one in shown} if hidden else {}
    beyond = Counter(c.owner for c in hidden if c.owner in lasts and c.start > lasts[c.owner].start)
    for owner, count in beyond.items():
        lasts[owner].is_cut = count > 1


def _each_once(characters: list[Character]) -> list[Character]:
    """Without those that are printed over their like, as one word of a line may be."""
    seen, kept = defaultdict[tuple[str, int], list[Character]](list), []
    for one in characters:
        reach, row = _TWIN * one.owner.size, round(one.baseline / one.owner.size)
        if not any(
            max(abs(one.start - other.start), abs(one.baseline - other.baseline)) < reach
            for near in (row - 1, row, row + 1)
            for other in seen[one.text, near]
            if other.owner is not one.owner
        ):
            seen[one.text, row].append(one)
            kept.append(one)
    return kept


def _showing_alone(
    page: ShownPage,
    characters: Sequence[Character],
    twins: Mapping[TextObject, list[TextObject]],
    bare: np.ndarray | None,
) -> set[Character]:
    """Other text hides nothing, unless it is a bar. `bare` is the page without text, if drawn."""

    def objects(some: Iterable[Character]) -> set[TextObject]:
        return {twin for one in some for twin in twins.get(one.owner, [one.owner])}

    every, shown = objects(characters), set[Character]()
    bars = every - objects(one for one in characters if one.text != "\N{FULL BLOCK}")
    for layer in _layers(characters, page.size):
        own = objects(layer)
        if bare is None or bars:
            bare = _drawn_without(page, (every - bars) | own)
        alone = _drawn_without(page, every - bars - own)
        shown.update(compress(layer, _have_ink(layer, alone, bare)))
    return shown


def covers_its_scan(page: ShownPage) -> bool:
    """Whether something plain, such as a black bar, is drawn over ink of the page's pictures."""
    parts = [part for part, _ in placed_parts(page.pdfium)] if page.has_scan else []
    others = [part for part in parts if part.type != raw.FPDF_PAGEOBJ_IMAGE]
    if not (page.has_scan and (others or raw.FPDFPage_GetAnnotCount(page.pdfium))):
        return False
    whole = render(page.pdfium, page.scale / 2, grey=True)
    for part in others:
        raw.FPDFPageObj_SetIsActive(part, False)
    bare = render(page.pdfium, page.scale / 2, annotations=False, grey=True)
    for part in others:
        raw.FPDFPageObj_SetIsActive(part, True)
    return np.sum((_contrasts(bare) > 80) & (_contrasts(whole) < 8)).item() >= _LEAST_BLOCKS


def _contrasts(image: Image.Image) -> np.ndarray:
    rows, columns = image.height // _BLOCK, image.width // _BLOCK
    pixels = np.asarray(image)[: rows * _BLOCK, : columns * _BLOCK]
    return np.asarray(np.ptp(pixels.reshape(rows, _BLOCK, columns, _BLOCK), axis=(1, 3)))


def _twins(
    page: ShownPage, characters: Sequence[Character], wanted: Collection[TextObject]
) -> dict[TextObject, list[TextObject]]:
    """For text that is printed several times, as to look bold: each of its objects, with them all.

    One print hardly changes the picture. PDFium lists the characters of only some of them.
    """
    if not wanted:
        return {}
    texts = defaultdict[TextObject, str](str)
    for one in characters:
        texts[one.owner] += one.text
    listed = {address(owner.handle): owner for owner in texts}
    placed = [one for one in placed_parts(page.pdfium) if one[0].type == raw.FPDF_PAGEOBJ_TEXT]
    parts = [part for part, _ in placed]
    places = {address(part.raw): matrix.on_rect(*part.get_bounds()) for part, matrix in placed}
    tree, twins = (
        KDTree(np.reshape([*places.values()], (-1, 4))),
        dict[TextObject, list[TextObject]](),
    )
    for owner in (owner for owner in texts if owner in wanted and address(owner.handle) in places):
        reach = _TWIN * owner.size / page.scale
        near = tree.query_ball_point(
            places[address(owner.handle)], reach, np.inf, return_sorted=True
        )
        handles = (parts[number].raw for number in near)
        prints = [listed.get(address(one)) or replace(owner, handle=one) for one in handles]
        prints = [
            one for one in prints if one is not owner and texts.get(one) in (None, texts[owner])
        ]
        if prints and owner not in twins:
            twins |= {one: [owner, *prints] for one in (owner, *prints)}
    return twins


def _layers(characters: Iterable[Character], size: tuple[int, int]) -> list[list[Character]]:
    """Groups in which no text object lies over another. Most pages need only one."""
    by_owner = defaultdict(list)
    for one in characters:
        by_owner[one.owner].append(one)
    layers: list[tuple[np.ndarray, list[Character]]] = []
    for owner, own in by_owner.items():
        lefts, tops, rights, bottoms = zip(*(one.box for one in own), strict=True)
        inset = min(
            0.15 * owner.size, (max(rights) - min(lefts)) / 3, (max(bottoms) - min(tops)) / 3
        )
        edges = min(lefts) + inset, min(tops) + inset, max(rights) - inset, max(bottoms) - inset
        left, top, right, bottom = (max(0, round(edge / _CELL)) for edge in edges)
        area = np.s_[top : max(bottom, top + 1), left : max(right, left + 1)]
        layer = next((layer for layer in layers if not layer[0][area].any()), None)
        if layer is None and len(layers) < _MOST_LAYERS:
            layers.append((np.zeros((size[1] // _CELL + 1, size[0] // _CELL + 1), bool), []))
        taken, members = layer or layers[-1]
        taken[area] = True
        members += own
    return [members for _, members in layers]


def _drawn_without(page: ShownPage, owners: Collection[TextObject]) -> np.ndarray:
    for owner in owners:
        raw.FPDFTextObj_SetTextRenderMode(owner.handle, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    image = page.pixels()
    for owner in owners:
        raw.FPDFTextObj_SetTextRenderMode(owner.handle, owner.mode)
    return image


def _have_ink(characters: list[Character], picture: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """Whether the picture differs from the bare one in all four halves of each character's box."""
    boxes = np.array([one.box for one in characters])
    reach = np.array([one.owner.size / 3 * one.is_spread for one in characters])
    boxes += reach[:, None] * (-1, 0, 1, 0)
    found = _differ(boxes, picture, bare, _SAMPLES[0])
    for part in np.array_split(np.flatnonzero(~found), 1 + len(boxes) // 500):
        found[part] = _differ(boxes[part] + (-0.5, -0.5, 0.5, 0.5), picture, bare, _SAMPLES[1])
    return found


def _differ(boxes: np.ndarray, picture: np.ndarray, bare: np.ndarray, samples: int) -> np.ndarray:
    steps = (np.arange(samples) + 0.5) / samples
    xs, ys = (boxes[:, [at]] + steps * (boxes[:, [at + 2]] - boxes[:, [at]]) for at in (0, 1))
    height, width, _ = picture.shape
    ink = ((ys >= 0) & (ys < height))[:, :, None] & ((xs >= 0) & (xs < width))[:, None]
    at = ys.clip(0, height - 1).astype(int)[:, :, None] * width
    at = at + xs.clip(0, width - 1).astype(int)[:, None]
    own, other = (one.view(np.uint32).take(at)[..., None].view(np.uint8) for one in (picture, bare))
    lighter = np.maximum(own, other)
    least = _DIFFERENCE + np.uint8(_ON_BLACK) * (lighter < 64)
    differs = lighter - np.minimum(own, other) > least
    ink &= differs[..., 0] | differs[..., 1] | differs[..., 2]
    halves = [half for axis in (1, 2) for half in np.split(ink, 2, axis)]
    return np.asarray(np.min([half.mean(axis=(1, 2)) for half in halves], axis=0) >= _LEAST_INK)
