"""The fast generator: the library's captchas, composed in whole batches from a bank of parts."""

from __future__ import annotations

import numpy as np

from ocrzoo.text.captchas.bank import draw_bank
from ocrzoo.text.captchas.compose import (
    DICE_PER_CHAR,
    HAS_GAP,
    INK,
    OVERLAP,
    PER_CHAR,
    Taps,
    compose,
)
from ocrzoo.text.captchas.style import HEIGHT, WIDTH, Style
from ocrzoo.text.images import RESAMPLE
from ocrzoo.training.task import WHOLE, Shard


class FastCaptchas:
    """Draws captchas as they are after resizing to `shape`, (channels, height, width).

    With `hard` above zero they are still the library's captchas, but its rare, hard ones come up
    more often. `draw` releases the GIL and may be called from several threads.
    """

    def __init__(
        self,
        style: Style,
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
        self, rng: np.random.Generator, count: int, shard: Shard = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        """uint8 images (count, channels, height, width) and their padded labels."""
        labels = self.style.draw_labels(rng, count)
        dice = rng.random((count, PER_CHAR + DICE_PER_CHAR * self.style.longest))
        if self._hard:
            dice[::2, INK : INK + 3] **= 1 + self._hard  # dark ink makes faint glyphs
            dice[:, PER_CHAR + OVERLAP :: DICE_PER_CHAR] **= 1 / (1 + 1.5 * self._hard)
            dice[:, PER_CHAR + HAS_GAP :: DICE_PER_CHAR] **= 1 + 0.7 * self._hard
        images, rows = np.zeros((count, *self.shape), np.uint8), shard.rows(count)
        own = slice(rows.start, rows.stop)
        compose(self._bank, labels[own], dice[own], self._across, self._down, images[own])
        return images, labels
