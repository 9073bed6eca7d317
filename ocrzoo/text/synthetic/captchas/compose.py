"""The fast generator: the library's captchas, composed from a bank in batches by Numba kernels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import float32, uint64
from PIL import Image

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.imaging.images import RESAMPLE
from ocrzoo.text.synthetic.captchas.bank import NOISE_LAYERS, ROWS, Bank, draw_bank
from ocrzoo.text.synthetic.captchas.style import HEIGHT, WIDTH, CaptchaStyle

# The columns of `uniforms`, one row of uniform numbers for each image.
PAPER, INK, NOISE, PER_CHAR = 0, 3, 6, 8
HAS_GAP, GAP, GAP_OVERLAP, POSE, OVERLAP, DRAWS_PER_CHAR = range(6)


class Taps(NamedTuple):
    """A resize along one axis: output i is `weights[i]` times the inputs from `first[i]` on."""

    first: np.ndarray
    weights: np.ndarray

    @classmethod
    def like_pillow(cls, before: int, after: int, resample: Image.Resampling) -> Taps:
        """Read Pillow's own weights off its result for an identity matrix."""
        identity = Image.fromarray(np.eye(before, dtype=np.float32))
        matrix = np.asarray(identity.resize((before, after), resample))
        count = int((matrix != 0).sum(axis=1).max())
        first = np.minimum((matrix != 0).argmax(axis=1), before - count)
        return cls(first, np.take_along_axis(matrix, first[:, None] + np.arange(count), axis=1))


def draw_uniforms(rng: np.random.Generator, count: int, longest: int, hard: float) -> np.ndarray:
    """The random numbers of `count` images. `hard` favours faint ink and crowded characters."""
    uniforms = rng.random((count, PER_CHAR + DRAWS_PER_CHAR * longest))
    if hard:
        uniforms[::2, INK : INK + 3] **= 1 + hard  # dark ink makes faint glyphs
        uniforms[:, PER_CHAR + OVERLAP :: DRAWS_PER_CHAR] **= 1 / (1 + 1.5 * hard)
        uniforms[:, PER_CHAR + HAS_GAP :: DRAWS_PER_CHAR] **= 1 + 0.7 * hard
    return uniforms


@kernel
def compose(
    bank: Bank, labels: np.ndarray, uniforms: np.ndarray, across: Taps, down: Taps, out: np.ndarray
) -> None:
    """Fill `out`, uint8 (N, 1 or 3, H, W), with captchas of `labels`, int32 (N, longest)."""
    _, channels, height, width = out.shape
    glyphs = np.empty(labels.shape[1], np.int64)
    lefts = np.empty(labels.shape[1], np.int64)
    page = np.empty(WIDTH * ROWS, np.float32)
    wide = np.empty(WIDTH * ROWS, np.float32)
    smoothed = np.empty(WIDTH * ROWS, np.float32)
    narrow = np.empty(width * ROWS, np.float32)
    rows = np.empty(HEIGHT * width, np.float32)
    small = np.empty(height * width, np.float32)
    paper, ink = np.empty(3, np.float32), np.empty(3, np.float32)
    for n in range(len(labels)):
        for c in range(3):
            paper[c] = 238 + int(uniforms[n, PAPER + c] * 18)
            ink[c] = 10 + int(uniforms[n, INK + c] * 191)
        grey_paper, grey_ink = _grey(paper), _grey(ink)
        length, columns = lay_out(bank, labels[n], uniforms[n], glyphs, lefts)
        if columns > WIDTH:
            if len(wide) < columns * ROWS:
                wide = np.empty(columns * ROWS, np.float32)
            paint(bank, glyphs[:length], lefts, grey_ink, wide[: columns * ROWS])
            # The filter overshoots, and the paper can get no brighter than white.
            squeeze(wide, columns, (grey_paper - 255) / (grey_paper - grey_ink), page)
        else:
            paint(bank, glyphs[:length], lefts, grey_ink, page)
        for kind in range(2):
            layer = kind * NOISE_LAYERS + int(uniforms[n, NOISE + kind] * NOISE_LAYERS)
            for i in range(bank.noise.starts[layer], bank.noise.starts[layer + 1]):
                page[bank.noise.values[uint64(i)]] = 1
        smooth(page, smoothed)
        _mix_columns(smoothed, across, narrow)
        for y in range(uint64(HEIGHT)):
            for x in range(uint64(width)):
                rows[y * uint64(width) + x] = narrow[x * uint64(ROWS) + y]
        _mix_rows(rows, down, width, small)
        if channels == 1:
            paper[0], ink[0] = grey_paper, grey_ink
        for c in range(channels):
            _colour(small, paper[c], ink[c], out[n, c].reshape(-1))


@kernel
def lay_out(
    bank: Bank, label: np.ndarray, uniforms: np.ndarray, glyphs: np.ndarray, lefts: np.ndarray
) -> tuple[int, int]:
    """Choose each character's glyph and left edge. Gives the label's length and width.

    Half of the characters follow a space, and every glyph or space overlaps the next by up to
    a quarter of the mean width.
    """
    length = columns = 0
    while length < len(label) and label[length] >= 0:
        draws = uniforms[PER_CHAR + length * DRAWS_PER_CHAR :]
        glyph = label[length] * bank.poses + int(draws[POSE] * bank.poses)
        gap = bank.gaps[int(draws[GAP] * len(bank.gaps))] if draws[HAS_GAP] > 0.5 else 0
        glyphs[length], lefts[length] = glyph, gap
        columns += gap + (bank.glyphs.starts[glyph + 1] - bank.glyphs.starts[glyph]) // ROWS
        length += 1
    mean = columns // length
    x, overlaps = mean // 10, mean // 4 + 1
    for i in range(length):
        draws = uniforms[PER_CHAR + i * DRAWS_PER_CHAR :]
        if lefts[i]:
            x += lefts[i] - int(draws[GAP_OVERLAP] * overlaps)
        lefts[i] = x
        x += (bank.glyphs.starts[glyphs[i] + 1] - bank.glyphs.starts[glyphs[i]]) // ROWS
        x -= int(draws[OVERLAP] * overlaps)
    return length, columns


@kernel
def paint(
    bank: Bank, glyphs: np.ndarray, lefts: np.ndarray, grey_ink: float, page: np.ndarray
) -> None:
    """Clear the page and lay the glyphs on it.

    The library pastes a glyph through a mask made of its brightness, not of its coverage. So
    edges are hard, dark ink is faint, and faint glyphs darken where they overlap. A pixel drops
    out where its colour, multiplied by its coverage, rounds to nothing.
    """
    opacity = float32(min(1.0, grey_ink * 1.97 / 255))
    least = np.uint8(1 + 110 / grey_ink)
    for i in range(len(page)):
        page[i] = 0
    for g in range(len(glyphs)):
        start, stop = bank.glyphs.starts[glyphs[g]], bank.glyphs.starts[glyphs[g] + 1]
        left = lefts[g] * ROWS
        cover, under = bank.glyphs.values[start - min(left, 0) : stop], page[max(left, 0) :]
        for i in range(min(len(cover), len(under))):
            under[i] += (float32(1) - under[i]) * (opacity if cover[i] >= least else float32(0))


@kernel
def squeeze(wide: np.ndarray, columns: int, floor: float, page: np.ndarray) -> None:
    """Shrink `columns` columns to the captcha's width with Pillow's bicubic filter."""
    scale = columns / WIDTH
    step = float32(WIDTH / columns)
    mixed = np.empty(ROWS, np.float32)
    for x in range(WIDTH):
        centre = (x + 0.5) * scale
        first = max(0, int(centre - 2 * scale + 0.5))
        offset = float32(first + 0.5 - centre) * step
        total = float32(0)
        for y in range(ROWS):
            mixed[y] = 0
        for column in range(first, min(columns, int(centre + 2 * scale + 0.5))):
            d = abs(offset)
            offset += step
            near = (float32(1.5) * d - float32(2.5)) * d * d + float32(1)
            far = ((float32(2.5) - float32(0.5) * d) * d - float32(4)) * d + float32(2)
            weight = near if d < 1 else far
            total += weight
            for y in range(ROWS):
                mixed[y] += weight * wide[uint64(column * ROWS + y)]
        share = float32(1) / total
        for y in range(ROWS):
            page[uint64(x * ROWS + y)] = max(mixed[y] * share, float32(floor))


@kernel
def smooth(page: np.ndarray, out: np.ndarray) -> None:
    """Pillow's SMOOTH: 5 parts of a pixel to 1 of each neighbour, with the border left as it is."""
    one, column = uint64(1), uint64(ROWS)
    for i in range(column + one, uint64((WIDTH - 1) * ROWS - 1)):
        left, right = i - column, i + column
        total = page[left - one] + page[left] + page[left + one]
        total += page[i - one] + float32(5) * page[i] + page[i + one]
        total += page[right - one] + page[right] + page[right + one]
        out[i] = total * float32(1 / 13)
    for y in range(ROWS):
        out[y], out[(WIDTH - 1) * ROWS + y] = page[y], page[(WIDTH - 1) * ROWS + y]
    for top in range(0, WIDTH * ROWS, ROWS):
        out[top], out[top + HEIGHT - 1] = page[top], page[top + HEIGHT - 1]
    out[(WIDTH - 1) * ROWS - 1] = 0  # padding that the first loop leaves unset


@kernel
def _mix_columns(plane: np.ndarray, taps: Taps, out: np.ndarray) -> None:
    mixed = np.empty(ROWS, np.float32)
    for x in range(len(taps.first)):
        for y in range(ROWS):
            mixed[y] = 0
        for k in range(taps.weights.shape[1]):
            weight, start = taps.weights[x, k], (taps.first[x] + k) * ROWS
            for y in range(ROWS):
                mixed[y] += weight * plane[uint64(start + y)]
        for y in range(ROWS):
            out[uint64(x * ROWS + y)] = mixed[y]


@kernel
def _mix_rows(plane: np.ndarray, taps: Taps, width: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 0
    for y in range(len(taps.first)):
        for k in range(taps.weights.shape[1]):
            weight, start = taps.weights[y, k], (taps.first[y] + k) * width
            for x in range(width):
                out[uint64(y * width + x)] += weight * plane[uint64(start + x)]


@kernel
def _colour(share: np.ndarray, paper: float, ink: float, out: np.ndarray) -> None:
    for i in range(len(out)):
        value = paper + float32(0.5) + share[i] * (ink - paper)
        out[i] = np.int32(min(max(value, float32(0)), float32(255)))


@kernel
def _grey(rgb: np.ndarray) -> float:
    return 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]


class FastCaptchas:
    """Draws captchas as they are after resizing to `shape`, (channels, height, width).

    With `hard` above zero they are still the library's captchas, but its rare, hard ones come up
    more often. `draw` releases the GIL and may be called from several threads.
    """

    def __init__(
        self,
        style: CaptchaStyle,
        shape: tuple[int, int, int],
        rng: np.random.Generator,
        glyphs: int,
        hard: float = 0.0,
    ) -> None:
        self.style, self.shape, self._hard = style, shape, hard
        self._bank = draw_bank(style, rng, glyphs)
        self._down = Taps.like_pillow(HEIGHT, shape[1], RESAMPLE)
        self._across = Taps.like_pillow(WIDTH, shape[2], RESAMPLE)
        self.draw(rng, 1)  # compile now, before any clock runs

    def draw(
        self, rng: np.random.Generator, count: int, rows: slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """uint8 images (count, *shape) and their padded labels. Only these `rows` are drawn."""
        labels = self.style.draw_labels(rng, count)
        uniforms = draw_uniforms(rng, count, self.style.longest, self._hard)
        images = np.zeros((count, *self.shape), np.uint8)
        compose(self._bank, labels[rows], uniforms[rows], self._across, self._down, images[rows])
        return images, labels
