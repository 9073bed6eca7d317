"""The fast generator: the library's captchas, composed in whole batches from a bank of parts."""

import numpy as np

from ocrzoo.text.preprocess.images import RESAMPLE
from ocrzoo.text.synthetic.captchas.bank import draw_bank
from ocrzoo.text.synthetic.captchas.compose import Taps, compose, draw_uniforms
from ocrzoo.text.synthetic.captchas.style import HEIGHT, WIDTH, Style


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
        self, rng: np.random.Generator, count: int, rows: slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """uint8 images (count, *shape) and their padded labels. Only these `rows` are drawn."""
        labels = self.style.draw_labels(rng, count)
        uniforms = draw_uniforms(rng, count, self.style.longest, self._hard)
        images = np.zeros((count, *self.shape), np.uint8)
        compose(self._bank, labels[rows], uniforms[rows], self._across, self._down, images[rows])
        return images, labels
