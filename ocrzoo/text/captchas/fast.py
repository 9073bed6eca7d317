"""The fast generator: the library's captchas, composed in whole batches from a bank of parts."""

from __future__ import annotations

import numpy as np

from ocrzoo.text.captchas.bank import draw_bank
from ocrzoo.text.captchas.compose import DICE_PER_CHAR, PER_CHAR, Taps, compose
from ocrzoo.text.captchas.style import HEIGHT, WIDTH, Style
from ocrzoo.text.images import RESAMPLE
from ocrzoo.training.task import WHOLE, Shard


class FastCaptchas:
    """Draws captchas as they are after resizing to `shape`, (channels, height, width).

    `draw` releases the GIL and may be called from several threads.
    """

    def __init__(
        self, style: Style, shape: tuple[int, int, int], rng: np.random.Generator, glyphs: int
    ) -> None:
        self.style, self.shape = style, shape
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
        images, rows = np.zeros((count, *self.shape), np.uint8), shard.rows(count)
        own = slice(rows.start, rows.stop)
        compose(self._bank, labels[own], dice[own], self._across, self._down, images[own])
        return images, labels
